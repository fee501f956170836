"""Reading the XML of a URDF or xacro file, and what an SRDF adds to it."""

import math
import re
from collections.abc import Collection, Mapping
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from sure_reach.arm.packages import Packages
from sure_reach.errors import SureReachError

MAX_BYTES = 20_000_000
MAX_NESTING = 100
MAX_MACRO_CALLS = 20_000
_OF_OTHER_TOOLS = ("gazebo", "ros2_control", "transmission")
LinkPairs = set[frozenset[str]]


def read_document(path: Path, packages: Packages, arguments: Mapping[str, str] | None) -> Element:
    """The file's `<robot>` element, with xacro expanded."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SureReachError(f"Cannot read {path}: {error.strerror}.") from error
    robot = _parse(content, path)
    if path.suffix.lower() == ".xacro" or _needs_xacro(robot):
        robot = _parse(_expand(path, packages, dict(arguments or {})).encode(), path)
    if robot.tag != "robot":
        raise SureReachError(f"{path} must have <robot> at its top, not <{robot.tag}>.")
    return robot


def _needs_xacro(robot: Element) -> bool:
    """An argument that is left over in another tool's part of a plain URDF does no harm."""
    ours = [item for part in robot if part.tag not in _OF_OTHER_TOOLS for item in part.iter()]
    return any("xacro}" in item.tag for item in robot.iter()) or any(
        "$(arg " in value for item in (robot, *ours) for value in item.attrib.values()
    )


def _parse(content: bytes, path: Path) -> Element:
    if len(content) > MAX_BYTES:
        raise SureReachError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    try:
        top = ElementTree.fromstring(content.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise SureReachError(f"{path} is not well-formed XML: {error}.") from error
    level = [top]
    for _ in range(MAX_NESTING):
        level = [child for parent in level for child in parent]
    if level:
        raise SureReachError(f"{path} nests elements deeper than the limit of {MAX_NESTING}.")
    namespace = top.tag[: top.tag.find("}") + 1]
    for element in top.iter():
        element.tag = element.tag.removeprefix(namespace)
    return top


def _expand(path: Path, packages: Packages, mappings: dict[str, str]) -> str:
    from unittest.mock import patch

    import xacro

    calls, call_macro = count(), xacro.handle_macro_call

    def call_counted(*arguments: Any) -> Any:
        if next(calls) > MAX_MACRO_CALLS:
            raise SureReachError(f"it calls more than the limit of {MAX_MACRO_CALLS} macros")
        return call_macro(*arguments)

    # xacro has no hook for either: it knows only the ament index, and expands without bound.
    with (
        patch("xacro.substitution_args._eval_find", packages.find),
        patch("xacro.handle_macro_call", call_counted),
    ):
        try:
            return str(xacro.process_file(str(path), mappings=mappings).toxml())
        except Exception as error:  # an expression in the file can raise anything
            raise SureReachError(f"Cannot expand {path}: {_cause(error).rstrip('.')}.") from error


def _cause(error: BaseException) -> str:
    inner: BaseException | None = error
    while inner is not None:
        if isinstance(inner, RecursionError):
            return "its macros or includes nest without end"
        if isinstance(inner, SureReachError):
            return str(inner)
        inner = inner.__context__
    if missing := re.search(r"No such file.*package://([^/]+)", str(error)):
        return (
            f"the package {missing[1]!r} is missing. Source its workspace, "
            "or name a folder that holds it with --package-path"
        )
    if unset := re.search(r"Undefined substitution argument (\S+)", str(error)):
        return (
            f"its argument {unset[1]!r} has no value. Give one with --xacro-arg {unset[1]}:=VALUE"
        )
    return " ".join(str(error).split())


class Semantics(NamedTuple):
    allowed: LinkPairs  # to touch
    named_postures: dict[str, dict[str, float]]


def read_srdf(
    path: Path,
    packages: Packages,
    links: Collection[str],
    xacro_arguments: Mapping[str, str] | None,
) -> Semantics:
    """Pairs with a link that this URDF lacks are passed over, as MoveIt does."""
    document = read_document(path, packages, xacro_arguments)

    def pairs(tag: str) -> LinkPairs:
        return {
            frozenset((item.get("link1", ""), item.get("link2", "")))
            for item in document.findall(tag)
        }

    if document.find("link") is not None:
        raise SureReachError(f"{path} is a URDF, not an SRDF.")
    disabled = pairs("disable_collisions")
    if disabled and not any(pair.issubset(links) for pair in disabled):
        raise SureReachError(f"{path} is for another robot: it pairs none of the URDF's links.")
    by_default = {
        frozenset((item.get("link", ""), other))
        for item in document.findall("disable_default_collisions")
        for other in links
    }
    allowed = (by_default - pairs("enable_collisions")) | disabled
    return Semantics(allowed, _named_postures(document, path))


def _named_postures(document: Element, path: Path) -> dict[str, dict[str, float]]:
    """States of one name in several groups, such as an arm's and a gripper's, are joined."""
    named: dict[str, dict[str, float]] = {}
    for state in document.findall("group_state"):
        name = state.get("name", "")
        for joint in state.findall("joint"):
            try:
                values = [float(value) for value in joint.get("value", "").split()]
            except ValueError:
                values = []
            if not values or not all(map(math.isfinite, values)):
                raise SureReachError(
                    f"In {path}, the group_state {name!r} gives {joint.get('name')!r} no number."
                )
            if len(values) == 1:  # a virtual joint has more
                named.setdefault(name, {})[joint.get("name", "")] = values[0]
    return named
