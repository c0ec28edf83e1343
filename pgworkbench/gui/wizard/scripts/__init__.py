"""A workload's scripts, or variants: one list model, and one editor for the selected item."""
