"""Resumable grids of comparisons."""
