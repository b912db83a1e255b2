"""Policies playing on workers: here or on Ray, with or without an opponent."""
