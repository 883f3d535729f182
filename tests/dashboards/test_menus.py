"""A file's questions, answered as a visitor would answer them."""

import re
from io import BytesIO

import pandas as pd
import panel as pn
import pytest

from hemaclone import io, ui
from pages import fitness, menus, mpn
from pages.uploads import Chooser

pytestmark = pytest.mark.filterwarnings("ignore::hemaclone.io.SetAsideWarning")

ODD = "<img src=x onerror=alert(1)>{0}"
FIELDS = [io.Number("size", required=True), io.common.AGE, io.common.SEX, io.common.VAF]


def table_tab(content, *, fit=lambda table: None, name="mine.csv", **chooser):
    def compute(file):
        fit(table := file.read())
        return ui.Result("Read.", "", tables={"Table": table})

    chooser.setdefault("reader", lambda file, **options: io.read_table(file, FIELDS, **options))
    control = Chooser("File", "Help.", template=pd.DataFrame(), **chooser)
    tab = ui.Tab("Tab", compute, {"file": control})
    tab.set(file=io.Upload(name, content))
    return tab


def labels(tab):
    return list(tab.controls["file"].card.menus)


def shown(tab):
    panes = tab.controls["file"].card.view.select(pn.pane.HTML)
    return "".join(pane.object for pane in panes if pane.visible)


def column(tab, name):
    return list(tab.result.tables["Table"][name])


def test_the_advice_works_when_followed(choose):
    tab = mpn.tabs()[1]
    tab.set(file=io.Upload("odd.csv", b"when,vaf\n34,0.2\n63,0.3\n37,0.08\n"))
    choose(tab, "file", {re.search("hoose from the menu “(.+?)”", tab.error)[1]: "when"})
    assert tab.error is None and "3 patients" in tab.result.source


def test_one_question_brings_the_next_and_answers_stay_until_the_file_changes(choose):
    tab = table_tab(b"Our title\n\na,b,sex\n7,8,1\n9,10,2\n")
    assert labels(tab) == ["Column for size"]
    assert "<th class=quiet>4<td>7<td>8<td>1" in shown(tab)
    choose(tab, "file", {"Column for size": "a"})
    codes = ["In sex, '1' means", "In sex, '2' means"]
    assert labels(tab) == ["Column for size", *codes]
    choose(tab, "file", dict(zip(codes, ["female", "male"], strict=True)))
    assert tab.error is None and column(tab, "sex") == ["female", "male"]
    assert labels(tab) == ["Column for size", *codes] and "<table>" not in shown(tab)
    choose(tab, "file", {"Column for size": "b"})
    assert column(tab, "size") == [8, 10] and column(tab, "sex") == ["female", "male"]
    tab.set(file=io.Upload("next.csv", b"a,b\n1,2\n"))
    assert labels(tab) == ["Column for size"] and "next.csv" in tab.error


def test_half_a_coding_is_never_used(choose):
    given = []

    def reader(file, units=None):
        given.append(units)
        if not units:
            question = io.Question("units", "event", ("alive", "dead"), codes=("0", "1"))
            raise io.InputError("Which is which?", question=question)
        return pd.DataFrame()

    tab = table_tab(b"", reader=reader)
    choose(tab, "file", {"In event, '1' means": "alive", "In event, '0' means": "dead"})
    assert given == [None, {"event": "0=dead, 1=alive"}]


def test_only_the_codes_in_doubt_are_asked(choose):
    tab = table_tab(b"size,sex\n1,Male\n2,x\n")
    assert labels(tab) == ["In sex, 'x' means"]
    choose(tab, "file", {"In sex, 'x' means": "female"})
    assert column(tab, "sex") == ["male", "female"]


def test_a_clean_file_shows_no_menu_but_all_can_be_changed(choose):
    tab = table_tab(b"size,vaf,other,when\n1,12,0.5,600\n2,30,0.2,720\n")
    assert tab.error is None and labels(tab) == [] and "<table>" not in shown(tab)
    choose(tab, "file", {"Unit of VAF": "percent"})
    assert column(tab, "vaf") == [0.12, 0.3] and "<table>" in shown(tab)
    choose(tab, "file", {"Column for VAF": "other"})  # the unit was said of the old column
    assert column(tab, "vaf") == [0.5, 0.2]
    choose(tab, "file", {"Column for VAF": menus.NO_COLUMN})
    assert "VAF" not in tab.result.tables["Table"] and column(tab, "other") == [0.5, 0.2]
    choose(tab, "file", {menus.ANOTHER: "age", "Column for age": "when", "Unit of age": "months"})
    assert column(tab, "age") == [50, 60]


def test_sheets_are_shown_and_a_new_one_clears_the_other_answers(choose):
    book = BytesIO()
    with pd.ExcelWriter(book) as writer:
        for name, header in (("One", "a"), ("Two", "b")):
            table = pd.DataFrame({"age": [50], "sex": "male", header: ord(header)})
            table.to_excel(writer, sheet_name=name, index=False)
    tab = table_tab(book.getvalue(), name="mine.xlsx")
    assert "“Sheet”" in tab.error and shown(tab).count("<table>") == 2
    choose(tab, "file", {"Sheet": "One", "Column for size": "a"})
    choose(tab, "file", {"Sheet": "Two"})
    assert "no column for size" in tab.error
    choose(tab, "file", {"Column for size": "b"})
    assert column(tab, "size") == [ord("b")]


