"""Readers of expression matrices, clinical tables and gene sets."""
