"""The signatures dashboard: a cohort's subtypes, their survival, and the genes behind them."""

from collections.abc import Callable, Mapping
from functools import partial

import panel as pn

from hemaclone import ui
from pages.signatures import answers, inputs

UPLOAD_LIMIT = 50_000_000  # bytes


def tabs(front: Callable[[], int] = lambda: 0) -> tuple[ui.Tab, ui.Tab, ui.Tab]:
    """Make one visitor's tabs, which share a cohort. `front` says which one is on the screen."""
    upload = partial(ui.Upload, limit=UPLOAD_LIMIT)
    unclassified = ui.Slider(
        "Unclassified share",
        "The least certain samples get no subtype. The paper has 15%.",
        values=ui.steps(0, 0.5, 0.01),
        value=0.15,
        percent=True,
    )
    cohort = {
        "matrix": upload(
            "Your expression matrix",
            "Genes by samples, as counts or logs: CSV, TSV, Excel or a GEO series matrix.",
            template=inputs.matrix_template(),
        ),
        "mapping": upload(
            "Probe mapping", "Only if the rows are not gene symbols.", template=inputs.MAPPING
        ),
        "reference": upload(
            "Reference cohort",
            "From the same platform. Needed for fewer than 20 samples.",
            template=inputs.matrix_template(),
        ),
        "orientation": ui.Choice(
            "Orientation", "Only if a message asks for it.", options=inputs.ORIENTATIONS
        ),
        "scale": ui.Choice("Scale", "Only if a message asks for it.", options=inputs.SCALES),
        "sheet": ui.Text("Sheet", "Only if a workbook has several tables."),
    }
    options = ui.reader_options(columns="time = OS; event = Status", units="time = days")
    followed = {
        "clinical": upload(
            "Your clinical table",
            "A row for each sample of the matrix on the first tab.",
            template=inputs.clinical_template(),
        ),
        "columns": options["columns"],
        "units": options["units"],
        "clinical_sheet": options["sheet"],
    }
    compared = {
        "cutoff": ui.Slider(
            "Probability cut-off",
            "Only samples at least this sure of a class are compared. The paper has 0.75.",
            values=ui.steps(0.35, 0.95, 0.05),
            value=0.75,
        ),
        "subtype": ui.Menu("Subtype", "The volcano plot sets it against the rest."),
        "ranked": ui.Choice(
            "Enrichment",
            "Over-representation counts significant genes. GSEA ranks them all, and is slower.",
            options={"Over-representation": False, "GSEA": True},
        ),
        "gene_sets": upload(
            "Your gene sets",
            "A GMT file: a name, a description and the genes on each line.",
            template=inputs.gene_set_template(),
        ),
    }
    memory = inputs.Memory()

    def borrowed(controls: Mapping[str, ui.Control]) -> dict[str, ui.Control]:
        return {name: _Shared(each, lambda: False, shown=False) for name, each in controls.items()}

    def slider(place: int) -> dict[str, ui.Control]:
        return {"unclassified": _Shared(unclassified, lambda: front() == place, shown=True)}

    return (
        ui.Tab(
            "Subtypes",
            partial(answers.subtypes, memory),
            slider(0) | cohort,
            working="Classifying…",
            remember=True,
        ),
        ui.Tab(
            "Survival",
            partial(answers.survival, memory),
            slider(1) | followed | borrowed(cohort),
            working="Comparing…",
            remember=True,
        ),
        ui.Tab(
            "Genes and pathways",
            partial(answers.genes, memory),
            compared | borrowed(cohort),
            working="Testing…",
            remember=True,
        ),
    )


def page() -> pn.Column:
    """Make one visitor's dashboard."""
    made = tabs(lambda: body.active)
    whole = ui.page("Cell-of-origin subtypes", *made)
    body = whole.select(pn.Tabs)[0]
    # A tab catches up as it comes to the front, so that a slider never waits for a hidden one.
    body.param.watch(lambda event: made[event.new].set(), "active")
    return whole


class _Shared(ui.Control):
    """One tab's use of a control that others use too. It is heeded only while `is_live`."""

    def __init__(self, control: ui.Control, is_live: Callable[[], bool], *, shown: bool) -> None:
        self._control, self._is_live = control, is_live
        self.view = control.view if shown else pn.Column(visible=False)
        self.widget = control.widget if shown else None

    def get(self) -> object:
        return self._control.get()

    def set(self, value: object) -> None:
        self._control.set(value)

    def watch(self, changed: Callable[[], None]) -> None:
        self._control.watch(lambda: changed() if self._is_live() else None)
