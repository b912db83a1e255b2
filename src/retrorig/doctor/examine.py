"""Booting a game, and checking its profile against what it really does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import islice, repeat
from typing import Literal

from retrorig.config.env import EnvSpec
from retrorig.doctor.fight_checks import FightChecks, NotCheckedError, Verdict
from retrorig.emulator.core import Emulator
from retrorig.emulator.fast import native
from retrorig.emulator.fast_check import difference, keep_verdict
from retrorig.envs.build import build
from retrorig.errors import InputError
from retrorig.games.actions import pad_note
from retrorig.games.profiles import read_profile
from retrorig.pool.isolated import try_states
from retrorig.records import State
from retrorig.rollout.episodes import play_episodes
from retrorig.roster.making import make_first_states
from retrorig.tasks.build_spec import BuildSpec
from retrorig.tasks.facts import retro_game
from retrorig.tasks.opening import bare_build_spec, open_game

FAST_FRAMES = "fast frames"
_COMPARED_FRAMES = 3600
_RANDOM_STEPS = 500


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "FAILED", "skipped"]
    detail: str


def examine(name: str, states: Sequence[str] = ()) -> Iterator[Finding]:
    """Check a game. A fighter is checked as a fight, even if its profile turns that off."""
    spec = EnvSpec(game=name)
    if found := retro_game(spec):
        make_first_states(found)
    game = open_game(spec.replace(as_fight=True) if found and read_profile(found).fight else spec)
    build_spec = game.build_spec
    chosen = game.states.get_all(states)
    if build_spec.game:
        try_states(bare_build_spec(build_spec.game), chosen)
        yield Finding("ROM", "ok", str(build_spec.rom))
        if note := pad_note(build_spec.game):
            yield Finding("pad", "ok", note)
    yield _fast_frames(build_spec, chosen)
    if build_spec.rules is None:
        yield _find("the game runs", lambda: _runs(build_spec, chosen[0]))
        return
    with closing(FightChecks(game, chosen, whole_cast=not states)) as fighter:
        start = _find("a round starts", fighter.round_starts)
        yield start
        for title, check in fighter.checks() if start.status == "ok" else ():
            yield _find(title, check)


def _fast_frames(build_spec: BuildSpec, states: Sequence[State]) -> Finding:
    """Compare fast frames with whole ones for longer than a pool does, and keep the verdict."""
    if not (build_spec.game and build_spec.rom and build_spec.integration):
        why: str | None = f"only the {native.CONSOLE} has them"
    elif not build_spec.spec.fast_frames:
        why = "the game's profile says so"
    elif not (why := native.obstacle(build_spec.game.console)):
        opener = partial(Emulator, build_spec.game, build_spec.rom, build_spec.integration)
        why = next(
            filter(
                None, (difference(opener, s, _COMPARED_FRAMES, build_spec.rules) for s in states)
            ),
            None,
        )
        keep_verdict(build_spec.rom, why)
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
        passed = False
        detail = str(error)
    return Finding(name, "ok" if passed else "FAILED", detail)


def _runs(build_spec: BuildSpec, state: State) -> Verdict:
    seen = set()
    paid = False
    with build(build_spec, state) as env:
        env.action_space.seed(0)
        steps = play_episodes(env, lambda _: env.action_space.sample(), repeat(state))
        for step in islice(steps, _RANDOM_STEPS):
            seen.add(hash(b"".join(part.tobytes() for part in step.frame.values())))
            paid = paid or bool(step.reward)
    detail = f"{_RANDOM_STEPS} random steps showed {len(seen)} different frames"
    return len(seen) > 1, f"{detail} and paid {'some' if paid else 'no'} reward"
