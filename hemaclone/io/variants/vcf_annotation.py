"""The gene and protein change of each allele, from VEP, SnpEff, Funcotator or ANNOVAR."""

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote

from hemaclone.io.errors import InputError
from hemaclone.text import counted
from hemaclone.vocabulary import USUAL_TRANSCRIPT

Entry = dict[str, str]
"""What an annotator says of one allele, under VEP's names for the fields."""

ANNOTATORS = ("CSQ", "ANN", "FUNCOTATION")
"""The INFO fields of VEP, SnpEff and Funcotator, in order of preference."""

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
_VEP_NAMES = {
    name: ours
    for ours, names in {  # SnpEff's, then Funcotator's
        "SYMBOL": ("Gene_Name", "hugoSymbol"),
        "Consequence": ("Annotation", "variantClassification"),
        "Feature": ("Feature_ID", "annotationTranscript"),
        "HGVSp": ("HGVS.p", "proteinChange"),
        "HGVSc": ("HGVS.c", "cDnaChange"),
    }.items()
    for name in names
}
_PREFERRED = ("PICK", "MANE_SELECT", "MANE", "CANONICAL")
_FREQUENCY = re.compile(r"(gnomad\d*[eg]?_(exome_|genome_)?|exac_)(af|all)|af", re.IGNORECASE)
_ANNOVAR_ALLELE = re.compile(r"ANNOVAR_DATE=[^;]*;(.*?);ALLELE_END")


class Annotation:
    """The layout of one INFO field, as the description in its header line gives it."""

    def __init__(self, key: str, description: str) -> None:
        self.key = key
        names = [name.strip(" '\"") for name in description.partition(":")[2].split("|")]
        self._is_vep = "Annotation" not in names
        names = [re.sub(r"^Gencode_[^_]+_", "", name) for name in names]
        self._names = [_VEP_NAMES.get(name, name) for name in names]
        needed = ["SYMBOL" if key == "FUNCOTATION" else "Allele", "Consequence"]
        if not set(needed) <= set(self._names):
            raise InputError(
                f"the description of {key} does not list the fields for {' and '.join(needed)}. "
                "Annotate the file again, keeping the annotator's usual fields."
            )
        self._preferred = [name for name in _PREFERRED if name in names]

    def choose(self, texts: Sequence[str], ref: str, alts: Sequence[str]) -> list[Entry]:
        """An entry for each alternate allele, which is empty if it has none."""
        if self.key == "FUNCOTATION":  # [transcript]#[transcript] for each allele in turn
            _require_each(self.key, len(texts), len(alts))
            alleles = [text[1:-1].split("]#[") for text in texts] or [[]] * len(alts)
            return [self._best([self._split(t) for t in each if t]) for each in alleles]
        entries = [self._split(text) for text in texts]
        names: Sequence[str]
        if len(alts) > 1 and "ALLELE_NUM" in self._names:
            field, names = "ALLELE_NUM", [str(number + 1) for number in range(len(alts))]
        else:
            field, names = "Allele", self._allele_names(ref, alts, {e["Allele"] for e in entries})
        chosen = []
        for name, alt in zip(names, alts, strict=True):
            own = [entry for entry in entries if entry[field] == name]
            if names.count(name) > 1:
                namesakes = [other for n, other in zip(names, alts, strict=True) if n == name]
                own = [entry for entry in own if alt in _described(entry, ref, namesakes)]
            chosen.append(self._best(own))
        return chosen

    def _split(self, text: str) -> Entry:
        values = text.split("|")
        if len(values) != len(self._names):
            raise InputError(
                f"an entry of {self.key} has {len(values)} fields, but the header lists "
                f"{len(self._names)}. Annotate the file again."
            )
        entry = dict(zip(self._names, values, strict=True))
        # Funcotator's SPLICE_SITE takes in the exon's last bases too, where others name the effect.
        if entry.get("secondaryVariantClassification", "INTRON") not in ("INTRON", ""):
            entry["Consequence"] = entry["secondaryVariantClassification"]
        return entry

    def _allele_names(self, ref: str, alts: Sequence[str], used: set[str]) -> Sequence[str]:
        """What the entries call each alternate allele."""
        if not self._is_vep or (len(alts) == 1 and used <= {alts[0]}):
            return alts
        if len(alts) == len(used) == 1 and len(alts[0]) != len(ref):
            return list(used)  # such as "deletion", or a spelling from before left-alignment
        spellings = [alts, [minimal(ref, alt)[1] for alt in alts]]
        # VEP drops the first base of an indel's alleles, if they all share it.
        if any(len(alt) != len(ref) for alt in alts) and all(a[0] in (ref[0], "*") for a in alts):
            spellings.insert(0, [alt[1:] or "-" for alt in alts])
        return max(
            spellings, key=lambda names: (len(used & set(names)), sum(n in used for n in names))
        )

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


