"""Held-out scores for a cohort, and how well they give warning."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hemaclone import parallel, stats
from hemaclone.ehr import model
from hemaclone.ehr.cases import Cohort
from hemaclone.ehr.history import latest_labs
from hemaclone.ehr.model import DEFAULT_SETTINGS, SPECIFICITY, TRAINING_CONTROLS
from hemaclone.ehr.summary import INCIDENCE, flagged, screening_yield
from hemaclone.text import Displayed, counted
from hemaclone.uncertainty import HAZARD_INTERVAL

AGE_BANDS = {"under 40": 0, "40-49": 40, "50-59": 50, "60-69": 60, "70-79": 70, "80+": 80}
TEST_CONTROLS = 200_000
_DRAWS = 4000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Displayed):
    """The result of `cross_validate`. Intervals are 95%.

    Attributes
    ----------
    people
        Those tested, with their ``fold`` and their held-out ``score`` and ``percentile``.
    models
        One for each fold.
    """

    cohort: Cohort
    people: pd.DataFrame
    models: tuple[model.Model, ...]

    @property
    def auc(self) -> pd.DataFrame:
        """The chance that a case outscores a control: any control, or one of the same age and sex.

        The first flatters a model, since age alone predicts AML. Pairs come from one fold: a
        person's label has taught the other folds' models, which biases a pooled AUC downwards.
        """
        people = self.people
        strata = {
            "overall": people["fold"],
            "within age and sex": people.groupby(["fold", "sex", people["age"] // 1]).ngroup(),
        }
        rows = {
            name: stats.auc(people["case"], people["percentile"], by) for name, by in strata.items()
        }
        return pd.DataFrame(rows, ["auc", "lower", "upper"]).T

    @property
    def importances(self) -> pd.Series:
        """Each source's share of the total gain, averaged over the folds."""
        shares = pd.concat([each.importances for each in self.models], axis=1).fillna(0)
        return shares.mean(axis=1).sort_values(ascending=False, kind="stable").rename("importance")

    def performance(self, specificity: float = SPECIFICITY) -> pd.DataFrame:
        """Sensitivity, achieved specificity and relative risk, for everyone and by sex and age.

        One threshold serves all groups. The relative risk is that of a flagged person against the
        whole of their group, as in the paper, so it cannot exceed one over the share flagged.
        """
        tested = self.people.assign(flagged=flagged(self.people["percentile"], specificity))
        band = pd.cut(tested["age"], [*AGE_BANDS.values(), np.inf], right=False, labels=AGE_BANDS)
        groups = {("all", "all"): tested} | dict([*tested.groupby(["sex", band], observed=True)])
        sampled = (~tested["case"]).sum() / (~self.cohort.people["case"]).sum()
        rows = {name: _performance(group, sampled) for name, group in groups.items()}
        table = pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=["sex", "age"]))
        return table.reset_index()

    def screening(
        self, specificity: float = SPECIFICITY, *, incidence: float = INCIDENCE, **sequencing: float
    ) -> pd.DataFrame:
        """`screening_yield` at this threshold's held-out sensitivity and specificity."""
        everyone = self.performance(specificity).iloc[0]
        columns = {"expected": "", "lower": "_lower", "upper": "_upper"}
        yields = {
            name: screening_yield(
                everyone[f"sensitivity{end}"],
                everyone["specificity"],
                incidence=incidence,
                **sequencing,
            )
            for name, end in columns.items()
        }
        table = pd.DataFrame(yields)
        table[["lower", "upper"]] = np.sort(table[["lower", "upper"]])
        return table

    def found_and_missed(self, specificity: float = SPECIFICITY) -> pd.DataFrame:
        """Each case's latest blood counts, and whether it was ``found`` (a true positive)."""
        cases = self.people[self.people["case"]]
        found = flagged(cases["percentile"], specificity).to_numpy()
        return latest_labs(self.cohort.extract, cases).assign(found=found)

    def __repr__(self) -> str:
        cases, kind = self.people["case"].sum(), " (simulated)" * self.cohort.extract.simulated
        aucs = "\n".join(
            f"AUC {name}: {auc:.2f} (95% interval {lower:.2f} to {upper:.2f})"
            for name, auc, lower, upper in self.auc.itertuples()
        )
        controls = counted(len(self.people) - cases, "control")
        return f"Held out: {counted(cases, 'case')} and {controls}{kind}.\n{aucs}"


