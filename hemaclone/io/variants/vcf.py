"""A caller's VCF as a table, with a row for each sample and alternate allele."""

import gzip
import re
import warnings
import zlib
from collections.abc import Iterator
from io import BytesIO, TextIOWrapper
from pathlib import Path
from typing import Any

import pandas as pd

from hemaclone.io.errors import InputError, SetAsideWarning
from hemaclone.io.record import Reading
from hemaclone.io.sources import File, Source, Upload, load
from hemaclone.io.variants.vcf_annotation import Annotation, change
from hemaclone.io.variants.vcf_reads import FORMAT_FIELDS, READS, allele_reads, number
from hemaclone.text import counted, listed, quoted

_FIXED = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
_SITE = ["chromosome", "position", "ref", "alt", "gene", "variant", "consequence"]
_COLUMNS = ["sample", *_SITE, *READS, "population_af", "caller_filter"]
_FREQUENCIES = ("POPAF", "POP_AF", "gnomAD_AF", "gnomADe_AF", "gnomADg_AF")
_ANNOTATIONS = ("CSQ", "ANN")
_NOT_VARIANTS = {".", "*", "<*>", "<NON_REF>"}
_WANTED_INFO = re.compile(rf";((?:{'|'.join(_FREQUENCIES + _ANNOTATIONS)})=[^;]*)")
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
    except (OSError, EOFError, zlib.error):
        return False  # the reader that is tried next says what is wrong
    return bool(_START.match(start))


