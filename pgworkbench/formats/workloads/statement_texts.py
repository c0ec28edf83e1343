"""From the text of a logged message to its statements. The parser sees each kind of text once."""

import re
from dataclasses import dataclass
from functools import lru_cache

from pgworkbench.formats.workloads.statement_table import Counted, StatementTable
from pgworkbench.sql.literals import with_literals
from pgworkbench.sql.parser import fingerprint, parse
from pgworkbench.sql.prepared import executed, prepared_query
from pgworkbench.sql.shapes import is_masked_rightly, masked, shape_of
from pgworkbench.sql.splitter import statements
from pgworkbench.sql.statements import QUERIES

# In characters, of all remembered texts.
_MOST_REMEMBERED = 20_000_000
# They have what a fingerprint leaves out, and a statement's shape does not.
_WORDS = re.compile(r"(?<![\w$])\w+")
_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
# A digit in a name, or the start of a quoted name or of a comment.
_MORE_THAN_NUMBERS = re.compile(r'[^\W\d]\d|\w\$|[^\0-\x7f]|"|/\*|--')


@dataclass(frozen=True)
class MessagePiece:
    """One statement of a message. That of an EXECUTE has `values`."""

    counted: Counted
    text: str
    values: list[str | None] | None = None

    @property
    def listed_values(self) -> str:
        """The values as a log lists them."""
        quoted = (
            "NULL" if v is None else "'" + v.replace("'", "''") + "'" for v in self.values or ()
        )
        return ", ".join(f"${number} = {value}" for number, value in enumerate(quoted, 1))

    @property
    def written_out(self) -> str:
        return with_literals(self.text, self.values or ())


class StatementTexts:
    """Finds the statements of texts, and remembers the plain ones."""

    def __init__(self, table: StatementTable) -> None:
        self._table = table
        # By a text's mask, by the text itself, or by its bytes with every digit as 0.
        self._known: dict[str | bytes, Counted | None] = {}
        self._by_fingerprint: dict[tuple[str, ...], Counted] = {}
        self._remembered = 0

    def statement(self, text: str) -> Counted | None:
        """The statement of a text; None unless it is one, and runs as it stands."""
        known = self._known
        if counted := known.get(text):
            return counted
        if "'" in text:
            return known.get(mask := masked("\0", text)) or self._learn(text, mask)
        # Five times as quick as a mask, for a text whose only values are numbers.
        if counted := known.get(zeroed := text.encode(errors="replace").translate(_ZEROS)):
            return counted
        counted = known.get(mask := masked("\0", text)) or self._learn(text, mask)
        if counted and not _MORE_THAN_NUMBERS.search(text):
            self._remember(zeroed, counted)
        return counted

    def _remember(self, key: str | bytes, counted: Counted | None) -> None:
        self._remembered += len(key) + 100
        if self._remembered > _MOST_REMEMBERED:
            self._known.clear()
            self._by_fingerprint.clear()
            self._remembered = 0
        self._known[key] = counted

    def _learn(self, text: str, mask: str) -> Counted | None:
        if mask in self._known:
            return None  # It is known to be unusual.
        key = mask if is_masked_rightly(text) else text
        quick = (fingerprint(text) or mask, *dict.fromkeys(_WORDS.findall(key)))
        if quick not in self._by_fingerprint:
            if not _is_plain(text):
                self._remember(key, None)
                return None
            self._by_fingerprint[quick] = self._table.of(shape_of(text))
        self._remember(key, counted := self._by_fingerprint[quick])
        return counted

    def pieces(
        self, message: str, prepared: dict[str, str], *, only_prepares: bool = False
    ) -> list[MessagePiece]:
        """The statements that a message runs. `prepared` is its session's, and is kept up."""
        found = []
        for text in (statement.whole for statement in statements(message)):
            counted = None if only_prepares else self.statement(text)
            if counted:
                found.append(MessagePiece(counted, text))
            elif not (tree := parse(text)):
                continue
            elif tree.kind == "PrepareStmt":
                prepared[tree["name"]] = prepared_query(text)
            elif tree.kind == "ExecuteStmt" and not only_prepares:
                query, values = text, None
                if tree["name"] in prepared:
                    query, values = executed(prepared[tree["name"]], text, tree)
                counted = self.statement(query) or self._table.of(shape_of(query))
                found.append(MessagePiece(counted, query, values))
        return found

    def queries_of_plan(self, text: str) -> list[tuple[Counted, str]]:
        """The queries in auto_explain's text, which is the PREPARE for an EXECUTE."""
        prepared: dict[str, str] = {}
        texts = [piece.text for piece in self.pieces(text, prepared)]
        texts += prepared.values()
        found = ((self.statement(each), each) for each in texts)
        return [(c, each) for c, each in found if c and _kind_of(c.shape.sql) in QUERIES]

    def is_prepare(self, explained: str, logged: str) -> bool:
        """Whether a plan's text is a PREPARE, and a logged one is an EXECUTE."""
        return _kind_of(explained) == "PrepareStmt" and _kind_of(logged) == "ExecuteStmt"


def _is_plain(text: str) -> bool:
    if tree := parse(text):
        is_about_a_name = tree.kind == "DeallocateStmt" and tree["name"]
        return not is_about_a_name and tree.kind not in ("PrepareStmt", "ExecuteStmt")
    # What the parser cannot read at all is one statement, which never runs.
    return fingerprint(text) is None


@lru_cache(maxsize=4096)
def _kind_of(text: str) -> str:
    tree = parse(text)
    return tree.kind if tree else ""
