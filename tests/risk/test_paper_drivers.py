import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hemaclone import datasets, risk
from hemaclone.risk.paper.drivers import HOTSPOT_RESIDUES

KNOWN = {"vaf": 0.1, "population_af": 0, "cosmic_count": 0}


def curate(change, loci=None, **values):
    gene, variant = change.split()
    call = pd.DataFrame([{"gene": gene, "variant": variant} | KNOWN | values])
    return risk.curate_drivers(call, loci=loci).iloc[0]


@pytest.mark.parametrize(
    ("change", "values", "rule"),
    [
        ("MLL2 p.Gln916Ter", {}, 1),
        ("DNMT3A c.2173+1G>A", {}, 1),
        ("PPM1D R552*", {}, None),
        ("CALR p.L367fs*46", {}, 2),
        ("CALR E100fs", {}, None),
        ("JAK2 V617F", {"vaf": 0.9, "population_af": 0.01}, 3),
        ("FLT3 ITD", {}, 4),
        ("FLT3 Y597_E604dup", {}, 4),
        ("FLT3 Y597delinsFDY", {}, 4),
        ("FLT3 Y591_E598delinsD", {}, None),
        ("SRSF2 P95_R102del", {}, 5),
        ("SRSF2 P95=", {"cosmic_count": 500}, None),
        ("IDH1 R132*", {}, None),
        ("SF3B1 R625C", {}, None),
        ("TP53 R175H", {"cosmic_count": 10}, 6),
        ("TP53 R175H", {"cosmic_count": 9}, None),
        ("TP53 R175H", {"cosmic_count": 100, "vaf": 0.42}, None),
        ("DNMT3A Q886R", {}, 7),
        ("DNMT3A R887K", {}, None),
        ("DNMT3A R887K", {"loci": {"dnmt3a": [(634, 912)]}}, 7),
        ("TP53 R175H", {"cosmic_count": 101, "vaf": 0.5}, 8),
        ("TP53 P72R", {"cosmic_count": 101, "population_af": 0.003}, None),
    ],
)
def test_each_rule_at_its_edges(change, values, rule):
    call = curate(change, **values)
    assert call.driver == (rule is not None)
    assert call.rule == rule if rule else pd.isna(call.rule)
    assert call.rules_not_assessed == ""


def test_absent_is_not_failed():
    call = curate("TP53 R175H", cosmic_count=None)
    assert pd.isna(call.driver)
    assert call.rules_not_assessed == "6, 8"
    assert not curate("TP53 R175H", cosmic_count=None, population_af=0.2).driver


@given(
    st.sampled_from(["TP53 R175H", "DNMT3A Q886R", "TET2 Q916*"]),
    st.sampled_from([0, 50, 500]),
    st.sampled_from([0, 0.1]),
    st.sets(st.sampled_from(sorted(KNOWN))),
)
def test_hiding_a_value_never_reverses_a_verdict(change, count, frequency, hidden):
    values = {"cosmic_count": count, "population_af": frequency}
    verdict = curate(change, **values | dict.fromkeys(hidden)).driver
    assert pd.isna(verdict) or verdict == curate(change, **values).driver


def test_the_hotspots_are_the_papers_however_the_filters_change():
    residues = {gene: sorted(int(s[1:]) for s in spots) for gene, spots in HOTSPOT_RESIDUES.items()}
    assert residues == {
        **{"CBL": [366, 380, 384, 396, 404, 420], "DNMT3A": [882], "FLT3": [835], "IDH1": [132]},
        **{"IDH2": [140, 172], "KIT": [557, 559, 816], "KRAS": [12, 13, 61, 146], "MPL": [515]},
        **{"NRAS": [12, 13, 61], "SF3B1": [666, 700], "SRSF2": [95], "U2AF1": [34, 156, 157]},
    }


def test_none_of_the_papers_own_drivers_is_failed(data_dir):
    calls = risk.curate_drivers(datasets.abelson2018_snvs())
    assert calls["driver"].dropna().all()
    assert (calls["rule"][calls["consequence"] == "nonsense"].fillna(0) == 1).all()
