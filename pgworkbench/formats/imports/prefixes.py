"""Text with something before each line, as Docker, journald, a CI log or a quoted mail has it."""

import re
from collections.abc import Sequence

_SERVICE = re.compile(r"[\w.-]+[-_]\d+ +\| ")
# What changes from line to line, and so does not say who wrote it.
_CHANGING = re.compile(
    r"\d{4}[-/]\d\d[-/]\d\dT?|\d\d?:\d\d[\d:.,]*(?:Z|[-+]\d\d:?\d\d)?|\[ *[\d.]+\]"
    r"|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec) +\d+|\b(?:stdout|stderr)\b"
    r"|(?:^|(?<=\s))\d+(?:\.\d+)?(?=[\s:]|$)"
)
_MOST_PREFIXES = 100
_LONGEST_PREFIX = 300


def without_service_name(text: str) -> str:
    """The text without the `bench-1  | ` that Docker Compose has put before all of its lines."""
    found = _SERVICE.match(text)
    if not found or text.count(f"\n{found[0].rstrip()}") < text.rstrip().count("\n"):
        return text
    return re.sub(rf"(?m)^{re.escape(found[0].rstrip())} ?", "", text)


def by_writer(lines: Sequence[str], known: re.Pattern[str]) -> dict[str, list[str]]:
    """The lines without their prefixes, by what those call the writer, such as a container.

    `known` finds text with which some lines of each writer begin: the rest of those is the prefix.
    """
    shown = {line[: found.start()].strip() for line in lines if (found := known.search(line))}
    patterns = {_pattern(prefix) for prefix in shown if 0 < len(prefix) <= _LONGEST_PREFIX}
    if not patterns:
        return {"": list(lines)}
    longest = sorted(patterns, key=lambda pattern: (-len(pattern), pattern))[:_MOST_PREFIXES]
    prefix = re.compile(rf"\s*(?:{'|'.join(longest)})")
    writers: dict[str, list[str]] = {}
    writer = ""
    for line in lines:
        if found := prefix.match(line):
            writer = " ".join(re.findall(r"\w(?:[\w.-]*\w)?", _CHANGING.sub("", found[0])))
        elif known.match(line):
            writer = ""
        writers.setdefault(writer, []).append(line[found.end() :] if found else line)
    return writers


def _pattern(prefix: str) -> str:
    parts = re.findall(r"(\d+)|(\s+)|(\bstd(?:out|err)\b)|(.)", prefix)
    return "".join(
        r"\d++" if digits else r"\s++" if space else "std..." if stream else re.escape(other)
        for digits, space, stream, other in parts
    )
