"""Hulls behind the spheres, side joints, mimics and held objects, judged by PyBullet."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from support import block_arm, sphere_arm
from support.block_arm import HAND, TIP, TRAVELS
from support.sphere_truth import distances_to
from sure_reach.errors import SureReachError
from sure_reach.geometry.collision.checker import ROUNDING, CollisionChecker
from sure_reach.task.shapes import Box, Cloud, Cylinder, Mesh, Sphere

FAR = 0.05
PROUD = 0.0015  # the most by which the fork's hulls may stand out
JUDGE = 1e-4  # PyBullet's own error
TURN = Rotation.from_rotvec([0.3, -0.9, 0.4]).as_quat()
HELD = {
    "nothing": [],
    "box": [Box([0.02, 0, 0.05], [0.03, 0.25, 0.06], TURN, "plank")],
    "two": [Cylinder([0, 0.02, 0.06], 0.04, 0.16, TURN, "can"), Sphere([0.1, 0, 0], 0.03, "ball")],
}
UPRIGHT, UP = np.zeros(5), np.eye(3)[2]
AWAY = {"slide": 0.04, "pinch": 0.5, "other_pan": 0.0, "other_lift": 1.0, "other_elbow": 0.0}


def standing(positions):
    return {name: (value, value) for name, value in positions.items()}


def widened(checker, metres):
    return checker.changed(margins=checker.world.margins + metres)


def true_clearance(truth, posture, obstacles, sides, held=False):
    solids = truth._place(posture, sides)
    moving = [s for link, own in solids.items() for s in own if link[:4] not in ("base", "othe")]
    around = truth._distance(moving, [truth._obstacle(item) for item in obstacles], FAR)
    return min(around, truth.self_clearance(posture, block_arm.pairs(held), sides, FAR))


def situation(rng, held, count=8):
    sides = {name: rng.uniform(*travel) for name, travel in TRAVELS.items()}
    obstacles = sphere_arm.clutter(rng, count)
    checker = CollisionChecker(block_arm.body(), obstacles).given(standing(sides), held)
    return sides, obstacles, checker


@pytest.mark.parametrize("held", HELD)
def test_clearances_are_those_of_the_real_shapes(held):
    rng, truth, found, expected = np.random.default_rng(0), block_arm.truth(HELD[held]), [], []
    for _ in range(6):
        sides, obstacles, checker = situation(rng, HELD[held])
        postures = checker.body.arm.random_postures(70, rng)
        found += list(checker.clearance(postures, FAR))
        expected += [true_clearance(truth, at, obstacles, sides, HELD[held]) for at in postures]
        assert ((checker.clearance(postures, ROUNDING) > 0) == (np.array(found[-70:]) > 0)).all()
    found, expected = np.array(found), np.array(expected)
    free = expected > 0
    assert 0.2 < free.mean() < 0.9
    assert (found[~free] < JUDGE).all()
    assert (found[free] < expected[free] + JUDGE).all()
    assert (found[free] > expected[free] - PROUD).all()
    assert np.median(np.abs(found - expected)[free]) < 3e-4


def test_depth_shrinks_towards_the_surface():
    body, rng = block_arm.body(), np.random.default_rng(1)
    depths = np.array([0.012, 0.004, 0.002, 5e-4, 1e-4, -1e-4, -0.002])
    for height in rng.uniform(0.54, 0.68, 5):
        # The forearm's face is at x = 0.015.
        balls = [Box([0.025 - depth, 0, height], [0.02, 0.05, 0.02]) for depth in depths]
        found = [CollisionChecker(body, [ball]).obstacle_clearance(UPRIGHT)[0] for ball in balls]
        assert found[1:] == pytest.approx(-depths[1:], abs=3e-5)
        assert found[0] < -0.005


@pytest.mark.parametrize("held", HELD)
def test_a_movement_is_proven_clear_between_samples(held):
    """The margin is set to just under, and just over, the least clearance along the movement."""
    rng, truth, blamed = np.random.default_rng(2), block_arm.truth(HELD[held]), []
    while len(blamed) < 25:
        sides, obstacles, checker = situation(rng, HELD[held], 14)
        start = checker.body.arm.random_postures(1, rng)[0]
        end = start + rng.normal(0, 0.6, 5) * (rng.random(5) < 0.6)
        coarse = np.linspace(start, end, 201)
        gaps = checker.clearance(coarse, FAR)  # only to find the spot
        worst = gaps.argmin()
        if not 0.003 < gaps[worst] < gaps[0] - 0.001 or worst == 200:
            continue
        fine = np.linspace(coarse[worst - 1], coarse[worst + 1], 200)
        gaps = checker.clearance(fine, FAR)
        least = true_clearance(truth, fine[gaps.argmin()], obstacles, sides, HELD[held])
        wider = widened(checker, gaps.min() - 1e-4), widened(checker, least + JUDGE)
        assert [each.is_clear([start, end]) for each in wider] == [True, False]
        blamed.append(wider[1].contact(fine[gaps.argmin()]).split()[0])
    assert {item.name for item in HELD[held]} & set(blamed) or held == "nothing"


@pytest.mark.parametrize("link", ["piston", "jaw_tip", "fork", TIP])
def test_a_speck_on_a_corners_way_is_found(link):
    rng, body = np.random.default_rng(3), block_arm.body()
    corner = {
        "piston": [0.01, 0.01, 0.2],
        "jaw_tip": [0.005, -0.005, 0.06],
        "fork": [0.02, 0.07, 0.3],
        TIP: [0.2, 0.01, 0.01],
    }[link]
    rod, truth, found = [Box([0.1, 0, 0], [0.2, 0.02, 0.02])], block_arm.truth(), 0
    free = CollisionChecker(body).given(standing(AWAY), rod)
    for _ in range(150):
        middle, step = body.arm.random_postures(1, rng)[0] / 2, rng.normal(0, 0.4, 5)
        path = [middle - rng.random() * step, middle + rng.random() * step]
        speck = Sphere((truth.link_poses(middle, AWAY)[link] @ [*corner, 1])[:3], 1e-5)
        if free.is_clear(path):
            found += 1
            assert not free.given(added=[speck]).is_clear(path)
    assert found > 50


@pytest.mark.parametrize("width", [0.003, 0.2, 1.0])
def test_spans_hold_every_position_within_them(width):
    rng, truth, body = np.random.default_rng(4), block_arm.truth(), block_arm.body()
    for _ in range(5):
        obstacles, spans = sphere_arm.clutter(rng, 12), {}
        for name, (lower, upper) in TRAVELS.items():
            low = lower + rng.random() * (1 - width) * (upper - lower)
            spans[name] = (low, low + width * (upper - lower))
        checker = CollisionChecker(body, obstacles).given(spans if width < 1 else None)
        postures = body.arm.random_postures(200, rng)
        found = checker.clearance(postures, FAR)
        near = np.flatnonzero((found > 0) & (found < 0.03))[:6]
        for index, _ in product(near, range(8)):
            sides = {
                name: np.clip(rng.normal(np.mean(at), np.ptp(at)), *at)
                for name, at in spans.items()
            }
            assert found[index] < true_clearance(truth, postures[index], obstacles, sides) + JUDGE
        assert len(near) > 2


def test_the_gap_between_half_open_fingers_is_usable():
    """The slider's inner face is at y = 0.001 + slide."""
    body, height = block_arm.body(), block_arm.truth().hand_position(UPRIGHT)[2]
    checker = CollisionChecker(body, [Box([0, 0.005, height], [0.1, 0.02, 0.01], name="the cube")])
    half_open = checker.given({"slide": (0.018, 0.03), "pinch": (0.1, 0.9)})
    assert half_open.obstacle_clearance(UPRIGHT)[0] == pytest.approx(0.004, abs=5e-5)
    assert checker.given({"pinch": (0.1, 0.9)}).contact(UPRIGHT) == (
        "slider touches the cube somewhere on the travel of slide, whose position is unknown"
    )


