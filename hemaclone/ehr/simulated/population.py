"""A chunk of simulated people, and their records as Arrow tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike

from hemaclone.ehr.extract import BLOOD_COUNTS, BODY, SEXES, YEAR_DAYS
from hemaclone.ehr.simulated import calibration, stories

PRODROME = {
    "rdw": 1.6,
    "monocytes": -1.4,
    "platelets": -1.4,
    "red_cells": -1.4,
    "white_cells": -1.4,
}
"""The planted shifts, in standard deviations, that an average prodrome reaches at onset."""

ENRICHED = {"anaemia": 0.3, "thrombocytopenia": 0.2}
"""The mean number of extra records of each diagnosis in an average prodrome."""

WITHIN_PERSON = 0.3
"""The share of a test's variance that lies between one person's visits. It is an assumption."""

_START, _ICD10_FROM, _END = np.array(["2003-01-01", "2014-01-01", "2016-12-31"], "M8[D]").view("i8")
_TESTS = [*BLOOD_COUNTS.values(), *BODY.values(), *stories.CHEMISTRY]


@dataclass(frozen=True)
class Population:
    """Some people, as arrays. Dates are days since 1970, and `story` is -1 for a control."""

    names: pa.Array
    male: np.ndarray
    birth: np.ndarray
    entry: np.ndarray
    exit: np.ndarray
    onset: np.ndarray
    story: np.ndarray
    strength: np.ndarray
    rng: np.random.Generator

    @classmethod
    def draw(
        cls,
        numbers: np.ndarray,
        digits: int,
        cases: float,
        prodrome: float,
        rng: np.random.Generator,
    ) -> Population:
        size = len(numbers)
        male = rng.random(size) < 0.49
        entry = np.where(rng.random(size) < 0.7, _START, rng.integers(_START, _END - 365, size))
        age = 18.01 + 72 * rng.beta(1.1, 1.7, size)
        birth = entry - (age * YEAR_DAYS).astype(int)
        until_death = np.log1p(rng.exponential(size=size) * np.exp(0.09 * (87 - age))) / 0.09
        stay = np.minimum.reduce([until_death, rng.exponential(50, size), 99 - age])
        exit = np.minimum(entry + (stay * YEAR_DAYS).astype(int), _END)

        # Everyone has a day on which AML would start. Only age on that day and sex decide who
        # gets it, so a case's earlier record is drawn as a control's is.
        onset = rng.integers(entry, exit, endpoint=True)
        risk = np.exp(0.2 * ((onset - birth) / YEAR_DAYS // 5)) * np.where(male, 1.3, 1)
        order = np.argsort(rng.exponential(size=size) / risk)
        first, last = numbers[0], numbers[-1] + 1
        true = round(cases * last) - round(cases * first)
        decoys = np.arange(*(_decoys(cases, people) for people in (first, last)))[: size - true]
        story = np.full(size, -1)
        story[order[:true]] = rng.choice(len(stories.CASES), true, p=stories.CASE_SHARES)
        story[order[true : true + len(decoys)]] = len(stories.CASES) + decoys % len(stories.DECOYS)

        child = story == list(stories.STORIES).index("child")
        birth[child] = np.minimum(entry[child], onset[child] - int(16 * YEAR_DAYS))
        survival = rng.exponential(2 * YEAR_DAYS, size).astype(int)
        died = np.maximum(np.minimum(exit, onset + survival), onset + stories.LAST_DAY)
        exit = np.where(story >= 0, died, exit)
        for number, told in enumerate(stories.STORIES.values()):
            earliest = min(int(row[0]) for row in (*told.diagnoses, *told.procedures, *told.drugs))
            entry = np.where(story == number, np.minimum(entry, onset + earliest), entry)
        present = (story >= 0) & (rng.random(size) < 0.8)
        strength = prodrome * present * rng.gamma(6, 1 / 6, size)
        names = pa.array([f"P{number:0{digits}}" for number in (numbers + 1).tolist()])
        return cls(names, male, birth, entry, exit, onset, story, strength, rng)

    def tables(self, visits_per_year: float) -> dict[str, pa.Table]:
        everyone, ill = np.arange(len(self.male)), np.flatnonzero(self.story >= 0)
        return {
            "people": self._table(
                everyone,
                birth=_dates(self.birth),
                sex=_words(self.male, SEXES),
                first_seen=_dates(self.entry),
                last_seen=_dates(self.exit),
            ),
            "labs": self._labs(visits_per_year),
            "diagnoses": pa.concat_tables(
                [self._coded("diagnoses", stories.DIAGNOSES, 0.4), *self._enriched()]
            ),
            "procedures": self._coded("procedures", stories.PROCEDURES, 0.03),
            "drugs": self._drugs(),
            "admissions": self._admissions(),
            "_truth": self._table(
                ill,
                role=pa.array([told.role for told in stories.STORIES.values()]).take(
                    self.story[ill]
                ),
                story=_words(self.story[ill], list(stories.STORIES)),
                onset=_dates(self.onset[ill]),
                prodrome=self.strength[ill],
            ),
        }

    def _table(self, who: np.ndarray, **columns: object) -> pa.Table:
        # Parquet would repeat every name in a table that has rows for only a few.
        used = np.bincount(who, minlength=len(self.male)) > 0
        return pa.table(
            {"person": _words((used.cumsum() - 1)[who], self.names.filter(used)), **columns}
        )

    def _events(self, per_year: float) -> tuple[np.ndarray, np.ndarray]:
        """Who and when, at a rate that differs between people and doubles in 30 years of age."""
        scale = 30 * YEAR_DAYS / np.log(2)
        fifty = self.birth + 50 * YEAR_DAYS
        start, end = np.exp((self.entry - fifty) / scale), np.exp((self.exit + 1 - fifty) / scale)
        mean = per_year * self.rng.gamma(2, 1 / 2, len(start)) * (end - start) * scale / YEAR_DAYS
        who = np.repeat(np.arange(len(start)), self.rng.poisson(mean))
        day = fifty[who] + scale * np.log(self.rng.uniform(start[who], end[who]))
        return who, day.astype(int)

    def _told(self, table: str) -> list[tuple[np.ndarray, np.ndarray, list[str]]]:
        """Who, when and what, for each of the stories' records in a table."""
        return [
            (who, self.onset[who] + day, words)
            for number, told in enumerate(stories.STORIES.values())
            for who in [np.flatnonzero(self.story == number)]
            for day, *words in getattr(told, table)
        ]

    def _labs(self, visits_per_year: float) -> pa.Table:
        who, day = self._events(visits_per_year)
        ill = np.flatnonzero(self.story >= 0)
        unwell = np.maximum(self.onset[ill] - self.rng.integers(0, 120, len(ill)), self.entry[ill])
        who, day = np.divmod(np.sort(np.r_[who, ill] * 2**16 + np.r_[day, unwell]), 2**16)

        chance = np.r_[0.9, 0.4, np.geomspace(0.3, 0.004, len(stories.CHEMISTRY))]
        panels = [len(BLOOD_COUNTS), len(BODY), *[1] * len(stories.CHEMISTRY)]
        ordered = self.rng.random((len(who), len(chance)), np.float32) < chance
        visit, test = np.divmod(np.flatnonzero(ordered.repeat(panels, axis=1)), len(_TESTS))
        value = np.empty(len(visit))
        drawn, weighed = ordered[:, 0], ordered[:, 1]
        filler = test - len(BLOOD_COUNTS) - len(BODY)
        blood, chemistry = test < len(BLOOD_COUNTS), filler >= 0
        value[blood] = self._blood_counts(who[drawn], day[drawn]).ravel()
        value[~blood & ~chemistry] = self._body(who[weighed]).ravel()
        value[chemistry] = self._chemistry(who[visit[chemistry]], filler[chemistry])
        return self._table(
            who[visit], date=_dates(day[visit]), test=_words(test, _TESTS), value=value
        )

    def _scores(self, usual: np.ndarray) -> np.ndarray:
        """Standard normal scores that scatter about a person's usual ones."""
        today = self.rng.standard_normal(usual.shape, np.float32)
        return (1 - WITHIN_PERSON) ** 0.5 * usual + WITHIN_PERSON**0.5 * today

    def _blood_counts(self, who: np.ndarray, day: np.ndarray) -> np.ndarray:
        survey = calibration.shipped()
        usual = self.rng.standard_normal((len(self.male), len(BLOOD_COUNTS)), np.float32)
        scores = self._scores(usual[who]) @ np.linalg.cholesky(survey.correlation).T

        # The other counts follow the planted ones as they do in health, so they add no signal.
        planted = [list(BLOOD_COUNTS).index(test) for test in PRODROME]
        shared = survey.correlation[:, planted]
        shift = shared @ np.linalg.solve(shared[planted], list(PRODROME.values()))
        lead = self.rng.uniform(2 * YEAR_DAYS, 4 * YEAR_DAYS, len(self.male))
        ill = np.flatnonzero(self.story[who] >= 0)
        person = who[ill]
        before = self.onset[person] - day[ill]
        early = self.strength[person] * (1 - before / lead[person]).clip(0, 1)
        # Overt disease is there whatever the prodrome, to expose any look at the last six months.
        overt = 1.5 * (1 - before / 150).clip(0, 1)
        scores[ill] += np.outer(np.minimum(early + overt, 3), shift)

        counts = survey.counts(scores, (day - self.birth[who]) / YEAR_DAYS, self.male[who])
        steps = 10.0 ** np.array([1, 2, 0, 2, 1, 1, 1, 2, 2])  # as analysers round them
        return np.rint(counts * steps) / steps

    def _body(self, who: np.ndarray) -> np.ndarray:
        height = self.rng.normal(np.where(self.male, 175, 162), 7)[who].round()
        usual = self.rng.lognormal(np.log(27), 0.18, len(self.male))[who]
        weight = (usual * self.rng.lognormal(0, 0.03, len(who)) * (height / 100) ** 2).round(1)
        return np.column_stack([(weight / (height / 100) ** 2).round(1), weight, height])

    def _chemistry(self, who: np.ndarray, test: np.ndarray) -> np.ndarray:
        median, spread = np.array(list(stories.CHEMISTRY.values())).T
        usual = self.rng.standard_normal((len(self.male), len(median)), np.float32)
        steps = (10 ** (2 - np.floor(np.log10(median))))[test]
        value = median[test] * np.exp(spread[test] * self._scores(usual[who, test]))
        return np.rint(value * steps) / steps

    def _codes(
        self, who: np.ndarray, day: np.ndarray, kind: ArrayLike, pairs: list[str]
    ) -> pa.Table:
        """Records of the given kinds. `pairs` has each kind's ICD-9 code and then its ICD-10."""
        new = day >= _ICD10_FROM
        system, code = _words(new, ["ICD9", "ICD10"]), _words(2 * np.asarray(kind) + new, pairs)
        return self._table(who, date=_dates(day), system=system, code=code)

    def _coded(
        self, table: str, usual: Mapping[str, tuple[str, str, float]], per_year: float
    ) -> pa.Table:
        who, day = self._events(per_year)
        share = np.array([row[2] for row in usual.values()])
        kind = self.rng.choice(len(usual), len(who), p=share / share.sum())
        routine = self._codes(who, day, kind, [code for row in usual.values() for code in row[:2]])
        told = [self._codes(who, day, 0, pair) for who, day, pair in self._told(table)]
        return pa.concat_tables([routine, *told])

    def _enriched(self) -> list[pa.Table]:
        tables = []
        for name, mean in ENRICHED.items():
            who = np.repeat(np.arange(len(self.male)), self.rng.poisson(mean * self.strength))
            day = self.onset[who] - self.rng.integers(0, int(3 * YEAR_DAYS), len(who))
            seen = day >= self.entry[who]
            tables.append(self._codes(who[seen], day[seen], 0, [*stories.DIAGNOSES[name][:2]]))
        return tables

    def _drugs(self) -> pa.Table:
        return pa.concat_tables(
            self._table(
                who, date=_dates(day), drug=_words(self.rng.choice(len(names), len(who)), names)
            )
            for who, day, names in [(*self._events(0.3), stories.DRUGS), *self._told("drugs")]
        )

    def _admissions(self) -> pa.Table:
        who, day = self._events(0.06)
        routine = self.story[who] != list(stories.STORIES).index("never admitted")
        who, day = who[routine], day[routine]
        for number, told in enumerate(stories.STORIES.values()):
            for after in told.admissions:
                ill = np.flatnonzero(self.story == number)
                who, day = np.r_[who, ill], np.r_[day, self.onset[ill] + after]
        left = np.minimum(day + self.rng.geometric(0.2, len(who)), self.exit[who])
        return self._table(who, admitted=_dates(day), discharged=_dates(left))


def _decoys(cases: float, people: int) -> int:
    """How many decoys are among the first so many people."""
    true = round(cases * people)
    return max(true // 4, len(stories.DECOYS)) if true else 0


def _dates(days: np.ndarray) -> pa.Array:
    return pa.array(days.astype(np.int32), pa.date32())


def _words(positions: np.ndarray, words: object) -> pa.Array:
    return pa.DictionaryArray.from_arrays(positions.astype(np.int32), pa.array(words, pa.string()))
