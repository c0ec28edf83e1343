"""Where each placeholder's value is drawn from, whichever generator draws it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.parser import Node
from pgworkbench.sql.placeholder_uses import placeholder_number
from pgworkbench.sql.splitter import placeholders
from pgworkbench.sql.statements import sql_in

# The rows of each sampling query. They are the user's: never store or log them.
Sampled = dict[str, list[tuple[str | None, ...]]]
MOST_SAMPLED = 5000
# In a form that means the same whatever settings a case has.
_SAMPLE = Sql("""
    SET LOCAL DateStyle = 'ISO'; SET LOCAL IntervalStyle = 'postgres';
    SELECT * FROM ({sampling}
    ) AS sample (pgwb_first) WHERE pgwb_first IS NOT NULL LIMIT {most}
""")


@dataclass(frozen=True)
class Draw:
    """Where one placeholder's value comes from. Those that share a `variable` go together."""

    variable: str
    low: int
    high: int
    # Empty for a range.
    values: Sequence[str] = field(default=(), repr=False)


def draws_of(
    script: Script, session: PgSession, sampled: Sampled, most: int = MOST_SAMPLED
) -> dict[str, Draw]:
    """The draw of each bound placeholder, with at most so many of a sampling query's rows.

    `sampled` remembers each query's rows, so that every case gets the same ones.
    """
    numbers = [number for number in placeholders(script.sql) if number in script.bindings]
    bindings = {number: script.bindings[number] for number in numbers}
    for number, binding in bindings.items():
        if binding.query and binding.query not in sampled:
            subject = f'The sampling query for ${number} of "{script.name}"'
            sampled[binding.query] = _sample(session, binding.query, subject)
    rows = {each.query: sampled[each.query][:most] for each in bindings.values() if each.query}
    return {number: _draw(number, bindings, rows) for number in numbers}


def crossing_ends(tree: Node, draws: dict[str, Draw]) -> Iterator[tuple[str, str]]:
    """The placeholders at the ends of each range whose lower end may be drawn higher."""
    for low, high in _ends_of_ranges(tree):
        if low in draws and high in draws and _may_cross(draws[low], draws[high]):
            yield low, high


def _sample(session: PgSession, query: str, subject: str) -> list[tuple[str | None, ...]]:
    sampling = Verbatim(next(sql_in(query)).text)
    session.query("BEGIN READ ONLY")
    try:
        found = session.texts(render(_SAMPLE, {"sampling": sampling, "most": MOST_SAMPLED}))
    except QueryError as error:
        raise InputError(f"{subject} failed. {error.message}", cause=error) from None
    finally:
        session.query("ROLLBACK")
    if not found.rows:
        raise InputError(f"{subject} returned no value.", "Check it, or give a list or a range.")
    return found.rows


def _draw(number: str, bindings: dict[str, Binding], sampled: Sampled) -> Draw:
    binding, first = bindings[number], number
    if binding.range:
        return Draw(f"pgwb_{number}", *binding.range)
    values: Sequence[object] = binding.values
    if binding.query:
        rows = sampled[binding.query]
        sharing = [each for each, other in bindings.items() if other.query == binding.query]
        whole = [row for row in rows if None not in row]
        if whole and len(whole[0]) == len(sharing):
            first, values = sharing[0], [row[sharing.index(number)] for row in whole]
        else:
            values = [row[0] for row in rows]
    else:
        lists = {n: b.values for n, b in bindings.items() if len(b.values) == len(values)}
        # The same list twice is meant for two choices, such as from and to.
        if len(set(lists.values())) == len(lists):
            first = next(iter(lists))
    return Draw(f"pgwb_{first}", 1, len(values), list(map(str, values)))


def _may_cross(low: Draw, high: Draw) -> bool:
    is_ordered = not low.values and not high.values and low.high <= high.low
    return low.variable != high.variable and not is_ordered


def _ends_of_ranges(tree: Node) -> Iterator[tuple[str, str]]:
    """The placeholders of each `BETWEEN $1 AND $2`, and of each `x >= $1 AND x < $2`."""
    for node in tree.walk():
        if node.kind == "A_Expr" and node["kind"] in ("AEXPR_BETWEEN", "AEXPR_NOT_BETWEEN"):
            low, high = node.child("rexpr").children("items")
            yield placeholder_number(low), placeholder_number(high)
        elif node.kind == "BoolExpr" and node["boolop"] == "AND_EXPR":
            ends = {
                (tuple(each.child("lexpr").names("fields")), "".join(each.names("name"))[:1]): each
                for each in node.children("args")
                if each.kind == "A_Expr" and each.names("name") in (["<"], ["<="], [">"], [">="])
            }
            for (column, sign), lower in ends.items():
                if column and sign == ">" and (upper := ends.get((column, "<"))):
                    yield (
                        placeholder_number(lower.child("rexpr")),
                        placeholder_number(upper.child("rexpr")),
                    )
