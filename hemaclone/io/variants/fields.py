"""What the columns of a variant table are called, in spreadsheets and by each annotator."""

from collections.abc import Sequence
from dataclasses import replace

from hemaclone.io import common
from hemaclone.io.cells.layout import ROW_ID
from hemaclone.io.fields import Label
from hemaclone.vocabulary import normalise_chromosome, normalise_gene, normalise_variant


def _annovar(name: str) -> Sequence[str]:
    databases = ("refGene", "refGeneWithVer", "ensGene", "knownGene")
    return [f"{name}.{database}" for database in databases]


def _reads(*whose: str) -> list[str]:
    units = ("reads", "read count", "count", "counts", "depth")
    return [f"{allele} {unit}" for allele in whose for unit in units]


SAMPLE = Label(
    "sample",
    ["sample id", "sample name"],
    fallbacks=["tumor sample barcode", "specimen", "specimen id", "file", "file name"],
)
# Unlike in a table of people, an unnamed first column numbers the variants.
PERSON = Label(
    "person",
    common.PERSON.aliases,
    fallbacks=["study id", "case id", "case", "pid", "upn", "eid", "sard id", "id"],
)
SHEET_SAMPLE = replace(SAMPLE, fallbacks=[*SAMPLE.fallbacks, "vcf", ROW_ID])
GENE = Label(
    "gene",
    common.GENE.aliases,
    fallbacks=[*_annovar("Gene"), "genes"],
    # Beside these, "Gene" is an Ensembl id.
    preferred=["preferred symbol", "hugo symbol", "symbol"],
    normalise=normalise_gene,
)
VARIANT = Label(
    "variant",
    ["protein", "amino acid", "amino acid change", "aa change", "aa", "p change"],
    fallbacks=[*_annovar("AAChange"), "mutation", "alteration", "variant name", "variant id"],
    preferred=["hgvsp short", "protein change", "hgvsp", "protein substitution"],
    normalise=normalise_variant,
)
CODING_CHANGE = Label(
    "coding_change",
    fallbacks=[
        *["hgvsc", "cdna change", "cdna", "cds change", "cds", "c change", "base substitution"],
        *_annovar("GeneDetail"),
    ],
    normalise=normalise_variant,
)
CONSEQUENCE = Label(
    "consequence",
    fallbacks=[
        *["variant classification", "effect", *_annovar("ExonicFunc"), "exonic func"],
        *["variant effect", "mutation effect"],
    ],
)
# Some tables fill these with consequences, and others with SNV, insertion and so on.
MAYBE_CONSEQUENCE = ("variant class", "mutation type", "variant type", "type")
REGION = Label(
    "region",
    fallbacks=_annovar("Func"),
    normalise=lambda region: None if region == "exonic" else region,  # which could be anything
)

# Names that end in WU are those of Washington University, which sequenced TCGA's AML.
ALT_READS = common.count(
    "alt_reads",
    [*_reads("alt", "variant", "var", "mutant", "mut"), "alts", "ao", "vd"],
    fallbacks=["mutcount xadj", "alt read depth", "tumor var reads wu", "i tumor var reads wu"],
    preferred=["t alt count"],
    detection_limit=True,
)
REF_READS = common.count(
    "ref_reads",
    [*_reads("ref", "reference", "wt", "wild type"), "refs", "ro"],
    fallbacks=["tumor ref reads wu", "i tumor ref reads wu"],
    preferred=["t ref count"],
)
# These head alleles in some tables, and their counts in others.
MAYBE_READS = {"ref": REF_READS, "wt": REF_READS} | dict.fromkeys(["alt", "var", "mut"], ALT_READS)
DEPTH = common.count(
    "depth",
    [*_reads("total"), "dp", "read depth", "sequencing depth"],
    fallbacks=["tum depth", "tumor depth", "tumour depth", "coverage", "reads"],
    preferred=["t depth"],
)
VAF = replace(
    common.VAF,
    fallbacks=[
        *["t vaf", "tumor vaf wu", "i tumor vaf wu", "tumor f"],
        *["alt variant freq", "allele freq", "allele freq t"],
    ],
)
# Not CCF, which is a share of the cancer's cells and not of all cells.
CELL_FRACTION = common.fraction(
    "cell_fraction",
    fallbacks=["clonal fraction", "clone fraction", "mutant cell fraction", "cf"],
    detection_limit=True,
)
RESULT = Label("result")  # read only if the user says that it is the calls' own
LIMIT = common.fraction("limit")
BASELINE_AGE = replace(common.AGE, name="baseline_age", aliases=common.AGE_AT_ENTRY, fallbacks=())
ELAPSED = common.duration(
    "elapsed",
    [
        *["delta time", "interval", "time", "time between samples", "time elapsed"],
        *[f"{time} {word} baseline" for time in ("time", "") for word in ("since", "from")],
        *["years", "months", "weeks", "days"],
    ],
)

CHROMOSOME = Label("chromosome", ["chr", "chrom"], normalise=normalise_chromosome)
POSITION = common.count(
    "position", ["pos"], fallbacks=["start position", "start", "start pos", "coordinate"]
)
REF = Label(
    "ref",
    ["reference", "ref allele"],
    fallbacks=["wt"],
    preferred=["reference allele"],
    verbatim=True,
    normalise=str.upper,
)
ALT = Label(
    "alt",
    ["alternate", "alternative", "alt allele", "alternate allele"],
    fallbacks=["variant allele", "mt", "mut"],
    preferred=["tumor seq allele2"],
    verbatim=True,
    normalise=str.upper,
)
OTHER_ALLELE = Label("other_allele", ["tumor seq allele1"], verbatim=True, normalise=str.upper)
UNIQUE_ALT_READS = common.count("unique_alt_reads", ["uao"])
SUPPORT = (
    common.count("alt_forward", ["alt fwd", "saf"]),
    common.count("alt_reverse", ["alt rev", "sar"]),
    UNIQUE_ALT_READS,
)
# Annotators fill these in many ways, and no analysis depends on them.
ANNOTATIONS = (
    common.flag("strand_bias", ["has seq dir bias"]),
    common.fraction(
        "population_af",
        ["pop af", "population frequency"],
        fallbacks=[
            *["gnomad af", "gnomade af", "gnomad exome all", "gnomad genome all", "gnomad"],
            *["exac af", "exac all"],
        ],
    ),
    common.count("cosmic_count", ["cosmic cnt"]),
    Label("caller_filter", ["filter"]),
)
