import pandas as pd
import pytest

from hemaclone import datasets, io, subgroups
from hemaclone.subgroups import ipss
from hemaclone.subgroups.myeloid.cohort import CYTOGENETICS, GENES
from pages import subgroups as dashboard
from pages.subgroups import cohorts

COUNTS = {"haemoglobin": 9.6, "platelets": 70, "wbc": 3.1, "blasts": 8}


@pytest.fixture(autouse=True)
def nothing_fetched(monkeypatch):
    monkeypatch.setattr(datasets, "available", lambda name: False)


def opened(position, **values):
    tab = dashboard.tabs()[position]
    tab.set(**values)
    return tab


def upload(table, **options):
    return io.Upload("mine.csv", table.to_csv(index=False, **options).encode())


def chances(tab):
    [table] = tab.result.downloads.values()
    return table.sort_values("Subgroup")["Probability"].tolist()


def expected(row):
    model = subgroups.pretrained()
    found = model.classify(pd.DataFrame([{"age": 72, "sex": "male"} | row]))
    return pytest.approx(found[list(model.mixture.clusters)].iloc[0].tolist())


def test_the_worked_example_agrees_with_the_library():
    tab = opened(0)
    known = dict.fromkeys(["TP53", "DNMT3A", "del5q", "del7_7q", "del17_17p", "complex"], 1)
    known |= COUNTS | {"NRAS": None}
    assert chances(tab) == expected(dict.fromkeys(GENES + CYTOGENETICS, 0) | known)
    row = dict.fromkeys(ipss.INPUTS, 0) | known | {"cyto_ipssr": "Poor", "TP53mut": 1}
    score = subgroups.ipss_m(pd.DataFrame([row])).iloc[0]
    assert f"IPSS-M is {score['score']:.2f}, {score['category']}" in tab.result.answer
    assert f"best case {score['best']:.2f}, worst {score['worst']:.2f}" in tab.result.answer
    assert "taken as tested and normal" in tab.result.source


def test_what_is_left_empty_is_unknown():
    tab = opened(0, genes="TP53, no NPM1", others_normal=False, karyotype="", counts={})
    assert chances(tab) == expected({"TP53": 1, "NPM1": 0})
    assert "taken as not tested" in tab.result.source
    assert "IPSS-M is undecided (best case" in tab.result.answer
    assert "averaged over: haemoglobin" in tab.result.cautions[0]


@pytest.mark.parametrize(
    ("genes", "karyotype", "words"),
    [
        ("npm1", "46,XY", "favourable (NPM1 without FLT3-ITD)."),
        ("NPM1; flt3 itd", "normal", "intermediate (NPM1 with FLT3-ITD)."),
        ("NPM1, FLT3", "normal", "best case favourable, worst intermediate"),
        ("NPM1, FLT3-ITD?", "normal", "best case favourable, worst intermediate"),
        ("", "+8, -Y, other", "adverse (complex karyotype)"),
        ("", "−7", "adverse (-7)"),
        ("", "t(15;17)", "gives no class"),
    ],
)
def test_eln_follows_what_is_typed(genes, karyotype, words):
    assert words in opened(0, diagnosis="AML", genes=genes, karyotype=karyotype).result.answer


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"genes": "DNMT3"}, "Did you mean DNMT3A?"),
        ({"genes": "NPM1, no NPM1"}, "listed in two ways"),
        ({"karyotype": "-28"}, "Cannot read '-28'"),
        ({"karyotype": "[20]"}, "Cannot read '[20]'"),
        ({"karyotype": "46,X"}, "Cannot read '46,X'"),
        ({"karyotype": "47,XY"}, "do not make 47 chromosomes"),
        ({"karyotype": "47,XY,+8/45,XY,-z"}, "Cannot read '-z'"),
        ({"karyotype": "46,XY,del(5)(z13)"}, "Cannot read 'del(5)(z13)'"),
        ({"counts": {"blasts": "140"}}, "Blasts (%): '140' is out of range"),
        ({"genes": "", "others_normal": False, "karyotype": "", "counts": {}}, "no subgroup"),
    ],
)
def test_a_bad_entry_is_named(values, words):
    assert words in opened(0, **values).error


def test_a_table_gets_the_score_that_each_diagnosis_asks_for():
    table = cohorts.template().assign(
        person=["<b>a</b>", "007", "c", "d"], diagnosis=["mds-eb1", "AML", "ET", "AML after MDS"]
    )
    tab = opened(1, file=upload(table.rename(columns=str.upper), sep=";", decimal=","))
    [full] = tab.result.downloads.values()
    assert full["person"].tolist() == table["person"].tolist()
    assert full["cluster"].tolist() == subgroups.pretrained().classify(table)["cluster"].tolist()
    assert full["ipss_m_score"].notna().tolist() == [True, False, False, False]
    assert full["eln_category"].notna().tolist() == [False, True, False, True]
    assert "'ET'" in tab.result.cautions[0]


def test_an_old_symbol_works_typed_and_uploaded():
    assert chances(opened(0, genes="MLL3")) == chances(opened(0, genes="KMT2C"))
    assert chances(opened(0, genes="MLL3")) != chances(opened(0, genes=""))
    tabs = [opened(1, file=upload(pd.DataFrame({gene: [1, 0]}))) for gene in ("MLL3", "KMT2C")]
    [old], [new] = (tab.result.downloads.values() for tab in tabs)
    pd.testing.assert_frame_equal(old, new)


def test_a_bare_table_is_classified_and_its_gaps_are_named():
    tab = opened(1, file=upload(pd.DataFrame({"NPM1": [1, 0], "TP35": [0, 1]})))
    assert "Classified 2 patients" in tab.result.answer
    assert "Did not use 'TP35'." in tab.result.cautions


def test_each_network_is_the_shipped_one():
    mixture, tab = subgroups.pretrained().mixture, opened(2)
    last = mixture.clusters[-1]
    tab.set(cluster=str(last))
    assert len(tab.result.tables["Edges"]) == (mixture.edges["cluster"] == last).sum()
    assert "simulated" in tab.result.source


def test_an_upload_is_reclustered_once_and_loses_nobody():
    table = subgroups.pretrained().simulate(200)[["person", "age", *GENES[:12], "years", "died"]]
    table.loc[:4, GENES[0]] = None
    tab = opened(3, file=upload(table), n_clusters=2)
    assert "200 patients fall into 2 clusters" in tab.result.answer
    assert any("Fitted on the 195" in caution for caution in tab.result.cautions)
    assert list(tab.result.figures) == ["Network", "Survival"]

    steps = []
    values = tab.values | {"progress": lambda *step: steps.append(step)}
    tab.compute(**values | {"cluster": "2"})
    assert not steps
    tab.compute(**values | {"edge_penalty": 1024})
    assert steps[-1][0] == steps[-1][1]


def test_a_column_for_the_diagnosis_or_a_count_can_be_added_with_menus(choose):
    tab, table = dashboard.tabs()[1], cohorts.template()
    tab.set(file=upload(table))
    expected = tab.result.downloads["Each patient"]
    tab.set(file=upload(table.rename(columns={"diagnosis": "Label", "platelets": "Cells"})))
    for field, header in (("diagnosis", "Label"), ("platelets", "Cells")):
        choose(tab, "file", {"Add a column for": field, f"Column for {field}": header})
    assert tab.result.downloads["Each patient"].equals(expected)
