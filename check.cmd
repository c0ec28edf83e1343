@rem Install what is missing, then lint, check types and run the portable tests. See `.\check --help`.
@"%~dp0packaging\bootstrap.cmd" check %*
