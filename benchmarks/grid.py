"""The published model, and the grid planner on the bundled arm.

Babbling is timed per step against the dense float64 twin of the tests. The paper's experiments run
at full size on every core. Starts and targets are uniform random postures and their hands.

Each disc, 3 to 10 cm in radius, stands on a link halfway along the path that was planned without
it. The disc's and the lock's rows are whole reaches in PyBullet, and a second PyBullet world judges
contact in each cycle. Where a reach fails, a flood on a 2° lattice with closed-form geometry and
5 mm of room decides whether a way existed. The best second movement is the least distance between
the two closed-form goal curves, sampled every 0.1° of the wrist.

The networks' rows count the plans whose `search` is `networks`, so that RRT-Connect had no part.
Their discs are 3 to 6 cm in radius, and stand at the hand's place halfway or on a link there. Only
cases in which the flood finds a way count. The same cases are planned again with the links zeroed.
"""

import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.table import Row, skipped
from support import dense, planar
from support.truth import Truth
from sure_reach import bundled
from sure_reach.api.reaching import reach
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.body.kinematic_arm import KinematicArm, babbling_commands
from sure_reach.experiments.reaching.controller import paper_codes
from sure_reach.experiments.reaching.protocol import paper_protocol
from sure_reach.experiments.reaching.run import reproduce
from sure_reach.planners.choice import model_for, planner_of
from sure_reach.planners.grid.constants import paper_constants
from sure_reach.planners.grid.training import train
from sure_reach.planners.pipeline import PREFERRED_ROOM
from sure_reach.task.failure import ReachError
from sure_reach.task.shapes import Cylinder
from sure_reach.task.targets import HandTarget
from sure_reach.task.task import Task
from sure_reach.task.terms import LockedJoint, NextTarget

SEED = 2007
ON_TARGET = 1e-3  # metres
STILL = 1e-4  # radians
ACCEPTED = {
    "within_3cm_percent": (89, 100),
    "steps_mean": (42, 52),
    "miss_error_cm": (0, 14),
    "end_posture_difference_deg": (23, 45),
    "efficiency_deg": (13, 35),
    "efficiency_t": (4.78, np.inf),
}


class Trials:
    """Plans on the bundled arm, timed from the target to the path."""

    def __init__(self, body: Body, count: int) -> None:
        self.body, self.count, self.rng = body, count, np.random.default_rng(SEED)
        self.model = model_for(body, "grid", SEED)
        self.planner = planner_of(self.model, PREFERRED_ROOM)
        links = {"transitions_data": 0 * self.model.weights["transitions_data"]}
        self.zeroed = planner_of(
            replace(self.model, weights={**self.model.weights, **links}), PREFERRED_ROOM
        )
        self.seconds = 0.0
        self.planner.warm_up()

    def postures(self, count: int) -> np.ndarray:
        return self.body.arm.random_postures(count, self.rng)

    def path(self, start: np.ndarray, goal: np.ndarray, *terms: object) -> np.ndarray | None:
        """To the hand of the posture `goal`. None unless it gets there."""
        began = time.perf_counter()
        try:
            goals = self.planner.recall(target_of(goal))
            path = self.planner.plan(start, goals, Task.of(self.body.arm, start, terms)).path
        except ReachError:
            return None
        self.seconds = time.perf_counter() - began
        miss = np.linalg.norm(dense.planar_hand(path[-1]) - dense.planar_hand(goal))
        return path if miss < ON_TARGET else None

    def by_networks(self, start: np.ndarray, goal: np.ndarray, *terms: object) -> list[bool]:
        """Whether the networks alone find the way: as learned, and with their links zeroed."""
        task, searches = Task.of(self.body.arm, start, terms), []
        for planner in (self.planner, self.zeroed):
            try:
                searches.append(planner.plan(start, planner.recall(target_of(goal)), task).search)
            except ReachError:
                searches.append(None)
        return [search == "networks" for search in searches]

    def movement(self, start: np.ndarray, goal: np.ndarray, *terms: object) -> np.ndarray | None:
        """The same for the postures of a simulated reach."""
        movement = reach(self.model, target_of(goal), terms, start=start)
        miss = np.linalg.norm(dense.planar_hand(movement.postures[-1]) - dense.planar_hand(goal))
        return movement.postures if movement.state == "reached" and miss < ON_TARGET else None


