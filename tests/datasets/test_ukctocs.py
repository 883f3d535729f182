"""The UKCTOCS loaders, on the published files."""

import pytest

from hemaclone import datasets

pytestmark = [pytest.mark.usefixtures("data_dir"), pytest.mark.filterwarnings("error::UserWarning")]
NAME = ["person", "gene", "variant"]


def test_every_sample_has_its_pairs_lead_time():
    people, variants = datasets.ukctocs()
    assert people.groupby("aml")["person"].agg(["size", "nunique"]).eq([262, 50]).all(axis=None)
    matched = people.groupby(["pair", "lead_time"])
    assert matched["aml"].agg(sorted).tolist() == [[0, 1]] * 262
    assert (matched["age"].max() - matched["age"].min()).max() < 1
    assert people["lead_time"][0] == pytest.approx(88.37 / 12)
    assert (people["start"] + people["lead_time"]).tolist() == pytest.approx(people["years"])
    assert len(variants.merge(people, on=["person", "sample", "age"])) == len(variants)


def test_reads_that_were_looked_up_in_hindsight_come_only_on_request():
    called, every = (datasets.ukctocs(uncalled=flag)[1] for flag in (False, True))
    assert (len(called), len(every)) == (846, 846 + 160)
    assert len(called.drop_duplicates(NAME)) == len(every.drop_duplicates(NAME)) == 222
    assert called["consequence"].notna().all()


def test_the_authors_clones_name_the_variants_as_the_calls_do():
    clones, calls = datasets.ukctocs_clones(), datasets.ukctocs()[1]
    assert (clones.groupby(["person", "clone"]).ngroups, clones["person"].nunique()) == (243, 82)
    seen = clones.dropna(subset="gene")
    assert len(seen.merge(calls[NAME].drop_duplicates())) == len(seen)
    assert clones.loc[clones["gene"].isna(), "variant"].str.fullmatch("X|Z|chr.+").all()
