"""Converting between a run's header and its row."""

from datetime import UTC, datetime
from typing import Any

import msgspec
from sqlalchemy import Row

from pgworkbench.domain.records.runs import RunHeader
from pgworkbench.library.database import to_json

_JSON_COLUMNS = ("parameters", "servers", "versions", "tags")


def timestamp(moment: datetime | None = None) -> str:
    """A moment, or now, as text of a fixed length in UTC, so that text order is time order."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="microseconds")


def to_columns(**fields: Any) -> dict[str, Any]:
    def column(name: str, value: Any) -> Any:
        if isinstance(value, datetime):
            return timestamp(value)
        return to_json(value) if name in _JSON_COLUMNS else value

    return {name: column(name, value) for name, value in fields.items()}


def to_header(row: Row[Any]) -> RunHeader:
    # Column names are a subclass of str, which msgspec refuses.
    fields = {str(name): value for name, value in row._asdict().items()}
    fields |= {name: msgspec.json.decode(fields[name]) for name in _JSON_COLUMNS}
    return msgspec.convert(fields, RunHeader)
