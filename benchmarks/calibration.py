"""How good a calibration is on physical arms and with cheap means, and whether it knows that.

A physical arm is learned from its training rows and judged on its test rows. A tracker's error is
the mean distance from what it measured, its own noise included. That of touches is the mean
distance of a spot's rows from their mean, in spots that were not learned from. The ratio is that
error over `expected_error` at the same postures. Touches cannot show an error that all rows of a
spot share, as of the first joint's zero or the scale, so their ratio has only an upper target.
SURE_REACH_RECORDINGS may name a folder of further sets, each a folder with arm.urdf, train.csv,
test.csv, and options.json for the `tip` and the options of `sr.learn`.

A simulated arm is made from the URDF's XML by the tests' own code. Each joint is 1° about, and 1 mm
along, each axis off. The SO-101 also has 0.7° of backlash and 4,096 steps to a turn. It touches
with 0.1 mm of play, or moves before the camera for two minutes. Zeros that are set by eye are 3°
further off. All of these are standard deviations, but for the backlash. Errors are means over 1,000
postures in the whole range, and a row gives their mean and their worst over 16 seeds. The ratio is
that of the means, and an error counts as covered if that is 1.3 or less.

The numbered cases are recordings that invite a wrong model, seen with 1 mm of noise. In the fourth,
each path must pass a ball that lies on the hand's straight way, and PyBullet judges it on the true
arm's meshes, for four seeds. To show that this can fail, the same is planned with a model that was
wrongly told that the last zero is right.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

import sure_reach as sr
from benchmarks.table import Row, skipped
from support.arms import pair_names, source
from support.dents import touch_dents
from support.recorded_arms import RecordedArm, as_tracked
from support.sphere_truth import dense
from support.tag_camera import TagCamera
from support.true_arm import DEGREE, SERVO_STEP, TrueArm, pose
from sure_reach.body.body import Body
from sure_reach.calibration.recording import Touches
from sure_reach.errors import NeedsOptions

_TIMID, _BOLD = 0.4, 1.3  # measured over expected error
_SHARED = {  # the folder, the tip, and the target in millimetres with its digits
    "UR5": ("ur5", "tool", "0.096"),
    "WAM": ("wam", "tool", "2.86"),
    "Panda": ("panda_touches", "ball_link", "0.22"),
}
_PAST_A_STOP = 0.5 * DEGREE  # what a learned zero may be off
_COVERED = f"a ratio of {_BOLD} or less"


def run(quick):
    if not (folder := os.environ.get("SURE_REACH_DATA")):
        return [skipped("Calibration", "SURE_REACH_DATA is unset")]
    arms, seeds = Path(folder, "arms"), range(2 if quick else 16)
    real = {
        name: RecordedArm.read(Path(folder, "recordings", own), tip=tip)
        for name, (own, tip, _) in _SHARED.items()
    }
    bodies = {name: recorded.learned() for name, recorded in real.items()}
    return [
        *(_accuracy_row(name, real[name], body) for name, body in bodies.items()),
        _few_rows_row(real["UR5"], seeds),
        *(_ratio_row(name, real[name], body) for name, body in bodies.items()),
        *further_rows(),
        *_touch_rows(seeds),
        *_tag_rows(seeds),
        _one_way_row(seeds),
        *(_scale_row(arms / "ur5/ur5_robot.urdf", scale, seeds) for scale in (1.03, 1.05)),
        _base_frame_row(arms / "ur5/ur5_robot.urdf", real["UR5"]),
        *_last_zero_rows(seeds[:4]),
        _old_urdf_row(arms / "so101/so101_old_calib.urdf", seeds),
        _wrap_row(seeds),
        _margin_row(real["WAM"], bodies["WAM"]),
        _ratio_row("7. UR5", real["UR5"], bodies["UR5"]),
    ]


def further_rows():
    if not (folder := os.environ.get("SURE_REACH_RECORDINGS")):
        return [skipped("Further physical arms", "SURE_REACH_RECORDINGS is unset")]
    rows = []
    for path in sorted(Path(folder).glob("*/train.csv")):
        try:
            recorded = RecordedArm.read(path.parent)
            rows.append(_ratio_row(path.parent.name, recorded, recorded.learned()))
        except sr.SureReachError as error:
            rows.append(Row(path.parent.name, f"refused: {error}"))
    return rows


def _accuracy_row(name, recorded, body):
    """A target is met to its own digits."""
    error, target = recorded.errors(body)[0].mean() * 1e3, _SHARED[name][2]
    met = round(error, len(target.partition(".")[2])) <= float(target)
    return Row(_described(name, recorded), f"{error:.3f} mm", f"{target} mm", met)


def _described(name, recorded):
    kind = "touches" if isinstance(recorded.train, Touches) else "rows"
    return f"{name}, {len(recorded.train.postures):,} {kind}"


def _ratio_row(name, recorded, body):
    errors = np.array(recorded.errors(body)) * 1e3
    measured, expected = errors.mean(axis=1)
    ratio, least = measured / expected, 0 if isinstance(recorded.test, Touches) else _TIMID
    return Row(
        f"{_described(name, recorded)}: measured over expected",
        f"{ratio:.2f} ({measured:.3f} over {expected:.3f} mm); "
        f"the worst of {errors.shape[1]} is {errors[0].max():.2f} mm",
        f"{least} to {_BOLD}" if least else f"{_BOLD} or less",
        least <= ratio <= _BOLD,
    )


def _few_rows_row(recorded, seeds):
    trials = [recorded.errors(recorded.with_rows(40, seed).learned()) for seed in seeds]
    errors, expected = np.mean(trials, axis=2).T
    return Row("UR5, 40 random rows", _against(errors, expected), "0.2 mm", errors.max() <= 2e-4)


def _millimetres(errors):
    return f"{np.mean(errors) * 1e3:.2f} mm, at worst {np.max(errors) * 1e3:.2f}"


def _against(errors, expected):
    ratios = f"{errors.mean() / expected.mean():.2f}, at worst {(errors / expected).max():.2f}"
    return f"{_millimetres(errors)}; the ratio is {ratios}"


def _is_covered(errors, expected):
    return errors.mean() <= _BOLD * expected.mean()


def _learned(arm, recording, **options):
    return sr.learn(arm, recording, planner="tree", **options).body


def _bare(urdf, tip):
    return sr.load_arm(urdf, tip, collisions=False)


def _so101(seed, zeros=None):
    return TrueArm(*source("so101"), seed, zeros=zeros, backlash=0.7 * DEGREE, step=SERVO_STEP)


def _tracker(truth, marker, **changes):
    """Of a point at `marker` in the tip's frame."""
    return TagCamera(truth, pose(marker), **{"noise": 1e-3, "orientations": False, **changes})


