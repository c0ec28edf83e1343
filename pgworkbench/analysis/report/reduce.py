"""Downsampling a series to fewer points that draw the same picture."""

from collections.abc import Sequence

import numpy as np

from pgworkbench.domain.records.series import Floats, Series


def min_max(x: Floats, y: Floats, columns: int) -> tuple[Floats, Floats]:
    """Keep the ends, and the lowest and highest point of each column, so that spikes survive.

    `x` must be ascending and `y` finite. The points returned are real samples, in their order.
    """
    if len(x) <= 2 * columns + 2:
        return x, y
    edges = np.linspace(x[0], x[-1], columns + 1)[:-1]
    starts = np.unique(np.searchsorted(x, edges))
    column = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(x)))
    keep = [np.array([0, len(x) - 1])]
    for extreme in (np.minimum, np.maximum):
        hits = np.flatnonzero(y == extreme.reduceat(y, starts)[column])
        keep.append(hits[np.unique(column[hits], return_index=True)[1]])
    chosen = np.unique(np.concatenate(keep))
    return x[chosen], y[chosen]


# More columns than a slide has pixels for a line's width.
_COLUMNS = 1500


def joined(
    pieces: Sequence[Series], columns: int = _COLUMNS
) -> tuple[tuple[float, ...], tuple[float | None, ...]]:
    """Several trials' samples as one reduced line, with a break between trials."""
    total = sum(len(piece.x) for piece in pieces)
    xs: list[float] = []
    ys: list[float | None] = []
    for piece in pieces:
        x, y = min_max(piece.x, piece.y, max(columns * len(piece.x) // total, 1))
        if xs:
            xs.append(xs[-1])
            ys.append(None)
        xs += x.tolist()
        ys += y.tolist()
    return tuple(xs), tuple(ys)
