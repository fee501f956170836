"""Places of spots, and distances between them, that were measured with a rule or lie on a table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from sure_reach.arrays import Floats, Ints
from sure_reach.calibration.layout import Layout
from sure_reach.calibration.setup import Setup
from sure_reach.errors import SureReachError
from sure_reach.task.values import number_within

ACCURACY = 0.0005  # metres, one standard deviation
_FURTHEST = 100.0  # metres
_WRONG_SHARE, _WRONG_BY = 0.08, 0.005  # of a distance, and metres more
_STEEPEST = 0.15  # a slope that wrong zeros can give a table


@dataclass(frozen=True, eq=False)
class Survey:
    layout: Layout
    indices: Ints  # of the spots' coordinates that are known
    coordinates: Floats
    distances: dict[tuple[int, int], float]
    is_level: bool

    @classmethod
    def of(cls, layout: Layout, setup: Setup) -> "Survey | None":
        is_level = "level-spots" in setup.known
        if not (setup.places or setup.distances or is_level):
            return None
        if is_level and len(layout.spots) < 2:
            raise SureReachError("Only touches of two spots or more can be level.")
        if (setup.places or is_level) and layout.has_tracker_frame:
            raise SureReachError(
                "With a tracker's frame the first joint stays as the URDF has it, so places and "
                "heights cannot be used. Give distances between the spots."
            )
        places, distances = np.full(layout.spots.shape, np.nan), {}
        for name, place in setup.places.items():
            places[_spot(layout, name)] = _place(name, place)
        for (one, other), metres in setup.distances.items():
            if one == other:
                raise SureReachError(f"A distance needs two spots, and not {one!r} twice.")
            what = f"The distance from {one!r} to {other!r}, in metres,"
            pair = _spot(layout, one), _spot(layout, other)
            distances[pair] = number_within(what, metres, ACCURACY, _FURTHEST)
        is_known = np.isfinite(places)
        return cls(layout, layout.spots[is_known], places[is_known], distances, is_level)

    def equations(self, values: Floats) -> tuple[Floats, Floats]:
        """Measured minus modelled, in standard deviations, and how each value moves the latter."""
        misses = list(self.coordinates - values[self.indices])
        rows = np.zeros((len(misses) + len(self.distances), len(values)))
        rows[np.arange(len(misses)), self.indices] = 1.0
        for pair, metres in self.distances.items():
            one, other = self.layout.spots[list(pair)]
            apart = max(float(np.linalg.norm(way := values[one] - values[other])), 1e-9)
            rows[len(misses), one], rows[len(misses), other] = way / apart, -way / apart
            misses.append(metres - apart)
        if self.is_level:
            heights = np.eye(len(values))[self.layout.spots[:, 2]]
            rows = np.vstack([rows, heights - heights.mean(axis=0)])
            misses += list(-rows[len(misses) :] @ values)
        return np.array(misses) / ACCURACY, rows / ACCURACY

    def check_lengths(self, values: Floats) -> None:
        """Against a fit that was not told of them, since a wrong one would bend the arm."""
        places = np.full(len(values), np.nan)
        places[self.indices] = self.coordinates
        places, spots = places[self.layout.spots], values[self.layout.spots]
        names = self.layout.spot_names
        for name, place, spot in zip(names, places, spots, strict=True):
            if (np.abs(place - spot) > self.layout.size).any():
                raise SureReachError(
                    f"The touches put {name!r} near {spot.round(2).tolist()}, and not at "
                    f"{place.tolist()}. A place is in metres, in the root frame."
                )
        pairs = combinations(range(len(spots)), 2)
        given = {(a, b): float(np.linalg.norm(places[a] - places[b])) for a, b in pairs}
        for (one, other), metres in (given | self.distances).items():
            found = np.linalg.norm(spots[one] - spots[other])
            step = abs(spots[one, 2] - spots[other, 2])
            if self.is_level and step > _STEEPEST * found + _WRONG_BY:
                raise SureReachError(
                    f"The touches put {names[one]!r} and {names[other]!r} {step:.3f} m apart in "
                    "height, so they are not level. Leave out --known level-spots."
                )
            if abs(found - metres) > _WRONG_SHARE * found + _WRONG_BY:
                raise SureReachError(
                    f"The touches put {names[one]!r} and {names[other]!r} {found:.4f} m apart, but "
                    f"they are said to be {metres:.4f} m apart. Check the names and the metres."
                )


def _spot(layout: Layout, name: str) -> int:
    if name not in layout.spot_names:
        touched = ", ".join(layout.spot_names) or "none"
        raise SureReachError(f"There are no touches of {name!r}; the spots are {touched}.")
    return layout.spot_names.index(name)


def _place(name: str, place: Sequence[float]) -> Floats:
    try:
        given = np.array(place, dtype=float).reshape(3)
    except (TypeError, ValueError):
        given = np.full(3, np.inf)
    if (np.abs(given) > _FURTHEST).any():
        raise SureReachError(
            f"The place of {name!r} must be x, y and z in metres, with nan for what is unknown."
        )
    return given
