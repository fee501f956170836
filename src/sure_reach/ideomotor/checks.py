"""Checks on the numbers that users give to the learner."""

from numbers import Integral, Real

from sure_reach.errors import SureReachError


def check_whole(what: str, value: object, lowest: int, highest: int) -> None:
    if not isinstance(value, Integral) or not lowest <= int(value) <= highest:
        raise SureReachError(
            f"{what} must be a whole number from {lowest} to {highest}, not {value!s:.40}."
        )


def check_number(what: str, value: object, lowest: float, highest: float) -> None:
    if not isinstance(value, Real) or not lowest <= float(value) <= highest:
        raise SureReachError(
            f"{what} must be a number from {lowest:g} to {highest:g}, not {value!s:.40}."
        )
