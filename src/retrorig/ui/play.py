"""A person playing a game, watching an agent, or fighting one."""

import itertools
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from retrorig.config.resolve import with_stack_default
from retrorig.emulator.core import Emulator
from retrorig.envs.backends.fight import FightBackend
from retrorig.envs.build import TimeStep, build
from retrorig.envs.recording import RecordRequest
from retrorig.envs.stack import FrameStack
from retrorig.errors import InputError
from retrorig.evaluation.policy import TrainedPolicy
from retrorig.evaluation.trained import TrainedAgent
from retrorig.games.catalog import Game
from retrorig.games.profiles import read_profile
from retrorig.games.reading import read_integration
from retrorig.games.roms import checked_rom
from retrorig.games.states import write_state
from retrorig.pool.isolated import try_states
from retrorig.records import State
from retrorig.replays.recording import save_replay
from retrorig.rollout.episodes import play_episodes
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.opening import bare_build_spec
from retrorig.tasks.versus import humans, is_versus, takes_pairs
from retrorig.ui.pads import Pads
from retrorig.ui.window import ClosedError, Window

Say = Callable[[str], None]


class Controls:
    """The window on an emulator. The keyboard and the first gamepad play `players[0]`."""

    def __init__(
        self, window: Window, emulator: Emulator, players: Sequence[int], say: Say
    ) -> None:
        self._window, self._emulator, self._players, self._say = window, emulator, players, say
        self._pads = Pads(emulator.game.console)
        window.open_sound(emulator.sound_rate)
        keys = [f"{button}: {key}" for button, key in self._pads.keys.items()]
        keys = ["move: arrows", *keys] if players else []
        say("   ".join([*keys, "save a state: F2", "quit: Escape"]))

    def frame(self) -> None:
        window, emulator = self._window, self._emulator
        window.play_sound(emulator.sound())
        if "f2" in window.show(emulator.screen(), emulator.frame_rate):
            self._save_state()
        masks = [self._pads.from_gamepad(gamepad) for gamepad in window.gamepads] or [0]
        masks[0] |= self._pads.from_keys(window.keys)
        emulator.by_hand = dict(zip(self._players, [*masks, 0], strict=False))

    def _save_state(self) -> None:
        game, question = self._emulator.game, "Name the state, then Enter:"
        while name := self._window.ask(question):
            path = game.store_folder / f"{name.removesuffix('.state')}.state"
            if "/" in name or name.startswith((".", "_")):
                question = "No / in it, and no . or _ first:"
            elif game.file(path.name) or path.exists():
                question = "That name is taken. Another:"
            else:
                self._say(f"Wrote {write_state(path, self._emulator.save(), game)}")
                return


def _humans(game: Game, state: State) -> list[int]:
    rules = read_profile(game).fight
    return (rules and rules.ram.human and humans(rules, state)) or [0, 1]


def play(game: Game, state: State, record: Path | None, scale: int, say: Say) -> None:
    """The game as it is, menus and all, until the window closes."""
    try_states(bare_build_spec(game), [state])
    with (
        closing(Window(game.name, scale)) as window,
        closing(Emulator(game, checked_rom(game), read_integration(game))) as emulator,
    ):
        controls = Controls(window, emulator, _humans(game, state), say)
        if (rules := read_profile(game).fight) and is_versus(rules, state):
            emulator.rewire(rules.second_player)
        emulator.load(state)
        try:
            with suppress(ClosedError):
                while True:
                    controls.frame()
                    emulator.step()
        finally:
            if record:
                say(f"Wrote {save_replay(emulator, record / f'{state.name}-play.bk2', state.name)}")


def watch(
    agent: TrainedAgent,
    episodes: int | None,
    record: Path | None,
    scale: int,
    say: Say,
    versus: bool = False,
) -> None:
    """Show the agent's episodes on its states in turn. With `versus`, a person opposes it."""
    config, states = agent.config, agent.states
    spec, build_spec = agent.game.spec, agent.game.build_spec
    if versus:
        _check_versus(build_spec, states)
    try_states(build_spec, states)
    policy = TrainedPolicy(agent, config.eval_epsilon, config.seed) if agent.policy else None
    hooks: list[Callable[[], Any]] = []
    shown = replace(build_spec.changed(fast_frames=False), renders=True)
    with (
        build(shown, states[0], lambda: [hook() for hook in hooks]) as env,
        closing(Window(spec.game, scale)) as window,
        suppress(ClosedError),
    ):
        backend = env.base_env.backend
        stack = FrameStack(env.shapes, with_stack_default(spec, env.shapes).frame_stack, 1)
        agent.fit(stack.shapes, env.action_space)
        if backend.emulator:
            person = [int(spec.fight.side != "right")] if versus else []
            hooks.append(Controls(window, backend.emulator, person, say).frame)
        else:
            hooks.append(lambda: window.show(backend.render(), backend.frame_rate))

        def act(step: TimeStep) -> Any:
            if not policy:
                return env.action_space.sample()
            (stack.start if step.first else stack.push)(0, step.frame)
            action = policy.act(stack.one(0), step.reward, step.first)
            env.recorder.value = policy.last_value
            return action

        numbers = itertools.count()
        in_turn = itertools.islice(itertools.cycle(states), episodes or None)
        for step in play_episodes(env, act, in_turn, config.seed):
            if record and step.action is None:
                env.recorder.request = RecordRequest(record, next(numbers))
            if step.result:
                say(_verdict(step.info, isinstance(backend, FightBackend)))


def _check_versus(build_spec: BuildSpec, states: Sequence[State]) -> None:
    for state in states:
        if not takes_pairs(build_spec.rules, state):
            raise InputError(
                f"{state.name} is not a fighter's state with two human players. Name one with "
                "--state, such as Dojo's versus."
            )


def _verdict(info: dict[str, Any], fighter: bool) -> str:
    result = info["result"]
    winner = f"winner {result['winner']}, " if fighter else ""
    kept = f". Wrote {result['replay']}" if "replay" in result else ""
    return f"{info['state']}: {winner}return {result['return']:.2f}{kept}"
