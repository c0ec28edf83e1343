"""A server that a run works on: reaching it, changing it, and undoing each change."""
