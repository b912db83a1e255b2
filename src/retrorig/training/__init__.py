"""Building a run, its loop, and its logs."""
