"""The three ways in which a check ends."""

from pgworkbench.domain.records.outcome import CheckState

Ending = tuple[CheckState, str]


def passed(message: str) -> Ending:
    return CheckState.PASSED, message


def warned(message: str) -> Ending:
    return CheckState.WARNED, message


def unknown(message: str) -> Ending:
    return CheckState.UNKNOWN, message


NOT_TIMED = passed("No time is measured in this run, so it cannot change the answer.")
NO_LOAD = passed("This run has no pgbench load.")
