"""Agents against agents: in training, and in a round robin."""
