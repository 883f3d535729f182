"""The subgroups dashboard: a patient, a table of patients, the networks, and clustering afresh."""

from functools import lru_cache, partial

import panel as pn

from hemaclone import ui
from hemaclone.vocabulary import CYTOGENETIC_CLASSES
from pages.shared import SEXES
from pages.subgroups import classify, cohorts, networks, patient


def tabs() -> tuple[ui.Tab, ui.Tab, ui.Tab, ui.Tab]:
    """Make one visitor's tabs."""
    personal = {
        "diagnosis": ui.Choice(
            "Diagnosis",
            "Chooses the score, not the subgroup.",
            options={"MDS (IPSS-M)": "MDS", "AML (ELN 2022)": "AML", "Other (no score)": None},
        ),
        "genes": ui.Text(
            "Mutated genes",
            "Also 'no NPM1' if normal, 'NRAS?' if untested, and TP53 twice for two hits.",
            value="TP53, DNMT3A, NRAS?",
        ),
        "others_normal": ui.Choice(
            "Genes not listed were",
            "An untested gene is averaged over.",
            options={"Tested and normal": True, "Not tested": False},
        ),
        "karyotype": ui.Text(
            "Karyotype",
            "Every lesion, as 'del(5q), +8', or 'normal'. Empty means unknown.",
            value="del(5q), -7, del(17p)",
        ),
        "counts": ui.Boxes(
            "Cells in 10⁹/L, blasts in marrow. An empty box is averaged over.",
            labels=patient.COUNTS,
            value={"haemoglobin": "9.6", "platelets": "70", "wbc": "3.1", "blasts": "8"},
        ),
        "age": ui.Slider("Age (years)", "At diagnosis.", values=patient.AGES, value=72),
        "sex": ui.Choice("Sex", "Age and sex are adjusted for.", options=SEXES | {"Unknown": None}),
        "cytogenetics": ui.Choice(
            "IPSS-R cytogenetic class",
            "Only IPSS-M uses it.",
            options={"From the karyotype": None} | {name: name for name in CYTOGENETIC_CLASSES},
        ),
    }
    explored = {
        "cluster": ui.Menu("Subgroup", "Each has a network of its own."),
        "most": ui.Slider(
            "Variables shown",
            "The most frequent and most connected.",
            values=range(6, 31),
            value=18,
        ),
    }
    followed = "The template's columns, or some. Years and died add survival curves."
    refitted = {
        "n_clusters": ui.Slider("Clusters (K)", "The paper has 9.", values=range(1, 16), value=9),
        "edge_penalty": ui.Slider(
            "Edge penalty",
            "Higher gives sparser networks. The paper has 4.",
            values=[1, 2, 4, 8, 16, 32, 64, 256, 1024],
            value=4,
        ),
        "cluster": ui.Menu("Network of cluster", "Changing this needs no new fit."),
        "file": cohorts.chooser(followed, to_cluster=True),
    }
    table = cohorts.chooser(
        "A row per patient, and any of the template's columns. Write 0 for tested and normal: an "
        "empty cell or absent column is unknown. A diagnosis adds IPSS-M or ELN 2022."
    )
    one_patient = partial(patient.one_patient, findings=lru_cache(1)(patient.findings))
    tab = partial(ui.Tab, remember=True)
    return (
        tab("One patient", one_patient, personal, working="Classifying…"),
        tab("Classify a table", classify.many_patients, {"file": table}, working="Classifying…"),
        tab("Networks", networks.explore, explored, working="Drawing…"),
        tab("Re-cluster", networks.recluster, refitted, working="Clustering…", counts_steps=True),
    )


def page() -> pn.Column:
    """Make one visitor's dashboard."""
    return ui.page("Myeloid subgroups", *tabs())
