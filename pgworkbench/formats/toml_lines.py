"""The line of each key in a TOML text. No parser that we use keeps them."""

import re
import tomllib
from collections import Counter

KeyPath = tuple[str | int, ...]

_STRING = r"""(?:"(?:\\.|[^"\\\n])*"|'[^'\n]*')"""
_KEY = rf"(?:{_STRING}|[\w.\- \t])+"
_PIECE = re.compile(
    rf"""
      ^[ \t]*(?P<brackets>\[\[?)(?P<table>{_KEY})\]\]?
    | ^(?P<key>{_KEY})=[ \t]*(?P<below>(?=(?:\"\"\"|''')\n))?
    """,
    re.MULTILINE | re.VERBOSE,
)
_VALUE = re.compile(
    rf"""\"\"\"(?:\\[\s\S]|[^\\])*?"{{3,5}}|'''[\s\S]*?'{{3,5}}|{_STRING}|#.*|[\s\S]"""
)


class Lines:
    """The line numbers of the keys in a valid TOML text.

    Keys count in lower case, with `_` for `-`.
    """

    def __init__(self, text: str) -> None:
        self._keys: dict[KeyPath, int] = {}
        self._below: set[KeyPath] = set()
        self._arrays: Counter[KeyPath] = Counter()
        table: KeyPath = ()
        at, line, depth = 0, 1, 0
        while found := (not depth and _PIECE.match(text, at)) or _VALUE.match(text, at):
            if found.re is _VALUE:
                if found[0] in ("[", "{"):
                    depth += 1
                elif found[0] in ("]", "}"):
                    depth -= 1
            elif found["table"]:
                table = self._enter(_parts(found["table"]), array=found["brackets"] == "[[")
                self._note(table, line)
            else:
                self._note(place := (*table, *_parts(found["key"])), line)
                if found["below"] is not None:
                    self._below.add(place)
            at, line = found.end(), line + found[0].count("\n")

    def of(self, *place: str | int) -> int:
        """The line of a key.

        For a key inside an inline table or array, it is the line of the nearest key around it.
        """
        known = (place[:length] for length in range(len(place), 0, -1))
        return next((self._keys[outer] for outer in known if outer in self._keys), 1)

    def under(self, name: str) -> list[tuple[KeyPath, int]]:
        """The keys below one at the top, each with its line."""
        return [
            (place, line) for place, line in self._keys.items() if place[0] == name and place[1:]
        ]

    def of_text(self, *place: str | int) -> int:
        """The line on which the text of a key's string begins."""
        line = self.of(*place)
        return line + 1 if place in self._below else line

    def _note(self, place: KeyPath, line: int) -> None:
        for length in range(1, len(place) + 1):
            self._keys.setdefault(place[:length], line)

    def _enter(self, names: list[str], *, array: bool) -> KeyPath:
        place: KeyPath = ()
        for number, name in enumerate(names, 1):
            place = (*place, name)
            if array and number == len(names):
                self._arrays[place] += 1
            if self._arrays[place]:
                place = (*place, self._arrays[place] - 1)
        return place


def plain_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def _parts(dotted: str) -> list[str]:
    names, inner = [], tomllib.loads(f"{dotted} = 0")
    while isinstance(inner, dict):
        ((name, inner),) = inner.items()
        names.append(plain_key(name))
    return names
