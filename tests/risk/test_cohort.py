import numpy as np
import pandas as pd
import pytest

from hemaclone import io, risk

PEOPLE = "person,age,sex,start,years,aml\nA,72,F,2,5,1\nB,60,M,0,10,0\nA,70,F,0,5,1"
VARIANTS = (
    "person,start,gene,vaf\nA,2,TET2,0.2\nA,0,TET2,0.01\nA,2,TET2,0.1\nB,0,DNMT3A,0.02\nB,0,TET2,0"
)
BY_AGE = "ID,Age,Gene,VAF (%)\nA,72,TET2,20\nA,70.1,TET2,1\nA,72,TET2,10\nB,60,DNMT3A,2"


def read(people=PEOPLE, variants=VARIANTS, **options):
    uploads = io.Upload("people.csv", people.encode()), io.Upload("calls.csv", variants.encode())
    return risk.read_cohort(*uploads, **options)


@pytest.mark.parametrize("variants", [VARIANTS, BY_AGE])
@pytest.mark.parametrize(
    "people",
    [
        PEOPLE,
        "ID;Age;Gender;Follow-up (months);Case\nA;72;f;60;yes\nB;60;m;120;no\nA;70;f;60;yes",
        "Patient,Age,Sex,fu_years,Diagnosis\nA,72,F,3,AML\nB,60,M,10,Control\nA,70,F,5,AML",
        "id,age,sex,Days since baseline,Days to AML,event\n"
        "A,72,F,730,1826,1\nB,60,M,0,3652,0\nA,70,F,0,1826,1",
        "id,age,sex,sample date,end date,outcome\nA,72,F,2002-01-01,2005-01-01,pre-AML\n"
        "B,60,M,2000-01-01,2010-01-01,censored\nA,70,F,2000-01-01,2005-01-01,pre-AML",
    ],
)
def test_samples_become_start_stop_rows(people, variants):
    cohort = read(people, variants)
    assert cohort.rows["person"].tolist() == ["A", "A", "B"]
    expected = [[0, 2, 0, 1, 70], [2, 5, 1, 1, 72], [0, 10, 0, 0, 60]]
    timing = cohort.rows[["start", "stop", "event", "case", "age"]]
    np.testing.assert_allclose(timing, expected, atol=0.01)
    assert cohort.vafs.to_dict("list") == {"DNMT3A": [0, 0, 0.02], "TET2": [0.01, 0.2, 0]}


def test_columns_and_units_reach_the_table_that_has_them():
    people = "Who,age,sex,Lag,Ill\nA,70,1,60,1\nB,60,2,120,0"
    cohort = read(
        people,
        "person,gene,Burden\nB,TP53,0.5",
        columns={"person": "Who", "years": "Lag", "aml": "Ill", "vaf": "Burden"},
        units={"years": "months", "sex": "1=male, 2=female", "vaf": "percent"},
    )
    assert cohort.rows["stop"].tolist() == [5, 10]
    assert cohort.vafs["TP53"].tolist() == [0, 0.005]


def test_start_beside_a_chromosome_is_a_position():
    cohort = read(variants="person,Chr,Start,gene,vaf\nB,2,25457242,DNMT3A,0.1")
    assert cohort.variants[["row", "start", "position"]].to_numpy().tolist() == [[2, 0, 25457242]]


def test_silent_variants_are_set_aside_with_a_warning():
    with pytest.warns(io.SetAsideWarning, match="1 synonymous"):
        cohort = read(variants="person,gene,effect,vaf\nB,TET2,silent,0.4\nB,TET2,missense,0.1")
    assert cohort.vafs["TET2"].max() == 0.1


def test_a_threshold_and_a_subset_keep_rows_and_variants_aligned():
    cohort = read()
    assert cohort.above(0.02).vafs.to_numpy().tolist() == [[0, 0], [0, 0.2], [0.02, 0]]
    assert cohort.above(0.9).vafs.shape == (3, 0)
    later = cohort.subset(np.array([False, True, True]))
    assert later.vafs.equals(cohort.vafs[1:].reset_index(drop=True))
    assert later.rows["weight"].tolist() == cohort.rows["weight"][1:].tolist()
    with pytest.raises(ValueError, match=r"2% is 0\.02"):
        cohort.above(2)
    with pytest.raises(ValueError, match="True or False"):
        cohort.subset([0, 1, 2])


def test_own_weights_or_none_replace_the_default():
    people = "person,age,sex,years,aml,weight\nA,70,F,5,1,1\nB,60,M,10,0,40"
    variants = "person,gene,vaf\nA,TET2,0.1\nB,TET2,0.2"
    assert risk.paper_design(read(people, variants)).rows["weight"].tolist() == [1, 40]
    assert risk.paper_design(read(weights=None)).rows["weight"].tolist() == [1, 1, 1]


