"""The search for indexes."""
