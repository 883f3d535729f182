"""RNA-seq counts of blood cells sorted from healthy donors."""

import pandas as pd

from hemaclone.datasets.cache import Cohort, Source
from hemaclone.io.expression import average_by_gene, log_cpm

_FILE = "GSE74246_RNAseq_All_Counts.txt.gz"

COHORT = Cohort(
    name="corces2016",
    citation="Corces et al. 2016, Nature Genetics; GEO GSE74246",
    directory="expression",
    files={
        _FILE: Source(
            repo="caleblareau/immgen_final",
            commit="8a852a9b40b9709e043bb4e8190f8bf930e80c3b",
            path="humandata/GSE74246_RNAseq_All_Counts.txt.gz",
            sha256="fb6bc33be14ec1a51b011ff72489b703e84c27a7004e3a0c8cf605401df1cbc6",
            licence="none stated",
        ),
    },
)

_PROGENITORS = ("HSC", "GMP", "MEP")
_LEAST_LOG_CPM, _LEAST_SAMPLES = 1, 3


def corces2016(*, all_cells: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load the sorted HSC, GMP and MEP of four donors (real data, no licence stated).

    Parameters
    ----------
    all_cells
        Give all 49 normal sorts, of 13 cell types, and not only these twelve.

    Returns
    -------
    expression : DataFrame
        Genes by samples, as log2(CPM + 1). A gene is kept if it reaches 1 in three samples.
    samples : DataFrame
        ``label`` and ``donor``, indexed by sample.
    """
    counts = pd.read_csv(COHORT.path(_FILE), sep="\t", index_col=0, keep_default_na=False)
    samples = counts.columns.to_series().str.extract("(?P<donor>.+)-(?P<label>.+)")
    is_normal = ~samples["donor"].str.startswith("SU")  # the others have AML
    samples = samples[is_normal if all_cells else samples["label"].isin(_PROGENITORS)]
    expression = average_by_gene(log_cpm(counts[samples.index]), counts.index)
    is_expressed = (expression >= _LEAST_LOG_CPM).sum(axis="columns") >= _LEAST_SAMPLES
    return expression[is_expressed].round(5), samples[["label", "donor"]].rename_axis("sample")
