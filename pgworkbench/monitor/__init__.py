"""The Monitor: read-only polls of a live server, and what they add up to."""
