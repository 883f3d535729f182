"""Readers of cohorts, of people to be assessed and of a registry's rates."""
