"""The health-records dashboard: what a flag means per 100,000 people, and labs before AML.

It opens on a shipped summary. DuckDB and xgboost load only for an upload.
"""

import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from io import BytesIO
from typing import Any

import pandas as pd
import panel as pn

from hemaclone import ehr, io, saved, ui
from hemaclone.ehr import INCIDENCE, SPECIFICITIES, Summary, plots, screening_yield
from hemaclone.ehr.plots import PAPER_SENSITIVITY, PAPER_SPECIFICITY, people
from pages.shared import picked
from pages.uploads import Chooser, Upload

UPLOAD_LIMIT = 100_000_000  # bytes
SIMULATED = (
    "These people are simulated. Their accuracy says nothing about patients, however near it is "
    "to the paper's."
)
TEMPLATE = {
    "people": "person,birth,sex,first_seen,last_seen\n"
    "simulated-1,1948-03-14,female,2005-01-01,2019-12-31\n"
    "simulated-2,1951-11-23,male,2005-01-01,2019-12-31\n",
    "labs": "person,date,test,value,unit\n"
    "simulated-1,2015-06-22,RDW,15.1,%\n"
    "simulated-2,2015-09-30,RDW,13.2,%\n",
    "diagnoses": "person,date,system,code\nsimulated-1,2016-04-18,ICD10,C92.0\n",
    "drugs": "person,date,drug\nsimulated-1,2016-04-19,cytarabine\n",
    "procedures": "person,date,system,code\nsimulated-1,2016-04-18,ICD9,41.31\n",
    "admissions": "person,admitted,discharged\nsimulated-1,2016-04-17,2016-05-20\n",
}

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Study:
    """A cohort's tables. One that cannot be trained on has a ``refusal`` and no ``summary``."""

    source: str
    summary: Summary | None
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    cautions: Sequence[str] = ()
    refusal: str = ""
    questions: Sequence[io.Question] = ()


@cache
def example() -> Study:
    summary = Summary.load(saved.SHIPPED / "ehr_example.json")
    return Study(
        "A simulated health system.", summary, {"Attrition": summary.attrition}, [SIMULATED]
    )


def analyse(file: io.Upload, progress: Progress | None = None, **options: Any) -> Study:
    """Read, select and cross-validate an upload, and leave nothing of it on the disk."""
    try:
        extract = ehr.read(file, **options)
    except ValueError:
        raise
    except Exception as error:
        raise io.InputError(f"Cannot read the zip: {error!r}") from error
    source = f"Your file {file.name}."
    with extract.scratch, extract.connection:
        cohort = ehr.select_cohort(extract)
        tables = {"Attrition": cohort.attrition}
        if notes := [*extract.notes, *cohort.notes]:
            tables["What was read and left out"] = pd.DataFrame({"note": notes})
        cautions = [*[SIMULATED] * extract.simulated, *extract.losses, *cohort.cautions]
        try:
            ehr.require_enough(cohort.people)
        except io.InputError as error:
            return Study(source, None, tables, cautions, str(error), extract.questions)
        summary = Summary.of(ehr.cross_validate(cohort, progress=progress))
    return Study(source, summary, tables, cautions, questions=extract.questions)


def screening(
    *,
    file: Upload[Study],
    specificity: float,
    incidence: float,
    progress: Progress | None = None,
    **sequencing: float,
) -> ui.Result:
    """What a threshold means for 100,000 people, beside the paper's."""
    study = file.read(progress=progress) if file else example()
    if (summary := study.summary) is None:
        return ui.Result(study.refusal, study.source, tables=study.tables, cautions=study.cautions)
    point = summary.operating_points.loc[specificity]
    ours, lower, upper = (
        screening_yield(point[end], point["specificity"], incidence=incidence, **sequencing)
        for end in ("sensitivity", "lower", "upper")
    )
    paper = screening_yield(PAPER_SENSITIVITY, PAPER_SPECIFICITY, incidence=incidence, **sequencing)
    table = pd.DataFrame({"Outcome": ours.index, "This model": ours.values, "Paper": paper.values})
    found, alarms = (
        people(ours[f"{outcome} after sequencing the flagged"])
        for outcome in ("Cases found", "False alarms")
    )
    return ui.Result(
        f"Among 100,000 people, the records flag {people(ours['Cases found'])} of the year's "
        f"{incidence:g} cases (95% interval {people(lower['Cases found'])} to "
        f"{people(upper['Cases found'])}), with {people(ours['False alarms'])} false alarms. "
        f"Sequencing only those flagged leaves {found} cases and {alarms} false alarms.",
        f"{study.source} Held out: sensitivity {point['sensitivity']:.1%} in {point['cases']:,.0f} "
        f"cases, specificity {point['specificity']:.1%} in {point['controls']:,.0f} controls. "
        f"Abelson et al. (2018) had {PAPER_SENSITIVITY:.1%} at {PAPER_SPECIFICITY:.1%}. The yield "
        "is optimistic: every case is taken to be as visible as six months before diagnosis.",
        figures={
            "Accuracy": plots.roc(
                summary.operating_points, specificity=specificity, simulated=summary.simulated
            ),
            "Yield": plots.screening(ours, paper, simulated=summary.simulated),
        },
        tables={"Per 100,000 people a year": table, **study.tables},
        cautions=study.cautions,
    )


