"""A patient's genes as typed."""

import pytest

from hemaclone import io
from hemaclone.subgroups import read_genes


def test_tp53_is_counted_and_its_other_allele_left_open():
    once, twice = (read_genes(text, others_normal=True) for text in ("TP53", "TP53, tp53"))
    assert (once["TP53mut"], twice["TP53mut"]) == (1, 2)
    assert "TP53loh" not in once


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("NPM1, FLT3-ITD (-)", {"NPM1": 1, "FLT3_ITD": 0}),
        ("mll3; no SFRS2, MLL-PTD?", {"KMT2C": 1, "SRSF2": 0, "KMT2A_PTD": None}),
        ("flt3itd, FLT3 (TKD), NPM-1", {"FLT3_ITD": 1, "FLT3_TKD": 1, "NPM1": 1}),
        ("CEBPA-biallelic, CEBPA_bi, cebpa bzip", {"CEBPA_bi": 1, "CEBPA_bZIP": 1}),
        ("TP53, TP53-LOH", {"TP53": 1, "TP53mut": 1, "TP53loh": 1}),
    ],
)
def test_what_is_typed_reaches_its_column(text, found):
    assert read_genes(text, others_normal=False) == found


@pytest.mark.parametrize("text", ["TP53 5%", "no FLT3 D835Y", "NPM1, ITD", "NPM1, none", "TP35"])
def test_what_has_no_column_is_refused(text):
    with pytest.raises(io.InputError, match="not a gene that the subgroups"):
        read_genes(text, others_normal=True)
