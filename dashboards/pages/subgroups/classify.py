"""The tab that classifies a table of patients."""

import re

import pandas as pd

from hemaclone import io, subgroups, ui
from hemaclone.text import counted, listed, quoted
from pages.subgroups import cohorts, figures, patient

_AML = r"\baml(\b|_)|acute myel\w+ leuk"
_MDS = r"\b(mds|cmml)(\b|_|\d)|myelodysplas|chronic myelomono"
_CONFIDENT = 0.8


def many_patients(
    *, file: io.Upload | None, columns: dict[str, str], units: dict[str, str]
) -> ui.Result:
    """Classify everyone in a table, or the template's made-up patients until there is one."""
    model = subgroups.pretrained()
    if file is None:
        columns, units = {}, {}
    table = file or io.Upload("the template", io.table_bytes(cohorts.template(), "csv"))
    cohort = cohorts.read(table, cohorts.INPUTS, [cohorts.DIAGNOSIS], columns, units)
    patients, clusters = cohort.patients, list(model.mixture.clusters)
    found = model.classify(patients, units=cohorts.UNITS)
    sizes = found["cluster"].value_counts().reindex(clusters, fill_value=0).astype(int)
    if not sizes.any():
        raise ValueError(f"{table.name} has no gene, karyotype or count that the subgroups use.")
    scores, cautions = _scores(patients)
    if gaps := (found["not_assessed"] != "").sum():
        absent = [figures.label(v) for v in model.mixture.variables if patients[v].isna().all()]
        cautions.append(
            f"Gaps were averaged over, not taken as normal, for {counted(gaps, 'patient')}."
            + (f" Nobody has a value for {listed(absent, most=8)}." if absent else "")
        )
    if blank := len(patients) - sizes.sum():
        cautions.append(f"Too little is known to classify {counted(blank, 'patient')}.")
    if children := (patients["age"] < model.youngest).sum():
        cautions.append(
            f"The model has seen no one under {model.youngest}, so it may not suit "
            f"{counted(children, 'patient')} here."
        )
    labels = patients.filter(["person", "diagnosis"])
    full = labels.join([found.rename(columns={k: f"probability_{k}" for k in clusters}), scores])
    shown = labels.rename(columns=str.capitalize).assign(
        Subgroup=found["cluster"],
        Probability=found["probability"].map(ui.probability, na_action="ignore"),
    )
    shown = shown.join(scores.filter(list(_HEADINGS)).rename(columns=_HEADINGS))
    shown["Best to worst case"] = _cases(scores)
    largest, name = int(sizes.idxmax()), "Each patient"
    lead = "takes the most" if (sizes == sizes.max()).sum() == 1 else "ties for the most"
    shares = figures.bars(
        sizes / sizes.sum(),
        sizes.map("{:,}".format),
        title="Where they fall",
        xlabel="Share of patients",
    )
    return ui.Result(
        answer=(
            f"Classified {counted(sizes.sum(), 'patient')}, "
            f"{(found['probability'] >= _CONFIDENT).sum():,} of them with a probability of "
            f"{_CONFIDENT:.0%} or more. Subgroup {largest} {lead} "
            f"({sizes[largest]:,}), and is marked by {model.summary['description'][largest]}."
        ),
        source=f"{cohort.source if file else 'An example: made-up patients.'} {patient.source()}",
        cautions=[*cautions, *(cohorts.unused(cohort) if file else [])],
        reading=cohort.reading if file else None,
        figures={"Subgroups": shares, "Survival": figures.survival(largest)},
        tables={name: shown},
        downloads={name: full},
    )


_HEADINGS = {
    "ipss_m_score": "IPSS-M",
    "ipss_m_category": "Category",
    "eln_category": "ELN 2022",
}


def _cases(scores: pd.DataFrame) -> pd.Series:
    """The range of whichever score each patient has, where their gaps leave one."""
    cases = pd.Series("", scores.index, object)
    for score in ("ipss_m", "eln"):
        ends = scores.reindex(columns=[f"{score}_best", f"{score}_worst"]).dropna()
        cases[ends.index] = [f"{a} to {b}" if a != b else "no range" for a, b in ends.to_numpy()]
    return cases


def _scores(patients: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """IPSS-M for those with MDS or CMML and ELN 2022 for those with AML, and who has neither."""
    scores = pd.DataFrame(index=patients.index)
    if "diagnosis" not in patients:
        return scores, ["Add a diagnosis column, with MDS or AML, for IPSS-M and ELN 2022."]
    diagnosis = patients["diagnosis"].fillna("").astype(str)

    def says(pattern: str) -> pd.Series:
        return diagnosis.map(lambda text: bool(re.search(pattern, text, re.IGNORECASE)))

    # ICC's "MDS/AML" is MDS with 10% to 19% blasts, whereas "AML after MDS" is AML.
    is_aml = says(_AML) & ~says(r"mds\s*/\s*aml")
    is_mds = says(_MDS) & ~is_aml
    if is_mds.any():
        ipss = subgroups.ipss_m(patients[is_mds], units=cohorts.UNITS)
        scores = scores.join(ipss.add_prefix("ipss_m_"))
    if is_aml.any():
        scores = scores.join(subgroups.eln_2022(patients[is_aml]).add_prefix("eln_"))
    others = diagnosis[~is_aml & ~is_mds]
    if others.empty:
        return scores, []
    names = listed([quoted(text) if text else "empty" for text in others.unique()], most=5)
    return scores, [
        f"No score for {counted(len(others), 'patient')} whose diagnosis is {names}. "
        "IPSS-M is for MDS or CMML, and ELN 2022 for AML."
    ]
