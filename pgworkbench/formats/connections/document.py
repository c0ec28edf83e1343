"""JSON that people may have edited: keys in any case, and a line number for every error."""

import json
from collections.abc import Iterator
from typing import Any

from pgworkbench.domain.errors import InputError
from pgworkbench.formats.connections.listing import Listing


class JsonObject:
    """A JSON object, whose keys are looked up in lower case."""

    def __init__(self, value: dict[str, Any]) -> None:
        self.raw = value
        self._lower = {key.lower(): item for key, item in value.items()}

    def __contains__(self, key: str) -> bool:
        return key in self._lower

    def table(self, key: str) -> "JsonObject":
        value = self._lower.get(key)
        return JsonObject(value if isinstance(value, dict) else {})

    def text(self, key: str) -> str:
        """A string, number or boolean as libpq spells it; empty if it is missing or null."""
        value = self._lower.get(key)
        if isinstance(value, dict | list):
            raise InputError(f'"{key}" must be a single value.')
        if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
            value = int(value)  # DBeaver writes a port as 22.0.
        return "" if value is None else str(value)

    def is_on(self, key: str) -> bool:
        return self.text(key).lower() in ("1", "true")


class JsonFile:
    """A parsed JSON file that can tell the line of each key."""

    def __init__(self, text: str, listing: Listing) -> None:
        self._text = text
        self._listing = listing
        self._position = 0
        self._line = 1
        try:
            self.root = JsonObject(json.loads(text, object_pairs_hook=self._unique))
        except json.JSONDecodeError as error:
            message = f"The JSON is broken: {error.msg.removesuffix(' at')}."
            raise listing.broken(error.lineno, message, "Export the file again.") from None
        except (RecursionError, ValueError):
            raise listing.broken(1, "The JSON is too deep, or a number in it too long.") from None

    def entries(self, table: JsonObject) -> Iterator[tuple[int, str, JsonObject]]:
        """The line, key and value of each member, which has to be an object."""
        for key, value in table.raw.items():
            line = self.line_of(key)
            if not isinstance(value, dict):
                raise self._listing.broken(line, "This entry is not a JSON object.")
            yield line, key, JsonObject(value)

    def line_of(self, key: str) -> int:
        """The line on which the key next appears."""
        # `json` keeps no positions, but it keeps the order.
        found = self._text.find(json.dumps(key, ensure_ascii=False), self._position)
        if found >= 0:
            self._line += self._text.count("\n", self._position, found)
            self._position = found + 1
        return self._line

    def _unique(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if key in members and members[key] != value:
                self.line_of(key)
                message = "One object has the same key twice, with different values."
                raise self._listing.broken(self.line_of(key), message, "Remove one of them.")
            members[key] = value
        return members
