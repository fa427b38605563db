"""Splits, metrics, checks, structure comparison and `compare`."""
