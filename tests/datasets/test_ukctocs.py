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


def test_the_serial_table_has_every_sample_call_and_chromosomal_change():
    serial, (people, calls) = datasets.ukctocs_serial(), datasets.ukctocs()
    visit = ["person", "age", "aml"]
    assert serial[visit].drop_duplicates().values.tolist() == people[visit].values.tolist()
    assert len(serial.dropna(subset="gene")) == len(serial.merge(calls)) == len(calls)
    changes = serial[serial["gene"].isna() & serial["variant"].notna()]
    assert len(changes) == 38 and changes["vaf"].isna().all()
    sizes = changes.loc[changes["variant"] == "7q CN-LOH", "cell_fraction"]
    assert sizes.fillna(-1).tolist() == [0.0104, 0.0292, -1, 0.0567, 0.0788, 0.2373]
    empty = serial.loc[serial["variant"].isna(), "sample"]
    assert sorted(empty) == sorted({*people["sample"]} - {*calls["sample"]})
