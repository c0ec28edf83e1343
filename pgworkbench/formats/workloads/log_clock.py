"""A log's times as seconds on one clock, and the span of them that the user wants."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from pgworkbench.domain.errors import InputError

_HALF_HOUR = 1800
_TIME_ALONE = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?")
_OFFSET = re.compile(r"([-+]\d\d):?(\d\d)?")


@dataclass(frozen=True, kw_only=True)
class LogFilter:
    """The part of a log to read. What is empty leaves nothing out."""

    database: str = ""
    user: str = ""
    application: str = ""
    # As the log's own clock shows them. A time alone is on the log's first day.
    since: str = ""
    until: str = ""


class LogClock:
    """Turns a log's times into seconds. It goes on evenly when the server's zone changes."""

    def __init__(self, wanted: LogFilter) -> None:
        self._limits = [_parsed(wanted.since, "since"), _parsed(wanted.until, "until")]
        self._zone: str | None = None
        self._shift = self._last = 0.0
        self.since, self.until = -float("inf"), float("inf")

    def seconds(self, second: str, zone: str) -> float:
        """The seconds of a time such as `2026-01-31 09:00:00`; the last ones if it is none."""
        try:
            moment = datetime.fromisoformat(second).replace(tzinfo=UTC)
        except ValueError:
            return self._last
        if self._zone is None:
            since, until = (_on_its_clock(each, moment, zone) for each in self._limits)
            self.since = self.since if since is None else since
            self.until = self.until if until is None else until
        elif zone != self._zone:
            jump = moment.timestamp() + self._shift - self._last
            self._shift -= max(min(round(jump / _HALF_HOUR), 2), -2) * _HALF_HOUR
        self._zone, self._last = zone, moment.timestamp() + self._shift
        return self._last


def _parsed(text: str, name: str) -> datetime | time | None:
    try:
        if _TIME_ALONE.fullmatch(text := text.strip()):
            return time.fromisoformat(text if text[2] == ":" else f"0{text}")
        return datetime.fromisoformat(re.sub(r" ?(?:UTC|GMT)$", "Z", text)) if text else None
    except ValueError:
        raise InputError(
            f'"{text[:40]}" is no time for {name}.', "Write it as 2026-01-31 09:00, or as 09:00."
        ) from None


def _on_its_clock(limit: datetime | time | None, first: datetime, zone: str) -> float | None:
    if limit is None:
        return None
    if isinstance(limit, time):
        return datetime.combine(first.date(), limit, UTC).timestamp()
    if limit.tzinfo is None:
        return limit.replace(tzinfo=UTC).timestamp()
    if zone in ("UTC", "GMT"):
        return limit.timestamp()
    if offset := _OFFSET.fullmatch(zone):
        minutes = int(offset[1][0] + (offset[2] or "0"))
        return (limit + timedelta(hours=int(offset[1]), minutes=minutes)).timestamp()
    raise InputError(
        f"The log's times are in {zone or 'an unnamed zone'}, which names no fixed offset.",
        "Give the time as the log shows it, without a zone.",
    )