def annovar_entries(info: str, alleles: int) -> list[Entry]:
    """An entry for each allele, from the run of INFO fields that ANNOVAR writes for each."""
    entries = []
    for text in _ANNOVAR_ALLELE.findall(info):
        pairs = (pair.partition("=") for pair in text.split(";"))
        entry = {k: v.replace(r"\x3b", ";").replace(r"\x3d", "=") for k, _, v in pairs if v != "."}
        databases = [key.removeprefix("Func") for key in entry if key.startswith("Func.")]
        if database := min(databases, key=lambda name: "refGene" not in name, default=None):
            region = entry[f"Func{database}"]
            entry["SYMBOL"] = entry.get(f"Gene{database}", "")
            entry["Consequence"] = entry.get(
                f"ExonicFunc{database}", "" if region == "exonic" else region
            )
            entry["change"] = entry.get(f"AAChange{database}") or entry.get(
                f"GeneDetail{database}", ""
            )
            entries.append(entry)
    if len(entries) % alleles == 0:  # a file that was annotated again has each run again
        entries = entries[-alleles:]
    _require_each("ANNOVAR", len(entries), alleles)
    return entries


def _require_each(annotator: str, found: int, alleles: int) -> None:
    if found not in (0, alleles):
        raise InputError(
            f"{annotator} describes {counted(found, 'allele')}, but ALT has {alleles}. Annotate "
            "the file again, after any splitting of its alleles."
        )


def effect(entry: Entry) -> tuple[str | None, str | None, str | None]:
    """The gene's symbol, the change and the consequence."""
    gene, consequence = entry.get("SYMBOL", ""), entry.get("Consequence", "")
    if consequence.startswith("intergenic") or re.match(r"ENS[GT]\d", gene):
        gene = ""  # its neighbours, or no symbol
    return gene or None, _change(entry), consequence or None


def population_frequencies(entry: Entry) -> list[tuple[str, str]]:
    """Each frequency's field and text. Several known variants at one site are joined."""
    return [
        (name, text)
        for name in _frequency_fields(tuple(entry))
        for text in re.split(r"&|_%(?:7C|2C)_", entry[name])
    ]


@lru_cache(maxsize=64)
def _frequency_fields(names: tuple[str, ...]) -> list[str]:
    """MAX_AF is that of the most affected population, however small, so it is the last resort."""
    return [*filter(_FREQUENCY.fullmatch, names)] or [name for name in names if name == "MAX_AF"]


def _described(entry: Entry, ref: str, alts: list[str]) -> list[str]:
    """Which of the alleles that VEP gives one name, such as G>T and G>GT, an entry is about."""
    text = f"{entry.get('HGVSc', '')} {entry['Consequence']}"
    if re.search("frameshift|inframe|\\d(del|dup|ins)(?!ins)", text):
        alts = [alt for alt in alts if len(alt) != len(ref)]
    elif re.search(">|missense|synonymous", text):
        alts = [alt for alt in alts if len(alt) == len(ref)]
    is_harmless = not _change(entry) and _rank(entry["Consequence"]) > _RANKS["synonymous_variant"]
    if len(alts) > 1 and not is_harmless:
        raise InputError("VEP gives two alleles one name. Run it again with --allele_number.")
    return alts


def _change(entry: Entry) -> str | None:
    """The protein change or, failing that, the coding one."""
    if "change" in entry:  # ANNOVAR's, which lists every transcript
        return entry["change"] or None
    if protein := entry.get("HGVSp"):
        return unquote(protein).rpartition(":")[2]
    # Without --hgvs, VEP still gives the residues and their position.
    if residues := re.fullmatch(r"([A-Z*])(?:/([A-Z*]))?", entry.get("Amino_acids", "")):
        position = entry.get("Protein_position", "").partition("/")[0]
        new = "fs" if "frameshift" in entry["Consequence"] else residues[2] or "="
        if position.isdigit():
            return f"p.{residues[1]}{position}{new}"
    return unquote(entry.get("HGVSc", "")).rpartition(":")[2] or None


@lru_cache(maxsize=1024)
def _rank(consequence: str) -> int:
    return min(_RANKS.get(term, len(_TERMS) - 1) for term in consequence.split("&"))


def minimal(ref: str, alt: str) -> tuple[str, str]:
    """The alleles as ANNOVAR and VEP's --minimal spell them, with no shared base at either end."""
    while ref and alt and ref[0] == alt[0]:
        ref, alt = ref[1:], alt[1:]
    while ref and alt and ref[-1] == alt[-1]:
        ref, alt = ref[:-1], alt[:-1]
    return ref or "-", alt or "-"
