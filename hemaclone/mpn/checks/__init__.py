"""Checks on a fit: recovery of a known truth, sensitivity, and what it predicts."""
