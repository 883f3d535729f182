"""The figures of panel screening."""

import holoviews as hv
import numpy as np
import pandas as pd

from hemaclone.combined.panel_result import PanelPlan
from hemaclone.text import percent
from hemaclone.ui import marks
from hemaclone.ui.theme import INK, RED, figure, style

CAUGHT = "Clones caught in time"


def tests(plan: PanelPlan) -> hv.Overlay:
    """Draw the share caught by the best plan for each number of tests."""
    table = plan.by_tests
    line = marks.line(table.index, table["caught"], line_width=1)
    return figure(
        [line, *marks.intervals(table.index, table, "caught")],
        title=f"What each test adds, at a VAF of {percent(plan.threshold)}",
        xlabel="Tests in a lifetime",
        ylabel=CAUGHT,
        xlim=(0.5, len(table) + 0.5),
        ylim=(0, 1),
        xticks=[(count, str(count)) for count in table.index],
        percent=True,
    )


def trade(plan: PanelPlan, check: pd.DataFrame | None = None) -> hv.Overlay:
    """Draw clones caught against needless recalls by threshold, with any `check_panel`."""
    table = plan.by_threshold
    x, y = table["needless"], table["caught"]
    layers = [
        marks.line(x, y, "Calculated", line_width=1),
        *marks.intervals(x, table, "caught"),
        marks.text(x, table["upper"] + 0.05, table.index.map(percent), size=12),
        marks.dots(plan.needless, plan.caught, "Chosen", color=INK, size=10),
    ]
    if check is not None:
        points = (check["simulated_needless"], check["simulated_caught"])
        layers.append(style(hv.Scatter(points, label="Simulated"), color=RED, marker="diamond"))
    return figure(
        layers,
        title="The price of a lower VAF threshold",
        xlabel="Needless recalls for each clone caught",
        ylabel=CAUGHT,
        xlim=(0, 1.15 * x.max() + 0.01),
        ylim=(0, 1.1),
        percent=True,
        legend="bottom_right",
        simulated=check is not None,
    )


def genes(plan: PanelPlan) -> hv.Overlay:
    """Draw the share caught in each gene, by its speed. A star marks one of unknown growth."""
    table = plan.by_gene.sort_values("growth")
    names = table.index + np.where(table["known"], "", "*")
    places = np.arange(len(table))
    return figure(
        marks.forest(places, table, "caught"),
        title="By gene, fastest at the top",
        xlabel=CAUGHT,
        xlim=(0, 1),
        **marks.named_rows(names, places),
        percent="x",
    )
