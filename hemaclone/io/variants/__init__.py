"""Variant calls from spreadsheets, callers and annotators, as one long table."""
