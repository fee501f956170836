"""A physical arm that differs from its URDF, made from the XML with none of the package's code."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from scipy.spatial.transform import Rotation

from support.truth import Truth, numbers, origin

DEGREE = np.radians(1)
SERVO_STEP = 2 * np.pi / 4096


def pose(position=(0, 0, 0), rotation_vector=(0, 0, 0)):
    result = np.eye(4)
    result[:3, :3], result[:3, 3] = Rotation.from_rotvec(rotation_vector).as_matrix(), position
    return result


def rigid_fit_errors(points, true_points):
    """The distances that remain when the points are turned and shifted onto the true ones."""
    these, those = points - points.mean(axis=0), true_points - true_points.mean(axis=0)
    return np.linalg.norm(Rotation.align_vectors(those, these)[0].apply(these) - those, axis=1)


class TrueArm(Truth):
    """Each joint is `turn_error` about, and `shift_error` along, each axis off the URDF's.

    Those are standard deviations, as is `tip_error`. Postures are readings: a link's angle as the
    URDF draws it is the reading, negated if its joint is `flipped`, plus its entry in `zeros`. The
    stops stay with the link, so `lower` and `upper` are the readings there. `backlash` is the full
    width of the play, and `step` the encoders' resolution.
    """

    def __init__(
        self,
        urdf,
        tip,
        seed=0,
        *,
        turn_error=DEGREE,
        shift_error=0.001,
        tip_error=0.0,
        zeros=None,
        flipped=(),
        backlash=0.0,
        step=0.0,
    ):
        self.described = drawn = Truth(urdf, tip)
        self.seed, self.backlash, self.step = seed, backlash, step
        rng, xml = np.random.default_rng([seed, 1]), ElementTree.fromstring(_text(urdf))
        joints = {joint.get("name"): joint for joint in xml.findall("joint")}
        stops = []
        for name in drawn.joint_names:
            error = pose(rng.normal(0, shift_error, 3), rng.normal(0, turn_error, 3))
            sign, zero = -1 if name in flipped else 1, (zeros or {}).get(name, 0.0)
            stops.append(_misplace(joints[name], error, sign, zero))
        self.lower, self.upper = np.transpose(stops)
        super().__init__(ElementTree.tostring(xml, encoding="unicode"), tip, drawn.mesh_folder)
        self._tip_offset = pose(rng.normal(0, tip_error, 3))
        self._chain, link = [], tip
        while (joint := self._above.get(link)) is not None:
            self._chain.insert(0, joint)
            link = joint.find("parent").get("link")

    def frames(self, postures):
        """(postures, joints + 1, 4, 4): each joint's child link, and then the tip."""
        columns = iter(np.transpose(postures))
        here, found = np.tile(np.eye(4), (len(postures), 1, 1)), []
        for joint in self._chain:
            here = here @ self._origins[joint.get("name")]
            if joint.get("type") != "fixed":
                here = here @ _moves(joint, next(columns))
                found.append(here)
        return np.stack([*found, here @ self._tip_offset], axis=1)

    def tips(self, postures):
        """(postures, 3), with each joint in the middle of its play."""
        return self.frames(postures)[:, -1, :3, 3]

    def anywhere(self, count, rng, share=1.0):
        """Random postures in that share of each joint's range, and within one turn."""
        return self.spanning(rng.uniform(-share, share, (count, len(self.lower))))

    def spanning(self, shares):
        """Postures for numbers from -1 to 1."""
        half = np.minimum((self.upper - self.lower) / 2, np.pi)
        return (self.lower + self.upper) / 2 + shares * half

    def encoded(self, readings):
        return np.round(readings / self.step) * self.step if self.step else readings

    def tip_errors(self, body, rigid_fit=False):
        """The model's hand against the true tip, at 1,000 postures all over its range."""
        postures = body.arm.random_postures(1000, np.random.default_rng(99))
        modelled, true = body.hand_position(postures), self.tips(postures)
        if rigid_fit:
            return rigid_fit_errors(modelled, true)
        return np.linalg.norm(modelled - true, axis=1)


def _text(urdf):
    return urdf if str(urdf).lstrip().startswith("<") else Path(urdf).read_bytes()


def _moves(joint, amounts):
    axis, moves = numbers(joint.find("axis"), "xyz", "1 0 0"), np.zeros((len(amounts), 4, 4))
    moves[:], vectors = np.eye(4), np.outer(amounts, axis / np.linalg.norm(axis))
    if joint.get("type") == "prismatic":
        moves[:, :3, 3] = vectors
    else:
        moves[:, :3, :3] = Rotation.from_rotvec(vectors).as_matrix()
    return moves


def _misplace(joint, error, sign, zero):
    """Rewrites the joint's XML, and returns its stops as readings."""
    place = origin(joint) @ error @ _moves(joint, [zero])[0]
    axis = sign * numbers(joint.find("axis"), "xyz", "1 0 0")
    for old in [*joint.findall("origin"), *joint.findall("axis")]:
        joint.remove(old)
    rpy = Rotation.from_matrix(place[:3, :3]).as_euler("xyz")
    ElementTree.SubElement(joint, "origin", xyz=_words(place[:3, 3]), rpy=_words(rpy))
    ElementTree.SubElement(joint, "axis", xyz=_words(axis))
    if joint.get("type") == "continuous":
        return -np.pi, np.pi
    return sorted(sign * (float(joint.find("limit").get(end)) - zero) for end in ("lower", "upper"))


def _words(values):
    return " ".join(map(str, values))
