"""The link pairs that an SRDF allows to touch."""

from collections.abc import Collection, Mapping
from pathlib import Path

from sure_reach.arm.documents import read_document
from sure_reach.arm.packages import Packages
from sure_reach.errors import SureReachError

LinkPairs = set[frozenset[str]]


def read_allowed_pairs(
    path: Path,
    packages: Packages,
    links: Collection[str],
    xacro_arguments: Mapping[str, str] | None,
) -> LinkPairs:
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
    return (by_default - pairs("enable_collisions")) | disabled
