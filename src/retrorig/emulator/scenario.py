"""Reward and ending as an integration's scenario defines them, at less cost per frame."""

from retrorig.emulator.core import Emulator
from retrorig.errors import InputError, ScriptError


class Scenario:
    """Consults stable-retro's own judge, but only when its answer can have changed.

    Consulting it copies all of RAM. A scenario without scripts depends only on its variables now
    and one frame ago, so while those stand still the last answer holds.
    """

    def __init__(self, emulator: Emulator) -> None:
        self._emulator = emulator
        self._integration = emulator.integration
        self._values: list[int] | None = None
        self._settled = False
        self._verdict = (0.0, False)
        self.pays = self._integration.payees > 0
        self.per_player = self._integration.payees > 1

    def reset(self) -> None:
        self._emulator.reset_scenario()
        self._update(InputError)
        self._values = None
        self._settled = False

    def judge(self) -> tuple[float, bool]:
        """Return the reward of the frame just emulated, and whether it ends the episode."""
        data = self._emulator.data
        if not (self._integration.script or self._emulator.lent):
            values = [data.lookup_value(name) for name in self._integration.watched]
            unchanged = values == self._values
            if unchanged and self._settled:
                return self._verdict
            self._values = values
            self._settled = unchanged
        self._update(ScriptError)
        self._verdict = (data.current_reward(), data.is_done())
        return self._verdict

    def second_reward(self) -> float:
        """Return player 2's reward on the frame just judged, if the scenario is `per_player`."""
        return self._emulator.data.current_reward(1)

    def _update(self, failure: type[Exception]) -> None:
        try:
            self._emulator.data.update_ram()
        except RuntimeError as error:
            raise failure(
                f"A script of {self._integration.scenario_path} failed: "
                f"{str(error).removeprefix('Lua call failed: ')}. Mend the script."
            ) from None
