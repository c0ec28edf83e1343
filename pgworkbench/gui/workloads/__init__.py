"""The Workloads page: saved workloads, their statements, and the ways to make one."""
