"""The figures of the MPN analysis, as HoloViews objects for notebooks and dashboards alike."""

from collections.abc import Mapping

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone import mpn
from hemaclone.mpn.model import Belief
from hemaclone.mpn.screening import Screening
from hemaclone.ui import marks
from hemaclone.ui.theme import BLUE, GREEN, GREY, INK, PALETTE, RED, figure, style
from hemaclone.uncertainty import midpoints

AGE = "Age (years)"
LABELS = {
    "delta": "Advantage Δ",
    "q": "Extinction probability q",
    "mean_onset": "Mean age at onset λ (years)",
    "vaf": "VAF in blood",
    "clonal_fraction": "Mutant progenitors",
    "colonies": "Mutant colonies",
}
_DRAWS = 100_000


def trajectories(
    lives: pd.DataFrame,
    belief: Belief,
    *,
    detection_vaf: float | None = None,
    late_fraction: float | None = None,
    title: str = "Clones over a lifetime",
) -> hv.Overlay:
    """Draw simulated clones from `mpn.trajectories`, with the thresholds as numbers of cells."""
    ages = lives["age"].unique()
    cells = lives["cells"].to_numpy().reshape(-1, len(ages))
    shown = np.where(cells > 0, np.minimum(cells, 1e9), np.nan)
    layers = [marks.segments(ages, shown, line_width=1, alpha=0.45)]
    constants, points = belief.constants, belief.points
    thresholds = []
    if detection_vaf is not None:
        delta = points["delta"] @ points["weight"]
        thresholds.append(("Detectable", constants.cells_at_vaf(detection_vaf, delta), GREEN))
    if late_fraction is not None:
        thresholds.append(("Too late", constants.cells_at_stem_fraction(late_fraction), RED))
    for label, size, color in thresholds:
        layers.append(marks.line(ages[[0, -1]], size, label, color=color, dash="dashed"))
    return figure(
        layers,
        title=title,
        xlabel=AGE,
        ylabel="Mutated stem cells",
        xlim=(ages[0], ages[-1]),
        ylim=(0.8, 1e6),
        logy=True,
        legend="bottom",
        simulated=True,
    )


def screening(
    plan: Screening, *, title: str = "Outcome of one test", simulated: bool = False
) -> hv.Overlay:
    """Draw early, missed and late by age at testing (the paper's Figure 3B)."""
    curve = plan.curve
    layers = [marks.band(curve["age"], curve["lower"], curve["upper"], color=GREEN, alpha=0.2)]
    outcomes = [
        ("early", "Found early", GREEN, "solid"),
        ("missed", "Missed", GREY, "dashed"),
        ("late", "Too late", RED, "dotted"),
    ]
    for column, label, color, dash in outcomes:
        layers.append(marks.line(curve["age"], curve[column], label, color=color, dash=dash))
    layers.append(marks.dots(plan.best_age, plan.early, "Best age", color=INK))
    return figure(
        layers,
        title=title,
        xlabel="Age at the test (years)",
        ylabel="Share of clones",
        xlim=(0, 90),
        ylim=(0, 1.02),
        percent=True,
        legend="bottom",
        simulated=simulated,
    )


def assays(
    plans: Mapping[str, Screening], *, title: str = "", simulated: bool = False
) -> hv.Overlay:
    """Draw early detection by age for several assays (the paper's Figure 3C, i and ii)."""
    lines = [
        marks.line(plan.curve["age"], plan.curve["early"], label, color=color)
        for (label, plan), color in zip(plans.items(), PALETTE, strict=False)
    ]
    return figure(
        lines,
        title=title,
        xlabel="Age at the test (years)",
        ylabel="Clones found early",
        xlim=(0, 90),
        ylim=(0, 1),
        percent=True,
        legend="top_right",
        simulated=simulated,
    )


