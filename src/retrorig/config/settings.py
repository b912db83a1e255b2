"""What every group of settings shares: validation that reports all faults at once.

A setting's name is unique across sections. So a flag needs no prefix, and a key in a file may
stand in its section or at the top.
"""

import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Annotated, Any, Literal, Self, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from retrorig.config.aliases import ALIASES, HINTS, flag, setting_name
from retrorig.errors import InputError, did_you_mean

Layer = Mapping[str, Any]
"""Some settings by name, as one source gives them."""


def as_number(value: Any) -> Any:
    """Text such as 1e6 and 0xFF. Pydantic reads the other forms."""
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if isinstance(value, str) and len(value) < 100 and re.search("[ex]", text := value.lower()):
        with suppress(ValueError):
            return int(text, 16) if "x" in text else float(text)
    return value


def as_keyword(value: Any) -> Any:
    """One of a few fixed words, however it was typed."""
    if not isinstance(value, str):
        return value
    return unicodedata.normalize("NFKC", value).strip().removesuffix(".").lower()


def complaint(name: str, fault: Any) -> str:
    """One of pydantic's faults, as a sentence about the key with this name."""
    message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    if fault["type"] == "missing":
        return f"{name}: is missing; add it."
    if isinstance(fault["input"], dict):
        return f"{name}: {message}."
    near = ""
    if fault["type"] == "literal_error":
        near = did_you_mean(str(fault["input"]), fault["ctx"]["expected"].split("'")[1::2])
    stop = "" if message.endswith((".", "?")) else "."
    return f"{name} = {fault['input']!r:.200}: {message}{stop}{near}"


def _one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


Count = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(as_number)]
Positive = Annotated[int, Field(ge=1, lt=2**63), BeforeValidator(as_number)]
Real = Annotated[float, BeforeValidator(as_number)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(as_number)]
Many = BeforeValidator(_one_or_many)


def read_preset(name: str) -> dict[str, Any]:
    """Return one of the files in presets/. An algorithm need not have one."""
    file = resources.files(__package__).joinpath(f"presets/{name}.toml")
    return tomllib.loads(file.read_text()) if file.is_file() else {}


def refuse(faults: Iterable[str], source: object = None) -> None:
    """Raise one InputError with all the faults, if there are any."""
    if lines := [fault if fault[-1] in ".?" else f"{fault}." for fault in dict.fromkeys(faults)]:
        raise InputError("\n  ".join([f"Bad settings{f' ({source})' if source else ''}:", *lines]))


