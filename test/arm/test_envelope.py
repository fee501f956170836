"""The envelope holds the hand at any turn of the last joint, and at any opening."""

import numpy as np
import pytest
from scipy.spatial import Delaunay

from support.arms import public_arm
from sure_reach.arm.envelope import with_envelope
from sure_reach.arm.hull_trees import leaves_of
from sure_reach.arm.poses import motions, moved
from sure_reach.arm.side_joints import gripper_of, poses_in_segments


@pytest.mark.parametrize("name", ["panda", "so101"])
def test_turned_meshes_stay_within_the_hulls_and_the_spheres(name):
    arm, rng = public_arm(name), np.random.default_rng(0)
    swept, gripper, last = with_envelope(arm), gripper_of(arm), len(arm.joints)
    points = []
    for grip in rng.uniform(gripper.lower, gripper.upper, 12):
        poses = poses_in_segments(arm, dict.fromkeys(gripper.joints, grip))
        (turn,) = motions(arm.joints[-1].axis, rng.uniform(-np.pi, np.pi, 1), False)
        for link, at in zip(arm.links, poses, strict=True):
            shapes = link.collisions if link.segment == last else ()
            points += [moved(rng.choice(shape.vertices, 100), turn @ at) for shape in shapes]
    points = np.vstack(points)
    rigid = [at for at, link in enumerate(swept.links) if link.segment == last and link.rigid]
    hulls = [
        Delaunay(moved(leaf.corners, swept.links[at].pose_in_segment))
        for at in rigid
        for leaf in (leaves_of(swept.links[at].hulls) if swept.links[at].hulls else ())
    ]
    assert np.any([hull.find_simplex(points, tol=1e-6) >= 0 for hull in hulls], axis=0).all()
    own = np.isin(swept.spheres.links, rigid)
    distances = np.linalg.norm(points[:, None] - swept.spheres.centres[own], axis=2)
    assert (distances <= swept.spheres.radii[own]).any(axis=1).all()
    heights = np.concatenate([hull.points for hull in hulls]) @ arm.joints[-1].axis
    assert np.ptp(heights) < np.ptp(points @ arm.joints[-1].axis) + 0.01
