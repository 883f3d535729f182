"""Who is a case and who a control, and on what date: Methods 7 of Abelson et al. (2018)."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hemaclone import io, parallel
from hemaclone.ehr.codes import CODES, Codes
from hemaclone.ehr.extract import SEXES, YEAR_DAYS, Extract, literal
from hemaclone.text import Displayed, listed

RULES = (
    "period",
    "age",
    "prior myeloid malignancy",
    "marrow or spleen procedure",
    "another leukaemia",
    "no admission",
)
"""Why someone with an AML code is no case. The first that applies is the one reported."""

Day = int | str | datetime.date

# The table that each step needs. The drugs' step also looks for a diagnosis of APL.
_NEEDS = {
    "AML code": "diagnoses",
    RULES[3]: "procedures",
    RULES[4]: "drugs",
    RULES[5]: "admissions",
}
_UNNAMED_DRUG = r"^([a-z_ ]+/+)*([a-z]\d\d[a-z]*\d*|[\d-]+)(/|$)"  # as in l01ea01 or ndc/0078

_ILL = """
SELECT person, min(date) FILTER (regexp_matches(system || ':' || code, $aml)) AS coded
FROM diagnoses WHERE regexp_matches(system || ':' || code, $any) GROUP BY person
"""

_CANDIDATES = """
WITH aml AS MATERIALIZED (FROM ill WHERE coded IS NOT NULL), diagnosed AS (
    SELECT person,
        min(date) FILTER (regexp_matches(term, $onset)) AS earliest,
        bool_or(regexp_matches(term, $prior_myeloid)
            AND date >= coded - INTERVAL 5 YEAR AND date < coded) AS myeloid,
        bool_or(regexp_matches(term, $lymphoid)) AS lymphoid,
        bool_or(regexp_matches(term, $apl)) AS apl
    FROM (SELECT *, system || ':' || code AS term FROM diagnoses JOIN aml USING (person))
    GROUP BY person
), operated AS (
    SELECT person, bool_or(regexp_matches(system || ':' || code, $marrow_procedures)
        AND date >= coded - INTERVAL 5 YEAR AND date < coded) AS marrow
    FROM procedures JOIN aml USING (person) GROUP BY person
), treated AS (
    SELECT person,
        bool_or(if(date < coded, regexp_matches(drug, $drugs_before),
            regexp_matches(drug, $drugs_after))) AS other_drug,
        count(DISTINCT date) FILTER (date >= coded AND regexp_matches(drug, $mercaptopurine))
            AS doses
    FROM drugs JOIN aml USING (person) GROUP BY person
), stayed AS (
    SELECT person, bool_or(admitted <= coded + INTERVAL 3 MONTH
        AND discharged >= coded - INTERVAL 3 MONTH) AS in_hospital
    FROM admissions JOIN aml USING (person) GROUP BY person
)
SELECT person, least(coded, earliest) AS onset, CASE
    WHEN coded NOT BETWEEN $start AND $end THEN 0
    WHEN onset < birth + INTERVAL 18 YEAR OR onset >= birth + INTERVAL 100 YEAR THEN 1
    WHEN myeloid THEN 2
    WHEN marrow THEN 3
    WHEN apl OR other_drug OR doses > 1 OR (doses = 1 AND lymphoid) THEN 4
    WHEN $has_admissions AND in_hospital IS NOT TRUE THEN 5
    ELSE -1 END AS rule
FROM people JOIN aml USING (person) JOIN diagnosed USING (person)
    LEFT JOIN operated USING (person) LEFT JOIN treated USING (person)
    LEFT JOIN stayed USING (person)
