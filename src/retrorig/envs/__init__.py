"""Environments: a machine that plays frames, and the wrappers around it."""
