"""Read mutations as people type them."""

import re

import pandas as pd

from hemaclone import io
from hemaclone.risk.drivers import consequences
from hemaclone.text import quoted

EXAMPLE = "TP53 12%, DNMT3A R882H 0.05"
MOST = 30
_LONGEST = 2000  # characters
_VAF = re.compile(r"(\d+\.?\d*|\.\d+)(%?)")
_GENE = re.compile(r"[A-Z][A-Z\d]+(-\d)?", re.IGNORECASE)
_CHANGE = re.compile(
    r"[cp]\.\S+|[A-Z]([A-Z]{2})?\d+(?!\d|AF\d)\S*|ITD|TKD|(del|ins)\d+", re.IGNORECASE
)
_PLAINLY_A_CHANGE = re.compile(r"[A-Z]\d{2,}([A-Z]|fs|del|dup)?|ITD|TKD", re.IGNORECASE)
_JOINED = re.compile(r"\b([A-Z]+\d[A-Z\d]*?)-?([A-Z]\d{2,3}[A-Z])\b", re.IGNORECASE)  # JAK2V617F
_FILLERS = {"", "and", "at", "with", "vaf", "af", "of", "+", "&", "-", "–", "=", "@"}


def read_mutations(text: str) -> pd.DataFrame:
    """Return the ``gene``, ``variant``, ``vaf`` and ``consequence`` of each mutation in a line.

    Each is a gene, an optional change, and a VAF. A bare VAF is a fraction below 1 and a percentage
    above it, but a line may not rely on both.

    >>> read_mutations("tp53 12%; DNMT3A p.Arg882His (VAF 0,05)")[["gene", "variant", "vaf"]]
         gene variant   vaf
    0    TP53    None  0.12
    1  DNMT3A   R882H  0.05
    """
    if len(text) > _LONGEST:
        raise ValueError(f"Mutations: type at most {_LONGEST:,} characters, or score a table.")
    text = re.sub(r"(?<![\w.*])(\d+),(?=\d)", r"\1.", text.strip().rstrip("."))
    text = re.sub(r"(?<!\s)\s*(%|per ?cent)", "% ", text, flags=re.IGNORECASE)
    text = re.sub(r"(?<=\bp\.)\(|-(?=ITD|TKD)|=(?=\d)", " ", text, flags=re.IGNORECASE)
    text = _JOINED.sub(r"\1 \2", text)
    tokens = re.split(r"[\s,;:()\[\]]+", text.replace("p. ", "p."))
    tokens = [token for token in tokens if token.lower() not in _FILLERS]
    if " ".join(tokens).lower() in ("none", "no", "no mutation", "no mutations"):
        tokens = []
    rows, words, bare = [], [], []
    for token in tokens:
        if not (vaf := _VAF.fullmatch(token)):
            words.append(token)
            continue
        number, entry = float(vaf[1]), " ".join([*words, token])
        gene, variant = _named(words, entry)
        if not 0 < number <= 100:
            raise _unreadable(entry, "A VAF is above 0 and at most 100%.")
        bare += [] if vaf[2] else [number]
        if bare and min(bare) <= 1 <= max(bare):
            raise _unreadable(entry, "Percentage or fraction? Put % after each percentage.")
        rows.append((gene, variant, number / 100 if vaf[2] or number > 1 else number))
        words = []
    if words:
        raise _unreadable(" ".join(words), "It does not end in a VAF.")
    if len(rows) > MOST:
        raise ValueError(f"Mutations: one person may have at most {MOST}, not {len(rows)}.")
    calls = pd.DataFrame(rows, columns=["gene", "variant", "vaf"])
    return calls.assign(consequence=consequences(calls))


def _named(words: list[str], entry: str) -> tuple[str | None, str | None]:
    if not words or not _GENE.fullmatch(words[0]) or _PLAINLY_A_CHANGE.fullmatch(words[0]):
        raise _unreadable(entry, "It does not begin with a gene.")
    gene, *changes = words
    # Many genes are spelt like a residue, as TET2 is, so a change must also read as one.
    named = [io.normalise_variant(change) or "" for change in changes]
    for change, name in zip(changes, named, strict=True):
        if not (
            _CHANGE.fullmatch(change) and re.match(r"(?i)c\.|ITD|TKD|del|ins|[A-Z*]\d|$", name)
        ):
            raise _unreadable(entry, f"Give {gene} its own VAF, or write its change as in R882H.")
    proteins = [name for name in named if not name.startswith("c.")]
    if len(proteins) > 1:
        raise _unreadable(entry, "Give each change its own gene and VAF.")
    return io.normalise_gene(gene), next(filter(None, proteins + named), None)


def _unreadable(entry: str, why: str) -> ValueError:
    return ValueError(f"Mutations: cannot read {quoted(entry)}. {why} For example: {EXAMPLE}")