def target_of(posture: np.ndarray) -> HandTarget:
    return HandTarget([*dense.planar_hand(posture), 0.0])


def run(quick: bool) -> list[Row]:
    body = Body.as_described(read_arm(bundled.URDF, bundled.TIP))
    trials = Trials(body, 40 if quick else 300)
    return [
        babbling(body, 10 if quick else 100),
        *([skipped("`reproduce reaching`", "a quick run")] if quick else paper()),
        *ordinary(trials),
        *discs(trials),
        locks(trials),
        second_movements(trials),
        networks_round_discs(trials, at_the_hand=True),
        networks_round_discs(trials, at_the_hand=False),
    ]


def babbling(body: Body, twin_steps: int) -> Row:
    arm, constants, rng = KinematicArm.of(body), paper_constants(), np.random.default_rng(SEED)
    postures, hands = paper_codes(arm, constants, paper_protocol())
    began = time.perf_counter()
    train(arm, postures, hands, constants, rng)
    seconds = time.perf_counter() - began
    twin = dense.DenseLearner(len(arm.gains) * 2, postures.size, hands.size, constants)
    posture_centres, hand_centres = postures.centres(), hands.centres()
    posture, later, times = np.zeros(3), np.zeros(postures.size), []
    for step, command in enumerate(babbling_commands(6, twin_steps, 0.3, 8, rng)):
        began = time.perf_counter()
        posture = dense.arm_step(posture, command, arm.gains, planar.LOWER, planar.UPPER)
        earlier, later = later, dense.population(posture_centres, postures.spacing, posture)
        hand = dense.population(hand_centres, hands.spacing, dense.planar_hand(posture))
        twin.learn(step, command, earlier, later, hand)
        times.append(time.perf_counter() - began)
    ratio = np.median(times) * constants.babbling_steps / seconds
    measured = f"{ratio:,.0f} times as fast; {seconds:.2f} s for a million steps"
    return Row("Babbling, against the dense twin", measured, "5,000 times", ratio >= 5000)


def paper() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        reproduce(Path(folder), SEED, -1)
        seconds = time.perf_counter() - began
        results = json.loads((Path(folder) / "results.json").read_bytes())
    rows = [Row("`reproduce reaching`", f"{seconds:.0f} s", "under 120 s", seconds < 120)]
    for key, (low, high) in ACCEPTED.items():
        accepted = f"{low} to {high}" if high < np.inf else f"above {low}"
        rows.append(Row(f"`{key}`", f"{results[key]:.3g}", accepted, low <= results[key] <= high))
    for name in ("via_posture", "transition", "duration"):
        chance, (weakest, *_, strongest) = results[f"{name}_p"], results[f"{name}_by_alpha"]
        measured = f"{results[f'{name}_f']:.3g}, p = {chance:.1g}"
        holds = chance < 0.001 and strongest > weakest
        rows.append(Row(f"`{name}_f`", measured, "p < 0.001, rising with α", holds))
    return rows


def timing(what: str, seconds: list[float]) -> Row:
    median, slow = 1000 * np.percentile(seconds, [50, 99])
    measured = f"median {median:.1f} ms, 99th percentile {slow:.1f} ms"
    return Row(f"Grid planner, target to path, {what}", measured, "median 10 ms", median <= 10)


def ordinary(trials: Trials) -> list[Row]:
    seconds, lengths, alone = [], [], []
    for _ in range(trials.count):
        start, goal = trials.postures(2)
        path, curve = trials.path(start, goal), planar.goal_curve(dense.planar_hand(goal))
        seconds.append(trials.seconds)
        lengths.append([planar.length_of(path), cdist([start], [goal, *curve]).min()])
        alone.append(trials.by_networks(start, goal))
    (ours, least), (learned, zeroed) = np.transpose(lengths), np.transpose(alone)
    ratios = (ours / least)[learned]
    measured = (
        f"{learned.sum()} of {trials.count}, and {zeroed.sum()} with zeroed links; "
        f"{ratios.mean():.3f} times the shortest, at most {ratios.max():.3f}"
    )
    met = learned.mean() >= 0.99 and not zeroed.any() and ratios.mean() <= 1.1
    return [
        timing("in free space", seconds),
        Row("The networks alone, in free space", measured, "within 10% of the shortest", met),
    ]


