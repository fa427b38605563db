"""Exact posteriors."""
