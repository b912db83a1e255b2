"""The loop in which a person plays a game, watches an agent, or fights one, on any display."""

import itertools
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrorig.emulator.core import Emulator
from retrorig.envs.build import build
from retrorig.envs.recording import RecordRequest
from retrorig.evaluation.trained import TrainedAgent
from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration
from retrorig.games.roms import checked_rom
from retrorig.pool.isolated import try_states
from retrorig.records import State
from retrorig.replays.recording import save_replay
from retrorig.rollout.episodes import play_episodes
from retrorig.tasks.opening import bare_build_spec
from retrorig.tasks.versus import humans, is_versus
from retrorig.ui.commands import train_on_replay
from retrorig.ui.display import ClosedError, Display, Outcome
from retrorig.ui.pads import Pads
from retrorig.ui.player import Player
from retrorig.ui.strength import Strength

_VERDICTS = {"agent": "The agent wins", "opponent": "You win", "draw": "A draw"}


class Controls:
    """Joins a display to an emulator. The keyboard and the first gamepad play `players[0]`."""

    def __init__(self, display: Display, emulator: Emulator, players: Sequence[int]) -> None:
        self._display = display
        self._emulator = emulator
        self._players = players
        self._pads = Pads(emulator.game.console)
        display.begin(emulator, bool(players))

    def frame(self) -> None:
        display, emulator = self._display, self._emulator
        display.play_sound(emulator.sound())
        display.show(emulator.screen(), emulator.frame_rate)
        masks = [self._pads.from_gamepad(gamepad) for gamepad in display.gamepads] or [0]
        masks[0] |= self._pads.from_keys(display.keys)
        emulator.by_hand = dict(zip(self._players, [*masks, 0], strict=False))


def play(display: Display, game: Game, state: State, record: Path | None) -> None:
    """Play the game as it is, menus and all, until the display closes."""
    try_states(bare_build_spec(game), [state])
    rules = read_profile(game).fight
    players = (rules and rules.ram.human and humans(rules, state)) or [0, 1]
    with closing(Emulator(game, checked_rom(game), read_integration(game))) as emulator:
        controls = Controls(display, emulator, players)
        if rules and is_versus(rules, state):
            emulator.rewire(rules.second_player)
        emulator.load(state)
        try:
            with suppress(ClosedError):
                while True:
                    controls.frame()
                    emulator.step()
        finally:
            if record:
                replay = save_replay(emulator, record / f"{state.name}-play.bk2", state.name)
                command = train_on_replay(game, state, replay, players[0])
                display.report(Outcome(f"You played {state.name}.", replay, command))


def watch(
    display: Display,
    agent: TrainedAgent,
    episodes: int | None,
    record: Path | None,
    strength: Strength | None = None,
) -> None:
    """Show the agent's episodes on its states in turn. With a `strength`, a person opposes it."""
    game, states = agent.game, agent.states
    try_states(game.build_spec, states)
    person = [int(game.spec.fight.side != "right")] if strength else []
    controls = None

    def on_frame() -> None:
        if controls:
            controls.frame()
        elif backend:
            display.show(backend.render(), backend.frame_rate)

    backend = None
    shown = replace(game.build_spec.changed(fast_frames=False), renders=True)
    with build(shown, states[0], on_frame) as env, suppress(ClosedError):
        player = Player(agent, env, strength or "full")
        backend = env.base_env.backend
        if backend.emulator:
            controls = Controls(display, backend.emulator, person)
        else:
            display.begin(None, has_player=False)
        numbers = itertools.count()
        in_turn = itertools.islice(itertools.cycle(states), episodes or None)
        for step in play_episodes(env, player.act, in_turn, agent.config.seed):
            player.follow()
            if record and step.action is None:
                env.recorder.request = RecordRequest(record, next(numbers))
            if step.result:
                display.report(
                    _outcome(step.result, game.build_spec.game, env.base_env.state, person)
                )


def _outcome(result: dict[str, Any], game: Game | None, state: State, person: list[int]) -> Outcome:
    replay = Path(result["replay"]) if "replay" in result else None
    if not (person and game):
        winner = f"winner {result['winner']}, " if "winner" in result else ""
        return Outcome(f"{state.name}: {winner}return {result['return']:.2f}.", replay)
    rounds = sorted((result["rounds_won"], result["rounds_lost"]), reverse=True)
    verdict = _VERDICTS.get(result["winner"], "The match was cut short")
    command = train_on_replay(game, state, replay, person[0]) if replay else None
    return Outcome(f"{verdict}, {rounds[0]} to {rounds[1]}.", replay, command)
