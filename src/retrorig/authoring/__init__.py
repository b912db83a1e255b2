"""Making a game's files: its folder, its variables and its states."""
