"""The settings that belong to one algorithm, a section for each."""

from typing import Annotated, Literal

from pydantic import Field

from retrorig.config.settings import Count, Positive, Real, Settings, Share, unused


class DrqnConfig(Settings):
    """For drqn: its LSTM, and the sequences that it learns from."""

    lstm_units: Annotated[Positive, Field(le=8192)] = 128
    """The LSTM's width."""
    sequence_steps: Annotated[Positive, Field(le=10_000)] = 12
    """The steps of a sequence that are trained on."""
    sequence_overlap: Annotated[Share, Field(lt=1)] = 0.5
    """The share of each sequence that the next one has too."""
    burn_in_steps: Annotated[Count, Field(le=10_000)] = 4
    """The steps before a sequence that only refresh the hidden state."""
    stored_states: bool = True
    """Start a burn-in from the hidden state stored while acting, not from zero."""

    @property
    def sequence_stride(self) -> int:
        """Steps from the start of one sequence to the start of the next."""
        return self.sequence_steps - int(self.sequence_overlap * self.sequence_steps)


class EnsembleConfig(Settings):
    """For ensemble, and for any algorithm that is given several heads."""

    heads: Annotated[Positive, Field(le=256)] = 1
    """How many value estimates share one torso, each with a target of its own."""
    prior_scale: Annotated[Real, Field(ge=0)] = 0.0
    """The weight of a fixed random network that is added to each head."""
    mask_probability: Annotated[Share, Field(gt=0)] = 1.0
    """The chance that a head ever learns from a given step."""
    normalise_gradients: bool = True
    """Divide the torso's gradient by their number."""
    acting: Literal["sample", "vote", "ucb", "ids"] = "sample"
    """How they choose in training. Evaluation always votes."""
    immediate_bonus: Annotated[Real, Field(ge=0)] = 0.0
    """The weight of their disagreement about the action taken."""
    next_bonus: Annotated[Real, Field(ge=0)] = 0.0
    """The weight of their disagreement about the next action."""
    normalise_bonuses: Literal["auto", "none", "immediate", "next", "both"] = "auto"
    """The bonuses to divide by their running spread; auto is next (backward_update: both)."""

    def faults(self) -> list[str]:
        for_several = [name for name, _ in self if name not in ("heads", "prior_scale")]
        changed = self.changed(for_several) if self.heads == 1 else []
        return unused(changed, "algo = ensemble, or heads above 1")
