"""A fitted mixture of Bayesian networks."""

import os
import warnings
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from hemaclone import io, saved
from hemaclone.subgroups.engine import coding, em, marginals
from hemaclone.subgroups.engine.coding import Variable
from hemaclone.subgroups.engine.kernels import Floats
from hemaclone.subgroups.network import Family, named_edges
from hemaclone.text import Displayed, counted, key, listed, quoted
from hemaclone.uncertainty import DoubtfulResultWarning

KIND = "subgroup mixture"
LAYOUT = {
    "log_likelihood": float,
    "score": float,
    "n_patients": int,
    "settings": {"chi": float, "edge_penalty": float | str, "seed": int | None},
    "doubts": [str],
    "variables": [{"name": str, "levels": [str | float | bool], "cuts": [float]}],
    "networks": [{"members": [int], "table": list}, "clusters", "modelled variables"],
    "weights": [float, "clusters"],
    "frequencies": [float, "clusters", "levels"],
    "restarts": {name: [float, "restarts"] for name in ["score", "log_likelihood", "ari"]},
}


@dataclass(frozen=True, eq=False)
class Mixture(Displayed):
    """Clusters of patients, each with its own network. They are numbered from 1, largest first.

    Attributes
    ----------
    log_likelihood
        Of the modelled variables given the covariates, with no penalty, as in the paper.
    score
        What the search maximises: the approximate log marginal likelihood, less edge penalties.
    families
        For each cluster, each variable's parents and its table of probabilities given them.
    coding
        The levels and cuts of each variable, and then of each covariate.
    n_patients
        How many it was fitted on.
    settings
        The ``chi``, ``edge_penalty`` and ``seed`` of the fit. The seed is None for a Generator.
    doubts
        Reasons not to take the clusters at face value.
    """

    log_likelihood: float
    score: float
    coding: tuple[Variable, ...]
    n_patients: int
    settings: dict[str, Any]
    doubts: tuple[str, ...]
    families: tuple[tuple[Family, ...], ...]
    _weights: Floats
    _frequencies: Floats
    _restarts: dict[str, list[float]]
    _index: pd.Index = field(default_factory=lambda: pd.RangeIndex(0))
    _memberships: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def n_clusters(self) -> int:
        """The number of clusters."""
        return len(self.families)

    @property
    def clusters(self) -> pd.Index:
        """The clusters' labels, counted from 1."""
        return pd.RangeIndex(1, self.n_clusters + 1, name="cluster")

    @property
    def variables(self) -> tuple[str, ...]:
        """The names of the modelled variables."""
        return tuple(variable.name for variable in self.coding[: len(self.families[0])])

    @property
    def covariates(self) -> tuple[str, ...]:
        """The names of the variables that are adjusted for."""
        return tuple(variable.name for variable in self.coding[len(self.families[0]) :])

    @property
    def probabilities(self) -> pd.DataFrame:
        """Each fitted patient's probability of each cluster. A loaded model has no patients."""
        values = self._memberships.reshape(self.n_clusters, -1).T
        return pd.DataFrame(values, self._index, self.clusters, copy=True)

    @property
    def labels(self) -> pd.Series:
        """Each fitted patient's most probable cluster."""
        return pd.Series(self.probabilities.values.argmax(axis=1) + 1, self._index, name="cluster")

    @property
    def weights(self) -> pd.Series:
        """Each cluster's share of patients."""
        return pd.Series(self._weights, self.clusters, name="weight", copy=True)

    @property
    def edges(self) -> pd.DataFrame:
        """The edges of every network: ``cluster``, ``parent`` and ``child``."""
        rows = [
            (cluster, *edge)
            for cluster, network in enumerate(self.families, 1)
            for edge in named_edges((family.members for family in network), self.coding)
        ]
        return pd.DataFrame(rows, columns=["cluster", "parent", "child"]).astype({"cluster": int})

    @property
    def frequencies(self) -> pd.DataFrame:
        """The share of each cluster (rows) at each (variable, level), covariates included."""
        pairs = [(variable.name, level) for variable in self.coding for level in variable.levels]
        columns = pd.MultiIndex.from_tuples(pairs, names=["variable", "level"])
        return pd.DataFrame(self._frequencies, self.clusters, columns, copy=True)

    @property
    def restarts(self) -> pd.DataFrame:
        """Each restart's ``score``, ``log_likelihood`` and ``ari`` with the best, best first."""
        table = pd.DataFrame(self._restarts)
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name="restart"))

    def encode(self, table: io.Source) -> pd.DataFrame:
        """Return each cell's position among its variable's levels, from 0, or NaN if unknown."""
        index, codes = self._codes(table)
        frame = pd.DataFrame(codes.T.astype(int), index, [v.name for v in self.coding])
        return frame.mask(frame == coding.UNKNOWN)

    def log_probabilities(self, table: io.Source) -> pd.DataFrame:
        """Return ln P(known variables | known covariates, cluster), with a column per cluster."""
        index, codes = self._codes(table)
        return pd.DataFrame(self._logs(codes).T, index, self.clusters)

    def classify(self, table: io.Source) -> pd.DataFrame:
        """Return a probability column per cluster and the most probable ``cluster``, in row order.

        Columns are matched by name, and others are ignored. Empty cells and absent columns are
        summed over exactly, so they never count as "not mutated". An unknown covariate is
        averaged over its frequencies in the fitted cohort. A level that the model has never seen
        is an error.
        """
        index, codes = self._codes(table)
        memberships, _ = em.posterior(self._logs(codes), self._weights)
        result = pd.DataFrame(memberships.T, index, list(self.clusters))
        return result.assign(cluster=memberships.argmax(axis=0) + 1)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON. It holds tables of frequencies, and no patient's row."""
        saved.save(path, KIND, self.to_dict())

    def to_dict(self) -> dict[str, Any]:
        """Return what `save` writes."""
        return {
            "log_likelihood": self.log_likelihood,
            "score": self.score,
            "n_patients": self.n_patients,
            "settings": {k: "inf" if v == np.inf else v for k, v in self.settings.items()},
            "doubts": self.doubts,
            "variables": [asdict(variable) for variable in self.coding],
            "networks": [[asdict(family) for family in network] for network in self.families],
            "weights": self._weights,
            "frequencies": self._frequencies,
            "restarts": self._restarts,
        }

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Mixture:
        """Read a model that `save` wrote."""
        return saved.load(path, KIND, lambda **content: cls.from_dict(content), LAYOUT)

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Mixture:
        """Undo `to_dict`."""
        variables = tuple(
            Variable(v["name"], tuple(v["levels"]), tuple(v["cuts"])) for v in content["variables"]
        )
        networks = tuple(
            tuple(Family(tuple(f["members"]), np.array(f["table"]) * 1.0) for f in network)
            for network in content["networks"]
        )
        levels = {place: len(variable.levels) for place, variable in enumerate(variables)}
        if any(v.cuts and len(v.cuts) != len(v.levels) - 1 for v in variables):
            raise ValueError("The cuts do not match the levels.")
        for family in (family for network in networks for family in network):
            if family.table.shape != tuple(levels[member] for member in family.members):
                raise ValueError("A table does not match its variables.")
        return cls(
            content["log_likelihood"],
            content["score"],
            variables,
            content["n_patients"],
            {k: float(v) if isinstance(v, str) else v for k, v in content["settings"].items()},
            tuple(content["doubts"]),
            networks,
            np.array(content["weights"], float),
            np.array(content["frequencies"], float).reshape(len(networks), sum(levels.values())),
            content["restarts"],
        )

    def _codes(self, table: io.Source) -> tuple[pd.Index, NDArray[np.int8]]:
        frame = coding.read(table)
        names = [variable.name for variable in self.coding]
        found = coding.match(names, list(frame.columns))
        if found.keys().isdisjoint(self.variables):
            raise io.InputError(
                f"The table has none of this model's variables: {listed(self.variables)}. "
                "Give it a row per patient and a column per variable."
            )
        unused = [column for column in frame.columns if column not in found.values()]
        for name in (name for name in names if name not in found):
            if alike := [column for column in unused if key(column).startswith(key(name))]:
                warnings.warn(
                    f"The table has no column {quoted(name)}, so it counts as unknown. "
                    f"If {quoted(alike[0])} is the same thing, rename it.",
                    DoubtfulResultWarning,
                    stacklevel=3,
                )
        return frame.index, coding.encode(self.coding, frame)

    def _logs(self, codes: NDArray[np.int8]) -> Floats:
        ends = np.cumsum([len(variable.levels) for variable in self.coding])
        overall = np.split(self._weights @ self._frequencies, ends[:-1])
        background = [Family((j,), overall[j]) for j in range(len(self.variables), len(ends))]
        return marginals.log_probabilities(self.families, background, codes)

    def __repr__(self) -> str:
        adjusted = f", adjusted for {listed(self.covariates)}" if self.covariates else ""
        summary = (
            f"{counted(self.n_clusters, 'cluster')} of {counted(self.n_patients, 'patient')} on "
            f"{counted(len(self.variables), 'variable')}{adjusted}, with "
            f"{counted(len(self.edges), 'edge')}. Log-likelihood {self.log_likelihood:,.1f}."
        )
        return " ".join([summary, *self.doubts])
