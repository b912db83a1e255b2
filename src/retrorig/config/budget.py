"""The sizes and amounts that grow with a run's length."""

from retrorig.config.run import Config
from retrorig.config.settings import read_preset

_STEPS_A_MINUTE = 60_000  # About what 2 cores take.
_LEAST_STEPS = {"medium": 1_000_000, "long": 5_000_000}
"""Each of these presets applies from such a budget on, over the one before."""
_PARTS = {"buffer_size": 3, "rate_halving_steps": 6, "checkpoint_every_steps": 200}
"""Each of these is at least one such part of the budget."""
_USUAL = Config().flat()


def stated_steps(config: Config) -> int:
    """Return the steps that a run's `steps` and `minutes` allow, or 0 if it has neither."""
    by_time = round((config.minutes or 0) * _STEPS_A_MINUTE)
    return min(filter(None, (config.steps, by_time)), default=0)


def budget_steps(config: Config) -> int:
    """A run that only its score stops counts as long: with a short one's sizes it may never end."""
    return stated_steps(config) or (0 if config.target_return is None else _LEAST_STEPS["long"])


def sizes(config: Config, hardware: str) -> dict:
    """Return the sizes for learning from pictures on this hardware, within the run's budget."""
    reached = [name for name, least in _LEAST_STEPS.items() if budget_steps(config) >= least]
    return {key: size for name in (*reached, hardware) for key, size in read_preset(name).items()}


def grown_amounts(config: Config, most_buffer_steps: int) -> dict[str, int]:
    """Return the amounts that are too small for the run's budget, as they should be."""
    if config.learner.algo == "nature-dqn":  # It stays as in its paper.
        return {}
    wanted = _shares(budget_steps(config))
    wanted["buffer_size"] = min(wanted["buffer_size"], most_buffer_steps)
    present = config.flat()
    return {name: amount for name, amount in wanted.items() if 0 < present[name] < amount}


def chosen_smaller(config: Config) -> set[str]:
    """Name a stored run's amounts that are under their defaults, and so were chosen to be.

    A short run's amount counts as a default at any budget, as earlier releases gave it to all.
    """
    present = config.flat()
    shares = _shares(budget_steps(config))
    unusual = (name for name in _PARTS if present[name] != _USUAL[name])
    return {name for name in unusual if present[name] < max(_USUAL[name], shares[name])}


def _shares(budget: int) -> dict[str, int]:
    return {name: round(budget // parts, -4) for name, parts in _PARTS.items()}
