"""A run's result statement by statement: the verdicts, and their words, tables and charts."""
