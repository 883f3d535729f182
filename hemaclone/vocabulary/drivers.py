"""What the list in ``drivers.toml`` says of one change in one gene."""

import re
import tomllib
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hemaclone.text import listed
from hemaclone.vocabulary.consequences import (
    CONSEQUENCES,
    SILENT,
    is_flt3_itd,
    residues,
    spelt_consequence,
)
from hemaclone.vocabulary.genes import OLD_SYMBOLS
from hemaclone.vocabulary.lesions import name_key

VERDICTS = ("driver", "uncertain", "common", "germline", "filtered", "silent", "unlisted")
"""What a call can be judged. All but the first two say why it does not count."""

_SUBSTITUTIONS = re.compile(r"([A-Z])(\d+)([A-Z]+)")
_RESIDUE_ALONE = re.compile(r"[A-Z]\d+")
_SAYS_FUSION = re.compile(r"(?i)::|fusion|rearrang|transloc|\bt\(\d")
# Two symbols, unless the second makes the name of an RNA gene, such as RARA-AS1, or of a change.
_JOINED = re.compile(
    r"(?i)([A-Z]\w+?)[-–—_/:]+(?!(?:(?:AS|IT|OT)\d*|DT|PTD|MUT|[A-Z]\d\d+\D+)$)([A-Z][A-Z\d]*)"
)
_NPM1_LAST_EXON = 283  # its first codon
_NOUNS = {"inframe": "an in-frame change", "splice": "a splice-site change"} | {
    kind: f"a {kind} change" for kind in ("missense", "nonsense", "frameshift")
}


class Judgement(NamedTuple):
    """A verdict on a change.

    Attributes
    ----------
    verdict, reason
        One of `VERDICTS`, and why, in plain words.
    leukaemic
        Whether it is, or may be, an NPM1 mutation, FLT3-ITD or a fusion of leukaemia.
    is_open
        Whether it is described too vaguely to be looked up, so that it may be a listed driver.
    """

    verdict: str
    reason: str
    leukaemic: bool = False
    is_open: bool = False

    def rank(self) -> tuple[int, bool, bool, str]:
        """A key that sorts the gravest first, and leaves no ties."""
        return VERDICTS.index(self.verdict), not self.leukaemic, self.is_open, self.reason


class _Rules(NamedTuple):
    changes: set[str]  # in capitals
    regions: dict[str, list[tuple[int, int] | None]]  # by consequence; None is the whole gene


def judge_change(gene: str, change: str = "", consequence: str = "") -> Judgement:
    """Look up a change, spelt as by `normalise_variant`, on the list of drivers.

    Where the stated consequence and the spelling disagree, the graver verdict stands.

    Examples
    --------
    >>> [judge_change("TP53", change).verdict for change in ("R175H", "E11Q", "P72R", "R213=")]
    ['driver', 'uncertain', 'common', 'silent']
    """
    if _is_fusion(gene, change, consequence):
        return Judgement("driver", "a fusion of a gene that is rearranged in leukaemia", True)
    change = change.partition(" (")[0]  # the coordinates that tell twins apart
    if ";" in change:
        parts = (judge_change(gene, part, consequence) for part in change.split(";"))
        return min(parts, key=Judgement.rank)
    spelt = spelt_consequence(change) or consequence
    judgement = _judge(gene, change, spelt)
    if consequence in ("", spelt):
        return judgement
    return min(judgement, _judge(gene, change, consequence), key=Judgement.rank)


@lru_cache(maxsize=4096)
def suggest_gene(symbol: str) -> str | None:
    """A question to ask of a symbol that is no gene, but is one slip away from a driver gene.

    Examples
    --------
    >>> [*map(suggest_gene, ["TP35", "TP53", "TP63"])]
    ['Did you mean TP53?', None, None]
    """
    if symbol in _real_symbols():
        return None
    near = {gene for stub in _stubs(symbol) for gene in _genes_by_stub().get(stub, ())}
    meant = [
        gene
        for gene in near
        if len(gene) != len(symbol)  # a character more or less
        or sum(map(str.__ne__, gene, symbol, strict=True)) == 1  # a wrong one
        or sorted(gene) == sorted(symbol)  # one out of place
    ]
    return f"Did you mean {listed(sorted(meant), word='or')}?" if meant else None


def _is_fusion(gene: str, change: str, consequence: str) -> bool:
    if _SAYS_FUSION.search(text := f"{gene} {change}"):
        symbols, partners = re.findall(r"[A-Z\d]+", text.upper()), _fused() | _genes()
    elif consequence not in SILENT and (pair := _JOINED.match(gene) or _JOINED.fullmatch(change)):
        # A silent call between two genes is named after both, which is no fusion.
        symbols, partners = [pair[1].upper(), pair[2].upper()], _fused()
    else:
        return False
    return any(OLD_SYMBOLS.get(symbol, symbol) in partners for symbol in symbols)


