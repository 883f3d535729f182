"""Screening with a panel of genes: the ages and the assay that catch the most clones in time."""

import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from hemaclone import fitness, mpn, parallel
from hemaclone.birth_death import Floats, require_fraction
from hemaclone.combined.panel_model import (
    FEWEST_CELLS,
    OLDEST,
    Clones,
    Outcomes,
    by_gene,
    growth_of,
)
from hemaclone.combined.panel_result import PanelPlan
from hemaclone.risk import UK_RATES, Rates
from hemaclone.text import percent
from hemaclone.uncertainty import INTERVAL, DoubtfulResultWarning
from hemaclone.vocabulary import normalise_gene

THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05)
_TESTS_SHOWN, _MOST_TESTS = 6, 10
_NO_GAIN = 1e-4
_DRAWS = 4000
_NEGLIGIBLE = 1e-6  # clones in a lifetime, where about 80 arise


def screen_panel(
    genes: str | Iterable[str],
    *,
    tests: int = 3,
    growth: fitness.Result | fitness.Prior | Mapping[str, float] | None = None,
    weights: Mapping[str, float] | None = None,
    thresholds: Iterable[float] = THRESHOLDS,
    late_vaf: float = 0.1,
    recall_cost: float = 0.5,
    ages: Iterable[int] = range(18, 91),
    onset_ratio: float = 1,
    pool_size: float = 100_000,
    lifespan: Rates | float = UK_RATES,
    rng: parallel.Seed = 0,
) -> PanelPlan:
    """Choose the ages and the assay threshold that catch the most clones in time.

    A clone matters if it reaches ``late_vaf`` while its carrier lives, and is caught in time if a
    test finds it before then. Finding one that never matters is a needless recall, which is the
    price of a sensitive assay. The plan maximises clones caught less ``recall_cost`` times
    needless recalls, so no other plan catches more without recalling more.

    Lasting clones are assumed to arise at a constant rate through life, each as one heterozygous
    cell that keeps its growth rate, has no rival and does not affect survival. The assay is
    perfect above its threshold. False reads and neutral clones would add needless recalls.

    Parameters
    ----------
    genes
        The panel's gene symbols, listed or in one string.
    tests
        How many tests each person is offered.
    growth
        A fitness result or prior, by default `fitness.pretrained`, for the whole distribution of
        each gene's growing variants. A gene that it lacks is treated as a typical one, and named
        in a warning and in the result. Or one rate a year for each gene.
    weights
        How often lasting clones arise in each gene, on any scale. By default, equally often.
    thresholds
        The assays on offer, as the smallest VAF that each detects. None may be under 100 cells.
    late_vaf
        The VAF from which detection is too late.
    recall_cost
        The harm of a needless recall, where a clone caught in time is worth 1. It is a
        judgement, not an estimate. At 0, the lowest threshold always wins.
    ages
        The whole ages at which a test may be offered.
    onset_ratio
        The rate of onset at 80 over that at birth, with a steady exponential change.
    pool_size
        The number of normal stem cells.
    lifespan
        A population whose life table is averaged over the sexes, or an age at which all die.
    rng
        Seeds the draws behind the intervals. The plan itself does not depend on it.

    Examples
    --------
    >>> plan = screen_panel(["DNMT3A", "TET2", "SRSF2", "JAK2"], tests=2)
    >>> plan.ages, plan.threshold, round(plan.caught, 2)
    ((33, 51), 0.001, 0.5)
    """
    text = genes if isinstance(genes, str) else " ".join(genes)
    names = list(dict.fromkeys(normalise_gene(w) or w for w in re.findall(r"[^\s,;|&]+", text)))
    if not names:
        raise ValueError("genes must name at least one gene.")
    shares = np.ones(len(names)) if weights is None else by_gene(names, weights, "weights")
    if not (np.all(shares >= 0) and 0 < shares.sum() < np.inf):
        raise ValueError("weights must be numbers from 0, and not all 0.")
    clones = Clones(
        growth_of(names, growth), shares / shares.sum(), onset_ratio, pool_size, lifespan
    )
    offered, assays = np.unique(list(ages)).astype(float), sorted(set(thresholds))
    _check(clones, tests, offered, assays, late_vaf, recall_cost)

    search = _Search(clones, late_vaf, offered, recall_cost, rng)
    by_threshold = pd.DataFrame(
        [search.best(assay, [tests])[0] for assay in assays], pd.Index(assays, name="threshold")
    )
    threshold = float(by_threshold["net"].idxmax())
    counts = range(1, min(max(tests + 1, _TESTS_SHOWN), len(offered)) + 1)
    by_tests = pd.DataFrame(search.best(threshold, counts), pd.Index(counts, name="tests"))
    by_tests.insert(2, "adds", np.diff(by_tests["caught"], prepend=0))
    chosen = by_tests.loc[tests].to_dict()

    unknown, doubts = clones.growth.unknown, []
    if unknown:
        doubts.append(
            f"Nothing is known of {', '.join(unknown)} in {clones.growth.source}, so a typical "
            "gene's growth stands in. Check the spelling, or give growth."
        )
    if chosen["net"] <= 0:
        doubts.append("At this recall_cost, every plan does more harm than not screening.")
    elif (fewest := (by_tests["net"] > chosen["net"] - _NO_GAIN).idxmax()) < tests:
        doubts.append(f"Tests beyond {fewest} gain nothing, so these ages are partly arbitrary.")
    for doubt in doubts:
        warnings.warn(doubt, DoubtfulResultWarning, stacklevel=2)
    table = search.by_gene(threshold, chosen["ages"]).set_axis(pd.Index(names, name="gene"))
    return PanelPlan(
        threshold=threshold,
        late_vaf=late_vaf,
        recall_cost=recall_cost,
        by_threshold=by_threshold,
        by_tests=by_tests,
        by_gene=table.assign(known=~table.index.isin(unknown)),
        clones=clones,
        doubts=tuple(doubts),
        **{name: chosen[name] for name in ("ages", "caught", "lower", "upper", "needless")},
    )


