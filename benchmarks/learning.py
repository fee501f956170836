"""How well, and how fast, a body is learned from a recording.

Each true arm is 1° about, and 1 mm along, each axis of each joint off its URDF, and babbles for two
minutes. The tracker has 1 mm of noise per axis and 2% outliers. An error is the mean distance
between the learned and the true hand at 1,000 random postures that were not recorded; a row gives
its mean and its worst over the seeds. A time is the whole fit with its uncertainty and report, once
the kernels are compiled. The baseline is the URDF as it stands.

"Other formulas" come from the tests' own generator: a smoothing filter for the lag, play that is
crossed at once, and gain about the middle of the range. Their sag is 10 mm at worst, in a form per
row: a hand that drops with a power of its horizontal reach or of its distance from the base, links
that bend as beams, or soft joints under masses that the learner does not know. The long recordings
are a Panda's at 1 kHz, in CSV, and each is learned by `sure-reach learn` in a process of its own.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.table import Row, skipped
from support.other_arm import OtherArm
from support.sag_forms import SAG_FORMS
from sure_reach.arm.urdf import read_arm
from sure_reach.body.body import Body
from sure_reach.calibration.csv_recording import write_csv
from sure_reach.calibration.fit import fit_body
from sure_reach.simulation.babbling import babble
from sure_reach.simulation.imperfections import Imperfections, true_body

_ARMS = {
    "SO-101": ("arms/so101/so101_new_calib.urdf", "gripper_frame_link"),
    "UR5": ("arms/ur5/ur5_robot.urdf", "tool0"),
    "iiwa": ("arms/iiwa/model.urdf", "lbr_iiwa_link_7"),
    "Panda": ("arms/panda/panda.urdf", "panda_hand_tcp"),
}
_NOISY = Imperfections(turn_error=np.radians(1), shift_error=1e-3, noise=1e-3, outliers=0.02)
_SLOPPY = replace(_NOISY, lag=0.05, backlash=np.radians(1), gain_error=0.01, sag=0.01)
# The process reports its own peak, which unlike getrusage's leaves out its parent's.
_LEARN = """
import sys
from sure_reach.cli.main import main
code = main(sys.argv[1:])
print(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1])
sys.exit(code)
"""


def run(quick):
    if not (folder := os.environ.get("SURE_REACH_DATA")):
        return [skipped("Learning a body", "SURE_REACH_DATA is unset")]
    sources = {name: (Path(folder, path), tip) for name, (path, tip) in _ARMS.items()}
    arms = {name: read_arm(*source, collisions=False) for name, source in sources.items()}
    seeds = range(2 if quick else 10)
    _trial(arms["SO-101"], _SLOPPY, 1000, 0)
    return [
        *(row for name, arm in arms.items() for row in _noisy_rows(name, arm, seeds)),
        *(_sloppy_row(name, arm, seeds) for name, arm in arms.items()),
        *(_other_formulas_row(arms, form, seeds) for form in SAG_FORMS),
        _long_recording_row(arms["Panda"], *sources["Panda"], 200_000 if quick else 1_000_000),
    ]


def _trial(arm, faults, samples, seed):
    """In millimetres, the learned, the expected and the URDF's error; then the seconds."""
    truth = true_body(arm, faults, seed)
    recording = babble(truth, faults, samples=samples, seed=seed)
    start = time.perf_counter()
    body = fit_body(arm, recording)
    seconds = time.perf_counter() - start
    postures = arm.random_postures(1000, np.random.default_rng([seed, 99]))
    learned, described = (
        np.linalg.norm(one.hand_position(postures) - truth.hand_position(postures), axis=1).mean()
        for one in (body, Body.as_described(arm))
    )
    return learned * 1e3, body.hand_error * 1e3, described * 1e3, seconds


def _errors(learned, expected, described):
    return (
        f"{learned.mean():.2f} mm, at worst {learned.max():.2f} "
        f"(it expects {expected.mean():.2f}; the URDF: {described.mean():.0f})"
    )


def _noisy_rows(name, arm, seeds):
    *errors, seconds = np.transpose([_trial(arm, _NOISY, 1000, seed) for seed in seeds])
    return [
        Row(f"{name}, 1,000 samples: error", _errors(*errors), "0.5 mm", errors[0].max() <= 0.5),
        Row(f"{name}: slowest fit", f"{seconds.max():.2f} s", "1 s", seconds.max() <= 1),
    ]


def _sloppy_row(name, arm, seeds):
    *errors, _ = np.transpose([_trial(arm, _SLOPPY, 3000, seed) for seed in seeds])
    what = f"{name} with lag, backlash, gain and sag, 3,000 samples"
    return Row(what, _errors(*errors), "1.5 mm", errors[0].max() <= 1.5)


def _other_formulas_row(arms, form, seeds):
    figures, worst = [], 0.0
    for name, arm in arms.items():
        others = [
            OtherArm(arm, seed, 0.05, np.radians(1), 0.01, 0.01, sag_form=form) for seed in seeds
        ]
        errors = [other.errors(fit_body(arm, other.recording())).mean() for other in others]
        figures.append(f"{name} {np.mean(errors) * 1e3:.2f}")
        worst = max(worst, max(errors) * 1e3)
    what = f"The same four faults by other formulas, sag by {form}"
    return Row(what, f"{', '.join(figures)} mm, at worst {worst:.2f}", "1.5 mm", worst <= 1.5)


def _long_recording_row(arm, urdf, tip, rows):
    def seconds_and_megabytes(count):
        recording = babble(true_body(arm, _SLOPPY), _SLOPPY, samples=count, seconds=count / 1000)
        with tempfile.TemporaryDirectory() as folder:
            write_csv(recording, path := Path(folder, "long.csv"))
            options = ["--urdf", urdf, "--tip", tip, "--no-collisions", "--recording", path]
            command = [sys.executable, "-c", _LEARN, "learn", "--out", f"{folder}/m.npz", *options]
            start = time.perf_counter()
            done = subprocess.run(command, capture_output=True, text=True, check=True)
            return time.perf_counter() - start, int(done.stdout.split()[-1]) * 1024 / 1e6

    (short, _), (long, peak) = map(seconds_and_megabytes, (rows // 10, rows))
    return Row(
        f"A recording of {rows:,} rows",
        f"{long:.1f} s, {long / short:.1f} times as long as a tenth of it; {peak:.0f} MB",
        "linear or better, under 1 GB",
        long <= 10 * short and peak < 1000,
    )
