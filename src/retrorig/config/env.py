"""The description of one environment."""

import os
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from retrorig.config.settings import Count, Many, Positive, Real, Settings, Share


def _code(value: Any) -> Any:
    if not callable(value) and not (isinstance(value, str) and all(value.partition(":"))):
        raise ValueError("should be an import path such as 'my_module:MyClass'")
    return value


def _square(value: Any) -> Any:
    sides = value if isinstance(value, list | tuple) else [value]
    return [*sides, *sides] if len(sides) == 1 else sides


def _rectangle(value: tuple[int, ...]) -> tuple[int, ...]:
    if value and (len(value) != 4 or 0 in value[2:]):
        raise ValueError("should be x, y, width and height, with some width and height")
    return value


Code = Annotated[str | Callable[..., Any], BeforeValidator(_code)]
Name = Annotated[
    str,
    Field(min_length=1),
    BeforeValidator(lambda v: os.fspath(v) if isinstance(v, os.PathLike) else v),
]
Side = Annotated[Positive, Field(le=2048)]
CROP_ONLY = "crop:"
"""Before a scenario's name, this makes a fight keep its own reward and endings."""


class FightSpec(Settings):
    """For fighting games: those whose profile has a [fight] table."""

    episode: Literal["round", "match", "ladder"] = "match"
    """What one episode spans. A ladder ends at the first lost match, or at the top."""
    side: Literal["auto", "left", "right", "either"] = "auto"
    """Whom the agent plays. auto is the state's human, or the left of two; either draws by seed."""
    macros: Annotated[tuple[Name, ...], Many] = ()
    """Moves of your own, such as "D, DF, F+LP", added after the actions."""
    try_specials: bool = True
    """When a ROM first meets a character, find timings with which its specials come out."""
    dealt_weight: Real = 3.0
    """Reward for a whole health bar of damage dealt."""
    taken_weight: Real = 1.0
    """Penalty for a whole health bar of damage taken."""
    round_weight: Real = 1.0
    """Reward for a round won, and penalty for one lost."""
    zero_sum: bool = False
    """Damage taken weighs as much as damage dealt, so one side gains what the other loses."""
    mirror: bool = False
    """Flip the picture whenever the agent faces left, so that its own figure is the left one."""
    show_move: bool = False
    """Mark the agent's latest move in the picture's second row."""


class EnvSpec(Settings):
    """A game and the wrappers around it. What is left out takes the game's own default."""

    game: Name = "Dojo-Genesis"
    """A stable-retro game, the path of an integration folder, or a Gymnasium id."""
    integration: Name | None = None
    """A folder of the game's name whose files hide its own. A run finds its copy by this."""
    factory: Code | None = None
    """Your function that makes a Gymnasium environment, as module:name; replaces the game."""
    wrappers: Annotated[tuple[Code, ...], Many] = ()
    """Your Gymnasium wrappers, as module:name, innermost first."""
    reward: Code | None = None
    """Your function of the variables before and after a step, as module:name."""
    scenario: Name = "scenario"
    """Reward and ending: a JSON file's path, or one of the game's. crop:NAME only crops a fight."""
    raw: bool = False
    """Give wrappers what stable-retro's make gives: every whole frame, and arrays of buttons."""
    buttons: Literal["auto", "filtered", "all", "discrete", "multi_discrete"] = "auto"
    """One of stable-retro's Actions. auto numbers `actions`, unless a wrapper needs arrays."""
    players: Annotated[Positive, Field(le=2)] = 1
    """How many pads one action presses, as in stable-retro. Two are not played as a fight."""
    as_fight: bool = True
    """Play a game whose profile has a [fight] table by rounds and sides."""
    actions: Annotated[tuple[Name, ...], Many] = ()
    """Button combinations such as RIGHT+B, or a fighter's moves; by default the game's own."""
    noop_max_frames: Annotated[Count, Field(le=100_000)] = 30
    """Each episode starts after a seeded wait of up to this many frames."""
    frame_skip: Annotated[Positive, Field(le=1000)] = 4
    """Frames emulated per step. The action is held, and the rewards are summed."""
    observation: Literal["pixels", "features", "both", "ram"] = "pixels"
    """What the agent sees: the screen, a fight's numbers, both, or any Retro game's whole RAM."""
    max_pool: bool = True
    """Observe the brighter of a step's last two frames, against flicker."""
    fast_frames: bool = True
    """Skip the Genesis's sound, and its and ALE's pictures that nobody sees. No result changes."""
    reaction_frames: Annotated[Count, Field(le=600)] = 0
    """The agent sees the game this many frames late. A person takes 15 to 18."""
    sticky_probability: Share = 0.0
    """The chance on each frame that the previous action stays pressed."""
    episodic_life: bool = False
    """Tell the agent that each lost life ends an episode. The game needs a lives variable."""
    fire_on_reset: bool = False
    """Press fire at the start of each episode."""
    layers: Literal["all", "sprites", "silhouettes"] = "all"
    """sprites (Genesis) hides the backgrounds, and silhouettes (Atari too) also the colours."""
    crop: Annotated[tuple[Count, ...], AfterValidator(_rectangle)] = ()
    """The part of the screen to keep: x, y, width, height."""
    grey: bool = True
    """Observe brightness and not colour."""
    resize: bool = True
    """Resize the screen to size."""
    size: Annotated[tuple[Side, Side], BeforeValidator(_square)] = (84, 84)
    """Height and width of an observed frame; one number gives a square."""
    blank_probability: Share = 0.0
    """The chance that an observed frame is all zeros, to test a recurrent agent."""
    frame_stack: Annotated[Positive, Field(le=64)] = 4
    """How many of the latest frames make one observation."""
    stack_padding: Literal["repeat", "zeros"] = "repeat"
    """What fills an episode's first stacks: its first frame, or zeros as in Stable-Baselines3."""
    clip_rewards: bool = True
    """Give the agent only the sign of each reward. Returns are always reported unclipped."""
    max_episode_steps: Count = 27_000
    """Truncate an episode after this many steps; 0 never does."""

    fight: FightSpec = FightSpec()

    @property
    def shows_screen(self) -> bool:
        return self.observation in ("pixels", "both")

    @property
    def moves_by_screen(self) -> bool:
        """Whether an action presses left or right on the screen, wherever the opponent is."""
        moves = " ".join([*self.actions, *self.fight.macros]).upper()
        return self.buttons != "auto" or bool(re.search(r"\b(LEFT|RIGHT)\b", moves))


_VIEW = {"observation", "max_pool", "fast_frames", "layers", "crop", "grey", "resize", "size"}
_SHAPING = {"mirror", "blank_probability", "frame_stack", "clip_rewards", "episodic_life"}
_SHAPING |= {"stack_padding", "show_move"}
TASK = frozenset(EnvSpec.leaves().keys() - _VIEW - _SHAPING)
"""The settings that say what is played. The others say how a learner sees and learns that."""