ORDER BY person
"""

_SPANS = """
WITH spans AS (
    SELECT person, sex, birth, first_seen, rule,
        coalesce(onset, greatest(first_seen, birth + INTERVAL 18 YEAR, $start))::DATE AS opens,
        coalesce(onset, least(last_seen, birth + INTERVAL 100 YEAR - INTERVAL 1 DAY, $end))::DATE
            AS closes
    FROM people LEFT JOIN (SELECT person::VARCHAR AS person, onset, rule FROM candidates)
        USING (person)
    WHERE person NOT IN (SELECT person FROM ill WHERE coded IS NULL)
)
SELECT person, rule IS NOT NULL AS is_case, sex = 'male' AS male,
    (COLUMNS(['birth', 'first_seen', 'opens', 'closes']) - DATE '1970-01-01')::INTEGER
FROM spans WHERE coalesce(rule, -1) = -1 AND opens <= closes ORDER BY person
"""

_LENGTHS = """
SELECT coalesce(index_date::DATE - first_seen, 0) AS days
FROM asked LEFT JOIN people USING (person) ORDER BY place
"""
_CHOICE = 30  # controls looked at for each one wanted

LENGTHS = np.array([0.5, 1, 2, 3, 5, 7, 10, 15]) * YEAR_DAYS  # cut as the features' windows are
_AGE_BANDS = 10
_DAYS_TRIED = 24
_SAMPLE = 10_000
_ROUNDS = 40
# Cases' worth of belief that a weight is 1: overall, and within one age band and sex.
_POOLED_PRIOR, _STRATUM_PRIOR = 0.5, 10


@dataclass(frozen=True, eq=False, repr=False)
class Cohort(Displayed):
    """Cases and controls, each at one date, from `select_cohort`.

    Attributes
    ----------
    people
        ``person``, ``index_date``, ``age`` (years), ``sex`` and ``case``, in order of ``person``.
    attrition
        ``step``, ``removed`` and ``remaining``, from everyone with an AML code down to the cases.
        If a step is `unchecked`, a ``note`` says why. One that did not run has no ``removed``.
    excluded
        ``person`` and ``rule`` (one of `RULES`), for those with an AML code who are not cases.
    notes
        Who else was left out, and how the controls were sampled.
    unchecked
        Each step that could not run, or not on all the records -> why.
    """

    extract: Extract
    people: pd.DataFrame
    attrition: pd.DataFrame
    excluded: pd.DataFrame
    notes: tuple[str, ...] = ()
    unchecked: Mapping[str, str] = field(default_factory=dict)

    @property
    def cautions(self) -> list[str]:
        """A sentence for each step that is `unchecked`."""
        return [f"The check for '{step}' {why}." for step, why in self.unchecked.items()]

    def matched(self, per_case: int = 10, rng: parallel.Seed = 0) -> Cohort:
        """Keep the cases, and controls of the same calendar year, five-year age band and sex.

        Among those, controls with a case's length of record are taken first. Where there are fewer
        than `per_case` for each case, all are kept, and `notes` says so.
        """
        if not (per_case >= 1 and float(per_case).is_integer()):
            raise ValueError(f"per_case must be a whole number, 1 or more, not {per_case}.")
        people, case = self.people, self.people["case"].to_numpy()
        if not case.any():
            raise io.InputError(f"{self.extract.name} has no AML cases to match controls to.")
        band = (people["age"] // 5).astype(int)
        cell = (
            (people["index_date"].dt.year * 21 + band) * 2 + people["sex"].eq("male")
        ).to_numpy()
        wanted = int(per_case) * np.bincount(cell[case], minlength=cell.max() + 1)
        pool = np.random.default_rng(rng).permutation(np.flatnonzero(~case))
        pool = pool[_places(cell[pool]) < _CHOICE * wanted[cell[pool]]]
        # Those whose length of record is some case's go to the front of their cell's queue.
        rows = np.r_[np.flatnonzero(case), pool]
        asked = people.iloc[rows][["person", "index_date"]].assign(place=np.arange(len(rows)))
        length = self.extract.query(_LENGTHS, asked=asked).fetchnumpy()["days"]
        kind = cell[rows] * (len(LENGTHS) + 1) + np.searchsorted(LENGTHS, length)
        of_cases, of_pool = np.split(kind, [case.sum()])
        quota = per_case * np.bincount(of_cases, minlength=kind.max() + 1)
        pool = pool[np.argsort(_places(of_pool) >= quota[of_pool], kind="stable")]
        chosen = pool[_places(cell[pool]) < wanted[cell[pool]]]
        note = f"Controls are matched {per_case} to a case on year, age band and sex"
        if short := wanted.sum() - len(chosen):
            note += f", but for {short:,} that the extract lacks"
        kept = people.iloc[np.sort(np.r_[np.flatnonzero(case), chosen])].reset_index(drop=True)
        return replace(self, people=kept, notes=(*self.notes, f"{note}."))

    def _summary(self) -> list[str]:
        cases, name = self.people["case"].sum(), self.extract.name
        label = f"{name}{' (simulated)' * self.extract.simulated}"
        size = f"{label}: {cases:,} cases, {len(self.people) - cases:,} controls."
        return [size, *self.cautions, *self.notes]

    def __repr__(self) -> str:
        return "\n".join([*self._summary(), self.attrition.to_string(index=False)])

    def _shown(self) -> list[str | pd.DataFrame]:
        return [*self._summary(), self.attrition]


def select_cohort(
    extract: Extract,
    *,
    codes: Codes = CODES,
    period: tuple[Day, Day] | None = None,
    rng: parallel.Seed = 0,
) -> Cohort:
    """Find the cases of new AML, and give each control an index date.

    A case's index date is the onset: the first AML code or any earlier one of ``codes.onset``.
    They must then be at least 18 and under 100. Counting from the first AML code, they must have

    1. no myeloid malignancy in the five years before;
    2. no procedure on marrow or spleen in the five years before;
    3. no sign of another leukaemia: its drugs, or a code for APL;
    4. a stay in hospital that comes within three months.

    A record on the day of that code counts as after it. A rule whose table is missing or empty is
    not applied, and `Cohort.unchecked` says so.

    Controls are all adults with no code for a leukaemia or a myeloid malignancy at any time.
    Their dates lie in their own observation, and follow the cases' calendar years and lengths of
    record within age and sex, as far as that allows. With no cases, the dates are uniform.
    People who are observed for longer have more time to get AML, and no choice of date undoes that
    while everyone is kept: `Cohort.matched` does.

    Parameters
    ----------
    period
        The first and last year, or day, for first AML codes and for controls' index dates. The
        paper's is ``(2003, 2016)``. By default, there is no limit.
    """
    limits = _limits(period)
    patterns = {name: codes.pattern(name) for name in vars(codes)}
    absent, unchecked = _gaps(extract, codes)
    if "AML code" in absent:
        raise io.InputError(
            f"Cases cannot be told from controls in {extract.name}: the check for an AML code "
            f"{unchecked['AML code']}. "
            f"Add diagnoses in {listed(sorted(codes.systems('aml')), word='or')}."
        )
    aml = patterns.pop("aml")
    diseases = "|".join([aml, patterns.pop("leukaemia"), patterns["prior_myeloid"]])
    ill = extract.cursor().sql(_ILL, params={"aml": aml, "any": diseases}).to_arrow_table()
    settings = patterns | limits | {"has_admissions": "no admission" not in absent}
    candidates = extract.query(_CANDIDATES, settings, ill=ill).df()
    rule = candidates["rule"].to_numpy()
    removed = np.bincount(rule[rule >= 0], minlength=len(RULES))
    attrition = pd.DataFrame({"step": ["AML code", *RULES], "removed": np.r_[0, removed]})
    attrition["remaining"] = len(rule) - attrition["removed"].cumsum()
    if unchecked:
        idle = attrition["step"].isin(absent) & attrition["removed"].eq(0)
        attrition["removed"] = attrition["removed"].astype("Int64").mask(idle)
        attrition["note"] = attrition["step"].map(unchecked).fillna("")
    if period is None:
        attrition = attrition[attrition["step"] != "period"].reset_index(drop=True)
    names = candidates["person"].to_numpy()[rule >= 0]
    excluded = pd.DataFrame({"person": names, "rule": np.array(RULES, object)[rule[rule >= 0]]})

    person, case, *columns = (
        extract.query(_SPANS, limits, candidates=candidates, ill=ill).fetchnumpy().values()
    )
    spans = Spans(*columns)
    day = spans.start.copy()
    day[~case] = index_days(spans.take(~case), spans.take(case), np.random.default_rng(rng))
    people = {
        "person": person,
        "index_date": day.astype("M8[D]").astype("M8[ns]"),
        # Leap days can leave an 18th birthday a few hours short of 18 mean years.
        "age": np.maximum((day - spans.birth) / YEAR_DAYS, 18),
        "sex": np.array(SEXES, object)[spans.male.astype(int)],
        "case": case,
    }
    everyone = extract.query("SELECT count(*) FROM people").fetchall()[0][0]
    notes = []
    if others := ill["coded"].null_count:
        notes.append(
            f"Not controls, as coded with another leukaemia or myeloid disease: {others:,}."
        )
    if unseen := everyone - len(person) - len(excluded) - others:
        when = "" if period is None else " in the period"
        notes.append(f"Not controls, as never observed between 18 and 100{when}: {unseen:,}.")
    table = pd.DataFrame(people, copy=False)
    return Cohort(extract, table, attrition, excluded, tuple(notes), unchecked)


def _gaps(extract: Extract, codes: Codes) -> tuple[list[str], dict[str, str]]:
    """The steps that have no record to look at, and why each of those or any other falls short."""
    unreadable = {
        "diagnoses": _unlisted(codes.systems("aml")),
        "procedures": _unlisted(codes.systems("marrow_procedures")),
        "drugs": f"if(regexp_matches(drug, '{_UNNAMED_DRUG}'), 'a code but no name', NULL)",
        "admissions": "NULL",
    }
    absent, reasons = [], {}
    for step, table in _NEEDS.items():
        kind = {"drugs": "drug", "admissions": "true"}.get(table, "system")
        kinds = f"SELECT {kind}, count(*) AS n FROM {table} GROUP BY 1"
        query = f"SELECT {unreadable[table]}, sum(n) FROM ({kinds}) GROUP BY 1 ORDER BY 1"
        counts = dict(extract.query(query).fetchall())
        read = counts.pop(None, 0)
        faults = listed(list(counts), word="or", most=4) if counts else ""
        faults = faults if table == "drugs" else f"codes that the lists do not cover ({faults})"
        if not read:
            absent.append(step)
            verb = "ran on APL codes alone" if table == "drugs" else "did not run"
            fault = f"has only rows with {faults}" if counts else "is missing or empty"
            reasons[step] = f"{verb}, as the table of {table} {fault}"
        elif unread := sum(counts.values()):
            reasons[step] = f"left out {unread:,} of {read + unread:,} {table}, which have {faults}"
    return absent, reasons


def _unlisted(systems: set[str]) -> str:
    """SQL for a row's vocabulary, if it is none of these. An empty list misses nothing."""
    among = ", ".join(map(literal, systems)) or "system"
    return f"if(system IN ({among}), NULL, system)"


