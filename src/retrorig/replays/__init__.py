"""Recorded episodes: their files, playing them back, and videos of them."""
