"""The person dashboard: one person's visits, typed or uploaded, with every finding about them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import pandas as pd
import panel as pn

from hemaclone import combined, io, ui
from hemaclone.text import listed, quoted
from pages import family
from pages.shared import (
    CHRS_COUNTS,
    SEXES,
    SMALL_LIMIT,
    depth_slider,
    filled,
    picked,
    read_box,
    read_form,
)
from pages.uploads import Chooser, Upload

# `combined.example_person` as it is typed. Calling that would load numba before the page is shown.
EXAMPLE: dict[str, Any] = {
    "visits": (
        "66: SRSF2 P95H 1.2%, DNMT3A R882H 4%\n"
        "69: SRSF2 P95H 3.1%, DNMT3A R882H 4.6%\n"
        "72: SRSF2 P95H 7%, DNMT3A R882H 5%"
    ),
    "sex": "male",
    "details": {
        "haemoglobin": "13.8",
        "platelets": "190",
        "neutrophils": "3.1",
        "rdw": "15.2",
        "mcv": "94",
    },
    "past_depth": 2000,
}
_BLANK: dict[str, Any] = {"visits": "", "sex": None, "details": {}, "past_depth": 1000}
_DETAILS = {"age": "Age today", **CHRS_COUNTS}
_YEARS = range(1, 21)
_MADE_UP = "An example: a made-up person."
_LINE = "72: SRSF2 P95H 7%, DNMT3A R882H 5%"
# By fit, so that a visitor's forecast goes when their fit does.
_forecasts: WeakKeyDictionary[combined.Assessment, tuple[combined.Assessment, dict[str, Any]]] = (
    WeakKeyDictionary()
)
_trees: WeakKeyDictionary[combined.Assessment, dict[int, Any]] = WeakKeyDictionary()  # by years


def typed(
    assess: Callable[..., combined.Assessment],
    *,
    name: str | None,
    visits: str | None,
    sex: str | None,
    details: dict[str, str],
    past_depth: float,
    **future: Any,
) -> ui.Result:
    """Show every finding about the person as typed."""
    if visits is None:
        return ui.Result(
            f"Type a line for each visit, such as {_LINE}",
            source="If sequencing found no variant, type 72: none",
        )
    made_up = visits == EXAMPLE["visits"]
    if made_up and not name and details == EXAMPLE["details"]:
        assess = _assess_example
    name = name or ("made-up" if made_up else "unnamed")
    page = assess(name, visits, sex, tuple(details.items()), past_depth)
    counts = {key: text for key, text in details.items() if key in CHRS_COUNTS}
    left_over = not made_up and counts == EXAMPLE["details"]
    lines = "; ".join(filter(None, map(str.strip, visits.splitlines())))
    return _result(
        page,
        f"{_MADE_UP if made_up else 'As typed.'} At age {lines} ({past_depth:,.0f} reads each).",
        ["The blood counts are still the example's. Replace or delete them."] * left_over,
        **future,
    )


def _assess_typed(
    name: str, visits: str, sex: str | None, details: Sequence[tuple[str, str]], depth: float
) -> combined.Assessment:
    calls = read_box("Visits", io.read_visits, visits)
    about = read_form(io.read_people, {"person": "1", **dict(details)}, _DETAILS)
    known = about.drop(columns="person").iloc[0].to_dict() if details else {}
    if calls.empty:
        known.setdefault("age", max(calls.attrs["ages"]))
    return combined.assess(calls, {"sex": sex, **known}, person=name, depth=depth, years=1)


_assess_example = lru_cache(8)(_assess_typed)  # nothing here is a visitor's, so all may share it


class Everyone:
    """The people of both files, or else the made-up one."""

    def __init__(self, calls: pd.DataFrame, about: pd.DataFrame | None) -> None:
        self.calls, self.about = calls, about
        self.reading = io.Reading.of(calls)
        named = [
            table["person"] for table in (calls, about) if table is not None and "person" in table
        ]
        self.names = list(dict.fromkeys(n for names in named for n in names.dropna())) or [
            "unnamed"
        ]

    def assess(self, person: str, depth: float) -> combined.Assessment:
        return combined.assess(self.calls, self.about, person=person, depth=depth, years=1)


def _read(variants: io.Upload, people: Upload[pd.DataFrame], **options: Any) -> Everyone:
    calls = io.read_variants(
        variants, require=["gene", "vaf"], keep_others=True, cell_fractions=True, **options
    )
    return Everyone(calls, people.read() if people else None)


@cache
def _example() -> Everyone:
    return Everyone(*combined.example_person())


def uploaded(
    *,
    variants: Upload[Everyone],
    people: Upload[pd.DataFrame],
    person: str | None,
    past_depth: float,
    **future: Any,
) -> ui.Result:
    """Show every finding about one of the people in the files, or the example until then."""
    if people and not variants:
        return ui.Result(
            "Now choose the table of variants.", f"Your file {people.name} is waiting."
        )
    everyone = variants.read(people) if variants else _example()
    calls, person = everyone.calls, picked(person, everyone.names)
    menus = {"person": (everyone.names, person)}
    given = [file.name for file in (variants, people) if file]
    source = f"From {listed(given)}." if given else _MADE_UP
    try:
        page = variants.recall(Everyone.assess, everyone, person, past_depth, most=8)
    except io.InputError as error:
        if error.question:  # the file's own menus will ask it
            raise
        # Raising would leave the menu unfilled, and someone else's findings on the screen.
        return ui.Result(f"Cannot assess {quoted(person)}. {error}", source, menus=menus)
    if "depth" not in calls or calls["depth"].isna().any():
        source += f" Calls with no depth are given {past_depth:,.0f} reads."
    cautions = io.reading(people.read()).losses() if people else []
    if page.drivers.empty and page.growth is None:
        cautions.append("No row of the variants names this person, who is taken to have none.")
    result = _result(page, source, cautions, **future)
    return replace(result, reading=io.reading(calls) if variants else None, menus=menus)


def _longest(
    fitted: combined.Assessment, depth: float
) -> tuple[combined.Assessment, dict[str, Any]]:
    """The longest forecast and its figures. A shorter one is its first years, to the last digit."""
    from hemaclone.combined import plots

    known = _forecasts.get(fitted)
    if known is None or known[0].depth != depth:
        page = combined.look_ahead(fitted, years=_YEARS[-1], depth=depth)
        known = _forecasts[fitted] = page, plots.forecasts(page)
    return known


def _result(
    fitted: combined.Assessment, source: str, cautions: list[str], *, years: int, depth: float
) -> ui.Result:
    from hemaclone.combined import plots

    page, figures = _longest(fitted, depth)
    page = page.shortened(years)
    if page.forecast is not None:
        until = page.forecast["age"].min() + years
        figures = {name: ui.theme.cropped(plot, until) for name, plot in figures.items()}
        if years not in _trees.get(fitted, {}):
            _trees[fitted] = {years: plots.tree(page)}
        figures = {"Tree": _trees[fitted][years], **figures}
    counts = [
        f"{label} {page.about[key]:g}"
        for key, label in CHRS_COUNTS.items()
        if pd.notna(page.about.get(key))
    ]
    findings = page.findings.set_axis(["Question", "Answer", "Model and cohort"], axis=1)
    variants = "Variants, with 90% intervals" if page.growth else "Variants"
    tables = {"Findings": findings, variants: page.variants}
    downloads = {"Findings": _named(findings, page), variants: _named(_numbers(page), page)}
    if page.growth is not None:
        tables[variants] = page.variants.copy()
        tables[variants].insert(4, "Trend", page.clones["trend"].fillna("–"))
        shown, numbers = family.tables(page.growth.trees, page.growth.relations)
        tables, downloads = tables | shown, downloads | numbers
    return ui.Result(
        answer=_answer(page),
        source=f"{source} Blood counts: {', '.join(counts)}." if counts else source,
        cautions=cautions,
        figures=figures,
        tables=filled(tables),
        downloads=downloads,
    )


def _answer(page: combined.Assessment) -> str:
    none = "no driver mutation" + " at the latest test" * bool(page.drivers["vaf"].eq(0).any())
    drivers = listed(list(family.names(page.present)), most=4)
    said = f"{page.cytopenia} Person {page.heading}, has {drivers or none}.".strip()
    if page.alert:
        return f"{page.alert} {said} {page.notes}".strip()
    if page.growth is not None:
        growth = page.growth
        said = " ".join([said, *family.trends(growth.clones), *family.kinship(growth.relations)])
    answers = page.findings.set_index("question")["answer"]
    risk = answers["What is the risk of AML?"]
    if page.risk is None:
        parts = [said, f"The risk of AML {risk[0].lower()}{risk[1:]}"]
    else:
        parts = [said, f"The risk of AML is {risk}"]
    chrs = answers["What is the CHRS?"] if pd.notna(page.chrs["best"]) else ""
    return " ".join(filter(None, [*parts, chrs]))


def _numbers(page: combined.Assessment) -> pd.DataFrame:
    return page.clones.drop(columns=["name", "person"], errors="ignore")


def _named(table: pd.DataFrame, page: combined.Assessment) -> pd.DataFrame:
    return table.assign(person=page.about["person"])[["person", *table]]


def tabs() -> tuple[ui.Tab, ui.Tab]:
    """Make one visitor's tabs."""
    by_hand = {
        "visits": ui.Lines(
            "Visits, one to a line",
            "Age, then each gene, change and VAF in %. What a line omits was not found, unless "
            "you add it as in TP53 not tested.",
            value=EXAMPLE["visits"],
            placeholder=_LINE,
        ),
        "sex": ui.Choice("Sex", "The risk of AML needs it.", options=SEXES | {"Not given": None}),
        "details": ui.Boxes(
            "All optional. Age is otherwise the last visit's. Cells are in 10⁹/L.",
            labels=_DETAILS,
            value=EXAMPLE["details"],
        ),
        **_sliders("Of the visits above.", EXAMPLE["past_depth"]),
        "name": ui.Text("Name or id", "Optional, for the printed page and downloads."),
    }
    calls, about = _templates()
    from_files = {
        "variants": Chooser(
            "Variants",
            "A row per variant and visit: person, age, gene, variant and vaf.",
            reader=_read,
            template=calls,
            limit=SMALL_LIMIT,
        ),
        "people": Chooser(
            "People (optional)",
            "A row per person: person, age today, sex and any blood counts.",
            reader=io.read_people,
            template=about,
            limit=SMALL_LIMIT,
        ),
        "person": ui.Menu("Person", "Everyone in the files."),
        **_sliders("Only for calls that state none.", 1000),
    }
    presets = {"New person": _BLANK | {"name": ""}, "The example": EXAMPLE | {"name": ""}}
    tab = partial(ui.Tab, working="Assessing…", remember=True)
    as_typed = partial(typed, lru_cache(8)(_assess_typed))
    return (
        tab("Type the visits", as_typed, by_hand, presets=presets),
        tab("Upload a table", uploaded, from_files),
    )


def page() -> pn.Column:
    """Make one visitor's dashboard."""
    return ui.page("One person", *tabs(), printable=True)


def _sliders(past_help: str, past: float) -> dict[str, ui.Control]:
    return {
        "years": ui.Slider("Forecast (years)", "From today.", values=_YEARS, value=10),
        "depth": depth_slider("future tests", "Deeper tests show growth sooner."),
        "past_depth": depth_slider("past tests", past_help, past),
    }


@cache
def _templates() -> tuple[pd.DataFrame, pd.DataFrame]:
    calls = io.read_visits(EXAMPLE["visits"]).assign(person="made-up", depth=EXAMPLE["past_depth"])
    about = {"person": "made-up", "age": 72, "sex": EXAMPLE["sex"], **EXAMPLE["details"]}
    return calls[["person", "age", "gene", "variant", "vaf", "depth"]], pd.DataFrame([about])
