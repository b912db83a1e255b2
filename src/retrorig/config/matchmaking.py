"""Who plays which state."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from retrorig.config.env import Name
from retrorig.config.settings import Count, Many, Positive, Real, Settings, Share


class Stage(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    from_step: Count
    states: Annotated[tuple[Name, ...], Field(min_length=1), Many]


def _stage(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    step, colon, states = value.partition(":")
    if not colon:
        raise ValueError("should be STEP:STATE,STATE")
    return {"from_step": step, "states": [state.strip() for state in states.split(",")]}


class MatchmakingConfig(Settings):
    """Which worker plays which state."""

    matchmaker: Literal[
        "auto", "fixed", "weighted", "stages", "ladder", "adaptive", "curriculum", "recording"
    ] = "auto"
    """How workers get their states. auto gives a fighter's match-ups the curriculum."""
    weights: Annotated[tuple[Annotated[Real, Field(ge=0)], ...], Many] = ()
    """For weighted: one per entry of states. Without them, every state is as likely."""
    stages: Annotated[tuple[Annotated[Stage, BeforeValidator(_stage)], ...], Many] = ()
    """For stages: STEP:STATE,STATE for each, the first at step 0."""
    ladder_episodes: Positive = 4
    """For ladder: how many of a worker's latest episodes on its rung decide a move."""
    promote_at: Share = 0.75
    """For ladder: the win rate at or above which a worker moves up."""
    demote_at: Share = 0.25
    """For ladder: the win rate at or below which a worker moves down."""
    floor_share: Annotated[Share, Field(gt=0)] = 0.2
    """For adaptive and curriculum: the share of episodes that is spread evenly."""
    win_return: Real | None = None
    """In a game without winners, the least return that counts as a win."""

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.demote_at >= self.promote_at:
            raise ValueError("demote_at should be below promote_at")
        if self.weights and (self.stages or self.matchmaker not in ("auto", "weighted")):
            raise ValueError("weights are for the weighted matchmaker; leave them out")
        if self.weights and not any(self.weights):
            raise ValueError("at least one of the weights should be above 0")
        if self.matchmaker != "auto" and bool(self.stages) != (self.matchmaker == "stages"):
            raise ValueError("give stages exactly when the matchmaker is stages")
        starts = [stage.from_step for stage in self.stages]
        if starts and (starts[0] or starts != sorted(set(starts))):
            raise ValueError("stages should start at step 0, and each later than the last")
        return self
