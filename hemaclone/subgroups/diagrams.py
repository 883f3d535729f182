"""What a drawing of a network shows: node sizes, edge signs, and which arrows are decided."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import entr

from hemaclone import io, parallel
from hemaclone.subgroups.engine.coding import Cuts, Variable
from hemaclone.subgroups.engine.problem import Pairs, forbidden_pairs, prepare
from hemaclone.subgroups.equivalence import decided_edges
from hemaclone.subgroups.mixture import Mixture
from hemaclone.subgroups.network import learn_network
from hemaclone.text import Displayed

MAX_GROUPS = 100


@dataclass(frozen=True, eq=False)
class Diagram(Displayed):
    """One group's network, ready for `plots.network`.

    Attributes
    ----------
    nodes
        By variable: ``kind`` ("covariate", "genomic" for a column of 0 and 1, or "clinical") and
        ``size``, from 0 to 1. The size is a frequency, or the mean level of a variable that has an
        order. For a category such as sex it is 1 in the group with the least entropy, and 0 in
        that with the most.
    edges
        ``parent``, ``child``, ``directed`` (false if an equivalent network reverses it) and
        ``sign``, that of the two variables' correlation in the group. It is 0 where there is none,
        as for three or more categories.
    """

    name: str
    patients: int
    nodes: pd.DataFrame
    edges: pd.DataFrame

    def largest(self, most: int) -> Diagram:
        """The part among this many of the most frequent and most connected variables."""
        if most < 1:
            raise ValueError(f"most must be 1 or more, not {most}.")
        ends = self.edges[["parent", "child"]]
        degree = ends.stack().value_counts().reindex(self.nodes.index, fill_value=0)
        frequency = self.nodes["size"].where(self.nodes["kind"] == "genomic", 0)
        kept = (degree / max(degree.max(), 1) + 2 * frequency).nlargest(most).index
        nodes = self.nodes[self.nodes.index.isin(kept)]
        return replace(self, nodes=nodes, edges=self.edges[ends.isin(list(kept)).all(axis=1)])

    def __repr__(self) -> str:
        return (
            f"{self.name}: {self.patients:,} patients, {len(self.edges)} edges, "
            f"{self.edges['directed'].sum()} of them directed."
        )


def cluster_networks(
    mixture: Mixture, table: io.Source, *, forbidden_edges: Pairs | None = None
) -> dict[int, Diagram]:
    """Describe each cluster's network (Figure 5 of Bayer et al.).

    Parameters
    ----------
    table
        The patients who give the sizes and signs, each weighted by their membership.
    forbidden_edges
        Those that the mixture was fitted with. They decide the direction of more edges.
    """
    classes, edges = mixture.classify(table), mixture.edges
    weights = classes.drop(columns="cluster")
    return _describe(
        mixture.encode(table),
        mixture.coding,
        mixture.covariates,
        forbidden_edges,
        {
            k: _Group(
                f"Cluster {k}",
                int((classes["cluster"] == k).sum()),
                weights[k].to_numpy(),
                edges[edges["cluster"] == k],
            )
            for k in weights
        },
    )


def group_networks(
    table: io.Source,
    groups: ArrayLike,
    *,
    covariates: Iterable[str] = (),
    forbidden_edges: Pairs | None = None,
    cuts: Cuts | None = None,
    rng: parallel.Seed = 0,
    threads: int | None = None,
    **options: Any,
) -> dict[Any, Diagram]:
    """Learn and describe a network for each known group (Figure 2 of Bayer et al.).

    Continuous columns are cut on the whole table, so that sizes compare between groups.

    Parameters
    ----------
    groups
        A value for each row, in order, such as the diagnosis.
    **options
        ``chi``, ``edge_penalty`` and ``favoured_edges``, which like the rest are as for `fit`.
    """
    coded = prepare(table, covariates=covariates, cuts=cuts)
    known = pd.Categorical(groups).remove_unused_categories()
    if len(known) != len(coded) or known.isna().any():
        raise ValueError(f"groups needs a value for each of the {len(coded):,} rows.")
    if len(known.categories) > MAX_GROUPS:
        raise ValueError(f"There are {len(known.categories):,} groups; the limit is {MAX_GROUPS}.")

    def learn(code: int, stream: np.random.Generator) -> _Group:
        # Not `known == name`: pandas builds that look-up on first use, and threads race to do so.
        name, is_member = known.categories[code], known.codes == code
        network = learn_network(
            coded.table[is_member],
            covariates=coded.covariates,
            forbidden_edges=forbidden_edges,
            cuts=coded.cuts,
            rng=stream,
            **options,
        )
        return _Group(str(name), int(is_member.sum()), is_member.astype(float), network.edges)

    learnt = parallel.run_seeded(learn, range(len(known.categories)), rng=rng, threads=threads)
    by_name = dict(zip(known.categories, learnt, strict=True))
    return _describe(coded.table, coded.variables, coded.covariates, forbidden_edges, by_name)


@dataclass(frozen=True)
class _Group:
    name: str
    patients: int
    weights: np.ndarray
    edges: pd.DataFrame


def _describe(
    codes: pd.DataFrame,
    coding: Sequence[Variable],
    covariates: Sequence[str],
    forbidden_edges: Pairs | None,
    groups: Mapping[Any, _Group],
) -> dict[Any, Diagram]:
    names = list(codes.columns)
    forbidden = forbidden_pairs(forbidden_edges, names)
    columns = {name: codes[name].to_numpy(float) for name in names}
    weights = np.array([group.weights for group in groups.values()])
    kinds = [
        "covariate" if v.name in covariates else "genomic" if v.levels == (0, 1) else "clinical"
        for v in coding
    ]
    sizes = [_sizes(columns[v.name], v, v.name in covariates, weights) for v in coding]
    unsigned = {v.name for v in coding if len(v.levels) > 2 and not _is_ordered(v)}
    diagrams = {}
    for (key, group), size in zip(groups.items(), np.transpose(sizes), strict=True):
        pairs = list(zip(group.edges["parent"], group.edges["child"], strict=True))
        decided = decided_edges(pairs, covariates, forbidden)
        signs = [
            0 if {a, b} & unsigned else _sign(columns[a], columns[b], group.weights)
            for a, b in pairs
        ]
        edges = pd.DataFrame(pairs, columns=["parent", "child"]).assign(
            directed=np.array([pair in decided for pair in pairs], bool), sign=np.array(signs, int)
        )
        nodes = pd.DataFrame({"kind": kinds, "size": size}, pd.Index(names, name="variable"))
        diagrams[key] = Diagram(group.name, group.patients, nodes, edges)
    return diagrams


def _is_ordered(variable: Variable) -> bool:
    return bool(variable.cuts) or not any(isinstance(level, str) for level in variable.levels)


def _sizes(
    codes: np.ndarray, variable: Variable, is_covariate: bool, weights: np.ndarray
) -> np.ndarray:
    """One node's size in each group."""
    levels = np.arange(len(variable.levels))
    counts = weights @ (codes[:, None] == levels)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    if _is_ordered(variable) and not (is_covariate and variable.levels == (0, 1)):
        return shares @ levels / max(levels[-1], 1)
    # The paper's equation 7, with the sign that keeps it between 0 and 1.
    entropy = entr(shares).sum(axis=1)
    return (entropy.max() - entropy) / max(np.ptp(entropy), 1e-9)


def _sign(one: np.ndarray, other: np.ndarray, weights: np.ndarray) -> int:
    is_known = ~np.isnan(one + other)
    one, other, weights = one[is_known], other[is_known], weights[is_known]
    return int(
        np.sign(weights.sum() * (weights @ (one * other)) - (weights @ one) * (weights @ other))
    )
