"""Generating load: with pgbench or with our own driver, on this machine or on others."""
