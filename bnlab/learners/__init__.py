"""Scores, structure learners and parameter fitting."""
