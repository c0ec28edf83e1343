"""PostgreSQL's own parser. No other module knows the library that holds it.

Trees come as JSON, since protobuf refuses one that is a mere sixty levels deep. The library's
parser of PL/pgSQL is not used: it knows none of the user's types, and some input ends the process.
"""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from pgworkbench.sql.splitter import Token, tokens

# A longer chain such as 1 + 1 + … would overflow the stack of the C code that writes the tree.
_LONGEST_CHAIN = 10_000
_OLD_NUMBER = re.compile(r"\$[0-9]+|[0-9]+(?:\.(?!\.)[0-9]*)?(?:[eE][-+]?[0-9]+)?")
_TOUCHING = re.compile(r"[0-9]\.?[^\W\d]")
# A field of a fixed type does not name its kind, so these are known by a key that only they have.
_UNNAMED_KINDS = {"relname": "RangeVar", "typemod": "TypeName", "objname": "ObjectWithArgs"}


@dataclass(frozen=True)
class Node:
    """A node of a parse tree. Its kinds and fields are those of PostgreSQL's parsenodes.h."""

    kind: str
    fields: dict[str, Any]

    def __getitem__(self, field: str) -> Any:
        """A field's plain value; None if it is false, zero or empty."""
        return self.fields.get(field)

    def child(self, field: str) -> "Node":
        """The node in a field; a node of no kind if the field is empty."""
        return _node(self.fields.get(field, {}))

    def children(self, field: str) -> list["Node"]:
        return [_node(item) for item in self.fields.get(field, ())]

    def names(self, field: str) -> list[str]:
        """The parts of a name such as `shop.orders`."""
        return [part["sval"] or "" for part in self.children(field) if part.kind == "String"]

    def option(self, name: str, field: str = "options") -> "Node | None":
        """The argument of an option, as in LANGUAGE sql."""
        found = (each for each in self.children(field) if each["defname"] == name)
        return next((each.child("arg") for each in found), None)

    @property
    def constant(self) -> str | None:
        """The text of a literal, with or without a cast. A boolean is `true` or `false`."""
        if self.kind == "TypeCast":
            return self.child("arg").constant
        literal = self.fields if self.kind == "A_Const" else {_FIELDS.get(self.kind): self.fields}
        if "boolval" in literal:
            return "true" if literal["boolval"].get("boolval") else "false"
        for field, empty in (("sval", ""), ("ival", 0), ("fval", 0)):
            if field in literal:
                return str(literal[field].get(field, empty))
        return None

    def walk(self) -> Iterator["Node"]:
        """This node, and all below it."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            for value in node.fields.values():
                if isinstance(value, dict):
                    waiting.append(_node(value))
                elif isinstance(value, list):
                    waiting += [_node(item) for item in value if isinstance(item, dict)]


_FIELDS = {"String": "sval", "Integer": "ival", "Float": "fval", "Boolean": "boolval"}


def parse(text: str) -> Node | None:
    """The tree of exactly one statement; None for any other text.

    The parser is that of PostgreSQL 18, so an older server may accept what it does not. One such
    thing is read too, since an upgrade breaks it: a word that touches a number, as in `id=5and`.
    """
    if tree := _parsed(text):
        return tree
    if not (gaps := missing_gaps(text)) or not (tree := _parsed(_with_gaps(text, gaps))):
        return None
    # Locations count bytes, and must be those of the text as it was given.
    spaces = [len(text[:gap].encode(errors="replace")) + n for n, gap in enumerate(gaps)]
    for node in tree.walk():
        if node["location"]:
            node.fields["location"] -= bisect_left(spaces, node["location"])
    return tree


def deparse(expression: Node) -> str | None:
    """An expression's tree as SQL; None if it is too deep."""
    import postgast
    from google.protobuf.json_format import ParseDict, ParseError
    from postgast.pg_query_pb2 import ParseResult

    target = {"ResTarget": {"val": {expression.kind: expression.fields}}}
    select = {"stmts": [{"stmt": {"SelectStmt": {"targetList": [target]}}}]}
    try:
        return str(postgast.deparse(ParseDict(select, ParseResult()))).removeprefix("SELECT ")
    except (ParseError, postgast.PgQueryError):
        return None


