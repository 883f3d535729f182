"""The tabs that apply the shipped model: to one person as typed, or to a table of people."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from hemaclone import io, risk, ui
from hemaclone.risk import plots
from hemaclone.text import counted, listed, quoted
from pages.risk.wording import percent, source
from pages.shared import CHRS_COUNTS, read_box, read_form
from pages.uploads import Upload

PEOPLE = pd.DataFrame(
    {
        "person": ["example-1", "example-2", "example-3"],
        "age": [72, 64, 58],
        "sex": ["male", "female", "female"],
        "haemoglobin": [12.4, 13.5, 13.9],
        "platelets": [140, 250, 270],
        "neutrophils": [2.1, 3.9, 4.2],
        "rdw": [15.5, 13.1, 12.8],
        "mcv": [101, 90, 88],
    }
)
VARIANTS = pd.DataFrame(
    {
        "person": ["example-1", "example-1", "example-2"],
        "gene": ["SRSF2", "TET2", "DNMT3A"],
        "variant": ["P95H", "Q916*", "R882H"],
        "vaf": [0.12, 0.08, 0.03],
    }
)
AGES = range(30, 96)
_CHRS_COLUMNS = [
    "score",
    "group",
    "status",
    "best_risk",
    "worst_risk",
    "missing",
    "reason",
    "caution",
]


def at_every_age(
    sex: str, mutations: str | None, counts: tuple[tuple[str, str], ...]
) -> tuple[pd.DataFrame, ...]:
    """The clones that count, each gene's part, and by age the 5- and 10-year risks and CHRS.

    All ages cost little more than one, and the slider then has only to look its own up.
    """
    model = risk.pretrained()
    typed = read_box("Driver mutations", io.read_mutations, mutations)
    person = read_form(io.read_people, {"age": AGES[0], "sex": sex, **dict(counts)}, CHRS_COUNTS)
    ages = pd.DataFrame({"person": list(map(str, AGES)), "age": AGES})
    people = ages.merge(person.drop(columns="age"), how="cross")
    carriers = risk.Carriers.of(people, ages.merge(typed, how="cross"))
    tables = [*(model.predict(carriers, years=years) for years in (5, 10)), risk.chrs(carriers)]
    clones, parts = (
        table[table["person"] == str(AGES[0])].sort_values("vaf", ascending=False)
        for table in (carriers.present, model.contributions(carriers))
    )
    return clones, parts, *tables


def one_person(
    *,
    age: int,
    sex: str,
    mutations: str | None,
    counts: dict[str, str],
    at_every_age: Callable[..., tuple[pd.DataFrame, ...]] = at_every_age,
) -> ui.Result:
    """Show a person's risk beside the population's, what drives it, and their CHRS."""
    calls, parts, *by_age = at_every_age(sex, mutations, tuple(counts.items()))
    five, ten, chrs = (table.iloc[AGES.index(age)] for table in by_age)
    if pd.isna(ten["risk"]):
        return ui.Result(ten["flags"], source=f"As typed: {mutations}.")
    names = calls["gene"] + (100 * calls["vaf"]).map(" at {:.3g}%".format).astype(object)
    cautions = [f"{flag[0].upper()}{flag[1:]}." for flag in ten["flags"].split("; ") if flag]
    for gene in calls["gene"][calls["gene"].duplicated()].unique():
        cautions.append(f"Only the largest {gene} clone counts towards the risk of AML.")

    figures = {"By age": plots.predictions_by_age(by_age[1], mutated=len(calls) > 0, age=age)}
    tables = {"Risk of AML": _horizons(five, ten)}
    both = pd.DataFrame([five, ten]).assign(years=[5, 10]).reset_index(drop=True)
    downloads = {"Risk of AML": both.drop(columns="person")}
    if len(calls):
        figures["Contributions"] = plots.contributions(parts)
        tables["Each mutation"] = _readable(parts)
        downloads["Each mutation"] = parts.drop(columns="person")
    return ui.Result(
        answer=(
            f"{chrs['caution']} A {'man' if sex == 'male' else 'woman'} of {age:g} with "
            f"{listed(list(names)) or 'no driver mutation'} has a {percent(ten['risk'])} risk of "
            f"AML within 10 years (90% interval {_range(ten)}), and {percent(five['risk'])} within "
            f"5 ({_range(five)}). The population's risks are {percent(ten['population'])} and "
            f"{percent(five['population'])}. {risk.describe_chrs(chrs)} {ten['notes']}"
        ).strip(),
        source=f"{source()} {risk.CHRS_NOTE}",
        cautions=cautions,
        figures=figures,
        tables=tables,
        downloads=downloads,
    )


def _range(row: pd.Series) -> str:
    return f"{percent(row['lower'])} to {percent(row['upper'])}"


def _horizons(five: pd.Series, ten: pd.Series) -> pd.DataFrame:
    rows = [
        (f"{years} years", percent(row["risk"]), _range(row), percent(row["population"]))
        for years, row in ((5, five), (10, ten))
    ]
    return pd.DataFrame(rows, columns=["Within", "This person", "90% interval", "Population"])


def _readable(parts: pd.DataFrame) -> pd.DataFrame:
    ratios = "{0.hazard_ratio:,.1f} ({0.lower:,.1f} to {0.upper:,.1f})"
    rows = [
        (part.gene, f"{100 * part.vaf:.3g}%", ratios.format(part))
        for part in parts.sort_values("hazard_ratio", ascending=False).itertuples()
    ]
    return pd.DataFrame(rows, columns=["Gene", "VAF", "Hazard ratio (95% interval)"])


def many_people(*, people: Upload[pd.DataFrame], variants: Upload[pd.DataFrame]) -> ui.Result:
    """Score everyone in a table, or the templates' made-up people until there is one."""
    if waiting := awaited(people.file, variants.file):
        return waiting
    if people:
        table, calls = people.read(), variants.read()
        origin = f"Your files {people.name} and {variants.name}."
    else:
        table, calls = io.read_people(PEOPLE), io.read_variants(VARIANTS)
        origin = "An example: made-up people."
    carriers, keys = risk.read_carriers(table, calls), ["person", "age", "sex", "flags", "notes"]
    five, ten = (risk.pretrained().predict(carriers, years=years) for years in (5, 10))
    chrs = risk.chrs(carriers)[_CHRS_COLUMNS]
    risks: Any = [
        each.drop(columns=keys).add_suffix(f"_{n}y") for n, each in ((5, five), (10, ten))
    ]
    full = ten[keys[:3]].join([*risks, ten[keys[3:]], chrs.add_prefix("chrs_")])
    top = ten.sort_values("risk", ascending=False, kind="stable", na_position="first")
    shown = pd.DataFrame(
        {
            "Person": top["person"],
            "Age": top["age"],
            "Sex": top["sex"],
            "5 years": _written(five["risk"]),
            "10 years": _written(top["risk"]),
            "90% interval": _written(top["lower"], top["upper"]),
            "Population": _written(top["population"]),
            "CHRS": chrs["group"].fillna("does not apply"),
            "Any myeloid, 10 years": _written(chrs["best_risk"], chrs["worst_risk"], figures=3),
            "Flags and notes": (top["flags"] + ". " + top["notes"]).str.strip(". "),
        },
        index=top.index,
    )
    scored, cautions = top.dropna(subset="risk"), io.reading(table).losses()
    if flagged := (scored["flags"] != "").sum():
        cautions.append(f"The model is extrapolating for {flagged:,} of them; see the flags.")
    if left_out := (~carriers.clones["counted"]).sum():
        cautions.append(f"Left out {counted(left_out, 'variant')} as no driver; see the notes.")
    said, name = [], "Risk of AML, highest first"
    if urgent := [*map(quoted, top["person"][top["risk"].isna()])]:
        said.append(
            f"NPM1, FLT3-ITD or a fusion may signify leukaemia in {listed(urgent, most=5)}, which "
            "needs a haematologist's prompt review. No model of healthy carriers covers them."
        )
    if cytopenic := [*map(quoted, ten["person"][carriers.cytopenias != ""])]:
        said.append(
            f"Severe cytopenia needs prompt investigation in {listed(cytopenic, most=5)}, and "
            "these figures do not cover it."
        )
    if len(scored):
        with_driver = scored.index.isin(carriers.present["row"]).sum()
        said.append(
            f"People scored: {len(scored):,} ({with_driver:,} with a driver). Their average risk "
            f"of AML within 10 years is {percent(scored['risk'].mean())}, against "
            f"{percent(scored['population'].mean())} in the population. The highest is "
            f"{percent(scored['risk'].iloc[0])}, for {quoted(scored['person'].iloc[0])}."
        )
    return ui.Result(
        answer=" ".join(said),
        source=f"{origin} {source()} {risk.CHRS_NOTE}",
        cautions=cautions,
        reading=io.reading(calls) if variants else None,
        tables={name: shown.reset_index(drop=True)},
        downloads={name: full},
    )


def _written(*ends: pd.Series, figures: int = 2) -> pd.Series:
    """Risks, or ranges of them, as percentages. One that is withheld is a dash."""
    texts = [
        "–" if pd.isna(row[0]) else " to ".join({percent(end, figures=figures): 0 for end in row})
        for row in zip(*ends, strict=True)
    ]
    return pd.Series(texts, ends[0].index)


def awaited(people: io.Upload | None, variants: io.Upload | None) -> ui.Result | None:
    """A request for the other file if there is only one, which must never meet an example's."""
    given = people or variants
    if given is None or (people and variants):
        return None
    answer = f"Now choose the table of {'variants' if people else 'people'}."
    return ui.Result(answer, source=f"Your file {given.name} is waiting for it.")