def _touch_rows(seeds):
    arm = _bare(*source("so101"))

    def touched(truths):
        return [(truth, touch_dents(truth, count=60, dents=4)[0]) for truth in truths]

    def by_eye(seed):
        zeros = np.random.default_rng([seed, 4]).normal(0, 3 * DEGREE, len(arm.joints))
        return _so101(seed, dict(zip(arm.joint_names, zeros, strict=True)))

    plain, rough = touched(map(_so101, seeds)), touched(map(by_eye, seeds))
    return [
        *_dent_rows("Simulated SO-101, 60 touches in 4 dents", arm, plain),
        *_dent_rows("The same with zeros set by eye", arm, rough),
        *_dent_rows("Zeros set by eye, and `--known level-spots`", arm, rough, ["level-spots"]),
    ]


def _dent_rows(what, arm, touched, known=()):
    trials = []
    for truth, touches in touched:
        try:
            body = _learned(arm, touches, known=known)
        except sr.SureReachError:
            continue
        fitted = (truth.tip_errors(one, True).mean() for one in (body, Body.as_described(arm)))
        trials.append([*fitted, truth.tip_errors(body).mean(), body.hand_error])
    learned, described, errors, expected = np.transpose(trials)
    share, refused = learned.mean() / described.mean(), len(touched) - len(trials)
    return [
        Row(
            f"{what}: after a rigid fit",
            f"{_millimetres(learned)}; {share:.2f} of the URDF's {described.mean() * 1e3:.1f} mm, "
            f"at worst {(learned / described).max():.2f}; {refused} of {len(touched)} refused",
            "a third of the URDF's",
            share <= 1 / 3 and not refused,
        ),
        Row(
            "With no such fit", _against(errors, expected), _COVERED, _is_covered(errors, expected)
        ),
    ]