def _judge(gene: str, change: str, kind: str) -> Judgement:
    if "ITD" in gene and name_key(gene) == "flt3itd":
        gene, change, kind = "FLT3", "ITD", "inframe"
    is_known = gene in _genes()
    if is_known and change.upper() in _rules(gene, "common").changes:
        return Judgement("common", "a common inherited variant")
    if gene == "FLT3" and kind not in SILENT and is_flt3_itd(change):
        return Judgement("driver", "an internal tandem duplication of FLT3", leukaemic=True)
    if is_known and (reason := _rule_met(gene, change, kind)):
        return Judgement("driver", reason, leukaemic=gene == "NPM1")
    if kind in SILENT and not (gene == "FLT3" and residues(change) and is_flt3_itd(change) is None):
        what = "a synonymous" if kind == "synonymous" else "a non-coding"
        return Judgement("silent", f"{what} change, which leaves the protein as it was")
    if is_known:
        return _doubt(gene, change, kind)
    if not gene:
        return Judgement("uncertain", "no gene is named", is_open=True)
    if suggestion := suggest_gene(gene):
        return Judgement("uncertain", f"{gene} is not a known gene. {suggestion}", is_open=True)
    return Judgement("unlisted", f"{gene} is not on the list of driver genes")


def _rule_met(gene: str, change: str, kind: str) -> str | None:
    """The rule that makes the change a driver, in words."""
    rules = _rules(gene, "listed", "added")
    if change.upper() in rules.changes:
        return f"a known driver change in {gene}"
    if (other := _facts()["renumbered"].get(gene)) and (parts := _SUBSTITUTIONS.fullmatch(change)):
        number = int(parts[2]) - other["by"]
        if number >= other["from"] and (name := f"{parts[1]}{number}{parts[3]}") in rules.changes:
            return f"a known driver change in {gene}, which another transcript numbers {name}"
    if not kind and _RESIDUE_ALONE.fullmatch(change):  # as a hotspot is often reported
        kind = "missense"
    for region in rules.regions.get(kind, ()):
        if region is None:
            return f"{_NOUNS[kind]} in {gene}, which drives clones when its function is lost"
        (first, last), span = region, residues(change)
        if span and span[0] <= last and span[1] >= first:
            where = f"residue {first}" if first == last else f"residues {first} to {last}"
            return f"{_NOUNS[kind]} at {where} of {gene}, where drivers recur"
    return None


def _doubt(gene: str, change: str, kind: str) -> Judgement:
    """Why a change in a driver gene that meets no rule is uncertain."""
    span = residues(change)
    is_open = not span or kind not in _NOUNS or (change.startswith("c.") and kind == "missense")
    if gene == "NPM1" and (kind != "missense" or (span and span[0] >= _NPM1_LAST_EXON)):
        return Judgement("uncertain", "may be the NPM1 mutation that defines AML", True, True)
    if gene == "FLT3" and kind != "missense" and is_flt3_itd(change) is None:
        return Judgement("uncertain", "may be an internal tandem duplication of FLT3", True, True)
    if is_open:
        reason = f"{gene} is a driver gene, but the change to its protein is not stated"
        return Judgement("uncertain", reason, is_open=True)
    return Judgement("uncertain", f"{_NOUNS[kind]} in {gene} that is not a known driver")


@cache
def _facts() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@cache
def _rules(gene: str, *sections: str) -> _Rules:
    rules = _Rules(set(), {})
    for word in " ".join(_facts()[section].get(gene, "") for section in sections).split():
        kind, _, place = word.partition(":")
        if kind in ("truncating", *CONSEQUENCES):
            ends = place.split("-")
            region = (int(ends[0]), int(ends[-1])) if place else None
            for each in ("nonsense", "frameshift") if kind == "truncating" else (kind,):
                rules.regions.setdefault(each, []).append(region)
        elif parts := _SUBSTITUTIONS.fullmatch(word):
            rules.changes.update(f"{parts[1]}{parts[2]}{new}" for new in parts[3])
        else:
            rules.changes.add(word.upper())
    return rules


@cache
def _genes() -> frozenset[str]:
    facts = _facts()
    return frozenset([*facts["listed"], *facts["added"], *facts["genes"]["unruled"].split()])


@cache
def _fused() -> frozenset[str]:
    return frozenset(_facts()["genes"]["fused"].split())


@cache
def _real_symbols() -> frozenset[str]:
    return _genes().union(_facts()["genes"]["lookalikes"].split())


@cache
def _genes_by_stub() -> dict[str, list[str]]:
    genes: dict[str, list[str]] = {}
    for gene in _facts()["listed"] | _facts()["added"]:
        for stub in _stubs(gene):
            genes.setdefault(stub, []).append(gene)
    return genes


def _stubs(symbol: str) -> Iterator[str]:
    """The symbol, whole and less each character. Two that are one slip apart share a stub."""
    return (symbol[:cut] + symbol[cut + 1 :] for cut in range(len(symbol) + 1))
