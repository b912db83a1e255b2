"""A run's evaluations: between its steps or, where cores are free, beside them."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any

from retrorig.agents.agent import Agent
from retrorig.agents.devices import use_threads
from retrorig.agents.stored import agent_tree, policy_of
from retrorig.config.host import has_cores_to_spare
from retrorig.config.run import Config
from retrorig.errors import RetrorigError
from retrorig.evaluation.evaluator import Evaluator
from retrorig.pool.background import BackgroundJob
from retrorig.store.rotation import Checkpoints
from retrorig.store.run import Run
from retrorig.training.logger import Logger
from retrorig.training.requests import RequestServer
from retrorig.training.stops import Stops

_LEAST_STEPS_APART = 10_000  # Less would not repay the import of PyTorch in another process.
Tree = dict[str, Any]


class _StopRequestedError(Exception):
    pass


@dataclass
class Evaluations:
    """Evaluations are of the same steps, and give the same results, wherever they run."""

    config: Config
    run: Run
    agent: Agent
    evaluator: Evaluator
    logger: Logger
    checkpoints: Checkpoints
    requests: RequestServer
    stops: Stops
    _pending: Tree | None = None
    """The agent as it was when the evaluation under way began."""
    _job: BackgroundJob | None = None

    def follow(self) -> None:
        """Report an evaluation that has ended, and start one that is due."""
        steps = self.agent.steps
        self._await(lambda begun, played: steps >= self.evaluator.earliest_after(begun, played))
        if self._pending or not self.evaluator.due(steps):
            return
        apart = (self.config.eval_every_steps or _LEAST_STEPS_APART) >= _LEAST_STEPS_APART
        if apart and self.evaluator.travels and has_cores_to_spare():
            self._start(deepcopy(agent_tree(self.agent)))
        else:
            self.evaluate_now()

    def finish(self) -> None:
        """Wait for any evaluation under way. After a signal it is left for a resume."""
        self._await(lambda *_: True)

    def evaluate_now(self) -> None:
        with suppress(_StopRequestedError):
            with self.logger.leaving_out():
                summary = self.evaluator.play(self.agent.eval_policy, self._meanwhile)
            self._report(agent_tree(self.agent), summary)

    def _meanwhile(self) -> None:
        self.requests.serve(evaluating=True)
        if self.stops.signal:
            raise _StopRequestedError

    def _start(self, tree: Tree) -> None:
        self._pending = tree
        job = partial(_evaluate, self.evaluator.without_workers(), self.config, tree)
        self._job = BackgroundJob("The evaluation", job, self.evaluator.states[0])

    def _await(self, must: Callable[[int, int], bool]) -> None:
        """Report the evaluation if it has ended. Wait for that while `must` says so."""
        if not (tree := self._pending):
            return
        assert self._job
        with suppress(_StopRequestedError):
            while not self._job.done and must(tree["steps"], self._job.progress):
                with self.logger.leaving_out():
                    self._meanwhile()
                    self._job.wait_a_tick()
            if self._job.done:
                try:
                    summary = self._job.result()
                except RetrorigError:  # If the fault is the game's, it will show here too.
                    summary = self.evaluator.play(policy_of(tree, self.config), self._meanwhile)
                self.close()
                self._report(tree, summary)

    def _report(self, tree: Tree, summary: dict[str, Any]) -> None:
        self.checkpoints.keep_if_best(tree, [1, summary["win_rate"] or 0, summary["mean_return"]])
        self.logger.log_evaluation(tree["steps"], summary)
        self.evaluator.note(tree["steps"], summary)
        self._pending = None
        self.logger.tell("on_evaluation", {"step": tree["steps"]} | summary)

    def state_dict(self) -> Tree:
        return self.evaluator.state_dict() | {"pending": self._pending}

    def load_state_dict(self, saved: Tree) -> None:
        """An evaluation that was under way starts again, unless it got as far as the log."""
        self.evaluator.load_state_dict(saved)
        if tree := saved["pending"]:
            own = (row for row in self.run.rows("evaluations") if row.get("source") == "train")
            if logged := [row for row in own if row["step"] == tree["steps"]]:
                self.evaluator.note(tree["steps"], logged[0])
            else:
                self._start(tree)

    def close(self) -> None:
        if self._job:
            self._job.close()
            self._job = None


def _evaluate(
    evaluator: Evaluator, config: Config, tree: Tree, on_step: Callable[[], None]
) -> Tree:
    use_threads(1)
    try:
        return evaluator.play(policy_of(tree, config), on_step)
    finally:
        evaluator.close()
