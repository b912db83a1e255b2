"""Seeing, steering and playing: in a window, and on a page in the browser."""
