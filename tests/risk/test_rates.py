import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from hemaclone import io
from hemaclone.risk import UK_RATES, Rates
from hemaclone.risk.paper.design import paper_risk


def upload(text):
    return io.Upload("rates.csv", text.encode())


def test_the_built_in_rates_are_the_published_files(data_dir):
    folder = data_dir / "abelson2018"
    if not (folder / "aml_age_incidence.txt").exists():
        pytest.skip("the authors' rate tables are not among the files that are fetched")
    read = Rates.read(folder / "aml_age_incidence.txt", folder / "all_cause_mortality.txt")
    for table in ("incidence_table", "mortality_table"):
        ours, theirs = (getattr(rates, table).reset_index() for rates in (UK_RATES, read))
        np.testing.assert_allclose(ours, theirs, rtol=1e-12)


def test_the_papers_recipe_matches_r(reference_dir):
    grid = pd.read_csv(reference_dir / "risk" / "r_population_risk_grid.csv")
    sex = grid["gender"].map({0: "female", 1: "male"})
    np.testing.assert_allclose(paper_risk(grid["age1"], sex, grid["years"]), grid["risk"], 1e-9)


def test_each_band_keeps_its_rate_at_its_own_ages():
    for sex, rates in UK_RATES.incidence_table.items():
        ages = rates.index.to_numpy()[:, None] + np.arange(0.005, 5, 0.01)
        np.testing.assert_allclose(UK_RATES.incidence(ages, sex).mean(axis=1), rates, rtol=1e-5)
    assert UK_RATES.incidence(120, "male") == pytest.approx(35.6e-5)


@given(st.floats(0, 110), st.sampled_from(["male", "female"]), st.floats(0.1, 30))
def test_risk_is_incidence_among_survivors(age, sex, years):
    ages = np.linspace(age, age + years, 20_001)
    incidence = UK_RATES.incidence(ages, sex)
    leaving = incidence + UK_RATES.mortality(ages, sex)
    left = np.append(0, np.cumsum((leaving[1:] + leaving[:-1]) / 2 * np.diff(ages)))
    direct = np.trapezoid(incidence * np.exp(-left), ages)
    assert UK_RATES.risk(age, sex, years) == pytest.approx(direct, rel=1e-4)


def test_constant_rates_give_the_closed_form():
    rates = Rates.read(
        upload("age,male,female\n0-39,500,100\n40-79,500,100\n80+,500,100"),
        upload("age,male mx,female mx\n0,0.02,0.01\n1,0.02,0.01\n2,0.02,0.01"),
    )
    expected = [0.2 * -np.expm1(-0.25), -np.expm1(-0.11) / 11]
    assert rates.risk(60, ["male", "female"], 10) == pytest.approx(expected)
    assert quad(rates.mortality, 0, 50, ("male",))[0] == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        "Age group;Women;Men\n<40;1;2\n40 to 59;3,0;4\n60 and over;5;6",
        "age,sex,Rate per 100000\n60+,F,5\n0-39,F,1\n40-59,F,3\n0-39,M,2\n40-59,M,4\n60+,M,6",
    ],
)
def test_incidence_is_read_as_registries_write_it(text):
    table = Rates.read(upload(text)).incidence_table
    assert table.index.tolist() == [0, 40, 60]
    np.testing.assert_allclose(table[["female", "male"]] * 1e5, [[1, 2], [3, 4], [5, 6]])


def test_qx_is_the_chance_of_dying_within_the_band():
    text = "age,male qx,female qx\n0,0.1,0.1\n5,0.2,0.2\n10,0.5,0.5\n20,1,1"
    hazards = Rates.read(mortality=upload(text)).mortality_table["male"]
    np.testing.assert_allclose(hazards, -np.log([0.9, 0.8, 0.5]) / [5, 5, 10])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,male,female\n0-9,1,1\n20-29,1,1\n30+,1,1", "row 3.*does not follow on"),
        ("age,male,female\n0,1,1\n0,1,1\n30,1,1", "row 3.*twice"),
        ("age,male,female\n0,1,1\n05-Sep,1,1\n30,1,1", "row 3.*not an age"),
        ("age,male,female\n0,1,1\n5,,1\n30,1,1", "row 3.*missing"),
        ("age,male,female\n0,1e-5,1e-5\n5,1e-5,1e-5\n9,1e-4,1e-4", "per 100,000"),
        ("age,male cases,female cases\n0,1,1\n5,1,1\n9,1,1", "needs columns 'male'"),
    ],
)
def test_a_doubtful_table_is_refused(text, message):
    with pytest.raises(io.InputError, match=message):
        Rates.read(upload(text))


def test_an_unknown_sex_or_age_is_refused():
    with pytest.raises(ValueError, match="not 'M'"):
        UK_RATES.risk(60, "M", 10)
    with pytest.raises(ValueError, match="none missing"):
        UK_RATES.incidence([60, np.nan], "male")
