"""Passing what a run learns to its views and to the library."""
