"""One meaning for each word: genes, changes, lesions, blood counts and test results."""

from hemaclone.vocabulary.changes import USUAL_TRANSCRIPT, normalise_variant
from hemaclone.vocabulary.consequences import (
    CONSEQUENCES,
    SILENT,
    TRUNCATING,
    known_consequence,
    spelt_consequence,
)
from hemaclone.vocabulary.counts import BLOOD_COUNTS, BloodCount, Unit
from hemaclone.vocabulary.genes import HOTSPOTS, X_LINKED, normalise_chromosome, normalise_gene
from hemaclone.vocabulary.karyotype import CYTOGENETIC_CLASSES, read_karyotype
from hemaclone.vocabulary.lesions import KINDS, LESIONS, headers_for, name_key
from hemaclone.vocabulary.results import (
    BELOW_LIMIT,
    BLANK,
    MISSING,
    NEGATIVE,
    NO,
    NO_NUMBER,
    NOT_TESTED,
    POSITIVE,
    UNKNOWN,
    YES,
    State,
    state_of,
)

__all__ = [
    "BELOW_LIMIT",
    "BLANK",
    "BLOOD_COUNTS",
    "CONSEQUENCES",
    "CYTOGENETIC_CLASSES",
    "HOTSPOTS",
    "KINDS",
    "LESIONS",
    "MISSING",
    "NEGATIVE",
    "NO",
    "NOT_TESTED",
    "NO_NUMBER",
    "POSITIVE",
    "SILENT",
    "TRUNCATING",
    "UNKNOWN",
    "USUAL_TRANSCRIPT",
    "X_LINKED",
    "YES",
    "BloodCount",
    "State",
    "Unit",
    "headers_for",
    "known_consequence",
    "name_key",
    "normalise_chromosome",
    "normalise_gene",
    "normalise_variant",
    "read_karyotype",
    "spelt_consequence",
    "state_of",
]
