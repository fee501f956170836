"""Three slides with two fingers that hang down, so that a posture is the tip's position."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from support.arms import joint, link, read_text, robot

OPEN = 0.03  # of each finger from the middle
_SLIDE = '<limit lower="-0.5" upper="0.5" effort="200" velocity="2"/>'
_FINGER = f'<limit lower="0" upper="{OPEN}" effort="20" velocity="0.1"/>'
_PAD = '<box size="0.02 0.01 0.05"/>'

# The fingers reach 1 cm below the tip. A flag on the bridge turns with the first slide.
URDF = robot(
    *map(link, ("base", "bridge", "carriage", "tip")),
    link("palm", '<box size="0.03 0.1 0.02"/>', "0 0 0.05"),
    link("left_finger", _PAD, "0 0.005 0.015"),
    link("right_finger", _PAD, "0 -0.005 0.015"),
    link("flag", '<box size="0.1 0.01 0.01"/>', "0.05 0 0"),
    joint("x", "base", "bridge", "prismatic", "0 0 0", "1 0 0", _SLIDE),
    joint("y", "bridge", "carriage", "prismatic", "0 0 0", "0 1 0", _SLIDE),
    joint("z", "carriage", "palm", "prismatic", "0 0 0", "0 0 1", _SLIDE),
    joint("mount", "palm", "tip", "fixed", "0 0 0"),
    joint("left", "palm", "left_finger", "prismatic", "0 0 0", "0 1 0", _FINGER),
    joint(
        *("right", "palm", "right_finger", "prismatic", "0 0 0", "0 1 0"),
        _FINGER.replace(f'"0" upper="{OPEN}"', f'"{-OPEN}" upper="0"')
        + '<mimic joint="left" multiplier="-1"/>',
    ),
    joint(
        *("wave", "bridge", "flag", "continuous", "0 0 0.8", "0 0 1"),
        '<mimic joint="x" multiplier="2" offset="0.1"/>',
    ),
)


@cache
def gantry():
    with TemporaryDirectory() as folder:
        return read_text(Path(folder), URDF, "tip")
