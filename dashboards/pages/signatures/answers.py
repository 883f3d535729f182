"""The three tabs' answers. Each takes the first tab's ``matrix``, and its other ``files``."""

from typing import Any

import pandas as pd

from hemaclone import io, signatures, ui
from hemaclone.signatures import UNCLASSIFIED, plots, rows_for
from hemaclone.text import counted, listed, probability, quoted
from pages.shared import picked
from pages.signatures import inputs
from pages.signatures.inputs import Cohort
from pages.uploads import Upload

FRAGILE = (
    "This result is fragile. At the paper's 15% it is not significant in Bullinger's cohort, and "
    "other reasonable settings of the classifier reverse it. Trying shares until p is small "
    "proves nothing."
)
_GENE_Q = 0.001  # the paper's
_SET_Q = 0.05
_FEWEST_COMPARED = 3


def subtypes(*, unclassified: float, matrix: Upload[Cohort], **files: Any) -> ui.Result:
    """Label each sample, and show the probabilities and the genes that gave them."""
    cohort = inputs.load(matrix, **files)
    classifier, simulated = cohort.classifier, cohort.simulated
    signature = matrix.recall(_signature, cohort)
    assigned = classifier.classify(signature, unclassified=unclassified)
    counts, top = assigned["subtype"].value_counts(), assigned[list(classifier.classes)].max(axis=1)
    likes = listed([f"{counts[name]:,} {name}-like" for name in classifier.classes])
    answer = f"Of {counted(len(assigned), 'sample')}, the classifier calls {likes}."
    if counts[UNCLASSIFIED]:
        surest = probability(top[assigned["subtype"] == UNCLASSIFIED].max())
        answer += (
            f" It leaves {counts[UNCLASSIFIED]:,} unclassified (UC), whose highest probability "
            f"is {surest}."
        )
    full = assigned.reset_index()
    shown = full[["sample", "subtype"]].rename(columns=str.capitalize)
    return ui.Result(
        answer=answer,
        source=(
            f"{cohort.source} HSC: stem cell. GMP: granulocyte-monocyte progenitor. MEP: "
            "megakaryocyte-erythroid progenitor. A label is relative to the cohort."
        ),
        cautions=[*cohort.cautions, *_gaps(signature, assigned)],
        reading=cohort.reading,
        figures={
            "Probabilities": plots.triangle(assigned, simulated=simulated),
            "Heat map": plots.heat_map(classifier, signature, assigned, simulated=simulated),
        },
        tables={
            "Each sample": shown.join(
                full[list(classifier.classes)].map(probability, na_action="ignore")
            ),
            "Signature": classifier.coefficients.rename_axis("Gene").reset_index(),
        },
        downloads={"Each sample": full},
    )


def survival(
    *, unclassified: float, clinical: Upload[pd.DataFrame], matrix: Upload[Cohort], **files: Any
) -> ui.Result:
    """Compare the subtypes' survival."""
    cohort = inputs.load(matrix, **files)
    table, source, simulated = cohort.clinical, cohort.source, cohort.simulated
    if clinical:
        table = clinical.read()
        source += f" Follow-up from {clinical.name}."
    if table is None:
        return ui.Result("Choose a clinical table to compare these samples' survival.", source)
    signature = matrix.recall(_signature, cohort)
    labels = cohort.classifier.classify(signature, unclassified=unclassified)["subtype"]
    outcome = signatures.survival_by_subtype(labels, table)
    ratios, people, p = outcome.univariate, len(outcome.people), outcome.log_rank.p
    answer = "They all have one subtype, so there is nothing to compare."
    if outcome.log_rank.df:
        verdict = "differs" if p < 0.05 else "does not clearly differ"
        answer = f"Survival {verdict} between the subtypes (log-rank p = {p:.2g})."
    if phrases := [
        f"{row.hazard_ratio:.2f} for {row.level} (95% interval {row.lower:.2f} to {row.upper:.2f})"
        for row in ratios.dropna(subset="hazard_ratio").itertuples()
        if row.level != UNCLASSIFIED
    ]:
        answer += f" Against {ratios['reference'].iloc[0]}, the hazard ratio is {listed(phrases)}."
    cautions = [FRAGILE]
    if people < max(len(labels), len(table)):
        cautions.append(
            f"Only {people:,} have a subtype, a time and an outcome, of "
            f"{counted(len(labels), 'sample')} and {counted(len(table), 'clinical row')}."
        )
    headers = {"subtype": "Subtype", "n": "Patients", "events": "Deaths", "median": "Median years"}
    terms = {"level": "Subtype", "hazard_ratio": "Hazard ratio", "lower": "From", "upper": "To"}
    return ui.Result(
        answer=answer,
        source=(
            f"{source} {counted(people, 'patient')}, "
            f"{counted(outcome.counts['events'].sum(), 'death')}. Not adjusted for age or risk."
        ),
        cautions=cautions,
        reading=io.reading(table) if clinical else None,
        figures={
            "Survival": plots.survival(outcome, simulated=simulated),
            "Hazard ratios": plots.hazard_ratios(ratios, simulated=simulated),
        },
        tables={
            "Subtypes": outcome.counts.rename(columns=headers),
            "Cox model": ratios[[*terms, "p"]].rename(columns=terms),
        },
        downloads={"Cox model": ratios},
    )


