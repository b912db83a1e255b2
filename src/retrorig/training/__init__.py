"""Collecting, training, evaluating and checkpointing."""
