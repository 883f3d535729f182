"""Unknown is never absent: however a table is disturbed, no analysis quietly changes its answer.

Each analysis runs on made-up tables, and again with columns renamed, reordered or dropped and with
one person alone. Each answer must be unchanged, be a range that holds it, be withheld, or be
refused. A column whose loss rightly changes an answer is named below, with the reason.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
import pytest

from hemaclone import combined, fitness, io, mpn, risk, signatures, subgroups
from hemaclone.fitness.series import arrange
from hemaclone.subgroups import eln, ipss
from hemaclone.uncertainty import DoubtfulResultWarning


def table(text):
    header, *rows = (line.strip().split(",") for line in text.strip().splitlines())
    return pd.DataFrame(rows, columns=header)


MPN = table("""
    Patient,Age,Driver,VAF (%)
    P01,61,JAK2 V617F,12
    P01,64,JAK2 V617F,20
    P02,48,JAK2 V617F,0.5
    P03,73,JAK2 V617F,ND
    P04,55,triple negative,0
    P05,39,JAK2 V617F,64
    P06,67,JAK2 V617F,31
""")
CALLS = table("""
    Patient,Sex,Age,Gene,Protein,Effect,VAF (%),DP
    P01,M,66,SRSF2,P95H,missense,<1,2000
    P01,M,72,SRSF2,P95H,missense,7,2000
    P01,M,66,TET2,Q916*,nonsense,4,2000
    P01,M,72,TET2,Q916*,nonsense,22,2000
    P01,M,66,TET2,R550*,nonsense,3,2000
    P01,M,72,TET2,R550*,nonsense,ND,2000
    P02,F,58,DNMT3A,R882H,missense,0.5,2000
    P02,F,63,DNMT3A,R882H,missense,3,2000
    P02,F,58,TP53,P72=,synonymous,5,2000
    P02,F,63,TP53,P72=,synonymous,5,2000
    P03,M,70,STAG2,R259*,nonsense,6,2000
    P03,M,75,STAG2,R259*,nonsense,30,2000
""")
PEOPLE = table("""
    Patient,Age,Sex,Hb,PLT,ANC,RDW,MCV
    P01,72,M,126,190,3.1,15.2,94
    P02,63,F,125,250,0.9,13.0,101
    P03,75,M,141,95,4.0,13.5,88
    P04,50,F,133,300,2.5,12.1,90
""")
CLINICAL = table("""
    Patient,OS (months),Vital status,NPM1
    P01,0.8,dead,1
    P02,18,alive,0
    P03,96,dead,not done
