"""The errors that a user can meet. Each names its cause and, in `hint`, the way out."""

from collections.abc import Iterable
from difflib import get_close_matches


class WorkbenchError(Exception):
    """Something failed for a reason that can be told to the user without a traceback."""

    def __init__(self, message: str, hint: str = "", *, sqlstate: str = "") -> None:
        super().__init__(f"{message} {hint}".strip())
        self.message = message
        self.hint = hint
        self.sqlstate = sqlstate


class InputError(WorkbenchError):
    """Bad input or an unmet requirement. Nothing was changed."""


class PasswordNeeded(InputError):
    """A server wants a password that we do not have; a view may ask for it and try again."""

    def __init__(self, server: str, message: str, hint: str = "") -> None:
        super().__init__(message, hint)
        self.server = server


class QueryError(WorkbenchError):
    """A server refused a statement. `position` counts characters from 1."""

    def __init__(
        self, message: str, hint: str = "", *, sqlstate: str = "", position: int | None = None
    ) -> None:
        super().__init__(message, hint, sqlstate=sqlstate)
        self.position = position


class InvalidTrial(WorkbenchError):
    """The current trial cannot be trusted: it enters no metric, and the run goes on."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Cancelled(BaseException):
    """The user pressed Stop. Not an Exception, so that no handler swallows it by accident."""


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint that names the nearest of the known words, or lists them when they are few."""
    choices = sorted(known)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(choices)}." if 0 < len(choices) <= 30 else ""
