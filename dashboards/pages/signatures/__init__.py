"""The signatures dashboard: a cohort's subtypes, their survival, and the genes behind them."""

from functools import partial

import panel as pn

from hemaclone import io, signatures, ui
from pages.signatures import answers, inputs
from pages.uploads import Chooser

UPLOAD_LIMIT = 50_000_000  # bytes
_MAPPING = "Probe mapping"
_OF_A_MATRIX = (
    io.Question("orientation", choices=("genes in rows", "genes in columns")),
    io.Question("scale", choices=("counts", "linear", "log")),
)


def tabs() -> tuple[ui.Tab, ui.Tab, ui.Tab]:
    """Make one visitor's tabs, which share a cohort."""
    chooser = partial(Chooser, limit=UPLOAD_LIMIT)
    unclassified = ui.Slider(
        "Unclassified share",
        "The least certain samples get no subtype. The paper has 15%.",
        values=ui.steps(0, 0.5, 0.01),
        value=0.15,
        percent=True,
    )
    cohort = {
        "matrix": chooser(
            "Your expression matrix",
            "Genes by samples, as counts or logs: CSV, TSV, Excel or a GEO series matrix.",
            reader=inputs.read_cohort,
            offers=_OF_A_MATRIX,
            labels={"mapping": _MAPPING},
            template=inputs.matrix_template(),
        ),
        "mapping": chooser(
            _MAPPING,
            "Only if the rows are not gene symbols.",
            reader=lambda file, **options: signatures.read_mapping(file, **options),
            offers=[io.Question("columns", "id"), io.Question("columns", "symbol")],
            template=inputs.MAPPING,
        ),
        "reference": chooser(
            "Reference cohort",
            "From the same platform. Needed for fewer than 20 samples.",
            reader=inputs.read_matrix,
            offers=_OF_A_MATRIX,
            labels={"mapping": _MAPPING},
            template=inputs.matrix_template(),
        ),
    }
    clinical = chooser(
        "Your clinical table",
        "A row for each sample of the matrix on the first tab.",
        reader=lambda file, **options: signatures.read_clinical(
            file, require_survival=True, **options
        ),
        template=inputs.clinical_template(),
    )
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
        "gene_sets": chooser(
            "Your gene sets",
            "A GMT file: a name, a description and the genes on each line.",
            reader=lambda file: signatures.read_gmt(file),
            template=inputs.gene_set_template(),
        ),
    }
    share = {"unclassified": unclassified}
    followed = {**share, "clinical": clinical}
    tab = partial(ui.Tab, remember=True)
    return (
        tab("Subtypes", answers.subtypes, {**share, **cohort}, working="Classifying…"),
        tab("Survival", answers.survival, followed, borrowed=cohort, working="Comparing…"),
        tab("Genes and pathways", answers.genes, compared, borrowed=cohort, working="Testing…"),
    )


def page() -> pn.Column:
    """Make one visitor's dashboard."""
    return ui.page("Cell-of-origin subtypes", *tabs())
