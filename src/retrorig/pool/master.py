"""The pool of workers, as the master sees it."""

import os
import warnings
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import gymnasium
import numpy as np

from retrorig.config.env import EnvSpec
from retrorig.envs.resolve import resolve, with_stack_default
from retrorig.envs.shelf import StateShelf
from retrorig.envs.stack import FrameStack
from retrorig.envs.stepper import checked_action
from retrorig.errors import InputError, RetrorigError, checked_index
from retrorig.games.states import State
from retrorig.pool.orders import Orders
from retrorig.pool.process import WorkerProcess, close_all
from retrorig.pool.trial import try_states
from retrorig.records import Step

StateLike = str | Path | State


class WorkerPool:
    """Workers that each play one environment, and reset it when an episode ends.

    `states` are dealt to the workers in turn. A worker that raises, dies, or emulates no frame
    for `deadline_seconds` closes the pool with a WorkerError.
    """

    def __init__(
        self,
        spec: EnvSpec,
        workers: int = 4,
        states: Sequence[StateLike] | None = None,
        seed: int = 0,
        *,
        deadline_seconds: float = 30.0,
        record: str | Path | None = None,
        record_every: int = 1,
        record_best: bool = False,
    ) -> None:
        if workers < 1 or seed < 0 or deadline_seconds <= 0:
            raise InputError("A pool needs workers >= 1, seed >= 0 and deadline_seconds > 0.")
        spec, self._plan = resolve(spec)
        self._orders = Orders(Path(record), record_every, record_best) if record else None
        self._plan = replace(self._plan, renders=bool(record and record_every))
        self.workers = workers
        self._shelf = StateShelf(self._plan.game)
        self._tried: set[str] = set()
        self._warned: set[str] = set()
        dealt = self.load_states(states)
        if unplayed := {state.name for state in dealt} - {s.name for s in dealt[:workers]}:
            raise InputError(
                f"{workers} workers are too few for {len(dealt)} states: nobody would play "
                f"{', '.join(sorted(unplayed))}. Use more workers or fewer states."
            )
        self.next_states = [dealt[index % len(dealt)] for index in range(workers)]
        self._seeders = np.random.default_rng(seed).spawn(workers)
        self._busy: list[int] | None = None
        self._started = False
        self._unordered: set[int] = set()  # Workers whose game has not had a step yet.
        self._processes: list[WorkerProcess] = []
        self._close = weakref.finalize(self, _close_own, os.getpid(), self._processes)
        with self._closing_on_failure():
            for index, state in enumerate(self.next_states):
                self._processes.append(WorkerProcess(f"Worker {index}", state, deadline_seconds))
            for process in self._processes:
                process.start(self._plan)
            # Interpreters that start together share the cores, so each takes longer.
            greetings = [p.greeting(deadline_seconds + workers) for p in self._processes]
        self.pids = [process.pid for process in self._processes]
        self.frame_shapes = greetings[0].shapes
        self.spec = with_stack_default(spec, self.frame_shapes)
        self._stack = FrameStack(self.frame_shapes, self.spec.stack_frames, workers)
        self.shapes = self._stack.shapes
        self.observation_space = self._stack.space
        self.action_names = greetings[0].action_names
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names), seed=seed)

    @property
    def playing(self) -> list[str]:
        return [process.state.name for process in self._processes]

    def reset(self) -> Any:
        """Start a new game in every worker; the first observations."""
        with self._talking():
            for process, seeder in zip(self._processes, self._seeders, strict=True):
                process.send("reset", int(seeder.integers(2**31)))
            for index in range(self.workers):
                self._finish_reset(index)
        self._started = True
        return self._stack.all()

    def restart(self, worker: int, state: StateLike, seed: int) -> Any:
        """Abandon one worker's game for the one that this state and seed give; its observation."""
        self.set_state(worker, state)
        with self._talking():
            self._processes[worker].send("reset", seed)
            self._finish_reset(worker)
        return self._stack.one(worker)

    def _finish_reset(self, index: int) -> None:
        process = self._processes[index]
        process.state = self.next_states[index]
        process.receive()
        self._stack.start(index, process.newest)
        self._begin_game(index)

    def _begin_game(self, index: int) -> None:
        self._processes[index].state = self.next_states[index]
        self._unordered.add(index)

    def step(self, actions: Sequence[Any]) -> Step:
        self.send(actions)
        return self.receive()

    def send(self, actions: Sequence[Any], values: Sequence[float] | None = None) -> None:
        """Start a step and return at once. A worker whose action is None sits it out.

        `values` are the agent's estimates, for replays to show.
        """
        if len(actions) != self.workers:
            raise InputError(f"Give one action per worker: {self.workers}, not {len(actions)}.")
        count = len(self.action_names)
        chosen = {i: checked_action(a, count) for i, a in enumerate(actions) if a is not None}
        if not self._started:
            raise RetrorigError("Call reset() before the first step.")
        with self._talking():
            for index, action in chosen.items():
                process = self._processes[index]
                if self._orders and index in self._unordered:
                    process.send("record", self._orders.next(process.state.name))
                    self._unordered.remove(index)
                value = None if values is None else round(float(values[index]), 3)
                process.send("step", action if action[1:] else action[0], value)
        self._busy = list(chosen)

    def receive(self) -> Step:
        """Wait for the step that `send` started."""
        if self._busy is None:
            raise RetrorigError("No step is under way. Call send() before receive().")
        busy, self._busy = self._busy, None
        reward = np.zeros(self.workers, np.float32)
        terminated, truncated = np.zeros((2, self.workers), bool)
        final_obs: list[Any] = [None] * self.workers
        info: list[dict[str, Any]] = [{} for _ in range(self.workers)]
        with self._talking():
            for i in busy:
                process = self._processes[i]
                reward[i], terminated[i], truncated[i], info[i] = process.receive()
                if terminated[i] or truncated[i]:
                    self._stack.push(i, process.final)
                    final_obs[i] = self._stack.one(i)
                    self._stack.start(i, process.newest)
                else:
                    self._stack.push(i, process.newest)
                if "result" in info[i]:
                    self._warn_if_stuck(info[i])
                    if self._orders:
                        self._orders.note(info[i]["state"], info[i]["result"])
                    self._begin_game(i)
        return Step(self._stack.all(), reward, terminated, truncated, final_obs, info)

    def _warn_if_stuck(self, info: dict[str, Any]) -> None:
        why = {
            "step_limit": f"at max_episode_steps = {self.spec.max_episode_steps}",
            "stalled": "because the next round never started",
        }.get(info["result"]["ending"])
        if why and info["state"] not in self._warned:
            self._warned.add(info["state"])
            warnings.warn(
                f"A game on state {info['state']} was truncated {why}. If that is a surprise, "
                "the game may be frozen or the state may belong to another game.",
                stacklevel=3,
            )

    def load_states(self, states: Sequence[StateLike] | None) -> list[State]:
        """Find states, and try those that are new in a process of their own."""
        found = self._shelf.get_all(states)
        new = {s.name: s for s in found if s.name not in self._tried and not s.shipped}
        try_states(self._plan, list(new.values()))
        self._tried.update(new)
        return found

    def set_state(self, worker: int, state: StateLike, now: bool = False) -> None:
        """Play `state` from the worker's next game on; with `now`, its next step ends this one.

        A state that cannot be used raises InputError and leaves the pool as it was.
        """
        worker = checked_index(worker, self.workers, "worker")
        found = self.load_states([self._shelf.get(state)])
        with self._closing_on_failure():
            self._processes[worker].send("set_state", found[0], now)
        self.next_states[worker] = found[0]

    def get_total_rewards(self) -> list[list[float]]:
        """Per worker, the unclipped returns of all its finished games."""
        with self._talking():
            return [process.call("get_total_rewards") for process in self._processes]

    def save_state(self, worker: int) -> bytes:
        with self._talking():
            return self._processes[worker].call("save_state")

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _talking(self) -> Any:
        if self._busy is not None:
            raise RetrorigError("A step is under way. Call receive() first.")
        return self._closing_on_failure()

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        """After half a conversation the pipes are out of step, so the pool cannot go on."""
        if not self._close.alive:
            raise RetrorigError("The pool is closed. Make a new one.")
        try:
            yield
        except BaseException:
            self.close()
            raise


def _close_own(owner: int, processes: list[WorkerProcess]) -> None:
    if os.getpid() == owner:  # A forked child must not close its parent's workers as it exits.
        close_all(processes)
