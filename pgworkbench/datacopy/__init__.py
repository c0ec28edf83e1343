"""Copying the user's data: dumps, clones and samples of a table. A source is only read."""
