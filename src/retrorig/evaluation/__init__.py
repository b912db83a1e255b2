"""Trained agents, seeded episodes, and their figures."""
