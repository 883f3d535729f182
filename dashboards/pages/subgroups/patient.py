"""The tab that classifies one patient as typed."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from hemaclone import io, subgroups, ui, vocabulary
from hemaclone.text import listed, probability
from pages.shared import read_box, read_form
from pages.subgroups import figures

_DOUBTFUL = 0.6  # a subgroup less probable than this is shown with its rival
_FEW_ALIKE = 0.25
_AML_BLASTS = 20
AGES = range(18, 101)
COUNTS = {
    "haemoglobin": "Hb (g/dL)",
    "platelets": "Platelets",
    "wbc": "White cells",
    "blasts": "Blasts (%)",
}


def findings(
    diagnosis: str | None,
    genes: str | None,
    others_normal: bool,
    karyotype: str | None,
    counts: tuple[tuple[str, str], ...],
    sex: str | None,
    cytogenetics: str | None,
) -> tuple[pd.DataFrame, pd.DataFrame, str, str | None]:
    """The typed patient as a row, their subgroup at each age, their score and cytogenetic class."""
    model, lesions = (
        subgroups.pretrained(),
        read_box("Karyotype", vocabulary.read_karyotype, karyotype),
    )
    row: dict[str, Any] = {"sex": sex, **dict(counts), **lesions}
    row["cyto_ipssr"] = cytogenetics or lesions.get("cyto_ipssr")
    row |= read_box("Mutated genes", subgroups.read_genes, genes, others_normal=others_normal)
    given = {name: value for name, value in row.items() if value is not None}
    patient = read_form(subgroups.patients.read_inputs, given, COUNTS).dropna(axis=1)
    patient.attrs = {}
    if patient.columns.intersection(model.mixture.variables).empty:
        raise ValueError("Age and sex alone give no subgroup. Add a gene, a karyotype or a count.")
    score = {"MDS": _ipss_m, "AML": _eln}[diagnosis](patient) if diagnosis else ""
    # All ages cost little more than one, and the slider then has only to look its own up.
    aged = patient.merge(pd.DataFrame({"age": AGES}), how="cross")
    return patient, model.classify(aged, units=subgroups.patients.UNITS), score, row["cyto_ipssr"]


def one_patient(
    *,
    diagnosis: str | None,
    genes: str | None,
    others_normal: bool,
    karyotype: str | None,
    counts: dict[str, str],
    age: int,
    sex: str | None,
    cytogenetics: str | None,
    findings: Callable[..., tuple[pd.DataFrame, pd.DataFrame, str, str | None]] = findings,
) -> ui.Result:
    """Show a patient's subgroup, how that subgroup fared, and the score for their diagnosis."""
    model, boxes = subgroups.pretrained(), tuple(counts.items())
    patient, by_age, score, cytogenetics = findings(
        diagnosis, genes, others_normal, karyotype, boxes, sex, cytogenetics
    )
    found = by_age.iloc[AGES.index(age)]
    chances, cluster = found[list(model.mixture.clusters)].astype(float), int(found["cluster"])

    cautions = []
    if found["not_assessed"]:
        gaps = [figures.label(name) for name in found["not_assessed"].split(", ")]
        cautions.append(f"Unknown, and averaged over: {listed(gaps, most=8)}.")
    if found["probability"] < _DOUBTFUL:
        rival = chances.drop(cluster).idxmax()
        cautions.append(f"It is a close call: subgroup {rival} has {chances[rival]:.0%}.")
    if diagnosis == "MDS" and "blasts" in patient and patient["blasts"].iloc[0] >= _AML_BLASTS:
        cautions.append(f"IPSS-M was made for patients with under {_AML_BLASTS}% blasts.")
    mix = model.composition.loc[cluster]
    if diagnosis and mix.sum() and (share := mix[diagnosis] / mix.sum()) < _FEW_ALIKE:
        cautions.append(
            f"Only {share:.0%} of this subgroup had {diagnosis}, so its curve is mostly of others."
        )
    if diagnosis == "MDS" and cytogenetics:
        basis = f" IPSS-M takes the cytogenetics as {cytogenetics}."
    else:
        basis = ""
    unlisted = "tested and normal" if others_normal else "not tested"
    name, table = "The subgroups, most probable first", summary().assign(Probability=chances)
    table = table.sort_values("Probability", ascending=False, kind="stable")
    return ui.Result(
        answer=(
            f"This patient best fits subgroup {cluster} (probability "
            f"{probability(found['probability'])}), marked by {found['description']}. "
            f"{median_survival(cluster)} {score}"
        ),
        source=f"Genes not listed are taken as {unlisted}.{basis} {source()}",
        cautions=cautions,
        figures={
            "Probabilities": figures.bars(
                chances, chances.map(probability), title="Which subgroup", xlabel="Probability"
            ),
            "Survival": figures.survival(cluster),
        },
        tables={name: _shown(table)},
        downloads={name: table.reset_index(drop=True)},
    )


def source() -> str:
    """The shipped model's cohort, and what its curves are not."""
    return (
        f"Subgroups fitted on {subgroups.pretrained().cohort}. The curves describe those patients "
        "under the treatments of their day, and are no forecast."
    )


def median_survival(cluster: int) -> str:
    """A sentence on how a shipped subgroup fared."""
    years = subgroups.pretrained().summary["median_survival"][cluster]
    if pd.isna(years):
        return "More than half of its patients outlived their follow-up."
    return f"Its median survival was {years:.1f} years."


def summary() -> pd.DataFrame:
    """The shipped subgroups, with headings for a reader."""
    model = subgroups.pretrained()
    return pd.DataFrame(
        {
            "Subgroup": model.summary.index.to_series(),
            "Marked by": model.summary["description"],
            "Patients": model.summary["patients"],
            "AML": (model.composition["AML"] / model.summary["patients"]).map("{:.0%}".format),
            "Median survival (years)": model.summary["median_survival"].map(
                "{:.1f}".format, na_action="ignore"
            ),
        }
    )


def _shown(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(Probability=table["Probability"].map(probability)).reset_index(drop=True)


def _ipss_m(patient: pd.DataFrame) -> str:
    row = subgroups.ipss_m(patient, units=subgroups.patients.UNITS).iloc[0]
    cases = f"best case {row['best']:.2f}, worst {row['worst']:.2f}"
    if pd.notna(row["score"]):
        cases = "best and worst cases alike" if row["best"] == row["worst"] else cases
        return f"IPSS-M is {row['score']:.2f}, {row['category']} ({cases})."
    category = "undecided" if pd.isna(row["category"]) else row["category"]
    needs = [_NEEDS.get(name, figures.label(name)) for name in row["not_assessed"].split(", ")]
    return f"IPSS-M is {category} ({cases}), for want of {listed(needs, most=4)}."


_NEEDS = {
    "cyto_ipssr": "the cytogenetic class",
    "TP53mut": "the number of TP53 mutations",
    "TP53maxvaf": "TP53's VAF",
    "TP53loh": "TP53-LOH",
}


def _eln(patient: pd.DataFrame) -> str:
    try:
        row = subgroups.eln_2022(patient).iloc[0]
    except io.InputError:  # what is known has been checked, so none of it is ELN's
        return "ELN 2022 needs genes or a karyotype."
    if pd.isna(row["category"]):
        return f"ELN 2022 gives no class: {row['rule']}."
    sentence = f"ELN 2022 risk is {row['category'].lower()} ({row['rule']})"
    if row["best"] == row["worst"]:
        return f"{sentence}."
    return (
        f"{sentence} if what is unknown is absent: best case {row['best'].lower()}, worst "
        f"{row['worst'].lower()}."
    )
