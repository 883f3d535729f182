"""A caller's VCF as a table, with a row for each sample and alternate allele."""

import gzip
import re
import warnings
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

import pandas as pd

from hemaclone.io.errors import InputError, Question, SetAsideWarning
from hemaclone.io.record import Reading
from hemaclone.io.sources import File, Source, Upload, load
from hemaclone.io.variants.samples import sample_name
from hemaclone.io.variants.size import VAF_FROM
from hemaclone.io.variants.vcf_annotation import (
    ANNOTATORS,
    Annotation,
    Entry,
    annovar_entries,
    effect,
    population_frequencies,
)
from hemaclone.io.variants.vcf_reads import (
    READS,
    Reads,
    Values,
    allele_reads,
    number,
    sample_values,
)
from hemaclone.text import counted, listed, quoted

_FIXED = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
_SITE = ["chromosome", "position", "ref", "alt", "gene", "variant", "consequence"]
_COLUMNS = ["sample", *_SITE, *READS, "population_af", "caller_filter"]
_FREQUENCIES = ("POPAF", "POP_AF", "gnomAD_AF", "gnomADe_AF", "gnomADg_AF")
_NOT_VARIANTS = {".", "*", "<*>", "<NON_REF>"}
_WANTED_INFO = re.compile(rf"(?:^|;)({'|'.join(_FREQUENCIES + ANNOTATORS)})=([^;]+)")
_OTHER_ANNOTATION = re.compile(r"(?:^|;)(EFF|BCSQ|CSQT|FUNC|vep|GENE|Gene)=")
# What Mutect2, MuTect, VarScan, VarDict, DRAGEN and Strelka write when they compare two samples.
_PAIRED = re.compile(r"[\t;:](NLOD|FA|SSC|SSF|SQ|AU|TIR)[\t=:]")
_NORMAL = re.compile(r"^##(?:normal_sample=|PEDIGREE=<.*Original=)([^,>\n]+)", re.MULTILINE)
_DESCRIBED = re.compile(rf'##INFO=<ID=({"|".join(ANNOTATORS)}),.*Description="(.*?)(?<!\\)"')
_ALLELES = re.compile(r"[A-Za-z]+\t[^\s,]+(,[^\s,]+)*")
_START = re.compile(rb"(\xef\xbb\xbf)?\s*##fileformat=VCF", re.IGNORECASE)
_AGAIN = "Correct the line, or export the file again."


def is_vcf(source: Source) -> bool:
    """Whether a file starts as a VCF does, whatever its name. Only its start is read."""
    if isinstance(source, pd.DataFrame):
        return False
    try:
        with (
            BytesIO(source.content)
            if isinstance(source, Upload)
            else Path(source).expanduser().open("rb")
        ) as stream:
            is_gzipped = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            start = (gzip.GzipFile(fileobj=stream) if is_gzipped else stream).read(1 << 10)
    except OSError, EOFError, zlib.error:
        return False  # the reader that is tried next says what is wrong
    return bool(_START.match(start))