def cross_validate(
    cohort: Cohort,
    *,
    folds: int = 5,
    settings: Mapping[str, Any] = DEFAULT_SETTINGS,
    controls: int = TRAINING_CONTROLS,
    test_controls: int = TEST_CONTROLS,
    rng: parallel.Seed = 0,
    threads: int | None = None,
    progress: parallel.Progress | None = None,
) -> Evaluation:
    """Score each person with a model that has learned nothing from their fold.

    The folds are matched on case, sex and age. The choice of labs and diagnoses, the normalisation,
    the trees and the thresholds all come from the other folds.

    Parameters
    ----------
    controls, test_controls
        The most that are sampled in each fold, for training and for testing.
    """
    model.require_enough(cohort.people)
    if not 2 <= folds <= model.FEWEST_CASES:
        raise ValueError(f"folds must be from 2 to {model.FEWEST_CASES}, not {folds}.")
    generator = np.random.default_rng(rng)
    people = cohort.people
    strata = people["case"], people["sex"] == "male", people["age"] // 5
    people = people.assign(fold=stats.folds(generator.random(len(people)), folds, *strata))
    results = parallel.run_seeded(
        partial(_hold_out, cohort, people, settings, controls, test_controls),
        range(folds),
        rng=generator,
        threads=threads,
        progress=progress,
        local=True,  # the extract is a connection to this machine's files
    )
    models, scored = zip(*results, strict=True)
    return Evaluation(cohort, pd.concat(scored).sort_index(), models)


def _hold_out(
    cohort: Cohort,
    people: pd.DataFrame,
    settings: Mapping[str, Any],
    controls: int,
    test_controls: int,
    fold: int,
    generator: np.random.Generator,
) -> tuple[model.Model, pd.DataFrame]:
    held_out = people["fold"] == fold
    fitted = model.train(cohort.extract, people[~held_out], settings, controls, generator)
    tested = model.with_sampled_controls(people[held_out], test_controls, generator)
    return fitted, fitted.predict(cohort.extract, tested)


def _performance(group: pd.DataFrame, sampled: float) -> dict[str, float]:
    case, flag = group["case"].to_numpy(), group["flagged"].to_numpy()
    cases, controls = int(case.sum()), int((~case).sum())
    found, alarms = int(flag[case].sum()), int(flag[~case].sum())
    row: dict[str, float] = {"cases": cases, "controls": controls, "found": found, "alarms": alarms}
    if not (cases and controls):
        return row | ({"specificity": 1 - alarms / controls} if controls else {})

    # The estimate, then draws under Jeffreys' prior.
    draw = partial(np.random.default_rng(0).beta, size=_DRAWS)
    sensitivity = np.r_[found / cases, draw(found + 0.5, cases - found + 0.5)]
    alarm_rate = np.r_[alarms / controls, draw(alarms + 0.5, controls - alarms + 0.5)]
    prevalence = cases / (cases + controls / sampled)
    with np.errstate(invalid="ignore"):  # no one flagged
        relative_risk = sensitivity / (prevalence * sensitivity + (1 - prevalence) * alarm_rate)
    measures = {
        "sensitivity": sensitivity,
        "specificity": 1 - alarm_rate,
        "relative_risk": relative_risk,
    }
    for name, (estimate, *draws) in measures.items():
        lower, upper = np.quantile(draws, HAZARD_INTERVAL)
        row |= {
            name: estimate,
            f"{name}_lower": np.minimum(lower, estimate),
            f"{name}_upper": np.maximum(upper, estimate),
        }
    return row
