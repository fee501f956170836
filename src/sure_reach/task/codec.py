"""How targets, shapes and terms are written as the mappings and lists of JSON and YAML."""

import inspect
import json
import reprlib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np

from sure_reach.task.failure import RejectedError

MAX_CHARACTERS = 8_000_000


class Kind:
    """A kind's fields are its constructor's arguments, which it checks and keeps as attributes.

    A class that sets `kinds` begins a family. One that sets `key` joins it under that name.
    """

    key: ClassVar[str]
    kinds: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        if "key" in vars(cls):
            register(cls.kinds, cls.key, cls)

    @classmethod
    @cache
    def field_names(cls) -> tuple[list[str], list[str]]:
        """Those that are required, and the others."""
        parameters = inspect.signature(cls).parameters
        required = [name for name, item in parameters.items() if item.default is item.empty]
        return required, [name for name in parameters if name not in required]

    @classmethod
    def from_fields(cls, what: str, given: Any) -> Self:
        fields = fields_of(what, given, *cls.field_names())
        try:
            return cls(**fields)
        except (TypeError, ValueError, LookupError) as error:  # a check that the kind lacks
            raise RejectedError(f"{what} has a field of the wrong form: {error}.") from error

    def fields(self) -> dict[str, Any]:
        required, optional = self.field_names()
        values = ((name, getattr(self, name)) for name in (*required, *optional))
        return {name: _plain(value) for name, value in values if value is not None}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, Kind.fields(self).values()))})"


def _plain(value: Any) -> Any:
    if isinstance(value, list) and value and isinstance(value[0], Kind):
        return [item.fields() for item in value]
    return value.fields() if isinstance(value, Kind) else np.asarray(value).tolist()


def register(family: dict[str, Any], name: str, kind: type) -> None:
    """A class may be defined again, as in a notebook, but cannot replace another."""
    if (taken := family.get(name) or kind).__qualname__ != kind.__qualname__:
        raise TypeError(f"{kind.__name__} cannot be {name!r}, since {taken.__name__} is.")
    family[name] = kind


def parse_json(text: str, longest: int = MAX_CHARACTERS) -> Any:
    if len(text) > longest:
        raise RejectedError(f"This has over {longest} characters.")
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise RejectedError(
            f"This is not JSON: {error.msg} ({line}column {error.colno})."
        ) from error
    except (RecursionError, ValueError) as error:
        raise RejectedError("This JSON is nested too deeply, or a number is too long.") from error


def without_repeats(pairs: Sequence[tuple[Any, Any]]) -> dict[Any, Any]:
    """A parser would keep the last of two fields `obstacles`, and lose the first."""
    if len(mapping := dict(pairs)) < len(pairs):
        key = next(key for key, uses in Counter(key for key, _ in pairs).items() if uses > 1)
        raise RejectedError(f"The field {reprlib.repr(key)} is given twice.")
    return mapping


def any_fields(what: str, given: Any) -> dict[str, Any]:
    """By lower-case name."""
    items = mapping(what, given).items()
    return without_repeats([(str(key).strip().lower(), value) for key, value in items])


def fields_of(
    what: str, given: Any, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Any]:
    """Less those that are null. An unknown one is refused, since it may be a misspelt obstacle."""
    known, fields = (*required, *optional), any_fields(what, given)
    if unknown := [key for key in fields if key not in known]:
        raise RejectedError(
            f"{what} has no field {reprlib.repr(unknown[0])}; its fields are {', '.join(known)}."
        )
    if missing := [key for key in required if fields.get(key) is None]:
        raise RejectedError(f"{what} lacks the field {missing[0]!r}.")
    return {key: value for key, value in fields.items() if value is not None}


def mapping(what: str, given: Any) -> dict[Any, Any]:
    if not isinstance(given, dict):
        raise RejectedError(f"{what} must be a mapping {{...}}, not {reprlib.repr(given)}.")
    return given


def sequence(what: str, given: Any) -> list[Any]:
    if not isinstance(given, list):
        raise RejectedError(f"{what} must be a list [...], not {reprlib.repr(given)}.")
    return given
