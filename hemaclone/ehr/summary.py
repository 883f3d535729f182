"""What held-out scores mean for screening, in small tables that need neither DuckDB nor xgboost."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hemaclone import ehr, saved, stats
from hemaclone.text import Displayed
from hemaclone.uncertainty import HAZARD_INTERVAL

PEOPLE = 100_000
INCIDENCE = 4.0
"""Cases of AML per 100,000 people a year, at all ages, as the paper quotes it."""

SPECIFICITIES = tuple(
    thousandths / 1000
    for thousandths in (*range(50, 800, 50), *range(800, 970, 10), *range(970, 1000))
)
"""The specificities at which a `Summary` counts who is flagged."""

KIND = "health-record summary"


def _numbers(names: str) -> dict[str, saved.Layout]:
    return dict.fromkeys(names.split(), float | None)


_LAYOUT = {
    "trajectories": saved.table(
        {"test": str, "group": str}
        | _numbers("start stop people lower_quartile median upper_quartile p"),
        rows="windows",
    ),
    "operating_points": saved.table(
        _numbers("cases controls found alarms sensitivity lower upper specificity"),
        rows="aims",
        index=float,
    ),
    "auc": saved.table(_numbers("auc lower upper"), rows="kinds", index=str),
    "attrition": saved.table({str: str | int | None}, rows="steps"),
    "importances": saved.table({"importance": float}, rows="sources", index=str),
    "simulated": bool,
}


@dataclass(frozen=True, eq=False)
class Summary(Displayed):
    """A cross-validated cohort as a few tables. It holds no model, and no person's row."""

    trajectories: pd.DataFrame
    operating_points: pd.DataFrame
    auc: pd.DataFrame
    attrition: pd.DataFrame
    importances: pd.DataFrame
    simulated: bool

    @classmethod
    def of(cls, evaluation: ehr.Evaluation) -> Summary:
        """Summarise the result of `cross_validate`."""
        cohort = evaluation.cohort
        return cls(
            ehr.trajectories(cohort),
            operating_points(evaluation),
            evaluation.auc,
            cohort.attrition,
            evaluation.importances.to_frame(),
            cohort.extract.simulated,
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the tables as JSON."""
        tables = {
            name: table.astype(object).where(table.notna(), None).to_dict("tight")
            for name, table in vars(self).items()
            if name != "simulated"
        }
        saved.save(path, KIND, tables | {"simulated": self.simulated})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Summary:
        """Read a summary that `save` wrote."""

        def build(simulated: bool, **tables: Any) -> Summary:
            read = {name: pd.DataFrame.from_dict(each, "tight") for name, each in tables.items()}
            if list(read["attrition"])[:3] != ["step", "removed", "remaining"]:
                raise ValueError("The attrition table has other columns.")
            return cls(**read, simulated=simulated)

        return saved.load(path, KIND, build, _LAYOUT)

    def _shown(self) -> list[str | pd.DataFrame]:
        return [f"Held-out AUC{' (simulated)' * self.simulated}:", self.auc, self.attrition]


def operating_points(evaluation: ehr.Evaluation) -> pd.DataFrame:
    """Held-out counts, sensitivity (95% interval) and specificity at each of `SPECIFICITIES`."""
    case, percentile = evaluation.people["case"], evaluation.people["percentile"]
    cases, controls = percentile[case], percentile[~case]
    found, alarms = (
        np.array([flagged(side, aim).sum() for aim in SPECIFICITIES]) for side in (cases, controls)
    )
    sensitivity = found / len(cases)
    lower, upper = stats.share_quantiles(found, len(cases), np.c_[[*HAZARD_INTERVAL]])
    return pd.DataFrame(
        {
            "cases": len(cases),
            "controls": len(controls),
            "found": found,
            "alarms": alarms,
            "sensitivity": sensitivity,
            "lower": np.minimum(lower, sensitivity),
            "upper": np.maximum(upper, sensitivity),
            "specificity": 1 - alarms / len(controls),
        },
        pd.Index(SPECIFICITIES, name="aim"),
    )


def flagged(percentile: pd.Series, specificity: float) -> pd.Series:
    if not 0 < specificity < 1:
        raise ValueError(f"specificity is a fraction, such as 0.982, not {specificity}.")
    return percentile >= specificity


def screening_yield(
    sensitivity: float,
    specificity: float,
    *,
    incidence: float = INCIDENCE,
    sequencing_sensitivity: float = 0.419,
    sequencing_specificity: float = 0.957,
) -> pd.Series:
    """Count the outcomes of one yearly look at the records of 100,000 people.

    Every case of the coming year is taken to be as visible as one six months from diagnosis, which
    is optimistic. Sequencing is taken to err independently of the flag, and its defaults are those
    of the paper's genetic model.

    Examples
    --------
    >>> screening_yield(0.257, 0.982)[["Cases found", "False alarms"]].round(1).tolist()
    [1.0, 1799.9]
    """
    shares = sensitivity, specificity, sequencing_sensitivity, sequencing_specificity
    if not all(0 <= share <= 1 for share in shares):
        raise ValueError("Sensitivities and specificities are fractions, from 0 to 1.")
    if not 0 < incidence < PEOPLE:
        raise ValueError(f"incidence is per 100,000 a year, and above 0, not {incidence}.")
    found, alarms = incidence * sensitivity, (PEOPLE - incidence) * (1 - specificity)
    confirmed = found * sequencing_sensitivity
    counts = pd.Series(
        {
            "Cases found": found,
            "Cases missed": incidence - found,
            "False alarms": alarms,
            "Cases found after sequencing the flagged": confirmed,
            "False alarms after sequencing the flagged": alarms * (1 - sequencing_specificity),
        }
    )
    sequenced = pd.Series({"the flagged": found + alarms, "everyone": PEOPLE})
    per_case = sequenced / [confirmed, incidence * sequencing_sensitivity]
    return pd.concat([counts, per_case.add_prefix("Sequenced per case, of ")]).rename("per 100,000")
