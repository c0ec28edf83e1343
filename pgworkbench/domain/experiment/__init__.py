"""What an experiment declares, what it is asked for, and what it is handed in a trial."""
