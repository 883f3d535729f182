"""Does fitness differ by gene, by the gene's function, or by a variant's predicted damage?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from hemaclone import io
from hemaclone.fitness.series import SYNONYMOUS
from hemaclone.io import variant_fields
from hemaclone.text import Displayed, counted, listed, quoted
from hemaclone.vocabulary import normalise_gene, normalise_variant, spelt_consequence

FUNCTIONS = {
    "DNA methylation": ("DNMT3A", "TET2", "IDH1", "IDH2"),
    "histone methylation": ("ASXL1", "ASXL2", "EZH2", "KDM6A", "KMT2A", "KMT2C", "KMT2D", "SETD2"),
    "splicing": ("SF3B1", "SRSF2", "U2AF1", "U2AF2", "ZRSR2", "LUC7L2", "SF1", "SF3A1", "PRPF8"),
    "cohesin": ("RAD21", "SMC1A", "SMC3", "STAG1", "STAG2"),
    "DNA damage": ("TP53", "PPM1D", "ATM", "CHEK2", "BRCC3"),
    "signalling": (
        *("BRAF", "CALR", "CBL", "CSF3R", "FLT3", "GNAS", "GNB1", "JAK2", "JAK3", "KIT"),
        *("KRAS", "MPL", "MYD88", "NF1", "NOTCH1", "NRAS", "PTPN11", "SH2B3", "STAT3"),
    ),
    "transcription": ("BCOR", "BCORL1", "CEBPA", "CUX1", "ETV6", "GATA1", "GATA2", "RUNX1", "WT1"),
}
"""The paper's text names the first four groups but not their genes. The members and the other
groups are model-labelled."""

DAMAGE = ("likely benign", "possibly damaging", "likely damaging")
_NAMES = ["gene", "variant"]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Displayed):
    """Fitness by group, with rank tests that take clones as independent and exactly measured.

    Attributes
    ----------
    groups
        By ``group``, fastest first: its ``clones``, their ``median`` fitness and its quartiles.
    statistic, p_value
        The Kruskal-Wallis test over the groups marked ``tested``; missing if there is only one.
    pairs
        Dunn's test of each ``group`` against every slower ``other``: the ``difference`` of
        medians, ``z``, ``p_value``, and ``p_adjusted`` by Holm's method.
    clones
        The rows that were compared, with their ``group``.
    left_out
        How many rows were not, by reason.
    """

    by: str
    groups: pd.DataFrame
    statistic: float
    p_value: float
    pairs: pd.DataFrame
    clones: pd.DataFrame
    left_out: Mapping[str, int]

    def __repr__(self) -> str:
        text = f"Fitness of {counted(len(self.clones), 'clone')} by {self.by}. "
        if len(self.pairs):
            text += (
                f"Kruskal-Wallis over {self.groups['tested'].sum()} groups: H = "
                f"{self.statistic:.1f}, p = {self.p_value:.2g}. Pairs that differ at 5% after "
                f"Holm's correction: {(self.pairs['p_adjusted'] < 0.05).sum()} of "
                f"{len(self.pairs):,}."
            )
        else:
            text += "Fewer than two groups are large enough to test."
        left_out = "; ".join(f"{why}, {count:,}" for why, count in self.left_out.items())
        return text + (f" Left out: {left_out}." if left_out else "")

    def _shown(self) -> list[str | pd.DataFrame]:
        return [repr(self), self.groups[self.groups["tested"]].drop(columns="tested")]


def compare_genes(
    clones: pd.DataFrame,
    *,
    by: Literal["gene", "function"] = "gene",
    functions: Mapping[str, Sequence[str]] = FUNCTIONS,
    min_clones: int = 3,
) -> Comparison:
    """Compare fitness between genes, or between groups of genes.

    Estimates from `fit` are already drawn towards their gene's mean, which makes p-values by gene
    too small. For those, judge by the intervals in `Result.genes`.

    Parameters
    ----------
    clones
        Any table with ``gene`` and ``fitness``. Rows with an ``excluded`` reason are left out, and
        so are synonymous ones, known by ``consequence``, ``synonymous`` or a name such as L78=.
    functions
        Each group's genes, for ``by="function"``. Other genes make up the group "other".
    min_clones
        Smaller groups are listed but not tested.

    Examples
    --------
    >>> clones = pd.DataFrame({"gene": ["TET2", "SF3B1"] * 3, "fitness": [0.1, 0.3] * 3})
    >>> compare_genes(clones, by="function").groups[["group", "median"]]
                 group  median
    0         splicing     0.3
    1  DNA methylation     0.1
    """
    if by not in ("gene", "function"):
        raise ValueError(f"by must be 'gene' or 'function', not {by!r}.")
    _require(clones, ["gene", "fitness"])
    group = clones["gene"].map(normalise_gene, na_action="ignore")
    if by == "function":
        function_of = {normalise_gene(g): name for name in functions for g in functions[name]}
        group = group.map(lambda gene: function_of.get(gene, "other"), na_action="ignore")
    return _compare(clones.assign(group=group), by, "no gene", min_clones)


def compare_damage(
    clones: pd.DataFrame,
    scores: io.Source,
    *,
    pathogenic: io.Source | None = None,
    population: io.Source | None = None,
    cutoffs: tuple[float, float] = (0.33, 0.66),
    min_clones: int = 3,
) -> Comparison:
    """Compare fitness between classes of predicted damage, with truncating variants as one more.

    As in the paper, each predictor's score becomes the fraction of ClinVar's pathogenic variants,
    and of gnomAD's variants, that it finds less damaging, and these fractions are averaged.

    Parameters
    ----------
    clones
        As for `compare_genes`, with ``variant``. Frameshift and nonsense variants are known by
        their ``consequence`` or name, and need no score.
    scores
        ``gene``, ``variant`` and a column per predictor, with gaps where it has no score. These
        are either the fractions themselves, or raw scores to rank among the next two tables.
    pathogenic, population
        The same predictors' raw scores for ClinVar and gnomAD variants. They also show which end
        of each scale is the damaging one.
    cutoffs
        Where "possibly damaging" and "likely damaging" begin. The paper gives none; these are
        from the authors' later code.
    """
    if not 0 < cutoffs[0] < cutoffs[1] < 1:
        raise ValueError(f"cutoffs must be two rising fractions, not {cutoffs}.")
    _require(clones, [*_NAMES, "fitness"])
    genes = clones["gene"].map(normalise_gene, na_action="ignore")
    changes = clones["variant"].map(normalise_variant, na_action="ignore")
    damage = _damage(scores, pathogenic, population)
    damage = damage.reindex(pd.MultiIndex.from_arrays([genes, changes])).to_numpy()
    group = pd.cut(damage, [-np.inf, *cutoffs, np.inf], right=False, labels=DAMAGE).astype(object)
    truncating = _known_as(clones, ["frameshift", "nonsense"])
    table = clones.assign(damage=damage, group=np.where(truncating, "truncating", group))
    return _compare(table, "predicted damage", "no score", min_clones)


def _damage(
    scores: io.Source, pathogenic: io.Source | None, population: io.Source | None
) -> pd.Series:
    table = io.read_table(scores, [variant_fields.GENE, variant_fields.VARIANT])
    _require(table, _NAMES, "scores")
    table = table.dropna(subset=_NAMES).drop_duplicates().set_index(_NAMES)
    if table.index.has_duplicates:
        gene, variant = table.index[table.index.duplicated()][0]
        raise io.InputError(f"scores has differing rows for {gene} {variant}. Keep one.")
    table = _predictors(table, list(table.columns), "scores")
    if pathogenic is None and population is None:
        if outside := list(table.columns[((table < 0) | (table > 1)).any()]):
            raise io.InputError(
                f"scores has values outside 0 to 1 in {listed([*map(quoted, outside)])}. Give "
                "fractions, or pass the pathogenic and population scores to rank them among."
            )
        return table.mean(axis=1)
    if pathogenic is None or population is None:
        raise ValueError("Give both pathogenic and population, or neither.")
    references = [
        _predictors(io.read_table(source), list(table.columns), name)
        for name, source in [("pathogenic", pathogenic), ("population", population)]
    ]
    fractions = []
    for name, score in table.items():
        harmful, common = (np.sort(reference[name].dropna()) for reference in references)
        rising = _fraction_below(harmful, common).mean() >= 0.5
        below = (_fraction_below(score, harmful) + _fraction_below(score, common)) / 2
        fractions.append(pd.Series(below if rising else 1 - below, table.index).mask(score.isna()))
    return pd.concat(fractions, axis=1).mean(axis=1)


def _predictors(table: pd.DataFrame, names: list[str], what: str) -> pd.DataFrame:
    if not names:
        raise io.InputError("scores needs a column per predictor beside gene and variant.")
    _require(table, names, what)
    for name in names:
        if not pd.api.types.is_numeric_dtype(table[name]) or table[name].isna().all():
            raise io.InputError(
                f"Column {quoted(name)} of {what} is not a predictor's numbers. Mend or remove it."
            )
    return table[names].astype(float)


def _fraction_below(values: np.ndarray | pd.Series, ordered: np.ndarray) -> np.ndarray:
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return ranks / (2 * len(ordered))


def _require(table: pd.DataFrame, names: list[str], what: str = "clones") -> None:
    if missing := [quoted(name) for name in names if name not in getattr(table, "columns", ())]:
        raise io.InputError(f"{what} must be a table with {listed(missing)} among its columns.")


def _known_as(clones: pd.DataFrame, consequences: list[str]) -> np.ndarray:
    table = clones.reindex(columns=["variant", "consequence"]).astype(object).fillna("").astype(str)
    changes = table["variant"].map(normalise_variant)
    named = changes.map(spelt_consequence, na_action="ignore")
    return (named.isin(consequences) | table["consequence"].isin(consequences)).to_numpy()


def _compare(clones: pd.DataFrame, by: str, ungrouped: str, min_clones: int) -> Comparison:
    clones = clones.reset_index(drop=True)
    marks = clones.reindex(columns=["excluded", SYNONYMOUS])
    rules = {
        SYNONYMOUS: _known_as(clones, [SYNONYMOUS]) | marks[SYNONYMOUS].isin([True]),
        "excluded": marks["excluded"].notna() & ~marks["excluded"].isin(["", False]),
        "no fitness": clones["fitness"].isna(),
        ungrouped: clones["group"].isna(),
    }
    reason = pd.Series(np.select(list(rules.values()), list(rules), ""))
    left_out, used = reason[reason != ""].value_counts().to_dict(), clones[reason == ""]
    if used.empty:
        why = "; ".join(f"{why}, {count:,}" for why, count in left_out.items()) or "no rows"
        raise io.InputError(f"No clone is left to compare by {by} ({why}).")
    fitness = used.groupby("group")["fitness"]
    groups = pd.DataFrame({"clones": fitness.size(), "median": fitness.median()})
    groups = groups.assign(
        lower_quartile=fitness.quantile(0.25),
        upper_quartile=fitness.quantile(0.75),
        tested=groups["clones"] >= min_clones,
    ).sort_values("median", ascending=False, kind="stable")
    statistic, p_value, pairs = _rank_tests(used, groups[groups["tested"]])
    return Comparison(by, groups.reset_index(), statistic, p_value, pairs, used, left_out)


def _rank_tests(clones: pd.DataFrame, groups: pd.DataFrame) -> tuple[float, float, pd.DataFrame]:
    clones = clones[clones["group"].isin(groups.index)]
    ranks = clones["fitness"].rank()
    variance = max(ranks.var(), 1e-300)  # that of the ranks themselves allows for ties
    means = (ranks - ranks.mean()).groupby(clones["group"]).mean()[groups.index].to_numpy()
    sizes, medians = groups["clones"].to_numpy(), groups["median"].to_numpy()
    statistic = sizes @ means**2 / variance if len(groups) > 1 else np.nan
    a, b = np.triu_indices(len(groups), 1)
    z = (means[a] - means[b]) / np.sqrt(variance * (1 / sizes[a] + 1 / sizes[b]))
    names = {"group": groups.index[a], "other": groups.index[b]}
    pairs = pd.DataFrame(names).assign(
        difference=medians[a] - medians[b], z=z, p_value=2 * ndtr(-np.abs(z))
    )
    pairs = pairs.sort_values("p_value", kind="stable", ignore_index=True)
    pairs["p_adjusted"] = (pairs["p_value"] * (len(pairs) - pairs.index)).cummax().clip(upper=1)
    return float(statistic), float(chdtrc(len(groups) - 1, statistic)), pairs
