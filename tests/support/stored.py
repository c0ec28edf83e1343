"""The files that earlier versions stored, and how to compare them with what is read today."""

from pathlib import Path

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures"


def holds(found, stored):
    """A later release may add keys."""
    if isinstance(stored, dict):
        return all(key in found and holds(found[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(found) == len(stored) and all(map(holds, found, stored))
    return found == (pytest.approx(stored) if isinstance(stored, float) else stored)


def lost(found, stored):
    """The keys of a stored document whose values are missing or changed."""
    if "charts" in stored:  # A later release may offer more of them, after those of before.
        found = found | {"charts": found["charts"][: len(stored["charts"])]}
    return [key for key in stored if key not in found or not holds(found[key], stored[key])]
