"""Splits, metrics, checks, structure comparison, `compare` and studies."""
