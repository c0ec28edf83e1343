"""The four ways in which a check ends."""

from pgworkbench.domain.records.outcome import CheckState

Ending = tuple[CheckState, str]


def passed(message: str) -> Ending:
    return CheckState.PASSED, message


def warned(message: str) -> Ending:
    return CheckState.WARNED, message


def unknown(message: str) -> Ending:
    return CheckState.UNKNOWN, message


def not_applicable(message: str) -> Ending:
    return CheckState.NOT_APPLICABLE, message


NOT_TIMED = not_applicable("This run measures no times or rates.")
NO_LOAD = not_applicable("This run has no pgbench load.")
ONE_TRIAL = not_applicable("No case has a second trial to compare with its first.")
