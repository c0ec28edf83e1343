"""Sampling beside the work: live series, limits, and evidence for the validity checks."""
