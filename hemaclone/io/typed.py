"""Read mutations as people type them, in one way for every page."""

import re
from dataclasses import dataclass

import pandas as pd

from hemaclone import vocabulary
from hemaclone.io.errors import InputError
from hemaclone.io.record import Reading
from hemaclone.text import listed, quoted

MOST_MUTATIONS = 30
MOST_VISITS = 20
_LONGEST = 2000  # characters

_KIND = "ITD|TKD|PTD|LOH|bZIP|bi|biallelic"
_VAF = re.compile(r"<?(\d+\.?\d*|\.\d+)(%?)")
_GENE = re.compile(r"(?i)[A-Z][A-Z\d]+(-\d)?")
_CHANGE = re.compile(rf"(?i)[cp]\.\S+|[A-Z]([A-Z]{{2}})?\d+(?!\d|AF\d)\S*|{_KIND}|(del|ins)\d+")
_PLAINLY_A_CHANGE = re.compile(rf"(?i)[A-Z]\d{{2,}}([A-Z]|fs|del|dup)?|{_KIND}|(del|ins)\d+")
_FILLERS = {"", "and", "at", "with", "vaf", "af", "of", "+", "&", "-", "=", "@"}
_VISIT = re.compile(r"(?i)(?:aged?\s*)?(\d+(?:[.,]\d+)?)\s*(?:y|yrs?|years?)?\s*[:\s]\s*(\S.*)")
# A sign reports a result only in brackets or at the end of an entry. Elsewhere it joins words.
_SIGN = r"[(\[]\s*{0}\s*[)\]]|{0}(?=\s*(?:[,;]|$))"
_REWRITES = {
    "[−–—]": "-",
    r"(?:<=?|[≤＜]|\bbelow|\bless than)\s*(?=[\d.])": " <",
    r"(?<![\w.*])(\d+),(?=\d)": r"\1.",  # a decimal comma
    r"(?<!\s)\s*(%|per ?cent)": "% ",
    rf"(?<=\bp\.)\(|=(?=\d)|[-_](?=({_KIND})\b)": " ",
    r"\bp\. ": "p.",
    r"\b([A-Z]+\d[A-Z\d]*?)-?([A-Z]\d{2,3}[A-Z]|ITD|TKD)\b": r"\1 \2",  # JAK2V617F
    _SIGN.format("-"): " negative ",
    _SIGN.format(r"\+"): " positive ",
    _SIGN.format(r"(?<!\bp\.)\?"): " unknown ",
    r"(?<![\w.])P53(?![\w*=?])": "TP53",  # which would pass for a residue
}


@dataclass(frozen=True)
class Finding:
    """What was typed about one gene.

    Attributes
    ----------
    gene, change, vaf
        The current symbol, and if they were given the change and its VAF, as a fraction.
    state
        "present", "absent" or "not tested". A VAF of 0 is absent.
    entry
        Its words, for a message to quote.
    limit
        The limit of detection, if the VAF was given as below it. The VAF is then 0.
    """

    gene: str
    change: str | None
    vaf: float | None
    state: vocabulary.State
    entry: str
    limit: float | None = None


def read_findings(text: str) -> list[Finding]:
    """Read a list of genes, each with an optional change, and an optional VAF or result.

    A gene is present unless it is written like ``no NPM1``, ``NPM1 (-)`` or ``NPM1 wild type``
    (absent), or like ``NPM1?`` or ``NPM1 not done`` (not tested). A VAF with no % is a fraction
    below 1 and a percentage above it, but a list may not rely on both.

    Examples
    --------
    >>> for found in read_findings("SFRS2 p.Pro95His 12%, FLT3-ITD (-), NRAS?"):
    ...     print(found.gene, found.change, found.vaf, found.state)
    SRSF2 P95H 0.12 present
    FLT3 ITD None absent
    NRAS None None not tested
    """
    if len(text) > _LONGEST:
        raise InputError(f"Type at most {_LONGEST:,} characters, or upload a table.")
    text = text.strip().rstrip(".")
    if re.fullmatch(r"(?i)none|no(\s+mutations?)?", text):
        return []
    findings, bare = [], []
    for words in _entries(text):
        findings.append(found := _finding(words))
        is_bare = (found.vaf or found.limit) and "%" not in words[-1]
        bare += [float(words[-1].lstrip("<"))] if is_bare else []
        if bare and min(bare) <= 1 <= max(bare):
            raise _unreadable(found.entry, "Percentage or fraction? Put % after each percentage.")
    return findings


