"""The catalogue of games, with their ROMs, integrations, profiles and states."""
