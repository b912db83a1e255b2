"""Checkpoints: their file, and the writing and rotating of a run's."""
