"""Who plays which state."""
