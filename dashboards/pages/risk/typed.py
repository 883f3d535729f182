"""Read mutations as people type them."""

from hemaclone.io import read_mutations

__all__ = ["read_mutations"]
EXAMPLE = "TP53 12%, DNMT3A R882H 0.05"
