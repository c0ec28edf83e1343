"""The SQL that a run ran, whole: the user's from its parameters, and the app's from its log."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pgworkbench.analysis.report.parameters import ExperimentCatalog, used_parameters
from pgworkbench.analysis.report.wording import quoted
from pgworkbench.domain.experiment.custom_kinds import CustomVariant
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.scripts import Binding, Script, Variant
from pgworkbench.domain.units import Unit, format_value, plural, significant
from pgworkbench.domain.workload.probes import Probe
from pgworkbench.domain.workload.saved import examined
from pgworkbench.domain.workload.session_events import SessionEvent
from pgworkbench.sql.formatting import formatted
from pgworkbench.sql.splitter import terminated
from pgworkbench.sql.statements import sql_in, tree_of

_SCRATCH_NAME = re.compile(r"\bpgwb_[0-9a-f]{12}\b")
_MAKES_A_PLACE = ("CreateSchemaStmt", "CreatedbStmt")
# The log cuts a line at 20,000 characters, and masking may have changed that length a little.
_PERHAPS_CUT = 19_000
_PREPARING = "Preparing the data"
_ONLY_NEW = "Statements that are shown above are left out."


@dataclass(frozen=True)
class SqlListing:
    """A piece of SQL under a title. `remark` has what else it takes to run it, in sentences."""

    title: str
    sql: str
    remark: str = ""


def given_listings(run: Run, catalog: ExperimentCatalog) -> list[SqlListing]:
    """The SQL in the run's parameters: its workload, variants, set-up, probes and events."""
    used = used_parameters(run, catalog)
    return [each for one in used for each in listings_of(one.label, one.value)]


def listings_of(label: str, value: object) -> list[SqlListing]:
    """The SQL in one parameter's value; none if it is of another kind."""
    if isinstance(value, Script):
        return [SqlListing(label, value.sql.strip())]
    found: list[SqlListing] = []
    items: Sequence[Any] = examined(value) if isinstance(value, tuple) else ()
    for item in items:
        if isinstance(item, Script):
            title = f"{label}: {item.name}" if items[1:] else label
            found.append(_script(title, item, items))
        elif isinstance(item, Variant):
            found += _variant(item)
        elif isinstance(item, SessionEvent):
            found.append(_event(f"Event: {item.name}", item))
        elif isinstance(item, Probe):
            found.append(_probe(item))
    return [each for each in found if each.sql]


def logged_listings(run: Run) -> list[SqlListing]:
    """The SQL in the run's log, for each copy of the data and for a trial of each case.

    A listing leaves out what an earlier one has. Of a loop, the log has only the first turns.
    """
    listings: list[SqlListing] = []
    shown: set[str] = set()
    for title, statements in _logged_by_step(run).items():
        if new := [each for each in statements if each not in shown]:
            remark = _ONLY_NEW if len(new) < len(statements) else ""
            listings.append(SqlListing(title, "\n\n".join(map(_whole, new)), remark))
        shown.update(new)
    return listings


def _logged_by_step(run: Run) -> dict[str, list[str]]:
    steps: dict[str, list[str]] = {}
    copies, has_place = 1, False
    for line in (line for line in run.log if line.kind == "sql"):
        trial = next((each for each in run.trials if each.start <= line.at <= each.end), None)
        if _is_housekeeping(line.text):
            has_place = has_place or trial is None
            continue
        if trial is None and has_place:
            copies, has_place = copies + bool(steps), False
        if trial:
            title = f"A trial of {quoted(run.spec.case_name(trial.case))}"
        else:
            title = f"{_PREPARING}, copy {copies}" if copies > 1 else _PREPARING
        # Each copy has a name of its own, which is all that sets most of their statements apart.
        text = _SCRATCH_NAME.sub("pgwb_scratch", line.text.strip())
        if text not in steps.setdefault(title, []):
            steps[title].append(text)
    return steps


def _is_housekeeping(text: str) -> bool:
    """Whether it makes or marks the scratch schema or database that a copy of the data is in."""
    first = next(sql_in(text), None) if _SCRATCH_NAME.search(text) else None
    return first is not None and tree_of(first.text).kind in (*_MAKES_A_PLACE, "CommentStmt")


def _whole(logged: str) -> str:
    if len(logged) < _PERHAPS_CUT:
        return terminated(logged)
    return f"{logged.rsplit(None, 1)[0]}\n-- The log keeps only the start of so long a statement."


def _script(title: str, script: Script, workload: Sequence[Script] = ()) -> SqlListing:
    remarks = [_source(number, each) for number, each in script.bindings.items()]
    if workload[1:]:
        share = significant(100 * script.weight / sum(each.weight for each in workload), 2)
        remarks.insert(0, f"It makes up {share}% of the transactions.")
    return SqlListing(title, formatted(script.sql).strip(), " ".join(remarks))


def _source(number: str, binding: Binding) -> str:
    if binding.range:
        return f"${number} is a random number from {binding.range[0]:,} to {binding.range[1]:,}."
    if binding.query:
        return f"${number} is drawn from the rows of: {binding.query.strip().rstrip(';')};"
    return f"${number} is drawn from a list of {plural(len(binding.values), 'value')}."


def _variant(variant: Variant) -> Iterator[SqlListing]:
    title = f"Variant: {variant.name}"
    if variant.setup:
        yield SqlListing(f"{title} (set-up)", variant.setup.sql.strip())
    if variant.workload:
        yield _script(title, variant.workload)
    if isinstance(variant, CustomVariant):
        if variant.work:
            yield SqlListing(f"{title} (work)", variant.work.sql.strip())
        yield from (_event(f"{title} (event {each.name})", each) for each in variant.events)
    if variant.undo:
        yield SqlListing(f"{title} (undo)", variant.undo.sql.strip())


def _event(title: str, event: SessionEvent) -> SqlListing:
    def moment(step: int | None, seconds: float) -> str:
        return f"step {step:,}" if step else format_value(seconds, Unit.SECONDS)

    remark = f"It begins at {moment(event.at_step, event.at)}"
    if event.until_step or event.until:
        remark += f", and its session stays until {moment(event.until_step, event.until or 0)}"
    return SqlListing(title, event.script.sql.strip(), f"{remark}.")


def _probe(probe: Probe) -> SqlListing:
    when = "after each step" if probe.every == "step" else "at the end of each trial"
    if probe.interval:
        when = f"every {format_value(probe.interval, Unit.SECONDS)}"
    return SqlListing(
        probe.script.name.capitalize(), probe.script.sql.strip(), f"It is read {when}."
    )
