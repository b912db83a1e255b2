"""A fighting game, played by its profile's rules."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from retrorig.config.rules import Rules
from retrorig.emulator.core import Emulator
from retrorig.emulator.scenario import Scenario
from retrorig.envs.actions import Action, Buttons
from retrorig.envs.backends.base import Backend, byte_space
from retrorig.errors import InputError
from retrorig.fight.cast import Cast
from retrorig.fight.controller import Controller, attack_buttons, menu_buttons
from retrorig.fight.features import Stamps, features, identity, stamps
from retrorig.fight.habits import Habits
from retrorig.fight.moves import Macro, attack_bits, attacks, lasting, macros_for, move_name
from retrorig.fight.referee import Referee, RoundEnd, can_end
from retrorig.fight.saved import SavedFight
from retrorig.fight.score import Score
from retrorig.fight.sides import Ending, mirrored, read_pairs, sided
from retrorig.observations import FEATURES, PIXELS, RAM, as_public, joined_space
from retrorig.records import State

if TYPE_CHECKING:
    from retrorig.config.env import EnvSpec, FightSpec

SIDES = ("left", "right")
_PARTS = {"pixels": [PIXELS], "features": [FEATURES], "both": [PIXELS, FEATURES], "ram": [RAM]}


class FightBackend(Backend):
    """Shows the agent live rounds only. Every other scene passes within one `advance`."""

    emulator: Emulator

    def __init__(
        self, emulator: Emulator, spec: "EnvSpec", rules: Rules, habits: bool = False
    ) -> None:
        self.emulator = emulator
        self._notes_habits = habits
        self.action_names = (*spec.actions, *spec.fight.macros)
        self._spec = spec.fight
        self._rules = rules
        self._cast = Cast(emulator, rules)
        self._read = emulator.read
        self.locked_buttons = menu_buttons(rules, emulator.game.console)
        self._macros: dict[str, list[Macro]] = {}
        self._special = rules.statuses.get("special")
        self._scenario = Scenario(emulator) if emulator.integration.users_own else None
        self._games_own = None if can_end(rules) else Scenario(emulator)
        self._agent_spec = spec
        self.features_shape = features(rules, self._read, 0, True, 0).shape
        self.observation_space = self.space_of(spec)

    def space_of(self, spec: "EnvSpec") -> spaces.Space:
        every = {
            PIXELS: byte_space(self.emulator.screen()),
            RAM: byte_space(self.emulator.ram_array()),
            FEATURES: spaces.Box(-np.inf, np.inf, self.features_shape, np.float32),
        }
        return joined_space({name: every[name] for name in _PARTS[spec.observation]})

    @property
    def is_versus(self) -> bool:
        return len(self._controllers) == 2

    def restart(self, state: State, seed: int | None, rng: np.random.Generator) -> None:
        if self._spec.try_specials:
            self._cast.meet(state)
        rules = self._rules
        payload = None
        if rules.generator and state.packed:
            saved = SavedFight(rules, state.payload)
            saved.seed(rng)
            payload = bytes(saved.payload)
        self.emulator.load(state, payload)
        self._state = state
        self._rng = rng
        self._join()

    def _join(self) -> None:
        """Take up the fight that has just been loaded."""
        rules = self._rules
        state = self._state
        self._input_log = self.emulator.input_log
        self._referee = Referee(rules, self._read)
        self._stalled = False
        self._judging = False
        self._ending: Ending | None = None
        if not self._skip_to_round():
            raise InputError(
                f"No round starts within {rules.rounds.scene_limit_frames:,} frames of the state "
                f"{state.name}. It may be paused, on a menu, or of another game: save one in or "
                "just before a fight. `retrorig doctor` checks the game's profile."
            )
        self.player = self._choose_player(state, self._rng)
        beaten = rules.ram.ladder.read(self._read) if rules.ram.ladder else 0
        matches = rules.rounds.ladder_matches - beaten if len(self._controllers) == 1 else 1
        health = self._referee.full_health
        self.scores = {p: Score(self._spec, health, p, matches) for p in self._controllers}
        self._habits = Habits(rules, self._read, self.player) if self._notes_habits else None
        self._beaten: list[str] = []
        self._paid = [0.0, 0.0]
        self._scenario_done = False
        if self._scenario:
            self._scenario.reset()
            self._judging = True
        elif self._games_own:
            self._games_own.reset()

    def _choose_player(self, state: State, rng: np.random.Generator) -> int:
        humans = list(self._controllers)
        side = self._spec.side
        if side in SIDES:
            humans = [player for player in humans if SIDES[player] == side]
        if not humans:
            where = f"on the {side}. Leave side out, or use" if side in SIDES else "at all. Use"
            raise InputError(f"The state {state.name} has no human player {where} another state.")
        return humans[rng.integers(len(humans)) if side == "either" else 0]

    def _skip_to_round(self) -> bool:
        for _ in self._idle_frames():
            if self._referee.round_starts():
                self._begin_round()
                return True
        return False

    def _idle_frames(self) -> Iterator[None]:
        """Let a scene pass, until the limit or the end of the user's scenario."""
        self.emulator.control(0, 0)
        self.emulator.control(0, 1)
        for _ in range(self._rules.rounds.scene_limit_frames):
            if not self._frame():
                return
            yield

    def _begin_round(self) -> None:
        self.characters = self._rules.character_names(self._read)
        humans = self._rules.humans(self._read, two_players=self._state.two_players)
        self._controllers = {player: self._controller(player, humans) for player in humans}
        self._left_player = 0
        self._note_facing()

    def _frame(self, draw: bool = False) -> bool:
        """Play a frame of any scene, and return whether the user's scenario goes on."""
        self.emulator.step(draw)
        if not (self._scenario and self._judging):
            return True
        reward, self._scenario_done = self._scenario.judge()
        self._paid[0] += reward
        self._paid[1] += self._scenario.second_reward() if self._scenario.per_player else 0
        return not self._scenario_done

    def _controller(self, player: int, humans: list[int]) -> Controller:
        rules = self._rules
        name = self.characters[player]
        if name not in self._macros:
            self._macros[name] = macros_for(name, self.action_names, self._cast.rules)
        buttons = attack_buttons(rules, self._read, player) or list(rules.buttons.values())
        always = attack_bits(rules.held_in_versus, rules) if len(humans) == 2 else 0
        mask = self.emulator.game.console.mask
        return Controller(self._macros[name], buttons, mask, lasting(rules), always)

    def _note_facing(self) -> None:
        """Note who is on the left. Without positions, the players keep their first sides."""
        one, two = self._rules.ram.x.read(self._read) if self._rules.ram.x else (0, 0)
        if one != two:
            self._left_player = int(two < one)

    def begin_step(self) -> None:
        self._ending = None
        if self._input_log is not self.emulator.input_log:  # A wrapper has loaded a state.
            self._join()

    def press(self, action: Action, player: int | None = None) -> None:
        controller = self._controllers[self._or_agent(player)]
        if isinstance(action, Buttons):
            controller.hold(action.mask)
        else:
            controller.choose(action)

    def press_opponent(self, action: Action) -> None:
        if 1 - self.player not in self._controllers:
            raise InputError("The CPU plays the opponent here. Two actions need two human players.")
        self.press(action, 1 - self.player)

    def describe(self, action: Action) -> str:
        if isinstance(action, Buttons):
            return super().describe(action)
        return move_name(self.characters[self.player], self.action_names[action], self._cast.rules)

    def action_pads(self) -> tuple[list[list[int]], int]:
        return self._controllers[self.player].pads_of(self.player == self._left_player)

    def press_fire(self) -> None:
        """Press nothing, since a round starts by itself."""

    def advance(self, draw: bool = True) -> tuple[float, bool, bool]:
        for player, controller in self._controllers.items():
            self.emulator.control(controller.next_pad(player == self._left_player), player)
        if self._habits and (action := self._controllers[self.player].began) is not None:
            macro = self._macros[self.characters[self.player]][action]
            self._habits.note_move(self.describe(action), attacks(macro, self._rules))
        paid_player = self.player if self._scenario and self._scenario.per_player else 0
        paid_before = self._paid[paid_player]
        self._frame(draw)
        reward = 0.0 if self.score.winner else self._referee_frame()  # A wrapper may play on.
        if self._scenario_done:
            self.settle()
        if self._scenario and self._scenario.pays:
            reward = self._paid[paid_player] - paid_before
        return reward, bool(self.score.winner or self._scenario_done), self._stalled

    def _referee_frame(self) -> float:
        self._note_facing()
        status = self._rules.ram.status
        statuses = status.read(self._read) if status else ()
        stopped = self._games_own and not self._scenario and self._games_own.judge()[1]
        lost, end = self._referee.watch(bool(stopped))
        if self._habits:
            self._habits.note_frame(lost)
        for player, score in self.scores.items() if statuses else ():
            score.note_special(statuses[player] == self._special)
        if not end and lost == (0, 0):
            return 0.0
        reward = self._pay(lost, end)
        return reward + self._pass_to_next_round() if end else reward

    def _pay(self, lost: tuple[int, int], end: RoundEnd | None) -> float:
        rewards = {}
        for player, score in self.scores.items():
            rewards[player] = score.note_damage(lost)
            if end:
                rewards[player] += score.note_round(end, self._referee)
        if end:
            self._note_ending(end)
            if self.score.matches_won > len(self._beaten):
                self._beaten.append(self.characters[1 - self.player])
        return rewards[self.player]

    def _pass_to_next_round(self) -> float:
        """Play on to the next round or the episode's end. Return the reward meanwhile."""
        referee = self._referee
        reward = 0.0
        if self.score.winner or self._scenario_done:
            return reward
        if self._rules.ram.lives and not referee.match_over and referee.round_starts():
            return reward  # The survivor keeps control.
        for _ in self._idle_frames():
            lost, end = referee.watch_between()
            if end:
                reward += self._pay(lost, end)
            if self.score.winner:
                return reward
            if referee.round_starts():
                self._begin_round()
                return reward
        self._stalled = not self._scenario_done
        return reward

    def _note_ending(self, end: RoundEnd) -> None:
        referee = self._referee
        variables = self.emulator.variables()
        pairs = read_pairs(self._rules, self._read, referee.marks)
        self._ending = Ending(
            variables, pairs, end.winner, referee.match_over, referee.match_winner
        )

    def settle(self) -> None:
        for score in self.scores.values():
            score.settle()

    def earned_by_opponent(self, weights: "FightSpec") -> float:
        """Return the other human's reward so far."""
        if self._scenario and self._scenario.pays:
            return self._paid[1 - self.player if self._scenario.per_player else 1]
        return self.scores[1 - self.player].earned(weights)

    @property
    def score(self) -> Score:
        return self.scores[self.player]

    def _or_agent(self, player: int | None) -> int:
        return self.player if player is None else player

    def faces_left(self, opponent: bool = False) -> bool:
        return self.player ^ opponent != self._left_player

    def stamps(self, spec: "EnvSpec", opponent: bool = False) -> Stamps:
        player = self.player ^ opponent
        controller = self._controllers[player]
        own = identity(self._rules, self.characters[player], player, controller.busy_frames)
        return stamps(own, controller.latest, spec)

    def features(self, player: int) -> np.ndarray:
        busy = self._controllers[player].busy_frames
        return features(self._rules, self._read, player, player == self._left_player, busy)

    def observe(self) -> Any:
        return self.observe_as(self._agent_spec, False)

    def observe_as(self, spec: "EnvSpec", opponent: bool, screen: np.ndarray | None = None) -> Any:
        """Return what a player with this spec sees. The agent's `screen` serves if it fits."""
        wanted = _PARTS[spec.observation]
        parts = {}
        if PIXELS in wanted:
            if screen is None or self.layers != spec.layers:
                screen = self.screen(spec.layers)
            parts[PIXELS] = screen
        if FEATURES in wanted:
            parts[FEATURES] = self.features(self.player ^ opponent)
        if RAM in wanted:
            parts[RAM] = self.emulator.ram_array()
        return as_public(parts)

    def info(self, player: int | None = None) -> dict[str, Any]:
        player = self._or_agent(player)
        return self._sided(player) | self.emulator.variables() | self._standing(player)

    def variables(self, opponent: bool = False) -> dict[str, Any]:
        player = self.player ^ opponent
        game = self._ending.game_variables if self._ending else self.emulator.variables()
        return (mirrored(game) if player else game) | self._sided(player) | self._standing(player)

    def _sided(self, player: int) -> dict[str, Any]:
        ending, marks = self._ending, self._referee.marks
        pairs = ending.pairs if ending else read_pairs(self._rules, self._read, marks)
        return sided(pairs, ending, player)

    def _standing(self, player: int) -> dict[str, Any]:
        return {
            "side": SIDES[player],
            "opponent": self.characters[1 - player],
            "opponents_beaten": self.scores[player].matches_won,
        }

    def outcome(self, player: int | None = None) -> dict[str, Any]:
        player = self._or_agent(player)
        habits = self._habits and self._habits.result()
        level = self._rules.level(self._read) if habits and len(self.scores) == 1 else None
        ladder = {"beaten": list(self._beaten)} if self._spec.episode == "ladder" else {}
        return {
            **({"habits": habits | {"difficulty": level} | ladder} if habits else {}),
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
