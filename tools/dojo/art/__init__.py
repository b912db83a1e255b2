"""Dojo's art, drawn by code when the cartridge is built.

The ROM must come out the same everywhere, so the arithmetic keeps to + - * / and sqrt, which IEEE
754 defines to the last bit. Trigonometry, powers and matrix products differ between libraries.
"""
