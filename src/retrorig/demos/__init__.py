"""Recordings as steps to learn from."""
