"""The fitness dashboard: one person's clones and their future, or what each filter keeps."""

from dataclasses import replace
from functools import cache, cached_property, lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
import panel as pn

from hemaclone import datasets, fitness, io, ui
from hemaclone.fitness import plots
from hemaclone.text import counted, listed, percent, probability
from pages import examples, family
from pages.examples import Data
from pages.shared import depth_slider, filled, picked
from pages.uploads import Chooser, Upload

YEARS = 10
UPLOAD_LIMIT = 20_000_000  # bytes
TEMPLATE = pd.DataFrame(
    {
        "person": "example-1",
        "age": [70, 73, 76] * 2,
        "gene": ["SRSF2"] * 3 + ["DNMT3A"] * 3,
        "variant": ["P95H"] * 3 + ["R882H"] * 3,
        "consequence": "missense",
        "vaf": [0.01, 0.026, 0.058, 0.021, 0.019, 0.022],
        "depth": 1000,
    }
)
_KEY = ["person", "gene", "variant"]
_VAFS = (0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4)
_HORIZON = 40  # years, past which a waiting time is infinite
_GENES_DRAWN = 16
_FIRST_SHOWN = "PD34493"  # in SardiNIA: a fast clone overtaking a slow one
_example = examples.example(
    ["fabre2022"],
    published=("real people of the SardiNIA study", lambda: datasets.fabre2022()),
    simulated=("people", lambda: fitness.simulate(150, rng=0)),
)


class Fits:
    """A table of calls, and its latest fits.

    An example is fitted with the shipped prior, which is quick. An upload is fitted once as a
    whole, so that both tabs give the same numbers.
    """

    def __init__(self, data: Data[pd.DataFrame]) -> None:
        self.data, self.calls, self._is_upload = data, data.content, data.reading is not None
        self.reading = data.reading
        self._fit = lru_cache(maxsize=4 if self._is_upload else 32)(self._fit_anew)
        self.plot = lru_cache(4)(partial(plots.person, simulated=data.simulated))
        self.fish = lru_cache(4)(partial(plots.fish, simulated=data.simulated))
        self.tree = lru_cache(4)(lambda result, person: result.tree(person))

    @cached_property
    def people(self) -> list[str]:
        """Everyone with a variant. A row that names none is a test that found nothing."""
        calls = self.calls.filter(["gene", "variant"]).notna().any(axis=1)
        return list(self.calls.reindex(columns=["person"])["person"][calls].fillna("").unique())

    @cached_property
    def has_depths(self) -> bool:
        is_sized = self.calls.filter(["vaf", "cell_fraction"]).notna().any(axis=1)
        return "depth" in self.calls and self.calls["depth"][is_sized].notna().all()

    def fit(self, depth: float, person: str | None = None) -> fitness.Result:
        """Return a fit that includes this person, or everyone."""
        return self._fit(None if self._is_upload else person, 1000 if self.has_depths else depth)

    def _fit_anew(self, person: str | None, depth: float) -> fitness.Result:
        if self._is_upload:
            return fitness.fit(self.calls, depth=depth)
        prior = fitness.pretrained()
        if person is not None:
            return fitness.fit(self.calls[self.calls["person"] == person], depth=depth, prior=prior)
        # The shipped genes come partly from SardiNIA, which would otherwise be counted twice.
        return fitness.fit(self.calls, depth=depth, prior=replace(prior, genes={}))

    @cached_property
    def left_out(self) -> dict[str, pd.DataFrame]:
        """Every row that the reader set aside, under its heading."""
        if self.reading is None:
            return {}
        return {"Rows left out of your file": self.reading.set_aside.rename(columns=str.capitalize)}

    def describe(self, result: fitness.Result, depth: float) -> str:
        assumed = "" if self.has_depths else f" Calls with no depth are given {depth:,.0f} reads."
        return f"{self.data.source} Prior from {result.prior.cohort}.{assumed}"


