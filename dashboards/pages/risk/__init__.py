"""The risk dashboard: a person, a table of people, a less sensitive assay, and screening."""

from functools import lru_cache, partial

import pandas as pd
import panel as pn

from hemaclone import ui
from hemaclone.risk import screening
from pages.risk import assays, calculator, people, typed

UPLOAD_LIMIT = 5_000_000  # bytes
_SEXES = {"Male": "male", "Female": "female"}


def tabs() -> tuple[ui.Tab, ui.Tab, ui.Tab, ui.Tab]:
    """Make one visitor's tabs."""
    personal = {
        "age": ui.Slider("Age (years)", "At the blood test.", values=people.AGES, value=70),
        "sex": ui.Choice("Sex", "Sets the population's incidence and mortality.", options=_SEXES),
        "mutations": ui.Text(
            "Driver mutations",
            "For each: gene, change if known, and VAF as 12% or 0.12. Then press Enter. Leave "
            "empty if sequencing found none.",
            value=typed.EXAMPLE,
        ),
        "counts": ui.Boxes(
            "Optional. Only the clonal haematopoiesis risk score (CHRS) uses blood counts. "
            "Cells are in 10⁹/L.",
            labels=people.COUNTS,
        ),
    }
    threshold = ui.Slider(
        "Detection threshold (VAF)",
        "Smaller clones are hidden, and the model is refitted. 0% keeps every call.",
        values=assays.VAFS,
        value=0.02,
        percent=True,
    )
    programme = {
        "age": ui.Slider(
            "Age at screening (years)",
            "Everyone of this age is sequenced once.",
            values=screening.AGES,
            value=65,
        ),
        "threshold": ui.Slider(
            "Positive from (hazard ratio)",
            "A test is positive from this many times the hazard of someone with no mutation.",
            values=screening.THRESHOLDS,
            value=10,
        ),
        "years": ui.Choice("AML within", "From the test.", options={"10 years": 10, "5 years": 5}),
        "sex": ui.Choice("Sex", "Who is screened.", options={"Both": None} | _SEXES),
    }
    scored = _uploads("A row per person: person, age, sex and any blood counts.", people.PEOPLE)
    followed = _uploads(
        "A row per sample: person, age, sex, aml (1 or 0) and years of follow-up. At least 10 "
        "cases and 10 controls.",
        assays.PEOPLE,
    )
    one_person = partial(people.one_person, at_every_age=lru_cache(1)(people.at_every_age))
    return (
        ui.Tab("One person", one_person, personal, remember=True),
        ui.Tab("Score a table", people.many_people, scored, working="Scoring…"),
        ui.Tab(
            "A cohort",
            partial(assays.assay, assays.Studies()),
            {"vaf": threshold, **followed},
            working="Refitting…",
            remember=True,
        ),
        ui.Tab("Screening", calculator.screen, programme, remember=True),
    )


def page() -> pn.Column:
    """Make one visitor's dashboard."""
    return ui.page("AML risk", *tabs())


def _uploads(help: str, template: pd.DataFrame) -> dict[str, ui.Control]:
    options = ui.reader_options(columns="age = Age at test; vaf = AF", units="vaf = percent")
    return {
        "people": ui.Upload("Your people", help, template=template, limit=UPLOAD_LIMIT),
        "variants": ui.Upload(
            "Their variants",
            "A row per driver mutation: person, gene and vaf.",
            template=people.VARIANTS,
            limit=UPLOAD_LIMIT,
        ),
        "columns": options["columns"],
        "units": options["units"],
    }