def disc_in_the_way(
    trials: Trials, largest: float = 0.1, at_the_hand: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """A start and a goal posture that are both free, and the disc's centre and radius."""
    while True:
        start, goal = trials.postures(2)
        halfway = (start + trials.path(start, goal)[-1]) / 2
        along = (
            sum(planar.LENGTHS) if at_the_hand else trials.rng.uniform(0.15, sum(planar.LENGTHS))
        )
        lengths = (along - np.cumsum([0, *planar.LENGTHS[:-1]])).clip(0, planar.LENGTHS)
        centre, radius = dense.planar_hand(halfway, lengths), trials.rng.uniform(0.03, largest)
        if planar.disc_clearance(np.array([start, goal]).T, centre, radius).min() > 0.005:
            return start, goal, centre, radius


def discs(trials: Trials) -> list[Row]:
    truth, seconds, rooms, missed, impossible = Truth(bundled.URDF, bundled.TIP), [], [], 0, 0
    while len(rooms) + missed < trials.count:
        start, goal, centre, radius = disc_in_the_way(trials)
        disc = Cylinder([*centre, 0.0], radius, 0.3)
        is_planned = trials.path(start, goal, disc) is not None
        if is_planned and (postures := trials.movement(start, goal, disc)) is not None:
            seconds.append(trials.seconds)
            near = postures[planar.disc_clearance(postures.T, centre, radius) < 0.025]
            gaps = [truth.obstacle_clearance(posture, [disc], base=False) for posture in near]
            rooms.append(min(gaps, default=0.025))
        elif planar.way_exists(start, dense.planar_hand(goal), [(centre, radius)]):
            missed += 1
        else:
            impossible += 1
    contacts = int(np.sum(np.array(rooms) <= 0))
    measured = (
        f"{len(rooms)} of {trials.count} reached, {contacts} with contact, median room "
        f"{1000 * np.median(rooms):.0f} mm; {impossible} more had no way"
    )
    met = len(rooms) >= 0.99 * trials.count and contacts == 0
    return [
        Row("Bundled arm, a disc in the way", measured, "99%, no contact", met),
        timing("round a disc", seconds),
    ]


def networks_round_discs(trials: Trials, at_the_hand: bool) -> Row:
    alone = []
    while len(alone) < trials.count:
        start, goal, centre, radius = disc_in_the_way(trials, 0.06, at_the_hand)
        if planar.way_exists(start, dense.planar_hand(goal), [(centre, radius)]):
            alone.append(trials.by_networks(start, goal, Cylinder([*centre, 0.0], radius, 0.3)))
    learned, zeroed = np.sum(alone, axis=0)
    return Row(
        f"The networks alone, a disc {'at the hand' if at_the_hand else 'on a link'}",
        f"{learned} of {trials.count}, and {zeroed} with zeroed links",
        "90%, and none",
        learned >= 0.9 * trials.count and zeroed == 0,
    )


def locks(trials: Trials) -> Row:
    reached = moved = 0
    for trial in range(trials.count):
        (start, goal), joint = trials.postures(2), trial % 3
        goal[joint] = start[joint]
        path = trials.movement(start, goal, LockedJoint(trials.body.arm.joint_names[joint]))
        if path is not None:
            reached, moved = reached + 1, moved + int(np.ptp(path[:, joint]) > STILL)
    measured = f"{reached} of {trials.count} reached, and it moved in {moved}"
    met = reached >= 0.99 * trials.count and moved == 0
    return Row("Bundled arm, one joint locked", measured, "99%, and that joint still", met)


def second_movements(trials: Trials) -> Row:
    lengths = []
    for _ in range(trials.count):
        start, via, last = trials.postures(3)
        ends = [trials.path(start, via, NextTarget(target_of(last), own))[-1] for own in (0, 1)]
        curves = [[goal, *planar.goal_curve(dense.planar_hand(goal))] for goal in (via, last)]
        seconds = [planar.length_of(trials.path(end, last)) for end in ends]
        lengths.append([*seconds, cdist(*curves).min()])
    plain, ours, best = np.mean(lengths, axis=0)
    share = (plain - ours) / (plain - best)
    measured = f"{1 - ours / plain:.1%} shorter, {share:.0%} of brute force's gain"
    return Row("Bundled arm, the second movement", measured, "80% of that gain", share >= 0.8)
