"""A table coded once, so that fits to its parts share their levels and cuts."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.subgroups.engine.coding import Cuts, Variable
from hemaclone.subgroups.engine.problem import prepare


@dataclass(frozen=True, eq=False)
class Coded:
    """Each cell's position among its variable's levels, from 0."""

    codes: pd.DataFrame
    coding: tuple[Variable, ...]
    covariates: list[str]

    @classmethod
    def of(cls, table: io.Source, covariates: Iterable[str], cuts: Cuts | None) -> "Coded":
        problem = prepare(
            table,
            covariates=covariates,
            chi=1,
            edge_penalty=np.inf,
            favoured_edges=None,
            forbidden_edges=None,
            cuts=cuts,
        )
        names = [variable.name for variable in problem.variables]
        codes = pd.DataFrame(problem.codes.T, problem.index, names)
        return cls(codes, problem.variables, names[problem.n_modelled :])

    @property
    def cuts(self) -> dict[str, list[float]]:
        """The cuts that give each code its own level again, even one that a part lacks."""
        return {
            v.name: [code + 0.5 for code in range(max(len(v.levels) - 1, 1))] for v in self.coding
        }
