"""The text, numbers and poses in the attributes of a URDF's elements.

No library reads them for us. `urdf_parser_py` knows only URDF 1.0, passes over what it does not
know, and is hidden by a ROS package of the same name that wants another XML library.
"""

from xml.etree.ElementTree import Element, SubElement

import numpy as np
from scipy.spatial.transform import Rotation

from sure_reach.arm.poses import pose_of, rpy_of
from sure_reach.arrays import Floats
from sure_reach.errors import SureReachError


class Attributes:
    """Those of one element. `owner`, such as "joint 'elbow'", names its place in errors."""

    def __init__(self, element: Element, owner: str) -> None:
        self.element, self.owner = element, owner

    def __contains__(self, name: str) -> bool:
        return name in self.element.attrib

    def child(self, tag: str) -> "Attributes":
        """The first such child, as in ROS. One that is absent has no attributes."""
        found = self.element.find(tag)
        return Attributes(Element(tag) if found is None else found, self.owner)

    def has_child(self, tag: str) -> bool:
        return self.element.find(tag) is not None

    def text(self, name: str) -> str:
        if name not in self:
            raise self.broken(f"it needs <{self.element.tag} {name}=...>")
        return self.element.attrib[name]

    def numbers(self, name: str, count: int, default: list[float] | None = None) -> list[float]:
        """Without a default, the attribute must be there."""
        if default is not None and name not in self:
            return default
        text = self.text(name)
        try:
            return np.array(text.split(), dtype=float).reshape(count).tolist()  # type: ignore[no-any-return]
        except ValueError as error:
            wanted = "a number" if count == 1 else f"{count} numbers with spaces between them"
            raise self.broken(f'<{self.element.tag} {name}="{text}"> needs {wanted}') from error

    def number(self, name: str, default: float | None = None) -> float:
        return self.numbers(name, 1, None if default is None else [default])[0]

    def origin(self) -> Floats:
        """The pose in the element's `<origin>`."""
        origin = self.child("origin")
        xyz, rpy = (origin.numbers(name, 3, [0.0] * 3) for name in ("xyz", "rpy"))
        quaternion = origin.numbers("quat_xyzw", 4, [0.0, 0.0, 0.0, 1.0])
        require_finite([*xyz, *rpy, *quaternion], f"an <origin> of {self.owner}")
        pose = pose_of(xyz, rpy)
        if "quat_xyzw" in origin:
            if "rpy" in origin:
                raise self.broken("an <origin> has both rpy and quat_xyzw")
            if not 0 < np.linalg.norm(quaternion) < np.inf:
                raise self.broken("the quat_xyzw of an <origin> is no rotation")
            pose[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
        return pose

    def broken(self, cause: str) -> SureReachError:
        return SureReachError(f"{self.owner} is broken: {cause}")


def require_finite(numbers: list[float], what: str) -> None:
    if not np.isfinite(numbers).all():
        raise SureReachError(f"{what} holds a number that is not finite")


def set_origin(element: Element, pose: Floats) -> None:
    child_of(element, "origin").attrib = {"xyz": text_of(pose[:3, 3]), "rpy": text_of(rpy_of(pose))}


def child_of(parent: Element, tag: str) -> Element:
    """The first such child, which is added if there is none."""
    found = parent.find(tag)
    return SubElement(parent, tag) if found is None else found


def text_of(numbers: Floats) -> str:
    return " ".join(f"{value:.12g}" for value in numbers.round(12) + 0.0)