def missing_gaps(text: str) -> list[int]:
    """Where a word touches a number or a placeholder, in text that only 14 and older accept."""
    gaps, end = [], 0
    for token in tokens(text) if _TOUCHING.search(text) else ():
        if token.start >= end and (number := _OLD_NUMBER.match(text, token.start)):
            end = number.end()
            gaps += [end] if text[end : end + 1].isidentifier() else []
    return gaps if gaps and not _parsed(text) else []


def _with_gaps(text: str, gaps: list[int]) -> str:
    return " ".join(text[start:end] for start, end in pairwise([0, *gaps, len(text)]))


def _parsed(text: str) -> Node | None:
    from postgast.native import lib

    if "\0" in text or _is_too_deep(text):
        return None
    result = lib.pg_query_parse(text.encode(errors="replace"))
    try:
        found = [] if result.error else json.loads(result.parse_tree)["stmts"]
    except (RecursionError, ValueError):
        return None
    finally:
        lib.pg_query_free_parse_result(result)
    return _node(found[0]["stmt"]) if len(found) == 1 else None


def fingerprint(text: str) -> str | None:
    """What statements share that differ only in their values; None if the parser refuses it.

    Tables whose names differ only in runs of digits share it too.
    """
    return _fingerprint(text) or _fingerprint(_with_gaps(text, missing_gaps(text)))


def _fingerprint(text: str) -> str | None:
    from postgast.native import lib

    if "\0" in text or _is_too_deep(text):
        return None
    result = lib.pg_query_fingerprint(text.encode(errors="replace"))
    try:
        return None if result.error else str(result.fingerprint_str.decode())
    finally:
        lib.pg_query_free_fingerprint_result(result)


def scan(text: str) -> list[Token] | None:
    """PostgreSQL's own tokens, comments among them; None if it cannot read the text.

    The kind of each is `keyword`, `comment` or `other`. The text need not be a statement.
    """
    import postgast
    from postgast.pg_query_pb2 import C_COMMENT, SQL_COMMENT

    try:
        raw, scanned = text.encode(), postgast.scan(text).tokens
    except (UnicodeError, postgast.PgQueryError):
        return None
    found, read, position = [], 0, 0
    for each in scanned:
        gap, piece = raw[read : each.start], raw[each.start : each.end].decode(errors="replace")
        if gap.strip() or not piece:
            return None
        is_comment = each.token in (C_COMMENT, SQL_COMMENT)
        kind = "comment" if is_comment else "keyword" if each.keyword_kind else "other"
        found.append(Token(kind, piece, position + len(gap)))
        read, position = each.end, position + len(gap) + len(piece)
    return None if raw[read:].strip() else found


def _node(raw: dict[str, Any]) -> Node:
    for key, value in raw.items():
        if key[0].isupper() and len(raw) == 1:
            return Node(key, value)
        if key in _UNNAMED_KINDS:
            return Node(_UNNAMED_KINDS[key], raw)
    return Node("", raw)


def _is_too_deep(text: str) -> bool:
    """Whether the text's tree could be deep enough to overflow the parser's stack."""
    # A tree is no deeper than the operators and words in the parentheses around a point.
    if len(text) < _LONGEST_CHAIN:
        return False
    depth, outer = 0, []
    for token in tokens(text):
        if token.text == "(":
            outer.append(depth)
        elif token.text == ")":
            depth = outer.pop() if outer else depth
        elif token.kind in ("word", "other") and token.text != "," and not token.text.isdigit():
            depth += 1
        if depth > _LONGEST_CHAIN:
            return True
    return False
