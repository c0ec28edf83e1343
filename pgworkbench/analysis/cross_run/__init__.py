"""Comparisons and trends over several runs."""
