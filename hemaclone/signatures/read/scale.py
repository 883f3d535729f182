"""Tell counts, other linear values and logarithms apart, and put each on a log scale."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from hemaclone.io import InputError, Question
from hemaclone.io.cells import Layout
from hemaclone.io.expression import log_cpm
from hemaclone.signatures.matrix import HIGHEST_LOG
from hemaclone.text import counted, listed, quoted

SCALES = {
    "counts": "counts, and converted them to log2(CPM + 1)",
    "linear": "linear values such as TPM, and converted them to log2(value + 1)",
    "log": "logarithms, and left them as they are",
}

_LARGEST_LOG = 30  # 2 ** 30 is more than any library has reads
_FEW = 0.005  # a share of large values that may be slips among logarithms
ASK_SCALE = Question("scale", choices=tuple(SCALES))

Refuse = Callable[..., None]  # as `cells.refuse`, for marks on the matrix


def recognise_scale(name: str, matrix: pd.DataFrame, refuse: Refuse) -> tuple[str, str]:
    """The scale of a matrix of genes by samples, and the evidence for it."""
    values = matrix.to_numpy()
    large = values > _LARGEST_LOG
    has_negatives = bool((values < 0).any())
    if not large.any():
        if not has_negatives and _share_whole(values) == 1:
            raise InputError(
                f"{name} holds only small whole numbers, which may be counts or rounded "
                "logarithms.",
                source=name,
                question=ASK_SCALE,
            )
        return "log", f"none is above {_LARGEST_LOG}"
    whole = _share_whole(values)
    if has_negatives or (whole < 1 and large.mean() < _FEW):
        problem = "is too large for a logarithm, as others seem to be."
        refuse(large, problem, remedy="Correct it", question=_possible(values))
    if len(values) >= 1000 and whole < 1 and (small := ~large.any(axis=0)).any():
        raise InputError(
            f"{name}: sample {listed([*map(quoted, matrix.columns[small])])} seems to be on a log "
            "scale, and the others not.",
            source=name,
            remedy="Put them all on one scale",
            question=_possible(values),
        )
    # The estimated counts of RSEM and Salmon are whole only where no read is shared.
    if whole > 0.3:
        return "counts", f"{'all' if whole == 1 else 'many'} are whole numbers"
    if matrix.sum().median() > 3e6 and (values == 0).mean() > 0.02:
        return "counts", "they have zeros, and add up to millions in a sample"
    return "linear", f"they are not whole numbers, and reach {np.nanmax(values):,.0f}"


def _share_whole(values: np.ndarray) -> float:
    positive = values > 0
    whole = np.count_nonzero(positive & (values == np.rint(values)))
    return whole / np.count_nonzero(positive) if positive.any() else 1.0


def _possible(values: np.ndarray) -> Question | None:
    """The question, with only the scales that these values could be on."""
    has_negatives = (values < 0).any()
    possible = {
        "counts": not has_negatives,
        "linear": not has_negatives or (values > _LARGEST_LOG).mean() >= _FEW,
        "log": not (abs(values) > HIGHEST_LOG).any(),
    }
    choices = tuple(scale for scale in SCALES if possible[scale])
    return Question("scale", choices=choices) if choices else None


def to_log(table: Layout, matrix: pd.DataFrame, scale: str, refuse: Refuse) -> pd.DataFrame:
    values = matrix.to_numpy()
    impossible = abs(values) > HIGHEST_LOG if scale == "log" else values < 0
    if impossible.any() and scale not in getattr(question := _possible(values), "choices", ()):
        problem = "is too large" if scale == "log" else "is negative"
        problem += f", so the scale cannot be {quoted(scale)}."
        refuse(impossible, problem, remedy="Correct it", question=question)
    if scale == "log":
        return matrix
    if scale == "linear":
        if below := impossible.sum():
            table.warnings.append(f"Took {counted(below, 'negative value')} for 0, as background.")
        return np.log2((matrix.clip(lower=0) if below else matrix) + 1)
    if len(empty := matrix.columns[matrix.sum() == 0]):
        raise table.error(f"sample {listed([*map(quoted, empty)])} has no reads. Remove it.")
    return log_cpm(matrix)
