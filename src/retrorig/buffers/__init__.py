"""Replay buffers: where steps are stored, and what batches are sampled from."""
