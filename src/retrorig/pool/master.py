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
from retrorig.envs.shelf import Reference, StateShelf
from retrorig.envs.stack import FrameStack
from retrorig.envs.stepper import checked_action
from retrorig.envs.versus import with_views
from retrorig.errors import InputError, RetrorigError, checked_index
from retrorig.games.catalog import Game
from retrorig.games.states import State
from retrorig.pool.lane import Lane
from retrorig.pool.orders import Orders
from retrorig.pool.process import close_all
from retrorig.pool.trial import try_states
from retrorig.records import Step

_HURRIED_SECONDS = 2.0
_SEEDS = 2**63


class WorkerPool:
    """Workers that each play one environment, and reset it when an episode ends.

    `states` are dealt to the workers in turn. A worker that raises, dies, or emulates no frame
    for `deadline_seconds` is replaced, up to `max_failures` times in a row; one more closes the
    pool with a WorkerError.
    """

    def __init__(
        self,
        spec: EnvSpec,
        workers: int = 4,
        states: Sequence[Reference] | None = None,
        seed: int = 0,
        *,
        deadline_seconds: float = 30.0,
        max_failures: int = 5,
        record: str | Path | None = None,
        record_every: int = 1,
        record_best: bool = False,
        _game: Game | None = None,
        _views: Sequence[EnvSpec] = (),
    ) -> None:
        if workers < 1 or seed < 0 or deadline_seconds <= 0:
            raise InputError("A pool needs workers >= 1, seed >= 0 and deadline_seconds > 0.")
        spec, plan = resolve(spec, _game)
        self.orders = Orders(Path(record), record_every, record_best) if record else None
        self.plan = plan = replace(with_views(plan, _views), renders=bool(record and record_every))
        self.workers = workers
        self._shelf = StateShelf(plan.game)
        self._tried: set[str] = set()
        self._warned: set[str] = set()
        dealt = self.load_states(states)
        if unplayed := {state.name for state in dealt} - {s.name for s in dealt[:workers]}:
            raise InputError(
                f"{workers} workers are too few for {len(dealt)} states: nobody would play "
                f"{', '.join(sorted(unplayed))}. Use more workers or fewer states."
            )
        self._busy: list[int] | None = None
        self._started = False
        self.lanes: list[Lane] = []
        self._close = weakref.finalize(self, _close_own, os.getpid(), self.lanes)
        with self._closing_on_failure():
            for index, seeder in enumerate(np.random.default_rng(seed).spawn(workers)):
                state = dealt[index % len(dealt)]
                self.lanes.append(Lane(index, plan, state, seeder, deadline_seconds, max_failures))
            for lane in self.lanes:
                lane.process.start(plan)
            greetings = [lane.process.greeting() for lane in self.lanes]
        self.frame_shapes = greetings[0].shapes
        self.spec = with_stack_default(spec, self.frame_shapes)
        self._stack = FrameStack(self.frame_shapes, self.spec.stack_frames, workers)
        self.shapes = self._stack.shapes
        self.observation_space = self._stack.space
        self.action_names = greetings[0].action_names
        self.action_space = gymnasium.spaces.Discrete(len(self.action_names), seed=seed)

    @property
    def pids(self) -> list[int]:
        return [lane.process.pid for lane in self.lanes]

    def reset(self, seed: int | Sequence[int | None] | None = None) -> Any:
        """Start a new game in every worker; the first observations. Worker i gets `seed` + i."""
        seeds = _seeds(seed, self.workers)
        with self._talking():
            for lane, own in zip(self.lanes, seeds, strict=True):
                lane.send_reset(own)
            for index, lane in enumerate(self.lanes):
                lane.await_reset()
                self._stack.start(index, lane.process.newest)
        self._started = True
        return self._stack.all()

    def restart(self, worker: int, state: Reference, seed: int | None) -> Any:
        """Abandon one worker's game for the one that this state and seed give; its observation."""
        self.set_state(worker, state)
        with self._talking():
            self.lanes[worker].send_reset(seed)
            self.lanes[worker].await_reset()
        self._stack.start(worker, self.lanes[worker].process.newest)
        return self._stack.one(worker)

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
        listed = actions.tolist() if isinstance(actions, np.ndarray) else actions
        chosen = {i: checked_action(a, count) for i, a in enumerate(listed) if a is not None}
        if not self._started:
            raise RetrorigError("Call reset() before the first step.")
        with self._talking():
            for index, action in chosen.items():
                lane = self.lanes[index]
                if self.orders and lane.fresh:
                    lane.process.send("record", self.orders.next(lane.state.name))
                lane.send_step(action, None if values is None else round(float(values[index]), 3))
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
                reward[i], terminated[i], truncated[i], info[i] = self.lanes[i].await_step()
                process = self.lanes[i].process
                if terminated[i] or truncated[i]:
                    if "incident" not in info[i]:
                        self._stack.push(i, process.final)
                    final_obs[i] = self._stack.one(i)
                    self._stack.start(i, process.newest)
                else:
                    self._stack.push(i, process.newest)
                if "result" in info[i]:
                    self._note_result(info[i]["state"], info[i]["result"])
        return Step(self._stack.all(), reward, terminated, truncated, final_obs, info)

    def _note_result(self, state: str, result: dict[str, Any]) -> None:
        if self.orders:
            self.orders.note(state, result)
        why = {
            "step_limit": f"at max_episode_steps = {self.spec.max_episode_steps}",
            "stalled": "because the next round never started",
        }.get(result["ending"])
        if why and state not in self._warned:
            self._warned.add(state)
            warnings.warn(
                f"A game on state {state} was truncated {why}. If that is a surprise, "
                "the game may be frozen or the state may belong to another game.",
                stacklevel=3,
            )

    def load_states(self, states: Sequence[Reference] | None) -> list[State]:
        """Find states, and try those that are new in a process of their own."""
        found = self._shelf.get_all(states)
        new = {s.name: s for s in found if s.name not in self._tried and not s.shipped}
        try_states(self.plan, list(new.values()))
        self._tried.update(new)
        return found

    def trust(self, states: Sequence[State]) -> None:
        """These have been tried elsewhere."""
        self._tried.update(state.name for state in states)

    def set_state(self, worker: int, state: Reference, now: bool = False) -> None:
        """Play `state` from the worker's next game on; with `now`, its next step ends this one.

        A state that cannot be used raises InputError and leaves the pool as it was.
        """
        worker = checked_index(worker, self.workers, "worker")
        (found,) = self.load_states([self._shelf.get(state)])
        with self._closing_on_failure():
            self.lanes[worker].set_state(found, now)

    def get_total_rewards(self) -> list[list[float]]:
        """Per worker, the unclipped returns of all its finished games."""
        with self._talking():
            return [lane.total_rewards() for lane in self.lanes]

    def render(self) -> list[Any]:
        """Each worker's screen."""
        with self._talking():
            return [lane.process.call("render") for lane in self.lanes]

    def save_state(self, worker: int) -> bytes:
        with self._talking():
            return self.lanes[worker].process.call("save_state")

    def take_cpu_seconds(self) -> float:
        """What all the workers have used since the last call."""
        return sum(lane.process.take_cpu_seconds() for lane in self.lanes)

    def hurry(self) -> None:
        """Somebody is waiting to stop: give up soon on a worker that hangs."""
        for lane in self.lanes:
            lane.process.deadline_seconds = min(lane.process.deadline_seconds, _HURRIED_SECONDS)

    def state_dict(self) -> dict[str, Any]:
        return {
            "lanes": [lane.state_dict() for lane in self.lanes],
            "frames": self._stack.frames,
            "orders": self.orders and self.orders.state_dict(),
        }

    def load_state_dict(self, saved: dict[str, Any], states: dict[str, State]) -> list[int]:
        """Put the workers back in mid-game. Those whose game did not repeat itself are returned."""
        if self.orders:
            self.orders.load_state_dict(saved["orders"])
        for name, frames in self._stack.frames.items():
            frames[...] = saved["frames"][name]
        with self._talking():
            for lane, position in zip(self.lanes, saved["lanes"], strict=True):
                lane.send_restore(position, states)
            repeated = [lane.process.receive() for lane in self.lanes]
        self._started = True
        return [
            index
            for index, lane in enumerate(self.lanes)
            if not (repeated[index] and self._stack.ends_with(index, lane.process.newest))
        ]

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


def _seeds(seed: Any, workers: int) -> list[int | None]:
    if not np.iterable(seed):
        first = None if seed is None else checked_index(seed, _SEEDS, "seed")
        return [None if first is None else first + worker for worker in range(workers)]
    if len(seed := list(seed)) != workers:
        raise InputError(f"Give one seed, or one per worker: {workers}, not {len(seed)}.")
    return [None if one is None else checked_index(one, _SEEDS, "seed") for one in seed]


def _close_own(owner: int, lanes: list[Lane]) -> None:
    if os.getpid() == owner:  # A forked child must not close its parent's workers as it exits.
        close_all([lane.process for lane in lanes])
