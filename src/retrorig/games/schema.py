"""What an integration's data.json and scenario may hold.

The core reads a value of the wrong type as zero, and a keyword that it does not know as the
default, without a word. So it only ever gets what these models have checked and respelled.
"""

import difflib
import re
import warnings
from collections.abc import Iterable
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import json5
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from retrorig.config.settings import Count, Real, as_keyword, as_number, complaint
from retrorig.errors import InputError
from retrorig.files import read_text, syntax_error, within_limits


def _variable_type(text: str) -> str:
    if not re.fullmatch(r"([<>|=]|><|<>|>=|<=)[uidn][1-8]", text):
        raise ValueError(
            "should be a byte order (> big, < little, or | for one byte), a kind (u unsigned, "
            "i signed, d or n decimal) and a size from 1 to 8, as in '|u1' or '>i2'"
        )
    return text


def _table(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table and table[key] != value:
            raise ValueError(f"the key {key!r} is there twice, with different values; keep one")
        table[key] = value
    return table


@lru_cache
def _parsed(text: str) -> Any:
    """Parse a text once, since json5 is slow and a command reads a game's files several times."""
    return within_limits(json5.loads(text, object_pairs_hook=_table))


Keyword = BeforeValidator(as_keyword)
Whole = Annotated[int, Field(ge=-(2**63), lt=2**63), BeforeValidator(as_number)]
Crop = tuple[Count, Count, Count, Count]
Function = Annotated[
    str, Field(pattern=r"^(lua:)?\w+$"), BeforeValidator(lambda name: str(name).strip())
]
Operation = Literal[
    "equal",
    "not-equal",
    "negative-equal",
    "less-than",
    "greater-than",
    "less-or-equal",
    "greater-or-equal",
    "zero",
    "nonzero",
    "positive",
    "negative",
    "sign",
]


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any, info: ValidationInfo) -> Any:
        """A key that is nearly one of ours was meant to change something, so it is refused."""
        if not isinstance(given, dict):
            raise ValueError("should be an object, in { }")
        table = {as_keyword(key): value for key, value in given.items()}
        if len(table) < len(given):
            raise ValueError("has a key twice, in different spellings; keep one")
        for key in (key for key in table if key not in cls.model_fields):
            if near := difflib.get_close_matches(key, set(cls.model_fields) - set(table), 1, 0.75):
                raise ValueError(f"has the unknown key {key!r}; write {near[0]!r}")
            if key in _EVERY_KEY:
                raise ValueError(f"cannot hold {key!r}, only {', '.join(cls.model_fields)}")
            warnings.warn(f"{info.context}: the key {key!r} is unknown, and ignored.", stacklevel=1)
        return table

    @classmethod
    def read(cls, path: Path) -> Self:
        text = read_text(path)
        try:
            return cls.model_validate(deepcopy(_parsed(text)), context=path)
        except ValidationError as error:
            faults = (complaint(".".join(map(str, f["loc"])) or "it", f) for f in error.errors())
            raise InputError("\n  ".join([f"{path} has faults:", *faults])) from None
        except (ValueError, RecursionError, OverflowError) as error:
            raise syntax_error(path, "JSON", text, error) from None


class Variable(Table):
    address: Count
    type: Annotated[str, Keyword, AfterValidator(_variable_type)]
    mask: Annotated[int, Field(ge=-(2**63), lt=2**64), BeforeValidator(as_number)] = 2**64 - 1


class Data(Table):
    info: dict[str, Variable]


class Condition(Table):
    measurement: Annotated[Literal["absolute", "delta"], Keyword] = "absolute"
    op: Annotated[Operation | None, Keyword] = None
    reference: Whole = 0


class Payment(Condition):
    measurement: Annotated[Literal["absolute", "delta"], Keyword] = "delta"
    reward: Real = 0
    penalty: Real = 0


class Reward(Table):
    variables: dict[str, Payment] = {}
    time: Payment | None = None
    script: Function | None = None


class Node(Table):
    variables: dict[str, Condition] = {}
    nodes: dict[str, "Node"] = {}
    condition: Annotated[Literal["any", "all"], Keyword] = "any"

    @property
    def watched(self) -> set[str]:
        return set(self.variables).union(*(node.watched for node in self.nodes.values()))


class Done(Node):
    script: Function | None = None


class Scenario(Table):
    reward: Reward | None = None
    rewards: list[Reward] = []
    """The reward of each player."""
    done: Done = Field(default_factory=Done)
    actions: list[list[list[str]]] | None = None
    scripts: list[str] = []
    crop: Crop | None = None
    crops: list[Crop] = []

    @property
    def _payers(self) -> list[Reward]:
        return [self.reward, *self.rewards] if self.reward else self.rewards

    @property
    def watched(self) -> set[str]:
        """Return the variables that reward and ending depend on, unless a script decides."""
        return self.done.watched.union(*(reward.variables for reward in self._payers))

    @property
    def functions(self) -> set[str]:
        named = (self.done.script, *(reward.script for reward in self._payers))
        return {name.removeprefix("lua:") for name in named if name}


_EVERY_KEY = {key for table in (Payment, Reward, Done, Scenario) for key in table.model_fields}
