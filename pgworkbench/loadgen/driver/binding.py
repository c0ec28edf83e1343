"""From a script to what the driver sends: its own text, with its values as parameters."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from msgspec import structs

from pgworkbench.domain.errors import InputError, QueryError
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.domain.workload.capture import CapturedCall
from pgworkbench.domain.workload.load import QueryProtocol
from pgworkbench.domain.workload.saved import SavedScript, samples_of
from pgworkbench.loadgen.commands import ScriptCommand, in_a_transaction, repeat_preparations
from pgworkbench.loadgen.draws import Draw, Sampled, crossing_ends, draws_of
from pgworkbench.loadgen.driver.parameter_types import TypeFinder
from pgworkbench.loadgen.worker.jobs import (
    CapturedScript,
    DrawnScript,
    MixScript,
    ParameterValue,
    Sendable,
    Spelling,
    StatementTemplate,
)
from pgworkbench.measure.psql.user_script import refusal
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.literals import values_apart, without_comments
from pgworkbench.sql.pgbench_expressions import evaluate
from pgworkbench.sql.placeholder_uses import typed_by_context
from pgworkbench.sql.repeated_expressions import with_repeats_as_one
from pgworkbench.sql.respelling import respelt, with_lists_spelt_out
from pgworkbench.sql.splitter import Statement, placeholders, rewrite, tokens
from pgworkbench.sql.statements import controls_transaction, declares_placeholders, sql_in, tree_of
from pgworkbench.sql.transactions import stray_local_setting
from pgworkbench.sql.value_types import NUMBERS, type_of_values

_CAPTURED = "captured"
# So many captured calls are drawn from in all, and at least so many for each statement.
_ALL_CALLS, _LEAST_CALLS = 250_000, 50
_IN_ORDER = Sql("""
    SELECT value FROM unnest({values}::text[]) AS given (value) ORDER BY value::{kind}
""")
# No SQL can hold it.
_GAP = "\0"


@dataclass(frozen=True)
class BoundScript:
    """A script with its values. It holds the user's data: never store or log it."""

    # One for each statement that it sends.
    commands: list[ScriptCommand]
    sent: MixScript = field(repr=False)
    # The types that were guessed from values, by the placeholders' numbers.
    guessed: Mapping[str, str]

    @property
    def varies(self) -> bool:
        return any(low != high for low, high in self.sent.ranges)

    def statements(self, draw: int) -> Sequence[Sendable]:
        """The statements of one repeatable draw. It picks from a range as pgbench's scripts do."""
        if isinstance(self.sent, CapturedScript):
            return self.sent.calls[draw % len(self.sent.calls)]
        seen, picks = Counter[str](), []
        for low, high in self.sent.ranges:
            seen[key := f"random({low},{high})"] += 1
            picks.append(int(evaluate(key, {}, Random(f"{draw} {seen[key]} {key}")) or 0))
        return self.sent.statements_for(picks)


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def parameters_of(call: CapturedCall) -> list[ParameterValue] | None:
    if call.parameters is None:
        return None
    return list(map(_value, call.parameters))


def bind(
    script: Script, protocol: QueryProtocol, session: PgSession, sampled: Sampled
) -> BoundScript:
    """Give a script its values, and its parameters their types. Nothing of it is run for good."""
    calls, types = captured_calls(script), {}
    if isinstance(script, SavedScript):
        types = script.statement.types
    sql, copies = with_lists_spelt_out(script.sql)
    draws = draws_of(script, session, sampled)
    for new, old in copies.items():
        if old in draws:
            draws[new] = Draw(f"pgwb_{new}", draws[old].low, draws[old].high, draws[old].values)
    session.query("BEGIN")
    try:
        if calls and not draws:
            return _as_captured(script, calls, protocol, session, types)
        spelt_out = structs.replace(script, sql=sql)
        return _Templates(spelt_out, draws, calls, protocol, session, types).bound()
    except QueryError as error:
        raise refusal(error, script.place(1)) from None
    finally:
        session.query("ROLLBACK")