def vcf_calls(
    source: File, *, sample: str | Sequence[str] | None = None, vaf_from: str | None = None
) -> pd.DataFrame:
    r"""Read the calls in a VCF, by the conventions of its caller and its annotator.

    The VAF comes from the sample's own read counts, and from the caller's ``AF`` only where there
    are none. A sample with a depth of 0 at a site has an empty VAF there, one with coverage and no
    alternate reads has a VAF of 0, and one with no values has no row. Calls that the caller
    filtered are kept. A matched normal is left out.

    Parameters
    ----------
    source
        A path or an `Upload`: plain, gzipped or bgzipped.
    sample
        The sample or samples to read, or "both" of a pair. Names that the file lacks are ignored.
    vaf_from
        Unless it is given, a call whose stated VAF and read counts disagree is asked about. With
        it, that call has both, and `read_calls` chooses.

    Returns
    -------
    DataFrame
        ``sample, chromosome, position, ref, alt, vaf``, and those that the file has of ``gene,
        variant, consequence, depth, alt_reads, alt_forward, alt_reverse, population_af,
        caller_filter``. Annotation is as the file spells it. `reading` tells how it was read.

    Raises
    ------
    InputError
        Naming the file, line and remedy.

    Examples
    --------
    >>> text = '''##fileformat=VCFv4.2
    ... #CHROM POS ID REF ALT QUAL FILTER INFO FORMAT visit1 visit2
    ... 9 5073770 . G T . PASS . GT:AD:AF 0/1:980,20:0.021 ./.
    ... '''.replace(" ", "\t")
    >>> vcf_calls(Upload("calls.vcf", text.encode()))[["sample", "position", "vaf", "depth"]]
       sample  position   vaf   depth
    0  visit1   5073770  0.02  1000.0
    """
    file = load(source)
    if not _START.match(file.content):
        raise InputError(
            f"{file.name}, line 1: a VCF starts with ##fileformat=VCF. Export it again as text "
            "with its header (bcftools view converts a BCF file)."
        )
    calls = _Calls(file, sample, vaf_from)
    try:
        calls.read()
    except InputError as error:
        raise error.at(source=file.name, row=calls.line, row_word="line") from error
    frame, record = calls.finish()
    if losses := record.losses():
        warnings.warn(f"{file.name}: {' '.join(losses)}", SetAsideWarning, stacklevel=2)
    record.attach(frame)
    return frame