def sweep(sweeps: Mapping[str, pd.DataFrame], *, simulated: bool = False) -> hv.Overlay:
    """Draw early detection at the best age against the assay's threshold (Figure 3C, iii)."""
    layers: list[hv.Element] = []
    for (label, table), color in zip(sweeps.items(), PALETTE, strict=False):
        x = table["detection_vaf"]
        layers.append(marks.band(x, table["lower"], table["upper"], color=color, alpha=0.2))
        layers.append(marks.line(x, table["early"], label, color=color))
    return figure(
        layers,
        title="At the best age",
        xlabel="Smallest detectable VAF",
        ylabel="Clones found early",
        ylim=(0, 1),
        logx=True,
        xticks=marks.percent_ticks([0.0001, 0.001, 0.01]),
        percent=True,
        legend="bottom_left",
        simulated=simulated,
    )


def bands(
    posterior: mpn.Posterior,
    *,
    title: str = "Patients and the fitted model",
    simulated: bool = False,
) -> hv.Overlay:
    """Draw the patients over the 50%, 75%, 90% and 99% predictive bands (Figure 2A)."""
    likelihood = posterior.likelihood
    oldest = max(90, int(likelihood.ages.max()) + 2)
    table = mpn.predictive_bands(posterior, ages=range(1, oldest + 1))
    layers = []
    for level, band in table.groupby("level"):
        label = "50, 75, 90, 99% bands" if level == 0.5 else ""
        layers.append(marks.band(band["age"], band["lower"], band["upper"], label, alpha=0.14))
    layers.append(marks.line(band["age"], band["median"], "Median"))
    size = 6 if len(likelihood.ages) < 50 else 4
    layers.append(marks.dots(likelihood.ages, likelihood.values, "Patients", color=INK, size=size))
    full = max(likelihood.full, likelihood.values.max())
    return figure(
        layers,
        title=title,
        xlabel=AGE,
        ylabel=LABELS[likelihood.measure],
        xlim=(0, oldest),
        ylim=(-0.02 * full, 1.02 * full),
        percent=True,
        legend="bottom",
        simulated=simulated,
    )


def joint(
    posterior: mpn.Posterior, *, title: str = "Δ and λ", simulated: bool = False
) -> hv.Overlay:
    """Draw the joint posterior of Δ and λ, darker where more probable (Figure 2B)."""
    draws = posterior.draws(_DRAWS, rng=0)
    delta = np.linspace(draws["delta"].quantile(0.001), draws["delta"].quantile(0.999), 31)
    onset = np.linspace(0, max(draws["mean_onset"].quantile(0.999), 1), 26)
    counts, *_ = np.histogram2d(draws["mean_onset"], draws["delta"], bins=[onset, delta])
    image = hv.Image((midpoints(delta), midpoints(onset), counts / _DRAWS))
    mean = hv.Scatter([tuple(posterior.summary.loc[["delta", "mean_onset"], "mean"])], label="Mean")
    return figure(
        style(image, color=BLUE) * style(mean, color=INK),
        title=title,
        xlabel=LABELS["delta"],
        ylabel=LABELS["mean_onset"],
        xlim=(delta[0], delta[-1]),
        ylim=(0, onset[-1]),
        legend="bottom_right",
        simulated=simulated,
    )