def test_default_weights_recover_the_sampling_fraction_of_a_simulated_study():
    rng, size, one_in = np.random.default_rng(0), 600_000, 300
    age, sex = rng.uniform(50, 80, size), rng.choice(["male", "female"], size)
    ages, ends = np.linspace(0, 130, 1301), np.empty((2, size))
    for name in ("male", "female"):
        for end, total in zip(ends, ("cumulative_incidence", "cumulative_mortality"), strict=True):
            hazard, who = getattr(risk.UK_RATES, total)(ages, name), sex == name
            reached = np.interp(age[who], ages, hazard) + rng.exponential(size=who.sum())
            end[who] = np.interp(reached, hazard, ages) - age[who]
    years = ends.min(axis=0).clip(max=15)
    people = pd.DataFrame({"person": range(size), "age": age, "sex": sex, "years": years})
    people["aml"] = ends[0] == years
    people = people[people["aml"] | (people["person"] % one_in == 0)]
    cohort = risk.read_cohort(people, pd.DataFrame(columns=["person", "gene", "vaf"]))
    error = np.sqrt(1 / people["aml"].sum() + 0.5 * one_in / size)
    assert cohort.rows["weight"].max() == pytest.approx(one_in, rel=3 * error)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("B,60,M,0,10", "B,60,M,0,0", "row 3, column 'years'.*does not end after"),
        ("B,60,M,0,10", "B,60,M,0,3652", "row 3.*over 100 years"),
        ("B,60,M,0,10", "B,60,M,0,", "row 3.*missing"),
        ("B,60,M", "B,,M", "row 3, column 'age'.*missing"),
        ("10,0", "10,dead", "row 3.*'dead' is not 0 or 1"),
        ("10,0", "10,1", "everyone has AML"),
        ("0,5,1", "0,5,0", "row 4, column 'aml'.*differs"),
        ("0,5,1", "0,9,1", "row 4, column 'years'.*differs"),
        ("A,72,F,2", "A,70,F,0", "same in another row"),
        ("A,72,F,2", "A,80,F,2", "out of step"),
        ("years", "follow-up", "has no unit"),
        ("years", "months", "column 'start'.*has no unit"),
        ("years", "lag", "no column for follow-up"),
    ],
)
def test_a_fault_among_the_people_is_named(old, new, message):
    with pytest.raises(io.InputError, match=f"people.csv.*{message}"):
        read(PEOPLE.replace(old, new))


def test_kilograms_do_not_pass_for_sampling_weights():
    with pytest.raises(io.InputError, match="body weight"):
        read("person,age,sex,years,aml,Weight\nA,70,F,5,1,64\nB,60,M,10,0,81")


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        ("person,gene,vaf\nC,TET2,0.1", "TET2 variant of 'C' is of someone who is not among"),
        ("person,gene,vaf\nA,TET2,0.1", "any of this person's samples"),
        ("person,age,gene,vaf\nB,69,TET2,0.1", "matches no one sample"),
        ("person,start,gene,vaf\nA,1,TET2,0.1", "matches no one sample"),
        ("person,gene,vaf\nB,TET2,0.1\nB,TP53,", "TP53 variant of 'B' has no VAF"),
    ],
)
def test_a_variant_that_cannot_be_placed_is_an_error(variants, message):
    with pytest.raises(io.InputError, match=f"calls.csv.*{message}"):
        read(variants=variants)


def test_a_cohorts_name_may_vary_in_case():
    people = "person,age,sex,years,aml,cohort\nA,70,F,5,1,North\nB,60,M,10,0,north"
    assert read(people, "person,gene,vaf\nA,TET2,0.1").rows["cohort"].tolist() == ["North"] * 2


def test_an_empty_vaf_at_one_visit_is_refused_and_one_below_the_limit_is_no_call():
    with pytest.raises(io.InputError, match=r"TET2 variant of 'A' has no VAF.*write 0"):
        read(variants=VARIANTS.replace("0.01", ""))
    for absent in ("0", "ND", "<0.01"):
        assert read(variants=VARIANTS.replace("0.01", absent)).vafs["TET2"].tolist() == [0, 0.2, 0]


def test_a_carrier_has_a_large_enough_driver_in_any_sample():
    cohort = read()
    assert cohort.carriers().to_dict("index") == {
        (0, "B"): {"DNMT3A": True, "TET2": False},
        (1, "A"): {"DNMT3A": False, "TET2": True},
    }
    assert cohort.carriers(0.2).sum().to_dict() == {"DNMT3A": 0, "TET2": 1}
