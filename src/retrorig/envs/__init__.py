"""Environments: a backend that plays frames, and the wrappers around it."""
