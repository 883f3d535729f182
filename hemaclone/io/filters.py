"""Post-call filters, which flag doubtful variants with their reasons and drop none."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from hemaclone.io.errors import InputError
from hemaclone.io.variants.naming import LOCUS, group_numbers
from hemaclone.text import quoted
from hemaclone.vocabulary import HOTSPOTS

_ABELSON_COHORT = 800
_RESIDUE = re.compile(r"(?:p\.)?(([A-Z])\d+)(.+)")

Marks = dict[str, np.ndarray]
"""Words -> the rows that they apply to."""


def flag_variants(
    variants: pd.DataFrame,
    *,
    min_alt_reads: int = 5,
    min_unique_reads: int = 3,
    min_reads_per_strand: int = 2,
    max_population_af: float = 0.001,
    germline_tolerance: float = 0.1,
    max_carrier_fraction: float = 0.1,
    max_indel_carriers: int = 2,
    neighbour_distance: int = 75,
    cohort_size: int | None = None,
    hotspots: Mapping[str, Sequence[str]] = HOTSPOTS,
    hotspot_cosmic_count: int = 100,
) -> pd.DataFrame:
    """Flag likely artefacts and germline variants, after Abelson (2018) and Robertson (2022).

    A person's variant passes or fails as a whole. One well supported visit vouches for the others,
    so a trajectory keeps its zeros and low counts. A flag asks for a look, and is not a verdict:
    two true mutations can lie side by side, and a clone that fills the blood looks germline.

    Parameters
    ----------
    variants
        As `read_variants` returns it. It is never changed.
    min_alt_reads, min_unique_reads, min_reads_per_strand
        The support that one visit must have, with no strand bias and no caller's filter.
    max_population_af
        The highest frequency in a population database.
    germline_tolerance
        A variant looks germline if, at two or more visits, its VAF is always this near to 0.5 or
        to 1, and moves by no more than this.
    max_carrier_fraction
        The largest share of the cohort that may carry one variant. Two people always may.
    max_indel_carriers
        The most people who may carry one indel. Abelson set it for 800 people, and it grows in
        proportion beyond that, since true indels recur in a larger cohort too.
    neighbour_distance
        Two well supported variants of one person are flagged if they start within this many bases.
    cohort_size
        The number of people sequenced. By default, the number in the table.
    hotspots, hotspot_cosmic_count
        A variant that is listed, or has more COSMIC reports than this, is exempt from the
        population, germline and recurrence filters.

    Returns
    -------
    DataFrame
        The same rows in the same order, with ``flags`` (the reasons, or empty), ``passed`` and
        ``not_assessed`` (the filters that lacked the values they need).

    Examples
    --------
    >>> calls = pd.DataFrame(
    ...     {"person": "A", "gene": "TET2", "variant": ["Q916*", "Q916*", "R550*"],
    ...      "age": [70, 75, 75], "vaf": [0, 0.04, 0.003], "alt_reads": [0, 40, 3]}
    ... )
    >>> flag_variants(calls)["flags"].tolist()
    ['', '', 'fewer than 5 alternate reads']
    """
    for name, value in {
        "max_population_af": max_population_af,
        "germline_tolerance": germline_tolerance,
        "max_carrier_fraction": max_carrier_fraction,
    }.items():
        if not 0 <= value <= 1:
            raise ValueError(f"{name} is {value}, but must be a fraction from 0 to 1.")
    calls = _Calls(variants)
    if cohort_size is not None and cohort_size < calls.people:
        raise ValueError(f"cohort_size is {cohort_size}, but the table has {calls.people} people.")

    weak, unknown = _weak_visits(calls, min_alt_reads, min_unique_reads, min_reads_per_strand)
    refused, has_verdict = _caller_filters(calls)
    is_read = calls.is_seen & ~np.any(list(weak.values()), axis=0)
    is_sound = calls.at_any_visit(is_read & (refused == ""))
    flags = {reason: rows & ~is_sound for reason, rows in weak.items()}
    has_reason = np.any([*weak.values(), refused != ""], axis=0)
    flags["no well supported visit"] = ~is_sound & ~has_reason

    frequency = calls["population_af"]
    is_germline, is_serial = _germline(calls, germline_tolerance)
    carriers = calls.carriers(is_read)
    people = cohort_size or calls.people
    most_carriers = max(2, max_carrier_fraction * people)
    most_indels = int(max_indel_carriers * max(1, people / _ABELSON_COHORT))
    is_indel, has_kind = _indels(calls)
    suspect = {
        f"population frequency above {max_population_af:g}": calls.at_any_visit(
            frequency > max_population_af
        ),
        "germline-like VAF at every visit": is_germline,
        f"recurs in more than {100 * max_carrier_fraction:g}% of people": carriers > most_carriers,
        f"indel that recurs in more than {most_indels} people": is_indel & (carriers > most_indels),
    }
    is_hotspot = _hotspots(calls, hotspots) | calls.at_any_visit(
        calls["cosmic_count"] > hotspot_cosmic_count
    )
    flags |= {reason: rows & ~is_hotspot for reason, rows in suspect.items()}
    is_near, is_placed = _neighbours(calls, is_sound, neighbour_distance)
    flags[f"within {neighbour_distance} bp of another variant"] = is_near

    unknown |= {
        "caller's filter": ~calls.at_any_visit(has_verdict),
        "population frequency": ~calls.at_any_visit(~np.isnan(frequency)),
        "germline trajectory": ~is_serial,
        "recurrence": ~calls.is_named | (people < 3),
        "indel recurrence": ~has_kind,
        "nearby variants": ~is_placed,
    }
    words = _words(flags)
    refusals = ~is_sound & (refused != "")
    words[refusals] += np.where(words[refusals] == "", "", "; ").astype(object) + refused[refusals]
    return variants.assign(flags=words, passed=words == "", not_assessed=_words(unknown))


class _Calls:
    """The table's rows, grouped into people, variants and clones (one person's one variant)."""

    def __init__(self, frame: pd.DataFrame) -> None:
        names = ["gene", "variant"]
        if "person" not in frame or not any({*key} <= {*frame} for key in (names, LOCUS)):
            raise InputError(
                "The filters need the columns person, gene and variant (or chromosome, position, "
                "ref and alt). Read the table with io.read_variants first."
            )
        self.frame = frame
        self._factors: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        self.person, people = self.factors("person")
        self.people = len(people)
        # The locus decides where there is one, since annotation can differ between visits' files.
        has_locus, has_name = self._has(LOCUS), self._has(names)
        self.is_named = has_locus | has_name
        self.variant = group_numbers(
            np.where(has_locus, 0, np.where(has_name, 1, 2 + np.arange(len(frame)))),
            *(np.where(has_locus, self.factors(name)[0], 0) for name in LOCUS),
            *(np.where(has_locus, 0, self.factors(name)[0]) for name in names),
        )
        self.clone = group_numbers(self.person, self.variant)
        amount = np.fmax(self["vaf"], self["alt_reads"])
        self.is_seen = (amount > 0) | ~self.at_any_visit(~np.isnan(amount))

    def __getitem__(self, name: str) -> np.ndarray:
        """A column of numbers, all missing if the table lacks it."""
        if name not in self.frame:
            return np.full(len(self.frame), np.nan)
        try:
            return self.frame[name].to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"Column {quoted(name)} holds something other than numbers ({error}). "
                "Read the table with io.read_variants first."
            ) from error

    def factors(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A code for each row, -1 where the value is missing, and the value of each code."""
        if name not in self.frame:
            return np.full(len(self.frame), -1), np.empty(0, object)
        if name not in self._factors:
            codes, values = pd.factorize(self.frame[name])
            self._factors[name] = codes, np.asarray(values)
        return self._factors[name]

    def at_any_visit(self, rows: np.ndarray) -> np.ndarray:
        """Extend marks to the other rows of their clones."""
        marked = np.zeros(len(rows), bool)
        marked[self.clone[rows]] = True
        return marked[self.clone]

    def one_of_each(self, rows: np.ndarray) -> np.ndarray:
        """The position of one marked row for each clone that has any."""
        found = np.full(len(rows), -1)
        found[self.clone[rows]] = np.flatnonzero(rows)
        return found[found >= 0]

    def carriers(self, rows: np.ndarray) -> np.ndarray:
        """For each row, the number of people with a marked row for its variant."""
        return np.bincount(self.variant[self.one_of_each(rows)], minlength=len(rows))[self.variant]

    def _has(self, names: Sequence[str]) -> np.ndarray:
        return np.all([self.factors(name)[0] >= 0 for name in names], axis=0)


