"""Taking a server's log out of what Docker, Kubernetes, Cloud SQL or AWS have put around it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.formats.workloads.log_text import in_whole_entries, peeked
from pgworkbench.formats.workloads.prefixes import HAS_LEVEL, STAMP

# Its entries have to be sorted, so it is read whole.
LARGEST_EXPORT = 512 * 1024**2
_RFC_3339 = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+]\d\d:\d\d)"
# Compose's name of a service, or kubectl's of a pod.
_WRITER = re.compile(
    r"^(?:[A-Za-z][\w.-]*(?:[-_]\d+ +|  +)\||\[pod/\S+\])(?= .*(?:LOG:  |error_severity))", re.M
)
# P is a piece of a line, and F its end.
_CRI_LINE = re.compile(rf"^{_RFC_3339} std(?:out|err) (?:P (.*)\n|F ?)", re.M)
_STAMPED_LINE = re.compile(rf"^{_RFC_3339} ?", re.M)
_DOCKER_LINE = re.compile(r'\s*\{\s*"log"\s*:')
_EXPORT = re.compile(r'\s*[\[{].*?"(?:textPayload|LogFileData|logStreamName|ingestionTime)"', re.S)
_SPACE = re.compile(r"[\s,\[\]]*")
_BLOCK_OF_ENTRIES = 2000


def unwrapped(blocks: Iterator[str], name: str) -> Iterator[str]:
    """The blocks of the log as the server wrote it."""
    first, blocks = peeked(blocks)
    head = first[: 64 * 1024]
    if _EXPORT.match(head):
        return in_whole_entries(_of_export(blocks, name))
    if _DOCKER_LINE.match(head):
        return in_whole_entries(map(_of_docker, blocks))
    if writer := _WRITER.search(head):
        named = re.compile(rf"^{re.escape(writer[0])} ?", re.M)
        return unwrapped(in_whole_entries(named.sub("", block) for block in blocks), name)
    if _CRI_LINE.search(head):
        return in_whole_entries(_CRI_LINE.sub(r"\1", block) for block in blocks)
    if 2 * len(_STAMPED_LINE.findall(head)) > head.count("\n"):
        return in_whole_entries(_STAMPED_LINE.sub("", block) for block in blocks)
    return blocks


def _of_docker(block: str) -> str:
    """The text in lines of Docker's json-file driver. One that is damaged stays as it is."""
    texts = []
    for line in block.split("\n")[:-1]:
        text = f"{line}\n"
        with suppress(ValueError, KeyError, TypeError):
            text = json.loads(line)["log"] + ""
        texts.append(text)
    return "".join(texts)


def _of_export(blocks: Iterator[str], name: str) -> Iterator[str]:
    texts, size = [], 0
    for block in blocks:
        texts.append(block)
        if (size := size + len(block)) > LARGEST_EXPORT:
            most = format_value(LARGEST_EXPORT, Unit.BYTES)
            message = f"{name} is over {most}, the limit for a cloud's export in JSON."
            raise InputError(message, "Export shorter spans of time, and import them together.")
    entries = [entry for document in _documents("".join(texts)) for entry in _entries(document)]
    if entries[1:] and _moment(entries[0]) > _moment(entries[-1]):
        entries.reverse()
    entries.sort(key=lambda each: (_moment(each), each.get("split", {}).get("index", 0)))
    for start in range(0, len(entries), _BLOCK_OF_ENTRIES):
        chosen = enumerate(entries[start : start + _BLOCK_OF_ENTRIES], start)
        yield "".join(_as_lines(entry, is_first=not number) for number, entry in chosen)


def _documents(text: str) -> Iterator[Any]:
    """The objects in an array or on lines. What follows a damaged one is given as an entry."""
    decoder, position = json.JSONDecoder(), 0
    while (gap := _SPACE.match(text, position)) and (position := gap.end()) < len(text):
        try:
            document, position = decoder.raw_decode(text, position)
        except ValueError:
            yield {"LogFileData": text[position:], "timestamp": "9999"}
            return
        yield document


def _entries(document: Any) -> list[dict[str, Any]]:
    if not isinstance(document, dict):
        return []
    found = document.get("events") or document.get("entries") or [document]
    return [entry for entry in found if isinstance(entry, dict)]


def _moment(entry: dict[str, Any]) -> str:
    """The entry's time in a form that sorts. Cloud Logging leaves out a fraction's last zeros."""
    seconds, _, fraction = str(entry.get("timestamp", "")).rstrip("Z").partition(".")
    return f"{seconds}.{fraction:0<9}"


def _as_lines(entry: dict[str, Any], *, is_first: bool) -> str:
    """An entry's text, with a newline before it unless it goes on with the line of the last."""
    if "LogFileData" in entry:
        return ("\n" if "timestamp" in entry else "") + str(entry["LogFileData"])
    text = str(entry.get("textPayload", entry.get("message", ""))).removesuffix("\n")
    first, *others = text.split("\n")
    if entry.get("split", {}).get("index"):
        lines = [first]
    elif HAS_LEVEL.search(first) and not STAMP.search(first.partition(":  ")[0]):
        moment = _moment(entry).replace("T", " ")[:23]
        lines = ["", f"{moment} UTC {first}" if STAMP.match(moment) else first]
    else:
        lines, others = [""], [first, *others]
    # Cloud SQL takes away the tab with which the server marks a statement's further lines.
    lines += (x if x.startswith("\t") or HAS_LEVEL.search(x) else f"\t{x}" for x in others)
    return "\n".join(lines[1:] if is_first and not lines[0] else lines)