def test_a_question_from_the_fit_offers_the_files_own_columns(choose):
    def fit(table):
        io.read_table(table[table.columns.intersection(["size", "age"])], [required])

    required = io.Number("age", required=True)
    tab = table_tab(b"size,when\n1,50\n", fit=fit)
    choose(tab, "file", {"Column for age": "when"})
    assert tab.error is None and column(tab, "age") == [50]


def test_a_note_names_a_menu_and_brings_it_up(choose):
    def reader(file, scale=None):
        note = scale or f"To be sure, {io.Question('scale', choices=('log', 'linear'))}."
        return pd.DataFrame({"note": [note]})

    tab = table_tab(b"", reader=reader)
    assert column(tab, "note") == ["To be sure, choose from the menu “Scale”."]
    assert str(io.Question("scale", choices=("log",))) == "pass scale='log'"
    choose(tab, "file", {"Scale": "log"})
    assert column(tab, "note") == ["log"]


def test_a_warning_stands_beside_the_menu_that_settles_it(choose):
    def reader(file, **options):
        table = io.Table(file, FIELDS, **options)
        if not table.names(io.common.AGE):
            table.warn(table.lacks(io.common.AGE))
        return table.finish(table.take_all(FIELDS))

    tab = table_tab(b"size,when\n1,50\n", reader=reader)
    assert tab.error is None and "choose from the menu “Column for age”" in shown(tab)
    choose(tab, "file", {"Column for age": "when"})
    assert column(tab, "age") == [50] and "caution" not in shown(tab)


@pytest.mark.parametrize(
    ("question", "advice"),
    [
        (io.Question("mapping", example="platform.txt"), "Choose a file under “Probes”."),
        (io.Question("penalty"), "In a notebook, change penalty=."),
        (io.Question("sheet", choices=("A",)), "In a notebook, pass sheet='A'."),
    ],
)
def test_a_question_that_has_no_menu_says_where_to_go(question, advice):
    def reader(file):
        raise io.InputError("It is unclear.", question=question)

    tab = table_tab(b"", reader=reader, labels={"mapping": "Probes"}, without=["sheet"])
    assert tab.error == f"It is unclear. {advice}" and labels(tab) == []


def test_the_users_text_stays_text_in_the_preview(choose):
    tab = table_tab(f"{ODD},b\n1,{ODD}\n".encode(), name=f"{ODD}.csv")
    assert "<img" not in shown(tab) and shown(tab).count("&lt;img") == 3
    choose(tab, "file", {"Column for size": ODD})
    assert column(tab, "size") == [1]


def test_the_second_tab_keeps_the_answers_for_the_same_file(choose):
    file = io.Upload(
        "mine.csv", io.table_bytes(fitness.TEMPLATE.rename(columns={"age": "x"}), "csv")
    )
    one, cohort = fitness.tabs()
    one.set(file=file)
    choose(one, "file", {"Column for age": "x"})
    cohort.set(file=file)
    assert cohort.error is None and labels(cohort) == ["Column for age"]


def test_the_ukctocs_calls_reach_each_womans_trajectories_by_menus_alone(choose, data_dir):
    files = sorted(data_dir.glob("ukctocs/*variants_calls*.csv"))
    if not files:
        pytest.skip("the UKCTOCS calls are not among the published cohorts here")
    tab, published = fitness.tabs()[0], pd.read_csv(files[0])
    tab.set(file=io.Upload("calls.csv", files[0].read_bytes()))
    for answer in ("age_sample_taken", "C92_002 in C92_002_s1"):
        choose(tab, "file", {re.search("hoose from the menu “(.+?)”", tab.error)[1]: answer})
    assert tab.error is None

    women = published["sample name"].str.rpartition("_")[0]
    is_chromosomal = published["AA_change"].isna() & published["start"].isna()
    left_out = tab.result.tables["Rows left out of your file"]
    assert (
        list(left_out["Row"]) == list(published.index[is_chromosomal] + 2) and len(left_out) == 38
    )
    assert left_out["Reason"].str.contains("chromosome").all()
    assert set(tab.controls["person"].widget.options) == set(women[~is_chromosomal])
    for woman in ("C92_002", women[~is_chromosomal].iloc[-1]):
        tab.set(person=woman)
        clones = tab.result.downloads["Variants, with 90% intervals"]
        theirs = published[(women == woman) & ~is_chromosomal]
        # A variant with no row at a visit was read there too, as below the calling limit.
        assert set(clones["visits"]) == {theirs["sample name"].nunique()}
        assert len(clones) == len(theirs.drop_duplicates(["gene", "AA_change"]))
        assert list(tab.result.figures) == ["Tree", "Trajectories"]
