import gc
import weakref

import pandas as pd
import panel as pn

from hemaclone import datasets, io, ui
from pages import examples, signatures
from pages.uploads import Chooser

FILE = io.Upload("mine.csv", b"1")


def chooser(reader, **options):
    return Chooser("File", "Help.", reader=reader, template=pd.DataFrame(), **options)


def test_a_file_is_read_again_only_when_it_or_an_answer_changes(choose):
    read = []

    def reader(file, sheet=None):
        read.append((file.content, sheet))

    def compute(file):
        file.read()
        file.read()
        return ui.Result("", "")

    control = chooser(reader, offers=[io.Question("sheet", choices=("Visits",))])
    tab = ui.Tab("Tab", compute, {"file": control})
    assert not control.get()
    tab.set(file=FILE)
    tab.set(file=FILE)
    choose(tab, "file", {"Sheet": "Visits"})
    tab.set(file=io.Upload("mine.csv", b"2"))
    assert read == [(b"1", None), (b"1", "Visits"), (b"2", None)]


def test_twins_share_an_upload_and_strangers_do_not():
    first = chooser(print)
    controls = first, chooser(print, twin=first), chooser(print)
    for control in controls:
        control.set(FILE)
    mine, twins, strangers = (control.get() for control in controls)
    assert mine is twins is not strangers


def test_going_back_to_the_example_forgets_the_file():
    control = chooser(lambda file, **options: pd.DataFrame())
    control.set(FILE)
    table = weakref.ref(control.get().read())
    assert table() is not None
    control.set(None)
    control.get()
    gc.collect()
    assert table() is None


def test_a_step_keeps_its_latest_answers():
    upload, asked = chooser(print).get(), []
    for value in (1, 2, 1, 3, 2, 1):
        upload.recall(asked.append, value, most=2)
    assert asked == [1, 2, 3, 1]


def test_a_hidden_tab_waits_and_catches_up_when_it_is_opened():
    size, asked = ui.Slider("Size", "Help.", values=[1, 2, 3], value=1), []

    def second(size):
        asked.append(size)
        return ui.Result("", "")

    first = ui.Tab("First", lambda size: ui.Result("", ""), {"size": size})
    page = ui.page("Page", first, ui.Tab("Second", second, {}, borrowed={"size": size}))
    [body] = page.select(pn.Tabs)
    for place in (1, 0, 1, 0):
        body.active = place
    size.set(2)
    size.set(3)
    assert asked == [1]
    body.active = 1
    assert asked == [1, 3]


def test_one_visitors_gene_sets_never_reach_another(monkeypatch):
    monkeypatch.setattr(datasets, "available", lambda name: False)
    mine, theirs = (signatures.tabs()[2] for _ in range(2))
    genes = "\t".join(signatures.inputs.matrix_template()["gene"][:40])
    mine.set(gene_sets=io.Upload("mine.gmt", f"secret\t\t{genes}\n".encode()))
    theirs.open()
    assert list(mine.result.tables["Gene sets"]["Gene set"]) == ["secret"]
    assert "secret" not in list(theirs.result.tables["Gene sets"]["Gene set"])


def test_an_example_is_published_only_once_every_cohort_is_fetched(monkeypatch):
    fetched = {"one"}
    monkeypatch.setattr(datasets, "available", fetched.__contains__)
    example = examples.example(
        ["one", "two"], published=("real people", list), simulated=("people", dict)
    )
    stand_in = example()
    assert stand_in is example() and (stand_in.content, stand_in.label) == ({}, " (simulated)")
    assert stand_in.source.startswith("An example: simulated people. Run 'hemaclone fetch'")
    fetched.add("two")
    assert (example().content, example().label) == ([], "")
