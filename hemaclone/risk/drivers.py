"""Which calls are drivers, by the field's current list and what else the table knows of them."""

import re

import numpy as np
import pandas as pd

from hemaclone import io
from hemaclone.vocabulary import SILENT, VERDICTS, Judgement, judge_change, spelt_consequence

_COMMON = 0.001  # the population frequency above which a variant is inherited
_RECURRENT = 10  # COSMIC reports
_HETEROZYGOUS, _HOMOZYGOUS = (0.42, 0.58), 0.95  # the VAFs of an inherited variant
_STEADY = 0.06  # the most that such a VAF moves between visits
# These filters go by VAF and population databases, so large or frequent true clones fail them.
_INHERITED = {"germline", "germline_risk", "panel_of_normals", "common_variant"}
# How callers object to a call. Any other word, such as "Tier 1" or "TRUE", rejects nothing.
_OBJECTION = re.compile(
    r"fail(ed)?|reject(ed)?|filtered|refcall|.*(artifact|artefact|bias)|low_?(qual|evs|depth|dp)"
    r"|weak_evidence|clustered_events|slippage|haplotype|contamination|orientation|multiallelic"
    r"|(base|map)_qual(ity)?|mapping_quality|fragment(_length)?|(read_)?position|strict_strand"
    r"|low_allele_frac|n_ratio|duplicate|str_contraction|t_lod(_fstar)?"
)
_SAMPLE = ("age", "start", "sample", "visit")


def call_drivers(variants: io.Source) -> pd.DataFrame:
    """Say of each call whether it drives a blood clone, and why.

    The list is that of Jaiswal et al. (2017) and Vlasschaert et al. (2023), with additions. It
    needs only the gene and the protein change. Any other change to the protein of a listed gene
    is uncertain, which is not harmless. Population frequencies, COSMIC counts and serial VAFs can
    settle an uncertain call, but never clear a listed driver. All the rows of one person's variant
    share a verdict.

    Parameters
    ----------
    variants
        Anything that `io.read_variants` reads.

    Returns
    -------
    DataFrame
        The calls in order, with ``driver`` (True, False, or missing if uncertain) and ``reason``.
        ``verdict`` is "driver", "uncertain", or why the call does not count: "common", "germline",
        "filtered" (by the caller), "silent" or "unlisted" (the gene). ``leukaemic`` marks what is
        or may be an NPM1 mutation, FLT3-ITD or a fusion of leukaemia, which no model of healthy
        carriers covers. A caller's filter makes such a call uncertain, and never clears it.

    Examples
    --------
    >>> calls = pd.DataFrame({"gene": "TP53", "variant": ["R175H", "E11Q", "P72R"]})
    >>> call_drivers(calls)[["variant", "driver", "verdict"]]
      variant  driver    verdict
    0   R175H    True     driver
    1    E11Q    <NA>  uncertain
    2    P72R   False     common
    """
    return judge_calls(io.read_variants(variants, require=["gene"], keep_others=True))


def judge_calls(calls: pd.DataFrame) -> pd.DataFrame:
    """`call_drivers` for a table that `io.read_variants` has read. Its index is kept."""
    codes, changes = distinct_changes(calls)
    by_change = [judge_change(*change) for change in changes]
    judgements = sorted(set(by_change), key=Judgement.rank)
    rank = {judgement: number for number, judgement in enumerate(judgements)}
    variants = _Variants(calls, codes, changes)
    chosen = variants.least(np.array([rank[each] for each in by_change])[codes]).astype(int)

    def whether(*verdicts: str) -> np.ndarray:
        return np.array([each.verdict in verdicts for each in judgements], bool)[chosen]

    def overrule(where: np.ndarray, verdict: str, reason: str, leukaemic: bool = False) -> None:
        chosen[where] = len(judgements)
        judgements.append(Judgement(verdict, reason, leukaemic))

    is_named = ~np.array([each.is_open for each in judgements], bool)[chosen]
    is_leukaemic = np.array([each.leukaemic for each in judgements], bool)[chosen]
    rejections = _rejections(calls, variants)
    for rejected, filters in rejections:
        where = rejected & ~is_leukaemic
        if _INHERITED.issuperset(filters):
            overrule(where & whether("uncertain"), "germline", "the caller took it for germline")
        else:
            reason = f"the caller rejected it ({', '.join(filters)})"
            overrule(where & whether("driver", "uncertain"), "filtered", reason)
    overrule(
        whether("uncertain") & (variants.most(variants["population_af"]) > _COMMON),
        "common",
        f"inherited, since its population frequency is above {_COMMON:.1%}",
    )
    overrule(
        whether("uncertain") & is_named & _looks_inherited(variants),
        "germline",
        "probably germline: no known driver, and steady near 50% or 100% for a year or more",
    )
    is_recurrent = variants.most(variants["cosmic_count"]) >= _RECURRENT
    is_somatic = variants.most(variants["vaf"]) < _HETEROZYGOUS[0]
    overrule(
        whether("uncertain") & is_named & is_recurrent & is_somatic,
        "driver",
        f"in a driver gene, with {_RECURRENT} or more COSMIC reports and too low a VAF to inherit",
    )
    for rejected, filters in rejections:
        reason = f"the caller filtered it as {', '.join(filters)}, which often befalls real ones"
        overrule(
            rejected & is_leukaemic & whether("driver", "uncertain"), "uncertain", reason, True
        )

    rows = chosen[variants.codes]
    verdicts = np.array([VERDICTS.index(each.verdict) for each in judgements])[rows]
    verdict = pd.Categorical.from_codes(verdicts, pd.Index(VERDICTS))
    return calls.assign(
        driver=pd.arrays.BooleanArray(verdict == "driver", verdict == "uncertain"),
        reason=np.array([each.reason for each in judgements], object)[rows],
        verdict=verdict,
        leukaemic=np.array([each.leukaemic for each in judgements])[rows],
    )