def _weak_visits(calls: _Calls, reads: int, unique: int, per_strand: int) -> tuple[Marks, Marks]:
    """The rows that lack support, and those of clones whose support is unknown."""
    alt, molecules, bias = calls["alt_reads"], calls["unique_alt_reads"], calls["strand_bias"]
    weaker_strand = np.minimum(calls["alt_forward"], calls["alt_reverse"])
    weak = {
        f"fewer than {reads} alternate reads": alt < reads,
        f"fewer than {unique} unique alternate reads": molecules < unique,
        f"fewer than {per_strand} alternate reads on one strand": weaker_strand < per_strand,
        "strand bias": bias > 0,
    }
    needs = {
        "read support": alt,
        "unique reads": molecules,
        "strand balance": np.fmax(weaker_strand, bias),
    }
    return weak, {name: ~calls.at_any_visit(~np.isnan(values)) for name, values in needs.items()}


def _caller_filters(calls: _Calls) -> tuple[np.ndarray, np.ndarray]:
    """The caller's objection to each row in words, if any, and whether it gave a verdict."""
    codes, values = calls.factors("caller_filter")
    verdicts = [*(str(value).strip() for value in values), ""]  # the last is for code -1
    reasons = [
        "" if text.upper() in ("PASS", ".", "") else f"caller's filter ({text.replace(';', ', ')})"
        for text in verdicts
    ]
    return np.array(reasons, object)[codes], ~np.isin(verdicts, (".", ""))[codes]


