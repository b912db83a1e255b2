"""From settings to an open game: its task, its states and its match-ups."""
