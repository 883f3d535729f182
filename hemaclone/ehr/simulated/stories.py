"""What simulated records hold besides blood counts. All of it is assumed, not fitted.

First come the stories around an AML diagnosis: true cases, and decoys that each break one rule.
Then come the routine records that everyone has.
"""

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


# Name: median, and the standard deviation of the logarithm. The commonest come first.
CHEMISTRY = {
    "Glucose (mg/dL)": (97, 0.2),
    "Creatinine (mg/dL)": (0.85, 0.25),
    "Sodium (mmol/L)": (140, 0.02),
    "Potassium (mmol/L)": (4.2, 0.09),
    "Urea (mg/dL)": (31, 0.3),
    "ALT (U/L)": (20, 0.5),
    "AST (U/L)": (21, 0.35),
    "Cholesterol (mg/dL)": (185, 0.2),
    "Triglycerides (mg/dL)": (115, 0.5),
    "HDL cholesterol (mg/dL)": (51, 0.27),
    "LDL cholesterol (mg/dL)": (108, 0.3),
    "Alkaline phosphatase (U/L)": (75, 0.3),
    "Calcium (mg/dL)": (9.3, 0.04),
    "Albumin (g/dL)": (4.2, 0.08),
    "Bilirubin (mg/dL)": (0.5, 0.5),
    "TSH (mU/L)": (1.7, 0.6),
    "HbA1c (%)": (5.6, 0.13),
    "Total protein (g/dL)": (7.1, 0.06),
    "Uric acid (mg/dL)": (5.3, 0.27),
    "Phosphate (mg/dL)": (3.6, 0.15),
    "GGT (U/L)": (22, 0.65),
    "Chloride (mmol/L)": (102, 0.03),
    "CRP (mg/L)": (2, 1.1),
    "Iron (µg/dL)": (82, 0.4),
    "Ferritin (µg/L)": (90, 0.9),
    "Vitamin B12 (ng/L)": (450, 0.45),
    "LDH (U/L)": (160, 0.2),
    "Creatine kinase (U/L)": (110, 0.6),
    "Folate (µg/L)": (12, 0.5),
    "Transferrin (mg/dL)": (260, 0.16),
    "Vitamin D (µg/L)": (26, 0.4),
    "Free T4 (pmol/L)": (15, 0.16),
    "Magnesium (mg/dL)": (2, 0.09),
    "Bicarbonate (mmol/L)": (25, 0.1),
    "Amylase (U/L)": (60, 0.4),
    "Lipase (U/L)": (32, 0.45),
    "Free T3 (pmol/L)": (4.8, 0.14),
    "Fibrinogen (mg/dL)": (320, 0.22),
    "Parathyroid hormone (ng/L)": (42, 0.42),
    "Cortisol (µg/dL)": (13, 0.4),
    "Prolactin (µg/L)": (10, 0.55),
    "IgG (mg/dL)": (1080, 0.24),
    "IgA (mg/dL)": (210, 0.45),
    "IgM (mg/dL)": (100, 0.55),
    "Homocysteine (µmol/L)": (9, 0.35),
    "Complement C3 (mg/dL)": (120, 0.2),
    "Zinc (µg/dL)": (82, 0.18),
    "Copper (µg/dL)": (112, 0.22),
}

# ICD-9, ICD-10, and how often it is recorded relative to the rest.
DIAGNOSES = {
    "hypertension": ("4019", "I10", 20),
    "hyperlipidaemia": ("2724", "E785", 14),
    "respiratory infection": ("4659", "J069", 14),
    "back pain": ("7242", "M545", 10),
    "diabetes": ("25000", "E119", 9),
    "reflux": ("53081", "K219", 6),
    "urinary infection": ("5990", "N390", 5),
    "osteoarthritis": ("71590", "M1990", 5),
    "depression": ("311", "F329", 4),
    "hypothyroidism": ("2449", "E039", 4),
    "asthma": ("49390", "J45909", 3),
    "cataract": ("3669", "H269", 3),
    "atrial fibrillation": ("42731", "I4891", 2),
    "pneumonia": ("486", "J189", 2),
    "anaemia": ("2859", "D649", 2),
    "thrombocytopenia": ("2875", "D696", 0.5),
}
PROCEDURES = {
    "colonoscopy": ("4523", "0DJD8ZZ", 5),
    "gastroscopy": ("4513", "0DJ08ZZ", 4),
    "cholecystectomy": ("5123", "0FT44ZZ", 1),
}
DRUGS = (
    "amlodipine 5 mg",
    "amoxicillin 500 mg",
    "atorvastatin 20 mg",
    "levothyroxine 50 mcg",
    "metformin 850 mg",
    "omeprazole 20 mg",
    "ramipril 5 mg",
    "sertraline 50 mg",
)