def is_silent(calls: pd.DataFrame) -> pd.Series:
    """Whether each call is synonymous or non-coding, as stated or as its spelling shows."""
    codes, changes = distinct_changes(calls)
    kinds = [stated or spelt_consequence(change) for _, change, stated in changes]
    return pd.Series(np.array([kind in SILENT for kind in kinds], bool)[codes], calls.index)


def clone_codes(calls: pd.DataFrame) -> pd.Series:
    """A code that the readings of one person's variant share.

    Two calls of a gene with no name in one sample are two variants.
    """
    names = calls.reindex(columns=["person", "gene", "variant", "age", "start", "sample", "visit"])
    repeat = names.groupby(list(names), dropna=False).cumcount().where(names["variant"].isna())
    return names.groupby(["person", "gene", "variant", repeat], dropna=False).ngroup()


def distinct_changes(calls: pd.DataFrame) -> tuple[np.ndarray, list[tuple[str, str, str]]]:
    """A code for each row, and each code's gene, change and consequence, with "" for missing."""
    names = ("gene", "variant", "consequence")
    codes = _combinations(np.zeros(len(calls), int), calls, *names)
    row = np.empty(codes.max(initial=-1) + 1, int)
    row[codes] = np.arange(len(calls))
    genes, changes, kinds = (
        calls[name].to_numpy(object, na_value="")[row] if name in calls else [""] * len(row)
        for name in names
    )
    return codes, list(zip(genes, changes, kinds, strict=True))


class _Variants:
    """The table's rows, grouped into each person's variants."""

    def __init__(
        self, calls: pd.DataFrame, codes: np.ndarray, changes: list[tuple[str, str, str]]
    ) -> None:
        self.calls = calls
        names: dict[tuple[str, str], int] = {}
        name = np.array([names.setdefault(change[:2], len(names)) for change in changes], int)
        self.codes = _combinations(name[codes], calls, "person")
        # Unnamed calls of a gene cannot be followed if one sample has two, so each stands alone.
        if (unnamed := np.array([not change for _, change, _ in changes], bool)[codes]).any():
            reading = _combinations(self.codes, calls, *_SAMPLE)
            has_twins = self.most(np.bincount(reading)[reading]) > 1
            alone = unnamed & has_twins[self.codes]
            self.codes = pd.factorize(np.where(alone, -1 - np.arange(len(calls)), self.codes))[0]

    def __getitem__(self, name: str) -> np.ndarray:
        """A column of numbers, all missing if the table lacks it."""
        if name not in self.calls:
            return np.full(len(self.calls), np.nan)
        return self.calls[name].to_numpy(float, na_value=np.nan)

    def most(self, values: np.ndarray) -> np.ndarray:
        """Each variant's highest value, of those that are not missing."""
        highest = np.full(self.codes.max(initial=-1) + 1, np.nan)
        np.fmax.at(highest, self.codes, np.asarray(values, float))
        return highest

    def least(self, values: np.ndarray) -> np.ndarray:
        """Each variant's lowest value."""
        return -self.most(-values)


def _rejections(
    calls: pd.DataFrame, variants: _Variants
) -> list[tuple[np.ndarray, tuple[str, ...]]]:
    """The variants that failed the caller's filters whenever they were seen, and those filters."""
    if "caller_filter" not in calls:
        return []
    codes, texts = pd.factorize(calls["caller_filter"])
    words = (set(re.split(r"\s*[;,]\s*", str(text).lower())) for text in texts)
    understood = ({w for w in each if w in _INHERITED or _OBJECTION.fullmatch(w)} for each in words)
    failed = [*(tuple(sorted(each)) for each in understood), ()]  # the last is for code -1
    # The mildest visit speaks for the variant, and one with no reads has nothing to pass.
    kinds = sorted(set(failed), key=lambda filters: (not _INHERITED.issuperset(filters), filters))
    rank = np.array([*map(kinds.index, failed)])
    mildest = variants.least(np.where(variants["vaf"] == 0, np.nan, rank[codes]))
    return [(mildest == number, filters) for number, filters in enumerate(kinds) if filters]


def _looks_inherited(variants: _Variants) -> np.ndarray:
    """Whether each variant stays at a germline VAF. One visit cannot show that."""
    vaf = variants["vaf"]
    ages = np.where(np.isnan(vaf), np.nan, variants["age"])
    low, high = variants.least(vaf), variants.most(vaf)
    is_half = (low >= _HETEROZYGOUS[0]) & (high <= _HETEROZYGOUS[1]) & (high - low <= _STEADY)
    return (variants.most(ages) - variants.least(ages) >= 1) & (is_half | (low >= _HOMOZYGOUS))


def _combinations(codes: np.ndarray, calls: pd.DataFrame, *names: str) -> np.ndarray:
    """A number from 0 for each combination of a code and those columns that are present."""
    for name in names:
        if name in calls:
            more, values = pd.factorize(calls[name].to_numpy())
            codes = pd.factorize(codes * (len(values) + 1) + more + 1)[0]
    return codes
