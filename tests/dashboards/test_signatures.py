import pandas as pd
import pytest

from hemaclone import datasets, io, signatures
from hemaclone.ui import theme
from pages import signatures as dashboard
from pages.signatures import inputs


@pytest.fixture
def tabs(monkeypatch):
    monkeypatch.setattr(datasets, "available", lambda name: False)
    return dashboard.tabs()


def upload(table, name="mine.csv"):
    return io.Upload(name, io.table_bytes(table, "csv"))


def answered(tab, **values):
    tab.set(**values)
    assert tab.error is None
    return tab.result


def test_without_data_every_tab_answers_on_patients_labelled_as_simulated(tabs):
    first, survival, genes = map(answered, tabs)
    assert "leaves 30 unclassified" in first.answer
    assert "log-rank p" in survival.answer
    assert "fragile" in survival.cautions[0]
    assert genes.tables["Gene sets"]["Gene set"][0] == "Simulated HSC programme"
    for result in first, survival, genes:
        assert "simulated patients, which say nothing" in result.source
        assert all("simulated" in theme.frame_of(f).title for f in result.figures.values())


def test_the_fetched_example_is_bullinger_with_a_refit(data_dir):
    first, survival, _ = map(answered, dashboard.tabs())
    assert "Of 116 samples" in first.answer
    assert "refitted" in first.cautions[0]
    assert "116 patients, 67 deaths" in survival.source


def test_sliders_change_the_answer_and_read_nothing_again(tabs, monkeypatch):
    first, survival, genes = tabs
    before = answered(genes).source
    monkeypatch.setattr(signatures, "pretrained", None)
    assert "leaves 60 unclassified" in answered(first, unclassified=0.3).answer
    assert survival.result is None  # a hidden tab waits
    assert answered(survival).tables["Subtypes"]["Patients"].iloc[-1] == 60
    assert answered(genes, cutoff=0.95).source != before


def test_the_templates_work_as_they_stand(tabs):
    first, survival, genes = tabs
    assert "Of 24 samples" in answered(first, matrix=upload(inputs.matrix_template())).answer
    assert "Choose a clinical table" in answered(survival).answer
    followed = answered(survival, clinical=upload(inputs.clinical_template()))
    assert "24 patients" in followed.source
    assert "Enrichment" not in answered(genes).figures
    ranked = answered(genes, gene_sets=upload(inputs.gene_set_template()), subtype="MEP")
    assert ranked.tables["Gene sets"]["Genes"].eq(40).sum() == 3
    unrelated = answered(genes, gene_sets=io.Upload("few.gmt", b"few\t\tGATA1\tKLF1\n"))
    assert list(unrelated.figures) == ["Volcano"]
    assert "No gene set has" in unrelated.cautions[-1]


def test_a_small_batch_needs_a_reference_and_then_keeps_its_probabilities(tabs):
    first, matrix = tabs[0], inputs.matrix_template()
    whole = answered(first, matrix=upload(matrix)).downloads["Each sample"]
    first.set(matrix=upload(matrix.iloc[:, :3]))
    assert "Add a reference cohort" in first.error
    alone = answered(first, reference=upload(matrix, "others.csv")).downloads["Each sample"]
    assert alone["HSC"].tolist() == pytest.approx(whole["HSC"][:2].tolist())
    assert alone["subtype"].tolist() == whole["subtype"][:2].tolist()


@pytest.mark.filterwarnings("ignore::hemaclone.uncertainty.DoubtfulResultWarning")
def test_probes_are_mapped_and_gaps_are_named(tabs):
    matrix = inputs.matrix_template()
    mapping = inputs.MAPPING.reindex(matrix.index).assign(
        probe=[f"{1000 + row}_at" for row in matrix.index], symbol=matrix["gene"]
    )
    matrix.loc[:150, "simulated-2"] = matrix.loc[3, "simulated-5"] = None
    probes = upload(matrix.assign(gene=mapping["probe"]))
    result = answered(tabs[0], matrix=probes, mapping=upload(mapping, "map.csv"))
    assert "'simulated-2' has no label" in result.cautions[-2]
    assert "'simulated-5' lacks some" in result.cautions[-1]


def test_the_mapping_and_the_clinical_table_each_have_their_own_menus(choose):
    matrix, clinical = inputs.matrix_template(), inputs.clinical_template()
    probes = [f"{200_000 + n}_at" for n in range(len(matrix))]
    tables = {
        "matrix": matrix.assign(gene=probes),
        "mapping": pd.DataFrame({"spot": probes, "length": 60, "locus": matrix["gene"]}),
        "clinical": clinical.assign(event=clinical["event"] + 1),
    }
    tab = dashboard.tabs()[1]
    tab.set(**{n: io.Upload(f"{n}.csv", io.table_bytes(t, "csv")) for n, t in tables.items()})
    choose(tab, "mapping", {"Column for symbol": "locus"})
    choose(tab, "clinical", {"In event, '1' means": "alive", "In event, '2' means": "dead"})
    assert tab.error is None and f"{clinical['event'].sum():.0f} deaths" in tab.result.source
