"""Two-colour microarrays and survival of adults with AML."""

from typing import Any

import numpy as np
import pandas as pd

from hemaclone.datasets.cache import Cohort, Source, read_rda
from hemaclone.datasets.cohorts import ensembl_symbols
from hemaclone.io.expression import average_by_gene
from hemaclone.io.units import DAYS_PER_YEAR

_FILE = "bullinger_aml.rda"

COHORT = Cohort(
    name="bullinger2004",
    citation="Bullinger et al. 2004, New England Journal of Medicine 350:1605; GEO GSE425",
    directory="expression",
    files={
        _FILE: Source(
            repo="dajmcdon/suffpcr",
            commit="cbdcce5f0b916468238a3c67fabb84bc27344808",
            path="data/aml.rda",
            sha256="be78535694495bc8604a83e9a033bdf2d15323853bc7cb48fb3f970c7ffae2d3",
            licence="MIT",
        ),
        **ensembl_symbols.COHORT.files,
    },
)


def bullinger2004() -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load the 116 AML patients of Bullinger et al. 2004 (real data, MIT).

    Returns
    -------
    expression : DataFrame
        3,698 genes by samples, as log ratios. A gene's clones are averaged.
    clinical : DataFrame
        ``sample``, ``time`` (years of follow-up) and ``event`` (1 for a death).
    """
    parts = read_rda(COHORT, _FILE, _arrays)
    values = parts["x"].T
    samples = [f"V{number + 1}" for number in range(values.shape[1])]
    genes = _symbols(pd.Series(parts["gene_info"]))
    clinical = {
        "sample": samples,
        "time": parts["survival_time"].astype(float) / DAYS_PER_YEAR,
        "event": parts["survival_status"].astype("int64"),
    }
    expression = average_by_gene(pd.DataFrame(values, columns=samples), genes)
    return expression.round(5), pd.DataFrame(clinical)


def _arrays(study: Any) -> dict[str, np.ndarray]:
    return {name: np.asarray(part) for name, part in study.items()}


def _symbols(annotations: pd.Series) -> pd.Series:
    """Today's symbol where an annotation ends in a known Entrez id, and else that of 2004."""
    genes = ensembl_symbols.ensembl_symbols().dropna(subset="entrez").drop_duplicates("entrez")
    entrez = annotations.str.extract(r" (\d+)$", expand=False).astype("Int64")
    current = entrez.map(genes.set_index("entrez")["symbol"]).fillna("")
    return current.where(current != "", annotations.str.split(" ").str[1])
