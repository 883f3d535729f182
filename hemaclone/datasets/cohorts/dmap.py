"""Mean microarray profiles of sorted blood cells, from the Differentiation Map."""

from typing import Any

import numpy as np
import pandas as pd

from hemaclone.datasets.cache import Cohort, Source, read_rda
from hemaclone.io.expression import average_by_gene

_FILE = "ref_hema_microarray.rda"

COHORT = Cohort(
    name="dmap",
    citation="Novershtern et al. 2011, Cell; GEO GSE24759",
    directory="expression",
    files={
        _FILE: Source(
            repo="rnabioco/clustifyrdata",
            commit="ea78504bae6c5d21a24e73da31817e625d10d974",
            path="data/ref_hema_microarray.rda",
            sha256="e1c030eda80f7122c50848625e005f6dc57c000f09cfed5c92f3b7eb31b77282",
            licence="MIT",
        ),
    },
)

_POPULATIONS = {
    "Hematopoietic stem cell_CD133+ CD34dim": "HSC_CD133",
    "Hematopoietic stem cell_CD38- CD34+": "HSC_CD38neg",
    "Granulocyte/monocyte progenitor": "GMP",
    "Megakaryocyte/ erythroid progenitor": "MEP",
}


def dmap() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load the HSC, GMP and MEP profiles of Novershtern et al. 2011 (real data, MIT).

    Returns
    -------
    expression : DataFrame
        Genes by four profiles, as log2 intensities. Each is the mean of a population's arrays.
    samples : DataFrame
        ``label``, indexed by profile.
    """
    matrix = read_rda(COHORT, _FILE, _arrays)
    genes, populations = matrix["genes"].tolist(), np.char.strip(matrix["populations"])
    values = pd.DataFrame(matrix["values"], columns=populations)
    expression = average_by_gene(values[list(_POPULATIONS)].rename(columns=_POPULATIONS), genes)
    labels = expression.columns.str.split("_").str[0]
    return expression.round(5), pd.DataFrame({"label": labels}, expression.columns)


def _arrays(matrix: Any) -> dict[str, np.ndarray]:
    genes, populations = (matrix[axis].values for axis in matrix.dims)
    return {"values": matrix.values, "genes": genes, "populations": populations}
