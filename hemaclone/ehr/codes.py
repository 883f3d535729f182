"""The code lists that define AML and its exclusions, and one spelling for every clinical code."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace

import pandas as pd

from hemaclone import io
from hemaclone.text import Displayed, key, listed, quoted

_SYSTEMS = {
    "ICD9": r"(httphl7orgfhirsid)?(icd)?0?9(cm|proc|pcs|dx)?",
    "ICD10": r"(httphl7orgfhirsid)?(icd|cim)?10(cm|pcs|gm|am|ca|cn|who|dx)?",
    "SNOMED": r"snomed(ct)?|(httpsnomedinfo)?sct",
    "CPT4": r"cpt4?",
}
# The first form that fits decides. Those with no system are valid in both revisions of ICD.
_FORMS = {
    "diagnoses": [
        ("SNOMED", r"\d{6,18}"),
        ("ICD9", r"\d{3}\.?\d{0,2}|E\d{3}\.\d?|E9[1-9]\d\d?"),
        ("", r"V\d\d\.?\d{0,2}|E(0[0-3]|8\d|90)\d\d?"),
        ("ICD10", r"[A-Z]\d[\dA-Z]\.?[\dA-Z]{0,4}"),
    ],
    "procedures": [
        ("ICD9", r"\d\d\.?\d\d?"),
        ("CPT4", r"\d{4}[\dFTU]"),
        ("HCPCS", r"[A-V]\d{4}"),
        ("ICD10", r"0[\dA-Z]{6}|(?=.*[A-Z])[\dB-HX][\dA-Z]{6}"),
        ("SNOMED", r"\d{6,18}"),
    ],
}
OTHER = "OTHER"
_ICD = {"ICD9", "ICD10"}

_LIST, _CODE = io.Text("list", required=True), io.Text("code", required=True)
_COLUMNS = (_LIST, io.Text("system", ["vocabulary"]), _CODE)
_DRUG_LISTS = ("drugs_before", "drugs_after", "mercaptopurine")


def _in(system: str, codes: str) -> tuple[str, ...]:
    return tuple(f"{system}:{code}" for code in codes.split())


_APL = (*_in("ICD10", "C92.4"), *_in("SNOMED", "110004001 425869007"))
_LYMPHOID = ("ICD9:204", "ICD10:C91", *_in("SNOMED", "91857003 91856007 92814006 92813000"))
_CML_DRUGS = ("imatinib", "glivec", "gleevec", "dasatinib", "sprycel")
_ARSENIC = ("arsenic trioxide", "trisenox")


@dataclass(frozen=True, repr=False)
class Codes(Displayed):
    """The lists behind `select_cohort`. Change one with `dataclasses.replace`, or `read` a table.

    A code is written ``SYSTEM:code``, with or without dots. An ICD code stands for all that start
    with it, such as its remission and relapse, unless it ends in ``$``. Any other must match whole.
    A drug matches as whole words, in any letter case, so tretinoin is not isotretinoin.

    The lists start from the ICD-9 codes and generic drug names of Abelson et al. (2018). All that
    is added to those is model-labelled: check it against local coding. The SNOMED lists name the
    main concepts, and not all their descendants.

    Attributes
    ----------
    aml
        What makes a candidate: AML of any lineage. Like ICD-9's 205.0, it includes APL.
    prior_myeloid
        MDS, MPN (with CML) and their overlaps, such as CMML.
    marrow_procedures
        Procedures on marrow or spleen. The paper's "ICD-10 Z41" is taken to be chapter 41 of
        ICD-9-CM volume 3, which has that title. ICD-10's own Z41 covers cosmetic surgery.
    drugs_before, drugs_after
        Drugs that suggest another leukaemia, before the first AML code or from that day on.
    mercaptopurine, lymphoid
        A drug that does so if it is given on two days, or with one of these diagnoses.
    apl
        Acute promyelocytic leukaemia, which ICD-9 cannot name and the paper finds by its drugs.
    onset
        Diagnoses that move the onset back to their first mention.
    leukaemia
        Any leukaemia, or a history of one. No control has a code of this or `prior_myeloid`.

    Examples
    --------
    >>> replace(CODES, aml=["icd-9: 205.0", "ICD10:c92.0"]).aml
    ('ICD9:2050', 'ICD10:C920')
    """

    aml: Sequence[str] = (
        *_in("ICD9", "205.0 206.0 207.0 207.2"),
        *_in("ICD10", "C92.0 C92.5 C92.6 C92.8 C92.A C93.0 C94.0 C94.2 C94.4 C94.5"),
        *_in("SNOMED", "91861009 91860005 359631009 359640008 359648001 445448008 444911000"),
        *_in("SNOMED", "110005000 413441006 413442004 277601005 91858008"),  # monocytic
        *_in("SNOMED", "93451002 426642002 277602003 109991003"),  # the other lineages
        *_APL,
    )
    prior_myeloid: Sequence[str] = (
        *_in("ICD9", "238.71 238.72 238.73 238.74 238.75 238.4 289.83 206.1 206.2"),
        # 238.7 had no fifth digit before 2006, and its 238.77 is lymphoid.
        *_in("ICD9", "238.7$ 238.76 238.79 205.1 205.2 207.1"),
        *_in("ICD10", "D45 D46 D47.1 D47.3 D47.4 D47.5 D75.81"),
        *_in("ICD10", "C92.1 C92.2 C93.1 C93.2 C93.3 C94.1 C94.6"),
        *_in("SNOMED", "109995007 109992005 109994006 52967002 127225006 109998009 398623004"),
        *_in("SNOMED", "425333006 445738007 307651005 92818009 92817004 277589003"),
    )
    marrow_procedures: Sequence[str] = (
        "ICD9:41",
        *_in("ICD10", "079T 07DQ 07DR 07DS 07DT 07JT 079P 07BP 07JP 07QP 07TP"),
        *_in("ICD10", "30233G 30243G 30233Y 30243Y"),
        *_in("CPT4", "38100 38101 38102 38120 38220 38221 38222 38230 38240 38241"),
        *_in("SNOMED", "234326005 234319005"),
    )
    drugs_before: Sequence[str] = (
        *_CML_DRUGS,
        *_ARSENIC,
        *("anagrelide", "agrylin", "xagrid", "hydroxycarbamide", "hydroxyurea", "hydrea"),
        *("asparaginase", "crisantaspase", "erwinase", "pegaspargase", "oncaspar"),
    )
    drugs_after: Sequence[str] = (
        *_CML_DRUGS,
        *_ARSENIC,
        *("methotrexate", "tretinoin", "all trans retinoic acid", "atra", "vesanoid"),
    )
    mercaptopurine: Sequence[str] = ("mercaptopurine", "6 mp", "purinethol", "puri nethol")
    lymphoid: Sequence[str] = _LYMPHOID
    apl: Sequence[str] = _APL
    onset: Sequence[str] = (
        *_in("ICD9", "277.3 205 206.9 208"),
        *_in("ICD10", "E85 C92 C93.9 C95"),
        *_in("SNOMED", "17602002 92818009 93143009 91855006 188732008"),
        *_LYMPHOID,
    )
    leukaemia: Sequence[str] = (
        *_in("ICD9", "202.4 203.1 205 206 207 208 V10.6"),
        *_in("ICD10", "C90.1 C92 C93 C94 C95 Z85.6"),
        *_in("SNOMED", "93143009 93142004 91855006 91854005 92812005 92811003 161436008"),
        *_in("SNOMED", "188732008 94716000 188744006 188725004 118613001 95210003"),
        *_LYMPHOID,
    )

    def __post_init__(self) -> None:
        for name in self._lists():
            given = getattr(self, name)
            entries = [given] if isinstance(given, str) else given
            tidy = dict.fromkeys(_tidy(name, entry) for entry in entries)
            object.__setattr__(self, name, tuple(tidy))
        if not self.aml:
            raise io.InputError("The list aml is empty, so nobody could be a case. Give it a code.")

    @classmethod
    def _lists(cls) -> list[str]:
        return [field.name for field in fields(cls)]

    @classmethod
    def read(cls, source: io.Source) -> Codes:
        """Read a table like `table`. The lists that it does not name keep their defaults."""
        table = io.Table(source, _COLUMNS)
        found = pd.DataFrame(table.take_all(_COLUMNS), columns=["list", "system", "code"])
        found["list"] = found["list"].fillna("").str.lower().str.replace(" ", "_")
        advice = f"is not a list. Use {listed(cls._lists(), word='or')}."
        table.refuse(~found["list"].isin(cls._lists()), _LIST, advice)
        table.refuse(found["code"].isna(), _CODE, "is not a code or a drug.")
        lists: dict[str, list[str]] = {}
        for name, system, code in table.finish(dict(found)).to_numpy():
            bare = name in _DRUG_LISTS or pd.isna(system)
            lists.setdefault(name, []).append(code if bare else f"{system}:{code}")
        codes = replace(CODES, **lists)
        if "ICD9:205" in codes.aml:
            raise io.InputError(
                "The list aml has ICD-9 205, which includes chronic leukaemia. A spreadsheet "
                "may have shortened 205.0: write it as 2050."
            )
        return codes

    @property
    def table(self) -> pd.DataFrame:
        """Every entry as ``list``, ``system`` and ``code``, to save, edit and `read` back."""
        rows = [
            (name, "drug", entry) if name in _DRUG_LISTS else (name, *entry.split(":"))
            for name in self._lists()
            for entry in getattr(self, name)
        ]
        return pd.DataFrame(rows, columns=["list", "system", "code"])

    def pattern(self, name: str) -> str:
        """Return a list as an RE2 expression, to find in a drug or in ``SYSTEM:code``."""
        entries = getattr(self, name)
        if not entries:
            return r"[^\s\S]"
        if name in _DRUG_LISTS:
            names = "|".join(entry.replace(" ", r"[^\pL\pN]*") for entry in entries)
            return rf"(^|\PL)({names})($|\PL)"
        codes = (e if e.startswith("ICD") or e.endswith("$") else f"{e}$" for e in entries)
        return f"^({'|'.join(codes)})"

    def systems(self, name: str) -> set[str]:
        """Return the vocabularies in which a list has a code."""
        return {entry.partition(":")[0] for entry in getattr(self, name)}

    def __repr__(self) -> str:
        return "\n".join(f"{name}: {', '.join(getattr(self, name))}" for name in self._lists())


def _tidy(name: str, entry: str) -> str:
    entry = unicodedata.normalize("NFKC", str(entry))
    if name in _DRUG_LISTS:
        if words := re.findall(r"[^\W_]+", entry.lower()):
            return " ".join(words)
        raise io.InputError(f"The list {name} has {quoted(entry)}, which is no drug's name.")
    system, _, code = re.sub(r"[\s.]", "", entry.upper()).partition(":")
    system = known_system(system) or key(system).upper()
    code = code.rstrip("*%")
    if system == "ICD" or not (system.isalnum() and re.fullmatch(r"[A-Z0-9]+\$?", code)):
        raise io.InputError(
            f"The list {name} has {quoted(entry)}. Give one code with its system, as in "
            "ICD9:205.0 or ICD10:C92.0, and write a range out."
        )
    return f"{system}:{code}"


def known_system(name: str) -> str | None:
    """Our name for a vocabulary that has several spellings, such as ICD-10-CM or 10."""
    return next((ours for ours, form in _SYSTEMS.items() if re.fullmatch(form, key(name))), None)


def system_by_form(table: str, code: str) -> str:
    """The vocabulary that a code's form shows: empty for either ICD, and `OTHER` for none."""
    code = code.upper().rstrip("*†+!- ")
    return next((system for system, form in _FORMS[table] if re.fullmatch(form, code)), OTHER)


