"""What the user tells of a recording, besides its rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sure_reach.errors import SureReachError

HANDS = ("marker", "tip")
KNOWN = {
    "last-zero": "the last joint's zero is the URDF's",
    "level-spots": "all spots are at one height, as on the table that the arm stands on",
    "marker-place": "the marker or, without a tracker, the tip that touches is at the URDF's tip",
    "marker-turn": "the marker's axes are parallel to the tip's",
    "scale": "the tracker's metre is right",
}


@dataclass(frozen=True)
class Setup:
    """`sr.learn` takes each of these by name."""

    tracker_frame: str = ""  # the fixed camera's frame, or with `camera_on_hand` the tag's
    camera_on_hand: bool | str = False  # or its frame: the rows are a fixed tag's poses in that
    hand: str = ""  # what targets mean; by default the marker, if that is all there is
    known: Collection[str] = ()
    places: Mapping[str, Sequence[float]] = field(default_factory=dict)  # NaN where unknown
    distances: Mapping[tuple[str, str], float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.hand not in ("", *HANDS):
            raise SureReachError(f"The hand is the marker or the tip, and not {self.hand!r}.")
        if isinstance(self.known, str) or not KNOWN.keys() >= set(self.known):
            raise SureReachError(
                f"What is known is a list of {', '.join(KNOWN)}, and not {self.known!r}."
            )
