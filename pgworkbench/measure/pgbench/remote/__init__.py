"""Load from other machines: the same pgbench, run by a shell over SSH or on Dask workers."""
