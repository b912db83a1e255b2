"""Making new states: by a script of inputs, from a replay, or as a policy climbs the ladder."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from io import BytesIO
from pathlib import Path

import numpy as np
from PIL import Image

from retrorig.authoring.ram import moments_of
from retrorig.emulator.core import Emulator
from retrorig.emulator.input_log import split_pads
from retrorig.errors import InputError
from retrorig.evaluation.trained import TrainedAgent
from retrorig.fight.notation import parse_pads
from retrorig.games.catalog import Game
from retrorig.games.reading import read_integration
from retrorig.games.roms import checked_rom
from retrorig.games.states import pack
from retrorig.pool.isolated import run_isolated, try_states
from retrorig.records import State
from retrorig.replays.playback import open_playback, state_at
from retrorig.rollout.runner import Runner
from retrorig.tasks.opening import bare_build_spec

SCRIPT_LIMIT_FRAMES = 216_000
_PART_FRAMES = 2


def after_script(game: Game, state: State, script: str) -> State:
    """Return the state after a script of the console's buttons; `2:START` is on pad 2."""
    frames = parse_pads(script, game.console, _PART_FRAMES, SCRIPT_LIMIT_FRAMES)
    try_states(bare_build_spec(game), [state])
    with closing(Emulator(game, checked_rom(game), read_integration(game))) as emulator:
        emulator.load(state)
        for pads in frames:
            for player, mask in enumerate(split_pads(pads)):
                emulator.press(mask, player)
            emulator.step()
        return State(state.name, pack(emulator.save()), noted_for_two=emulator.two_players)


def picture_of(game: Game, state: State) -> bytes:
    """Return a PNG of the screen that an episode from this state begins with."""
    screen = moments_of(game, [state])[0][1]
    Image.fromarray(screen).save(picture := BytesIO(), "PNG")
    return picture.getvalue()


def from_replay(
    path: Path, frame: int | None, game_name: str | None, after_reset: bool = False
) -> tuple[Game, State]:
    playback = open_playback(path, game_name, after_reset)
    frame = len(playback.replay.pads) if frame is None else frame
    payload = run_isolated(partial(state_at, playback, frame), path)
    return playback.game, State("", pack(payload), noted_for_two=playback.replay.two_players)


def climb(agent: TrainedAgent, attempts: int) -> Iterator[State]:
    """Yield a state at each new opponent. A lost match is tried again, `attempts` times in all."""
    config = agent.config
    rng = np.random.default_rng(agent.config.seed)
    start, *others = agent.states
    if others:
        raise InputError("A climb starts from one state. Name it with --state.")
    with agent.open_pool(1, infos=True) as pool:
        runner = Runner(pool, rng)
        state = start
        beaten = 0
        losses = 0
        while losses < attempts:
            runner.restart(0, state, int(rng.integers(2**31)))
            info: dict = {}
            while "result" not in info and not info.get("opponents_beaten"):
                info = runner.step(agent.policy, config.eval_epsilon).step.info[0]
            if "result" not in info:
                beaten += 1
                losses = 0
                name = f"{start.name}-{beaten + 1}-{info['opponent']}"
                yield (state := State(name, pack(pool.save_state(0))))
            elif info["result"]["won"]:
                return
            else:
                losses += 1
    raise InputError(
        f"The policy lost {attempts} matches in a row on {state.name}. Raise --attempts, lower "
        "the difficulty, or train it on that state."
    )
