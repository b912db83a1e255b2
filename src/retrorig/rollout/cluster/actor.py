"""One actor: a pool, and a copy of the policy that plays it."""

import shutil
import tempfile
import time
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import ray
import torch

from retrorig.agents.algorithms import algorithm_of, blank_network
from retrorig.agents.devices import use_threads
from retrorig.errors import InputError
from retrorig.observations import Parts, as_parts
from retrorig.records import Experience, State
from retrorig.rollout.cluster.messages import ROLLOUT_STEPS, Job, Request, Rollout, Weights, pack
from retrorig.rollout.collector import INFO_FOR_TRAINING
from retrorig.rollout.opponents import Opponent, Opponents
from retrorig.rollout.runner import Runner, open_pool
from retrorig.tasks.opening import open_game


class Actor:
    """An actor plays on one node. The learner has tried every state that it sends here."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="retrorig-"))

    def open(
        self, job: Job, workers: range, states: list[State], seed: int, memories: list[bytes]
    ) -> None:
        """Start the pool. Ray would report an error in the constructor as a death."""
        if job.version != (own := version("retrorig")):
            raise InputError(f"A node has retrorig {own}. Install {job.version} on every node.")
        use_threads(1)
        config = job.config.replace(seed=seed)
        game = open_game(config.env, *(job.game.unpack(self._folder / "game") if job.game else ()))
        game.states.tried.update(state.name for state in states)
        self._pool = pool = open_pool(
            config, game, states, self._folder / "replays", job.opponent_specs
        )
        pool.remember(memories)
        self._memories = memories
        rng = np.random.default_rng([seed, 1])
        network = blank_network(config, pool.shapes, pool.action_map.count, torch.device("cpu"))
        self._policy = algorithm_of(config).explorer(network, config, workers, rng)
        self._dealt: list[Opponent] = []
        self._fetched: dict[Any, Opponent] = {}
        opponents = Opponents(pool, lambda worker: self._dealt[worker], config.eval_epsilon)
        self._runner = Runner(
            pool, rng, opponents if config.league.active else None, config.groups or 1
        )
        self._workers = np.array(workers)
        self._opening: Parts | None = self._newest(self._runner.inputs(pool.everyone).obs, axis=1)
        self._ages = np.zeros(pool.workers, int)
        pool.take_cpu_seconds()

    def collect(self, request: Request, weights: Weights | None) -> Rollout:
        pool = self._pool
        if weights:
            assert pool.recording
            tensors = {name: torch.tensor(array) for name, array in weights.arrays.items()}
            self._policy.network.load_state_dict(tensors)
            self._updates = weights.updates
            pool.recording.best_ranks = dict(weights.best_ranks)
        known = self._fetched
        self._fetched = {one: known.get(one) or ray.get(one) for one in set(request.opponents)}
        self._dealt = [self._fetched[one] for one in request.opponents]
        for worker, state, now in request.swaps:
            pool.game.states.tried.add(state.name)
            pool.set_state(worker, state, now)
        self._policy.progress = request.progress
        steps = []
        playing = []
        acting = 0.0
        left = ROLLOUT_STEPS * pool.workers
        while left > 0:
            started = time.perf_counter()
            self._runner.send(self._policy)
            acting += time.perf_counter() - started
            steps.append(self._slimmed(self._runner.receive()))
            playing.append(
                dict(zip(self._workers.tolist(), (s.name for s in pool.playing), strict=True))
            )
            left -= len(steps[-1].workers)
        results = (info.get("result", {}) for one in steps for info in one.step.info)
        replays = {r["replay"]: _taken(Path(r["replay"])) for r in results if "replay" in r}
        opening = self._opening
        self._opening = None
        seconds = {"acting": acting, "emulating": pool.take_cpu_seconds()}
        sent = self._memories
        self._memories = pool.memories
        pairs = zip(self._workers.tolist(), sent, self._memories, strict=True)
        changed = {worker: now for worker, before, now in pairs if now != before}
        return Rollout(opening, pack(steps), playing, replays, self._updates, seconds, changed)

    def _slimmed(self, experience: Experience) -> Experience:
        """Keep only what the learner needs, such as the newest frames."""
        step = experience.step
        rows = experience.workers
        self._ages[rows] = np.where(step.terminated | step.truncated, 0, self._ages[rows] + 1)
        policy_state = self._policy.worth_sending(experience.policy_state, self._ages[rows])
        step = replace(
            step,
            obs=self._newest(step.obs, axis=1),
            final_obs=[None if obs is None else self._newest(obs) for obs in step.final_obs],
            info=[
                {key: info[key] for key in INFO_FOR_TRAINING if key in info} for info in step.info
            ],
        )
        return Experience(self._workers[rows], experience.actions, step, policy_state)

    def _newest(self, stacks: Any, axis: int = 0) -> Parts:
        shapes = self._pool.frame_shapes
        return {n: s.take(range(-shapes[n][0], 0), axis) for n, s in as_parts(stacks).items()}

    def close(self) -> None:
        if hasattr(self, "_pool"):
            self._pool.close()
        shutil.rmtree(self._folder, ignore_errors=True)


def _taken(path: Path) -> bytes:
    data = path.read_bytes()
    path.unlink()
    return data