def _tag_rows(seeds):
    arm, trials = _bare(*source("so101")), []
    for truth in map(_so101, seeds):
        recording = TagCamera(truth, noise=0.002, turn_noise=DEGREE, rate=15, scale=1.03).moving()
        body = _learned(arm, recording, tracker_frame="camera", hand="tip")
        trials.append([truth.tip_errors(body, True).mean(), body.hand_error])
    errors, expected = np.transpose(trials)
    what = "Simulated SO-101, a tag (2 mm, 1°, 15 Hz, 3% too large): fingertips after a rigid fit"
    return [Row(what, _against(errors, expected), "1.5 mm", errors.mean() <= 1.5e-3)]


def _pointing_down(truth, count, rng):
    """Newton's steps on the tool's axis, from random postures."""
    postures, nudges = truth.anywhere(10 * count, rng), 1e-6 * np.eye(len(truth.lower))

    def misses(at):
        return truth.frames(at)[:, -1, :3, 2] - [0, 0, -1]

    for _ in range(15):
        now = misses(postures)
        slopes = np.stack([misses(postures + nudge) - now for nudge in nudges], axis=2) / 1e-6
        steps = (np.linalg.pinv(slopes, 1e-3) @ now[..., None])[..., 0]
        postures = (postures - steps.clip(-0.5, 0.5)).clip(truth.lower, truth.upper)
    return postures[np.linalg.norm(misses(postures), axis=1) < 1e-4][:count]


def _one_way_row(seeds):
    arm, trials = _bare(*source("panda")), []
    for seed in seeds:
        truth, rng = TrueArm(*source("panda"), seed), np.random.default_rng(seed)
        tracker = _tracker(truth, [0.03, 0, 0.088])
        recording = tracker.resting(_pointing_down(truth, 300, rng))
        try:
            body = _learned(arm, recording, tracker_frame="camera")
        except sr.SureReachError:
            continue
        postures = truth.anywhere(1000, rng)
        seen = (np.linalg.inv(tracker.fixed) @ tracker.mounts(postures))[:, :3, 3]
        errors = np.linalg.norm(as_tracked(body, postures) - seen, axis=1)
        trials.append([errors.mean(), body.expected_error(postures).mean()])
    measured = f"{len(seeds) - len(trials)} of {len(seeds)} refused"
    if trials:
        measured += f"; the others {_against(*np.transpose(trials))}"
    return Row(
        "1. A Panda's tool always points down, with the marker 93 mm off the tip",
        measured,
        "refused, or covered",
        not trials or _is_covered(*np.transpose(trials)),
    )


def _scale_row(urdf, scale, seeds):
    arm, trials = _bare(urdf, "tool0"), []
    for seed in seeds:
        truth = TrueArm(urdf, "tool0", seed)
        tracker = _tracker(truth, [0, 0, 0], fixed=np.eye(4), scale=scale)
        body = _learned(arm, tracker.moving())
        trials.append([truth.tip_errors(body).mean(), body.hand_error, body.tracker_scale])
    errors, expected, scales = np.transpose(trials)
    return Row(
        f"2. A UR5's tracker has a scale of {scale}",
        f"learned as {scales.min():.3f} to {scales.max():.3f}; {_against(errors, expected)}",
        "learned to 0.01, and covered",
        np.abs(scales - scale).max() <= 0.01 and _is_covered(errors, expected),
    )


def _base_frame_row(urdf, recorded):
    arm = _bare(urdf, "tool0")
    train, test = (replace(rows, joint_names=arm.joint_names) for rows in recorded[1:3])
    what, target = "3. The UR5's rows with its maker's URDF", "refused for `base`; then 1 mm"
    try:
        _learned(arm, train)
    except NeedsOptions as error:
        frame = error.options.get("tracker_frame")
    else:
        return Row(what, "accepted", target, False)
    body, truth = _learned(arm, train, tracker_frame="base"), TrueArm(urdf, "tool0").described
    base = truth.link_poses(test.postures[0])["base"]
    in_root = test.hand_positions @ base[:3, :3].T + base[:3, 3]
    error = np.linalg.norm(body.hand_position(test.postures) - in_root, axis=1).mean()
    measured = f"refused for `{frame}`; then {error * 1e3:.2f} mm in the root frame"
    return Row(what, measured, target, frame == "base" and error <= 1e-3)


