"""Running a workload with pgbench, and reading what pgbench reports."""
