"""The errors that a user can meet. Each names its cause and, in `hint`, the way out."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from pgworkbench.domain.texts import storable


@dataclass(frozen=True)
class Place:
    """A line of the user's SQL, counted from 1 within the script of that name."""

    script: str
    line: int
    # The file that the script came from, and the line of that file on which it begins.
    file: str = ""
    first_line: int = 1

    def __str__(self) -> str:
        return f"{storable(self.file) or self.script}, line {self.first_line + self.line - 1}"


class WorkbenchError(Exception):
    """A failure that can be explained to the user without a traceback.

    `message` and `hint` are our own words. `detail` holds a server's, which can quote the user's
    rows: every view shows it, and nothing stores it. So show `str(error)` or `explanation`, and
    store `storable`. With a `cause`, the error takes over its SQLSTATE, place and detail.
    """

    def __init__(
        self,
        message: str,
        hint: str = "",
        *,
        sqlstate: str = "",
        place: Place | None = None,
        detail: str = "",
        cause: "WorkbenchError | None" = None,
    ) -> None:
        self.message = f"{place}: {message}" if place else message
        self.hint = hint
        self.sqlstate: str = sqlstate or (cause.sqlstate if cause else "")
        self.place: Place | None = place or (cause.place if cause else None)
        self.detail: str = detail or (cause.detail if cause else "")
        super().__init__(message)

    def __str__(self) -> str:
        return f"{self.explanation} {self.hint}".strip()

    @property
    def explanation(self) -> str:
        """The message with its detail, for the screen."""
        return f"{self.message} {self.detail}".strip()

    @property
    def storable(self) -> str:
        """The message with its hint, for the library and exports."""
        return f"{self.message} {self.hint}".strip()


class InputError(WorkbenchError):
    """Bad input or an unmet requirement. Nothing was changed."""


class PasswordNeeded(InputError):
    """A login that failed for want of the right password. A view may ask for it and try again."""

    def __init__(self, server: str, message: str, hint: str = "", *, sqlstate: str = "") -> None:
        super().__init__(message, hint, sqlstate=sqlstate)
        self.server = server


class TrustNeeded(InputError):
    """A request, from a file or a stored run, for something that only the user can allow."""


class QueryError(WorkbenchError):
    """A statement that the server refused. `position` counts characters from 1."""

    def __init__(
        self,
        message: str,
        hint: str = "",
        *,
        sqlstate: str = "",
        detail: str = "",
        position: int | None = None,
    ) -> None:
        super().__init__(message, hint, sqlstate=sqlstate, detail=detail)
        self.position = position


class InvalidTrial(WorkbenchError):
    """A reason not to trust the current trial. The trial enters no metric, and the run goes on."""

    def __init__(self, code: str, message: str, *, cause: WorkbenchError | None = None) -> None:
        super().__init__(message, cause=cause)
        self.code = code


class OverLimit(WorkbenchError):
    """Work that took too much memory, disk or time. It ends a run, or rejects a search's candidate.

    `reason` is a sentence about the work.
    """

    def __init__(self, reason: str, hint: str = "") -> None:
        super().__init__(f"Stopped: {reason}", hint)
        self.reason = sentence(reason)


class Cancelled(BaseException):
    """Raised when the user presses Stop.

    Not an Exception, so no handler swallows it by accident.
    """


def sentence(text: str) -> str:
    """Another program's words, with a capital letter and a full stop."""
    tidy = " ".join(text.split())
    return f"{tidy[:1].upper()}{tidy[1:]}" + ("" if tidy.endswith((".", "?", "!")) else ".")


def suggest(word: str, known: Iterable[str]) -> str:
    """A hint that names the nearest of the known words, or lists them when they are few."""
    choices = sorted(known)
    if nearest := get_close_matches(word.lower(), choices, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from: {', '.join(choices)}." if 0 < len(choices) <= 30 else ""
