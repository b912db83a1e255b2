"""What the user's wrappers carry from one episode to the next, such as a running mean.

It travels in checkpoints, so it is kept as JSON, and restoring it runs and imports no code.
"""

import base64
import json
import os
import random
import sys
import zlib
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from inspect import isclass
from types import SimpleNamespace
from typing import Any

import gymnasium
import numpy as np

_JSON_TYPES = (type(None), bool, int, float, str)
_COLLECTIONS = (list, tuple, set, frozenset)
_MAPPINGS = (dict, defaultdict, Counter, OrderedDict)
_CLASSES: dict[str, Any] = {
    kind.__name__: kind for kind in (*_COLLECTIONS, *_MAPPINGS, SimpleNamespace)
}


class _NotDataError(Exception):
    """A value holds something other than numbers and text, such as a file or a function."""


class WrapperMemory:
    """Saves and restores those attributes of some objects that hold data and have changed.

    One that is as its constructor left it is a setting, which the user may edit before a resume.
    """

    def __init__(self, owners: Sequence[object]) -> None:
        self._owners = owners
        self._at_first = [dict(_data_of(owner)) for owner in owners]

    def save(self) -> bytes:
        changes = [
            [_name(owner), {key: one for key, one in _data_of(owner) if first.get(key, ()) != one}]
            for owner, first in zip(self._owners, self._at_first, strict=True)
        ]
        return zlib.compress(json.dumps(changes).encode(), 1) if changes else b""

    def restore(self, saved: bytes) -> None:
        """Give each owner what the next saved one of its class had."""
        by_class: dict[str, deque] = defaultdict(deque)
        for name, attributes in json.loads(zlib.decompress(saved)):
            by_class[name].append(attributes)
        for owner in (owner for owner in self._owners if by_class[_name(owner)]):
            module = sys.modules.get(type(owner).__module__)
            for key, data in by_class[_name(owner)].popleft().items():
                with suppress(_NotDataError):
                    vars(owner)[key] = _decoded(data, vars(owner).get(key), module)


def knowledge_in(saved: bytes) -> bytes:
    """Return the part of a saved memory that another environment can start from.

    Random generators stay behind, or all workers would draw alike; so do a loaded state, since
    the states are chosen anew, and the user's paths, since agents are shared.
    """
    changes = [
        [name, {key: one for key, one in attributes.items() if not _stays_behind(one)}]
        for name, attributes in (json.loads(zlib.decompress(saved)) if saved else ())
        if name != SimpleNamespace.__name__
    ]
    has_any = any(attributes for _, attributes in changes)
    return zlib.compress(json.dumps(changes).encode(), 1) if has_any else b""


def _stays_behind(data: Any) -> bool:
    match data:
        case ["bytes", _]:
            return False
        case ["Generator" | "RandomState" | "Random", _]:
            return True
        case list():
            return any(map(_stays_behind, data))
    return isinstance(data, str) and os.path.isabs(data)  # noqa: PTH117 (it takes any text)


def wrappers_around(inner: gymnasium.Env, outer: gymnasium.Env) -> Iterator[gymnasium.Wrapper]:
    while outer is not inner and isinstance(outer, gymnasium.Wrapper):
        yield outer
        outer = outer.env


def _name(value: object) -> str:
    return type(value).__name__


def _data_of(owner: object) -> Iterator[tuple[str, Any]]:
    for key, value in getattr(owner, "__dict__", {}).items():
        with suppress(_NotDataError, RecursionError):
            yield key, _encoded(value)


def _is_record(kind: type) -> bool:
    """Tell whether a class keeps all that it has in its instances' attributes."""
    return kind is SimpleNamespace or (
        kind.__new__ is object.__new__  # type: ignore[comparison-overlap]
        and bool(kind.__dictoffset__)
        and not (hasattr(kind, "__del__") or issubclass(kind, gymnasium.Env | gymnasium.Space))
    )


def _encoded(value: Any) -> Any:
    """Return a value as JSON: itself, or a list of its class's name and its contents."""
    kind = type(value)
    if kind in _JSON_TYPES:
        return value
    if kind is bytes:
        return ["bytes", base64.b64encode(value).decode()]
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufc":
        name = "ndarray" if isinstance(value, np.ndarray) else "scalar"
        return [name, value.dtype.str, value.shape, _encoded(value.tobytes())]
    if kind is np.random.Generator:
        return ["Generator", _encoded(value.bit_generator.state)]
    if kind is np.random.RandomState:
        return ["RandomState", _encoded(value.get_state())]
    if kind is random.Random:
        return ["Random", _encoded(value.getstate())]
    if kind is deque:
        return ["deque", value.maxlen, _encoded(list(value))]
    if kind in _COLLECTIONS:
        return [kind.__name__, *map(_encoded, value)]
    if kind in _MAPPINGS or _is_record(kind):
        items = (value if kind in _MAPPINGS else vars(value)).items()
        return [kind.__name__, *([_encoded(key), _encoded(one)] for key, one in items)]
    raise _NotDataError


def _decoded(data: Any, current: Any, module: object) -> Any:
    """Return the value that `data` encodes. A `current` one of its class is filled in place.

    An object that is not there yet must be of a class that the wrapper's `module` names.
    """

    def new(part: Any) -> Any:
        return _decoded(part, None, module)

    match data:
        case ["bytes", text]:
            return base64.b64decode(text)
        case ["ndarray" | "scalar" as name, dtype, shape, contents]:
            array = np.frombuffer(new(contents), dtype).reshape(shape).copy()
            return array if name == "ndarray" else array[()]
        case ["Generator", state]:
            generator = current if _name(current) == "Generator" else np.random.default_rng()
            generator.bit_generator.state = new(state)
            return generator
        case ["RandomState", state]:
            (legacy := np.random.RandomState()).set_state(new(state))
            return legacy
        case ["Random", state]:
            (standard := random.Random()).setstate(new(state))
            return standard
        case ["deque", most, items]:
            return deque(new(items), most)
        case [name, *items] if _CLASSES.get(name) in _COLLECTIONS:
            before = dict(enumerate(current)) if type(current) in (list, tuple) else {}
            return _CLASSES[name](_decoded(x, before.get(n), module) for n, x in enumerate(items))
        case [name, *pairs]:
            value = current if _name(current) == name else _blank(name, module)
            table = value if isinstance(value, dict) else vars(value)
            makes_own = getattr(table, "default_factory", None)
            found = {}
            for key, part in ((new(key), part) for key, part in pairs):
                found[key] = _decoded(part, table[key] if makes_own else table.get(key), module)
            table.clear()
            for key, one in found.items():
                table[key] = one
            return value
    return data


def _blank(name: str, module: object) -> Any:
    kind: Any = _CLASSES.get(name) or getattr(module, name, None)
    # A defaultdict would come back without the function that it needs.
    if kind is defaultdict or not (kind in _MAPPINGS or (isclass(kind) and _is_record(kind))):
        raise _NotDataError
    return kind.__new__(kind)
