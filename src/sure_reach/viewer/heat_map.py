"""Tables of numbers as one picture, a pixel for each."""

import math

import numpy as np
from numpy.typing import NDArray

from sure_reach.arrays import Floats

Picture = NDArray[np.uint8]

_RAMP = np.array([(14, 16, 28), (50, 45, 130), (175, 55, 120), (245, 130, 50), (255, 235, 130)])
_GAP = (60, 63, 72)
_SHAPE = 2.0  # the picture's width over its height, where the tiles allow it


def colours_of(shares: Floats) -> Picture:
    """(..., 3), from dark at 0 to bright at 1."""
    stops = np.linspace(0, 1, len(_RAMP))
    channels = [np.interp(np.nan_to_num(shares), stops, channel) for channel in _RAMP.T]
    return np.stack(channels, axis=-1).astype(np.uint8)


def tiled(tiles: Picture) -> Picture:
    """Lay out (tiles, rows, columns, 3) like text. In each tile, row 0 is at the bottom."""
    count, height, width, _ = tiles.shape
    down = max(1, min(count, round(math.sqrt(count * width / height / _SHAPE))))
    across = math.ceil(count / down)
    sheet = np.full((math.ceil(count / across), height + 1, across, width + 1, 3), _GAP, np.uint8)
    for number, tile in enumerate(tiles):
        sheet[number // across, :-1, number % across, :-1] = tile[::-1]
    return sheet.reshape(-1, across * (width + 1), 3)[:-1, :-1]
