"""Student's t distribution. scipy would add 85 MB for this one function; the tests compare both."""

import math
from functools import cache

# Beyond this the quantile changes by under 0.3%, and stopping errs on the wide side.
_MAX_DEGREES = 1000


@cache
def t_quantile(confidence: float, degrees: int) -> float:
    """The t for which P(|T| <= t) is `confidence`."""
    degrees = min(degrees, _MAX_DEGREES)
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        angle = (low + high) / 2
        low, high = (angle, high) if _inside(angle, degrees) < confidence else (low, angle)
    return math.sqrt(degrees) * math.tan(high)


def _inside(angle: float, degrees: int) -> float:
    """P(|T| <= √degrees · tan(angle)), by the finite series of Abramowitz and Stegun, 26.7.3-4."""
    odd = degrees % 2
    term, total = math.cos(angle) if odd else 1.0, 0.0
    for power in range(odd, degrees - 1, 2):
        total += term
        term *= math.cos(angle) ** 2 * (power + 1) / (power + 2)
    series = math.sin(angle) * total
    return 2 / math.pi * (angle + series) if odd else series
