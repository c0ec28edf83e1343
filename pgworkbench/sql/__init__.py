"""Reading SQL: the dialects of psql and pgbench, and PostgreSQL's own parser. Nothing is run."""