def _places(queues: np.ndarray) -> np.ndarray:
    """How many stand before each one in its own queue."""
    return pd.Series(queues).groupby(queues).cumcount().to_numpy()


def _limits(period: tuple[Day, Day] | None) -> dict[str, datetime.date]:
    if period is None:
        return {"start": datetime.date.min, "end": datetime.date.max}
    advice = f"period must be a first and last year, or dates like 2003-01-31, not {period}."
    try:
        start, end = (
            datetime.date.fromisoformat(f"{day}-{edge}" if len(str(day)) == 4 else str(day)[:10])
            for day, edge in zip(period, ["01-01", "12-31"], strict=True)
        )
    except (TypeError, ValueError) as error:
        raise ValueError(advice) from error
    if start > end:
        raise ValueError(advice)
    return {"start": start, "end": end}


class Spans(NamedTuple):
    """People, with the first and last day that could be their index date. Days count from 1970."""

    male: np.ndarray
    birth: np.ndarray
    first_seen: np.ndarray
    start: np.ndarray
    end: np.ndarray

    def take(self, rows: np.ndarray | slice) -> Spans:
        """Return some of the people."""
        return Spans(*(column[rows] for column in self))


def index_days(controls: Spans, cases: Spans, rng: np.random.Generator) -> np.ndarray:
    """Draw a day for each control. A case's span is the day of onset; with none, days are uniform.

    A model can tell people apart by the year of their records or by how much record there is, so
    both must be alike in cases and controls of one age and sex. Each control's day is drawn from
    their own observation, with weights on both that are raked to the cases.

    Nobody is dropped and nobody's entry can move, so the match is only as close as the controls'
    own spans allow.
    """
    size = len(controls.start)
    if not size or not len(cases.start):
        return rng.integers(controls.start, controls.end, endpoint=True)
    first = min(controls.start.min(), cases.start.min())
    days = np.arange(first, max(controls.end.max(), cases.end.max()) + 1)
    _, years = np.unique(days.astype("M8[D]").astype("M8[Y]"), return_inverse=True)
    lengths = np.searchsorted(LENGTHS, np.arange(LENGTHS[-1] + 2))
    shape = (2 * _AGE_BANDS, years[-1] + 1, len(LENGTHS) + 1)

    def cells(people: Spans, day: np.ndarray) -> np.ndarray:
        stratum = people.male * _AGE_BANDS + np.minimum((day - people.birth) // 3653, 9)
        length = lengths.take(day - people.first_seen, mode="clip")
        return (stratum * shape[1] + years.take(day - first)) * shape[2] + length

    def candidates(people: Spans) -> np.ndarray:
        """Evenly spaced days, from a random offset: a column for each person."""
        places = np.arange(_DAYS_TRIED)[:, None] + rng.random(len(people.start))
        step = (people.end - people.start + 1) / _DAYS_TRIED
        return people.start + (places * step).astype(np.int32)

    observed = np.bincount(cells(cases, cases.start), minlength=np.prod(shape)).reshape(shape)
    sample = controls.take(rng.choice(size, min(size, _SAMPLE), replace=False))
    weights = _rake(observed, cells(sample, candidates(sample)))
    chosen = np.empty(size, int)
    for row in range(0, size, _SAMPLE):
        people = controls.take(slice(row, row + _SAMPLE))
        day = candidates(people)
        total = weights.take(cells(people, day)).cumsum(axis=0)
        pick = (total < total[-1] * rng.random(day.shape[1])).sum(axis=0)
        chosen[row : row + _SAMPLE] = day[pick, np.arange(len(pick))]
    return chosen


def _rake(observed: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """Weights by stratum, year and length, under which controls fall as the cases do.

    Strata hold few cases, so each borrows the weights of all and departs from them as far as its
    own cases warrant.
    """
    priors = {
        (0, 2): _POOLED_PRIOR,
        (0, 1): _POOLED_PRIOR,
        (2,): _STRATUM_PRIOR,
        (1,): _STRATUM_PRIOR,
    }
    factors = {axes: np.ones_like(observed.sum(axes, keepdims=True), float) for axes in priors}
    weights = np.ones(observed.shape)
    for _ in range(_ROUNDS):
        chance = weights.take(cells)
        chance /= chance.sum(axis=0)
        expected = np.bincount(cells.ravel(), chance.ravel(), weights.size).reshape(weights.shape)
        for axes, prior in priors.items():
            controls = expected.sum((1, 2), keepdims=True)
            cases = observed * (controls > 0)
            expected *= cases.sum((1, 2), keepdims=True) / np.maximum(controls, 1e-12)
            step = (cases.sum(axes, keepdims=True) + prior) / (
                expected.sum(axes, keepdims=True) + prior * factors[axes]
            )
            factors[axes] *= step
            weights *= step
            expected *= step
    return weights
