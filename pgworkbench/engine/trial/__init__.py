"""One trial: the instruments that an experiment's `measure` is handed."""
