"""The changes that a user can make to a saved workload's statements, each of them checked."""

from collections.abc import Callable, Mapping, Sequence

import msgspec
from msgspec import structs

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.sql_kinds import Scripts
from pgworkbench.domain.records.workloads import SavedWorkload, StatementKind, WorkloadStatement
from pgworkbench.domain.workload.saved import HEAVIEST
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.rules import check_sampling_queries
from pgworkbench.sql.splitter import placeholders
from pgworkbench.sql.statements import tree_of

StatementEdit = Callable[[WorkloadStatement], WorkloadStatement]
_SHORTEST_ID = 4


def leaving_out(left_out: bool) -> StatementEdit:
    """The edit that leaves a statement out, or takes it in. It passes over those that must stay."""
    return lambda old: old if must_stay(old) else structs.replace(old, left_out=left_out)


def must_stay(statement: WorkloadStatement) -> bool:
    """Whether it controls transactions. Without a ROLLBACK, a replay would commit."""
    is_of_a_session = statement.kind is StatementKind.SESSION
    return is_of_a_session and tree_of(statement.sql).kind == "TransactionStmt"


def with_weight(old: WorkloadStatement, text: str) -> WorkloadStatement:
    """The statement with a weight of its own or, if the text is empty, that of its calls."""
    digits = text.strip().replace(",", "")
    if digits and not (digits.isdecimal() and len(digits) < 11 and 1 <= int(digits) <= HEAVIEST):
        raise InputError(f'A weight is a whole number from 1 to {HEAVIEST:,}, not "{text[:20]}".')
    return structs.replace(old, weight=int(digits) if digits else None)


def with_values(old: WorkloadStatement, number: str, raw: object) -> WorkloadStatement:
    """The statement with a binding as an experiment file has it. None takes the binding away."""
    _check_has(old, number)
    bindings = {other: each for other, each in old.bindings.items() if other != number}
    if raw is not None:
        try:
            given = {"name": old.name, "sql": old.sql, "bindings": {number: raw}}
            (script,) = Scripts().parse([given])
        except InputError as error:
            raise InputError(f"The statement {error.message}", error.hint) from None
        check_sampling_queries(script)
        if any(without_passwords(each.query) != each.query for each in script.bindings.values()):
            raise InputError("The query holds a password, which is never stored.", "Take it out.")
        bindings |= script.bindings
    is_same = bindings.get(number) == old.bindings.get(number)
    guessed = tuple(each for each in old.guessed if each != number or is_same)
    return structs.replace(old, bindings=bindings, guessed=guessed)


def with_type(old: WorkloadStatement, number: str, name: str) -> WorkloadStatement:
    """The statement with a type for a placeholder. With no name, the server chooses again."""
    _check_has(old, number)
    types = {other: each for other, each in old.types.items() if other != number}
    return structs.replace(old, types=types | ({number: name.strip()} if name.strip() else {}))


def edits_from_flags(
    workload: SavedWorkload, **flags: Sequence[str]
) -> Mapping[str, StatementEdit]:
    """The edits that `workloads edit` is given, by the statements' ids."""
    new: dict[str, WorkloadStatement] = {}

    def named(given: str) -> WorkloadStatement:
        found = _statement_named(workload, given)
        return new.get(found.id, found)

    for flag, given in ((flag, each) for flag, listed in flags.items() for each in listed):
        subject, equals, value = given.partition("=")
        statement, _, number = subject.rpartition(".")
        if flag == "leave_out" and must_stay(named(given)):
            message = f'"{named(given).name}" cannot be left out: a replay needs its transactions.'
            raise InputError(message, "A mix never sends it.")
        if flag in ("leave_out", "take_in"):
            changed = leaving_out(flag == "leave_out")(named(given))
        elif not equals or not (flag == "weight" or statement):
            raise InputError(f'--{flag} cannot be "{given[:40]}".', "See `workloads edit --help`.")
        elif flag == "weight":
            changed = with_weight(named(subject), value)
        elif flag == "type":
            changed = with_type(named(statement), number.lstrip("$"), value)
        else:
            changed = with_values(named(statement), number.lstrip("$"), _from_json(value))
        new[changed.id] = changed
    return dict.fromkeys(new, lambda old: new[old.id])


def _from_json(text: str) -> object:
    try:
        return msgspec.json.decode(text) if text.strip() else None
    except msgspec.DecodeError:
        hint = 'Write {"values": [1, 2]}, {"range": [1, 99]} or {"query": "SELECT …"}.'
        raise InputError("--values is given no JSON.", hint) from None


def _check_has(statement: WorkloadStatement, number: str) -> None:
    if number not in placeholders(statement.sql):
        raise InputError(f'"{statement.name}" has no placeholder ${number}.')


def _statement_named(workload: SavedWorkload, given: str) -> WorkloadStatement:
    is_long = len(given) >= _SHORTEST_ID
    found = [each for each in workload.statements if each.name == given] or [
        each for each in workload.statements if is_long and each.id.startswith(given)
    ]
    if len(found) != 1:
        raise InputError(
            f'"{workload.name}" has {"several statements" if found else "no statement"} "{given}".',
            "Give its name, or its id as `pgworkbench workloads show` lists it.",
        )
    return found[0]
