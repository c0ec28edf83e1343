"""Our own driver: it sends each statement as it was written, with its values as parameters."""
