"""Strong reads beat the prior, and a missing row is a reading too."""

import numpy as np
import pandas as pd
import pytest

from hemaclone import combined, fitness, io
from hemaclone.uncertainty import DoubtfulResultWarning


def calls(ages, vafs, gene="DNMT3A", variant="R882H", **columns):
    rows = {"person": "A", "age": ages, "gene": gene, "variant": variant, "vaf": vafs}
    return pd.DataFrame(rows | columns)


def only(table, **options):
    return fitness.fit(table, **options).clones.iloc[-1]


STEADY = calls([60, 63, 66, 69], 0.03, "TET2", "Q916*", depth=2000)


@pytest.mark.parametrize(("gene", "vafs"), [("DNMT3A", [0.3, 0.1, 0.02]), ("SRSF2", [0.3, 0.02])])
def test_a_falling_clone_is_called_shrinking(gene, vafs):
    table = calls(60 + np.arange(len(vafs)), vafs, gene, depth=2000)
    clone = only(table)
    assert clone["trend"] == "shrinking" and clone["fitness"] < -0.3 and clone["p_growing"] < 0.2
    assert np.isnan(clone["onset"])
    assert "is shrinking" in combined.assess(table, {"sex": "male"}).findings["answer"][1]


@pytest.mark.parametrize("gene", ["DNMT3A", "SRSF2"])
def test_a_flat_clone_is_not_probably_growing(gene):
    clone = only(calls([60, 63, 66], 0.09, gene, depth=2000))
    assert clone["p_growing"] < 0.5 and clone["trend"] == "unclear"


def test_a_slow_gene_does_not_hold_back_a_fast_clone():
    clone = only(calls([70, 72, 74, 76], [0.01, 0.03, 0.08, 0.18], depth=2000))
    assert clone["lower"] > 0.4 and clone["growth"] > 0.25  # its odds rise by 0.55 a year


@pytest.mark.parametrize(("visits", "gap"), [(40, 1 / 2), (200, 1 / 12)])
def test_a_slow_rise_over_many_close_visits_is_growing(visits, gap):
    years = gap * np.arange(visits)
    vafs = np.random.default_rng(0).binomial(1000, 0.02 * np.exp(0.1 * years)) / 1000
    assert only(calls(60 + years, vafs))["trend"] == "growing"


def test_an_explosive_clone_is_growing_and_is_retested_soon():
    result = fitness.fit(calls([70, 71], [0.005, 0.3], "TP53", "R196*", depth=5000))
    assert result.clones["growing"][0] and result.clones["lower"][0] > 1
    assert result.follow_up()["years"][0] < 1.5


def test_readings_that_fit_no_course_get_words_and_no_numbers():
    table = calls([60, 62, 64, 66], [0.3, 0.02, 0.3, 0.02], depth=2000)
    result = fitness.fit(table)
    clone = result.clones.iloc[0]
    assert clone["trend"] == "unexplained" and "no steady course" in clone["note"]
    assert clone[["fitness", "lower", "p_growing", "onset"]].isna().all()
    assert result.time_to()["years"].isna().all() and result.follow_up()["years"].isna().all()
    assert result.history("A")["age"].max() == 66
    with pytest.warns(DoubtfulResultWarning, match="1 target whose readings"):
        assert result.forecast(table.tail(1).assign(age=70))["vaf"].isna().all()
    page = combined.assess(table, {"sex": "male"})
    assert page.outlook is None and not page.findings["answer"].str.contains(r"\bnan\b").any()


def test_no_row_after_the_last_call_is_below_the_limit():
    clone = only(pd.concat([STEADY, calls([60, 63], [0.2, 0.08], depth=2000)]))
    assert (clone["visits"], clone["age"], clone["vaf"], clone["trend"]) == (4, 69, 0, "shrinking")


def test_no_row_before_the_first_call_bounds_the_onset():
    late = calls([69], [0.15], depth=2000)
    clone = only(pd.concat([STEADY, late]))
    assert clone["growing"] and clone["onset"] > 45
    assert not only(late)["growing"]


def test_a_row_with_only_an_age_is_a_test_that_called_nothing():
    blanks = pd.DataFrame({"person": "A", "age": [63, 66]})
    assert only(pd.concat([calls([60], [0.2], depth=2000), blanks]))["trend"] == "shrinking"


def test_an_empty_vaf_and_another_assays_visit_are_no_reading():
    untested = calls([60, 63, 66, 69], [0.2, 0.2, np.nan, np.nan], depth=2000)
    with pytest.warns(io.SetAsideWarning, match="no VAF"):
        assert only(pd.concat([STEADY, untested]))[["visits", "age"]].tolist() == [2, 63]
    weeks_later = calls(STEADY["age"] + 0.04, 0.2, depth=2000)
    assert fitness.fit(pd.concat([STEADY, weeks_later])).clones["visits"].tolist() == [4, 4]


def test_below_a_limit_is_weaker_than_no_read():
    below, none = (only(calls([60, 63], [first, "0.025"], depth=5000)) for first in ("<0.02", "0"))
    assert none["growing"] and not below["growing"]


def test_a_deep_assay_does_not_inherit_false_reads():
    table = calls([70, 73, 76], 0.0005, depth=100_000)
    assert fitness.fit(table).forecast(table.tail(1))["upper"][0] < 0.002


def test_a_gene_that_the_table_hardly_informs_says_so():
    cohort = fitness.simulate(80, rng=0)
    genes = fitness.fit(pd.concat([cohort, calls([60], 0.05, "CBL")])).genes.set_index("gene")
    assert genes["mostly_prior"][["CBL", "DNMT3A"]].tolist() == [True, False]
