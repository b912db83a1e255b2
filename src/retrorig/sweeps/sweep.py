"""Running a sweep's trials, some at a time, until all are done."""

import signal
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path

from retrorig.config.machine import cores
from retrorig.config.run import Config, read_config, stated_text
from retrorig.errors import InputError, RetrorigError, needing_extra
from retrorig.files import make_folder, write_bytes
from retrorig.runs import Run
from retrorig.sweeps import search
from retrorig.sweeps.plan import Plan, Trial
from retrorig.sweeps.trial import Trainers

PLAN = "sweep.json"
_CORES_PER_RUN = 2  # One learns while the other emulates.
Job = tuple[int, int]
"""A trial's number, and a seed."""


class Sweep:
    def __init__(self, folder: Path) -> None:
        self.folder, self.plan = folder.absolute(), Plan.read(folder / PLAN)
        self._base = read_config(self.folder / "base.toml")

    @staticmethod
    def create(folder: Path, base: Config, plan: Plan) -> None:
        """A sweep that is there already must be the same one. Bad input writes nothing."""
        for values in plan.samples():
            base.replace(**values)
        if plan.early_stopping or not plan.grid:
            search.optuna()
        if (folder / PLAN).exists():
            old, text = Plan.read(folder / PLAN), (folder / "base.toml").read_text()
            if (old.model_copy(update={"trials": []}), text) != (plan, stated_text(base)):
                raise InputError(
                    f"{folder} holds another sweep. Choose another --out, or go on with that one: "
                    "give only its folder."
                )
            return
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is not empty, and sweep never overwrites. Choose another.")
        write_bytes(make_folder(folder) / "base.toml", stated_text(base).encode())
        plan.write(folder / PLAN)

    def run_of(self, number: int, seed: int) -> Run:
        return Run(self.folder / f"trial{number}-seed{seed}")

    @property
    def finished_runs(self) -> list[Run]:
        trials = enumerate(self.plan.trials)
        runs = (self.run_of(number, seed) for number, one in trials for seed in sorted(one.scores))
        return [run for run in runs if run.config_path.exists()]

    def finish(self, at_once: int | None, ray: str | None, say: Callable[[str], object]) -> None:
        """Runs that failed before get another try."""
        with ExitStack() as stack:
            stack.enter_context(Run(self.folder).training())
            trainers, room = _trainers(stack, ray)
            threads = stack.enter_context(ThreadPoolExecutor(at_once := at_once or room))
            stack.callback(trainers.stop)
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, _terminate))
            for trial in self.plan.trials:
                trial.failures = {}
            running: dict[Future[float], Job] = {}
            while True:
                while len(running) < at_once and (job := self._next(set(running.values()))):
                    running[threads.submit(self._score, trainers, *job)] = job
                if not running:
                    return
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    say(self._note(*running.pop(done), done))

    def _open_jobs(self) -> Iterator[Job]:
        plan, first = self.plan, self.plan.seeds[0]
        for number, trial in enumerate(plan.trials):
            judged = first in trial.scores or not plan.early_stopping
            for seed in plan.seeds if judged and not trial.stopped_early else [first]:
                if seed not in (*trial.scores, *trial.failures):
                    yield number, seed

    def _next(self, running: set[Job]) -> Job | None:
        plan, job = self.plan, next((job for job in self._open_jobs() if job not in running), None)
        if job or len(plan.trials) >= plan.count:
            return job
        plan.trials.append(Trial(values=search.next_values(plan)))
        plan.write(self.folder / PLAN)
        return len(plan.trials) - 1, plan.seeds[0]

    def _score(self, trainers: Trainers, number: int, seed: int) -> float:
        config = self._base.replace(**self.plan.trials[number].values).replace(seed=seed)
        return trainers.score(config, self.run_of(number, seed), self.plan.episodes)

    def _note(self, number: int, seed: int, done: Future[float]) -> str:
        plan, trial = self.plan, self.plan.trials[number]
        try:
            trial.scores[seed] = done.result()
            told = f"scored {trial.scores[seed]:.4g}"
            if plan.early_stopping and seed == plan.seeds[0] and search.is_hopeless(plan, trial):
                trial.stopped_early, told = True, f"{told}, and gets no more seeds"
        except (RetrorigError, OSError) as error:
            trial.failures[seed], told = str(error), f"failed: {error}"
        plan.write(self.folder / PLAN)
        values = ", ".join(f"{name} = {value}" for name, value in trial.values.items())
        return f"{self.run_of(number, seed).path.name} ({values}) {told}"


def _terminate(number: int, _: object) -> None:
    raise SystemExit(128 + number)


def _trainers(stack: ExitStack, ray: str | None) -> tuple[Trainers, int]:
    """And how many runs there is room for."""
    if ray is None:
        return Trainers(), max(1, cores() // _CORES_PER_RUN)
    with needing_extra("A sweep on a cluster", "ray", "ray"):
        from retrorig.rollout.cluster.connect import connected, node_cpus
        from retrorig.sweeps.cluster import RayTrainers
    stack.enter_context(connected(ray))
    each = min(_CORES_PER_RUN, max(cpus := node_cpus()))
    return RayTrainers(each), int(sum(node // each for node in cpus))
