"""A fighting game, played by its profile's rules."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from retrorig.config.rules import Rules
from retrorig.envs.machine import Machine, screen_space
from retrorig.errors import InputError
from retrorig.fight.controller import Controller, attack_buttons
from retrorig.fight.features import features, identity
from retrorig.fight.moves import Macro, macros_for, move_name
from retrorig.fight.referee import Referee
from retrorig.fight.saved import SavedFight
from retrorig.fight.score import Score
from retrorig.games.emulator import Emulator
from retrorig.games.states import State
from retrorig.records import FEATURES, PIXELS, as_public

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec

SIDES = ("left", "right")


class FightMachine(Machine):
    """The agent sees live rounds only: every other scene passes within one `advance`."""

    emulator: Emulator

    def __init__(self, emulator: Emulator, spec: "EnvSpec", rules: Rules) -> None:
        self.emulator = emulator
        self.action_names = (*spec.actions, *spec.fight.macros)
        self._spec, self._rules, self._read = spec.fight, rules, emulator.read
        self._macros: dict[str, list[Macro]] = {}
        self._special = rules.statuses.get("special")
        self.features_shape = features(rules, self._read, 0, True, 0).shape
        boxes: dict[str, spaces.Space] = {}
        if self._spec.observation != "features":
            boxes[PIXELS] = screen_space(emulator.screen())
        if self._spec.observation != "pixels":
            boxes[FEATURES] = spaces.Box(-np.inf, np.inf, self.features_shape, np.float32)
        self._parts = set(boxes)
        self.observation_space = spaces.Dict(boxes) if len(boxes) > 1 else as_public(boxes)

    def restart(self, state: State, seed: int | None, rng: np.random.Generator) -> None:
        rules, payload = self._rules, None
        if rules.generator and state.packed:
            saved = SavedFight(rules, state.payload)
            saved.seed(rng)
            payload = bytes(saved.payload)
        self.emulator.load(state, payload)
        self._referee, self._stalled = Referee(rules, self._read), False
        if not self._skip_to_round():
            raise InputError(
                f"No round starts within {rules.rounds.scene_limit_frames:,} frames of the state "
                f"{state.name}. It may be paused, on a menu, or of another game: save one in or "
                "just before a fight. `retrorig doctor` checks the game's profile."
            )
        self.player = self._choose_player(state, rng)
        beaten = rules.ram.ladder.read(self._read) if rules.ram.ladder else 0
        matches = rules.rounds.ladder_matches - beaten if len(self._controllers) == 1 else 1
        health = rules.rounds.full_health
        self.scores = {p: Score(self._spec, health, p, matches) for p in self._controllers}

    def _choose_player(self, state: State, rng: np.random.Generator) -> int:
        humans, side = list(self._controllers), self._spec.side
        if side in SIDES:
            humans = [player for player in humans if SIDES[player] == side]
        if not humans:
            where = f"on the {side}. Leave side out, or use" if side in SIDES else "at all. Use"
            raise InputError(f"The state {state.name} has no human player {where} another state.")
        return humans[rng.integers(len(humans)) if side == "either" else 0]

    def _skip_to_round(self) -> bool:
        emulator, rules = self.emulator, self._rules
        emulator.press(0, 0)
        emulator.press(0, 1)
        for _ in range(rules.rounds.scene_limit_frames):
            emulator.step()
            if self._referee.round_starts():
                self.characters = rules.character_names(self._read)
                self._controllers = {p: self._controller(p) for p in rules.humans(self._read)}
                self._left_player = 0
                self._note_facing()
                return True
        return False

    def _controller(self, player: int) -> Controller:
        rules, name = self._rules, self.characters[player]
        if name not in self._macros:
            self._macros[name] = macros_for(name, self.action_names, rules)
        buttons = attack_buttons(rules, self._read, player) or list(rules.buttons.values())
        return Controller(self._macros[name], buttons, self.emulator.game.console.mask)

    def _note_facing(self) -> None:
        one, two = self._rules.ram.x.read(self._read)
        if one != two:
            self._left_player = int(two < one)

    def press(self, action: int) -> None:
        self._controllers[self.player].choose(action)

    def press_opponent(self, action: int) -> None:
        if 1 - self.player not in self._controllers:
            raise InputError("The CPU plays the opponent here. Two actions need two human players.")
        self._controllers[1 - self.player].choose(action)

    def describe(self, action: int) -> str:
        return move_name(self.characters[self.player], self.action_names[action], self._rules)

    def press_fire(self) -> None:
        """A round starts by itself."""

    def advance(self) -> tuple[float, bool, bool]:
        for player, controller in self._controllers.items():
            self.emulator.press(controller.next_pad(player == self._left_player), player)
        self.emulator.step()
        self._note_facing()
        status = self._rules.ram.status
        statuses = status and status.read(self._read)
        lost, end = self._referee.watch()
        rewards = {}
        for player, score in self.scores.items():
            if statuses:
                score.note_special(statuses[player] == self._special)
            rewards[player] = score.note_damage(lost)
            if end:
                rewards[player] += score.note_round(end, self._referee)
        over = bool(self.score.winner)
        if end:
            self._stalled = not over and not self._skip_to_round()
        return rewards[self.player], over, self._stalled

    @property
    def score(self) -> Score:
        return self.scores[self.player]

    def _or_agent(self, player: int | None) -> int:
        return self.player if player is None else player

    def identity(self, player: int | None = None) -> list[float]:
        player = self._or_agent(player)
        busy = self._controllers[player].busy_frames
        return identity(self._rules, self.characters[player], player, busy)

    def features(self, player: int) -> np.ndarray:
        busy = self._controllers[player].busy_frames
        return features(self._rules, self._read, player, player == self._left_player, busy)

    def observe(self) -> Any:
        parts = {}
        if PIXELS in self._parts:
            parts[PIXELS] = self.emulator.screen()
        if FEATURES in self._parts:
            parts[FEATURES] = self.features(self.player)
        return as_public(parts)

    def info(self, player: int | None = None) -> dict[str, Any]:
        player = self._or_agent(player)
        return self.emulator.variables() | {
            "side": SIDES[player],
            "opponent": self.characters[1 - player],
            "opponents_beaten": self.scores[player].matches_won,
        }

    def outcome(self, player: int | None = None) -> dict[str, Any]:
        player = self._or_agent(player)
        return {
            **self.scores[player].result(self._referee.health),
            "side": SIDES[player],
            "character": self.characters[player],
            "opponent": self.characters[1 - player],
            **({"ending": "stalled"} if self._stalled else {}),
        }

    def render(self) -> np.ndarray:
        return self.emulator.screen()

    def close(self) -> None:
        self.emulator.close()
