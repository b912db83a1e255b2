"""The agent: its networks, losses, exploration and schedule of updates."""
