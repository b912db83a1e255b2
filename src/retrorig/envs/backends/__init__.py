"""A backend for each kind of game. It plays one frame at a time."""