def test_a_second_arm_is_where_it_is_said_to_be_or_anywhere():
    checker, reaching = CollisionChecker(block_arm.body()), [0, 0.9, 0.4, 0, 0]
    assert "other_" in checker.contact(reaching)
    assert checker.contact(UPRIGHT) is None
    assert checker.given(standing(AWAY | {"other_pan": 1.5})).contact([0, 0.6, 0.4, 0, 0]) is None


@pytest.mark.parametrize("spans", [{"lift": (0, 0)}, {"curl": (0, 0)}, {"slide": (0, np.nan)}])
def test_bad_spans_are_refused(spans):
    with pytest.raises(SureReachError, match="side joint"):
        CollisionChecker(block_arm.body()).given(spans)


def test_only_the_hand_and_what_it_holds_may_touch():
    hand = block_arm.truth().hand_position(UPRIGHT)
    table = [Box(hand + at * UP, [0.3, 0.3, 0.02], name="table") for at in (-0.05, 0.1)]
    post = Sphere([0, 0, 0.6], 0.03, "post")
    checker = CollisionChecker(block_arm.body(), [*table, post]).given(standing(AWAY))
    assert checker.given(may_touch=["table", "post"]).contact(UPRIGHT) == "forearm touches post"
    checker = checker.given(without=["post"], held=[Sphere([0, 0, 0.1], 0.04, "egg")])
    assert checker.obstacles == table
    assert checker.contact(UPRIGHT) == "egg touches table"
    assert checker.given(held=[]).contact(UPRIGHT).split()[0] in HAND
    checker = checker.given(may_touch=["table"])
    assert checker.is_clear([UPRIGHT, np.eye(5)[0]])
    assert checker.given(added=[post]).contact(UPRIGHT) == "forearm touches post"
    assert checker.given(added=[post]).given(added=[]).contact(UPRIGHT) is None
    assert checker.given(without=[]).contact(UPRIGHT) == "forearm touches post"


