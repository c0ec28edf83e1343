"""`terraform output -json`, where each output is wrapped in `{sensitive, type, value}`."""

from collections.abc import Iterator

from pgworkbench.formats.connections import variables
from pgworkbench.formats.connections.document import JsonFile
from pgworkbench.formats.connections.listing import Listing
from pgworkbench.formats.connections.variables import Variable

_DEEPEST = 4


def read(document: JsonFile, listing: Listing) -> None:
    found: list[Variable] = []
    for name, output in document.root.raw.items():
        # `terraform output -json NAME` prints the value without its wrapper.
        value = output.get("value", output) if isinstance(output, dict) else output
        found += _flattened(name, value, document.line_of(name), _DEEPEST)
    variables.read(found, listing)


def _flattened(name: str, value: object, line: int, depth: int) -> Iterator[Variable]:
    if isinstance(value, str | int) and not isinstance(value, bool):
        yield Variable(name, str(value), line)
    elif depth and isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(f"{name}_{key}", item, line, depth - 1)
