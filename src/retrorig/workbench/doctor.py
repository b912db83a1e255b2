"""Booting a game, and checking its profile against what it really does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from retrorig.config.env import EnvSpec
from retrorig.envs.build import build
from retrorig.envs.plan import Plan
from retrorig.envs.resolve import open_game, plain_plan
from retrorig.errors import InputError
from retrorig.games.emulator import Emulator
from retrorig.games.fast import native
from retrorig.games.fast.check import difference, keep_verdict
from retrorig.games.profiles import read_profile
from retrorig.games.states import State
from retrorig.pool.trial import try_states
from retrorig.workbench.checks import FightChecks, NotCheckedError, Verdict

FAST_FRAMES = "fast frames"
_COMPARED_FRAMES = 3600


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "FAILED", "skipped"]
    detail: str


def examine(name: str, states: Sequence[str] = ()) -> Iterator[Finding]:
    game = open_game(EnvSpec(game=name))
    plan, chosen = game.plan, game.states.get_all(states)
    if plan.game:
        try_states(plain_plan(plan.game), chosen)
        yield Finding("ROM", "ok", str(plan.rom))
    yield _fast_frames(plan, chosen)
    if plan.rules is None:
        yield _find("the game runs", lambda: _runs(plan, chosen[0]))
        if not (plan.game and read_profile(plan.game).fight):
            return
        game = open_game(EnvSpec(game=name, as_fight=True))
    with closing(FightChecks(game, chosen, whole_cast=not states)) as fighter:
        start = _find("a round starts", fighter.round_starts)
        yield start
        for title, check in fighter.checks() if start.status == "ok" else ():
            yield _find(title, check)


def _fast_frames(plan: Plan, states: Sequence[State]) -> Finding:
    """A longer comparison than a pool's. Its verdict replaces that one."""
    if not (plan.game and plan.rom and plan.integration):
        why: str | None = f"only the {native.CONSOLE} has them"
    elif not plan.spec.fast_frames:
        why = "the game's profile says so"
    elif not (why := native.obstacle(plan.game.console)):
        opener = partial(Emulator, plan.game, plan.rom, plan.integration)
        why = next(filter(None, (difference(opener, s, _COMPARED_FRAMES) for s in states)), None)
        keep_verdict(plan.rom, why)
    if why:
        return Finding(FAST_FRAMES, "skipped", f"off, because {why}")
    frames = _COMPARED_FRAMES * len(states)
    return Finding(FAST_FRAMES, "ok", f"on; RAM and pictures were exact over {frames:,} frames")


def _find(name: str, check: Callable[[], Verdict]) -> Finding:
    try:
        passed, detail = check()
    except NotCheckedError as reason:
        return Finding(name, "skipped", str(reason))
    except InputError as error:
        passed, detail = False, str(error)
    return Finding(name, "ok" if passed else "FAILED", detail)


def _runs(plan: Plan, state: State) -> Verdict:
    steps, seen, total = 500, set(), 0.0
    with closing(build(plan, state).env) as env:
        env.reset(seed=0)
        for action in np.random.default_rng(0).integers(env.action_space.n, size=steps):  # type: ignore[attr-defined]
            frame, reward, terminated, truncated, _ = env.step(action)
            seen.add(hash(b"".join(part.tobytes() for part in frame.values())))
            total += abs(float(reward))
            if terminated or truncated:
                env.reset()
    detail = f"{steps} random steps showed {len(seen)} different frames"
    return len(seen) > 1, f"{detail} and paid {'some' if total else 'no'} reward"
