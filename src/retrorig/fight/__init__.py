"""Rounds, moves and reward of fighting games, as logic without I/O."""
