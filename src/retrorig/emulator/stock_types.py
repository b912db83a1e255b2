"""The types of stable-retro's that wrappers written for it test for."""

from stable_retro import Actions, RetroEnv

__all__ = ["ACTION_MODES", "RetroEnv"]

ACTION_MODES = {"auto": Actions.ALL} | {mode.name.lower(): mode for mode in Actions}
"""The value of `use_restricted_actions` for each setting of `buttons`."""