def name_codes(
    table: str, codes: Iterable[tuple[str, str]], notes: list[str]
) -> list[tuple[str, str] | None]:
    """The system and plain code for each pair of a system, which may be empty, and a code."""
    found = []
    for stated, code in codes:
        prefix, _, rest = code.replace("/", ":").partition(":")
        if rest and not prefix.isdigit() and known_system(prefix):
            stated, code = prefix, rest.strip(": ")
        system = known_system(stated) or key(stated).upper()
        code = re.sub(r"^(\d+),(\d+)$", r"\1.\2", code)  # a spreadsheet took it for a number
        form, pieces = system_by_form(table, code), re.split(r" *[;,|] *", code)
        if sum(system_by_form(table, piece) != OTHER for piece in pieces) > 1:
            problem = f"{quoted(code)} holds several codes, of which none would be matched."
            raise io.InputError(problem, source=table, remedy="Give each code a row of its own")
        if system in ("", "ICD") or (system, form) == ("HCPCS", "CPT4"):  # HCPCS includes CPT
            system = form
        elif re.search(r"[;,|]", code) or (table == "diagnoses" and {system, form} == _ICD):
            system = OTHER  # free text, or a code of the other revision: no list would match it
        found.append((system, code))
    revisions = {system for system, _ in found} & _ICD
    either = {"V": "ICD9", "E": "ICD10"}  # the commoner meaning: history, and metabolic disease
    if len(revisions) == 1:
        either = dict.fromkeys(either, *revisions)
    elif any(not system for system, _ in found):
        notes.append(
            f"{table}: codes that are valid in both revisions of ICD were read as ICD-9 if they "
            "start with V, and as ICD-10 if with E. A version column would settle them."
        )
    if unknown := [quoted(code) for system, code in found if system == OTHER and code]:
        notes.append(f"{table}: no vocabulary was recognised for {listed(unknown, most=3)}.")
    plain = (re.sub(r"[.\s]|[*†+!-]+$", "", code.upper()) for _, code in found)
    return [
        (system or either[code[0]], code) if code else None
        for (system, _), code in zip(found, plain, strict=True)
    ]


CODES = Codes()
"""The default lists."""
