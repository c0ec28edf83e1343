"""Experiments on the DBA's own workload, data and servers."""