""")


def myeloid(lesions, size=400):
    """Patients with few lesions each, so that any one of them can decide a class."""
    rng = np.random.default_rng(0)
    patients = pd.DataFrame(rng.binomial(1, 0.08, (size, len(lesions))), columns=lesions)
    count = rng.choice(3, size, p=[0.6, 0.3, 0.1])
    return patients.assign(
        Patient=[f"P{number:03}" for number in range(size)],
        age=rng.integers(30, 90, size),
        haemoglobin=rng.integers(60, 140, size),
        platelets=rng.integers(5, 400, size),
        blasts=rng.choice([0.5, 1, 4, 15], size),
        cyto_ipssr=rng.choice(["Good", "Intermediate", "Very Poor"], size),
        TP53=np.sign(count),
        TP53mut=count,
        TP53maxvaf=rng.choice([0.05, 0.3, 0.7], size) * np.sign(count),
    )


@dataclass(frozen=True)
class Analysis:
    """`answer` takes the tables, and gives a `value` for each label, with any `low` and `high`."""

    answer: Callable[..., pd.DataFrame]
    tables: tuple[pd.DataFrame, ...]
    needs: dict[str, str] = field(default_factory=dict)  # column -> why the answer is then another
    needs_named: dict[str, str] = field(default_factory=dict)  # the same, even if only renamed


def answers(labels, value, low=np.nan, high=np.nan):
    columns = {"value": value, "low": low, "high": high}
    return pd.DataFrame({name: np.asarray(x, float) for name, x in columns.items()}, list(labels))


def mpn_patients(patients):
    read = mpn.read_patients(patients)
    return answers(read["age"], read["vaf"])


def fitted_reads(calls):
    """What the fit is given, since the same reads give the same fit."""
    series = arrange(calls)
    visits = series.visits.join(series.variants, on="clone")
    labels = visits["gene"] + visits["age"].astype(str) + "=" + visits["vaf"].astype(str)
    return pd.concat(
        answers(labels + name, values)
        for name, values in {
            "depth": visits["depth"],
            "copies": visits["copies"].mask(visits["copies_assumed"]),
            "silent": visits["group"] == "synonymous",
            "rivals": visits.groupby("person")["clone"].transform("nunique"),
        }.items()
    )


def predicted(people, calls):
    found = risk.pretrained().predict(people, calls)
    return answers(found["age"], found["risk"])


def clinical_score(people, calls):
    found = risk.chrs(people, calls)
    return answers(found["person"], found["score"], found["best"], found["worst"])


def assessed(people, calls):
    page = combined.assess(calls, people, person="P01", years=1)
    today = np.nan if page.risk is None else page.risk["risk"]
    parts = [
        answers(["risk"], [today]),
        answers(["CHRS"], [page.chrs["score"]], page.chrs["best"], page.chrs["worst"]),
    ]
    if page.growth is not None:
        parts.append(answers(page.growth.clones["variant"], page.growth.clones["fitness"]))
    return pd.concat(parts)


def ipss_m(patients):
    found = subgroups.ipss_m(patients)
    return answers(found.index, found["mean"], found["best"], found["worst"])


def eln_2022(patients):
    found = subgroups.eln_2022(patients)
    codes = found[["category", "best", "worst"]].apply(lambda classes: classes.cat.codes)
    return answers(found.index, *codes.where(codes >= 0).T.to_numpy())


def classified(patients):
    """A gap is summed over, which changes the odds. It must then be named beside them."""
    found = subgroups.pretrained().classify(patients)
    return answers(found.index, found["probability"].where(found["not_assessed"] == ""))


def survival(clinical):
    read = signatures.read_clinical(clinical).reindex(columns=["sample", "time", "event"])
    return pd.concat(answers(read["sample"] + name, read[name]) for name in ("time", "event"))


def lesions_among(names):
    measured = {*myeloid([]), "sex", "wbc", "neutrophils"}
    return [name for name in names if name not in measured]


DEPTH = "Without it the depth is the one given as an option."
CALCULATOR = "As in the official calculator, a stated lack of LOH stands unless this overrules it."
ANALYSES = {
    "mpn": Analysis(
        mpn_patients,
        (MPN,),
        needs={
            "Patient": "Nothing else shows that two rows are one patient's.",
            "Driver": "A table that names no driver is a table of carriers.",
        },
    ),
    "fitness": Analysis(
        fitted_reads,
        (CALLS,),
        needs_named={"DP": DEPTH},
    ),
    "predict": Analysis(predicted, (PEOPLE, CALLS)),
    "chrs": Analysis(clinical_score, (PEOPLE, CALLS)),
    "assess": Analysis(assessed, (PEOPLE, CALLS), needs_named={"DP": DEPTH}),
    "ipss_m": Analysis(
        ipss_m,
        (myeloid(lesions_among(ipss.INPUTS)),),
        needs_named={"TP53maxvaf": CALCULATOR, "del17_17p": CALCULATOR},
    ),
    "eln_2022": Analysis(
        eln_2022, (myeloid(lesions_among(eln.INPUTS)).assign(t_15_17=0).drop(columns="TP53mut"),)
    ),
    "classify": Analysis(
        classified, (subgroups.pretrained().simulate(8).rename(columns={"person": "Patient"}),)
    ),
    "clinical": Analysis(survival, (CLINICAL,)),
}


@pytest.fixture(autouse=True, scope="module")
def each_column_of_results_is_typed_once():
    """Hundreds of runs differ in one column, and would spend their time on the fifty others."""
    read, typed = io.Choice.read, {}

    def remembered(choice, column):
        if not (isinstance(column.cells, pd.Series) and column.cells.dtype.kind in "iuf"):
            return read(choice, column)
        cells = column.cells.to_numpy(float, na_value=np.nan).tobytes()
        if (seen := (choice, column.header, column.unit, cells)) not in typed:
            typed[seen] = read(choice, column)
        return typed[seen].copy()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(io.Choice, "read", remembered)
        yield


def run(name, tables):
    with warnings.catch_warnings(action="ignore", category=io.SetAsideWarning):
        return ANALYSES[name].answer(*tables)


@cache
def whole(name):
    found = run(name, ANALYSES[name].tables)
    assert found["value"].notna().mean() > 0.7
    return found


def changed(name, tables):
    """The answers that are neither as they were, a range around that, withheld, nor refused."""
    try:
        found = run(name, tables)
    except io.InputError:
        return []
    before = whole(name).reindex(found.index)["value"]
    is_same = np.isclose(found["value"], before, rtol=1e-9)
    holds = before.between(found["low"], found["high"])
    is_withheld = found.isna().all(axis=1)
    return list(found.index[~(is_same | holds | is_withheld)])


def losses(name, spared, *, at_random=4, most=50):
    """Sets of (table, column) to lose: columns one at a time, then several at once."""
    rng = np.random.default_rng(1)
    tables = ANALYSES[name].tables
    cells = [
        (i, column) for i, each in enumerate(tables) for column in each if column not in spared
    ]
    yield from ([cells[at]] for at in rng.permutation(len(cells))[:most])
    for _ in range(at_random):
        yield [cell for cell in cells if rng.random() < 0.25]


def without(name, lost, *, rename):
    tables = list(ANALYSES[name].tables)
    for number, (i, column) in enumerate(lost):
        unknown = {column: f"Feld {chr(65 + number % 26) * (2 + number // 26)}"}
        tables[i] = tables[i].rename(columns=unknown) if rename else tables[i].drop(columns=column)
    return tables


@pytest.mark.parametrize("rename", [True, False], ids=["renamed", "dropped"])
@pytest.mark.parametrize("name", ANALYSES)
def test_a_lost_column_changes_no_answer_quietly(name, rename):
    spared = ANALYSES[name].needs_named | ({} if rename else ANALYSES[name].needs)
    faults = {
        str(lost): labels
        for lost in losses(name, spared)
        if (labels := changed(name, without(name, lost, rename=rename)))
    }
    assert faults == {}


@pytest.mark.parametrize("name", ANALYSES)
def test_every_excused_column_needs_its_excuse(name):
    analysis = ANALYSES[name]
    for column in analysis.needs | analysis.needs_named:
        lost = [(i, column) for i, each in enumerate(analysis.tables) if column in each]
        assert changed(name, without(name, lost, rename=False)), column


@pytest.mark.parametrize("name", ANALYSES)
def test_the_order_of_columns_changes_nothing(name):
    rng = np.random.default_rng(2)
    for _ in range(2):
        tables = [each[rng.permutation(each.columns)] for each in ANALYSES[name].tables]
        pd.testing.assert_frame_equal(run(name, tables), whole(name))


@pytest.mark.parametrize("name", ANALYSES)
def test_a_person_alone_has_the_answer_that_they_had_in_the_table(name):
    tables = ANALYSES[name].tables
    for person in tables[0]["Patient"].unique()[:6]:
        assert changed(name, [each[each["Patient"] == person] for each in tables]) == [], person


def test_a_clone_fitted_with_its_person_alone_keeps_its_estimate_in_range():
    """Clones borrow from others in their gene, so here the answer is not quite the same."""
    together = fitness.fit(CALLS, prior=fitness.pretrained()).clones.set_index("variant")
    for _, calls in CALLS.groupby("Patient"):
        alone = fitness.fit(calls, prior=fitness.pretrained()).clones.set_index("variant")
        assert together["fitness"][alone.index].between(alone["lower"], alone["upper"]).all()


def test_a_fit_says_when_it_had_to_assume_a_sex():
    def note(calls):
        return fitness.fit(calls.query("Gene == 'STAG2'")).clones["note"].item()

    assert "no sex given" in note(CALLS.drop(columns="Sex"))
    assert "no sex given" not in note(CALLS)


def test_a_fit_of_single_visits_does_not_say_that_nothing_grows():
    said = repr(fitness.fit(CALLS.query("Age == '72'")))
    assert "growth cannot be told" in said
    assert "0 growing" not in said


def test_a_limit_of_detection_is_weaker_evidence_than_no_reads():
    def fitted(first):
        calls = table(f"Age,Gene,VAF (%),DP\n66,TET2,{first},2000\n72,TET2,1.2,2000")
        return fitness.fit(calls, prior=fitness.pretrained())

    below, none = fitted("<1"), fitted("0")
    assert below.clones["lower"].item() < none.clones["lower"].item()


def respelt(calls):
    return calls.assign(Patient=calls["Patient"].str.replace("P0", "P"))


COHORT = PEOPLE.assign(AML=[1, 0, 1, 0], years=8)
LATEST = CALLS.merge(PEOPLE[["Patient", "Age"]])
KEPT = io.read_variants(respelt(CALLS)).assign(kept=True)
STRAYS = {
    "assess": lambda: combined.assess(respelt(CALLS), PEOPLE, person="P01"),
    "predict": lambda: risk.pretrained().predict(PEOPLE, respelt(CALLS)),
    "chrs": lambda: risk.chrs(PEOPLE, respelt(CALLS)),
    "read_cohort": lambda: risk.read_cohort(COHORT, respelt(LATEST)),
    "forecast": lambda: fitness.fit(CALLS).forecast(respelt(CALLS)),
    "keep": lambda: fitness.fit_least_squares(CALLS, keep=KEPT),
    "treated": lambda: fitness.fit_least_squares(CALLS, treated=["P1"]),
}


@pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")
@pytest.mark.parametrize("route", STRAYS)
def test_an_id_that_matches_nothing_is_refused_by_name(route):
    with pytest.raises(io.InputError, match="'P1'"):
        STRAYS[route]()


@pytest.mark.parametrize("answer", [predicted, clinical_score, assessed])
def test_a_driver_below_the_limit_is_absent_and_one_of_unknown_size_is_not(answer):
    person = PEOPLE.head(1)
    calls = table("Patient,Gene,Protein,VAF (%)\nP01,DNMT3A,R882H,5\nP01,TP53,R196*,<5")
    pd.testing.assert_frame_equal(
        answer(person, calls).head(2), answer(person, calls.head(1)).head(2)
    )
    for unknown in ("", "not done"):
        with pytest.raises(io.InputError, match="no VAF"):
            answer(person, calls.replace("<5", unknown))


def test_the_chrs_is_the_same_for_a_count_in_cells_alone_as_among_others():
    people = PEOPLE.assign(Hb=140, ANC=[400, 3000, 4000, 2500])
    alone = risk.chrs(people.head(1), CALLS.query("Patient == 'P01'"))
    assert alone["cytopenia"].item() == 1.5
    assert alone["score"].item() == risk.chrs(people, CALLS)["score"][0]


def test_subgroups_take_an_infant_and_tell_not_detected_from_not_done():
    patients = pd.DataFrame({"age": [0, 60, 60, 60, 60], "RUNX1": 1, "blasts": 30})
    patients["NPM1"] = ["0", "0", "ND", "", "not done"]
    with pytest.warns(DoubtfulResultWarning, match="no one younger"):
        infant, absent, undetected, empty, undone = subgroups.pretrained().classify(patients)[
            "probability"
        ]
    assert infant > 0
    assert absent == undetected != empty == undone


def test_a_mixture_of_ones_own_reads_a_result_however_it_is_put():
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.binomial(1, 0.4, (60, 3)), columns=["NPM1", "TET2", "TP53"])
    mixture = subgroups.fit(genes, 1)
    worded = genes.astype(object).assign(TET2=genes["TET2"].map({0: "ND", 1: "mutated"}))
    pd.testing.assert_frame_equal(mixture.encode(worded), mixture.encode(genes))
