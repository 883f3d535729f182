"""Published cohorts: downloaded once by ``hemaclone fetch``, then read from the cache.

No loader touches the network. Where a cohort is missing, use the analysis's simulator::

    if datasets.available("williams2022"):
        patients = datasets.jak2_carriers("williams2022")
    else:
        patients = mpn.simulate(mpn.JAK2, 15, rng=0)
"""

from hemaclone.datasets.cache import Cohort, NotFetched, cache_dir
from hemaclone.datasets.cohorts.abelson2018 import abelson2018, abelson2018_snvs
from hemaclone.datasets.cohorts.bayer2025 import bayer2025, string_pairs
from hemaclone.datasets.cohorts.bernard2022 import bernard2022
from hemaclone.datasets.cohorts.bolton2020 import bolton2020, bolton2020_serial
from hemaclone.datasets.cohorts.bullinger2004 import bullinger2004
from hemaclone.datasets.cohorts.corces2016 import corces2016
from hemaclone.datasets.cohorts.dmap import dmap
from hemaclone.datasets.cohorts.ensembl_symbols import ensembl_symbols
from hemaclone.datasets.cohorts.fabre2022 import fabre2022
from hemaclone.datasets.cohorts.gene_sets import gene_sets
from hemaclone.datasets.cohorts.nhanes import nhanes
from hemaclone.datasets.cohorts.tazi2022 import tazi2022
from hemaclone.datasets.cohorts.ukctocs import ukctocs, ukctocs_clones, ukctocs_serial
from hemaclone.datasets.cohorts.watson2020 import watson2020
from hemaclone.datasets.cohorts.williams2022 import williams2022
from hemaclone.datasets.download import GITHUB, FetchError, fetch
from hemaclone.datasets.jak2 import jak2_carriers
from hemaclone.datasets.registry import COHORTS, available

__all__ = [
    "COHORTS",
    "GITHUB",
    "Cohort",
    "FetchError",
    "NotFetched",
    "abelson2018",
    "abelson2018_snvs",
    "available",
    "bayer2025",
    "bernard2022",
    "bolton2020",
    "bolton2020_serial",
    "bullinger2004",
    "cache_dir",
    "corces2016",
    "dmap",
    "ensembl_symbols",
    "fabre2022",
    "fetch",
    "gene_sets",
    "jak2_carriers",
    "nhanes",
    "string_pairs",
    "tazi2022",
    "ukctocs",
    "ukctocs_clones",
    "ukctocs_serial",
    "watson2020",
    "williams2022",
]
