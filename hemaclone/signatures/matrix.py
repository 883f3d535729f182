"""An expression matrix: its checks, its samples' labels and its genes' summaries."""

import re
import warnings
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from hemaclone.io import InputError, SetAsideWarning
from hemaclone.text import counted, listed, quoted
from hemaclone.vocabulary import normalise_gene

HIGHEST_LOG = 50  # 2**50 reads are more than any sequencer gives
_BARCODE = re.compile(r"(TCGA|TARGET)([-.]\w+){2,}")
_symbol = lru_cache(100_000)(normalise_gene)


class Moments(NamedTuple):
    """Groups x genes. The mean is 0 where nothing was measured; squares are about the mean."""

    size: np.ndarray
    mean: np.ndarray
    squares: np.ndarray


def checked(expression: pd.DataFrame) -> pd.DataFrame:
    """Return a matrix of log values as floats, or say what `read_expression` should mend."""
    remedy = "Pass it through signatures.read_expression."
    if expression.empty:
        raise InputError("The expression matrix is empty. It needs genes in rows, and samples.")
    for names, kind in (expression.index, "gene"), (expression.columns, "sample"):
        require_distinct(names, f"The matrix has more than one {kind} named", remedy)
    try:
        values = expression.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The matrix holds text among its numbers. {remedy}") from error
    if (too_high := abs(values) > HIGHEST_LOG).any():
        gene, sample = np.argwhere(too_high)[0]
        raise InputError(
            f"{quoted(expression.index[gene])} is {values[gene, sample]:g} in sample "
            f"{quoted(expression.columns[sample])}, which cannot be a log value. {remedy}"
        )
    return pd.DataFrame(values, expression.index, expression.columns)


def examples(names: pd.Index | pd.Series | list[str]) -> str:
    """The first few names, as a message shows them."""
    return listed([*map(quoted, names)], most=3) or "none"


def match_samples(
    samples: pd.Index | pd.Series, labels: pd.Series, *, table: str, label: str = "subtype"
) -> tuple[np.ndarray, pd.Categorical]:
    """The positions in ``samples`` that have a label, and those labels. The rest are reported."""
    if not isinstance(labels, pd.Series):
        raise InputError(f"Give the {label} labels as a Series indexed by sample name.")
    here, there = _names(samples, f"the {table}"), _names(labels.index, f"the {label} labels")
    if not here.isin(there).any():
        here, there = _at_one_depth(here, there)
    found = there.get_indexer(here)
    if not (found >= 0).any():
        raise InputError(
            f"The {table} and the {label} labels share no sample names. The {table} has "
            f"{examples(here)}; the labels have {examples(there)}. Use the same names in both."
        )
    groups = pd.Categorical(labels).take(found, allow_fill=True)
    if not (kept := groups.codes >= 0).any():
        raise InputError(f"No sample in the {table} has a {label}. Fill in the labels.")
    absent = there[labels.notna().to_numpy() & ~there.isin(here)]
    for names, reason in [(here[~kept], f"with no {label}"), (absent, f"not in the {table}")]:
        if len(names):
            message = f"Left out {counted(len(names), 'sample')} {reason}: {examples(names)}."
            warnings.warn(message, SetAsideWarning, stacklevel=3)
    return np.flatnonzero(kept), groups[kept]


def _at_one_depth(here: pd.Index, there: pd.Index) -> tuple[pd.Index, pd.Index]:
    """TCGA's barcodes cut to one length, since a sample's barcode opens with its patient's."""
    if here.empty or there.empty or not all(map(_BARCODE.fullmatch, [*here, *there])):
        return here, there
    parts = [names.str.split(r"[-.]") for names in (here, there)]  # R turns dashes into dots
    depth = min(len(barcode) for barcodes in parts for barcode in barcodes)
    here, there = (pd.Index(["-".join(each[:depth]) for each in barcodes]) for barcodes in parts)
    for names in here, there:
        require_distinct(names, "More than one sample belongs to", "Keep one for each patient.")
    return here, there


def per_sample(values: Iterable[object], expression: pd.DataFrame, what: str) -> pd.Series:
    """Return a value for each sample: by name from a Series or dict, otherwise in column order."""
    given, samples = pd.Series(values), expression.columns
    if isinstance(given.index, pd.RangeIndex):
        if len(given) != len(samples):
            raise InputError(
                f"There are {counted(len(given), what)} for {counted(len(samples), 'sample')}. "
                "The matrix needs genes in rows and samples in columns."
            )
        given = given.set_axis(samples)
    given = given.reindex(samples)
    if given.isna().any():
        lacking = examples(samples[given.isna()])
        raise InputError(f"There is no {what} for {lacking}. Give one, or leave the sample out.")
    return given


