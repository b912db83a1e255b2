"""Playing a recording through a run's own environment. The core may hang, so run this apart."""

from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from retrorig.demos.labels import Labeller
from retrorig.emulator.input_log import InputLog
from retrorig.envs.actions import ActionMap, Buttons
from retrorig.envs.backends.fight import SIDES
from retrorig.envs.build import BuiltEnv, TimeStep, build
from retrorig.errors import InputError
from retrorig.games.states import pack, without_tail
from retrorig.observations import Parts
from retrorig.records import Demo, Start, State, Step
from retrorig.replays.bk2 import Replay
from retrorig.replays.playback import Playback, verify
from retrorig.rollout.episodes import play_episodes
from retrorig.tasks.build_spec import BuildSpec

_MOST_STARTS = 32
_LEAST_FRAMES_APART = 30
_SPARE_STEPS = 20


def demos_of(
    name: str,
    playback: Playback,
    build_spec: BuildSpec,
    with_starts: bool,
    on_frame: Callable[[], None],
) -> list[Demo]:
    """Play a recording as a demo for each side that is learned from."""
    replay = playback.replay
    if replay.notes.get("checksums") and (frame := verify(playback, on_frame)["first_difference"]):
        raise InputError(
            f"{playback.path} does not verify: it goes otherwise than recorded by frame {frame}. "
            "Leave it out, or get a whole copy."
        )
    # The recording has had its own luck: its seed, its wait, and its sticky actions.
    build_spec = replace(
        build_spec, rules=build_spec.rules and replace(build_spec.rules, generator=None)
    )
    build_spec = build_spec.changed(sticky_probability=0, max_episode_steps=0)
    state = State(
        str(replay.notes.get("state", name)),
        replay.payload and pack(replay.payload),
        noted_for_two=replay.two_players,
    )
    result = replay.notes.get("result")
    recorded_side = result.get("side") if isinstance(result, dict) else None
    sides: dict[str, Any] = {
        "either": SIDES,
        "auto": [recorded_side if recorded_side in SIDES else "auto"],
    }
    wanted = (
        sides.get(build_spec.spec.fight.side, [build_spec.spec.fight.side])
        if build_spec.rules and replay.players == 2
        else ["auto"]
    )
    found = []
    for side in wanted:
        vars(fight := copy(build_spec.spec.fight)).update(side=side)
        with build(build_spec.changed(fight=fight), state, on_frame) as env:
            noted = side in ("auto", recorded_side)
            own_name = f"{name}-{side}" if wanted[1:] else name
            skip = build_spec.spec.frame_skip
            found.append(_played(own_name, replay, env, skip, noted, with_starts))
    return found


def _played(
    name: str, replay: Replay, env: BuiltEnv, skip: int, noted: bool, with_starts: bool
) -> Demo:
    """Play one side. Where the recording has `noted` its decisions, those are the labels."""
    backend = env.base_env.backend
    action_map = ActionMap(env.action_space)
    emulator = backend.emulator
    assert emulator
    emulator.forced = InputLog(replay.payload, replay.pads, writes=replay.notes.get("writes", {}))
    decisions = replay.notes.get("decisions", {})
    begins = min(decisions) if decisions else _phase(replay.pads, skip)
    env.base_env.wait_frames = lambda: max(0, begins - len(emulator.input_log.pads))  # type: ignore[method-assign]
    inner = [_innermost(env, action_map.action(number)) for number in range(action_map.count)]
    labels: list[tuple[int, bool]] = []

    def act(_: TimeStep) -> Any:
        names = [backend.describe(one) for one in inner] if noted and frame in decisions else []
        macros, lasting = backend.action_pads()
        pads = [[one.mask] if isinstance(one, Buttons) else macros[one] for one in inner]
        number, exact = labeller.label(frame, pads, lasting)
        if names and decisions[frame][0] in names:
            number = names.index(decisions[frame][0])
            exact = True
        labels.append((number, exact))
        return action_map.action(number)

    episode = play_episodes(env, act, [env.base_env.state])
    step = next(episode)
    first = _batch(step.frame)
    player = getattr(backend, "player", 0)
    both = getattr(env.base_env, "players", 1) == 2
    own_pads = [pads if both else emulator.buttons_of(pads)[player] for pads in replay.pads]
    labeller = Labeller(own_pads, skip)
    steps: list[tuple[int, Step]] = []
    moments: list[tuple[State, int, float]] = []
    due = 0
    while (frame := len(emulator.input_log.pads)) < len(replay.pads) and not step.result:
        if with_starts and frame >= due:
            saved = pack(without_tail(emulator.save(), replay.console.name))
            moments.append((State(f"{name}-f{frame}", saved), len(steps), env.monitor.total))
            due = frame + max(_LEAST_FRAMES_APART, len(replay.pads) // _MOST_STARTS + 1)
        step = next(episode)
        steps.append((labels[-1][0], _as_batch(step)))
        if len(emulator.input_log.pads) <= frame:  # A wrapper has loaded a state.
            break
    total = env.monitor.total
    won = bool(step.result and step.result.get("won"))
    starts = [
        Start(state if won else _in_time(state, len(steps) - step), total - before, won)
        for state, step, before in moments
    ]
    while len(starts) > 1 and not won and starts[-1].return_left <= 0:  # Nothing is left to match.
        starts.pop()
    lost = bool(step.result and step.result.get("won") is False)
    return Demo(name, first, steps, sum(exact for _, exact in labels), starts, lost)


def _in_time(state: State, steps_left: int) -> State:
    """Limit a start's episodes. Playing on to the game's end would take nearly all the steps."""
    return replace(state, most_steps=2 * steps_left + _SPARE_STEPS)


def _as_batch(step: TimeStep) -> Step:
    reward = np.array([step.reward], np.float32)
    ending = np.array([step.terminated]), np.array([step.truncated])
    return Step(_batch(step.frame), reward, *ending, [step.final_frame], [])


def _batch(frame: Parts) -> Parts:
    return {name: np.array(part[None]) for name, part in frame.items()}


def _phase(pads: Any, skip: int) -> int:
    """Return the first frame that puts most changes of the buttons between two steps."""
    changes = Counter((at - 1) % skip for at in range(1, len(pads)) if pads[at] != pads[at - 1])
    return 1 + max(changes, key=changes.__getitem__, default=0)


def _innermost(built: BuiltEnv, action: Any) -> Any:
    """Return what the user's action wrappers make of an action."""
    env: Any = built
    while isinstance(env, gymnasium.Wrapper):
        action = env.action(action) if isinstance(env, gymnasium.ActionWrapper) else action
        env = env.env
    try:
        return built.base_env.decode(action)
    except InputError:
        raise InputError(
            "The demos cannot be labelled, because a wrapper changes the actions in its step. "
            "Make that one a gymnasium.ActionWrapper."
        ) from None
