"""Moving links with no `<collision>`, which would pass through obstacles unnoticed."""

from copy import deepcopy
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.robot import Robot, TreeJoint
from sure_reach.errors import SureReachError

_COPY = "copy_of_visual"  # the name of a collision element that was added
_TOKEN_MASS = 0.01  # kilograms; simulators want some for a mere frame
_LONGEST_BARE_SPAN = 0.05  # metres between joints, as within a wrist


def add_missing_collisions(document: Element, robot: Robot, first_joint: TreeJoint) -> None:
    """Copy the visual elements of each link beyond that joint that has no collision element."""
    for link in document.findall("link"):
        if link.find("collision") is None and first_joint in robot.joints_to(link.attrib["name"]):
            for visual in link.findall("visual"):
                copy = ElementTree.SubElement(link, "collision", name=_COPY)
                copy.extend(deepcopy(item) for item in visual if item.tag in ("origin", "geometry"))


def refuse_bodies_without_shape(arm: Arm) -> None:
    """A link has a body if it has a mass, or alone holds the next joint or the tip far away."""
    solid = {link.segment for link in arm.links if link.collisions}
    for link in arm.links:
        if not link.segment or link.collisions:
            continue
        if link.mass > _TOKEN_MASS:
            sign = f"a mass of {link.mass:g} kg"
        elif link.segment not in solid and (span := _span(arm, link.segment)) > _LONGEST_BARE_SPAN:
            sign = f"a length of {span:.3g} m"
        else:
            continue
        raise SureReachError(
            f"the moving link {link.name!r} has {sign} but no <collision> or <visual> shape, so "
            "it would pass through obstacles. Give it one (a tiny sphere, if it is a mere frame), "
            "or go without collision checks and obstacles with --no-collisions"
        )


def covering_notes(arm: Arm) -> list[str]:
    links = ElementTree.fromstring(arm.urdf).findall(f"link/collision[@name='{_COPY}']/..")
    return [f"{link.get('name')} has no <collision>, so its <visual> stands in." for link in links]


def _span(arm: Arm, segment: int) -> float:
    end = arm.tip_pose if segment == len(arm.joints) else arm.joints[segment].origin
    return float(np.linalg.norm(end[:3, 3]))
