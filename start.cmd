@rem Install what is missing, then run `pgworkbench ARGS`.
@"%~dp0packaging\bootstrap.cmd" start %*
