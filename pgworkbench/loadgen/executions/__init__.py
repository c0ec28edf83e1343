"""Single executions of a script, each rolled back: to time it, or to see its rows or its plans."""
