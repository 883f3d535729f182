"""Codes in one spelling, and which vocabulary each belongs to."""

import re
from collections.abc import Iterable

from hemaclone.text import key, listed, quoted

_SYSTEMS = {
    "ICD9": r"(icd)?0?9(cm|proc|pcs|dx)?",
    "ICD10": r"(icd|cim)?10(cm|pcs|gm|am|ca|cn|who|dx)?",
    "SNOMED": r"snomed(ct)?|sct",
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
        found.append((system_by_form(table, code) if system in ("", "ICD") else system, code))
    revisions = {system for system, _ in found} & {"ICD9", "ICD10"}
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
