"""Making an agent as strong an opponent as a person wants."""

from typing import Literal, get_args

import numpy as np

Strength = Literal["full", "human", "weaker", "weakest", "follow"]
STRENGTHS = get_args(Strength)
HUMAN_REACTION_FRAMES = 15

_FIXED = {"weaker": 0.3, "weakest": 0.6}
_LEAST = -2.0
_MOST = 2.0
_FIRST_GUESS = 0.4
_LEAD_GAIN = 3.0
_FIRST_STEP = 0.5
_LEAST_STEP = 0.15
_SPELL_DECISIONS = 16
_FADING = 0.995
"""What is left of a spell's evidence after each later one, so that every move is tried again."""
_CURIOSITY = 0.04


class WeakSpots:
    """Finds moves that a person has no answer to, by repeating one for a spell. It is a bandit."""

    def __init__(self, actions: int) -> None:
        # The last arm is the agent's own play, so a move is kept only if it does better than that.
        self._gains = np.zeros(actions + 1)
        self._spells = np.zeros(actions + 1)
        self._arm = self._own = actions
        self._gain = 0.0
        self._decisions = 0

    def note_gain(self, gain: float) -> None:
        self._gain += gain

    def choose(self, own_action: int, is_wanted: bool) -> int:
        """Return the spell's move. A new spell is the agent's own play, unless one `is_wanted`."""
        if self._decisions == _SPELL_DECISIONS:
            arm = self._arm
            self._spells *= _FADING
            self._spells[arm] += 1
            self._gains[arm] += (self._gain - self._gains[arm]) / self._spells[arm]
            doubt = (0.01 + self._spells) ** -0.5
            self._arm = int(np.argmax(self._gains + _CURIOSITY * doubt)) if is_wanted else self._own
            self._gain = 0.0
            self._decisions = 0
        self._decisions += 1
        return own_action if self._arm == self._own else self._arm


class Handicap:
    """Changes some of an agent's decisions, by an `amount` that may follow the fight.

    From 0 to 1, it is the share that are random. From 1 to 2, more and more of those are to stand
    still, for a person who is worse than chance. Below 0, for one who beats the agent at its best,
    it is the share of spells that go for their weak spots.
    """

    def __init__(self, strength: Strength, actions: int, idle: int | None, seed: int) -> None:
        self._follows = strength == "follow"
        self._actions = actions
        self._idle = idle
        self._rng = np.random.default_rng([seed, 5])
        self._weak_spots = WeakSpots(actions)
        self._base = _FIRST_GUESS if self._follows else _FIXED.get(strength, 0.0)
        self._step = _FIRST_STEP
        self._lead = 0.0

    @property
    def amount(self) -> float:
        least = _LEAST if self._base < 0 else 0  # One bad start is no reason to drop its own play.
        return min(max(self._base + _LEAD_GAIN * self._lead, least), _MOST)

    def note_lead(self, lead: float) -> None:
        """Follow the round under way. `lead` is the agent's, as a share of full health."""
        if self._follows:
            self._weak_spots.note_gain(lead - self._lead)
            self._lead = lead

    def note_round(self, agent_won: bool) -> None:
        """Move towards the amount at which half the rounds are won, in shrinking steps."""
        if self._follows:
            moved = self._base + (self._step if agent_won else -self._step)
            self._base = min(max(moved, _LEAST), _MOST)
            self._step = max(_LEAST_STEP, 0.8 * self._step)

    def begin_round(self) -> None:
        self._lead = 0.0

    def change(self, action: int) -> int:
        amount = self.amount
        action = self._weak_spots.choose(action, is_wanted=self._rng.random() < -amount)
        if self._idle is not None and self._rng.random() < amount - 1:
            return self._idle
        return int(self._rng.integers(self._actions)) if self._rng.random() < amount else action