def require_distinct(names: pd.Index, problem: str, remedy: str) -> None:
    """Raise if any of the names comes twice. Those that do follow `problem` in the message."""
    if names.has_duplicates:
        raise InputError(f"{problem} {examples(names[names.duplicated()].unique())}. {remedy}")


def rows_for(genes: pd.Index, expression: pd.DataFrame) -> pd.DataFrame:
    """Return the matrix's rows of these genes, in any letter case or by an old symbol."""
    rows = expression.index.get_indexer(genes)
    if (rows < 0).any():
        theirs = _symbols(expression.index)
        loosely = pd.Series(np.arange(len(theirs)), theirs)[~theirs.duplicated()]
        rows = np.where(rows < 0, loosely.reindex(_symbols(genes), fill_value=-1), rows)
    return expression.iloc[rows[rows >= 0]].set_axis(genes[rows >= 0])


def locations(expression: pd.DataFrame) -> pd.DataFrame:
    """Return the ``median`` and ``sd`` of each gene that varies and is known in half of samples."""
    values = expression.to_numpy()
    known = np.isfinite(values).sum(axis=1)
    varies = np.fmax.reduce(values, axis=1) > np.fmin.reduce(values, axis=1)
    usable = varies & (2 * known >= values.shape[1])
    values = values[usable]
    median = np.median if np.isfinite(values).all() else np.nanmedian  # several times faster
    table = {"median": median(values, axis=1), "sd": np.nanstd(values, axis=1, ddof=1)}
    return pd.DataFrame(table, expression.index[usable])


def moments(values: np.ndarray, positions: np.ndarray, groups: pd.Categorical) -> Moments:
    """Summarise each gene in each group. A constant gene's squares are exactly 0."""
    summary = Moments(*np.zeros((3, len(groups.categories), len(values))))
    for code in np.unique(groups.codes):
        block = values[:, positions[groups.codes == code]]
        origin = np.nan_to_num(np.fmax.reduce(block, axis=1))
        block -= origin[:, None]
        is_missing = np.isnan(block)
        block[is_missing] = 0
        size, total = block.shape[1] - is_missing.sum(axis=1), block.sum(axis=1)
        shift = total / np.maximum(size, 1)
        summary.size[code], summary.mean[code] = size, origin + shift
        summary.squares[code] = np.einsum("ij,ij->i", block, block) - total * shift
    return summary


def principal_components(expression: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """Return each sample's scores on two components, and the share of variance that each explains.

    Genes are centred but not scaled, and a missing value counts as its gene's mean. Each
    component points towards the sample that lies farthest along it.
    """
    from scipy.sparse.linalg import eigsh

    values = checked(expression)
    centred = np.nan_to_num(values.sub(values.mean(axis=1), axis=0).to_numpy())
    if centred.shape[1] < 3 or not centred.any():
        raise InputError("Two components need more than two distinct samples.")
    # Samples are far fewer than genes, so their Gram matrix is the small one.
    gram = centred.T @ centred
    # Lanczos finds only the leading vectors. Its start is fixed, so that results repeat.
    start = np.random.default_rng(0).normal(size=len(gram))
    variances, vectors = eigsh(gram, 2, which="LA", v0=start)
    order, variances = np.argsort(-variances), variances.clip(0)
    shares = variances[order] / gram.trace()
    scores = (vectors * np.sqrt(variances))[:, order]
    scores *= np.sign(scores[abs(scores).argmax(axis=0), [0, 1]])
    names = ["PC1", "PC2"]
    return pd.DataFrame(scores, values.columns, names), pd.Series(shares, names, name="explained")


def _symbols(genes: pd.Index) -> pd.Index:
    return pd.Index([_symbol(name) or name for name in genes.astype(str).tolist()])


def _names(samples: pd.Index | pd.Series, place: str) -> pd.Index:
    # A spreadsheet's 7, 7.0 and "7 " are one sample.
    names = pd.Index(
        [str(s).removesuffix(".0") if isinstance(s, float) else str(s).strip() for s in samples]
    )
    require_distinct(names, f"Sample names repeat in {place}:", "Give each sample its own name.")
    return names