def _last_zero_rows(seeds):
    arm = sr.load_arm(*source("panda"))
    truths = [TrueArm(*source("panda"), at, zeros={"panda_joint7": 45 * DEGREE}) for at in seeds]

    def trials(orientations=False, known=()):
        for truth in truths:
            tracker = _tracker(truth, [0.05, 0, -0.03], fixed=np.eye(4), orientations=orientations)
            yield truth, sr.learn(arm, tracker.moving(), known=known)

    unsettled = list(trials())
    misled = _paths_row(
        "The same, wrongly told that the zero is right", trials(known=["last-zero"])
    )
    return [
        _paths_row("4. A Panda's last zero is 45° off, and the marker is off that axis", unsettled),
        _limits_row("Its limits", [(truth, model.arm) for truth, model in unsettled]),
        _paths_row("The same with orientations", trials(orientations=True)),
        Row(misled.what, misled.measured),
    ]


def _paths_row(what, trials):
    contacts = [one for truth, model in trials for one in _true_contacts(model, truth, 8)]
    balls, own = np.reshape(contacts, (-1, 2)).sum(axis=0)
    return Row(
        what,
        f"of {len(contacts)} paths, {balls} hit the ball and {own} the arm itself",
        "no contact",
        balls + own == 0 < len(contacts),
    )


def _true_contacts(model, truth, count):
    """For each planned path: with the ball, and between links that the model keeps apart."""
    rng, found = np.random.default_rng(truth.seed), []
    pairs = [tuple(pair) for pair in pair_names(model.arm)]
    for start, goal in model.arm.random_postures(100 * count, rng).reshape(50 * count, 2, -1):
        ball = sr.terms.Sphere(model.body.hand_position((start + goal) / 2), radius=0.1)
        try:
            path = sr.plan(model, start, sr.PostureTarget(goal), [ball]).path
        except sr.SureReachError:
            continue
        gaps = [
            (truth.obstacle_clearance(at, [ball]), truth.self_clearance(at, pairs, within=0))
            for at in dense(path, 0.03)
        ]
        found.append(np.min(gaps, axis=0) < 0)
        if len(found) == count:
            break
    return found


def _old_urdf_row(old, seeds):
    arm, trials = _bare(old, "gripper"), []
    for seed in seeds:
        truth = TrueArm(*source("so101"), seed, turn_error=0)
        recording = _tracker(truth, [0.02, 0, 0]).moving()
        trials.append((truth, _learned(arm, recording, tracker_frame="camera").arm))
    return _limits_row("5. An SO-101 that follows its new URDF, learned with the old one", trials)


def _wrap_row(seeds):
    arm, trials = _bare(*source("so101")), []
    for seed in seeds:
        truth = TrueArm(*source("so101"), seed, turn_error=0, zeros={"elbow_flex": -2.6})
        recording = _tracker(truth, [0.02, 0, 0], fixed=np.eye(4)).moving()
        wrapped = (recording.postures + np.pi) % (2 * np.pi) - np.pi
        truth.upper = truth.upper.clip(max=np.pi)  # no command can cross the wrap
        trials.append((truth, _learned(arm, replace(recording, postures=wrapped)).arm))
    return _limits_row("The same arm, whose elbow's encoder wraps in mid-travel", trials)


def _limits_row(what, trials):
    past = np.max([np.maximum(t.lower - arm.lower, arm.upper - t.upper) for t, arm in trials], 0)
    kept = np.min([(arm.upper - arm.lower) / (t.upper - t.lower) for t, arm in trials])
    return Row(
        what,
        f"at worst {max(past.max(), 0) / DEGREE:.1f}° past a stop; each joint keeps {kept:.0%} of "
        "its travel or more",
        f"{_PAST_A_STOP / DEGREE}°",
        past.max() <= _PAST_A_STOP,
    )


def _margin_row(recorded, body):
    """A margin that covers 97.5% is passed by more than 2 of 20 in one set of eighty."""
    errors, margin = recorded.errors(body)[0], body.margins[0, -1]
    beyond = int((errors > margin).sum())
    measured = f"{beyond} of {len(errors)}, at {margin * 1e3:.1f} mm"
    return Row(
        "6. WAM: test postures beyond the hand's margin", measured, "2 or fewer", beyond <= 2
    )
