"""Readers of health records, one for each format, and the SQL that they share."""
