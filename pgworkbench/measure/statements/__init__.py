"""Reading pg_stat_statements."""
