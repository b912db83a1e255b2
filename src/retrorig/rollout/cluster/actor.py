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

from retrorig.agents.devices import use_threads
from retrorig.agents.exploration import worker_epsilons
from retrorig.agents.networks import make_network
from retrorig.agents.noise import NoisyPolicy, make_explorer
from retrorig.buffers.sequences import opens_burn_in
from retrorig.errors import InputError
from retrorig.observations import Parts, as_parts
from retrorig.records import Experience, PolicyState, State
from retrorig.rollout.cluster.messages import ROLLOUT_STEPS, Job, Request, Rollout, Weights, pack
from retrorig.rollout.opponents import Opponent, Opponents
from retrorig.rollout.runner import Runner, open_pool
from retrorig.tasks.opening import open_game

_SENT_INFO = ("state", "result", "incident")


class Actor:
    """The learner has tried every state that it sends here."""

    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="retrorig-"))

    def open(self, job: Job, workers: range, states: list[State], seed: int) -> None:
        """Apart from the constructor, whose errors Ray would report as a death."""
        if job.version != (own := version("retrorig")):
            raise InputError(f"A node has retrorig {own}. Install {job.version} on every node.")
        use_threads(1)
        self._config = config = job.config.replace(seed=seed)
        game = open_game(config.env, *(job.game.unpack(self._folder / "game") if job.game else ()))
        game.states.tried.update(state.name for state in states)
        self._pool = pool = open_pool(config, game, states, self._folder / "replays", job.views)
        cpu, rng = torch.device("cpu"), np.random.default_rng([seed, 1])
        self._network = make_network(pool.shapes, pool.action_map.count, config.learner, 0, cpu)
        self._policy = make_explorer(self._network, pool.workers, rng)
        self._dealt: list[Opponent] = []
        self._fetched: dict[Any, Opponent] = {}
        opponents = Opponents(pool, lambda worker: self._dealt[worker], config.eval_epsilon)
        self._runner = Runner(pool, rng, opponents if config.league.active else None)
        self._workers = np.array(workers)
        self._opening: Parts | None = self._newest(self._runner.inputs.obs, axis=1)
        self._ages = np.zeros(pool.workers, int)
        pool.take_cpu_seconds()

    def collect(self, request: Request, weights: Weights | None) -> Rollout:
        pool, config = self._pool, self._config
        if weights:
            assert pool.recording
            self._network.load_state_dict({n: torch.tensor(a) for n, a in weights.arrays.items()})
            self._updates, pool.recording.best_ranks = weights.updates, dict(weights.best_ranks)
        known = self._fetched
        self._fetched = {one: known.get(one) or ray.get(one) for one in set(request.opponents)}
        self._dealt = [self._fetched[one] for one in request.opponents]
        for worker, state, now in request.swaps:
            pool.game.states.tried.add(state.name)
            pool.set_state(worker, state, now)
        if isinstance(self._policy, NoisyPolicy):
            self._policy.steps = request.steps
        epsilons = worker_epsilons(request.steps, config.learner, config.workers)
        own = [epsilons[worker] for worker in self._workers]
        steps, playing, acting = [], [], 0.0
        for _ in range(ROLLOUT_STEPS):
            started = time.perf_counter()
            self._runner.send(self._policy, own, searching=request.searching)
            acting += time.perf_counter() - started
            steps.append(self._slimmed(self._runner.receive()))
            playing.append([state.name for state in pool.playing])
        results = (info.get("result", {}) for one in steps for info in one.step.info)
        replays = {r["replay"]: _taken(Path(r["replay"])) for r in results if "replay" in r}
        opening, self._opening = self._opening, None
        seconds = {"acting": acting, "emulating": pool.take_cpu_seconds()}
        return Rollout(opening, pack(steps), playing, replays, self._updates, seconds)

    def _slimmed(self, experience: Experience) -> Experience:
        """Only what the learner needs: the newest frames, and the hidden states that it keeps."""
        step, hidden = experience.step, experience.policy_state.hidden
        self._ages = np.where(step.terminated | step.truncated, 0, self._ages + 1)
        if hidden is not None:  # Zeros cost nothing to send.
            hidden = np.where(opens_burn_in(self._ages, self._config.learner)[:, None], hidden, 0)
        step = replace(
            step,
            obs=self._newest(step.obs, axis=1),
            final_obs=[None if obs is None else self._newest(obs) for obs in step.final_obs],
            info=[{key: info[key] for key in _SENT_INFO if key in info} for info in step.info],
        )
        return Experience(self._workers, experience.actions, step, PolicyState(hidden))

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
