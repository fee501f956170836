"""Taking apart the mappings and lists that JSON and YAML files hold."""

import json
import reprlib
from collections.abc import Iterable, Sequence
from typing import Any

from sure_reach.task.failure import RejectedError


def parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise RejectedError(
            f"This is not JSON: {error.msg} ({line}column {error.colno})."
        ) from error
    except (RecursionError, ValueError) as error:
        raise RejectedError("This JSON is nested too deeply, or a number is too long.") from error


def without_repeats(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """A parser would keep the last of two fields `obstacles`, and lose the first."""
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise RejectedError(f"The field {reprlib.repr(key)} is given twice.")
        mapping[key] = value
    return mapping


def fields_of(
    what: str, given: Any, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Any]:
    """The fields by lower-case name, less those that are null.

    An unknown one is refused, since it may be a misspelt obstacle or orientation.
    """
    known = (*required, *optional)
    fields = without_repeats(
        (str(key).strip().lower(), value) for key, value in mapping(what, given).items()
    )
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


def number(what: str, given: Any) -> float:
    if type(given) not in (int, float):
        raise RejectedError(f"{what} must be a number, not {reprlib.repr(given)}.")
    return given


def numbers(what: str, given: Any) -> list[float]:
    if not isinstance(given, list) or not {int, float}.issuperset(map(type, given)):
        raise RejectedError(f"{what} must be a list of numbers, not {reprlib.repr(given)}.")
    return given