def genes(
    *,
    cutoff: float,
    subtype: str | None,
    ranked: bool,
    gene_sets: Upload[Any],
    matrix: Upload[Cohort],
    **files: Any,
) -> ui.Result:
    """Set each subtype's surest samples against the others', by gene and by gene set."""
    cohort = inputs.load(matrix, **files)
    compared = matrix.recall(_Comparison, cohort, cutoff, most=4)
    labels, differential = compared.labels, compared.differential
    names = [str(name) for name in differential["subtype"].unique()]
    chosen = picked(subtype, names)
    own = differential[differential["subtype"] == chosen].sort_values("p")
    changes, inside = own["log_fold_change"][own["q"] <= _GENE_Q], int((labels == chosen).sum())
    answer = (
        f"In {counted(inside, f'{chosen}-like sample')} against {len(labels) - inside:,} others, "
        f"{(changes > 0).sum():,} of {len(own):,} genes are higher and {(changes < 0).sum():,} "
        f"lower (q ≤ {_GENE_Q})."
    )
    volcano = plots.volcano(differential, chosen, q=_GENE_Q, simulated=cohort.simulated)
    headers = {"gene": "Gene", "log_fold_change": "Log2 fold change", "p": "p", "q": "q"}
    figures, tables = {"Volcano": volcano}, {"Genes": own[[*headers]].rename(columns=headers)}
    downloads = {"Genes": differential}
    sets, origin = inputs.gene_sets(gene_sets, cohort.simulated)
    cautions = ["The labels came from these genes, so this describes them and validates nothing."]
    enriched = None
    if sets is not None:
        try:
            enriched = matrix.recall(_enriched, compared, gene_sets, ranked, most=8)
        except io.InputError as error:  # a small panel fits no set, but still has its volcano
            cautions.append(str(error.at(question=None)))
    if enriched is not None:
        mine = enriched[enriched["subtype"] == chosen].sort_values(["q", "p"])
        answer += (
            f" Of {counted(len(mine), 'gene set')}, {(mine['q'] <= _SET_Q).sum():,} stand out "
            f"for {chosen} (q ≤ {_SET_Q})."
        )
        measure = {"nes": "NES"} if ranked else {"overlap": "Hits"}
        headers = {"gene_set": "Gene set", "size": "Genes", **measure, "q": "q"}
        figures["Enrichment"] = plots.enrichment(enriched, simulated=cohort.simulated)
        mine["gene_set"] = mine["gene_set"].str.removeprefix("HALLMARK_").str.replace("_", " ")
        tables["Gene sets"] = mine[[*headers]].rename(columns=headers)
        downloads["Gene sets"] = enriched
    return ui.Result(
        answer=answer,
        source=(
            f"{cohort.source} {len(labels):,} of {cohort.expression.shape[1]:,} samples reach "
            f"the cut-off. A q-value is a false discovery rate. {origin}"
        ),
        cautions=cautions,
        figures=figures,
        tables={name: table.reset_index(drop=True) for name, table in tables.items()},
        downloads=downloads,
        menus={"subtype": (names, chosen)},
    )


def _signature(cohort: Cohort) -> pd.DataFrame:
    """The only rows that a label depends on."""
    return rows_for(cohort.classifier.genes, cohort.expression)


def _gaps(signature: pd.DataFrame, assigned: pd.DataFrame) -> list[str]:
    # From the tables, not the classifier's warnings, which all visitors' threads would share.
    unlabelled = assigned["best"].isna().to_numpy()
    findings = {
        "has no label: too much of its signature is missing, or far from the cohort's": unlabelled,
        "lacks some signature values, which count as the cohort's median": ~unlabelled
        & signature.isna().any().to_numpy(),
    }
    lines = [
        f"{'Each of ' * int(which.sum() > 1)}"
        f"{listed([*map(quoted, assigned.index[which])], most=3)} {finding}."
        for finding, which in findings.items()
        if which.any()
    ]
    if unlabelled.all():
        raise ValueError(f"{lines[0]} Check that the files are on one scale, from one platform.")
    return lines


class _Comparison:
    """The samples that reach a cut-off, and each subtype's genes against the rest."""

    def __init__(self, cohort: Cohort, cutoff: float) -> None:
        labels = cohort.classifier.classify(_signature(cohort), cutoff=cutoff)["subtype"].dropna()
        labels = labels[labels != UNCLASSIFIED]
        if labels.nunique() < 2 or len(labels) < _FEWEST_COMPARED:
            raise ValueError(
                f"A comparison needs {_FEWEST_COMPARED} samples and two subtypes, and a cut-off "
                f"of {cutoff:g} leaves {len(labels):,} and {labels.nunique()}. Lower it, or add "
                "samples."
            )
        self.labels, self.simulated = labels, cohort.simulated
        self.differential = signatures.moderated_t(cohort.expression[labels.index], labels)


def _enriched(compared: _Comparison, gene_sets: Upload[Any], ranked: bool) -> pd.DataFrame:
    sets, _ = inputs.gene_sets(gene_sets, compared.simulated)
    if ranked:
        return signatures.gsea(compared.differential, sets, rng=0)
    return signatures.over_representation(compared.differential, sets, q=_GENE_Q)
