"""Obstacles from a scene file, or from a request."""

import re
import reprlib
from pathlib import Path
from typing import Any

import yaml

from sure_reach.task.failure import RejectedError
from sure_reach.task.fields import (
    fields_of,
    mapping,
    number,
    numbers,
    parse_json,
    sequence,
    without_repeats,
)
from sure_reach.task.obstacles import Box, Cylinder, Obstacle, Sphere
from sure_reach.task.task import MAX_OBSTACLES

MAX_CHARACTERS = 8_000_000
_SHAPES: dict[str, tuple[type[Obstacle], tuple[str, ...]]] = {
    "box": (Box, ("size",)),
    "cylinder": (Cylinder, ("radius", "length")),
    "sphere": (Sphere, ("radius",)),
}


def read_scene(path: str | Path) -> list[Obstacle]:
    """A YAML or JSON file that holds a list of obstacles, bare or as its field `obstacles`."""
    path = Path(path).expanduser()
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
        if len(text) > MAX_CHARACTERS:
            raise RejectedError(f"It has over {MAX_CHARACTERS} characters.")
        scene = parse_json(text) if path.suffix.lower() == ".json" else _parse_yaml(text)
        if isinstance(scene, dict):
            scene = fields_of("A scene", scene, ["obstacles"], ["name", "start", "target"])[
                "obstacles"
            ]
        return obstacles_of(scene)
    except OSError as error:
        raise RejectedError(f"Cannot read the scene {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise RejectedError(f"Cannot read the scene {path}: save it as UTF-8.") from error
    except RejectedError as error:
        raise RejectedError(f"Cannot use the scene {path}. {error}") from error


def obstacles_of(given: Any) -> list[Obstacle]:
    """One without a name is called by its shape and its place in the list, counted from 1."""
    if len(sequence("The obstacles", given)) > MAX_OBSTACLES:
        raise RejectedError(f"There are {len(given)} obstacles; the limit is {MAX_OBSTACLES}.")
    return [_obstacle(item, place) for place, item in enumerate(given, start=1)]


def _obstacle(given: Any, place: int) -> Obstacle:
    what = f"Obstacle {place}"
    named = {str(key).strip().lower(): value for key, value in mapping(what, given).items()}.get(
        "shape"
    )
    shape = named.strip().lower() if isinstance(named, str) else None
    if shape not in _SHAPES:
        raise RejectedError(
            f"{what} needs a shape that is one of {', '.join(_SHAPES)}, not {reprlib.repr(named)}."
        )
    kind, sizes = _SHAPES[shape]
    fields = fields_of(what, given, ["shape", "position", *sizes], ["orientation", "name"])
    name = fields.pop("name", f"obstacle {place} ({shape})")
    if not isinstance(name, str | int):
        raise RejectedError(f"The name of obstacle {place} must be text, not {reprlib.repr(name)}.")
    arguments: dict[str, Any] = {
        key: (number if key in ("radius", "length") else numbers)(f"The {key} of {name}", value)
        for key, value in fields.items()
        if key != "shape" and (key, kind) != ("orientation", Sphere)
    }
    return kind(**arguments, name=str(name))


class _Loader(yaml.SafeLoader):
    """Refuses a repeated field, and takes 1e-3 for a number, as YAML 1.2 does."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        without_repeats((key.value, None) for key, _ in node.value if isinstance(key.value, str))
        return node


_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?(\d+\.?\d*[eE][-+]?\d+|\.\d+([eE][-+]?\d+)?)$"),
    list("-+.0123456789"),
)


def _parse_yaml(text: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise RejectedError(f"This is not YAML: {' '.join(str(error).split()):.400}") from error
    except RecursionError as error:
        raise RejectedError("It is nested too deeply.") from error
