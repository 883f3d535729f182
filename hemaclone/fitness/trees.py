"""One person's likeliest tree of clones, and its history, from the draws of their family."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from hemaclone.birth_death import Floats
from hemaclone.fitness.engine.family import INSIDE, SAME, Family
from hemaclone.uncertainty import INTERVAL

SUMMARY = (0.5, *INTERVAL)
_AGES = 40  # in a history, for each of before, during and after the visits


@dataclass(frozen=True, eq=False)
class Tree:
    """Of the drawn trees, the one whose pairs are most probable, with same-clone variants joined.

    `rows` and `history` need the ``names`` of the family's variants, and the ``pool_size``.
    """

    family: Family
    names: Sequence[str] = ()
    pool_size: float = np.nan

    @cached_property
    def _relations(self) -> np.ndarray:
        drawn, (one, other) = self.family.relations, np.indices(self.family.relations.shape[1:])
        return drawn[np.log(self.family.p_relations[one, other, drawn]).sum(axis=(1, 2)).argmax()]

    @cached_property
    def _clones(self) -> list[tuple[int, list[int]]]:
        """Each clone's parent and its members in the family, the normal cells first."""
        is_same, is_inside = self._relations == SAME, self._relations == INSIDE
        size = np.median(self.family.shares, axis=0).mean(axis=1)
        clones: list[tuple[int, list[int]]] = [(0, [])]
        for member in np.lexsort((-size[1:], is_inside[1:].sum(axis=1))) + 1:
            twins = [members for _, members in clones if is_same[member, members].any()]
            outer = [n for n, (_, members) in enumerate(clones) if is_inside[member, members].any()]
            if twins:
                twins[-1].append(member)
            else:
                clones.append((max(outer, default=0), [member]))
        return clones

    @property
    def _founders(self) -> list[int]:
        return [0, *(members[0] for _, members in self._clones[1:])]

    def _fitted(self, cells: Floats) -> Floats:
        """Scale clones down to fit inside their parents, which draws do and medians may not."""
        parents, cells = np.array([-1, *(parent for parent, _ in self._clones[1:])]), cells.copy()
        for clone in range(len(cells)):
            inner = parents == clone
            cells[inner] *= np.minimum(cells[clone] / (cells[inner].sum(axis=0) + 1e-300), 1)
        return cells

    def squeeze(self, ages: Floats) -> Floats:
        """Return the factor that fits each variant's median share into the tree at these ages."""
        distinct, which = np.unique(ages, return_inverse=True)
        medians = np.median(self.family.shares_at(distinct), axis=0)
        factors, cells = np.ones(medians.shape), medians[self._founders]
        for (_, members), factor in zip(self._clones, self._fitted(cells) / cells, strict=True):
            factors[members] = factor
        return factors[:, which]

    def rows(self) -> list[dict[str, object]]:
        """Return the rows of `Result.trees`."""
        family, second = self.family, self.family.readings.second
        names = [
            "",
            *self.names,
            *(f"{self.names[int(i) - 1]}, second copy" for i in second.nonzero()[0]),
        ]
        onsets, fitness, rows = family.onsets(self.pool_size), family.own_fitness, []
        for number, (parent, members) in enumerate(self._clones[1:], 1):
            drawn, chosen = family.relations[:, members[0]], self._relations[members[0]]
            is_placed = ((drawn == INSIDE) == (chosen == INSIDE)).all(axis=1)
            is_placed &= ((drawn == SAME) == (chosen == SAME)).all(axis=1)
            own = fitness[is_placed, members[0]]
            gain = own - (fitness[is_placed, self._clones[parent][1][0]] if parent else 0)
            onset = onsets[is_placed, members[-1]].clip(0, family.readings.ages[-1])
            onset = onset[~np.isnan(onset)]
            row = {
                "clone": number,
                "parent": parent,
                "variants": " + ".join(names[member] for member in sorted(members)),
                "p_parent": is_placed.mean(),
                "cells": np.median(family.shares[:, members[0], -1]),
            }
            is_told = len(family.readings.ages) > 1 and np.mean(own > 0) > 0.9
            for name, prefix, draws in [
                ("fitness", "", own),
                ("gain", "gain_", gain),
                ("onset", "onset_", onset if is_told else onset[:0]),
            ]:
                is_known = len(draws) and not family.is_unexplained[members].any()
                values = _summary(draws) if is_known else [np.nan] * 3
                row |= dict(zip([name, f"{prefix}lower", f"{prefix}upper"], values, strict=True))
            rows.append(row)
        return rows

    def history(self, years: float) -> pd.DataFrame:
        """Return the table of `Result.history`."""
        table, visits = pd.DataFrame(self.rows()), self.family.readings.ages
        years *= not self.family.is_unexplained.any()  # one clone's future bears on every other's
        spans = np.linspace([visits[0], visits[-1]], [visits[-1], visits[-1] + years], _AGES)
        ages = np.union1d(visits, spans)
        cells = np.median(self.family.shares_at(ages)[:, self._founders[1:]], axis=0)

        # Before the first visit, steady growth from one cell. An undated clone starts at birth.
        onsets = table["onset"].fillna(0).clip(upper=visits[0] - 0.1).to_numpy()[:, None]
        before = np.linspace(max(onsets.min(), 0), visits[0], _AGES, endpoint=False)
        lived, one = (before - onsets) / (visits[0] - onsets), logit(1 / self.pool_size)
        early = expit(one + lived * (logit(cells[:, :1].clip(1e-12, 0.999)) - one)) * (lived > 0)
        cells = np.vstack([np.ones(_AGES + len(ages)), np.hstack([early, cells])])
        cells = self._fitted(cells)
        history = table.loc[table.index.repeat(cells.shape[1]), "clone":"p_parent"]
        ages = np.tile(np.append(before, ages), len(table))
        return history.assign(age=ages, cells=cells[1:].ravel()).reset_index(drop=True)


def _summary(draws: Floats) -> Floats:
    return np.sort(draws)[(np.array(SUMMARY) * len(draws)).astype(int)]
