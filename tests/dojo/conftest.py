import shutil
import sys

import pytest
from support import CHECKOUT

from retrorig.emulator.core import Emulator
from retrorig.fight.controller import Controller
from retrorig.fight.moves import compile_macro
from retrorig.fight.saved import SavedFight
from retrorig.games.catalog import find_game
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration
from retrorig.games.states import find_state
from retrorig.records import State

sys.path.insert(0, str(CHECKOUT / "tools" / "dojo"))


class Cabinet:
    """The ROM on the real core, with its RAM read and written by the profile's names."""

    def __init__(self, game):
        self.game, self.rules = game, read_profile(game).fight
        self.emulator = Emulator(game, game.rom, read_integration(game))

    def load(self, name, **changes):
        self._restore(find_state(self.game, name).payload, changes)

    def change(self, **changes):
        self._restore(self.emulator.save(), changes)

    def _restore(self, payload, changes):
        saved = SavedFight(self.rules, payload)
        for name, value in changes.items():
            if name == "level":
                saved.set_difficulty(value)
            elif name == "generator":
                saved.write(self.rules.generator.address, ">u2", value)
            elif name == "buttons":
                for offset, code in enumerate(value):
                    saved.write(self.rules.button_table.addresses[0] + offset, "|u1", code)
            elif isinstance(value, tuple):
                variable = getattr(self.rules.ram, name)
                for address, one in zip(variable.addresses, value, strict=True):
                    saved.write(address, variable.type, one)
            else:
                variable = getattr(self.rules.ram, name)
                saved.write(variable.address, variable.type, value)
        self.emulator.load(State("changed", b""), bytes(saved.payload))

    def __getitem__(self, name):
        return getattr(self.rules.ram, name).read(self.emulator.read)

    @property
    def scene(self):
        names = ("title", "select", "versus", "fight", "bonus", "continue", "ending")
        return names[self.emulator.variables()["scene"]]

    def wait(self, frames):
        for _ in range(frames):
            self.emulator.step()

    def until(self, condition, limit=1000):
        for _ in range(limit):
            if condition():
                return
            self.emulator.step()
        pytest.fail(f"Still waiting after {limit} frames: {self.emulator.variables()}")

    def until_control(self):
        self.until(lambda: self["timer"] == 0x9928)
        self.until(lambda: self["timer"] != 0x9928)

    def tap(self, button):
        for mask in (self.game.console.mask(button), 0):
            self.emulator.press(mask)
            self.wait(2)

    def play(self, first="N", second="N", frames=90):
        """Gives each player one macro, and returns the statuses that each went through."""
        buttons, mask = list(self.rules.buttons.values()), self.game.console.mask
        macros = [compile_macro(text, self.rules) for text in (first, second)]
        pads = [Controller([macro], buttons, mask) for macro in macros]
        names = {value: name for name, value in self.rules.statuses.items()}
        seen = ([], [])
        for pad in pads:
            pad.choose(0)
        for _ in range(frames):
            x = self["x"]
            for player, pad in enumerate(pads):
                self.emulator.press(pad.next_pad(x[player] < x[1 - player]), player)
            self.emulator.step()
            for statuses, status in zip(seen, self["status"], strict=True):
                if statuses[-1:] != [names.get(status)]:
                    statuses.append(names.get(status))
        return seen


@pytest.fixture(scope="session")
def game():
    return find_game("Dojo-Genesis")


@pytest.fixture(scope="module")
def dojo(game):
    """Each test begins by loading a state, so a module can share the one emulator."""
    cabinet = Cabinet(game)
    yield cabinet
    cabinet.emulator.close()


@pytest.fixture
def duel(dojo):
    """Starts a round of two humans, who stand within each other's reach."""

    def start(**changes):
        dojo.load("versus", **{"x": (240, 276)} | changes)
        dojo.until_control()
        return dojo

    return start


@pytest.fixture
def host_compiler():
    from native import COMPILER

    if not shutil.which(COMPILER):
        pytest.skip(f"needs a C compiler, {COMPILER}")
