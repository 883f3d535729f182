"""Figures of one person's assessment."""

import holoviews as hv
import numpy as np

from hemaclone.combined.assessment import HORIZON, Assessment
from hemaclone.fitness import plots as fitness_plots
from hemaclone.ui import marks
from hemaclone.ui.theme import GREY, figure


def figures(page: Assessment, *, simulated: bool = False) -> dict[str, hv.Overlay]:
    """Draw the tree of clones, their VAFs and the risk, or those that the inputs allow."""
    drawn = {} if page.forecast is None else {"Tree": tree(page, simulated=simulated)}
    return drawn | forecasts(page, simulated=simulated)


def tree(page: Assessment, *, simulated: bool = False) -> hv.Overlay:
    """Draw the clones inside one another, to the end of the forecast."""
    if page.growth is None or page.forecast is None:
        raise ValueError("There is no tree of clones to draw. The findings say why.")
    years = min(page.forecast["age"].max() - page.growth.clones["age"].max(), 40)
    return fitness_plots.fish(page.growth, page.about["person"], years, simulated=simulated)


def forecasts(page: Assessment, *, simulated: bool = False) -> dict[str, hv.Overlay]:
    """Draw the VAFs and the risk, or those that the inputs allow."""
    drawn = {}
    if page.growth is not None and page.forecast is not None:
        years = page.forecast["age"].max() - page.growth.visits["age"].max()
        drawn["Clones"] = fitness_plots.person(
            page.growth, page.about["person"], years, page.depth, simulated=simulated
        )
    if page.outlook is not None:
        drawn["Risk"] = outlook(page, simulated=simulated)
    return drawn


def outlook(page: Assessment, *, simulated: bool = False) -> hv.Overlay:
    """Draw the risk today and along the forecast, with 90% intervals, over the population's."""
    if page.risk is None or page.outlook is None:
        raise ValueError("There is no risk along a forecast to draw. The findings say why.")
    later, today = page.outlook, page.risk.to_frame().T.infer_objects()
    ages = np.r_[today["age"], later["age"]]
    risk, lower, upper, population = (
        np.r_[today[name], later[name]] for name in ("risk", "lower", "upper", "population")
    )
    layers = [
        marks.band(ages, lower, upper, alpha=0.16),
        marks.line(ages, risk, "Forecast", dash="dashed"),
        marks.line(ages, population, "Population", color=GREY),
        *marks.intervals(today["age"], today, "risk", "Today", size=8),
    ]
    return figure(
        layers,
        title="Risk of AML",
        xlabel="Age (years), if alive and free of AML",
        ylabel=f"Within {HORIZON} years, with 90% band",
        xlim=(ages[0] - 0.4, ages[-1]),
        **marks.log_percent([*lower, *upper, *population]),
        legend="bottom",
        simulated=simulated,
    )
