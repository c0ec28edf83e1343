"""psql's \\copy, taken apart into the COPY that the server gets and the source of its rows."""

import re
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError
from pgworkbench.sql.splitter import tokens

_SOURCE = re.compile(r"\s*(?:'(?P<quoted>(?:[^']|'')*)'|(?P<bare>[^\s;]+))")


@dataclass(frozen=True)
class ClientCopy:
    """A \\copy as the COPY … FROM STDIN to send, and the file that holds its rows."""

    statement: str
    # None where the rows follow in the script.
    file: str | None


def read_copy(arguments: str) -> ClientCopy:
    """Parse the arguments of a \\copy.

    Raise InputError unless it loads a table from a file or from the script.
    """
    depth = 0
    for token in tokens(arguments):
        depth += {"(": 1, ")": -1}.get(token.text, 0)
        if depth or token.kind != "word" or token.name not in ("from", "to"):
            continue
        source = _SOURCE.match(arguments, token.start + len(token.text))
        if token.name == "to" or not source:
            break
        word = (source["bare"] or "").lower()
        if word == "program":
            raise InputError(
                "\\copy would start a program.", "Save its output as a file, and name that."
            )
        file = source["bare"] or source["quoted"].replace("''", "'")
        options = arguments[source.end() :].strip().removesuffix(";")
        statement = f"COPY {arguments[: token.start]}FROM STDIN {options}".strip()
        return ClientCopy(statement, None if word in ("stdin", "pstdin") else file)
    raise InputError("\\copy can only load a table here.", "Write \\copy TABLE FROM 'FILE'.")