_example_fits = cache(Fits)


def _read(file: io.Upload, **options: Any) -> Fits:
    calls = io.read_variants(file, require=["age", "gene", "vaf"], cell_fractions=True, **options)
    source = f"Your file {file.name}: {counted(len(calls), 'call')}."
    return Fits(Data(calls, source, reading=io.reading(calls)))


def one_person(
    *, file: Upload[Fits], person: str | None, vaf: float, next_depth: float, depth: float
) -> ui.Result:
    """Show one person's clones: how they are related, how fast they grow, and what comes next."""
    fits = file.read() if file else _example_fits(_example())
    person = picked(person if person in fits.people else _FIRST_SHOWN, fits.people)
    data, result = fits.data, fits.fit(depth, person)
    waits = result.time_to(vaf, within=YEARS, person=person).set_index(_KEY).add_prefix("to_vaf_")
    clones = result.clones.join(waits, on=_KEY)
    clones["follow_up_years"] = result.follow_up(next_depth, person=person)["years"]
    clones, relations, set_aside = (
        table[table["person"] == person] for table in (clones, result.relations, result.set_aside)
    )
    clones = clones.sort_values("fitness", ascending=False, ignore_index=True)

    name = f"Variants, with 90% intervals{data.label}"
    answer, figures = "None of this person's variants can be modelled; the table says why.", {}
    tables, downloads = {}, {name: clones.assign(to_vaf=vaf, follow_up_depth=next_depth)}
    if len(clones):
        said = [*family.trends(clones), _about_growth(clones, vaf, next_depth)]
        answer = " ".join(filter(None, [*said, *family.kinship(relations)]))
        figures["Tree"] = fits.fish(result, person, YEARS)
        figures["Trajectories"] = fits.plot(result, person, YEARS, next_depth)
        shown, numbers = family.tables(fits.tree(result, person), relations, data.label)
        tables, downloads = {name: _readable(clones, vaf), **shown}, downloads | numbers
    tables[f"Set aside{data.label}"] = set_aside.drop(columns="person").rename(columns=str.title)
    return ui.Result(
        answer=answer,
        source=(
            f"{fits.describe(result, depth)} Onsets assume {result.pool_size:,.0f} stem cells. "
            f"Growth is called at a false discovery rate of {result.fdr:.0%}. Fitness is the "
            "growth rate at a VAF of 1%. On real people, forecasts are little better than the "
            "last reading, so go by the bands."
        ),
        cautions=[*result.doubts, *_losses(set_aside), *_early(clones)],
        reading=data.reading,
        figures=figures,
        tables=filled(tables | fits.left_out),
        downloads=downloads,
        menus={"person": (fits.people, person)},
    )


def _about_growth(clones: pd.DataFrame, vaf: float, depth: float) -> str:
    growing = clones[clones["growing"]]
    unclear = clones[(clones["visits"] > 1) & (clones["trend"] == "unclear")]
    if (clones["visits"] == 1).all():
        return (
            "One visit cannot show growth, so these estimates are what each gene suggests. "
            "The table says when a repeat test would tell."
        )
    if growing.empty and unclear.empty:
        return ""
    if growing.empty:
        best = unclear["p_growing"].idxmax()
        return (
            f"No variant is clearly growing. The likeliest is {family.names(unclear)[best]}, whose "
            f"probability of growth is {probability(unclear['p_growing'][best])}."
        )
    top, name = growing.iloc[0], family.names(growing).iloc[0]
    size = f"a VAF of {percent(vaf)}" if top["gene"] else f"{percent(vaf)} of cells"
    reach = (
        f"is already at {size} or more"
        if top["to_vaf_upper"] == 0
        else f"its chance of reaching {size} within {YEARS} years is "
        + probability(top["to_vaf_probability"])
    )
    wait = top["follow_up_years"]
    retest = (
        f"would probably show a rise after {wait:.1f} years"
        if np.isfinite(wait)
        else "is unlikely to show a further rise"
    )
    return (
        f"{f'The fastest, {name},' if len(growing) > 1 else name} has a fitness of "
        f"{top['fitness']:.2f} a year (90% interval {family.signed(top['lower'])} to "
        f"{top['upper']:.2f}), and {reach}. "
        f"A repeat test at {depth:,.0f} reads {retest}."
    )