def read_mutations(text: str) -> pd.DataFrame:
    """Read the mutations that one test found, as `read_findings` does. Each needs its VAF.

    Examples
    --------
    >>> read_mutations("tp53 12%; DNMT3A p.Arg882His (VAF 0,05), no TET2")
         gene variant   vaf consequence
    0    TP53    None  0.12        None
    1  DNMT3A   R882H  0.05    missense
    """
    return _recorded(_calls([each for each in read_findings(text) if each.state != "absent"]))


def read_visits(text: str) -> pd.DataFrame:
    """Read a line for each visit: an age, then mutations with their VAFs in percent.

    The columns are those of `read_mutations`, and ``age``. What is absent has a VAF of 0, and a
    ``limit`` if it is typed as ``<1%``. What is ``not tested`` has no VAF. A visit that found
    nothing has a row with no gene. If none found anything there are no rows, so ``attrs["ages"]``
    lists the age of each line.

    Examples
    --------
    >>> read_visits("66: tet2 0%\\n70.5: TET2 3%")[["age", "gene", "vaf"]]
        age  gene   vaf
    0  66.0  TET2  0.00
    1  70.5  TET2  0.03
    """
    lines = [(n, line.strip()) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
    if not 0 < len(lines) <= MOST_VISITS:
        raise InputError(f"Type at least 1 visit and at most {MOST_VISITS}, or upload a table.")
    visits = []
    for number, line in lines:
        try:
            visits.append(_visit(line))
        except InputError as error:
            raise error.at(row=number, row_word="line") from None
    if any(len(calls) for _, calls in visits):
        nothing = pd.DataFrame({"gene": [None], "variant": None, "vaf": 0.0, "consequence": None})
        visits = [(age, nothing if calls.empty else calls) for age, calls in visits]
    calls = pd.concat([calls.assign(age=age) for age, calls in visits], ignore_index=True)
    calls.attrs["ages"] = [age for age, _ in visits]
    return _recorded(calls)


def normalise_consequence(text: str) -> str | None:
    """One of `CONSEQUENCES` for an annotator's term. Of several terms, the gravest.

    Raises
    ------
    InputError
        For a term that is not known.

    Examples
    --------
    >>> [*map(normalise_consequence, ["nonsynonymous SNV", "splice_region_variant&stop_gained"])]
    ['missense', 'nonsense']
    """
    if (consequence := vocabulary.known_consequence(text)) or text.strip() in vocabulary.MISSING:
        return consequence
    known = listed(vocabulary.CONSEQUENCES, word="or")
    raise InputError(f"{quoted(text)} is not a known consequence. Use {known}.")


def _visit(line: str) -> tuple[float, pd.DataFrame]:
    if not (visit := _VISIT.fullmatch(line)):
        raise _unreadable(line, "Give the age, a colon and the mutations, as in 72: TET2 5%.")
    if not 0 < (age := float(visit[1].replace(",", "."))) <= 120:
        raise InputError(f"{age:g} is not an age in years.")
    findings = read_findings(visit[2])
    # A bare 0.5 on one line and a bare 2 on the next would be read as 50% and 2%.
    if any(each.vaf is not None and "%" not in each.entry for each in findings):
        raise InputError("Write each VAF as a percentage, with %.")
    return age, _calls(findings, unmeasured=("absent", "not tested"))


def _entries(text: str) -> list[list[str]]:
    """The words of each finding. One ends at its VAF, or at a comma before the next gene."""
    for pattern, replacement in _REWRITES.items():
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    entries: list[list[str]] = [[]]
    for part in re.split("[,;\n]", text):
        words = [word for word in re.split(r"[\s:()\[\]]+", part) if word.lower() not in _FILLERS]
        if words and _is_gene(words[0]):
            entries.append([])
        for word in words:
            entries[-1].append(word)
            if _VAF.fullmatch(word):
                entries.append([])
    return [words for words in entries if words]


def _finding(words: list[str]) -> Finding:
    entry = " ".join(words)
    is_denied = words[0].lower() == "no" and len(words) > 1
    gene, *rest = words[is_denied:]
    if not _is_gene(gene) or vocabulary.state_of(gene):
        raise _unreadable(entry, "It does not begin with a gene, as TP53 R175H does.")
    said: set[vocabulary.State | None] = {"absent"} if is_denied else set()
    vaf = limit = None
    if rest and (typed := _VAF.fullmatch(rest[-1])):
        number, rest = float(typed[1]), rest[:-1]
        if number > 100:
            raise _unreadable(entry, "A VAF is at most 100%.")
        vaf = round(number / 100, 12) if typed[2] or number > 1 else number
        if typed[0].startswith("<"):
            vaf, limit = 0.0, vaf
        said.add("present" if vaf else "absent")
    if others := [word for word in rest if not _is_change(word)]:
        said.add(vocabulary.state_of(" ".join(others)))
    if None in said:
        raise _unreadable(
            entry,
            "It does not end in a VAF or a result. Put a comma after each gene or give it its own "
            "VAF, and write a change as in R882H.",
        )
    if len(said) > 1:
        raise _unreadable(entry, "It gives two results that disagree.")
    named = [vocabulary.normalise_variant(word) or "" for word in rest if _is_change(word)]
    proteins = [name for name in named if not name.startswith("c.")]
    if len(proteins) > 1:
        raise _unreadable(entry, "Give each change its own gene and VAF.")
    change, state = next(filter(None, proteins + named), None), next(iter(said), None)
    symbol = vocabulary.normalise_gene(gene) or gene
    return Finding(symbol, change, vaf, state or "present", entry, limit)


def _is_gene(word: str) -> bool:
    is_protein = re.match(r"[A-Z][a-z]{2}\d\d", word) and _is_change(word)  # Arg882His
    return bool(_GENE.fullmatch(word)) and not (_PLAINLY_A_CHANGE.fullmatch(word) or is_protein)


def _is_change(word: str) -> bool:
    # Many genes are spelt like a residue, as TET2 is, so a change must also read as one.
    name = vocabulary.normalise_variant(word) or ""
    return bool(_CHANGE.fullmatch(word) and re.match(rf"(?i)c\.|{_KIND}|del|ins|[A-Z*]\d|$", name))


def _calls(findings: list[Finding], unmeasured: tuple[str, ...] = ("absent",)) -> pd.DataFrame:
    if len(findings) > MOST_MUTATIONS:
        raise InputError(f"Type at most {MOST_MUTATIONS} mutations, not {len(findings)}.")
    for each in findings:
        if suggestion := vocabulary.suggest_gene(each.gene):
            raise _unreadable(each.entry, f"{each.gene} is not a known gene. {suggestion}")
        if each.vaf is None and each.state not in unmeasured:
            raise _unreadable(each.entry, "It does not end in a VAF. Give each its own VAF.")
        if (each.change or "").upper() == "LOH":
            raise _unreadable(each.entry, "A lost allele has no VAF. Leave it out.")
    rows = [
        (each.gene, each.change, each.vaf or 0.0, vocabulary.spelt_consequence(each.change or ""))
        for each in findings
    ]
    calls = pd.DataFrame(rows, columns=["gene", "variant", "vaf", "consequence"])
    calls.loc[[each.state == "not tested" for each in findings], "vaf"] = float("nan")
    if any(each.limit for each in findings):
        calls["limit"] = pd.Series([each.limit for each in findings], dtype=float)
    return calls.astype({"vaf": float})


def _recorded(calls: pd.DataFrame) -> pd.DataFrame:
    """The calls with a record, which tells other readers that a VAF of 1 is not 1%."""
    Reading("the typed text", len(calls), {"vaf": "vaf"}, {}, (), {}).attach(calls)
    return calls


def _unreadable(entry: str, why: str) -> InputError:
    return InputError(f"Cannot read {quoted(entry)}. {why}")
