"""The tab that classifies a table of patients."""

import pandas as pd

from hemaclone import subgroups, ui
from hemaclone.text import counted, listed, probability, quoted
from pages.examples import Data
from pages.subgroups import cohorts, figures, patient
from pages.uploads import Upload

_CONFIDENT = 0.8
_HEADINGS = {"ipss_m_score": "IPSS-M", "ipss_m_category": "Category", "eln_category": "ELN 2022"}


def _example() -> cohorts.Cohort:
    patients, _ = subgroups.patients.read(cohorts.template())
    return Data(patients, "An example: made-up patients.")


def many_patients(*, file: Upload[cohorts.Cohort]) -> ui.Result:
    """Classify everyone in a table, or the template's made-up patients until there is one."""
    model, cohort = subgroups.pretrained(), file.read() if file else _example()
    patients, clusters = cohort.content, list(model.mixture.clusters)
    found = model.classify(patients, units=subgroups.patients.UNITS)
    sizes = found["cluster"].value_counts().reindex(clusters, fill_value=0).astype(int)
    if not sizes.any():
        raise ValueError(f"{file.name} has no gene, karyotype or count that the subgroups use.")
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
        Probability=found["probability"].map(probability, na_action="ignore"),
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
        source=f"{cohort.source} {patient.source()}",
        cautions=[*cautions, *cohorts.unused(cohort)],
        reading=cohort.reading,
        figures={"Subgroups": shares, "Survival": figures.survival(largest)},
        tables={name: shown},
        downloads={name: full},
    )


def _cases(scores: pd.DataFrame) -> pd.Series:
    """The range of whichever score each patient has, where their gaps leave one."""
    cases = pd.Series("", scores.index, object)
    for score in ("ipss_m", "eln"):
        ends = scores.reindex(columns=[f"{score}_best", f"{score}_worst"]).dropna()
        cases[ends.index] = [f"{a} to {b}" if a != b else "no range" for a, b in ends.to_numpy()]
    return cases


def _scores(patients: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """IPSS-M for those with MDS or CMML and ELN 2022 for those with AML, and who has neither."""
    if "diagnosis" not in patients:
        return patients[[]], ["Add a diagnosis column, with MDS or AML, for IPSS-M and ELN 2022."]
    scores = subgroups.patients.scores(patients)
    others = patients["diagnosis"].drop(scores.index).fillna("")
    scores = scores.reindex(patients.index)
    if others.empty:
        return scores, []
    names = listed([quoted(text) if text else "empty" for text in others.unique()], most=5)
    return scores, [
        f"No score for {counted(len(others), 'patient')} whose diagnosis is {names}. "
        "IPSS-M is for MDS or CMML, and ELN 2022 for AML."
    ]