def _readable(clones: pd.DataFrame, vaf: float) -> pd.DataFrame:
    interval = partial(family.intervals, clones)
    waits = interval(["to_vaf_years", "to_vaf_lower", "to_vaf_upper"], _years)
    table = (
        pd.DataFrame(
            {
                "Variant": family.names(clones),
                "Last VAF": clones["vaf"].map(percent) + np.where(clones["gene"], "", " of cells"),
                "Trend": clones["trend"],
                "Fitness a year": interval(["fitness", "lower", "upper"], family.signed),
                "P(growing)": clones["p_growing"].map(probability, na_action="ignore"),
                "Age at onset": interval(["onset", "onset_lower", "onset_upper"], family.age),
                f"Years to VAF {percent(vaf)}": np.where(
                    clones["to_vaf_upper"] == 0, "reached", waits
                ),
                "Years to retest": clones["follow_up_years"].map(_years, na_action="ignore"),
            }
        )
        .astype(object)
        .fillna("–")
    )
    return table.assign(Note=clones["note"]) if clones["note"].any() else table


def cohort(*, file: Upload[Fits], vaf: float, cutoff: float, fdr: float, depth: float) -> ui.Result:
    """Compare what the VAF threshold, DIF and the Bayesian fit keep, and show fitness by gene."""
    fits = file.read() if file else _example_fits(_example())
    data, result = fits.data, fits.fit(depth)
    # The same calls as result.at(fdr=fdr), without working out every onset again.
    clones = result.clones.assign(growing=result.clones["q_value"] <= fdr)
    trend = clones["trend"].replace("growing", "unclear")
    clones["trend"] = trend.mask(clones["growing"], "growing")
    threshold = fitness.threshold_filter(fits.calls, vaf=vaf)
    kept = pd.DataFrame({"Threshold": threshold["kept"]})
    cautions = [*result.doubts, *_losses(result.set_aside)]
    try:
        kept["DIF"] = fitness.dif_filter(fits.calls, cutoff=cutoff)["kept"]
    except io.InputError:
        cautions.append(
            "DIF is left out: it needs several synonymous variants, followed over visits, to "
            f"measure drift on. This table has {threshold['synonymous'].sum():,}, too few or too "
            "small. Mark them in a consequence column."
        )
    if clones["gene"].eq("").any():
        cautions.append("The filters take a chromosomal change's share of cells as its VAF.")
    kept["Bayesian"] = clones["growing"]
    counts = kept.sum()
    dif = (
        f", the drift filter (DIF at {cutoff:g} SD) keeps {counts['DIF']:,},"
        if "DIF" in kept
        else ""
    )
    summary = pd.DataFrame(
        {
            "Kept": counts,
            "Synonymous": kept[threshold["synonymous"]].sum(),
            "VAF fell": kept[threshold["gradient"] < 0].sum(),
            "Growing in the fit": kept[kept["Bayesian"]].sum(),
        }
    )
    variants = clones.join(kept).sort_values("fitness", ascending=False, ignore_index=True)
    name = f"Variants, with 90% intervals{data.label}"
    tables = {
        f"What each filter keeps{data.label}": summary.rename_axis("Filter"),
        f"Set aside{data.label}": result.set_aside,
        f"Genes, with 90% intervals{data.label}": result.genes.replace(
            {"gene": {"": plots.NO_GENE}}
        ),
        name: variants[[*_KEY, "vaf", "fitness", "lower", "upper", "p_growing", "trend", *kept]],
    }
    return ui.Result(
        answer=(
            f"Of {counted((clones['visits'] > 1).sum(), 'variant')} with two or more visits, a VAF "
            f"threshold of {percent(vaf)} keeps {counts['Threshold']:,}{dif} and the Bayesian fit "
            f"finds {counts['Bayesian']:,} growing at a false discovery rate of {percent(fdr)}. "
            f"{'All three' if dif else 'Both'} agree on keeping {kept.all(axis=1).sum():,}."
        ),
        source=fits.describe(result, depth),
        cautions=cautions,
        reading=data.reading,
        figures={
            "Filters": plots.agreement(kept, simulated=data.simulated),
            "Genes": plots.genes(result, fewest=_fewest(result.genes), simulated=data.simulated),
            "Growth": plots.growth(result, fdr=fdr, simulated=data.simulated),
        },
        tables=filled(tables | fits.left_out),
        downloads={name: variants},
    )


