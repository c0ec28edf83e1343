"""How slow work tells a view what it is doing."""

from collections.abc import Callable

ReportProgress = Callable[[str, float | None], None]


def quiet(message: str, fraction: float | None) -> None:
    """The progress callback of a caller who shows none."""
