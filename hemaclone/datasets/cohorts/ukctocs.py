"""Yearly blood samples before AML, and from matched controls, in the UKCTOCS screening trial."""

import pandas as pd

from hemaclone import io
from hemaclone.datasets.cache import Cohort, Source

_SAMPLES = "UKCTOCS_samples_processed_information.csv"
_CALLS = "UKCTOCS_watson_non-germline_variants_calls_SNVs_indels_mCAs_April_2024.csv"
_CLONES = "Clonal_structure_for_each_sample.csv"
_HASHES = {
    _SAMPLES: "b270772dfacc5488f1991b228d62ee95c5e90b0f41072b3de9402d856f96e835",
    _CALLS: "08e9ffbffbbd21755b85a70f841229b18e6fd8c76c4f288dfe8951ea3215197e",
    _CLONES: "1e8044163ce16ff6599416dd7c09a9f0418cfa9ef44949988071e7657252c9ae",
}

COHORT = Cohort(
    name="ukctocs",
    citation="Watson et al. 2024, Evolutionary dynamics in the decade preceding acute myeloid "
    "leukaemia",
    files={
        file: Source(
            repo="the-blundell-lab/preAML_evolutionary_dynamics",
            commit="a2c38b331e895b787756153d220069c965fb55fa",
            path=f"Data_files/{file}",
            sha256=sha256,
            licence="GPL-3.0",
        )
        for file, sha256 in _HASHES.items()
    },
)

_CALL_COLUMNS = {
    "sample name": "sample",
    "gene": "gene",
    "AA_change": "variant",
    "exonic_function": "consequence",
    "total_depth": "depth",
    "variant_depth": "alt_reads",
    "chromosome": "chromosome",
    "start": "position",
    "REF": "ref",
    "ALT": "alt",
    "exac_all": "population_af",
    "cosmic_haem_lymphoid": "cosmic_count",
}


def ukctocs(*, uncalled: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load 50 women who developed AML and 50 matched controls (real data, GPL-3.0).

    The Blundell lab sequenced them (Watson et al. 2024). The two tables are what
    `hemaclone.risk.read_cohort` takes. No model that comes with the package was fitted on them.

    Parameters
    ----------
    uncalled
        Whether to add the 160 read counts from visits at which a variant was not called. They
        were looked up because it was called at another visit, often a later one, so they help to
        describe a clone and must not be used to predict.

    Returns
    -------
    people : DataFrame
        One row for each of 524 samples, with or without a call: ``person``, ``sample``, ``age``,
        ``sex``, ``aml``, ``pair`` (the case's id, for her and her control), ``lead_time`` (years
        before diagnosis), ``start`` (years from the first sample) and ``years`` (from the first
        sample to diagnosis). A control's three times are those of her matched case's sample.
    variants : DataFrame
        The 846 calls, as from `hemaclone.io.read_variants`, with ExAC's ``population_af`` and the
        ``cosmic_count`` in blood cancers. The 38 rows of chromosomal changes are left out.
    """
    people = _samples()
    table = pd.read_csv(COHORT.path(_CALLS), na_values=".").dropna(subset="gene")
    calls = table[list(_CALL_COLUMNS)].rename(columns=_CALL_COLUMNS)
    calls["consequence"] = calls["consequence"].replace("internal tandem duplication", "inframe")
    calls = calls.join(people.set_index("sample")[["person", "age"]], on="sample")
    return people, io.read_variants(calls if uncalled else calls[table["MLE call"] != "ERROR"])


def ukctocs_serial() -> pd.DataFrame:
    """Load every sample of `ukctocs` as one table for `hemaclone.fitness.fit` (real data, GPL-3.0).

    Returns
    -------
    DataFrame
        The 846 calls; 38 rows of chromosomal changes, with a ``variant`` such as "7q CN-LOH" and a
        ``cell_fraction``, which is missing where the sample was not processed; and a row with no
        gene or variant for each sample in which no gene's variant was called. ``aml`` is 1 for the
        cases, who were chosen for their outcome, so their clones are not typical.
    """
    people, calls = ukctocs()
    samples = people[["person", "sample", "age"]]
    table = pd.read_csv(COHORT.path(_CALLS), na_values="not processed").query("gene.isna()")
    kinds = table["variant_type"].replace("CNLOH", "CN-LOH")
    changes = pd.DataFrame(
        {
            "sample": table["sample name"],
            "variant": table["chromosome"].str.removeprefix("chr") + " " + kinds,
            "cell_fraction": table["VAF (cell fraction for mCAs)"],
        }
    )
    empty = samples[~samples["sample"].isin(calls["sample"])]
    rows = pd.concat([calls, changes.merge(samples), empty]).sort_values(["person", "age"])
    variants = io.read_variants(rows.reset_index(drop=True))
    return variants.join(people.set_index("sample")[["sex", "aml"]], on="sample")


def ukctocs_clones() -> pd.DataFrame:
    """Load the 243 clones that Watson et al. infer in 82 women of `ukctocs` (real data, GPL-3.0).

    They are the authors' reading of the same VAFs, so they are a comparison and not the truth.

    Returns
    -------
    DataFrame
        A row for each variant of each clone, with those that it inherits: ``person``, ``clone``
        (numbered from 1 in each woman), ``gene`` and ``variant``. With no gene, ``variant`` is a
        chromosomal change, or "X" or "Z" for a driver that the authors infer and did not see.
    """
    table = pd.read_csv(COHORT.path(_CLONES), usecols=["Sample name", "Variants in clone"])
    table = table.set_axis(["person", "name"], axis=1)
    table["clone"] = table.groupby("person").cumcount() + 1  # the file repeats three numbers
    table = table.assign(name=table["name"].str.split(",")).explode("name", ignore_index=True)
    names = table.pop("name").str.strip()
    parts = names.str.extract(r"^(?!chr)(?P<gene>[^_]+)_(?P<variant>.+)")
    changes = parts["variant"].map(io.normalise_variant, na_action="ignore")
    return table.assign(gene=parts["gene"], variant=changes.fillna(names))


def _samples() -> pd.DataFrame:
    table = pd.read_csv(COHORT.path(_SAMPLES), index_col="SAMPLE ID")
    is_case = table["GROUP"] == "Case"
    samples = table.index.to_series()
    of_case = samples.where(is_case, table["Matched sample"])
    lead_time = of_case.map(table["Time to Dx (from sample collection) (months)"]) / 12
    person, pair = (names.str.rpartition("_")[0] for names in (samples, of_case))
    years = lead_time.groupby(person).transform("max")
    people = pd.DataFrame(
        {
            "person": person,
            "sample": samples,
            "age": table["Age at sample collection"],
            "sex": "female",
            "aml": is_case.astype(int),
            "pair": pair,
            "lead_time": lead_time,
            "start": years - lead_time,
            "years": years,
        }
    )
    return people.sort_values(["person", "age"], ignore_index=True)
