"""Readers of a machine: processes' memory, CPU, disks and control groups."""