def test_a_held_mesh_stays_hollow_and_a_held_cloud_is_its_hull():
    hand, triangles = (
        block_arm.truth().hand_position(UPRIGHT),
        block_arm.triangles_of(block_arm.FORK),
    )
    checker = CollisionChecker(block_arm.body(), [Sphere(hand + 0.25 * UP, 0.04, "ball")])
    fork = Mesh(triangles=triangles, position=[0, 0, 0], name="fork")
    assert 0.01 - PROUD < checker.given(held=[fork]).obstacle_clearance(UPRIGHT)[0] < 0.01
    cloud = Cloud(triangles.reshape(-1, 3), 0.005, name="scan")
    assert checker.given(held=[fork, cloud]).contact(UPRIGHT) == "scan touches ball"


def test_sweep_covers_held_objects_and_mimics():
    rng, body = np.random.default_rng(5), block_arm.body()
    walls = [Box([0, 0, -1.5], [9, 9, 0.1]), Box([1.6, 0, 0], [0.1, 9, 9])]
    checker = CollisionChecker(body, walls).given(held=[Box([0.2, 0, 0.2], [0.4, 0.02, 0.02])])
    postures = body.arm.random_postures(2000, rng)
    steps = 0.02 * np.eye(5)[rng.integers(5, size=2000)]
    change = checker.obstacle_clearance(postures + steps) - checker.obstacle_clearance(postures)
    assert 0.5 < (np.abs(change) / (steps @ checker.sweep)).max() < 1.001


