"""The loaders, on the published files."""

import csv

import pytest

from hemaclone import datasets, mpn

pytestmark = [pytest.mark.usefixtures("data_dir"), pytest.mark.filterwarnings("error::UserWarning")]


def test_williams_counts_colonies_at_the_first_visit():
    patients = datasets.williams2022()
    assert patients[["person", "mutant", "total"]].to_numpy().tolist() == [
        ["PD7271", 19, 88],
        ["PD5163", 6, 70],
        ["PD6629", 14, 32],
        ["PD6646", 51, 90],
        ["PD5117", 49, 88],
    ]
    assert patients["background"].str.contains("DNMT3A").tolist() == [0, 0, 1, 1, 0]


def test_williams_ages_count_from_birth():
    ages = datasets.williams2022(heterozygous_only=False)["age"]
    days = ages * 365.25  # the authors subtracted dates, so only the right offset gives whole days
    assert days.tolist() == pytest.approx(days.round().tolist(), abs=1e-6)
    assert len(ages) == 10
    assert ages.min() == pytest.approx(23.27, abs=0.005)


def test_bolton_agrees_with_a_plain_reading_of_the_file(data_dir):
    variants = datasets.bolton2020()
    with (data_dir / "bolton2020" / "M_long.txt").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))

    assert len(variants) == 11_076
    assert variants["person"].tolist() == [row["STUDY_ID"] for row in rows]
    assert variants["vaf"].tolist() == pytest.approx([float(row["VAF_N"]) for row in rows])
    assert variants["variant"].notna().all()  # 46 have no protein change
    assert variants["vaf"].min() == 0.02


def test_bolton_serial_has_two_dated_visits_for_each_variant():
    variants = datasets.bolton2020_serial()
    untreated = variants[~variants["treated"]]
    assert (len(variants), len(untreated), untreated["person"].nunique()) == (1242, 492, 160)
    assert variants.groupby("visit")["depth"].median().tolist() == [459, 1120]
    assert variants["age"][1] - variants["age"][0] == pytest.approx(634 / 365.25)
    assert variants["age"].isna().sum() == 2 * 7


def test_fabre_has_the_published_trajectories():
    variants = datasets.fabre2022()
    tracks = variants.groupby(["person", "gene", "variant"])
    assert tracks.size().value_counts().to_dict() == {2: 41, 3: 237, 4: 341, 5: 427}
    assert (tracks["consequence"].first() == "synonymous").sum() == 99
    assert ((variants["chromosome"] == "X") & (variants["sex"] == "male")).sum() == 287


def test_watson_has_missing_ages_and_a_limit_for_each_study():
    variants = datasets.watson2020()
    assert len(variants) == 1675
    assert set(variants.loc[variants["age"].isna(), "study"]) == {"Genovese2014", "Jaiswal2014"}
    limits = variants.groupby("study")["detection_limit"].max()
    assert limits[["Young2019", "ZinkWGS"]].tolist() == [0.0008, 0.24]


@pytest.mark.parametrize(
    ("cohort", "size", "left_out"),
    [
        ("williams2022", 5, {"9p changes or exon 12": 5}),
        ("bolton2020", 74, {}),
        ("watson2020", 42, {"no age": 41}),
    ],
)
def test_every_jak2_carrier_is_ready_to_fit_or_counted(cohort, size, left_out):
    carriers = datasets.jak2_carriers(cohort)
    assert carriers["person"].nunique() == len(mpn.read_patients(carriers)) == size
    assert carriers.attrs["left_out"] == left_out
