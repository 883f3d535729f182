"""The symbols and Entrez ids of Ensembl's human genes."""

from typing import Any

import numpy as np
import pandas as pd

from hemaclone.datasets.cache import Cohort, Source, read_rda

_FILE = "grch38.rda"

COHORT = Cohort(
    name="ensembl_symbols",
    citation="Ensembl GRCh38, as tabulated in seAMLess",
    directory="expression",
    files={
        _FILE: Source(
            repo="eonurk/seAMLess",
            commit="8d4df9881cb58594acd45c387ab359de096be2e5",
            path="data/grch38.rda",
            sha256="91ab4d38b37bbbab9f7c3c593a198f7248bffe3042f29ed5194d7c2a30cf53e5",
            licence="GPL-3.0",
        ),
    },
)


def ensembl_symbols() -> pd.DataFrame:
    """Load Ensembl's GRCh38 genes (GPL-3.0): ``ensgene``, ``entrez`` and ``symbol``.

    A gene with several Entrez ids has a row for each.
    """
    return pd.DataFrame(read_rda(COHORT, _FILE, _arrays)).astype({"entrez": "Int64"})


def _arrays(genes: Any) -> dict[str, np.ndarray]:
    return {
        "ensgene": np.array(genes["ensgene"].tolist()),
        "entrez": genes["entrez"].to_numpy(float, na_value=np.nan),
        "symbol": np.array(genes["symbol"].tolist()),
    }
