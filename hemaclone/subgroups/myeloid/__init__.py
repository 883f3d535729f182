"""The mixture applied to myeloid patients: their columns, cohort, model and checks."""