def marginal(
    posteriors: mpn.Posterior | Mapping[str, mpn.Posterior],
    parameter: str,
    *,
    title: str = "Before and after",
    simulated: bool = False,
) -> hv.Overlay:
    """Draw one parameter's posterior beside its prior. For λ, the fetal mass is left out."""
    named = {"Posterior": posteriors} if isinstance(posteriors, mpn.Posterior) else posteriors
    prior = next(iter(named.values())).prior
    edges = np.linspace(*prior.bounds(parameter), 201 if parameter == "delta" else 51)

    def density(draws: pd.DataFrame, smoothing: float = 1) -> tuple[np.ndarray, np.ndarray]:
        from scipy.ndimage import gaussian_filter1d

        values = draws[parameter].to_numpy()
        counts, _ = np.histogram(values[values > 0], edges)
        return midpoints(edges), gaussian_filter1d(counts / len(values) / np.diff(edges), smoothing)

    before = hv.Area(density(prior.sample(3 * _DRAWS, rng=0), len(edges) / 50), label="Prior")
    layers = [style(before, color=GREY, alpha=0.25)]
    for (label, posterior), color in zip(named.items(), PALETTE, strict=False):
        line = hv.Curve(density(posterior.draws(_DRAWS, rng=0)), label=label)
        layers.append(style(line, color=color))
    return figure(
        layers,
        title=title,
        xlabel=LABELS[parameter],
        ylabel="Density",
        ylim=(0, None),
        legend="bottom",
        simulated=simulated,
    )


def onsets(table: pd.DataFrame, *, simulated: bool = False) -> hv.Overlay:
    """Draw each patient's age at onset, from `mpn.onset_ages`, against their age when sampled."""
    oldest = table["age"].max() + 3
    limit = marks.diagonal(0, oldest, "Sampling")
    return figure(
        [limit, *marks.intervals(table["age"], table, "onset", "Mean, 90% interval")],
        title="When each clone began",
        xlabel="Age at sampling (years)",
        ylabel="Age at onset (years)",
        xlim=(0, oldest),
        ylim=(0, oldest),
        simulated=simulated,
    )


def leave_one_out(table: pd.DataFrame, *, simulated: bool = False) -> hv.Overlay:
    """Draw each patient beside what the others predict, from `mpn.leave_one_out`."""
    seen = marks.dots(table["age"], table["observed"], "Observed", color=INK, size=5)
    return figure(
        [*marks.intervals(table["age"], table, "median", "Predicted, 90% interval"), seen],
        title="Each patient, predicted from the rest",
        xlim=(table["age"].min() - 3, table["age"].max() + 3),
        xlabel=AGE,
        ylabel=LABELS["vaf" if "vaf" in table else "clonal_fraction"],
        percent=True,
        legend="bottom",
        simulated=simulated,
    )


def recovery(table: pd.DataFrame, parameter: str) -> hv.Overlay:
    """Draw estimates against the simulated truth, from `mpn.recovery`."""
    rows = table[table["parameter"] == parameter]
    identity = marks.diagonal(rows["lower"].min(), rows["upper"].max())
    return figure(
        [identity, *marks.intervals(rows["truth"], rows, "mean")],
        title=f"{rows['covered'].mean():.0%} covered",
        xlabel=f"True {LABELS[parameter][0].lower()}{LABELS[parameter][1:]}",
        ylabel="Estimate, 90% interval",
        simulated=True,
    )


def convergence(
    history: pd.DataFrame, exact: mpn.Posterior, parameter: str, *, simulated: bool = False
) -> hv.Overlay:
    """Draw ABC's estimate at each tolerance over the exact posterior that it approaches."""
    history = history[np.isfinite(history["tolerance"])]
    tolerance = history["tolerance"]
    span = np.array([tolerance.min() / 1.3, tolerance.max() * 1.3])
    mean, lower, upper = exact.summary.loc[parameter]
    estimates = history.rename(columns=lambda name: name.removeprefix(f"{parameter}_"))
    layers = [
        marks.band(span, lower, upper, color=GREEN, alpha=0.15),
        marks.line(span, mean, "Exact", color=GREEN),
        *marks.intervals(tolerance, estimates, "mean", "ABC"),
    ]
    return figure(
        layers,
        title="Means and 90% intervals",
        xlabel="Tolerance (error in the mutant fraction)",
        xticks=[(x, f"{x:g}") for x in (0.003, 0.01, 0.03, 0.1, 0.3) if span[0] < x < span[1]],
        ylabel=LABELS[parameter],
        logx=True,
        legend="bottom",
        simulated=simulated,
    )