def captured_calls(script: Script) -> Sequence[CapturedCall]:
    """The calls that a script's values are drawn from, in the order of its draws."""
    if not (isinstance(script, SavedScript) and script.statement.has_values):
        return ()
    most = max(_ALL_CALLS // max(len(script.snapshot.mix), 1), _LEAST_CALLS)
    return samples_of(script)[:most]


def captured_types(
    finder: TypeFinder, calls: Sequence[CapturedCall], given: Mapping[str, str]
) -> tuple[tuple[int, ...], dict[str, str]]:
    """The types to send for calls that have one text, and those of them that are guesses."""
    if not (calls and calls[0].parameters):
        return (), {}
    values = list(zip(*(call.parameters or () for call in calls), strict=False))
    named = {int(number) - 1: name for number, name in given.items()}
    if not (found := finder.types(calls[0].text, values, named)):
        return (), {}
    return found.oids, {str(at + 1): name for at, name in found.guessed.items()}


def _as_captured(
    script: Script,
    calls: Sequence[CapturedCall],
    protocol: QueryProtocol,
    session: PgSession,
    given: Mapping[str, str],
) -> BoundScript:
    statements = list(sql_in(calls[0].text))
    commands = [ScriptCommand(each.whole, each.line, "", n) for n, each in enumerate(statements)]
    finder, guessed = TypeFinder(session), dict[str, str]()
    # Comments often differ from call to call.
    alike: defaultdict[str, list[CapturedCall]] = defaultdict(list)
    for call in calls:
        alike[bare_text(call)].append(call)
    oids = {}
    for text, same in alike.items():
        oids[text], guesses = captured_types(finder, same, given)
        guessed |= guesses
    sent: list[list[Sendable]] = []
    for call in calls:
        parameters, types = parameters_of(call), oids[bare_text(call)]
        is_prepared = call.is_prepared or (protocol == "prepared" and parameters is not None)
        texts = [each.whole for each in sql_in(call.text)] if statements[1:] else [call.text]
        sent.append([Sendable(encoded(text), parameters, types, is_prepared) for text in texts])
    if stray_local_setting(calls[0].text):
        commands = in_a_transaction(commands)
        sent = [[Sendable(b"BEGIN"), *each, Sendable(b"COMMIT")] for each in sent]
    return BoundScript(commands, CapturedScript(sent, [(1, len(sent))]), guessed)


def bare_text(call: CapturedCall) -> str:
    """What decides the types of a call's parameters; empty if it has none."""
    if not call.parameters:
        return ""
    return without_comments(call.text) if "/*" in call.text else call.text


@dataclass(frozen=True)
class _Source:
    """A draw whose values may be NULL, as captured ones are."""

    variable: str
    low: int
    high: int
    values: Sequence[str | None] = field(repr=False)


class _Templates:
    """Makes the templates of a script whose values are drawn, in a transaction of its session."""

    def __init__(
        self,
        script: Script,
        draws: dict[str, Draw],
        calls: Sequence[CapturedCall],
        protocol: QueryProtocol,
        session: PgSession,
        given_types: Mapping[str, str],
    ) -> None:
        self._script, self._protocol, self._session = script, protocol, session
        self._finder, self._given_types = TypeFinder(session), given_types
        captured, literals = _captured_draws(script, calls)
        self._bound, self._literals = draws, literals - set(draws)
        self._draws: dict[str, Draw | _Source] = {**captured, **draws}
        self._positions = {number: at for at, number in enumerate(self._draws)}
        self._guessed: dict[str, str] = {}
        self._ordered: list[tuple[int, int, Mapping[ParameterValue, int] | None]] = []

    def bound(self) -> BoundScript:
        commands, templates = [], []
        statements = list(sql_in(self._script.sql))
        for number, statement in enumerate(statements):
            commands.append(ScriptCommand(statement.whole, statement.line, "", number))
            templates.append(self._template(statement))
            if any(placeholders(later.text) for later in statements[number + 1 :]):
                repeat_preparations(self._session, [statement.text])
        if stray_local_setting(self._script.sql):
            commands = in_a_transaction(commands)
            templates = [self._plain("BEGIN"), *templates, self._plain("COMMIT")]
        ranges = {draw.variable: (draw.low, draw.high) for draw in self._draws.values()}
        sources = [
            (list(ranges).index(draw.variable), list(map(_value, draw.values)) or None)
            for draw in self._draws.values()
        ]
        sent = DrawnScript(templates, list(ranges.values()), sources, self._ordered)
        return BoundScript(commands, sent, self._guessed)

    def _template(self, statement: Statement) -> StatementTemplate:
        numbers = placeholders(statement.text)
        if not numbers or declares_placeholders(statement.text) or set(numbers) - set(self._draws):
            return self._plain(statement.whole)
        literals = dict.fromkeys(self._literals, Spelling.AS_IT_IS)
        version = self._session.connection.info.server_version
        sent = [number for number in numbers if number not in literals]
        text = respelt(statement.whole, version, only=sent)
        template = self._with_parameters(text, sent, literals)
        example = self._example(template)
        given = {at: self._given_types[n] for at, n in enumerate(sent) if n in self._given_types}
        if found := self._finder.types(example, [self._some_values(n) for n in sent], given):
            guessed = {sent[at]: name for at, name in found.guessed.items()}
            self._guessed |= {n: name for n, name in guessed.items() if self._draws[n].values}
            inferred = self._finder.described(example, found.oids) or ()
            self._order_ends(text, dict(zip(sent, inferred, strict=False)))
            return self._with_parameters(text, sent, literals, found.oids)
        if self._finder.wants_repeats and (same := with_repeats_as_one(text)) != text:
            return self._template(next(iter(sql_in(same))))
        # pg_stat_statements has placeholders also where the server takes only a literal.
        anchored = typed_by_context(tree_of(statement.text))
        spellings = {number: self._spelling(number, number in anchored) for number in sent}
        written_out = self._with_parameters(statement.whole, [], literals | spellings)
        if self._finder.described(self._example(written_out), []) is None:
            return template
        self._order_ends(statement.text, {})
        return written_out

    def _plain(self, text: str) -> StatementTemplate:
        parameters = None if self._protocol == "simple" else ()
        controls = controls_transaction(tree_of(text))
        is_prepared = self._protocol == "prepared"
        return StatementTemplate((encoded(text),), (), parameters, (), is_prepared, controls)

    def _with_parameters(
        self,
        text: str,
        sent: list[str],
        written_in: Mapping[str, Spelling],
        oids: tuple[int, ...] = (),
    ) -> StatementTemplate:
        # Numbered without gaps, which the server would refuse.
        marks = {f"${number}": f"${at}" for at, number in enumerate(sent, 1)}
        marks |= {f"${number}": _GAP for number in written_in}
        used = (token.text[1:] for token in tokens(text) if token.kind == "placeholder")
        places = tuple((self._positions[n], written_in[n]) for n in used if n in written_in)
        pieces = rewrite(text, lambda token: marks.get(token.text)).split(_GAP)
        parameters = tuple(self._positions[number] for number in sent)
        return StatementTemplate(
            tuple(map(encoded, pieces)),
            places,
            parameters if sent or self._protocol != "simple" else None,
            oids,
            is_prepared=self._protocol == "prepared" and not places,
            controls_transaction=False,
        )

    def _example(self, template: StatementTemplate) -> str:
        values = [_value(self._some_values(number)[0]) for number in self._draws]
        return template.filled(values).text.decode(errors="surrogateescape")

    def _some_values(self, number: str) -> Sequence[str | None]:
        draw = self._draws[number]
        return draw.values or (str(draw.low), str(draw.high))

    def _spelling(self, number: str, is_anchored: bool) -> Spelling:
        is_number = type_of_values(self._some_values(number)) in NUMBERS
        return Spelling.NUMBER if is_number and not is_anchored else Spelling.STRING

    def _order_ends(self, text: str, oids: Mapping[str, int]) -> None:
        for ends in crossing_ends(tree_of(text), self._bound):
            low, high = (self._positions[number] for number in ends)
            values = {value for end in ends for value in self._some_values(end) if value}
            if all(map(_is_finite_number, values)):
                self._ordered.append((low, high, None))
            elif all(self._draws[number].values for number in ends):
                (kind,) = self._finder.names([oids[ends[0]]]) if oids else ["text"]
                rows = self._session.query(_IN_ORDER, values=list(values), kind=Verbatim(kind))
                ranks = {_value(value): rank for rank, (value,) in enumerate(rows)}
                self._ordered.append((low, high, ranks))


def _captured_draws(
    script: Script, calls: Sequence[CapturedCall]
) -> tuple[dict[str, _Source], set[str]]:
    """The captured values of each placeholder, and the placeholders that stand for literals.

    Only calls of the script's own form count: another may have a longer list. Of those, the most
    that have their literals in the same places do.
    """
    if not calls:
        return {}, set()
    by_literals: defaultdict[frozenset[str], list[dict[str, str | None]]] = defaultdict(list)
    form = _form(script.sql)
    for call in calls:
        sql, found = values_apart(without_comments(call.text))
        if _form(sql) == form:
            parameters = {str(n): value for n, value in enumerate(call.parameters or (), 1)}
            by_literals[frozenset(found)].append(parameters | found)
    if not by_literals:
        if missing := [
            number for number in placeholders(script.sql) if number not in script.bindings
        ]:
            raise InputError(
                f"no captured call has a value for ${missing[0]} in this form of the statement.",
                "Give values to all of its placeholders, or to none.",
                place=script.place(1),
            )
        return {}, set()
    literals, rows = max(by_literals.items(), key=lambda each: len(each[1]))
    columns = {number: [row[number] for row in rows] for number in rows[0]}
    sources = {n: _Source(_CAPTURED, 1, len(rows), values) for n, values in columns.items()}
    return sources, set(literals)


def _form(sql: str) -> list[str]:
    return [token.name for token in tokens(sql) if token.text != ";"]


def _value(text: str | None) -> ParameterValue:
    return None if text is None else encoded(text)


def _is_finite_number(text: str) -> bool:
    with suppress(ValueError):
        return math.isfinite(float(text))
    return False
