"""Playing a recording through a run's own environment. The core may hang, so run this apart."""

from collections import Counter
from collections.abc import Callable
from contextlib import closing
from copy import copy
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np

from retrorig.demos.labels import Labeller
from retrorig.emulator.input_log import InputLog
from retrorig.envs.actions import ActionMap, Buttons
from retrorig.envs.backends.fight import SIDES
from retrorig.envs.build import BuiltEnv, build
from retrorig.errors import InputError
from retrorig.games.states import pack, without_tail
from retrorig.observations import Parts
from retrorig.records import Demo, Start, State, Step
from retrorig.replays.playback import Playback, verify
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
    """One for each side that is learned from."""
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
        str(replay.notes.get("state", name)) + ".2P" * (replay.players == 2), pack(replay.payload)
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
        built = build(build_spec.changed(fight=fight), state, on_frame)
        with closing(built.env):
            told = side == "auto" or side == recorded_side
            own_name = f"{name}-{side}" if wanted[1:] else name
            found.append(_played(own_name, playback, built, build_spec, told, with_starts))
    return found


def _played(
    name: str,
    playback: Playback,
    built: BuiltEnv,
    build_spec: BuildSpec,
    told: bool,
    with_starts: bool,
) -> Demo:
    """Where the recording's notes have `told` this side's decisions, those are the labels."""
    replay, backend, env, skip = (
        playback.replay,
        built.base_env.backend,
        built.env,
        build_spec.spec.frame_skip,
    )
    emulator, action_map = backend.emulator, ActionMap(built.action_space)
    assert emulator
    emulator.forced = InputLog(replay.payload, replay.pads, writes=replay.notes.get("writes", {}))
    decisions = replay.notes.get("decisions", {})
    begins = min(decisions) if decisions else _phase(replay.pads, skip)
    built.base_env.wait_frames = lambda: max(0, begins - len(emulator.input_log.pads))  # type: ignore[method-assign]
    first, player = env.reset(seed=0)[0], getattr(backend, "player", 0)
    labeller = Labeller([emulator.buttons_of(pads)[player] for pads in replay.pads], skip)
    inner = [_innermost(built, action_map.action(number)) for number in range(action_map.count)]
    steps, expressed, info = list[tuple[int, Step]](), 0, dict[str, Any]()
    moments, due = list[tuple[State, int, float]](), 0
    while (frame := len(emulator.input_log.pads)) < len(replay.pads) and "result" not in info:
        if with_starts and frame >= due:
            saved = pack(without_tail(emulator.save(), replay.console.name))
            moments.append((State(f"{name}-f{frame}", saved), len(steps), built.monitor.total))
            due = frame + max(_LEAST_FRAMES_APART, len(replay.pads) // _MOST_STARTS + 1)
        macros, lasting = backend.action_pads()
        pads = [[one.mask] if isinstance(one, Buttons) else macros[one] for one in inner]
        action, exact = labeller.label(frame, pads, lasting)
        if (
            told
            and frame in decisions
            and decisions[frame][0] in (names := list(map(backend.describe, inner)))
        ):
            action, exact = names.index(decisions[frame][0]), True
        obs, reward, terminated, truncated, info = env.step(action_map.action(action))
        ended = terminated or truncated
        after = env.reset()[0] if ended and "result" not in info else obs
        ending = np.array([terminated]), np.array([truncated])
        steps.append(
            (action, Step(_batch(after), np.array([reward], np.float32), *ending, [obs], []))
        )
        expressed += exact
        if len(emulator.input_log.pads) <= frame:  # A wrapper has loaded a state.
            break
    total, won = built.monitor.total, bool(info.get("result", {}).get("won"))
    starts = [
        Start(state if won else _in_time(state, len(steps) - step), total - before, won)
        for state, step, before in moments
    ]
    while len(starts) > 1 and not won and starts[-1].return_left <= 0:  # Nothing is left to match.
        starts.pop()
    return Demo(name, _batch(first), steps, expressed, starts)


def _in_time(state: State, steps_left: int) -> State:
    """Playing on to the game's end would take nearly all the steps, and the start would crawl."""
    return replace(state, most_steps=2 * steps_left + _SPARE_STEPS)


def _batch(frame: Parts) -> Parts:
    return {name: np.array(part[None]) for name, part in frame.items()}


def _phase(pads: Any, skip: int) -> int:
    """The first frame that puts most changes of the buttons between two steps."""
    changes = Counter((at - 1) % skip for at in range(1, len(pads)) if pads[at] != pads[at - 1])
    return 1 + max(changes, key=changes.__getitem__, default=0)


def _innermost(built: BuiltEnv, action: Any) -> Any:
    """What the user's action wrappers make of an action."""
    env: Any = built.env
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
