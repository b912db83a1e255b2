"""One actor: a pool, and a copy of the policy that plays it."""

import shutil
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from retrorig.agents.devices import use_threads
from retrorig.agents.networks import make_network
from retrorig.agents.noise import NoisyPolicy, make_explorer
from retrorig.agents.policy import random_action_chances
from retrorig.errors import InputError
from retrorig.games.states import State
from retrorig.memory.sequences import opens_burn_in
from retrorig.records import Carry, Parts, as_parts
from retrorig.training.cluster.messages import (
    SHIPMENT_TICKS,
    Job,
    Release,
    Request,
    Shipment,
    Tick,
    pack,
)
from retrorig.training.collect import Collector, open_pool

_SHIPPED_INFO = ("state", "result", "incident")


class Actor:
    def __init__(self) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="retrorig-"))

    def open(self, job: Job, workers: range, states: list[State], seed: int) -> None:
        """Apart from the constructor, whose errors Ray would report as a death."""
        if job.version != (own := version("retrorig")):
            raise InputError(f"A node has retrorig {own}. Install {job.version} on every node.")
        use_threads(1)
        self._config, self._workers = job.config, workers
        game = job.game.unpack(self._folder / "game") if job.game else None
        config = job.config.replace(seed=seed)
        self._pool = pool = open_pool(config, states, self._folder / "replays", game)
        pool.trust(job.states)
        cpu, rng = torch.device("cpu"), np.random.default_rng([seed, 1])
        self._network = make_network(pool.shapes, len(pool.action_names), config.learner, 0, cpu)
        self._policy = make_explorer(self._network, pool.workers, rng)
        self._collector = Collector(pool, self._policy, rng)
        self._opening: Parts | None = self._newest(self._collector.percept.obs, axis=1)
        self._ages = np.zeros(pool.workers, int)
        pool.take_cpu_seconds()

    def collect(self, request: Request, release: Release | None) -> Shipment:
        pool, config = self._pool, self._config
        if release:
            self._adopt(release)
        for worker, state, now in request.swaps:
            pool.trust([state])
            pool.set_state(worker, state, now)
        if isinstance(self._policy, NoisyPolicy):
            self._policy.steps = request.steps
        chances = random_action_chances(request.steps, config.learner, config.workers)
        ticks = [self._tick([chances[w] for w in self._workers]) for _ in range(SHIPMENT_TICKS)]
        results = (info.get("result", {}) for tick in ticks for info in tick.step.info)
        replays = {r["replay"]: _taken(Path(r["replay"])) for r in results if "replay" in r}
        opening, self._opening = self._opening, None
        acting = self._collector.stopwatch.take()["acting"]
        seconds = {"acting": acting, "emulating": pool.take_cpu_seconds()}
        return Shipment(opening, pack(ticks), replays, self._updates, seconds)

    def _adopt(self, release: Release) -> None:
        self._network.load_state_dict({n: torch.tensor(w) for n, w in release.weights.items()})
        self._updates, orders = release.updates, self._pool.orders
        assert orders
        orders.load_state_dict(orders.state_dict() | {"merits": release.merits})

    def _tick(self, epsilon: list[float]) -> Tick:
        actions, step = self._collector.collect(epsilon)
        self._ages = np.where(step.terminated | step.truncated, 0, self._ages + 1)
        state = self._collector.carry.state
        if state is not None:  # The memory keeps few states, and zeros cost nothing to send.
            state = np.where(opens_burn_in(self._ages, self._config.learner)[:, None], state, 0)
        step = replace(
            step,
            obs=self._newest(step.obs, axis=1),
            final_obs=[None if obs is None else self._newest(obs) for obs in step.final_obs],
            info=[{key: info[key] for key in _SHIPPED_INFO if key in info} for info in step.info],
        )
        return Tick(actions, step, Carry(state), [lane.state.name for lane in self._pool.lanes])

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
