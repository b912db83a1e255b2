"""What every group of settings shares: validation that reports all faults, and layered defaults.

A setting's name is unique across sections. So a flag needs no prefix, and a key in a file may
stand in its section or at the top.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from retrorig.errors import InputError, did_you_mean


def _number(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("should be a number")
    if isinstance(value, str) and "e" in value.lower():
        try:
            return float(value)
        except ValueError:
            pass
    return value


def _one_or_many(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value,)


Count = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_number)]
Positive = Annotated[int, Field(ge=1, lt=2**63), BeforeValidator(_number)]
Real = Annotated[float, BeforeValidator(_number)]
Share = Annotated[float, Field(ge=0, le=1), BeforeValidator(_number)]
Many = BeforeValidator(_one_or_many)


class Settings(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    def __init__(self, **values: Any) -> None:
        flat, faults = self.flatten(values)
        try:
            super().__init__(**self._nest(flat))
        except ValidationError as error:
            faults += [self._describe(fault) for fault in error.errors()]
        if faults:
            raise InputError("\n  ".join(["Bad settings:", *dict.fromkeys(faults)]))

    # Pydantic would otherwise call the method above for sections too, and nest its messages.
    __init__.__pydantic_base_init__ = True  # type: ignore[attr-defined]

    @classmethod
    @cache
    def sections(cls) -> Mapping[str, type["Settings"]]:
        kinds = {name: field.annotation for name, field in cls.model_fields.items()}
        return {n: k for n, k in kinds.items() if isinstance(k, type) and issubclass(k, Settings)}

    @classmethod
    def leaves(cls) -> dict[str, FieldInfo]:
        """Every setting by name, those of sections included."""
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
        """The known settings without their sections, and a complaint about each other key."""
        leaves, sections = cls.leaves(), set(cls._section_names())
        flat: dict[str, Any] = {}
        faults: list[str] = []

        def visit(table: Mapping[str, Any]) -> None:
            for key, value in table.items():
                name = key.replace("-", "_")
                if name in sections and isinstance(value, Settings):
                    visit(value.given())
                elif name in sections and isinstance(value, Mapping):
                    visit(value)
                elif name in sections:
                    faults.append(f"{key}: is a section; write [{key}] above its settings.")
                elif name not in leaves:
                    valid = [*leaves, *sections]
                    if key.startswith("--"):
                        valid = [f"--{leaf.replace('_', '-')}" for leaf in leaves]
                    faults.append(f"{key}: unknown.{did_you_mean(key, valid)}")
                elif name in flat:
                    faults.append(f"{key}: is given twice; keep one.")
                else:
                    flat[name] = value

        visit(values)
        return flat, faults

    @classmethod
    def _nest(cls, flat: Mapping[str, Any]) -> dict[str, Any]:
        own = {name: flat[name] for name in cls.model_fields if name in flat}
        return own | {name: section._nest(flat) for name, section in cls.sections().items()}

    @classmethod
    def _describe(cls, fault: Any) -> str:
        message = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
        names = [part for part in fault["loc"] if part in cls.leaves()]
        if not names:
            return f"{message}."
        if fault["type"] == "missing":
            part = fault["loc"][-1]
            return f"{names[0]}: lacks {part if isinstance(part, str) else 'a value'}."
        near = ""
        if fault["type"] == "literal_error":
            near = did_you_mean(str(fault["input"]), fault["ctx"]["expected"].split("'")[1::2])
        return f"{names[0]} = {fault['input']!r}: {message}.{near}"

    def given(self) -> dict[str, Any]:
        """The settings that were stated and not left to their defaults, flat."""
        sections = self.sections()
        found = {n: getattr(self, n) for n in self.model_fields_set if n not in sections}
        for name in sections:
            found |= getattr(self, name).given()
        return found

    def flat(self) -> dict[str, Any]:
        """Every setting by name, those of sections included."""
        found = {name: value for name, value in self if name not in self.sections()}
        for name in self.sections():
            found |= getattr(self, name).flat()
        return found

    def changed(self, names: Iterable[str]) -> str:
        """Those of these settings that differ from their base defaults, as a list in words."""
        fields = type(self).model_fields
        return ", ".join(name for name in names if getattr(self, name) != fields[name].default)

    def replace(self, **changes: Any) -> Self:
        """A copy with some settings changed."""
        return type(self)(**self.given() | changes)

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """A copy in which `defaults` fill whatever was not stated."""
        return type(self)(**{**defaults, **self.given()})
