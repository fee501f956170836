"""A request as Python, JSON lines and ROS all carry it, and scene files, which hold part of one."""

import re
import reprlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

# Importing the kinds registers them.
from sure_reach.task import follow, shapes, targets, terms  # noqa: F401
from sure_reach.task.codec import MAX_CHARACTERS, fields_of, parse_json, without_repeats
from sure_reach.task.failure import RejectedError
from sure_reach.task.regions import Target, target_of
from sure_reach.task.shapes import files
from sure_reach.task.shapes.obstacle import Obstacle
from sure_reach.task.steps import Step, as_goal, steps_of
from sure_reach.task.task import Term
from sure_reach.task.values import checked_seed

_LONGEST_ID = 200


@dataclass(frozen=True, eq=False)
class Request:
    """A target or steps, and the terms that hold all the way."""

    target: Target | tuple[Step, ...]
    terms: tuple[Term, ...] = ()
    seed: int | None = None

    def fields(self) -> dict[str, Any]:
        fields: dict[str, Any] = (
            {"target": self.target.fields()}
            if isinstance(self.target, Target)
            else {"steps": [step.fields() for step in self.target]}
        )
        for term in self.terms:
            term.encode(fields)
        return fields if self.seed is None else fields | {"seed": self.seed}


@dataclass(frozen=True)
class KeptPlan:
    """What a request has in place of a target, to run the plan of an earlier one."""

    id: str


def request_of(given: Any, *beside: str) -> Request:
    """`beside` names the fields that its carrier adds, such as `start` or `id`."""
    keys = [key for kind in Term.kinds.values() for key in (kind.key, *kind.other_keys)]
    fields = fields_of("A request", given, [], ["target", "steps", *beside, *keys, "seed"])
    if "target" not in fields and "steps" not in fields:
        raise RejectedError("A request lacks the field 'target', or 'steps' in its place.")
    if "target" in fields and "steps" in fields:
        raise RejectedError("A request has either a target or steps, not both.")
    kinds = (kind for key, kind in Term.kinds.items() if key in fields)
    found = tuple(term for kind in kinds for term in kind.decode(fields))
    seed = checked_seed(fields["seed"]) if "seed" in fields else None
    if "steps" in fields:
        return Request(steps_of(fields["steps"]), found, seed)
    return Request(as_goal(target_of("The target", fields["target"])), found, seed)


def field_of(given: Any, name: str) -> Any:
    """Even of a request that is otherwise malformed, so that its answer can say which it was."""
    items = given.items() if isinstance(given, dict) else ()
    return next((value for key, value in items if key.strip().lower() == name), None)


def id_of(given: Any, name: str = "id") -> str:
    """Or another field that holds such a name."""
    found = field_of(given, name)
    if type(found) not in (str, int) or not 0 < len(text := str(found)) <= _LONGEST_ID:
        what = "an id" if name == "id" else f"as its {name} a name"
        raise RejectedError(
            f"A request needs {what}, a whole number or up to {_LONGEST_ID} characters, "
            f"not {reprlib.repr(found)}."
        )
    if not text.isprintable():
        raise RejectedError(f"A request's {name} must be printable, not {text!a}.")
    return text


def read_scene(path: str | Path) -> list[Obstacle]:
    """A YAML or JSON file that holds a list of obstacles, bare or as its field `obstacles`."""
    path = Path(path).expanduser()
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
        if len(text) > MAX_CHARACTERS:
            raise RejectedError(f"It has over {MAX_CHARACTERS} characters.")
        scene = parse_json(text) if path.suffix.lower() == ".json" else _parse_yaml(text)
        with files.beside(path):
            if not isinstance(scene, dict):
                return Obstacle.decode({"obstacles": scene})
            beside = ["name", "start", "target", "steps", "side_joints"]
            return Obstacle.decode(fields_of("A scene", scene, ["obstacles"], beside))
    except OSError as error:
        raise RejectedError(f"Cannot read the scene {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise RejectedError(f"Cannot read the scene {path}: save it as UTF-8.") from error
    except RejectedError as error:
        raise RejectedError(f"Cannot use the scene {path}. {error}") from error


class _Loader(yaml.SafeLoader):
    """Refuses a repeated field, and takes 1e-3 for a number, as YAML 1.2 does."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        without_repeats([(key.value, None) for key, _ in node.value if isinstance(key.value, str)])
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