def vcf_calls(source: File) -> pd.DataFrame:
    r"""Read the calls in a VCF, such as Mutect2 or VarDict writes and VEP or SnpEff annotates.

    The VAF comes from the sample's own read counts, and from the caller's ``AF`` only where there
    are none. A sample with no reads at a site has no row for it, while one with coverage and no
    alternate reads has a VAF of 0. Calls that the caller filtered are kept. A matched normal is
    left out.

    Parameters
    ----------
    source
        A path or an `Upload`: plain, gzipped or bgzipped.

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
    calls = _Calls(file)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="vcfpy")  # about fields that are not used here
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

    def __init__(self, file: Upload) -> None:
        self.line = 0
        self._file = file
        self._rows: list[tuple[Any, ...]] = []
        self._annotation: Annotation | None = None
        self._samples: list[str] = []
        self._normals: set[str] = set()
        self._read_fields: set[tuple[str, ...]] = set()
        self._frequency_fields: set[str] = set()
        self._uncalled = 0
        self._overrun: list[int] = []
        self._unannotated: list[int] = []
        self._unmeasured: list[int] = []

    def read(self) -> None:
        import vcfpy

        lines = self._lines()
        header = TextIOWrapper(BytesIO(self._header(lines).encode()), "utf-8")
        parser = vcfpy.Reader.from_stream(header).parser
        for text in lines:
            fields = self._split(text)
            try:
                record = parser.parse_line("\t".join(fields))
            except (vcfpy.VCFPyException, ValueError, IndexError, AssertionError) as error:
                raise InputError(f"not a valid record ({quoted(error)}). {_AGAIN}") from error
            self._add(record, fields[4].split(","))
        if self._unmeasured and not self._rows:
            self.line = self._unmeasured[0]
            raise InputError(
                "no sample has read counts (AD, VD or AO) or an allele fraction (AF). "
                "Export the calls again with those FORMAT fields."
            )

    def _lines(self) -> Iterator[str]:
        # Only names and descriptions can hold letters beyond ASCII, and a stray one stays visible.
        stream = TextIOWrapper(BytesIO(self._file.content), "utf-8-sig", "backslashreplace")
        for self.line, text in enumerate(stream, 1):
            if not text.isspace():
                yield text

    def _header(self, lines: Iterator[str]) -> str:
        """Read the header, and return one for the parser that declares each used field as a list.

        Callers disagree about the number and type of these fields, and often with themselves.
        """
        from vcfpy import VCFPyException
        from vcfpy.parser import HeaderParser

        for text in map(str.strip, lines):
            if not text.startswith("##"):
                break
            if text.startswith("##normal_sample="):
                self._normals.add(text.partition("=")[2])
            elif text.startswith(tuple(f"##INFO=<ID={key}," for key in _ANNOTATIONS)):
                try:
                    field: Any = HeaderParser().parse_line(text)
                except (VCFPyException, ValueError, KeyError, SyntaxError) as error:
                    raise InputError(f"not a valid header line. {_AGAIN}") from error
                if field.id == "CSQ" or self._annotation is None:
                    self._annotation = Annotation(field.id, str(field.description))
        self._name_samples([name.strip() for name in text.split("\t")])
        declared = {"INFO": _FREQUENCIES + _ANNOTATIONS, "FORMAT": FORMAT_FIELDS}
        return "\n".join(
            [
                "##fileformat=VCFv4.2",
                *(
                    f'##{kind}=<ID={key},Number=.,Type=String,Description="">'
                    for kind, keys in declared.items()
                    for key in keys
                ),
                "\t".join([*_FIXED, *self._samples]),
            ]
        )

    def _name_samples(self, names: list[str]) -> None:
        if [name.upper() for name in names[:8]] != _FIXED[:8]:
            raise InputError(
                f"expected the column names {', '.join(_FIXED)} and the samples, with tabs between "
                "them. Export the file again with its whole header."
            )
        self._samples = samples = names[9:]
        if not samples:
            raise InputError(
                "there are no sample columns, and so no read counts. Use the caller's own VCF."
            )
        if "" in samples or len(set(samples)) < len(samples):
            raise InputError("two samples have one name, or one has none. Give each its own.")
        if len(samples) == 2:  # VarDict's pair is S and S-match; other callers' is TUMOR and NORMAL
            self._normals |= {f"{samples[0]}-match", "NORMAL"}
        self._normals &= set(samples)

    def _split(self, text: str) -> list[str]:
        """A record's columns, checked where the parser is lenient or its message obscure."""
        if text.startswith("#"):
            raise InputError(
                "a header line among the records. Join VCFs with bcftools merge, not end to end."
            )
        fields = text.rstrip().split("\t")
        if len(fields) != (expected := len(_FIXED) + len(self._samples)):
            raise InputError(
                f"{counted(len(fields), 'column')}, but the header has {expected}. "
                "Put tabs between the columns, or copy the file again if it was cut short."
            )
        if not fields[1].isdecimal() or len(fields[1]) > 15:
            raise InputError(f"POS {quoted(fields[1])} is not a position. {_AGAIN}")
        if not fields[0] or not _ALLELES.fullmatch(f"{fields[3]}\t{fields[4]}"):
            raise InputError(f"CHROM, REF or ALT is empty or misspelt. {_AGAIN}")
        colons = fields[8].count(":")
        if any(sample.count(":") > colons for sample in fields[9:]):
            raise InputError(f"a sample has more values than FORMAT names. {_AGAIN}")
        if text[-1] != "\n" and fields[-1].count(":") < colons and fields[-1] not in ("./.", "."):
            raise InputError("the file ends in the middle of a record. Copy it again.")
        # The parser would spend most of its time on the many INFO fields that are not used.
        fields[7] = ";".join(_WANTED_INFO.findall(f";{fields[7]}")) or "."
        fields[5] = "."
        return fields

    def _add(self, record: Any, alts: list[str]) -> None:
        ref, alts = record.REF.upper(), [alt if ":" in alt else alt.upper() for alt in alts]
        if _NOT_VARIANTS.issuperset(alts):
            return
        sites = list(self._sites(record, ref, alts))
        for call in record.calls:
            if call.sample in self._normals:
                continue
            filters = [*record.FILTER, *(call.data.get("FT") or ())]
            failed = [name for name in dict.fromkeys(filters) if name not in ("PASS", ".", "")]
            verdict = ";".join(failed) or ("PASS" if "PASS" in filters else None)
            for allele, site, frequency in sites:
                try:
                    reads = allele_reads(call.data, allele, len(alts))
                except InputError as error:
                    problem = f"sample {quoted(call.sample)}: {error.problem} {_AGAIN}"
                    raise InputError(problem) from error
                if reads:
                    self._rows.append((call.sample, *site, *reads.values, frequency, verdict))
                    self._read_fields.add(reads.fields)
                    if reads.is_overrun:
                        self._overrun.append(self.line)
                elif allele + 1 in (call.gt_alleles or ()):
                    self._unmeasured.append(self.line)
                else:
                    self._uncalled += 1

    def _sites(
        self, record: Any, ref: str, alts: list[str]
    ) -> Iterator[tuple[int, tuple[Any, ...], float | None]]:
        """Each true allele's index, its values of `_SITE` and its population frequency."""
        info, annotation = record.INFO, self._annotation
        frequencies = [(k, v) for k, v in info.items() if k in _FREQUENCIES and len(v) == len(alts)]
        if annotation:
            entries = annotation.choose(info.get(annotation.key) or (), ref, alts)
        elif key := next((key for key in _ANNOTATIONS if key in info), None):
            raise InputError(f"the header does not describe {key}. Restore its ##INFO line.")
        for allele, alt in enumerate(alts):
            if alt in _NOT_VARIANTS:
                continue
            entry = entries[allele] if annotation else {}
            found = [(key, values[allele]) for key, values in frequencies]
            if annotation:
                if not entry:
                    self._unannotated.append(self.line)
                found += annotation.population_frequencies(entry)
            known = [(key, v) for key, text in found if (v := _frequency(key, text)) is not None]
            self._frequency_fields.update(key for key, _ in known)
            effect = entry.get("SYMBOL") or None, change(entry), entry.get("Consequence") or None
            site = record.CHROM, *_trimmed(record.POS, ref, alt), *effect
            yield allele, site, max((value for _, value in known), default=None)

    def finish(self) -> tuple[pd.DataFrame, Reading]:
        frame = pd.DataFrame(self._rows, columns=_COLUMNS)
        frame = frame.astype(dict.fromkeys([*READS, "population_af"], float) | {"position": int})
        always = ["sample", *_SITE[:4], "vaf"]
        frame = frame[[name for name in frame if name in always or frame[name].notna().any()]]
        reasons = {"a genotype with no read counts or allele fraction": self._unmeasured}
        return frame, Reading(
            source=self._file.name,
            rows=len(frame),
            columns={name: field for name, field in self._origins().items() if name in frame},
            conversions={"population_af": "POPAF converted from -log10"}
            if "POPAF" in self._frequency_fields
            else {},
            unused=(),
            reasons={reason: pd.Index(lines) for reason, lines in reasons.items() if lines},
            notes=tuple(self._notes()),
            row_word="line",
        )

    def _origins(self) -> dict[str, str]:
        """Our name for each column -> the fields that it came from."""
        origins = dict(zip(_SITE, ["CHROM", "POS", "REF", "ALT"], strict=False))
        if self._annotation:
            origins |= dict.fromkeys(_SITE[4:], f"INFO/{self._annotation.key}")
        for name, fields in zip(READS, zip(*self._read_fields, strict=True), strict=False):
            if used := sorted(set(fields) - {""}):
                origins[name] = " or ".join(f"FORMAT/{field}" for field in used)
        origins["population_af"] = " or ".join(sorted(self._frequency_fields))
        return origins | {"caller_filter": "FILTER"}

    def _notes(self) -> Iterator[str]:
        if any(not fields[0] for fields in self._read_fields):
            yield "Worked out vaf from the read counts."
        if self._normals:
            yield f"Left out the matched normal, {listed([*map(quoted, sorted(self._normals))])}."
        if self._uncalled:
            yield f"Took {counted(self._uncalled, 'call')} with no reads as missing, not as zero."
        if lines := sorted(set(self._overrun)):
            yield (
                "Took depth as reference plus alternate reads where the alternate reads exceed DP "
                f"(line {listed(lines)})."
            )
        if lines := sorted(set(self._unannotated)):
            yield f"Found no annotation for an allele (line {listed(lines)})."


def _frequency(key: str, text: str | None) -> float | None:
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