def test_hulls_droop_with_the_arm():
    """A held box's corners, lowered by NumPy, against a floor."""
    rng, body = np.random.default_rng(6), block_arm.body()
    body = replace(body, chain=body.chain._replace(droop=np.array([0.05, -0.01, 0.03])))
    held, wall = (
        Box([0, 0, 0.15], [0.1, 0.1, 0.1]),
        Box([0, 0, 1.5], [9, 9, 0.1], [0.06, 0.08, 0, 0.99**0.5]),
    )
    checker = CollisionChecker(body, [wall]).given(held=[held])
    postures = body.arm.random_postures(100, rng) / 8
    corners = np.array([[*(held.position + at), 1] for at in product([-0.05, 0.05], repeat=3)])
    points = corners @ (body.segment_poses(postures)[:, -1] @ body.chain.hand).swapaxes(1, 2)
    expected = distances_to(wall, sphere_arm.lowered(body, points[..., :3])).min(axis=1)
    assert expected - checker.obstacle_clearance(postures) == pytest.approx(4e-4, abs=4e-4)


def test_a_proof_covers_the_sag_and_the_droop_of_hulls():
    rng, body, judged = np.random.default_rng(7), block_arm.body(), 0
    chain = body.chain._replace(
        gains=np.array([1.02, -0.98, 1.0, 1.1, 0.97]),
        compliances=np.array([0, 0.004, 0.01, 0.05, 0]),
        masses=np.ones(5),
        mass_centres=np.tile([0.02, 0, 0.1], (5, 1)),
        droop=np.array([0.05, -0.01, 0.03]),
    )
    worn = CollisionChecker(replace(body, chain=chain)).given(standing(AWAY), HELD["box"])
    while judged < 40:
        checker, start = worn.given(added=sphere_arm.clutter(rng, 14)), rng.uniform(-2, 2, 5)
        ends = [start, start + rng.normal(0, 0.5, 5) * (rng.random(5) < 0.6)]
        gaps = checker.clearance(np.linspace(*ends, 2000), FAR)
        if 0.003 < (least := gaps.min()) < gaps[0] - 0.002:
            judged += 1
            assert widened(checker, least - 5e-4).is_clear(ends)
            assert not widened(checker, 1.02 * least + 1e-5).is_clear(ends)


def test_a_mimic_follows_its_leaders_learned_zero_and_gain():
    rng, body, truth = np.random.default_rng(8), block_arm.body(), block_arm.truth()
    origins, gains = body.chain.origins.copy(), np.array([1, -1.1, 1, 1, 1])
    origins[1, :3, :3] = Rotation.from_rotvec([0, 0.3, 0]).as_matrix()
    body = replace(body, chain=body.chain._replace(origins=origins, gains=gains))
    for lift in rng.uniform(0, 1.5, 5):
        above = truth.link_poses([0, lift, 0, 0, 0])["piston"] @ [0, 0, 0.215, 1]
        checker = CollisionChecker(body, [Sphere(above[:3], 0.01)])
        reading = [0, (lift - 0.3) / -1.1, 0, 0, 0]
        assert checker.obstacle_clearance(reading)[0] == pytest.approx(0.005, abs=JUDGE)


@pytest.mark.parametrize("count", [0, 1, 2, 3, 6])
def test_flat_and_empty_things_can_be_held(count):
    points = np.array([[0, 0, 1], [0, 1, 0], [0, -1, 0]] * 2)[:count] / 10
    above = block_arm.truth().hand_position(UPRIGHT) + 0.12 * UP
    checker = CollisionChecker(block_arm.body(), [Sphere(above, 0.01)])
    (found,) = checker.given(held=[Cloud(points, 0.004)]).obstacle_clearance(UPRIGHT, 0.02)
    assert found == pytest.approx(0.006 if count else 0.02, abs=2e-4)
    if count >= 3:
        sheet = Mesh(triangles=points.reshape(-1, 3, 3))
        assert checker.given(held=[sheet]).clearance(UPRIGHT)[0] == pytest.approx(0.01, abs=3e-4)