def _fewest(genes: pd.DataFrame) -> int:
    """The number of variants that leaves few enough genes to read."""
    sizes = sorted(genes["variants"], reverse=True)
    return min(sizes[_GENES_DRAWN] + 1, sizes[0]) if len(sizes) > _GENES_DRAWN else 1


def tabs() -> tuple[ui.Tab, ui.Tab]:
    """Make one visitor's tabs."""
    personal = {
        "person": ui.Menu("Person", "From the example, or from your file."),
        "vaf": ui.Slider(
            "Target size (VAF)",
            "The table forecasts the years until this variant allele fraction.",
            values=ui.steps(0.01, 0.45, 0.01),
            value=0.2,
            percent=True,
        ),
        "next_depth": depth_slider(
            "the next test", "Sets the bands, and how soon a retest would show growth (80% power)."
        ),
    }
    filters: dict[str, ui.Control] = {
        "vaf": ui.Slider(
            "Threshold (VAF)",
            "Keeps a variant that reaches this at any visit.",
            values=_VAFS,
            value=0.02,
            percent=True,
        ),
        "cutoff": ui.Slider(
            "DIF cut-off (SD)",
            "Keeps growth this far beyond the drift-induced fluctuations of synonymous variants.",
            values=ui.steps(0, 5, 0.25),
            value=2,
        ),
        "fdr": ui.Slider(
            "False discovery rate (FDR)",
            "The share of the Bayesian fit's calls that may be wrong.",
            values=(0.001, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3),
            value=0.05,
            percent=True,
        ),
    }
    first = _chooser()
    personal |= {"depth": _past_depth(), "file": first}
    filters |= {"depth": _past_depth(), "file": _chooser(twin=first)}
    tab = partial(ui.Tab, working="Fitting…", remember=True)
    return tab("One person", one_person, personal), tab("A cohort", cohort, filters)


def page() -> pn.Column:
    """Make one visitor's dashboard."""
    return ui.page("Clonal fitness", *tabs())


def _past_depth() -> ui.Slider:
    return depth_slider("past tests", "Only for calls that state none; these are refitted.")


def _chooser(twin: Chooser | None = None) -> Chooser:
    return Chooser(
        "Your variants",
        "A row per variant and visit: person, age in years, gene, variant and vaf, with depth "
        "if known. A chromosomal change has a cell_fraction. CSV or Excel.",
        reader=_read,
        twin=twin,
        template=TEMPLATE,
        limit=UPLOAD_LIMIT,
    )


def _losses(set_aside: pd.DataFrame) -> list[str]:
    counts = set_aside["reason"].value_counts()
    return [f"Set aside: {counted(n, 'variant')} with {why}." for why, n in counts.items()]


def _early(clones: pd.DataFrame) -> list[str]:
    early = listed(list(family.names(clones[clones["p_before_birth"] > 0.5])))
    return [f"{early}: probably began before birth, or once grew faster."] if early else []


def _years(years: float) -> str:
    return f"over {_HORIZON}" if np.isinf(years) else f"{years:.1f}"
