"""Which settings to try next, and which trials to give up. Optuna decides, from the plan alone."""

from typing import Any

from retrorig.errors import needing_extra
from retrorig.sweeps.spec import Range, SweepSpec, Trial

_TRIALS_BEFORE_JUDGING = 4


def optuna() -> Any:
    with needing_extra("A search, or early stopping,", "sweep", "optuna"):
        import optuna
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    return optuna


def next_values(spec: SweepSpec) -> dict[str, Any]:
    if grid := spec.grid:
        tried = [trial.values for trial in spec.trials]
        return next(values for values in grid if values not in tried)
    chosen = _study(spec, spec.trials).ask(_distributions(spec)).params
    return {n: spec.lists[n][v] if n in spec.lists else _rounded(v) for n, v in chosen.items()}


def _rounded(value: float) -> float:
    return value if isinstance(value, int) else float(f"{value:.4g}")


def is_hopeless(spec: SweepSpec, trial: Trial) -> bool:
    """Whether its first seed scored below the median of the other trials' first seeds."""
    asked = _study(spec, [other for other in spec.trials if other is not trial]).ask()
    asked.report(trial.scores[spec.seeds[0]], 0)
    return asked.should_prune()


def _distributions(spec: SweepSpec) -> dict[str, Any]:
    kinds = optuna().distributions

    def of(one: Range) -> Any:
        kind, form = (kinds.IntDistribution, int) if one.whole else (kinds.FloatDistribution, float)
        return kind(form(one.low), form(one.high), log=0 < 10 * one.low <= one.high)

    listed = {n: kinds.CategoricalDistribution(range(len(v))) for n, v in spec.lists.items()}
    return listed | {name: of(one) for name, one in spec.ranges.items()}


def _study(spec: SweepSpec, trials: list[Trial]) -> Any:
    library = optuna()
    first = spec.seeds[0]
    kinds = _distributions(spec)
    study = library.create_study(
        direction="maximize",
        sampler=library.samplers.TPESampler(
            n_startup_trials=_TRIALS_BEFORE_JUDGING, seed=(first + len(trials)) % 2**32
        ),
        pruner=library.pruners.MedianPruner(n_startup_trials=_TRIALS_BEFORE_JUDGING - 1),
    )
    for trial in (trial for trial in trials if first in trial.scores):
        params: dict[str, float] = {n: spec.lists[n].index(trial.values[n]) for n in spec.lists}
        params |= {n: min(max(trial.values[n], r.low), r.high) for n, r in spec.ranges.items()}
        scores = {"value": trial.mean, "intermediate_values": {0: trial.scores[first]}}
        study.add_trial(library.trial.create_trial(params=params, distributions=kinds, **scores))
    return study
