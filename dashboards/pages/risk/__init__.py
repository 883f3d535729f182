"""The risk dashboard: a person, a table of people, a less sensitive assay, and screening."""

from functools import lru_cache, partial

import panel as pn

from hemaclone import io, risk, ui
from pages.risk import assays, calculator, people
from pages.shared import CHRS_COUNTS, SEXES, SMALL_LIMIT
from pages.uploads import Chooser


def tabs() -> tuple[ui.Tab, ui.Tab, ui.Tab, ui.Tab]:
    """Make one visitor's tabs."""
    personal = {
        "age": ui.Slider("Age (years)", "At the blood test.", values=people.AGES, value=70),
        "sex": ui.Choice("Sex", "Sets the population's incidence and mortality.", options=SEXES),
        "mutations": ui.Text(
            "Driver mutations",
            "For each: gene, change if known, and VAF as 12% or 0.12. Then press Enter. Leave "
            "empty if sequencing found none.",
            value="TP53 12%, DNMT3A R882H 0.05",
        ),
        "counts": ui.Boxes(
            "Optional. Only the clonal haematopoiesis risk score (CHRS) uses blood counts. "
            "Cells are in 10⁹/L.",
            labels=CHRS_COUNTS,
        ),
    }
    programme = {
        "age": ui.Slider(
            "Age at screening (years)",
            "Everyone of this age is sequenced once.",
            values=risk.screening.AGES,
            value=65,
        ),
        "threshold": ui.Slider(
            "Positive from (hazard ratio)",
            "A test is positive from this many times the hazard of someone with no mutation.",
            values=risk.screening.THRESHOLDS,
            value=10,
        ),
        "years": ui.Choice("AML within", "From the test.", options={"10 years": 10, "5 years": 5}),
        "sex": ui.Choice("Sex", "Who is screened.", options={"Both": None} | SEXES),
    }
    variants = partial(
        Chooser,
        "Their variants",
        "A row per driver mutation: person, gene and vaf.",
        reader=partial(io.read_variants, require=["person", "gene", "vaf"]),
        template=people.VARIANTS,
        limit=SMALL_LIMIT,
    )
    scored = {
        "people": Chooser(
            "Your people",
            "A row per person: person, age, sex and any blood counts.",
            reader=partial(io.read_people, require=["person", "age", "sex"]),
            template=people.PEOPLE,
            limit=SMALL_LIMIT,
        ),
        "variants": variants(),
    }
    followed = {
        "vaf": ui.Slider(
            "Detection threshold (VAF)",
            "Smaller clones are hidden, and the model is refitted. 0% keeps every call.",
            values=assays.VAFS,
            value=0.02,
            percent=True,
        ),
        "people": Chooser(
            "Your people",
            "A row per sample: person, age, sex, aml (1 or 0) and years of follow-up. At least 10 "
            "cases and 10 controls.",
            reader=assays.read,
            template=assays.PEOPLE,
            limit=SMALL_LIMIT,
        ),
        "variants": variants(reader=assays.read_variants),
    }
    one_person = partial(people.one_person, at_every_age=lru_cache(1)(people.at_every_age))
    return (
        ui.Tab("One person", one_person, personal, remember=True),
        ui.Tab("Score a table", people.many_people, scored, working="Scoring…"),
        ui.Tab("A cohort", assays.assay, followed, working="Refitting…", remember=True),
        ui.Tab("Screening", calculator.screen, programme, remember=True),
    )


def page() -> pn.Column:
    """Make one visitor's dashboard."""
    return ui.page("AML risk", *tabs())
