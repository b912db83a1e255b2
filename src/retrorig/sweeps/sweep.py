"""Running a sweep's trials, some at a time, until all are done."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from retrorig.config.host import cores
from retrorig.config.run import Config
from retrorig.errors import InputError, RetrorigError, needing_extra
from retrorig.files import make_folder, write_bytes
from retrorig.store.config_file import described_text, read_config, read_settings
from retrorig.store.run import Run
from retrorig.sweeps import search
from retrorig.sweeps.inherit import inherited
from retrorig.sweeps.spec import SweepSpec, Trial
from retrorig.sweeps.trial import Trainers

SPEC_FILE = "sweep.json"
_CORES_PER_RUN = 2  # One learns while the other emulates.
Job = tuple[int, int]
"""A trial's number, and a seed."""


class Sweep:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.base = read_config(self.folder / "base.toml")
        self.spec = SweepSpec.read(self.folder / SPEC_FILE, self.base)

    @classmethod
    def create(cls, folder: Path, base: Config, spec: SweepSpec) -> Self:
        """Start a sweep, or open the same one if it is there already. Bad input writes nothing."""
        _check(base, spec)
        if (folder / SPEC_FILE).exists():
            sweep = cls(folder)
            sizes = {"trials", "seeds", "count"}
            stored = Config(**read_settings(folder / "base.toml"))
            is_same = sweep.spec.model_dump(exclude=sizes) == spec.model_dump(exclude=sizes)
            if not is_same or stored.given() != base.given():
                raise InputError(
                    f"{folder} holds another sweep. Choose another --out, or go on with that one: "
                    "give only its folder."
                )
            sweep.extend(spec.seeds, spec.count)
            return sweep
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder} is not empty, and sweep never overwrites. Choose another.")
        write_bytes(make_folder(folder) / "base.toml", described_text(base.given()).encode())
        spec.write(folder / SPEC_FILE)
        return cls(folder)

    def extend(self, seeds: Sequence[int], count: int | None) -> None:
        self.spec = self.spec.extended(seeds, count)
        _check(self.base, self.spec)

    def run_of(self, number: int, seed: int) -> Run:
        return Run(self.folder / f"trial{number}-seed{seed}")

    def _begun(self) -> list[tuple[Trial, int, Run]]:
        """Return each run that is there, after its trial and its seed. Those with a score lead."""
        runs = [
            (trial, seed, run)
            for number, trial in enumerate(self.spec.trials)
            for seed in sorted({*self.spec.seeds, *trial.scores})
            if (run := self.run_of(number, seed)).config_path.exists()
        ]
        return sorted(runs, key=lambda one: one[1] not in one[0].scores)

    @property
    def scores(self) -> dict[Path, float]:
        """Return the score of each finished run, by its folder."""
        begun = self._begun()
        return {run.path: trial.scores[seed] for trial, seed, run in begun if seed in trial.scores}

    def finish(self, at_once: int | None, ray: str | None, say: Callable[[str], object]) -> None:
        """Runs that failed before get another try."""
        with ExitStack() as stack:
            stack.enter_context(Run(self.folder).training())
            trainers, room = _trainers(stack, ray)
            threads = stack.enter_context(ThreadPoolExecutor(at_once := at_once or room))
            stack.callback(trainers.stop)
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, _terminate))
            for trial in self.spec.trials:
                trial.failures = {}
            self.spec.write(self.folder / SPEC_FILE)
            running: dict[Future[float], Job] = {}
            while True:
                while len(running) < at_once and (job := self._next(set(running.values()))):
                    running[threads.submit(self._score, trainers, *job)] = job
                if not running:
                    return
                for done in wait(running, return_when=FIRST_COMPLETED).done:
                    say(self._note(*running.pop(done), done))

    def _open_jobs(self) -> Iterator[Job]:
        spec = self.spec
        first = spec.seeds[0]
        for number, trial in enumerate(spec.trials):
            judged = first in trial.scores or not spec.early_stopping
            for seed in spec.seeds if judged and not trial.stopped_early else [first]:
                if seed not in (*trial.scores, *trial.failures):
                    yield number, seed

    def _next(self, running: set[Job]) -> Job | None:
        spec = self.spec
        job = next((job for job in self._open_jobs() if job not in running), None)
        if job or len(spec.trials) >= spec.count:
            return job
        spec.trials.append(Trial(values=search.next_values(spec)))
        spec.write(self.folder / SPEC_FILE)
        return len(spec.trials) - 1, spec.seeds[0]

    def _score(self, trainers: Trainers, number: int, seed: int) -> float:
        values = self.spec.trials[number].values
        kept = inherited(values, [(trial.values, run) for trial, _, run in self._begun()])
        config = self.base.replace(**values).replace(**kept, seed=seed)
        return trainers.score(config, self.run_of(number, seed), self.spec.episodes)

    def _note(self, number: int, seed: int, done: Future[float]) -> str:
        spec = self.spec
        trial = spec.trials[number]
        try:
            trial.scores[seed] = done.result()
            told = f"scored {trial.scores[seed]:.4g}"
            if spec.early_stopping and seed == spec.seeds[0] and search.is_hopeless(spec, trial):
                trial.stopped_early = True
                told = f"{told}, and gets no more seeds"
        except (RetrorigError, OSError) as error:
            trial.failures[seed] = str(error)
            told = f"failed: {error}"
        spec.write(self.folder / SPEC_FILE)
        values = ", ".join(f"{name} = {value}" for name, value in trial.values.items())
        return f"{self.run_of(number, seed).path.name} ({values}) {told}"


def _check(base: Config, spec: SweepSpec) -> None:
    spec.check_size()
    for values in spec.samples():
        base.replace(**values, seed=max(spec.seeds))
    if spec.early_stopping or not spec.grid:
        search.optuna()


def _terminate(number: int, _: object) -> None:
    raise SystemExit(128 + number)


def _trainers(stack: ExitStack, ray: str | None) -> tuple[Trainers, int]:
    """Return the trainers, and how many runs there is room for."""
    if ray is None:
        return Trainers(), max(1, cores() // _CORES_PER_RUN)
    with needing_extra("A sweep on a cluster", "ray", "ray"):
        from retrorig.rollout.cluster.connect import connected, node_cpus
        from retrorig.sweeps.cluster import RayTrainers
    stack.enter_context(connected(ray))
    each = min(_CORES_PER_RUN, max(cpus := node_cpus()))
    return RayTrainers(each), int(sum(node // each for node in cpus))
