"""What a sweep varies, and what has come of its trials so far: the file sweep.json."""

import json
import math
import re
import statistics
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any, Self, get_origin

from pydantic import BaseModel, ValidationError

from retrorig.config.aliases import setting_name
from retrorig.config.run import Config
from retrorig.errors import InputError, check_format, checked_count
from retrorig.evaluation.summary import MOST_EPISODES
from retrorig.files import read_json, write_bytes
from retrorig.store.migrate.sweeps import upgrade_sweep

FORMAT_VERSION = 2
MOST_RUNS = 2_000
_NUMBER = r"([-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]+)?)"
_USUAL_TRIALS = 12


class Range(BaseModel):
    low: float
    high: float
    whole: bool


class Trial(BaseModel):
    values: dict[str, Any]
    scores: dict[int, float] = {}
    """The scores and the failures are by seed."""
    failures: dict[int, str] = {}
    stopped_early: bool = False

    @property
    def mean(self) -> float | None:
        return statistics.fmean(self.scores.values()) if self.scores else None


class SweepSpec(BaseModel):
    lists: dict[str, list[Any]]
    ranges: dict[str, Range]
    seeds: list[int]
    count: int
    episodes: int
    early_stopping: bool
    trials: list[Trial] = []

    @classmethod
    def of(cls, varied: Sequence[Sequence[str]], count: int | None, **rest: Any) -> Self:
        """Each of `varied` is a setting's name and then its values, or LOW..HIGH."""
        lists = dict[str, list[Any]]()
        ranges = dict[str, Range]()
        for spelled, *values in varied:
            name = setting_name(spelled.removeprefix("--"))
            if not values or name in (*lists, *ranges, "seed", "out"):
                raise InputError(
                    f"--vary {spelled}: give each setting once, with its values or LOW..HIGH after "
                    "it. Seeds go in --seeds."
                )
            field = Config.leaves().get(name)
            if ends := len(values) == 1 and re.fullmatch(
                rf"{_NUMBER}\.\.{_NUMBER}", values[0].lower()
            ):
                low, high = sorted(map(float, ends.groups()))
                if not math.isfinite(high - low):
                    raise InputError(f"--vary {spelled}: an end of the range is too large.")
                whole = bool(field) and "int" in str(field and field.annotation)
                ranges[name] = Range(low=low, high=high, whole=whole)
            else:
                many = field and get_origin(field.annotation) is tuple
                lists[name] = [v.split(",") if many else v for v in dict.fromkeys(values)]
        grid = math.prod(map(len, lists.values()))
        count = (count or _USUAL_TRIALS) if ranges else min(count or grid, grid)
        return cls(lists=lists, ranges=ranges, count=count, **rest)

    def check_size(self) -> None:
        checked_count(self.episodes, "--episodes", 1, MOST_EPISODES)
        if self.count * len(self.seeds) > MOST_RUNS:
            raise InputError(
                f"{self.count:,} trials on {len(self.seeds):,} seeds are over the limit of "
                f"{MOST_RUNS:,} runs. Give fewer values or --seeds, or sample with --trials."
            )

    def extended(self, seeds: Sequence[int], count: int | None) -> Self:
        """Return the sweep with more seeds or trials. It loses none that it has."""
        most = math.inf if self.ranges else math.prod(map(len, self.lists.values()))
        more = {
            "seeds": list(dict.fromkeys([*self.seeds, *seeds])),
            "count": min(most, max(self.count, count or 0)),
        }
        return self.model_copy(update=more)

    @property
    def grid(self) -> list[dict[str, Any]] | None:
        """Return every combination, if all are to be tried."""
        if self.ranges or self.count < math.prod(map(len, self.lists.values())):
            return None
        return [dict(zip(self.lists, one, strict=True)) for one in product(*self.lists.values())]

    def samples(self) -> list[dict[str, Any]]:
        """Return each value, and each end of a range, beside the first of the others."""
        values = self.lists | {name: [one.low, one.high] for name, one in self.ranges.items()}
        first = {name: own[0] for name, own in values.items()}
        return [first, *(first | {name: one} for name, own in values.items() for one in own[1:])]

    @classmethod
    def read(cls, path: Path, base: Config) -> Self:
        table = read_json(path)
        check_format(version := table.pop("format_version", None), FORMAT_VERSION, path)
        try:
            spec = cls(**upgrade_sweep(table, version, bool(base.league.against)))
        except (ValidationError, LookupError, TypeError):
            raise InputError(f"{path} is damaged. Start a new sweep with another --out.") from None
        spec.check_size()
        return spec

    def write(self, path: Path) -> None:
        table = {"format_version": FORMAT_VERSION} | self.model_dump()
        write_bytes(path, json.dumps(table, indent=1).encode())
