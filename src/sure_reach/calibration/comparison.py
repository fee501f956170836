"""A guess set against samples: the residuals of all measurements, and their Jacobian."""

from functools import cached_property

import numpy as np

from sure_reach.arrays import Bools, Floats, Ints
from sure_reach.body.kinematics import Chain, droop_terms, gravity_loads
from sure_reach.calibration.guess import Guess
from sure_reach.calibration.layout import IDLE
from sure_reach.calibration.measurements.eye_in_hand import EyeInHand
from sure_reach.calibration.measurements.measurement import Measurement, carried
from sure_reach.calibration.measurements.orientation import Orientation
from sure_reach.calibration.measurements.position import Position
from sure_reach.calibration.measurements.touch import Touch
from sure_reach.calibration.motions import joint_motions, point_motions
from sure_reach.calibration.samples import Kind, Samples, backlash
from sure_reach.kernels import kernel

_MEASUREMENTS: dict[Kind, type[Measurement]] = {
    Kind.POSITION: Position,
    Kind.EYE_IN_HAND: EyeInHand,
    Kind.TOUCH: Touch,
    Kind.ORIENTATION: Orientation,
}
_SPEED_WINDOW = 0.02  # seconds, long enough to smooth an encoder's steps
_LONG_LEVER = 0.05  # of the arm's size
_DOWN = np.array([0.0, 0.0, -1.0])


class Comparison:
    """`residuals` are measured minus modelled, a row for each sample."""

    def __init__(self, guess: Guess, samples: Samples) -> None:
        self.guess, self.samples = guess, samples
        self.postures = samples.postures(guess.lag)
        if guess.backlash.any():
            self.postures = self.postures - np.sign(guess.backlash) / guess.take_up * self._play[0]
        self.measurements = [
            _MEASUREMENTS[kind](guess, own, self.postures[rows])
            for kind, rows, own in samples.by_kind
        ]
        self.residuals = np.concatenate([part.residuals for part in self.measurements])

    def unweighted(self, residuals: Floats) -> Floats:
        """Such residuals in plain metres and radians."""
        pairs = zip(self.measurements, self.samples.groups, strict=True)
        return np.concatenate([part.unweighted(residuals[rows]) for part, rows in pairs])

    @property
    def misses(self) -> Floats:
        """In metres: of the tracker's positions or, without a tracker, of the touches."""
        return self.measurements[0].unweighted(self.measurements[0].residuals)

    @cached_property
    def distances(self) -> Floats:
        return np.linalg.norm(self.misses, axis=1)

    def jacobian(self, free: Ints) -> Floats:
        """(samples, 3, free): how each free value moves the modelled rows."""
        layout = self.guess.layout
        columns = np.full(layout.count, -1)
        columns[free] = np.arange(len(free))
        jacobian = np.zeros((len(self.samples), 3, len(free)))
        for part, rows in zip(self.measurements, self.samples.groups, strict=True):
            own = jacobian[rows]
            self._fill_motions(own, part, rows, free, columns)
            own[:] = part.viewed(own)
            for indices, added in part.own_columns():
                if (is_free := columns[indices] >= 0).any():
                    own[..., columns[indices[is_free]]] += added[..., is_free]
        return jacobian

    def levers(self) -> Floats:
        """How many metres each joint moves the marker per unit, as a root mean square."""
        points = carried(self._frames[:, -1, :3], self.guess.chain.hand)
        motions = joint_motions(self.guess, self._frames, points)
        return np.sqrt((motions**2).sum(axis=1).mean(axis=0))

    def idle_joints(self) -> Bools:
        """Those whose axes pass through the marker, if its orientation does not show them."""
        layout = self.guess.layout
        is_unseen = Kind.ORIENTATION not in self.samples.kinds[-1:]
        return is_unseen & (self.levers() * layout.joint_units < IDLE * layout.size)

    def lever_shares(self) -> Floats:
        """Each joint's lever over the URDF's; 1 where that is short."""
        layout, few = self.guess.layout, self.samples.at_most(500)
        described = Comparison(Guess.as_described(layout), few).levers()
        is_long = described * layout.joint_units > _LONG_LEVER * layout.size
        shares = self.levers() * np.abs(self.guess.chain.gains) / described.clip(1e-9)
        return np.where(is_long, shares, 1.0)

    def _fill_motions(
        self, motions: Floats, part: Measurement, rows: slice, free: Ints, columns: Ints
    ) -> None:
        guess, layout, frames = self.guess, self.guess.layout, part.frames
        (twists, carriers), count = guess.twists, len(layout.gain)
        geometry = free[free < layout.gain[0]]
        wanted = np.append(geometry, layout.gain)  # the joints' twists lie at the gains' indices
        twists, carriers = twists[wanted], carriers[wanted]
        if part.points is None:
            moved = np.einsum("ncij,cj->nic", frames[:, carriers, :3, :3], twists[:, :3])
        else:
            moved = point_motions(frames, part.points, twists, carriers)
        motions[..., : len(geometry)], by_joint = moved[..., :-count], moved[..., -count:]
        blind = columns[part.blind]
        motions[..., blind[blind >= 0]] = 0.0
        for name in ("gain", "sag", "backlash"):
            own = columns[layout.effect(name)]
            if (joints := own >= 0).any():
                rates = self._joint_motions(name)[rows]
                motions[..., own[joints]] = by_joint[..., joints] * rates[:, None, joints]
        if (lag := columns[layout.lag[0]]) >= 0:
            motions[..., lag] = np.einsum("nij,nj->ni", by_joint, self._joint_motions("lag")[rows])
        if (terms := columns[layout.droop] >= 0).any() and part.points is not None:
            hands = carried(part.last, guess.chain.hand)
            drops = droop_terms(guess.chain, hands) / layout.droop_units
            motions[..., columns[layout.droop[terms]]] = _DOWN[:, None] * drops[:, None, terms]

    def _joint_motions(self, effect: str) -> Floats:
        """(samples, joints): how far one unit of the effect moves each joint."""
        guess, chain = self.guess, self.guess.chain
        if effect == "gain":
            return self.postures
        if effect == "sag":
            return _loads(chain, self._frames) / guess.loading.greatest
        if effect == "backlash":
            return -0.5 * chain.gains * self._play[1]
        earlier, later = (self.samples.postures(guess.lag + way * _SPEED_WINDOW) for way in (1, -1))
        return chain.gains * (earlier - later) / (2 * _SPEED_WINDOW)

    @cached_property
    def _frames(self) -> Floats:
        return np.concatenate([part.frames for part in self.measurements])

    @cached_property
    def _play(self) -> tuple[Floats, Floats]:
        """First used while `postures` are still the readings."""
        samples, guess = self.samples, self.guess
        moments, widths = samples.moments(guess.lag), guess.take_up * guess.backlash
        play = backlash(samples.reading_times, samples.readings, widths, moments, self.postures)
        if guess.layout.is_tracked:  # a hand that guides the arm takes it up otherwise than a motor
            for part in play:
                part[samples.kinds == Kind.TOUCH] = 0.0
        return play


@kernel()
def _loads(chain: Chain, frames: Floats) -> Floats:
    loads = np.empty((len(frames), len(chain.gains)))
    for index in range(len(frames)):
        for joint, load in enumerate(gravity_loads(chain, frames[index])):
            loads[index, joint] = load
    return loads
