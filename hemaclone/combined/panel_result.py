"""The plan that `screen_panel` returns, and a check of it on simulated clones."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hemaclone import parallel
from hemaclone.birth_death import RENEWAL_RATE, advance_surviving
from hemaclone.combined.panel_model import OLDEST, Clones
from hemaclone.text import Displayed, percent
from hemaclone.uncertainty import midpoints

_SHARES = ("caught", "lower", "upper", "adds", "net", "weight", "share_of_late")
OUTCOMES = ("caught", "missed", "needless", "harmless")


@dataclass(frozen=True, eq=False, repr=False)
class PanelPlan(Displayed):
    """The best ages and assay threshold for a panel of genes.

    Attributes
    ----------
    ages, threshold
        When to test, and the smallest VAF to act on.
    caught, lower, upper
        The share caught in time, of the clones that reach ``late_vaf`` in a living person. Its
        90% interval reflects the doubt about each gene's speed, and no other.
    needless
        Clones recalled that would never have reached ``late_vaf``, for each one caught in time.
    by_threshold
        The best plan at each threshold. The highest ``net`` wins: the share caught, less
        ``recall_cost`` for each needless recall.
    by_tests
        The best plan for each number of tests at the chosen threshold, and what the last ``adds``.
    by_gene
        The chosen plan in each gene, with its ``weight``, its mean ``growth``, its
        ``share_of_late`` clones, and whether its growth is ``known``.
    clones
        The model behind the plan, which `assumptions` puts in words.
    """

    ages: tuple[int, ...]
    threshold: float
    caught: float
    lower: float
    upper: float
    needless: float
    late_vaf: float
    recall_cost: float
    by_threshold: pd.DataFrame
    by_tests: pd.DataFrame
    by_gene: pd.DataFrame
    clones: Clones
    doubts: tuple[str, ...]

    @property
    def assumptions(self) -> list[str]:
        """What the plan takes for granted, in words."""
        cost = f"A needless recall costs {self.recall_cost:g} of the worth of a clone caught."
        return [*self.clones.describe(), cost]

    @property
    def answer(self) -> str:
        """The plan and what it achieves, followed by any doubts."""
        interval = f" (90% interval {self.lower:.0%} to {self.upper:.0%})"
        plan = (
            f"Testing at {', '.join(map(str, self.ages))} for a VAF of {percent(self.threshold)} "
            f"catches {self.caught:.0%}{interval if self.upper > self.lower else ''} of the clones "
            f"that would reach {percent(self.late_vaf)} in life, with {self.needless:.2f} needless "
            "recalls for each."
        )
        return " ".join([plan, *self.doubts])

    def __repr__(self) -> str:
        return "\n- ".join([self.answer, *self.assumptions])

    def _shown(self) -> list[str | pd.DataFrame]:
        return [self.answer, readable(self.by_tests), *self.assumptions]


def readable(table: pd.DataFrame) -> pd.DataFrame:
    """Return one of a plan's tables with its shares and thresholds as percentages."""
    shares = {name: table[name].map("{:.0%}".format) for name in _SHARES if name in table}
    if "threshold" in table:
        shares["threshold"] = table["threshold"].map(percent)
    shown = table.assign(**shares).round(2)
    return shown.rename(index=percent) if table.index.name == "threshold" else shown


def simulate_panel(
    plan: PanelPlan,
    clones: int = 200_000,
    *,
    ages: Sequence[float] | None = None,
    threshold: float | None = None,
    rng: parallel.Seed = None,
) -> pd.DataFrame:
    """Simulate clones under a plan's assumptions, and screen their carriers.

    Nothing of the plan's calculation is used: each clone has its own onset, growth rate and
    carrier's death, and may cross the threshold in either direction.

    Parameters
    ----------
    clones
        How many to draw. Those that would arise after their carrier's death are left out.
    ages, threshold
        To try in place of the plan's own.

    Returns
    -------
    A row per clone, with its ``gene``, ``growth``, ``onset``, the carrier's age at ``death``, and
    the ``outcome``. A clone that is past the late VAF at death was "caught" or "missed". Any other
    was a "needless" recall, or "harmless" and never seen.
    """
    model, generator = plan.clones, np.random.default_rng(rng)
    gene = generator.choice(len(model.weights), clones, p=model.weights)
    growth = np.empty(clones)
    for index, chances in enumerate(model.growth.by_gene):
        growth[gene == index] = generator.choice(
            model.growth.rates, np.sum(gene == index), p=chances
        )
    life = np.linspace(0, OLDEST, 100 * OLDEST + 1)
    onset_rate = model.onset_rate(midpoints(life))
    onset = generator.choice(midpoints(life), clones, p=onset_rate / onset_rate.sum())
    death = generator.choice(life[1:], clones, p=-np.diff(model.alive(life[:-1]), append=0))
    arose = onset < death
    gene, growth, onset, death = gene[arose], growth[arose], onset[arose], death[arose]

    detectable = model.cells(plan.threshold if threshold is None else threshold)
    late = model.cells(plan.late_vaf)
    cells, now, early = np.ones(len(gene)), onset, np.zeros(len(gene), bool)
    for age in [*sorted(plan.ages if ages is None else ages), OLDEST]:
        then = np.clip(age, onset, death)
        cells = advance_surviving(cells, RENEWAL_RATE + growth, RENEWAL_RATE, then - now, generator)
        early |= (age < death) & (cells >= detectable) & (cells < late)
        now = then
    return pd.DataFrame(
        {
            "gene": plan.by_gene.index[gene],
            "growth": growth,
            "onset": onset,
            "death": death,
            "outcome": pd.Categorical.from_codes(2 * (cells < late) + ~early, pd.Index(OUTCOMES)),
        }
    )


def check_panel(plan: PanelPlan, clones: int = 200_000, *, rng: parallel.Seed = 0) -> pd.DataFrame:
    """Set the best plan at each threshold beside its outcome in `simulate_panel`.

    Returns
    -------
    By threshold, ``caught`` and ``needless`` as calculated and as simulated, and the standard
    ``error`` of the simulated share caught.
    """
    generator, table = np.random.default_rng(rng), plan.by_threshold
    lives = (
        simulate_panel(plan, clones, ages=ages, threshold=threshold, rng=generator)
        for threshold, ages in zip(table.index, table["ages"], strict=True)
    )
    counts = pd.DataFrame([life["outcome"].value_counts() for life in lives], table.index)
    mattering = counts["caught"] + counts["missed"]
    caught = counts["caught"] / mattering
    return table[["caught"]].assign(
        simulated_caught=caught,
        error=np.sqrt(caught * (1 - caught) / mattering),
        needless=table["needless"],
        simulated_needless=counts["needless"] / counts["caught"],
    )
