"""Downsampling a series to fewer points that draw the same picture."""

import numpy as np

from pgworkbench.domain.records.series import Floats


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