def _check(
    clones: Clones, tests: int, ages: Floats, assays: list[float], late_vaf: float, cost: float
) -> None:
    if not np.isin(ages, np.arange(OLDEST)).all():
        raise ValueError(f"ages must be whole years from 0 to {OLDEST - 1}.")
    if tests not in range(1, min(_MOST_TESTS, len(ages)) + 1):
        raise ValueError(
            f"tests must be from 1 to {_MOST_TESTS}, and no more than the ages offered, "
            f"not {tests}."
        )
    if not 0 <= cost < np.inf:
        raise ValueError(f"recall_cost must be 0 or more, not {cost}.")
    require_fraction("late_vaf", late_vaf, below=0.5)
    if not assays:
        raise ValueError("thresholds must hold at least one VAF.")
    for assay in assays:
        require_fraction("Each of thresholds, being under late_vaf,", assay, below=late_vaf)
    if (cells := clones.cells(assays[0])) < FEWEST_CELLS:
        raise ValueError(
            f"A VAF of {percent(assays[0])} is only {cells:.0f} cells, and the calculation needs "
            f"{FEWEST_CELLS}. Raise the lowest of thresholds, or pool_size."
        )


class _Search:
    """Finds and describes the best plans for one panel."""

    def __init__(
        self, clones: Clones, late_vaf: float, ages: Floats, cost: float, rng: parallel.Seed
    ) -> None:
        self.clones, self.ages, self.cost = clones, ages, cost
        self.outcomes = Outcomes(clones, late_vaf)
        self.gene_rates = clones.growth.by_gene
        self.mix = clones.weights @ self.gene_rates
        self.mattering = self.mix @ self.outcomes.mattering
        if self.mattering < _NEGLIGIBLE:
            raise ValueError(
                f"Almost no clone grows to a VAF of {percent(late_vaf)} in a lifetime, so there is "
                "nothing to catch. Check growth, or lower late_vaf."
            )
        generator = np.random.default_rng(rng)
        self.speeds = np.array(
            [generator.choice(len(belief), _DRAWS, p=belief) for belief in clones.growth.beliefs]
        )

    def best(self, threshold: float, counts: Iterable[int]) -> list[dict[str, Any]]:
        """Describe the best plan for each number of tests."""
        found = self.outcomes.after_negative(threshold, self.ages)
        net = np.tensordot(self.mix, found[0] - self.cost * found[1], 1)
        gains = np.where(self.ages[:, None] < self.ages, net[:-1], -np.inf)
        return [self._describe(found, mpn.best_path(net[-1], gains, int(n))) for n in counts]

    def by_gene(self, threshold: float, ages: tuple[int, ...]) -> pd.DataFrame:
        """Describe one plan in each gene. A gene whose clones never matter has no shares."""
        found = self.outcomes.after_negative(threshold, np.array(ages, float))
        by_rate = _along(found, list(range(len(ages))))
        caught, needless = by_rate @ self.gene_rates.T
        mattering = self.gene_rates @ self.outcomes.mattering
        matters = np.where(mattering < _NEGLIGIBLE, np.nan, 1)
        drawn = self._drawn(by_rate[0]) / (self._drawn(self.outcomes.mattering) * matters[:, None])
        lower, upper = np.quantile(drawn, INTERVAL, axis=1)
        return pd.DataFrame(
            {
                "weight": self.clones.weights,
                "growth": self.gene_rates @ self.clones.growth.rates,
                "share_of_late": self.clones.weights * mattering / self.mattering,
                "caught": caught / (mattering * matters),
                "lower": lower,
                "upper": upper,
                "needless": needless / np.where(caught > 0, caught * matters, np.nan),
            }
        )

    def _describe(self, found: Floats, path: list[int]) -> dict[str, Any]:
        by_rate = _along(found, path)
        caught, needless = by_rate @ self.mix / self.mattering
        weights = self.clones.weights
        drawn = weights @ self._drawn(by_rate[0]) / (weights @ self._drawn(self.outcomes.mattering))
        lower, upper = np.quantile(drawn, INTERVAL)
        return {
            "ages": tuple(self.ages[path].astype(int).tolist()),
            "caught": min(caught, 1.0),  # rounding can pass 1
            "lower": lower,
            "upper": upper,
            "needless": needless / caught if caught else np.nan,
            "net": caught - self.cost * needless,
        }

    def _drawn(self, by_rate: Floats) -> Floats:
        """Average over growth rates, for each gene and each draw of its speed."""
        return (self.clones.growth.by_speed @ by_rate)[self.speeds]


def _along(found: Floats, path: list[int]) -> Floats:
    """Sum the outcomes of a series of tests, of which the first follows none."""
    return found[:, :, [-1, *path[:-1]], path].sum(axis=-1)
