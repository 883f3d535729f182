"""The 17-gene leukaemic stem cell score."""

import warnings

import pandas as pd

from hemaclone.io import InputError, Question, SetAsideWarning
from hemaclone.signatures.matrix import checked, examples
from hemaclone.text import counted, listed
from hemaclone.uncertainty import DoubtfulResultWarning
from hemaclone.vocabulary import headers_for

LSC17_WEIGHTS = {
    "ADGRG1": 0.0501,
    "AKR1C3": -0.0402,
    "ARHGAP22": -0.0138,
    "BEX3": 0.0465,
    "CD34": 0.0338,
    "CDK6": -0.0704,
    "CPXM1": -0.0258,
    "DNMT3B": 0.0874,
    "DPYSL3": 0.0284,
    "EMP1": 0.0146,
    "FAM30A": 0.0196,
    "LAPTM4B": 0.00582,
    "MMRN1": 0.0258,
    "NYNRIN": 0.00865,
    "SMIM24": -0.0226,
    "SOCS2": 0.0271,
    "ZBTB46": -0.0347,
}
"""Each gene's weight, by its current symbol."""

_CURRENT = {name: gene for gene in LSC17_WEIGHTS for name in headers_for(gene)}


def lsc17(expression: pd.DataFrame, *, allow_missing: bool = False) -> pd.Series:
    """Score each sample by LSC17 (Ng et al. 2016). A higher score means a more stem-like AML.

    The weights agree between three public implementations, including
    Meshinchi-Lab/2017.02.28_LSC17_Score and gatechatl/DRPPM. They were not checked against Ng's
    paper. Scores depend on the platform and its normalisation, so compare them only within a
    cohort.

    Parameters
    ----------
    expression
        Genes x samples, on a log2 scale, by the symbols of 2016 or today's; a gene under both is
        averaged. A sample with no value for a gene that others have gets NaN.
    allow_missing
        Sum over the genes that are there. Such a partial score is not the validated one, so a
        warning says how many were used.

    Returns
    -------
    Series
        By sample. ``attrs["genes"]`` lists the genes used.
    """
    symbols = pd.Index([str(gene).strip().upper() for gene in expression.index])
    symbols = symbols.map(lambda gene: _CURRENT.get(gene, gene))
    wanted = symbols.isin(LSC17_WEIGHTS)
    if expression[wanted].isna().all(axis=None):
        raise InputError(
            f"The expression matrix has none of the LSC17 genes; its rows are "
            f"{examples(expression.index)}. Put gene symbols, such as CD34, in the rows."
        )
    values = checked(expression[wanted]).groupby(symbols[wanted]).mean().dropna(how="all")
    if missing := [gene for gene in LSC17_WEIGHTS if gene not in values.index]:
        fact = f"{len(values)} of the 17 LSC17 genes, without {listed(missing, most=17)}"
        if not allow_missing:
            raise InputError(
                f"The expression matrix has {fact}, so it can give only a partial score.",
                remedy="Add the missing genes",
                question=Question("allow_missing"),
            )
        warnings.warn(f"This partial score uses {fact}.", DoubtfulResultWarning, stacklevel=2)
    score = (pd.Series(LSC17_WEIGHTS)[values.index] @ values).rename("LSC17").rename_axis("sample")
    if len(unscored := score.index[score.isna()]):
        warnings.warn(
            f"Gave no score to {counted(len(unscored), 'sample')} with a missing value in an "
            f"LSC17 gene: {examples(unscored)}.",
            SetAsideWarning,
            stacklevel=2,
        )
    score.attrs["genes"] = values.index.tolist()
    return score
