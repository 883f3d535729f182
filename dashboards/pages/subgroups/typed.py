"""A patient's genes and karyotype as typed."""

from hemaclone.subgroups import read_genes
from hemaclone.vocabulary import read_karyotype

__all__ = ["read_genes", "read_karyotype"]
COUNTS = {
    "haemoglobin": "Hb (g/dL)",
    "platelets": "Platelets",
    "wbc": "White cells",
    "blasts": "Blasts (%)",
}
