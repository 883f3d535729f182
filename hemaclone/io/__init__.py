"""Users' files in, validated DataFrames out, by one path for library, reports and uploads."""

from hemaclone.io import cells, common, expression, units
from hemaclone.io.errors import InputError, Question, SetAsideWarning
from hemaclone.io.fields import Choice, Date, Field, Number, Text
from hemaclone.io.filters import flag_variants
from hemaclone.io.output import atomic_write, table_bytes, write_table
from hemaclone.io.people import read_people
from hemaclone.io.record import Reading, reading
from hemaclone.io.sources import MAX_FILE_BYTES, MAX_UPLOAD_BYTES, File, Source, Upload
from hemaclone.io.table import Table, read_table
from hemaclone.io.typed import (
    Finding,
    normalise_consequence,
    read_findings,
    read_mutations,
    read_visits,
)
from hemaclone.io.variants import fields as variant_fields
from hemaclone.io.variants.reader import read_variants
from hemaclone.io.variants.samples import read_samples
from hemaclone.io.variants.vcf import is_vcf
from hemaclone.text import escape
from hemaclone.vocabulary import CONSEQUENCES, Unit, normalise_gene, normalise_variant

__all__ = [
    "CONSEQUENCES",
    "MAX_FILE_BYTES",
    "MAX_UPLOAD_BYTES",
    "Choice",
    "Date",
    "Field",
    "File",
    "Finding",
    "InputError",
    "Number",
    "Question",
    "Reading",
    "SetAsideWarning",
    "Source",
    "Table",
    "Text",
    "Unit",
    "Upload",
    "atomic_write",
    "cells",
    "common",
    "escape",
    "expression",
    "flag_variants",
    "is_vcf",
    "normalise_consequence",
    "normalise_gene",
    "normalise_variant",
    "read_findings",
    "read_mutations",
    "read_people",
    "read_samples",
    "read_table",
    "read_variants",
    "read_visits",
    "reading",
    "table_bytes",
    "units",
    "variant_fields",
    "write_table",
]
