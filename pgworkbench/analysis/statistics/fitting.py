"""Straight lines through samples."""

from collections.abc import Sequence
from statistics import linear_regression


def fit_line(xs: Sequence[float], ys: Sequence[float]) -> tuple[float, float]:
    """Slope and intercept, by least squares."""
    slope, intercept = linear_regression(xs, ys)
    return slope, intercept
