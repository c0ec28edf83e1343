"""A workload's captured calls. They hold the user's values: never store, log or export them."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from msgspec import Struct


class CapturedCall(Struct, frozen=True, gc=False):
    """One execution of one statement."""

    text: str
    # None for the simple protocol.
    parameters: Sequence[str | None] | None = None
    # Whether its session had prepared it for an earlier call.
    is_prepared: bool = False
    # The statement's `number`.
    statement: int = 0
    # When it began, in seconds since the capture did.
    at: float = 0
    # Sessions that were never open together share a lane.
    lane: int = 0
    # Whether it came in one message with the call before it.
    is_joined: bool = False
    # After how many seconds it failed, as far as the log says; None if it succeeded.
    failed_after: float | None = None
    # Whether the capture begins inside this call's transaction.
    lacks_begin: bool = False
    ends_session: bool = False
    # Of a sample: how long it took, or 0 if the log does not say.
    ms: float = 0

    def __repr__(self) -> str:
        return f"<a call of statement {self.statement}>"


class Capture(Protocol):
    """The calls behind a workload."""

    def samples(self, statement: int) -> Sequence[CapturedCall]:
        """An even sample of a statement's calls that succeeded, in no order."""

    def blocks(self) -> Iterator[tuple[float, Sequence[CapturedCall]]]:
        """All calls in their sessions' order, a block at a time.

        Each block comes with the earliest time of any call after it; infinity for the last.
        """
