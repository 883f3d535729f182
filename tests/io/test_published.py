"""Published tables go in as they are."""

import os
from pathlib import Path

import pandas as pd
import pytest

from hemaclone import io
from hemaclone.io import common

DATA = os.environ.get("HEMACLONE_DATA")
pytestmark = pytest.mark.skipif(not DATA, reason="HEMACLONE_DATA is not set")


@pytest.mark.parametrize(
    ("path", "shape"),
    [
        ("fabre2022/fabre_longitudinal_vaf_all_01032023.csv", (4292, 13)),
        ("bolton2020/M2_all.txt", (621, 37)),
        ("bolton2020/M_long.txt", (11076, 37)),
        ("watson2020/young_2016_SNVs.csv", (84, 18)),
        ("watson2020/all_studies_trimmed_all_genes.csv", (1675, 5)),
        ("tazi2022/tazi_aml_prognosis_updated.tsv", (2113, 206)),
        ("tazi2022/tazi_full_data_validation.tsv", (1540, 131)),
        ("tazi2022/tazi_genetic_files_main.tsv", (6511, 16)),
        ("bernard2022/iwg_df_clinical.tsv", (2957, 42)),
        ("bernard2022/iwg_df_mut.tsv", (2957, 131)),
        ("bernard2022/IPSSMexample.csv", (3, 42)),
        ("bernard2022/iwg_df_cna.tsv", (2957, 306)),
        ("bernard2022/iwg_maf.tsv", (9254, 13)),
        ("tcga-laml/tcga_laml.maf.gz", (2207, 17)),
        ("abelson2018/Abelson_2018_SNVs.csv", (493, 15)),
    ],
)
def test_shape(path, shape):
    assert io.read_table(Path(DATA, path)).shape == shape


def test_fabre_values():
    path = Path(DATA, "fabre2022/fabre_longitudinal_vaf_all_01032023.csv")
    frame = io.read_table(path, [common.PERSON, common.AGE, common.SEX, common.VAF, common.GENE])
    assert frame[["person", "gene"]].nunique().tolist() == [349, 52]
    assert (frame["age"].min(), frame["age"].max()) == (54.6, 103.1)
    assert ((frame["vaf"] == 0).sum(), frame["vaf"].max()) == (735, 0.439)


def test_tazi_vafs_are_percentages():
    frame = io.read_table(Path(DATA, "tazi2022/tazi_genetic_files_main.tsv"), [common.VAF])
    assert frame["vaf"][:2].tolist() == [0.46, 0.03]


def test_iwg_missing_values():
    fields = [common.AGE, common.SEX, common.HAEMOGLOBIN, common.duration("time", ["os"])]
    frame = io.read_table(Path(DATA, "bernard2022/iwg_df_clinical.tsv"), fields)
    assert frame[["age", "haemoglobin", "time"]].isna().sum().tolist() == [20, 105, 146]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("path", "options", "rows", "people", "first"),
    [
        ("fabre2022/fabre_longitudinal_vaf_all_01032023.csv", {}, 4292, 349, ("R635W", 0.009)),
        ("bolton2020/M2_all.txt", {"units": {"elapsed": "days"}}, 1242, 394, ("L650P", 25 / 627)),
        ("bolton2020/M_long.txt", {}, 11076, 7216, ("R109Q", 0.0897887)),
        # Six variants have no reading at a later visit, and keep an empty row there.
        ("watson2020/young_2016_SNVs.csv", {}, 84 + 28 + 6, 19, ("F2165Y", 0.0007305)),
        ("watson2020/all_studies_trimmed_all_genes.csv", {}, 1675, None, ("R404*", 0.0076)),
        (
            "tazi2022/tazi_genetic_files_main.tsv",
            {"columns": {"person": "data_pd"}},
            6511,
            None,
            ("W288fs", 0.46),
        ),
        ("bernard2022/iwg_maf.tsv", {}, 9254, None, ("C419Y", 0.083)),
        ("tcga-laml/tcga_laml.maf.gz", {}, 2207, 193, ("K960R", 0.4566)),
        ("abelson2018/Abelson_2018_SNVs.csv", {}, 493, 295, ("E635*", 0.4608)),
    ],
)
def test_variant_tables(path, options, rows, people, first):
    variants = io.read_variants(Path(DATA, path), **options)
    assert len(variants) == rows
    assert people is None or variants["person"].nunique() == people
    assert (variants["variant"][0], variants["vaf"][0]) == (first[0], pytest.approx(first[1]))
    if "position" in variants:
        tracks = variants.groupby(["person", "gene", "variant"])
        assert tracks[["position", "alt"]].nunique().max().tolist() == [1, 1]
    pd.testing.assert_frame_equal(io.read_variants(variants), variants)


@pytest.mark.parametrize(
    ("path", "options", "rows", "counts"),
    [
        # This table's haemoglobin mixes g/L with g/dL.
        ("tazi2022/tazi_aml_prognosis_updated.tsv", {"columns": {"haemoglobin": None}}, 2113, 2),
        ("tazi2022/tazi_full_data_validation.tsv", {}, 1540, 3),
        ("bernard2022/iwg_df_clinical.tsv", {}, 2957, 4),
    ],
)
def test_tables_of_people(path, options, rows, counts):
    people = io.read_people(Path(DATA, path), units={"sex": "1=male, 0=female"}, **options)
    assert people["person"].nunique() == rows
    assert list(people)[:3] == ["person", "age", "sex"]
    assert len(people.columns) == 3 + counts


def test_mixed_haemoglobin_units_are_refused():
    path = Path(DATA, "tazi2022/tazi_aml_prognosis_updated.tsv")
    with pytest.raises(io.InputError, match=r"column 'hb'.*150 other rows"):
        io.read_people(path, {"sex": None})