class _Calls:
    """One pass through a file. Errors leave their file and line to the caller."""

    def __init__(
        self, file: Upload, sample: str | Sequence[str] | None, vaf_from: str | None
    ) -> None:
        self.line = 0
        self._file, self._vaf_from = file, vaf_from
        self._asked = {sample} if isinstance(sample, str) else set(sample or ())
        self._rows: list[tuple[Any, ...]] = []
        self._gaps: list[tuple[Any, ...]] = []  # sites that a sample's reads did not cover
        self._annotation: Annotation | None = None
        self._annotated_in = ""
        self._unread_annotation = ""
        self._samples: list[str] = []
        self._reads_in = "FORMAT"
        self._left_out: set[str] = set()
        self._may_be_pair = self._is_pair = False
        self._carriers: set[str] = set()
        self._questions: list[Question] = []
        self._read_fields: set[tuple[str, ...]] = set()
        self._frequency_fields: set[str] = set()
        self._uncalled = 0
        self._remarks: dict[str, list[int]] = {}
        self._records: list[int] = []
        self._unmeasured: set[int] = set()

    def read(self) -> None:
        lines = self._lines()
        self._header(lines)
        start, fields = self.line, []
        for text in lines:
            self._add(fields := self._split(text))
            self._is_pair |= self._may_be_pair and bool(_PAIRED.search(text))
        if fields and not self._rows:
            raise InputError(
                "no sample has read counts or an allele fraction in any record (the last has "
                f"{fields[8]}). Export the calls again with AD or AF among their FORMAT fields."
                if self._records
                else "no record has an alternate allele. If nothing was called in this sample, "
                "export it with no records."
            )
        if self._is_pair:
            self.line = start
            self._find_normal()

    def _find_normal(self) -> None:
        """Of a pair that the header does not explain, leave out the one with no passing variant."""
        question = Question("columns", "sample", (*self._samples, "both"))
        if len(self._carriers) != 1:
            choices = listed([*map(quoted, question.choices)], word="or")
            raise InputError(
                "the caller compared a sample with its matched normal, and nothing says which is "
                f"which. The sample to read can be {choices}.",
                field="sample",
                question=question,
            )
        self._questions.append(replace(question, answer=min(self._carriers)))
        self._left_out = set(self._samples) - self._carriers
        self._rows = [row for row in self._rows if row[0] in self._carriers]

    def _lines(self) -> Iterator[str]:
        # Only names and descriptions can hold letters beyond ASCII, and a stray one stays visible.
        stream = TextIOWrapper(BytesIO(self._file.content), "utf-8-sig", "backslashreplace")
        for self.line, text in enumerate(stream, 1):
            if not text.isspace():
                yield text

    def _header(self, lines: Iterator[str]) -> None:
        """The number and type of fields are not read: callers often break their own."""
        header = []
        for text in map(str.strip, lines):
            if not text.startswith("##"):
                break
            header.append(text)
            if described := _DESCRIBED.match(text):
                known = self._annotation
                if not known or ANNOTATORS.index(described[1]) <= ANNOTATORS.index(known.key):
                    self._annotation = Annotation(described[1], described[2])
        self._name_samples([name.strip() for name in text.split("\t")])
        self._choose_samples("\n".join(header))

    def _name_samples(self, names: list[str]) -> None:
        if [name.upper() for name in names[:8]] != _FIXED[:8]:
            raise InputError(
                f"expected the column names {', '.join(_FIXED)} and the samples, with tabs between "
                "them. Export the file again with its whole header."
            )
        self._samples = samples = names[9:]
        if not samples:  # as LoFreq writes it
            self._samples, self._reads_in = [sample_name(self._file.name)], "INFO"
        if "" in samples or len(set(samples)) < len(samples):
            raise InputError("two samples have one name, or one has none. Give each its own.")

    def _choose_samples(self, header: str) -> None:
        """Leave out the samples that were not asked for, or else a normal that is named as one."""
        samples = set(self._samples)
        if self._asked & {*samples, "both"}:
            self._left_out = samples - (self._asked & samples or samples)
            return
        normals = {*_NORMAL.findall(header), *(f"{name}-match" for name in samples)}  # VarDict's
        normals = {name for name in samples if name in normals or name.upper() == "NORMAL"}
        self._left_out = normals if normals != samples else set()
        is_joined = "##bcftools_merge" in header or header.count("##tumor_sample=") > 1
        self._may_be_pair = len(samples) == 2 and not normals and not is_joined

    def _split(self, text: str) -> list[str]:
        """A record's columns, checked."""
        if text.startswith("#"):
            raise InputError(
                "a header line among the records. Join VCFs with bcftools merge, not end to end."
            )
        fields = text.rstrip().split("\t")
        expected = 8 if self._reads_in == "INFO" else len(_FIXED) + len(self._samples)
        if len(fields) != expected:
            raise InputError(
                f"{counted(len(fields), 'column')}, but the header has {expected}. "
                "Put tabs between the columns, or copy the file again if it was cut short."
            )
        if not fields[1].isdecimal() or len(fields[1]) > 15:
            raise InputError(f"POS {quoted(fields[1])} is not a position. {_AGAIN}")
        if not fields[0] or not _ALLELES.fullmatch(f"{fields[3]}\t{fields[4]}"):
            raise InputError(f"CHROM, REF or ALT is empty or misspelt. {_AGAIN}")
        if self._reads_in == "INFO":
            return fields + _lofreq_sample(fields[7])
        colons = fields[8].count(":")
        if any(sample.count(":") > colons for sample in fields[9:]):
            raise InputError(f"a sample has more values than FORMAT names. {_AGAIN}")
        if text[-1] != "\n" and fields[-1].count(":") < colons and fields[-1] not in ("./.", "."):
            raise InputError("the file ends in the middle of a record. Copy it again.")
        return fields

    def _add(self, fields: list[str]) -> None:
        ref = fields[3].upper()
        alts = [alt if ":" in alt else alt.upper() for alt in fields[4].split(",")]
        if _NOT_VARIANTS.issuperset(alts):
            self._remark("Made no row for a record with no alternate allele")
            return
        sites = list(self._sites(fields, ref, alts))
        self._records.append(self.line)
        for name, text in zip(self._samples, fields[9:], strict=True):
            if name in self._left_out:
                continue
            sample = sample_values(fields[8], text)
            filters = ";".join([fields[6], *sample.get("FT", ())]).split(";")
            failed = [each for each in dict.fromkeys(filters) if each not in ("PASS", ".", "")]
            verdict = ";".join(failed) or ("PASS" if "PASS" in filters else None)
            genotype = sample.get("GT", ".")[0].replace("|", "/").split("/")
            for allele, site, frequency in sites:
                reads = self._reads(name, sample, ref, alts, allele)
                is_carried = str(allele + 1) in genotype
                if reads:
                    row = name, *site, *reads.values, frequency, verdict, self.line
                    self._rows.append(row)
                    self._read_fields.add(reads.fields)
                    if reads.remark:
                        self._remark(reads.remark)
                    if is_carried and not failed:
                        self._carriers.add(name)
                    continue
                if is_carried:
                    self._unmeasured.add(self.line)
                else:
                    self._uncalled += 1
                # A bare ./. is how merged files write "not called", so it shows no gap.
                if is_carried or any(set(sample.get(key, ())) == {"0"} for key in ("DP", "AD")):
                    self._gaps.append((name, *site, *[None] * len(READS), None, None, self.line))

    def _reads(
        self, name: str, sample: Values, ref: str, alts: list[str], allele: int
    ) -> Reads | None:
        try:
            reads = allele_reads(sample, ref, alts, allele)
        except InputError as error:
            raise InputError(f"sample {quoted(name)}: {error.problem} {_AGAIN}") from error
        if reads and reads.doubt and not self._vaf_from:
            raise InputError(f"sample {quoted(name)}: {reads.doubt}", question=VAF_FROM)
        return reads

    def _remark(self, remark: str) -> None:
        self._remarks.setdefault(remark, []).append(self.line)

    def _entries(self, lists: Values, ref: str, alts: list[str], info: str) -> list[Entry]:
        """Each allele's annotation, or nothing if the record has none that can be read."""
        if annotation := self._annotation:
            self._annotated_in = annotation.key
            return annotation.choose(lists.get(annotation.key, ()), ref, alts)
        if key := next((key for key in ANNOTATORS if key in lists), None):
            raise InputError(f"the header does not describe {key}. Restore its ##INFO line.")
        if entries := annovar_entries(info, len(alts)):
            self._annotated_in = "ANNOVAR"
        elif other := _OTHER_ANNOTATION.search(info):
            self._unread_annotation = other[1]
        return entries

    def _sites(
        self, fields: list[str], ref: str, alts: list[str]
    ) -> Iterator[tuple[int, tuple[Any, ...], float | None]]:
        """Each true allele's index, its values of `_SITE` and its population frequency."""
        lists = {key: text.split(",") for key, text in _WANTED_INFO.findall(fields[7])}
        entries = self._entries(lists, ref, alts, fields[7]) or [{}] * len(alts)
        frequencies = [key for key in lists if key in _FREQUENCIES and len(lists[key]) == len(alts)]
        for allele, (alt, entry) in enumerate(zip(alts, entries, strict=True)):
            if alt in _NOT_VARIANTS:
                continue
            if self._annotated_in and not entry:
                self._remark("Found no annotation for an allele")
            found = [(key, lists[key][allele]) for key in frequencies]
            found += [(f"{self._annotated_in}/{k}", v) for k, v in population_frequencies(entry)]
            known = [(key, v) for key, text in found if (v := _frequency(key, text)) is not None]
            self._frequency_fields.update(key for key, _ in known)
            site = fields[0], *_trimmed(int(fields[1]), ref, alt), *effect(entry)
            yield allele, site, max((value for _, value in known), default=None)

    def finish(self) -> tuple[pd.DataFrame, Reading]:
        gaps = [row for row in self._gaps if row[0] not in self._left_out]
        frame = pd.DataFrame([*self._rows, *gaps], columns=[*_COLUMNS, "line"])
        measured = set(frame.pop("line")[: len(self._rows)])
        lost = pd.Index(sorted(set(self._records) - measured | self._unmeasured))
        frame = frame.astype(dict.fromkeys([*READS, "population_af"], float) | {"position": int})
        always = ["sample", *_SITE[:4], "vaf"]
        frame = frame[[name for name in frame if name in always or frame[name].notna().any()]]
        return frame, Reading(
            source=self._file.name,
            rows=len(self._rows),
            columns={name: field for name, field in self._origins().items() if name in frame},
            conversions={"population_af": "POPAF converted from -log10"}
            if "POPAF" in self._frequency_fields
            else {},
            unused=(),
            reasons={"a call with no read counts or allele fraction": lost} if len(lost) else {},
            notes=tuple(self._notes(frame)),
            questions=tuple(self._questions),
            row_word="line",
        )

    def _origins(self) -> dict[str, str]:
        """Our name for each column -> the fields that it came from."""
        origins = dict(zip(_SITE, ["CHROM", "POS", "REF", "ALT"], strict=False))
        origins |= dict.fromkeys(_SITE[4:], f"INFO/{self._annotated_in}")
        for name, fields in zip(READS, zip(*self._read_fields, strict=True), strict=False):
            if used := sorted(set(fields) - {""}):
                origins[name] = " or ".join(f"{self._reads_in}/{field}" for field in used)
        origins["population_af"] = " or ".join(sorted(self._frequency_fields))
        return origins | {"caller_filter": "FILTER"}

    def _notes(self, frame: pd.DataFrame) -> Iterator[str]:
        if any(not fields[0] for fields in self._read_fields):
            yield "Worked out vaf from the read counts."
        if self._left_out:
            what = "as asked" if self._asked & {*self._samples} else "the matched normal"
            yield f"Left out {what}, {listed([*map(quoted, sorted(self._left_out))])}."
        if self._uncalled:
            yield f"Took {counted(self._uncalled, 'call')} with no reads as missing, not as zero."
        for remark, lines in self._remarks.items():
            yield f"{remark} (line {listed(sorted(set(lines)))})."
        if len(frame) and "gene" not in frame:
            cause = "the file is not annotated"
            if self._annotated_in:
                cause = f"its annotation ({self._annotated_in}) has no gene symbols"
            elif self._unread_annotation:
                cause = f"INFO/{self._unread_annotation} is an annotation that cannot be read"
            yield (
                f"Found no genes, since {cause}. VEP (with --symbol), SnpEff, Funcotator or "
                "ANNOVAR can add them."
            )


def _lofreq_sample(info: str) -> list[str]:
    """FORMAT and a sample, from INFO. Without DP4, an AF there may be a population's."""
    values = dict(re.findall(r"(?:^|;)(DP|AF|DP4)=([^;:]+)", info))
    if not values.keys() >= {"AF", "DP4"}:
        raise InputError(
            "there are no sample columns, nor LoFreq's AF and DP4 in INFO, and so no read counts. "
            "Export the calls again with their samples."
        )
    return [":".join(values), ":".join(values.values())]


def _frequency(key: str, text: str) -> float | None:
    if key != "POPAF":
        return number(key, text, 1)
    return None if (exponent := number(key, text)) is None else 10**-exponent


def _trimmed(position: int, ref: str, alt: str) -> tuple[int, str, str]:
    """Without the padding that a longer allele at the site adds, so that files agree."""
    if alt.isalpha():
        while min(len(ref), len(alt)) > 1 and ref[-1] == alt[-1]:
            ref, alt = ref[:-1], alt[:-1]
        while min(len(ref), len(alt)) > 1 and ref[0] == alt[0]:
            position, ref, alt = position + 1, ref[1:], alt[1:]
    return position, ref, alt
