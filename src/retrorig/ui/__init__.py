"""Playing and watching in a window."""
