"""The pool of workers, as the master sees it."""

import os
import warnings
import weakref
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Self

import gymnasium
import numpy as np

from retrorig.config.env import EnvSpec
from retrorig.config.resolve import with_stack_default
from retrorig.envs.actions import ActionMap, checked_action
from retrorig.envs.noted_spaces import with_note
from retrorig.envs.opponent_specs import opponent_key, with_opponents
from retrorig.envs.stack import FrameStack
from retrorig.errors import InputError, RetrorigError, checked_count, checked_index
from retrorig.observations import Parts
from retrorig.pool.handle import Crew, WorkerHandle
from retrorig.pool.isolated import load_states
from retrorig.pool.process import close_all
from retrorig.pool.protocol import ALONE, new_shared_file
from retrorig.pool.recording import RecordingSchedule
from retrorig.pool.table import Table, rows_of
from retrorig.records import State, Step
from retrorig.tasks.opening import OpenGame, open_game
from retrorig.tasks.state_library import Reference
from retrorig.tasks.versus import takes_pairs

_HURRIED_SECONDS = 2.0
_SEEDS = 2**63


class WorkerPool:
    """Runs workers that each play one environment, and reset it when an episode ends.

    `states` are dealt to the workers in turn. A worker that raises, dies, or emulates no frame
    for `deadline_seconds` is replaced, up to `max_failures` times in a row; one more closes the
    pool with a WorkerError.
    """

    def __init__(
        self,
        spec: EnvSpec | OpenGame,
        workers: int = 4,
        states: Sequence[Reference] | None = None,
        seed: int = 0,
        *,
        deadline_seconds: float = 30.0,
        max_failures: int = 5,
        record: str | Path | None = None,
        record_every: int = 1,
        record_best: bool = False,
        _opponents: Sequence[EnvSpec] = (),
        _labels: bool = False,
        _habits: bool = False,
        _infos: bool = True,
    ) -> None:
        workers, seed = checked_count(workers, "workers", 1), checked_count(seed, "seed")
        max_failures = checked_count(max_failures, "max_failures")
        if not (isinstance(deadline_seconds, int | float | np.number) and deadline_seconds > 0):
            raise InputError(f"deadline_seconds should be above 0, not {deadline_seconds!r:.80}.")
        self.game = game = spec if isinstance(spec, OpenGame) else open_game(spec)
        self.recording = RecordingSchedule(record, record_every, record_best) if record else None
        renders = bool(record and record_every)
        build_spec = replace(game.build_spec, renders=renders, labels=_labels, habits=_habits)
        build_spec = with_opponents(build_spec, _opponents)
        self._opponent_keys = [opponent_key(opponent) for opponent in build_spec.opponents]
        self.workers = workers
        self._takes_pairs = cache(partial(takes_pairs, build_spec.rules))
        self._warned: set[str] = set()
        dealt = self.load_states(states)
        if unplayed := {state.name for state in dealt} - {s.name for s in dealt[:workers]}:
            raise InputError(
                f"{workers} workers are too few for {len(dealt)} states: nobody would play "
                f"{', '.join(sorted(unplayed))}. Use more workers or fewer states."
            )
        self._sent = self._started = False
        self.everyone = np.arange(workers)
        self._handles: list[WorkerHandle] = []
        held = ExitStack()
        self._close = weakref.finalize(self, _close_own, os.getpid(), self._handles, held)
        with self._closing_on_failure():
            held.callback(os.close, table_file := new_shared_file())
            crew = Crew(build_spec, workers, table_file, _infos, deadline_seconds, max_failures)
            for index, seeder in enumerate(np.random.default_rng(seed).spawn(workers)):
                self._handles.append(WorkerHandle(index, crew, dealt[index % len(dealt)], seeder))
                self._handles[-1].process.start(build_spec)
            self.env_info, *others = [handle.await_start() for handle in self._handles]
            if odd := [other.shapes for other in others if other.shapes != self.env_info.shapes]:
                raise InputError(
                    f"The workers' observations differ: {self.env_info.shapes} and {odd[0]}. "
                    "Give them one shape."
                )
            self._table = Table(self.env_info, workers, table_file)
            held.callback(self._table.close)
            for handle in self._handles:
                handle.seat()
        self.frame_shapes = self.env_info.shapes
        self.spec = with_stack_default(game.spec, self.frame_shapes)
        self._stack = FrameStack(
            self.frame_shapes, self.spec.frame_stack, workers, self.spec.stack_padding
        )
        self.shapes = self._stack.shapes
        self.observation_space = with_note(self._stack.space, self.spec)
        self.action_names = self.env_info.action_names
        self.action_space = self.env_info.action_space
        self.action_space.seed(seed)
        self.action_map = ActionMap(self.action_space)
        from_zero = gymnasium.spaces.Discrete(max(1, self.action_map.count))
        self._actions_are_numbers = self.action_space == from_zero

    @property
    def pids(self) -> list[int]:
        return [handle.process.pid for handle in self._handles]

    @property
    def playing(self) -> list[State]:
        return [handle.state for handle in self._handles]

    @property
    def upcoming(self) -> list[State]:
        """The state of each worker's next episode."""
        return [handle.next_state for handle in self._handles]

    @property
    def memories(self) -> list[bytes]:
        """What the user's wrappers in each worker carried into its episode."""
        return [handle.memory for handle in self._handles]

    def remember(self, memories: Sequence[bytes]) -> None:
        """Give the workers another pool's `memories`. Their episodes must then be started again."""
        with self._talking():
            for handle, memory in zip(self._handles, memories, strict=True):
                handle.process.call("remember", memory)

    def reset(self, seed: int | Sequence[int | None] | None = None) -> Any:
        """Start every worker's episode, and return the observations. Worker i gets `seed` + i."""
        seeds = _seeds(seed, self.workers)
        with self._talking():
            for handle, own in zip(self._handles, seeds, strict=True):
                handle.send_reset(own)
            for index, handle in enumerate(self._handles):
                handle.await_reset()
                self._stack.start(index, self._newest(index))
        self._started = True
        return self._stack.all()

    def restart(self, worker: int, state: Reference, seed: int | None) -> Any:
        """Have one worker begin the episode of this state and seed, and return its observation."""
        self.set_state(worker, state)
        with self._talking():
            self._handles[worker].send_reset(seed)
            self._handles[worker].await_reset()
        self._stack.start(worker, self._newest(worker))
        return self._stack.one(worker)

    def step(self, actions: Sequence[Any]) -> Step:
        self.send(actions)
        return self.receive()

    def send(self, actions: Sequence[Any], values: Sequence[float] | None = None) -> None:
        """Start a step and return at once. A worker whose action is None sits it out.

        `values` are the agent's estimates, for replays to show.
        """
        listed = _one_each(actions, self.workers, "action")
        chosen = {i: self._checked(a) for i, a in enumerate(listed) if a is not None}
        estimates = None if values is None else _estimates(values, self.workers)[list(chosen)]
        if self.action_map.count:
            pairs = np.array([(*one, ALONE)[:2] for one in chosen.values()], int).reshape(-1, 2)
            self.start_steps(np.array(list(chosen), int), pairs[:, 0], pairs[:, 1], estimates)
        else:
            self._check_started()
            with self._talking():
                for at, (worker, (action,)) in enumerate(chosen.items()):
                    value = None if estimates is None else round(float(estimates[at]), 3)
                    self._ready(worker).send_unnumbered_step(action, value)
        self._sent = True

    def _checked(self, action: Any) -> tuple[Any, ...]:
        if self._actions_are_numbers:
            return checked_action(action, self.action_map.count, len(self.env_info.basic_actions))
        return (self.action_map.checked(action),)

    def receive(self) -> Step:
        """Wait for the step that `send` started."""
        if not self._sent:
            raise RetrorigError("No step is under way. Call send() before receive().")
        self._sent = False
        return self.finish_steps(self.everyone)

    def start_steps(
        self,
        workers: np.ndarray,
        actions: np.ndarray,
        opponent_actions: np.ndarray,
        values: np.ndarray | None = None,
    ) -> None:
        """Start a step on each of these workers, whatever the others are doing.

        An action is its number in the action map, and an opponent's is ALONE if there is none.
        """
        for worker in workers[opponent_actions != ALONE].tolist():
            if not self._takes_pairs(state := self._handles[worker].state):
                raise InputError(
                    f"Worker {worker} is on {state.name}. Only a fighter's state with two human "
                    "players takes a pair of actions. Give one."
                )
        self._check_started()
        with self._talking():
            orders = self._table.orders
            orders["action"][workers] = actions
            orders["opponent_action"][workers] = opponent_actions
            orders["value"][workers] = np.nan if values is None else values
            each = zip(workers.tolist(), actions.tolist(), opponent_actions.tolist(), strict=True)
            for worker, action, opponent_action in each:
                self._ready(worker).send_step(action, opponent_action)

    def _ready(self, worker: int) -> WorkerHandle:
        handle = self._handles[worker]
        if handle.fresh and self.recording:
            handle.process.send("record", self.recording.next(handle.state.name))
        return handle

    def take_turn(self, workers: np.ndarray) -> np.ndarray:
        """Wait for a slice of each of these workers' steps. Return those whose step is over."""
        with self._closing_on_failure():
            # The last to start is likely the last to finish, so the master seldom sleeps twice.
            over = [self._handles[worker].take_turn() for worker in workers[::-1].tolist()]
        return workers[np.array(over[::-1], bool)]

    def finish_steps(self, workers: np.ndarray) -> Step:
        """Wait for these workers' steps, and return an entry for each, idle ones included."""
        handles = [self._handles[worker] for worker in workers.tolist()]
        stepped = np.array([handle.stepping for handle in handles], bool)
        with self._closing_on_failure():
            for handle in reversed(handles):
                handle.settle()
            info: list[dict[str, Any]] = [
                handle.finish_step() if handle.stepping else {} for handle in handles
            ]
        failed = np.array(["incident" in one for one in info], bool)
        played = stepped & ~failed
        outcomes = self._table.outcomes[workers]
        reward = np.where(played, outcomes["reward"], np.float32(0))
        terminated = played & outcomes["terminated"]
        truncated = played & outcomes["truncated"] | failed
        ended = terminated | truncated
        going_on = workers[played & ~ended]
        self._stack.push(going_on, self._newest(going_on))
        final_obs: list[Any] = [None] * len(workers)
        for at in ended.nonzero()[0].tolist():
            worker = int(workers[at])
            if played[at]:
                self._stack.push(worker, rows_of(self._table.final, worker))
            final_obs[at] = self._stack.one(worker)
            self._stack.start(worker, self._newest(worker))
            if "result" in info[at]:
                self._note_result(info[at]["state"], info[at]["result"])
        return Step(self._stack.some(workers), reward, terminated, truncated, final_obs, info)

    @property
    def stepping(self) -> np.ndarray:
        """Whether each worker has a step under way."""
        return np.array([handle.stepping for handle in self._handles])

    def observations(self, workers: np.ndarray) -> Any:
        return self._stack.some(workers)

    def _newest(self, workers: int | np.ndarray) -> Parts:
        return rows_of(self._table.newest, workers)

    def _note_result(self, state: str, result: dict[str, Any]) -> None:
        if self.recording:
            self.recording.note(state, result)
        why = {
            "step_limit": f"at max_episode_steps = {self.spec.max_episode_steps}",
            "stalled": "because the next round never started",
        }.get(result["ending"])
        if why and state not in self._warned:
            self._warned.add(state)
            warnings.warn(
                f"An episode on state {state} was truncated {why}. If that is a surprise, "
                "the game may be frozen or the state may belong to another game.",
                stacklevel=4,
            )

    def load_states(self, states: Sequence[Reference] | None) -> list[State]:
        return load_states(self.game, states)

    def opponent_frame(self, worker: int, spec: EnvSpec) -> Parts:
        """Return the other side's newest frame and reward, as an agent with this spec gets them."""
        kind = self._opponent_keys.index(opponent_key(spec))
        return rows_of(self._table.opponents[kind], worker)

    def opponent_actions(self, spec: EnvSpec | None) -> range:
        """Return the numbers to send for an agent with this spec, or for random play."""
        if spec is None:
            return self.env_info.basic_actions
        return self.env_info.opponent_actions[self._opponent_keys.index(opponent_key(spec))]

    def set_state(self, worker: int, state: Reference, now: bool = False) -> None:
        """Play `state` from the worker's next episode on; with `now`, its next step ends this.

        A state that cannot be used raises InputError and leaves the pool as it was.
        """
        worker = checked_index(worker, self.workers, "worker")
        if not (now is None or isinstance(now, int | np.bool_)):
            raise InputError(f"now should be True or False, not {now!r:.80}.")
        (found,) = self.load_states([self.game.states.get(state)])
        with self._closing_on_failure():
            self._handles[worker].set_state(found, bool(now))

    def get_total_rewards(self) -> list[list[float]]:
        """Return for each worker the unclipped returns of all its finished episodes."""
        with self._talking():
            return [handle.get_total_rewards() for handle in self._handles]

    def render(self) -> list[Any]:
        """Return each worker's screen."""
        self._check_started()
        with self._talking():
            screens = [handle.process.call("render") for handle in self._handles]
        for refusal in (screen for screen in screens if isinstance(screen, InputError)):
            raise refusal
        return screens

    def screens(self, workers: Sequence[int]) -> dict[int, Any]:
        """Return the screens that can be had. A worker that fails is replaced at its next step."""
        screens = {}
        handles = {index: self._handles[index] for index in workers}
        with self._talking():
            for handle in handles.values():
                handle.settle()
                handle.process.send("render")
            for index, handle in handles.items():
                with suppress(RetrorigError):
                    screens[index] = handle.process.receive()
        return {i: screen for i, screen in screens.items() if isinstance(screen, np.ndarray)}

    def save_state(self, worker: int) -> bytes:
        with self._talking():
            return self._handles[worker].process.call("save_state")

    def take_cpu_seconds(self) -> float:
        """Return the CPU time that all the workers have used since the last call."""
        return sum(handle.process.take_cpu_seconds() for handle in self._handles)

    def hurry(self) -> None:
        """Give up soon on a worker that hangs, since somebody is waiting to stop."""
        for handle in self._handles:
            handle.process.deadline_seconds = min(handle.process.deadline_seconds, _HURRIED_SECONDS)

    def state_dict(self) -> dict[str, Any]:
        return {
            "workers": [handle.state_dict() for handle in self._handles],
            "frames": self._stack.frames,
            "recording": self.recording and self.recording.state_dict(),
        }

    def load_state_dict(
        self, saved: dict[str, Any], states: Mapping[str, State], go_on: bool = True
    ) -> list[int]:
        """Put the workers back in mid-episode, and return those whose episode went otherwise.

        The others take up their steps under way again, if they are to `go_on`.
        """
        if self.recording:
            self.recording.load_state_dict(saved["recording"])
        self._stack.frames = saved["frames"]
        places = list(zip(self._handles, saved["workers"], strict=True))
        with self._talking():
            for handle, place in places:
                handle.send_restore(place, states)
            repeated = [handle.process.receive() for handle in self._handles]
        self._started = True
        strayed = []
        for worker, (handle, place) in enumerate(places):
            if not (repeated[worker] and self._stack.ends_with(worker, self._newest(worker))):
                strayed.append(worker)
            elif go_on and (under_way := place["under_way"]):
                handle.prepare_for(under_way, states)
                self.start_steps(*np.array([[worker, *under_way["actions"]]]).T)
            handle.set_state(states[place["next_state"]], place["cutting"])
        return strayed

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check_started(self) -> None:
        if self._close.alive and not self._started:
            raise RetrorigError("No episode is under way. Call reset() first.")

    def _talking(self) -> Any:
        if self._sent and self._close.alive:
            raise RetrorigError("A step is under way. Call receive() first.")
        return self._closing_on_failure()

    @contextmanager
    def _closing_on_failure(self) -> Iterator[None]:
        """Close the pool on any failure, since half a conversation leaves the pipes out of step."""
        if not self._close.alive:
            raise RetrorigError("The pool is closed. Make a new one.")
        try:
            yield
        except BaseException:
            self.close()
            raise


def _seeds(seed: Any, workers: int) -> list[int | None]:
    if not np.iterable(seed) or isinstance(seed, str):
        first = None if seed is None else checked_index(seed, _SEEDS, "seed")
        return [None if first is None else first + worker for worker in range(workers)]
    seeds = _one_each(seed, workers, "seed")
    return [None if one is None else checked_index(one, _SEEDS, "seed") for one in seeds]


def _one_each(given: Any, workers: int, what: str) -> list[Any]:
    listed = given.tolist() if hasattr(given, "tolist") else given
    if np.iterable(listed) and not isinstance(listed, str | bytes | Mapping | Set):
        listed = list(listed)
        if len(listed) == workers:
            return listed
    raise InputError(f"Give a list of {workers}, one {what} per worker, and not {given!r:.80}.")


def _estimates(values: Any, workers: int) -> np.ndarray:
    try:
        return np.array([float(np.squeeze(one)) for one in _one_each(values, workers, "value")])
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"Give {workers} numbers as values, and not {values!r:.80}.") from None


def _close_own(owner: int, handles: list[WorkerHandle], held: ExitStack) -> None:
    if os.getpid() == owner:  # A forked child must not close its parent's workers as it exits.
        with held:
            close_all([handle.process for handle in handles])
