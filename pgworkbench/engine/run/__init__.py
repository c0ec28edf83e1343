"""A whole run, from the queue to the stored outcome."""
