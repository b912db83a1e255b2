"""Collecting on a Ray cluster. Importing its modules needs the ray extra."""
