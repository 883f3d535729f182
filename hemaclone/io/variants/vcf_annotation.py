"""The gene and protein change of each allele, from VEP's or SnpEff's entry for each transcript."""

import re
from collections.abc import Sequence
from functools import lru_cache

from hemaclone.io.errors import InputError
from hemaclone.vocabulary import USUAL_TRANSCRIPT

Entry = dict[str, str]

# Sequence Ontology terms, the most severe first. Those not listed rank with the last.
_TERMS = [
    *["transcript_ablation", "exon_loss_variant", "splice_acceptor_variant"],
    *["splice_donor_variant", "stop_gained", "frameshift_variant", "stop_lost", "start_lost"],
    *["inframe_insertion", "disruptive_inframe_insertion", "conservative_inframe_insertion"],
    *["inframe_deletion", "disruptive_inframe_deletion", "conservative_inframe_deletion"],
    *["missense_variant", "protein_altering_variant", "splice_donor_5th_base_variant"],
    *["splice_region_variant", "splice_donor_region_variant"],
    *["splice_polypyrimidine_tract_variant", "start_retained_variant", "stop_retained_variant"],
    *["synonymous_variant", "coding_sequence_variant", "5_prime_UTR_variant"],
    *["3_prime_UTR_variant", "non_coding_transcript_exon_variant", "intron_variant"],
    *["upstream_gene_variant", "downstream_gene_variant", "intergenic_variant"],
]
_RANKS = {term: rank for rank, term in enumerate(_TERMS)}
_SNPEFF_NAMES = {
    "Annotation": "Consequence",
    "Gene_Name": "SYMBOL",
    "Feature_ID": "Feature",
    "HGVS.p": "HGVSp",
    "HGVS.c": "HGVSc",
}
_PREFERRED = ("PICK", "MANE_SELECT", "MANE", "CANONICAL")
_FREQUENCIES = ("gnomAD_AF", "gnomADe_AF", "gnomADg_AF", "ExAC_AF", "AF")


class Annotation:
    """The layout of one INFO field, as the description in its header line gives it."""

    def __init__(self, key: str, description: str) -> None:
        self.key = key
        names = [name.strip(" '\"") for name in description.partition(":")[2].split("|")]
        self._is_vep = "Annotation" not in names
        self._names = [_SNPEFF_NAMES.get(name, name) for name in names]
        if not {"Allele", "Consequence"} <= set(self._names):
            raise InputError(
                f"the description of {key} does not list the fields Allele and Consequence. "
                "Annotate the file again with VEP or SnpEff, keeping their usual fields."
            )
        self._preferred = [name for name in _PREFERRED if name in names]
        # MAX_AF is that of the most affected population, however small, so it is the last resort.
        self._frequencies = [name for name in _FREQUENCIES if name in names] or [
            name for name in names if name == "MAX_AF"
        ]

    def choose(self, texts: Sequence[str], ref: str, alts: Sequence[str]) -> list[Entry]:
        """An entry for each alternate allele, which is empty if it has none."""
        entries = [self._split(text) for text in texts]
        names: Sequence[str]
        if len(alts) > 1 and "ALLELE_NUM" in self._names:
            field, names = "ALLELE_NUM", [str(number + 1) for number in range(len(alts))]
        else:
            field, names = "Allele", self._allele_names(ref, alts, {e["Allele"] for e in entries})
        return [self._best([entry for entry in entries if entry[field] == name]) for name in names]

    def population_frequencies(self, entry: Entry) -> list[tuple[str, str]]:
        """Each frequency's field and text. Several known variants at one site are joined by &."""
        return [
            (f"{self.key}/{name}", text)
            for name in self._frequencies
            for text in entry.get(name, "").split("&")
        ]

    def _split(self, text: str) -> Entry:
        values = text.split("|")
        if len(values) != len(self._names):
            raise InputError(
                f"an entry of {self.key} has {len(values)} fields, but the header lists "
                f"{len(self._names)}. Annotate the file again."
            )
        return dict(zip(self._names, values, strict=True))

    def _allele_names(self, ref: str, alts: Sequence[str], used: set[str]) -> Sequence[str]:
        """What the entries call each alternate allele."""
        if not self._is_vep or all(len(alt) == len(ref) for alt in alts):
            spellings = [alts]
        else:  # VEP drops the first base of an indel's alleles, if they all share it
            is_shared = all(alt[0] in (ref[0], "*") for alt in alts)
            spellings = [[alt[1:] or "-" for alt in alts], alts] if is_shared else [alts]
        if used <= set(spellings[0]) or not self._is_vep:
            return spellings[0]
        if len(alts) == len(used) == 1 and len(alts[0]) != len(ref):
            return list(used)  # such as "deletion", or a spelling from before left-alignment
        spellings.append([_minimal(ref, alt) for alt in alts])
        names = max(spellings, key=lambda names: sum(name in used for name in names))
        if len(set(names)) < len(names):
            raise InputError(
                f"{self.key} gives two alleles one name. Run VEP again with --allele_number."
            )
        return names

    def _best(self, entries: list[Entry]) -> Entry:
        """Each gene's preferred transcript, and of those the worst hit.

        Genes are compared by severity alone, since a neighbour has a canonical transcript too.
        """
        if len(entries) == 1:
            return entries[0]
        by_gene: dict[str | None, Entry] = {}
        for entry in sorted(entries, key=self._preference):
            by_gene.setdefault(entry.get("SYMBOL"), entry)
        return min(by_gene.values(), key=lambda entry: _rank(entry["Consequence"]), default={})

    def _preference(self, entry: Entry) -> list[int]:
        """As in a table's cell: the field's usual transcript first, the highest number last."""
        residue = re.search(r"\d+", entry.get("HGVSp", "").rpartition(":")[2])
        return [
            not USUAL_TRANSCRIPT.match(entry.get("Feature", "")),
            *(not entry[name] for name in self._preferred),
            _rank(entry["Consequence"]),
            -int(residue[0]) if residue else 0,
        ]


def change(entry: Entry) -> str | None:
    """The protein change or, failing that, the coding one, without its transcript."""
    if protein := entry.get("HGVSp"):
        return protein.rpartition(":")[2]
    # Without --hgvs, VEP still gives the residues and their position.
    if residues := re.fullmatch(r"([A-Z*])(?:/([A-Z*]))?", entry.get("Amino_acids", "")):
        position = entry.get("Protein_position", "").partition("/")[0]
        new = "fs" if "frameshift" in entry["Consequence"] else residues[2] or "="
        if position.isdigit():
            return f"p.{residues[1]}{position}{new}"
    return entry.get("HGVSc", "").rpartition(":")[2] or None


@lru_cache(maxsize=1024)
def _rank(consequence: str) -> int:
    return min(_RANKS.get(term, len(_TERMS) - 1) for term in consequence.split("&"))


def _minimal(ref: str, alt: str) -> str:
    """The allele as VEP's --minimal spells it, with no base that it shares at either end."""
    while ref and alt and ref[0] == alt[0]:
        ref, alt = ref[1:], alt[1:]
    while ref and alt and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    return alt or "-"
