"""DQN and its variants: a pure loss, one update around it, and an agent that schedules updates."""
