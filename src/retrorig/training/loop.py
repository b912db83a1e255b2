"""The training loop, and the tasks that it does now and then."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from retrorig.agents.agent import Agent
from retrorig.agents.stored import agent_tree
from retrorig.config.run import Config
from retrorig.errors import RetrorigError, WorkerError
from retrorig.matchmaking.assigner import StateAssigner
from retrorig.records import Infos, State
from retrorig.rollout.collector import Collector
from retrorig.selfplay.league import League
from retrorig.store.rotation import Checkpoints
from retrorig.store.run import FAILED, KILLED, Run
from retrorig.training.changes import starts_of
from retrorig.training.evaluating import Evaluations
from retrorig.training.exploiters import Exploiters
from retrorig.training.logger import Logger
from retrorig.training.requests import RequestServer
from retrorig.training.stops import Stops


@dataclass
class Trainer:
    config: Config
    run: Run
    agent: Agent
    collector: Collector
    assigner: StateAssigner
    league: League | None
    exploiters: Exploiters | None
    evaluations: Evaluations
    logger: Logger
    checkpoints: Checkpoints
    requests: RequestServer
    stops: Stops

    def loop(self) -> str:
        agent, collector, config = self.agent, self.collector, self.config
        while not (stop := self.stops.reached(agent.steps)):
            self.requests.serve()  # Answer `retrorig assign` and the page.
            if self.exploiters and self.exploiters.league.exploiter_due:
                with self.logger.leaving_out():
                    self.exploiters.train()
                continue
            if not (count := collector.send(agent)):  # The workers emulate.
                continue  # No actor of a cluster has a step yet.
            agent.update(count)  # Meanwhile, whatever learning is due.
            experience = collector.receive()
            agent.observe(experience)
            self.requests.see(experience)

            self._follow_episodes(experience.infos)
            if agent.steps % config.log_every_steps < count:
                self._log()
            self.evaluations.follow()
            if (every := config.milestone_every_steps) and agent.steps % every < count:
                self.checkpoints.save_milestone(agent.steps // every * every, agent_tree(agent))
            if agent.steps % config.checkpoint_every_steps < count:
                self.checkpoint()
        return stop

    def train(self) -> str:
        """Loop until a stop, save the run, and name the stop: a setting, stop_when or a signal."""
        self._logged_step = self._saved_step = first_step = self.agent.steps
        with self.stops.catching_signals(self.collector.workers.hurry), self._saving_on_failure():
            for _ in self.agent.pretrain():
                self.requests.serve()
                if self.stops.signal:
                    break
            stop = self.loop()
            steps = self.agent.steps
            if steps > self._logged_step:
                self._log()
            if steps > self._saved_step or not steps:
                self.checkpoint()
            self.evaluations.finish()
            stale = steps > first_step and self.evaluations.evaluator.last_step not in (None, steps)
            if stale and not self.stops.signal:
                self.evaluations.evaluate_now()
        self.run.note_stop(stop)
        return stop

    @contextmanager
    def _saving_on_failure(self) -> Iterator[None]:
        self.run.note_stop(KILLED)  # This stays if nothing gets the chance to say otherwise.
        try:
            yield
        except Exception as error:
            self.run.note_stop(FAILED)
            steps = self.agent.steps
            if self.run.is_gone and isinstance(error, RetrorigError | OSError):
                raise RetrorigError(
                    f"{self.run.given_path} was deleted or moved to another disk. Step {steps:,} "
                    f"is saved as {self.checkpoints.rescue(self._state_dict())}. To resume, put "
                    "that into the moved folder as checkpoints/latest.safetensors."
                ) from None
            if isinstance(error, WorkerError):
                self.run.log_event(steps, "gave up", incident=str(error))
                self.checkpoint()
                raise WorkerError(f"{error}\nThe run is saved at step {steps:,}.") from None
            if isinstance(error, BrokenPipeError):  # A callback printed, and nobody reads.
                self.checkpoint()
            raise

    def _follow_episodes(self, infos: Infos) -> None:
        """Log those that ended, and choose their workers' next states and opponents."""
        rows = self.logger.log_episodes(self.agent.steps, infos)
        for worker in (worker for worker, info in infos.items() if "result" in info):
            self.agent.eval_policy.wrapper_memory = self.collector.workers.memories[worker]
        self.assigner.follow(self.collector.workers, self.agent.steps, infos)
        if self.league:
            self.league.follow(infos)
        for row in rows:
            self.logger.tell("on_episode", row)

    def _log(self) -> None:
        spent = {name: round(value, 3) for name, value in self.collector.take_metrics().items()}
        row = self.logger.log_metrics(self.agent.steps, self.agent.take_metrics() | spent)
        row["playing"] = [state.name for state in self.collector.workers.playing]
        row["pinned"] = sorted(self.assigner.pins)
        self.logger.tell("on_progress", row)
        self.stops.asked = bool(self.logger.tell("stop_when", row))
        self._logged_step = self.agent.steps

    def checkpoint(self) -> None:
        snapshots = self.league.snapshots_in_use if self.league else []
        recent = self.logger.mean_return
        self.checkpoints.save_latest(self._state_dict(), self.config.save_buffer, snapshots)
        self.checkpoints.keep_if_best(
            agent_tree(self.agent), [0] if recent is None else [0, recent]
        )
        self._saved_step = self.agent.steps

    def _state_dict(self) -> dict[str, Any]:
        config = self.config
        return {
            **agent_tree(self.agent, to_resume=True),
            **self.collector.state_dict(self.agent),
            "settings": {"buffer_size": config.learner.buffer_size} | starts_of(config),
            "assigner": self.assigner.state_dict(),
            "evaluator": self.evaluations.state_dict(),
            "logger": self.logger.state_dict(),
            "league": self.league and self.league.state_dict(),
        }

    def start(self) -> None:
        self.collector.start(self.agent)
        if self.league:
            self.league.start()
        for worker in range(self.config.workers):
            self.assigner.deal(self.collector.workers, worker, 0)

    def resume(self, saved: dict[str, Any], states: Mapping[str, State]) -> None:
        same_states = all(saved["settings"][n] == now for n, now in starts_of(self.config).items())
        with_buffer = self.checkpoints.restore(saved)
        lost_buffer = bool(self.agent.buffer) and not with_buffer
        self.agent.eval_policy.network.load_state_dict(saved["policy"])
        self.agent.eval_policy.wrapper_memory = bytes(saved.get("wrapper_memory", b""))
        self.agent.load_state_dict(saved, lost_buffer)
        self.assigner.load_state_dict(saved["assigner"], states, same_states)
        self.evaluations.load_state_dict(saved["evaluator"])
        self.logger.load_state_dict(saved["logger"])
        if self.league:
            self.league.load_state_dict(saved["league"])
        self.collector.resume(self.agent, saved, states, lost_buffer)
        for worker in () if same_states else range(self.config.workers):
            self.assigner.deal(self.collector.workers, worker, self.agent.steps)
        self.run.log_event(self.agent.steps, "resume", with_buffer=with_buffer)
