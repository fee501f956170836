"""The dialogue of `sure-reach record --touch`: it gets rests and typed lines, and answers them."""

import shlex
from collections.abc import Iterator

import numpy as np

from sure_reach.arm.description import Arm
from sure_reach.arrays import Floats
from sure_reach.calibration.recording import MAX_SPOTS, Touches
from sure_reach.calibration.touching.advice import Adviser, position_text
from sure_reach.calibration.touching.dents import free_directions
from sure_reach.calibration.touching.log import MOST_RESTS, PREFIX, Log, Rest
from sure_reach.calibration.touching.meeting import Meeting
from sure_reach.calibration.touching.outlook import Outlook

BELL = "\a"
_KEYS = "Enter: the tip is in a new dent. A number and Enter: in that one again. u: undo. q: end."
_MOST_MISSES = 7  # in a row


class Guide:
    def __init__(self, arm: Arm, earlier: Touches | None = None) -> None:
        self.arm, (directions, self._idle) = arm, free_directions(arm)
        self._adviser, self._log = Adviser(arm, directions), Log(arm, earlier)
        self._warm_up()
        self._dent: int | None = None  # the one that the tip is said to be in
        self._misses, self._insists, self.has_ended = 0, False, False
        self.entries = 0  # how often the user has said where the tip is

    @property
    def touches(self) -> Touches:
        return self._log.touches

    def opening(self) -> Iterator[str]:
        yield "This only listens: move the arm by hand, or jog it."
        unfixed = ["the arm's scale", f"the zero and place of {self.arm.joint_names[0]}"]
        unfixed += [f"the zero of {name} while the tip is on its axis" for name in self._idle]
        yield (
            f"Touches cannot fix {', nor '.join(unfixed)}. Those stay as in the URDF, with margins "
            "for them. Known places or distances of the dents help, and are optional."
        )
        if self._adviser.wants_level:
            yield "This arm learns most from dents at one height on its own table, near and far."
        yield "Keep the tip in the dent, move the elbow and the wrist, and hold still for the bell."
        yield _KEYS
        for dent, name in enumerate(self._log.names):
            yield f"{dent + 1}: {name}, with {len(self._log.held_in(dent))} earlier touches."
        yield "Put the tip in a dent, and press Enter."

    def typed(self, line: str) -> Iterator[str]:
        word = line.strip().lower()
        numbers = [str(number + 1) for number in range(len(self._log.names))]
        if word == "q":
            self.has_ended = True
        elif word == "u":
            yield self._undo()
        elif not word:
            yield self._enter_new()
        elif (number := word.removeprefix(PREFIX).strip()) in numbers:
            yield self._enter(numbers.index(number))
        else:
            yield f"There is no dent {word!r:.40}. {_KEYS}"

    def rested(self, posture: Floats) -> Iterator[str]:
        log, dent, before = self._log, self._dent, self._log.kept
        if dent is None or self._misses >= _MOST_MISSES:
            return
        if len(log.rests) >= MOST_RESTS:
            self.has_ended = True
            yield f"That is the limit of {MOST_RESTS} rests."
        elif log.is_among(posture, log.held_in(dent)):
            yield "  Too like an earlier posture; move further."
        elif not log.held_in(dent) and log.is_among(posture, before[-1:]):
            yield f"  The tip is still in {log.names[before[-1].dent]}; carry it over."
        elif (miss := log.add(Rest(posture, dent), may_stray=not self._insists)) is None:
            yield from self._taken(dent, before)
        elif (found := log.found_dent()) is not None:
            self._dent = found
            yield "The last rests meet each other, so the tip is in a new dent."
            yield from self._taken(found, before)
        else:
            yield from self._missed(dent, miss)

    def status(self, posture: Floats) -> str:
        """Where the joint is that needs more range, since nobody sees its angle."""
        if (wanted := self._adviser.wanted) is None:
            return ""
        joint = wanted.joint
        now, goal = (position_text(self.arm, joint, at) for at in (posture[joint], wanted.goal))
        return f"{self.arm.joint_names[joint]} is at {now}; try {goal}."

    def closing(self) -> Iterator[str]:
        """Of a session that has touches."""
        if left_out := len(self._log.rests) - len(self._log.kept):
            yield f"Left out, as the tip was beside its dent: {left_out} of the rests."
        if not self._adviser.has_enough:
            yield "More touches would help; --resume goes on from these."
        names = list(dict.fromkeys(self.touches.spots))
        options = [f"--place {shlex.quote(names[0])} X Y Z"]
        options += [f"--distance {shlex.join(names[:2])} METRES"] * (len(names) > 1)
        yield "If the dents are at one height on the arm's table, add --known level-spots below."
        yield f"If you have measured them, add {' or '.join(options)}."

    def _warm_up(self) -> None:
        """Kernels are loaded or compiled now, and not while someone holds the arm."""
        postures = self.arm.random_postures(1, np.random.default_rng(0)).repeat(2, axis=0)
        Outlook.of(Meeting.of(self.arm, postures, np.zeros(2, np.int64), None), 0, False)

    def _enter_new(self) -> str:
        log = self._log
        if log.names and all(rest.dent != len(log.names) - 1 for rest in log.rests):
            return self._enter(len(log.names) - 1)
        if len(log.names) == MAX_SPOTS:
            self._dent = None
            return f"There is a limit of {MAX_SPOTS} dents. Type an earlier one's number, or q."
        return self._enter(log.new_dent())

    def _enter(self, dent: int) -> str:
        # If the tip was in its dent all along, the strays show how far off the URDF is.
        self._insists = dent == self._dent and self._misses >= _MOST_MISSES
        if self._insists:
            self._log.admit_strays()
        self._log.strays.clear()
        self._dent, self._misses, self._adviser.wanted = dent, 0, None
        self.entries += 1
        return f"The tip is in {self._log.names[dent]}."

    def _undo(self) -> str:
        log = self._log
        if not log.kept:
            return "There is nothing to undo."
        self._adviser.forget()
        self._misses, name = 0, log.names[log.undo().dent]
        return f"Undid a touch of {name}; {len(log.kept)} are left."

    def _taken(self, dent: int, before: list[Rest]) -> Iterator[str]:
        log, self._misses = self._log, 0
        advice = self._adviser.advice(log.meeting, dent, log.touches) if log.meeting else ""
        counts = f"touch {len(log.held_in(dent))}, {len(log.kept)} in all"
        yield f"{BELL}{log.names[dent]}: {counts}. {advice}".strip()
        if lost := len({*map(id, before)} - {*map(id, log.kept)}):
            yield f"  Left out: {lost} earlier, which now turned out to be beside the dent."

    def _missed(self, dent: int, metres: float) -> Iterator[str]:
        name, self._misses = self._log.names[dent], self._misses + 1
        hint = " If it is in a dent, go on to the next posture." * (self._misses == 1)
        yield f"  Not taken: the tip seems {metres * 1e3:.0f} mm from {name}.{hint}"
        if self._misses == _MOST_MISSES:
            yield (
                f"{BELL}Nothing more is taken until you say where the tip is: Enter for a new "
                f"dent, or {dent + 1} if it has been in {name} all along."
            )