def _same(one: Any, other: Any) -> bool:
    try:
        return float(one) == float(other)  # A flag's value is still text.
    except (TypeError, ValueError):
        return one == other


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    def __init__(self, **values: Any) -> None:
        flat, faults = self.flatten(values)
        try:
            super().__init__(**self._nest(flat))
        except ValidationError as error:
            faults += map(self._describe, error.errors())
        refuse(faults)

    # Pydantic would otherwise call the method above for sections too, and nest its messages.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    def merged(cls, *layers: Layer, source: object = None) -> Self:
        """Return the settings of these layers, of which a later one wins."""
        values: dict[str, Any] = {}
        faults: list[str] = []
        for flat, found in map(cls.flatten, layers):
            values |= flat
            faults += found
        try:
            settings = cls(**values)
        except InputError as error:
            faults += str(error).split("\n  ")[1:]
        refuse(faults, source)
        return settings

    @classmethod
    @cache
    def sections(cls) -> Mapping[str, type["Settings"]]:
        kinds = {name: field.annotation for name, field in cls.model_fields.items()}
        return {n: k for n, k in kinds.items() if isinstance(k, type) and issubclass(k, Settings)}

    @classmethod
    @cache
    def leaves(cls) -> Mapping[str, FieldInfo]:
        """Return every setting's field by name, those of sections included."""
        found = {n: field for n, field in cls.model_fields.items() if n not in cls.sections()}
        for section in cls.sections().values():
            found |= section.leaves()
        return found

    @classmethod
    def _section_names(cls) -> Iterator[str]:
        for name, section in cls.sections().items():
            yield name
            yield from section._section_names()

    @classmethod
    def flatten(cls, values: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
        """Return the known settings by their own names, out of their sections; and any faults."""
        leaves = cls.leaves()
        sections = set(cls._section_names())
        flat: dict[str, Any] = {}
        keys: dict[str, str] = {}
        faults: list[str] = []

        def visit(table: Mapping[str, Any]) -> None:
            for key, value in table.items():
                name = setting_name(key)
                spelled = key.replace("-", "_")
                if name in sections and isinstance(value, Settings):
                    visit(value.given())
                elif name in sections and isinstance(value, Mapping):
                    visit(value)
                elif name in sections:
                    faults.append(f"{key}: is a section; write [{key}] above its settings.")
                elif name not in leaves:
                    faults.append(cls._unknown(key))
                elif name not in keys:
                    is_keyword = get_origin(leaves[name].annotation) is Literal
                    flat[name] = as_keyword(value) if is_keyword else value
                    keys[name] = spelled
                elif keys[name] == spelled:
                    faults.append(f"{key}: is given twice; keep one.")
                elif not _same(earlier := flat[name], value):
                    both = f"{keys[name]} = {earlier!r} and {spelled} = {value!r}"
                    faults.append(f"{both}: are two names for one setting; keep one.")

        visit(values)
        return flat, faults

    @classmethod
    def _nest(cls, flat: Mapping[str, Any]) -> dict[str, Any]:
        own = {name: flat[name] for name in cls.model_fields if name in flat}
        return own | {name: section._nest(flat) for name, section in cls.sections().items()}

    @classmethod
    def _unknown(cls, key: str) -> str:
        leaves = cls.leaves()
        name = setting_name(key.removeprefix("--"))
        valid = [*leaves, *(alias for alias in ALIASES if ALIASES[alias] in leaves)]
        valid += [] if key.startswith("--") else cls._section_names()
        spell = flag if key.startswith("--") else str
        return f"{key}: unknown.{did_you_mean(spell(HINTS.get(name, name)), map(spell, valid))}"

    @classmethod
    def _describe(cls, fault: Any) -> str:
        names = [part for part in fault["loc"] if part in cls.leaves()]
        if not names:
            return f"{fault['msg'].removeprefix('Value error, ')}."
        if fault["type"] == "missing":
            part = fault["loc"][-1]
            return f"{names[0]}: lacks {part if isinstance(part, str) else 'a value'}."
        return complaint(names[0], fault)

    def given(self) -> dict[str, Any]:
        """Return the settings that were not left to their defaults, out of their sections."""
        sections = self.sections()
        found = {n: getattr(self, n) for n in self.model_fields_set if n not in sections}
        for name in sections:
            found |= getattr(self, name).given()
        return found

    def flat(self) -> dict[str, Any]:
        """Return every setting by name, those of sections included."""
        found = {name: value for name, value in self if name not in self.sections()}
        for name in self.sections():
            found |= getattr(self, name).flat()
        return found

    def changed(self, names: Iterable[str]) -> list[str]:
        """Return the names of those of these settings that differ from their defaults."""
        fields = type(self).model_fields
        return [name for name in names if getattr(self, name) != fields[name].default]

    def faults(self) -> list[str]:
        """Say which settings clash. That can be told only once all have their values."""
        return [fault for name in self.sections() for fault in getattr(self, name).faults()]

    def replace(self, **changes: Any) -> Self:
        """Return a copy with some settings changed."""
        return self.merged(self.given(), changes)


def unused(names: list[str], need: str) -> list[str]:
    """Return the fault of changing settings that do nothing without what they `need`."""
    return [f"{', '.join(names)}: has no effect without {need}"] * bool(names)
