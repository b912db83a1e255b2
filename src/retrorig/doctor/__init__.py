"""Checking a game's profile against what the game really does."""
