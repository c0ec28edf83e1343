"""A run's steps, written out as SQL and comments for the review."""

import shlex
from collections.abc import Iterator
from itertools import groupby

from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment import data_steps as steps
from pgworkbench.domain.experiment.declaration import DeclaredStep
from pgworkbench.domain.experiment.params import CaseSpec
from pgworkbench.domain.experiment.programs import ProgramCall
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql, name, render
from pgworkbench.domain.units import plural
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.saved import examined, snapshot_of
from pgworkbench.domain.workload.work import Work
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.loadgen.driver.generator import command_words
from pgworkbench.loadgen.generator import Invocation, default_threads
from pgworkbench.loadgen.pgbench.arguments import arguments
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.psql_variables import filled_in
from pgworkbench.sql.settings import assignment
from pgworkbench.sql.splitter import terminated

_INDEXES = """-- For each index that is tried, and only on the copies:
CREATE INDEX candidate ON its_table (its_columns);
ANALYZE its_table;
VACUUM its_table;
DROP INDEX candidate;"""


def review_script(plan: Plan) -> str:
    """Write out each distinct statement and command once, under the first case that runs it."""
    seen: set[str] = set()
    sections = []
    for case in plan.cases(next(iter(plan.targets))):
        written = (text for step in plan.steps(case) for text in _written_out(step, case, plan))
        repeated = ((text, len(list(same))) for text, same in groupby(written))
        texts = [f"-- {n:,} times:\n{text}" if n > 1 else text for text, n in repeated]
        if new := [text for text in dict.fromkeys(texts) if text not in seen]:
            seen.update(new)
            levels = ", ".join(f"{key} = {level}" for key, level in list(case.levels.items())[1:])
            heading = [_comment(levels)] if levels else []
            sections.append("\n\n".join(map(without_passwords, heading + new)))
    return "\n\n".join([*sections, *([_INDEXES] if plan.space.builds_indexes else [])])


def _written_out(step: DeclaredStep, case: CaseSpec, plan: Plan) -> Iterator[str]:
    match step:
        case Load():
            yield from _load(step, case, by_driver=plan.uses_driver)
            yield from _beside(step)
        case Work():
            yield from _work(step)
            yield from _beside(step)
        case steps.DryRun():
            saved = snapshot_of(step.scripts)
            names = saved.workload.name if saved else ", ".join(each.name for each in step.scripts)
            yield _comment(f"A dry run, which leaves nothing behind: {names}")
        case ProgramCall():
            of = f" ({step.program.version})" if step.program.version else ""
            yield _comment(f"{step.program.name}{of} {shlex.join(step.arguments)}")
        case Script():
            yield _script(step)
        case steps.Reset():
            yield f"-- After each trial:\n{_script(step.script)}"
        case steps.SampleColumn():
            yield _comment(f"The column must be of type {' or '.join(step.types)}.")
        case steps.Vacuum() if not step.tables:
            yield f"-- All scratch tables:\nVACUUM ({step.options}) …;"
        case steps.KeepFromAutovacuum():
            yield f"{_comment(str(step))}\nALTER TABLE each_table SET (autovacuum_enabled = off);"
        case steps.SinceVersion():
            yield f"-- From PostgreSQL {step.major} on:\n{_statement(step.statement, case)}"
        case _:
            known = [_statement(sql, case) for sql in _sql_of(step)]
            yield from known or ["\n".join(map(_comment, str(step).splitlines()))]


def _load(load: Load, case: CaseSpec, *, by_driver: bool) -> Iterator[str]:
    seconds = load.seconds or case.values[controls.DURATION] if load.is_timed else None
    invocation = Invocation(load, tuple(script.sql for script in load.scripts), seconds)
    if load.alternation:
        yield _comment(
            "Each statement by itself and by turns, in a transaction that is rolled back."
        )
        if load.alternation.commits:
            yield _comment("On a copy, a write that can be sent again is committed.")
        yield _comment("It also runs under EXPLAIN (ANALYZE, BUFFERS). An error stops no other.")
        yield _comment("Where two databases give other rows, its tables are read for checksums.")
    elif by_driver:
        yield f"-- {shlex.join(command_words(invocation))}"
    elif load.scripts:
        words = arguments(invocation, default_threads(case.values.sandboxes_only))
        yield f"-- pgbench {shlex.join(words)}"
    shown = examined(load.scripts)
    yield from (_script(each) for each in shown if each.sql)
    if more := len(load.scripts) - len(shown):
        yield _comment(f"And {plural(more, 'other statement')}, which the Workloads page lists.")


def _work(work: Work) -> Iterator[str]:
    if work.before_step:
        yield f"-- Before each step, and not measured:\n{_script(work.before_step)}"
    steps = f"in {work.steps:,} steps" if work.steps > 1 else "once"
    yield f"-- Measured {steps}, after a dry run of one step:\n{_script(work.script)}"


def _beside(measured: Work | Load) -> Iterator[str]:
    for event in measured.events:
        settings = "".join(f"{assignment(*each)};\n" for each in event.settings.items())
        yield f"-- In a second session, {event.when}:\n{settings}{_script(event.script)}"
    for probe in measured.probes:
        yield f"-- Read {probe.when}:\n{_script(probe.script)}"


def _sql_of(step: DeclaredStep) -> list[Sql | str]:
    match step:
        case Sql() | str():
            return [step]
        case steps.Vacuum():
            return [f"VACUUM ({step.options}) {', '.join(step.tables)}"]
        case steps.Inspect():
            return [step.query]
        case steps.CopyRows():
            return [step.statement]
        case steps.Extension():
            return [f"CREATE EXTENSION {name(step.name).text}"]
        case steps.ScratchRole():
            return ['CREATE ROLE "pgwb_…"; GRANT "pgwb_…" TO CURRENT_USER']
        case steps.Tablespace():
            return ['-- In a sandbox:\nCREATE TABLESPACE "pgwb_…" LOCATION …']
    return []


def _statement(sql: Sql | str, case: CaseSpec) -> str:
    return render(sql, {**case.values.by_name, **case.levels}).rstrip(";") + ";"


def _script(script: Script) -> str:
    queries = [f"-- ${n} from:\n{b.query};" for n, b in script.bindings.items() if b.query]
    return "\n".join([*queries, _comment(script.name), terminated(filled_in(script).sql.strip())])


def _comment(text: str) -> str:
    return f"-- {' '.join(text.split())}"