def _germline(calls: _Calls, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of germline-like clones, and of clones with enough visits to tell."""
    vaf = calls["vaf"]
    visit = calls["age"] if "age" in calls.frame else np.arange(len(vaf), dtype=float)
    measured = pd.DataFrame({"vaf": vaf, "visit": np.where(np.isnan(vaf), np.nan, visit)})
    clones = measured.groupby(calls.clone)
    (low, first), (high, last) = clones.min().to_numpy().T, clones.max().to_numpy().T
    slack = tolerance + 1e-12
    is_central = (low >= 0.5 - slack) & (high <= 0.5 + slack)
    is_germline = (last > first) & (high - low <= slack) & (is_central | (low >= 1 - slack))
    return is_germline[calls.clone], (last > first)[calls.clone]


def _indels(calls: _Calls) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are indels, by their alleles or else their consequence, and those known."""
    lengths = []
    for name in ("ref", "alt"):
        codes, alleles = calls.factors(name)
        lengths.append(np.array([*(len(str(a).strip("-")) for a in alleles), -1])[codes])
    has_alleles = np.minimum(*lengths) >= 0
    codes, kinds = calls.factors("consequence")
    is_indel_kind = np.array([*(kind in ("frameshift", "inframe") for kind in kinds), False])[codes]
    is_indel = np.where(has_alleles, lengths[0] != lengths[1], is_indel_kind)
    return calls.at_any_visit(is_indel), calls.at_any_visit(has_alleles | (codes >= 0))


def _hotspots(calls: _Calls, hotspots: Mapping[str, Sequence[str]]) -> np.ndarray:
    (gene, genes), (change, changes) = calls.factors("gene"), calls.factors("variant")
    residues = {re.sub(r"(?<=\d)\D+$", "", spot) for spots in hotspots.values() for spot in spots}
    is_possible = np.array([*(str(c).startswith((*residues, "p.")) for c in changes), False])
    rows = np.flatnonzero(is_possible[change] & (gene >= 0))
    pair, pairs = pd.factorize(gene[rows] * len(changes) + change[rows])
    is_listed = [
        _is_listed(str(changes[code % len(changes)]), hotspots.get(genes[code // len(changes)], ()))
        for code in pairs
    ]
    is_hotspot = np.zeros(len(gene), bool)
    is_hotspot[rows] = np.array(is_listed, bool)[pair]
    return calls.at_any_visit(is_hotspot)


def _is_listed(change: str, spots: Sequence[str]) -> bool:
    if not (parts := _RESIDUE.fullmatch(change)):
        return change in spots
    residue, old, new = parts.groups()
    if "fs" in new:
        return f"{residue}fs" in spots
    return f"{residue}{new}" in spots or (residue in spots and new not in (old, "=", "*"))


def _neighbours(
    calls: _Calls, is_sound: np.ndarray, distance: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of sound clones that lie near another, and of clones that have a position."""
    position, chromosome = calls["position"], calls.factors("chromosome")[0]
    is_placed = ~np.isnan(position) & (chromosome >= 0)
    rows = calls.one_of_each(is_sound & is_placed)
    stretch = group_numbers(calls.person[rows], chromosome[rows])
    order = np.lexsort((position[rows], stretch))
    rows = rows[order]
    is_close = (np.diff(stretch[order]) == 0) & (np.diff(position[rows]) <= distance)
    is_near = np.zeros(len(position), bool)
    is_near[rows[:-1][is_close]] = is_near[rows[1:][is_close]] = True
    return calls.at_any_visit(is_near), calls.at_any_visit(is_placed)


def _words(marks: Marks) -> np.ndarray:
    """For each row, the words that apply to it."""
    bits = np.sum([rows.astype(np.int16) << bit for bit, rows in enumerate(marks.values())], axis=0)
    codes, patterns = pd.factorize(bits)
    texts = ["; ".join(w for bit, w in enumerate(marks) if each >> bit & 1) for each in patterns]
    return np.array(texts, object)[codes]
