"""A simulated stand-in for the myeloid cohort, drawn from the model that was fitted to it."""

import graphlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from hemaclone import survival
from hemaclone.subgroups import ipss
from hemaclone.subgroups.eln import eln_2022
from hemaclone.subgroups.mixture import Mixture
from hemaclone.subgroups.myeloid.cohort import CYTOGENETICS, VARIABLES, finish, score_mds

_QUANTILES = np.linspace(0.025, 0.975, 20)
_UNSEEN = 0.35
_ITD_SHARE = 0.7


def summarise(mixture: Mixture, patients: pd.DataFrame) -> dict[str, Any]:
    """What the networks lack: the values within each level, diagnoses, and length of follow-up."""
    codes = mixture.encode(patients[list(VARIABLES)])
    values = {
        variable.name: [
            np.quantile(found if len(found) else variable.cuts, _QUANTILES).round(2).tolist()
            for code in range(len(variable.levels))
            for found in [patients.loc[codes[variable.name] == code, variable.name]]
        ]
        for variable in mixture.coding
        if variable.cuts
    }
    diagnoses = sorted(patients["diagnosis"].unique())
    counts = np.zeros((mixture.n_clusters, len(values["blasts"]), len(diagnoses)), int)
    known = patients.assign(level=codes["blasts"]).dropna(subset="level")
    kinds = np.searchsorted(diagnoses, known["diagnosis"])
    np.add.at(counts, (known["cluster"] - 1, known["level"].astype(int), kinds), 1)
    followed = patients.dropna(subset=["years", "died"])
    # With censoring as the event, Kaplan-Meier gives how long people would have been followed.
    curve = survival.kaplan_meier(followed.assign(event=1 - followed["died"]), time="years")
    follow_up = np.interp(_QUANTILES, 1 - curve["survival"], curve["time"])
    return {
        "values": values,
        "diagnoses": diagnoses,
        "diagnosis_counts": counts.tolist(),
        "follow_up": follow_up.round(2).tolist(),
    }


def draw(
    mixture: Mixture,
    curves: pd.DataFrame,
    stand_in: Mapping[str, Any],
    size: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Draw patients from the networks, and their survival from their cluster's curve."""

    def between(quantiles: Any) -> np.ndarray:
        return np.interp(rng.uniform(_QUANTILES[0], _QUANTILES[-1], size), _QUANTILES, quantiles)

    clusters = rng.choice(mixture.clusters, size, p=mixture.weights)
    codes = np.zeros((len(mixture.coding), size), int)
    for cluster in mixture.clusters:
        members = clusters == cluster
        codes[:, members] = _draw_codes(mixture, cluster, members.sum(), rng)
    levels = {variable.name: row for variable, row in zip(mixture.coding, codes, strict=True)}
    patients = pd.DataFrame(
        {
            v.name: np.choose(levels[v.name], [*map(between, stand_in["values"][v.name])]).round(2)
            if v.cuts
            else np.array(v.levels)[levels[v.name]]
            for v in mixture.coding
        }
    )

    counts = np.array(stand_in["diagnosis_counts"], float)
    counts += 1e-6 * counts.sum(axis=0) + 1e-12  # for blasts that a cluster has never shown
    diagnosis = np.array(stand_in["diagnoses"])[_pick(counts[clusters - 1, levels["blasts"]], rng)]

    death, follow_up, chance = np.zeros(size), between(stand_in["follow_up"]), rng.random(size)
    for cluster, curve in curves.groupby("cluster"):
        members = clusters == cluster
        death[members] = np.interp(
            chance[members], 1 - curve["survival"], curve["time"], right=np.inf
        )
        follow_up[members] = np.minimum(follow_up[members], curve["time"].max())

    is_aml = diagnosis == "AML"
    inputs = _score_inputs(patients, rng)
    patients = patients.assign(
        person=[f"simulated-{number}" for number in range(1, size + 1)],
        cohort="simulated",
        diagnosis=diagnosis,
        years=np.minimum(death, follow_up).round(3),
        died=death < follow_up,
        eln=eln_2022(inputs)["category"].where(is_aml),
    )
    return finish(patients.join(score_mds(inputs)[~is_aml]), rng.random(size) < _UNSEEN)


def _draw_codes(mixture: Mixture, cluster: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Levels for one cluster's patients, each variable after its parents."""
    families = {family.members[-1]: family for family in mixture.families[cluster - 1]}
    parents = {child: family.members[:-1] for child, family in families.items()}
    frequencies = mixture.frequencies.loc[cluster]
    codes = np.zeros((len(mixture.coding), size), int)
    for node in dict.fromkeys(
        [*graphlib.TopologicalSorter(parents).static_order(), *range(len(codes))]
    ):
        if node in families:
            chances = families[node].table[tuple(codes[list(parents[node])])]
        else:
            chances = frequencies[mixture.coding[node].name].to_numpy()
        codes[node] = _pick(np.broadcast_to(chances, (size, chances.shape[-1])), rng)
    return codes


def _pick(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column for each row, with chances in proportion to its weights."""
    totals = weights.cumsum(axis=1)
    return (totals < rng.random((len(weights), 1)) * totals[:, -1:]).sum(axis=1)


def _score_inputs(patients: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Rough values for what the risk scores ask and the networks do not hold."""
    has = patients[list(CYTOGENETICS)] == 1
    others = has.drop(columns=["del5q", "del20q", "delY"]).any(axis=1)
    return patients.assign(
        **dict.fromkeys([name for name in ipss.INPUTS if name not in patients], 0)
        | {
            "cyto_ipssr": np.select(
                [has["complex"], has["del7_7q"], others],
                ["Very Poor", "Poor", "Intermediate"],
                "Good",
            ),
            "TP53mut": patients["TP53"],
            "TP53loh": patients["TP53"] * patients["complex"],
            "FLT3_ITD": patients["FLT3"] * (rng.random(len(patients)) < _ITD_SHARE),
        }
    )
