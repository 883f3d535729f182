"""Stack a table with a column for each visit into one with a row for each."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from hemaclone.io import common, units
from hemaclone.io.cells import numbers
from hemaclone.io.cells.layout import Layout
from hemaclone.io.errors import InputError, Question
from hemaclone.io.fields import Field, Label, Number
from hemaclone.io.typed import read_findings
from hemaclone.io.variants import fields
from hemaclone.text import key, listed, quoted
from hemaclone.vocabulary import DRIVER_GENES

YOUNGEST = 15
"""A smaller number in a header counts visits, and is no age."""


_NUMBER = r"\d+(?:[.,]\d+)?"
_ORDINAL = r"visit|wave|phase|time ?point|draw|sample|vaf|tp|t|v"
_SPAN = r"(?:year|yr|month|mo|week|wk|day)s?|[yd]"
_LABEL = (
    rf"\d{{4}}-\d\d-\d\d|(?:(?:{_ORDINAL}|{_SPAN}|age) ?)?{_NUMBER}(?: ?(?:{_SPAN}))?"
    r"|baseline|follow ?up(?: ?\d+)?|diagnosis|remission|relapse|pre|post|before|after"
)
_LATER = r"follow|remission|relapse|post|after"
_REPLICATE = re.compile(r" ?rep(?:licate)? ?(\d)$")
_MEAN = re.compile(r"^(?:average|mean|avg) ?| ?(?:average|mean|avg)$")
_MEASURES = (fields.VAF, fields.ALT_READS, fields.REF_READS, fields.DEPTH)
_PER_VISIT = (*_MEASURES, common.AGE, common.SAMPLE_DATE, fields.ELAPSED, fields.SAMPLE)
_SHAPES = (
    re.compile(rf"(?P<stem>.+?)(?: at)? ?(?P<label>{_LABEL})"),
    re.compile(rf"(?P<label>{_LABEL}) ?(?P<stem>.+)"),
)


def visit_name(text: str) -> str:
    """One name for a visit: "Wave 2", "T2" and "2" are the same."""
    match = re.fullmatch(rf"(?:(?:{_ORDINAL})[ _]?)?(\d+)(?:\.0)?", text, re.IGNORECASE)
    return match[1] if match else text


VISIT = Label(
    "visit", fallbacks=["wave", "study phase", "phase", "time point"], normalise=visit_name
)


@dataclass(frozen=True)
class _Slot:
    """What a column holds: one measure, at one visit."""

    position: int
    field: Field
    visit: str
    replicate: str = ""


@dataclass
class Stacker:
    """Reshapes a layout if it is wide, and remembers which rows were one visit.

    Attributes
    ----------
    named
        The user's ``columns=``, in which a list gives a field's columns visit by visit.
    ages_elsewhere
        Whether a sample sheet will date the visits.
    visits
        After stacking, a number for each row, shared by the replicates of one variant and visit.
    """

    named: Mapping[str, str | Sequence[str] | None]
    ages_elsewhere: bool = False
    visits: np.ndarray | None = None

    def __call__(self, layout: Layout) -> Layout:
        slots = self._listed_slots(layout) or self._recognised_slots(layout)
        if not slots:
            return self._by_variant(layout)
        blocks = list(dict.fromkeys((s.visit, s.replicate) for s in slots if s.field in _MEASURES))
        names = list(dict.fromkeys(visit for visit, _ in blocks))
        stack = _Stack(layout, blocks)
        sources: dict[Field, dict[tuple[str, str], int]] = defaultdict(dict)
        for slot in slots:
            first = sources[slot.field].setdefault((slot.visit, slot.replicate), slot.position)
            if first != slot.position:
                pair = listed([quoted(layout.header[i]) for i in (first, slot.position)])
                raise layout.error(
                    f"columns {pair} could each be {slot.field.name} at one visit. "
                    "Rename or remove one."
                )
        self._date(stack, names, sources)
        for field, positions in sources.items():
            stack.gather(field, positions)
        if any(names):
            stack.write(VISIT, {name: name for name in names})
        rows = np.arange(len(layout.rows))
        self.visits = np.add.outer(rows * len(names), [names.index(v) for v, _ in blocks]).ravel()
        return stack.finish()

    def _by_variant(self, layout: Layout) -> Layout:
        """Stack a table that has a row for each visit, and a column for each variant."""
        if any(self._find(layout, f) is not None for f in (fields.GENE, fields.POSITION)):
            return layout
        if all(self._find(layout, f) is not None for f in (fields.VARIANT, fields.CELL_FRACTION)):
            return layout
        found = {i: named for i in range(len(layout.header)) if (named := _variant_in(layout, i))}
        if not found:
            return layout
        blocks = {(layout.header[i], str(i)): i for i in found}
        stack = _Stack(layout, list(blocks))
        stack.gather(fields.VAF, blocks)
        for part, field in enumerate((fields.GENE, fields.VARIANT)):
            if any(named[part] for named in found.values()):
                stack.write(field, {layout.header[i]: named[part] for i, named in found.items()})
        return stack.finish()

    def _find(self, layout: Layout, field: Field) -> int | None:
        named = self.named.get(field.name, field.name)
        groups = [frozenset([key(str(named))])] if field.name in self.named else field.keys
        keys = [key(header) for header in layout.header]
        return next((i for group in groups for i, k in enumerate(keys) if k in group), None)

    def _listed_slots(self, layout: Layout) -> list[_Slot]:
        lists = {n: list(c) for n, c in self.named.items() if isinstance(c, list | tuple)}
        if not lists:
            return []
        by_name = {field.name: field for field in _PER_VISIT}
        measures = [headers for name, headers in lists.items() if by_name.get(name) in _MEASURES]
        if not measures or lists.keys() - by_name or len({*map(len, lists.values())}) > 1:
            raise InputError(
                "Lists give one column for each visit, so they must be of one length, "
                f"include vaf or read counts, and be for {listed([*by_name], word='or')}.",
                question=Question("columns"),
            )
        return [
            _Slot(layout.locate(name, str(header)), by_name[name], str(visit))
            for name, headers in lists.items()
            for header, visit in zip(headers, measures[0], strict=True)
        ]

    def _recognised_slots(self, layout: Layout) -> list[_Slot]:
        parsed = {i: _parse(layout, i) for i in range(len(layout.header))}
        slots = [slot for slot in parsed.values() if slot]
        if plain := [f for f in _MEASURES[:2] if self._find(layout, f) is not None]:
            others = [slot for slot in slots if slot.field in plain and not slot.replicate]
            if not others or any(field.name in self.named for field in plain):
                return []
            if not all(re.match(_LATER, slot.visit) for slot in others):
                layout.doubts += [_not_a_visit(layout.header[s.position]) for s in others]
                return []
            slots += [  # "VAF" beside "VAF at follow-up" is the first visit's
                _Slot(position, field, "baseline")
                for field in dict.fromkeys(slot.field for slot in slots)
                if field is not fields.ELAPSED
                if (position := self._find(layout, field)) is not None
            ]
        bare: list[_Slot] = []
        if not any(slot.field in _MEASURES[:2] for slot in slots):
            bare = [slot for i in parsed if (slot := _bare_visit(layout, i))]
            slots = bare + [s for s in slots if s.position not in {b.position for b in bare}]
        understood = {slot.position for slot in slots}
        slots = sorted(_with_replicates(slots), key=lambda slot: _order(slot.visit))
        blocks = {(s.visit, s.replicate) for s in slots if s.field in _MEASURES[:2]}
        visits = {visit for visit, _ in blocks}
        if len(blocks) < 2:
            return []
        lookalike = r"vaf\b|vaf\d" + (r"|.*\d" if bare else "")
        for position, header in enumerate(layout.header):
            is_odd = position not in understood and re.match(lookalike, _plain(header))
            if is_odd and _holds(layout, position, r"^0[.,]\d|\d%$"):
                layout.doubts.append(_not_a_visit(header))
        return [slot for slot in slots if slot.visit in visits]

    def _date(
        self, stack: _Stack, names: list[str], sources: dict[Field, dict[tuple[str, str], int]]
    ) -> None:
        """Give each visit its age, by whichever means the table offers."""
        layout, ages = stack.layout, sources.get(common.AGE, {})
        if len(names) == 1 or len(ages) > 1 or common.SAMPLE_DATE in sources:
            return
        has_birth = self._find(layout, common.BIRTH_DATE) is not None
        if all(re.fullmatch(r"\d{4}-\d\d-\d\d", name) for name in names) and has_birth:
            stack.write(common.SAMPLE_DATE, {name: name for name in names})
            return
        baseline = ages.get((names[0], ""))
        for field in (fields.BASELINE_AGE, common.AGE):
            baseline = self._find(layout, field) if baseline is None else baseline
        stated = {name: _age_in(name) for name in names}
        if all(stated.values()) and (baseline is None or all("age" in name for name in names)):
            stack.drop(baseline)
            stack.write(common.AGE, stated)
            layout.notes.append("Took the numbers in the header for ages in years.")
            return
        if baseline is None:
            return
        sources.pop(common.AGE, None)
        if self.ages_elsewhere:
            stack.drop(baseline)
            return
        spans, gap = {name: _span_in(name) for name in names}, self._find(layout, fields.ELAPSED)
        if fields.ELAPSED in sources:
            stack.gather(fields.ELAPSED, sources.pop(fields.ELAPSED), first="0")
        elif gap is not None and len(names) == 2:
            stack.gather(fields.ELAPSED, {(names[1], ""): gap}, first="0")
        elif all(spans.values()):
            stack.write(fields.ELAPSED, spans)
        else:
            raise layout.error(
                f"{layout.name} has {len(names)} visits but one age, in column "
                f"{quoted(layout.header[baseline])}, and no sheet of person, visit and age.",
                remedy="Add an age for each, as in 'age_1' and 'age_2'",
                question=Question("samples", example="sheet.csv"),
            )
        stack.gather(fields.BASELINE_AGE, {(name, ""): baseline for name in names})


class _Stack:
    """A long layout in the making. Each row becomes one for each visit and replicate."""

    def __init__(self, layout: Layout, blocks: list[tuple[str, str]]) -> None:
        self.layout, self._blocks = layout, blocks
        self._used: set[int | None] = set()
        self._stacked: dict[str, tuple[pa.ChunkedArray, list[str]]] = {}

    def drop(self, position: int | None) -> None:
        if position is not None:
            self._used.add(position)
            self.layout.notes.append(f"Did not use {quoted(self.layout.header[position])}.")

    def gather(
        self, field: Field, positions: Mapping[tuple[str, str], int], first: str = ""
    ) -> None:
        """Stack columns as one, so that one unit is found for all of them."""
        layout = self.layout
        found = [positions.get(block, positions.get((block[0], ""))) for block in self._blocks]
        self._used.update(found)
        headers = [field.name if i is None else layout.header[i] for i in found]
        choices = field.units if isinstance(field, Number) else ()
        stated = {units.in_header(layout.header[i], choices) for i in found if i is not None}
        stated = {unit if unit and unit.per != 1 else None for unit in stated}
        if len(stated) > 1:
            raise layout.error(
                f"columns {listed([*map(quoted, headers)])} do not state the same "
                "unit. Give them one unit, and name it in each header."
            )
        parts = [
            self._constant(first if visit == self._blocks[0][0] else "")
            if i is None
            else layout.text(i)
            for i, (visit, _) in zip(found, self._blocks, strict=True)
        ]
        unit = next(filter(None, (units.in_header(h, choices) for h in headers)), None)
        self._add(f"{field.name} ({unit.name})" if unit else field.name, parts, headers)

    def write(self, field: Field, values: Mapping[str, str]) -> None:
        parts = [self._constant(values[visit]) for visit, _ in self._blocks]
        self._add(field.name, parts, [visit for visit, _ in self._blocks])

    def finish(self) -> Layout:
        layout = self.layout
        rows = np.repeat(np.arange(len(layout.rows)), len(self._blocks))
        others = [i for i in range(len(layout.header)) if i not in self._used]
        return replace(
            layout,
            header=[*(layout.header[i] for i in others), *self._stacked],
            cells=[
                *(layout.text(i).take(rows) for i in others),
                *(cells for cells, _ in self._stacked.values()),
            ],
            rows=layout.rows[rows],
            stacked={name: headers for name, (_, headers) in self._stacked.items()},
            unstacked_header=layout.header,
        )

    def _constant(self, text: str) -> pa.ChunkedArray:
        return pa.chunked_array([pa.repeat(text, len(self.layout.rows))])

    def _add(self, name: str, parts: list[pa.ChunkedArray], headers: list[str]) -> None:
        cells = pa.chunked_array([chunk for part in parts for chunk in part.chunks], pa.string())
        by_row = np.arange(len(cells)).reshape(len(parts), -1).T.ravel()
        self._stacked[name] = cells.take(by_row), headers


def _not_a_visit(header: str) -> InputError:
    problem = f"Did not take column {quoted(header)} for a visit."
    return InputError(problem, remedy="If it is one, name it as the others are")


def _plain(header: str) -> str:
    """A header in lower-case words, less any unit of VAF or unit in brackets."""
    header = re.sub(r"^X(?=\d\d(\.\d+)?$)", "", header)  # R's name for the column 70
    text = re.sub(r"[(\[](.*?)[)\]]", lambda m: "" if units.is_unit(m[1]) else f" {m[1]} ", header)
    text = re.sub(r"%|percent|pct| 00:00:00|_|(?<!\d)[-.]|[-.](?!\d)", " ", text.casefold())
    return " ".join(text.split())


def _parse(layout: Layout, position: int) -> _Slot | None:
    text, is_mean = _MEAN.subn("", _plain(layout.header[position]))
    replicate = match[1] if (match := _REPLICATE.search(text)) else "mean" if is_mean else ""
    text = _REPLICATE.sub("", text)
    splits = [(m["stem"], m["label"]) for shape in _SHAPES if (m := shape.fullmatch(text))]
    for stem, label in [*splits, *([(text, "")] if replicate else [])]:
        for field in _PER_VISIT:
            if any(key(stem) in keys for keys in field.keys):
                return _Slot(position, field, visit_name(label), replicate)
        if (reads := fields.MAYBE_READS.get(key(stem))) and _holds(layout, position, r"^\d+$"):
            return _Slot(position, reads, visit_name(label), replicate)
    return None


def _holds(layout: Layout, position: int, pattern: str) -> bool:
    return bool(numbers.matches(layout.text(position, 1000), pattern).any())


def _variant_in(layout: Layout, position: int) -> tuple[str, str] | None:
    """The gene and the change of a column of VAFs with a header such as "TET2 Q916*"."""
    header = layout.header[position]
    name, says_vaf = re.subn(r"(?i)(?<![a-z])(vaf|allele burden)(?![a-z])", " ", header)
    name = re.sub(r"(?i)[(\[]?(%|percent|fraction)[)\]]?|(?<![a-z])(?=[_.])[_.]", " ", name)
    try:
        (found,) = read_findings(name)
    except ValueError:  # an InputError too
        return None
    if found.vaf is not None or found.state != "present":
        return None
    # Hb and CD34 are spelt as genes are, and a column of 0 and 1 says only who is mutated.
    is_gene = found.gene in DRIVER_GENES or found.change or says_vaf
    is_vaf = says_vaf or "%" in header or _holds(layout, position, r"[.,]\d*[1-9]|%|[2-9]|\d\d")
    if is_gene and (is_vaf or not _holds(layout, position, r"(?i)^(1|[yp+]|mut|true)")):
        return found.gene, found.change or ""
    is_like_one = re.search(r"[A-Z]\d", name) or _holds(layout, position, r"^0[.,]|%")
    if is_gene or (name.isupper() and is_like_one and not units.is_measurement(name)):
        layout.warnings.append(
            f"Did not take column {quoted(header)} for a variant's VAFs. If it is, add VAF to it."
        )
    return None


def _bare_visit(layout: Layout, position: int) -> _Slot | None:
    """A column of VAFs that is headed by its visit alone."""
    header = layout.header[position]
    text = _plain(header)
    if not re.fullmatch(_LABEL, text) or (text.startswith("age") and not _age_in(text)):
        return None
    if not any(map(str.isdigit, text)):  # "Diagnosis" and "Follow-up (years)" are something else
        has_vafs = _holds(layout, position, r"(?i)^<? ?[\d.,]*\d|^(nd|not detected|neg)$")
        if units.in_header(header, units.TIME) or not has_vafs:
            return None
    return _Slot(position, fields.VAF, visit_name(text))


def _with_replicates(slots: list[_Slot]) -> list[_Slot]:
    """Read 1.1 and 1.2 as replicates of visit 1, and prefer a table's own mean of them."""
    pairs = {s.visit: m for s in slots if (m := re.fullmatch(r"(\d)\.([1-9])", s.visit))}
    if len({match[1] for match in pairs.values()}) < len(pairs):
        slots = [
            replace(s, visit=m[1], replicate=m[2]) if (m := pairs.get(s.visit)) else s
            for s in slots
        ]
    averaged = {(slot.field, slot.visit) for slot in slots if slot.replicate == "mean"}
    return [
        replace(slot, replicate="") if slot.replicate == "mean" else slot
        for slot in slots
        if slot.replicate == "mean" or (slot.field, slot.visit) not in averaged
    ]


def _order(visit: str) -> tuple[bool, float, str]:
    """Where a visit comes in time, as far as its name tells."""
    if visit in ("baseline", "diagnosis", "pre", "before"):
        return False, 0, visit
    number = re.search(_NUMBER, visit)
    unit = units.named(re.sub(_NUMBER, "", visit), units.TIME) or units.YEARS
    size = float(number[0].replace(",", ".")) / unit.per if number else math.inf
    return True, size, visit if number else ""


def _age_in(visit: str) -> str:
    match = re.fullmatch(rf"(?:age ?)?({_NUMBER}) ?(?:y|yrs?|years?)?", visit, re.IGNORECASE)
    age = match[1].replace(",", ".") if match else ""
    return age if age and YOUNGEST <= float(age) <= common.OLDEST else ""


def _span_in(visit: str) -> str:
    """The time since the first visit that a name such as "month 6" gives, with its unit."""
    if visit.casefold() in ("baseline", "0"):
        return "0"
    number, span = re.search(_NUMBER, visit), re.sub(rf"{_NUMBER}|\s", "", visit)
    unit = units.named(span, units.TIME)
    return f"{number[0].replace(',', '.')} {unit.name}" if number and unit else ""
