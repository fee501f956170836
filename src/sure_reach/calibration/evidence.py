"""All that a fit goes by: the recordings' samples together, and what they leave to adjust."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arm.frames import fixed_frames
from sure_reach.calibration.base_frames import base_frames
from sure_reach.calibration.joint_readings import Wrap, without_wraps
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.recording import Recording, Touches
from sure_reach.calibration.rotations import rotations
from sure_reach.calibration.samples import Kind, Samples, spread_of
from sure_reach.calibration.screening import Tally, screened
from sure_reach.calibration.setup import Setup
from sure_reach.calibration.touch_screening import joined, screened_touches
from sure_reach.errors import SureReachError

_OF_ARM = {"last-zero", "level-spots", "marker-place"}


@dataclass(frozen=True, eq=False)
class Evidence:
    layout: Layout
    samples: Samples
    wraps: dict[int, Wrap]
    tally: Tally
    touches: int
    tracker_frame: str
    named_frame: str  # the link that the recording itself names
    camera_frame: str
    may_be_in_another_frame: bool  # since nothing has named theirs
    notes: list[str]

    @classmethod
    def of(
        cls, arm: Arm, recordings: Recording | Touches | Sequence[Recording | Touches], setup: Setup
    ) -> "Evidence":
        recording, touches = _sorted(arm, recordings)
        _check_setup(setup, recording is not None, touches is not None)
        named, frame, on_hand = "", setup.tracker_frame, bool(setup.camera_on_hand)
        camera = setup.camera_on_hand if isinstance(setup.camera_on_hand, str) else ""
        pose = None if on_hand else base_frames(arm).get(frame)
        frame = frame or "tag" * on_hand
        _check_frames(arm, frame, on_hand, camera)
        layout = Layout(arm, bool(frame) and pose is None, recording is not None, known=setup.known)
        parts, tally, spots, notes = [], Tally(), tuple[str, ...](), []
        if recording is not None:
            named = recording.hand_frame
            if (fixed := pose if frame else fixed_frames(arm).get(named)) is not None:
                layout = replace(layout, tracker_rest=fixed)
            if named not in ("", frame) and not on_hand and (frame or fixed is None):
                notes.append(
                    f"The positions name the frame {named}, taken for {frame or arm.root}."
                )
            tracked, tally = screened(layout, recording, on_hand)
            parts.append(tracked)
        if touches is not None:
            touched, spots = screened_touches(layout, touches)
            parts.append(touched)
            if unused := len(touches.spots) - len(touched):
                notes.append(
                    f"Left out: {unused:,} rows that repeat, are incomplete or are alone in a spot."
                )
        samples = joined(*parts) if len(parts) > 1 else parts[0]
        readings, wraps = without_wraps(arm, samples.readings)
        wants_tip = setup.hand == "tip" or (not setup.hand and (on_hand or bool(spots)))
        layout = replace(
            layout,
            has_orientations=bool(samples.kinds[-1] == Kind.ORIENTATION),
            has_own_tip=layout.is_tracked and wants_tip,
            spot_names=spots,
        )
        if "marker-turn" in setup.known and not layout.has_orientations:
            raise SureReachError("The recording has no orientations for --known marker-turn.")
        is_root = frame == arm.root and not on_hand
        return cls(
            layout,
            replace(samples, readings=readings),
            wraps,
            tally,
            len(parts[-1]) if touches else 0,
            "" if is_root else frame,
            named if not frame and named in fixed_frames(arm) else "",
            (camera or named or "camera") * on_hand,
            layout.is_tracked and not frame and named not in fixed_frames(arm),
            notes,
        )

    @property
    def points(self) -> Samples:
        """The rows that a search goes by: where the marker or the camera was, or else touches."""
        (kind, _, points), *others = self.samples.by_kind
        if kind != Kind.EYE_IN_HAND:
            return points
        cameras = -np.einsum("nij,nj->ni", rotations(others[-1][2].seen)[0], points.seen)
        kinds = np.full(len(points), Kind.POSITION)
        return replace(points, kinds=kinds, seen=cameras, spread=spread_of(cameras))


def _sorted(
    arm: Arm, given: Recording | Touches | Sequence[Recording | Touches]
) -> tuple[Recording | None, Touches | None]:
    """Several files of touches are one, in which a name means the same spot."""
    given = [given] if isinstance(given, Recording | Touches) else given
    tracked = [one for one in given if isinstance(one, Recording)]
    touched = [one for one in given if isinstance(one, Touches)]
    if len(tracked) > 1 or not 0 < len(given) == len(tracked) + len(touched):
        raise SureReachError("Learning takes one recording of a tracker, touches, or both.")
    if not touched:
        return tracked[0], None
    postures = np.vstack([one.joints(arm.joint_names) for one in touched])
    spots = tuple(spot for one in touched for spot in one.spots)
    return tracked[0] if tracked else None, Touches(arm.joint_names, postures, spots)


def _check_frames(arm: Arm, fixed: str, on_hand: bool, camera: str) -> None:
    segments = {link.name: link.segment for link in arm.links}
    if segments.get(fixed):
        raise SureReachError(f"The tracker's frame must be fixed, but the link {fixed} moves.")
    if on_hand and (fixed == camera or fixed in base_frames(arm)):
        raise SureReachError(f"The tag needs a frame of its own, and not {fixed}.")
    if segments.get(camera, len(arm.joints)) != len(arm.joints):
        raise SureReachError(f"The camera must ride on the hand, but the link {camera} does not.")


def _check_setup(setup: Setup, is_tracked: bool, is_touched: bool) -> None:
    of_tracker = setup.tracker_frame or setup.camera_on_hand or set(setup.known) - _OF_ARM
    if of_tracker and not is_tracked:
        raise SureReachError("Touches have no tracker or marker, so leave out the options for one.")
    if setup.hand == "marker" and (is_touched or setup.camera_on_hand):
        raise SureReachError("With touches or a camera on the hand, targets mean the tip.")
