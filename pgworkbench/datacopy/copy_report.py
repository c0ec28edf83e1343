"""How a copy differs from its source."""

from dataclasses import dataclass, field

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError


@dataclass
class CopyReport:
    """The ways in which a dataset differs from the user's data that it was copied from."""

    is_sample: bool = False
    is_restored: bool = False
    # The first statement of its dump that failed.
    restore_failure: InputError | None = None
    # A sentence on what was left out, since it would reach other servers or files.
    cut_off: str = ""
    # Each other way in which it is not like its source.
    differences: list[str] = field(default_factory=list)

    def add_difference(self, difference: str) -> None:
        if difference not in self.differences:
            self.differences.append(difference)

    def explain(self, error: InputError) -> InputError:
        """Return an error of the user's SQL, with what the copy lacks as its likely cause."""
        if self.cut_off and error.sqlstate in sqlstates.UNDEFINED:
            hint = f"{self.cut_off} Leave these out of your SQL, or run on existing data."
            return InputError(error.message, hint, cause=error)
        if failure := self.restore_failure:
            said = [
                error.detail,
                *([f"The dump's error: {failure.detail}"] if failure.detail else []),
            ]
            return InputError(
                f"{error.message} The cause may be that {failure.message}",
                "If so, use a version or a role that can restore it.",
                detail=" ".join(said).strip(),
                cause=error,
            )
        hints = [f"The copy is not like its source: {each}." for each in self.differences[:3]]
        if self.is_sample and error.sqlstate in sqlstates.UNDEFINED:
            hints.append(
                "A sample holds only one table. For other tables or functions, use a clone."
            )
        if self.is_restored and error.sqlstate == sqlstates.INSUFFICIENT_PRIVILEGE:
            hints.append("A copy does not keep other roles' privileges. GRANT them in the set-up.")
        return InputError(error.message, " ".join([error.hint, *hints]).strip(), cause=error)
