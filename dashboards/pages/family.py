"""One person's trends, tree and relations in words, for the person and fitness pages."""

from collections.abc import Callable

import pandas as pd

from hemaclone.text import listed, percent, probability

_MOST_PAIRS = 2  # named in an answer
_TRENDS = {"growing": "", "shrinking": "", "unexplained": ": the readings fit no steady course"}
_RELATIONS = {  # as a sentence, and in a table
    "same": ("{0} and {1} are in the same cells.", "same cells"),
    "inside": ("{0} arose in a cell with {1}.", "first inside second"),
    "around": ("{1} arose in a cell with {0}.", "second inside first"),
    "apart": ("{0} and {1} are in separate cells.", "separate cells"),
    "undecided": ("How {0} and {1} are related is undecided.", "undecided"),
}


def names(table: pd.DataFrame, prefix: str = "") -> pd.Series:
    """Each row's gene and variant."""
    both = table[f"{prefix}gene"] + " " + table[f"{prefix}variant"]
    return both.astype(str).str.strip().str.removesuffix(" unnamed")


def trends(clones: pd.DataFrame) -> list[str]:
    """A sentence each for the variants that are growing, shrinking and unexplained."""
    clones, said = clones.sort_values("fitness", ascending=False), []
    for trend, why in _TRENDS.items():
        if which := list(names(clones[clones["trend"] == trend])):
            said.append(f"{listed(which, most=4)} {_are(len(which))} {trend}{why}.")
    return said


def kinship(relations: pd.DataFrame) -> list[str]:
    """Sentences on which variants share cells, with the decided pairs first."""
    pairs = _in_order(relations)
    decided = pairs[pairs["relation"] != "undecided"]
    named = pairs if len(pairs) <= _MOST_PAIRS else decided[:_MOST_PAIRS]
    rows = zip(named["relation"], names(named), names(named, "other_"), strict=True)
    said = [_RELATIONS[relation][0].format(*pair) for relation, *pair in rows]
    if len(named) < len(pairs):
        unsure = len(pairs) - len(decided)
        verdict = f"{unsure or 'none'} {_are(unsure)} undecided"
        said.append(f"Of the relations between {len(pairs)} pairs of variants, {verdict}.")
    return said


def tables(
    tree: pd.DataFrame, relations: pd.DataFrame, label: str = ""
) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """The tree and the relations to read, and as numbers to download. One variant has neither."""
    pairs = _in_order(relations)
    clones = {
        "Clone": tree["clone"].astype(str) + ". " + tree["variants"],
        "Arose in": tree["parent"].map("clone {}".format).mask(tree["parent"] == 0, "normal cells"),
        "P(placement)": tree["p_parent"].map(probability),
        "Cells at last visit": tree["cells"].map(lambda share: percent(share, 2)),
        "Own fitness a year": intervals(tree, ["fitness", "lower", "upper"], signed),
        "Gain on parent": intervals(tree, ["gain", "gain_lower", "gain_upper"], signed),
        "Age at onset": intervals(tree, ["onset", "onset_lower", "onset_upper"], age),
    }
    related = {
        "First variant": names(pairs),
        "Second variant": names(pairs, "other_"),
        "Relation": [_RELATIONS[relation][1] for relation in pairs["relation"]],
    }
    for relation, (_, words) in _RELATIONS.items():
        if relation != "undecided":
            related[words.capitalize()] = pairs[f"p_{relation}"].map(
                probability, na_action="ignore"
            )
    parts = [
        (f"Likeliest tree, with 90% intervals{label}", clones, tree, len(pairs) + len(tree) > 1),
        (f"Which share cells, with probabilities{label}", related, pairs, len(pairs) > 0),
    ]
    return (
        {name: pd.DataFrame(columns) for name, columns, _, is_shown in parts if is_shown},
        {name: numbers for name, _, numbers, is_shown in parts if is_shown},
    )


def intervals(table: pd.DataFrame, columns: list[str], write: Callable[[float], str]) -> list[str]:
    """Each row's estimate with its lower and upper ends, or a dash where it has none."""
    return [
        "–"
        if pd.isna(centre)
        else write(centre) + f" ({write(lower)} to {write(upper)})" * bool(lower < upper)
        for centre, lower, upper in table[columns].to_numpy()
    ]


def signed(fitness: float) -> str:
    """A fitness, with a true minus sign."""
    return f"{fitness:z.2f}".replace("-", "−")


def age(years: float) -> str:
    """An age at onset."""
    return f"{years:.0f}" if years > 0 else "birth"


def _in_order(relations: pd.DataFrame) -> pd.DataFrame:
    places = relations["relation"].map([*_RELATIONS].index)
    return relations.iloc[places.argsort(kind="stable")].reset_index(drop=True)


def _are(count: int) -> str:
    return "are" if count > 1 else "is"
