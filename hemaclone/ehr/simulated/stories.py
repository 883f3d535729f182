"""The records around a simulated AML diagnosis: true cases, and decoys that each break one rule."""

from typing import NamedTuple


class Story(NamedTuple):
    """What is written about one kind of person. Days count from the true onset.

    A diagnosis or procedure is ``(day, ICD-9, ICD-10)``, and a drug is ``(day, name)``.
    """

    role: str
    diagnoses: tuple[tuple[int, str, str], ...] = ((0, "20500", "C9200"), (40, "20501", "C9201"))
    procedures: tuple[tuple[int, str, str], ...] = ((2, "4131", "07DR3ZX"),)
    drugs: tuple[tuple[int, str], ...] = ((4, "cytarabine 100 mg"),)
    admissions: tuple[int, ...] = (0,)


_AML = (0, "20500", "C9200")
_TWO_DOSES = ((30, "mercaptopurine 50 mg"), (60, "mercaptopurine 50 mg"))

CASES = {
    "typical": Story("case"),
    "one dose of mercaptopurine": Story("case", drugs=_TWO_DOSES[:1]),
    "hydroxycarbamide afterwards": Story("case", drugs=((1, "hydroxyurea 500 mg"),)),
    "first coded as leukaemia": Story(
        "case",
        diagnoses=((0, "20890", "C9590"), (120, "20500", "C9200")),
        procedures=((122, "4131", "07DR3ZX"),),
        drugs=((124, "cytarabine 100 mg"),),
        admissions=(120,),
    ),
}
CASE_SHARES = (0.7, 0.05, 0.1, 0.15)

DECOYS = {
    "child": Story("age"),
    "MDS": Story("prior myeloid malignancy", diagnoses=((-700, "23875", "D469"), _AML)),
    "marrow biopsy": Story("marrow or spleen procedure", procedures=((-400, "4131", "07DR3ZX"),)),
    "hydroxycarbamide before": Story("another leukaemia", drugs=((-2000, "hydroxyurea 500 mg"),)),
    "imatinib afterwards": Story("another leukaemia", drugs=((30, "imatinib 400 mg"),)),
    "two doses of mercaptopurine": Story("another leukaemia", drugs=_TWO_DOSES),
    "mercaptopurine and ALL": Story(
        "another leukaemia", diagnoses=(_AML, (20, "20400", "C9100")), drugs=_TWO_DOSES[:1]
    ),
    "APL": Story(
        "another leukaemia", diagnoses=((0, "20500", "C9240"),), drugs=((1, "tretinoin 10 mg"),)
    ),
    "never admitted": Story("no admission", admissions=()),
}

STORIES = CASES | DECOYS
LAST_DAY = 150
"""No story has a later record."""