def history(
    *, extract: Upload[Study], test: str | None, progress: Progress | None = None
) -> ui.Result:
    """One test before diagnosis, and its place among all that the model uses."""
    study = extract.read(progress=progress) if extract else example()
    if (summary := study.summary) is None:
        return ui.Result(study.refusal, study.source, tables=study.tables, cautions=study.cautions)
    table, shares = summary.trajectories, summary.importances["importance"]
    tests = sorted(table["test"].unique(), key=lambda name: -shares.get(name, 0))
    auc, lower, upper = summary.auc.loc["within age and sex"]
    answer = (
        f"Among people of the same age and sex, the held-out AUC is {auc:.2f} (95% interval "
        f"{lower:.2f} to {upper:.2f})."
    )
    figures = {"Importances": plots.importances(shares, simulated=summary.simulated)}
    if not tests:
        answer += " No test has enough results to draw."
        return ui.Result(answer, study.source, figures, cautions=study.cautions)
    test = picked(test, tests)
    return ui.Result(
        f"{test} supplies {shares.get(test, 0):.1%} of what the model learns (its gain). {answer}",
        f"{study.source} Boxes hold the middle half of people, and zero is usual for their age "
        "and sex. Controls have matched dates. The AUC is the chance that a case outscores a "
        "control. ICD9 285 is anaemia, and 287 low platelets or purpura.",
        figures={"Trajectory": plots.trajectory(table, test, simulated=summary.simulated)}
        | figures,
        tables={"By years before diagnosis": table[table["test"] == test].drop(columns="test")},
        downloads={"By years before diagnosis": table},
        cautions=study.cautions,
        menus={"test": (tests, test)},
    )


def template() -> bytes:
    """A zip of the six plain tables, with two simulated people."""
    content = BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in TEMPLATE.items():
            archive.writestr(f"{name}.csv", text)
    return content.getvalue()


def tabs() -> tuple[ui.Tab, ui.Tab]:
    """Make one visitor's tabs, which share the extract chosen on the first."""
    chooser = Chooser(
        "Your extract",
        "A zip of OMOP, MEDS or plain tables.",
        reader=analyse,
        without=["sheet"],
        template=io.Upload("template.zip", template()),
        limit=UPLOAD_LIMIT,
        kept="unpacked to a private temporary folder, which is removed afterwards",
        if_larger="In a notebook, ehr.read takes a folder of any size.",
    )
    sliders = {
        "specificity": ui.Slider(
            "Specificity of the flag",
            "The share of people without AML who are not flagged, set on the training records.",
            values=[aim for aim in SPECIFICITIES if aim >= 0.8],
            value=PAPER_SPECIFICITY,
            percent=True,
        ),
        "incidence": ui.Slider(
            "AML per 100,000 a year",
            "The paper has 4, at all ages.",
            values=[*range(1, 11), 12, 15, 20, 25, 30, 40, 50, 75, 100],
            value=INCIDENCE,
        ),
        "sequencing_sensitivity": ui.Slider(
            "Sequencing's sensitivity",
            "The paper's genetic model has 41.9%.",
            values=sorted([*ui.steps(0.05, 1, 0.05), 0.419]),
            value=0.419,
            percent=True,
        ),
        "sequencing_specificity": ui.Slider(
            "Sequencing's specificity",
            "That model has 95.7%. Its errors are taken to be independent of the flag's.",
            values=sorted([*ui.steps(0.8, 0.99, 0.01), 0.957, 0.995, 0.999]),
            value=0.957,
            percent=True,
        ),
    }
    menu = ui.Menu("Test", "In order of importance. Choose your extract on the first tab.")
    # Only an upload takes a thread and a progress bar, so that the example is prompt.
    tab = partial(
        ui.Tab,
        working="Analysing your extract…",
        counts_steps=True,
        slow=lambda: bool(chooser.chosen),
    )
    return (
        tab("Screening", screening, {**sliders, "file": chooser}),
        tab("Before diagnosis", history, {"test": menu}, borrowed={"extract": chooser}),
    )


def page() -> pn.Column:
    """Make one visitor's dashboard."""
    return ui.page("Early warning from health records", *tabs())
