"""Work that must not hold up the window: `Task` runs it, and `progress` shows it."""
