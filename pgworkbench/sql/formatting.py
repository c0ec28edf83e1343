"""Laying a statement out on readable lines. Only the white space between its tokens changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from pgworkbench.sql.parser import scan
from pgworkbench.sql.splitter import Token

_WIDTH = 80
_STEP = 4
# Text of several lines, none longer than this, was laid out by its author.
_WIDEST_KEPT = 100
_DEEPEST = 50

_QUERIES = {"select", "with", "values", "insert", "update", "delete"}
_CLAUSES = {"select", "from", "where", "having", "window", "limit", "offset", "fetch", "values"}
_CLAUSES |= {"set", "returning", "union", "intersect", "except", "insert", "update", "delete"}
_CLAUSE_PAIRS = {("group", "by"), ("order", "by"), ("on", "conflict"), ("do", "update")}
_CLAUSE_PAIRS |= {("for", "update"), ("for", "share"), ("for", "no"), ("for", "key")}
_CLAUSE_PAIRS |= {("when", "matched"), ("when", "not")}
_JOINS = {"join", "inner", "left", "right", "full", "cross", "natural", "outer"}
# After these a clause's word goes on with what was begun, as in DELETE FROM or FOR UPDATE.
_CONTINUING = {"delete", "distinct", "for", "do", "key", "on", "default", "then", "as", "."}


@dataclass(frozen=True)
class _Piece:
    """A token, or a pair of brackets with all that is between them."""

    text: str
    spaced: bool
    # A keyword in lower case, or a sign; empty for brackets.
    word: str = ""
    inside: Sequence["_Piece"] = ()

    @property
    def ends_line(self) -> bool:
        return self.text.startswith("--") or self.text == ";"


def formatted(sql: str, width: int = _WIDTH) -> str:
    """The SQL with each clause on a line of its own, and long lists wrapped at `width`.

    The text need not parse. It comes back unchanged if its author has laid it out, if it has a
    backslash command, or if PostgreSQL would not read the same tokens afterwards.
    """
    lines = sql.strip().splitlines()
    if len(lines) > 1 and max(map(len, lines)) <= _WIDEST_KEPT:
        return sql
    tokens = scan(sql)
    if not tokens or any(token.text == "\\" for token in tokens):
        return sql
    if (pieces := _nested(tokens)) is None:
        return sql
    page = _Page(width)
    page.query(pieces, 0)
    laid_out = "\n".join(page.lines)
    same = [token.text for token in scan(laid_out) or ()] == [token.text for token in tokens]
    return laid_out if same else sql


class _Page:
    """The lines written so far."""

    def __init__(self, width: int) -> None:
        self._width = width
        self.lines = [""]
        self._line_is_closed = False

    def query(self, pieces: Sequence[_Piece], indent: int) -> None:
        for clause in _split(pieces, _clause_starts(pieces)):
            self._new_line(indent)
            self._list(clause, indent + _STEP)

    def _list(self, pieces: Sequence[_Piece], indent: int) -> None:
        """Items fill each line. Conditions that do not all fit have a line each."""
        fits = self._fits(pieces)
        for item in _split(pieces, _item_starts(pieces)):
            is_condition = item[0].word in ("and", "or")
            if item[0] is not pieces[0] and not fits and (is_condition or not self._fits(item)):
                self._new_line(indent)
            for run in _split(item, _spaces(item)):
                if run[0] is not item[0] and not self._fits(_up_to_a_break(run)):
                    self._new_line(indent)
                for piece in run:
                    self._piece(piece, indent)

    def _piece(self, piece: _Piece, indent: int) -> None:
        if self._line_is_closed:
            self._new_line(indent)
        if not piece.inside or (self._fits([piece]) and "\n" not in piece.text):
            self._write(piece.text, spaced=piece.spaced)
            self._line_is_closed = piece.ends_line
            return
        opening, *inside, closing = piece.inside
        margin = len(self.lines[-1]) - len(self.lines[-1].lstrip(" "))
        self._piece(opening, indent)
        if inside and inside[0].word in _QUERIES:
            self.query(inside, margin + _STEP)
            self._new_line(margin)
        else:
            self._list(inside, margin + _STEP)
        self._piece(closing, margin)

    def _fits(self, pieces: Sequence[_Piece]) -> bool:
        length = sum(len(each.text) + each.spaced for each in pieces)
        return len(self.lines[-1]) + length <= self._width

    def _write(self, text: str, *, spaced: bool) -> None:
        self.lines[-1] += f" {text}" if spaced and self.lines[-1].strip(" ") else text

    def _new_line(self, indent: int) -> None:
        if not self.lines[-1].strip(" "):
            self.lines.pop()
        self.lines.append(" " * indent)
        self._line_is_closed = False


def _nested(tokens: Sequence[Token]) -> list[_Piece] | None:
    """The tokens with each pair of brackets as one piece; None if they do not pair up."""
    levels: list[list[_Piece]] = [[]]
    end = 0
    for token in tokens:
        word = token.text.lower() if token.kind == "keyword" else token.text
        piece = _Piece(token.text, token.start > end, word)
        end = token.start + len(token.text)
        if token.text in ("(", "["):
            levels.append([])
        levels[-1].append(piece)
        if token.text in (")", "]"):
            inside = levels.pop()
            if not levels or len(levels) > _DEEPEST:
                return None
            text = "".join(
                " " * each.spaced + each.text + "\n" * each.ends_line for each in inside
            ).lstrip()
            levels[-1].append(_Piece(text, inside[0].spaced, inside=inside))
    return levels[0] if len(levels) == 1 else None


def _clause_starts(pieces: Sequence[_Piece]) -> Iterator[int]:
    words = ["", *(piece.word for piece in pieces), ""]
    for index in range(len(pieces)):
        before, word, after = words[index : index + 3]
        is_join = word in _JOINS and before not in _JOINS and (word == "join" or after in _JOINS)
        is_clause = word in _CLAUSES or (word, after) in _CLAUSE_PAIRS
        if before == ";" or ((is_join or is_clause) and before not in _CONTINUING):
            yield index


def _item_starts(pieces: Sequence[_Piece]) -> Iterator[int]:
    in_between = False
    for index, (before, piece) in enumerate(pairwise(pieces), start=1):
        if piece.word == "between":
            in_between = True
        elif piece.word == "and" and in_between:
            in_between = False
        elif before.word == "," or (piece.word in ("and", "or", "on") and piece.spaced):
            yield index


def _spaces(pieces: Sequence[_Piece]) -> Iterator[int]:
    return (index for index, piece in enumerate(pieces) if piece.spaced)


def _up_to_a_break(run: Sequence[_Piece]) -> Sequence[_Piece]:
    """What must stay on one line, of pieces with no space between them."""
    for index, piece in enumerate(run):
        if piece.inside and (piece.inside[1].word in _QUERIES or len(piece.text) > _WIDTH // 2):
            return [*run[:index], *piece.inside[:2]]
    return run


def _split(pieces: Sequence[_Piece], starts: Iterator[int]) -> Iterator[Sequence[_Piece]]:
    edges = sorted({0, *starts, len(pieces)})
    return (pieces[start:end] for start, end in pairwise(edges))
