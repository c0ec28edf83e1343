"""Comparing a workload's statements one at a time, with the cases taking turns at each."""
