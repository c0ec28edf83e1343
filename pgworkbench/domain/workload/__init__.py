"""Loads, their results, and the tables that pgbench's built-in scripts use."""
