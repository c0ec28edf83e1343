"""A run of a custom experiment as one psql script, which repeats it without the app."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import msgspec

from pgworkbench.analysis.statistics.estimates import note
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment import data_steps as steps
from pgworkbench.domain.experiment.data_steps import Fill, TableSample
from pgworkbench.domain.experiment.declaration import EXISTING_DATA, Experiment, evaluate
from pgworkbench.domain.experiment.params import CaseSpec, Values
from pgworkbench.domain.records.runs import SERVER, Run
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.setting_traits import shapes_data
from pgworkbench.domain.sql import Sql, render
from pgworkbench.domain.units import Unit, format_value, plural
from pgworkbench.domain.workload.load import Load
from pgworkbench.domain.workload.probes import Probe
from pgworkbench.domain.workload.saved import snapshot_of
from pgworkbench.domain.workload.session_events import EVENT_SQL, SessionEvent
from pgworkbench.domain.workload.work import STEP, Work, at_step
from pgworkbench.loadgen.generator import Invocation
from pgworkbench.loadgen.pgbench.arguments import arguments
from pgworkbench.sql.psql_variables import filled_in, includes_files, uses_in
from pgworkbench.sql.settings import assignment
from pgworkbench.sql.splitter import Token, rewrite, terminated

LARGEST_SCRIPT = 64 * 1024**2
_IN_A_SESSION = ("user", "superuser")

_START = r"""\set ON_ERROR_STOP on
\set QUIET on
\pset footer off
\pset numericlocale off
\set pgwb_home :DBNAME"""
# Up to 14, a backend's statistics reach other sessions only after half a second.
_SETTLE = r"SELECT CASE WHEN :SERVER_VERSION_NUM < 150000 THEN 0.7 ELSE 0.1 END AS pgwb_wait \gset"
_RECONNECT = "\\connect -\nSELECT pg_sleep(:pgwb_wait) AS pgwb_slept \\gset"
_TEMPLATE = r"""\if :{?template}
\else
\echo 'This ran on data of its author. Name a database that holds such data: -v template=NAME'
\quit
\endif"""
_PAUSE = r"""\if :{?pause}
\prompt 'Press Enter once that is done. ' pgwb_answer
\else
\echo 'Going on without it, so what follows is not this case. To wait here: -v pause=1'
\endif"""
# Outside a transaction block, both times are those of this very statement.
_COMMIT_IF_OPEN = r"""SELECT now() <> statement_timestamp() AS pgwb_is_open \gset
\if :pgwb_is_open
COMMIT;
\endif"""
# Without a superuser it would warn of each catalog.
_ANALYZE = "SET client_min_messages = error;\nANALYZE;\nRESET client_min_messages;"
_BEGIN_TIMING = r"SELECT clock_timestamp() AS pgwb_began \gset"
_END_TIMING = r"""SELECT :pgwb_seconds + extract(epoch FROM clock_timestamp() - :'pgwb_began')
    AS pgwb_seconds \gset"""


def psql_script(run: Run, experiment: Experiment, values: Values) -> str:
    """Each case once, in a database of its own. Raise InputError if that is too long a script."""
    first_server = run.spec.cases[0][SERVER] if run.spec.cases else ""
    numbers = [n for n, levels in enumerate(run.spec.cases) if levels[SERVER] == first_server]
    cases = [_CaseScript(run, n, experiment, CaseSpec(values, run.spec.cases[n])) for n in numbers]
    needs_template = any(case.needs_template for case in cases)
    pieces, size = [*_head(run, values), *([_TEMPLATE] if needs_template else [])], 0
    for piece in (piece for case in cases for piece in case.pieces()):
        if (size := size + len(piece)) > LARGEST_SCRIPT:
            raise InputError(
                "With every step written out, the script would be over "
                f"{format_value(LARGEST_SCRIPT, Unit.BYTES)}.",
                "Export the experiment file, or a run with fewer steps.",
            )
        pieces.append(piece)
    return "\n".join(pieces) + "\n"


def _head(run: Run, values: Values) -> Iterator[str]:
    versions = ", ".join(dict.fromkeys(server.version for server in run.spec.servers))
    yield _commented(
        f"{run.header.title}\n"
        f"Measured with pgworkbench on PostgreSQL {versions}, in "
        f"{plural(run.spec.method.rounds, 'round')}. This script is one round.\n"
        "Run it with `psql -X -f FILE` on a test server, as a role that may create databases.\n"
        "Each case gets a database of its own, which is dropped again."
    )
    yield _START
    yield _SETTLE
    if folder := values.get(controls.SCRIPT_FOLDER, ""):
        yield _commented(
            "It reads files from this folder or, where there is none, the current one."
        )
        yield _going_on(f"\\cd {_argument(folder)}")


class _CaseScript:
    """The part of the script that repeats one case."""

    def __init__(self, run: Run, number: int, experiment: Experiment, case: CaseSpec) -> None:
        self._case, self._name = case, run.spec.case_name(number)
        self._database = f"pgwb_repeat_{run.header.uid[:8]}".replace("-", "_").lower()
        self._data = list(evaluate(experiment.data.steps, case))
        declared = evaluate(experiment.statements, case)
        self._measured = next(step for step in declared if isinstance(step, Work | Load))
        self._event_sql: dict[str, str] = note(run, number, EVENT_SQL) or {}
        self._settings = experiment.settings(case) if experiment.settings else {}
        origins = msgspec.convert(note(run, number, "origins") or {}, dict[str, SettingOrigin])
        self._of_the_server = [
            k for k, each in origins.items() if each.context not in _IN_A_SESSION
        ]
        is_own = evaluate(experiment.data.location, case.values) in EXISTING_DATA
        self.needs_template = is_own or any(isinstance(s, Fill | TableSample) for s in self._data)

    def pieces(self) -> Iterator[str]:
        measured, template = self._measured, ':"template"' if self.needs_template else "template0"
        yield f"\n{_echo(f'== {self._name}')}"
        for name in self._of_the_server:
            yield _echo(f"Set {name} = {self._settings[name]} on the server, which no session can.")
            yield _PAUSE
        yield f"SET client_min_messages = warning;\nDROP DATABASE IF EXISTS {self._database};"
        yield f"CREATE DATABASE {self._database} TEMPLATE {template};\n\\connect {self._database}"
        yield from self._set_up()
        yield _RECONNECT
        first = [each for each in measured.probes if each.every != "end" or each.has_counters]
        yield from self._probes("before", first, 0)
        yield from self._work(measured) if isinstance(measured, Work) else self._load(measured)
        yield f'\\connect :"pgwb_home"\nDROP DATABASE {self._database};'

    def _set_up(self) -> Iterator[str]:
        yield from self._assignments(shapes_data)
        for step in (each for declared in self._data for each in steps.flattened(declared)):
            match step:
                case Script():
                    yield "SELECT setseed(0.5) AS pgwb_seeded \\gset"
                    yield from (_as_psql(step), _COMMIT_IF_OPEN)
                case Sql() | str():
                    yield f"{render(step, {})};"
                case steps.Vacuum():
                    yield f"VACUUM ({step.options}) {', '.join(step.tables)};"
                case steps.Analyze():
                    yield _ANALYZE

    def _work(self, work: Work) -> Iterator[str]:
        yield "\\set pgwb_seconds 0"
        for step in range(1, work.steps + 1):
            yield f"\\set {STEP} {step}"
            yield from self._assignments(lambda _: True)
            for event in (each for each in work.events if each.until_step == step):
                yield _echo(f'Now roll back the session of "{event.name}".')
                yield _PAUSE
            if work.before_step:
                yield _as_psql(work.before_step)
            for event in (each for each in work.events if (each.at_step or 1) == step):
                yield from (_beside(event), _PAUSE)
            yield from (_BEGIN_TIMING, _as_psql(work.script), _COMMIT_IF_OPEN)
            yield from (_END_TIMING, _RECONNECT)
            due = [each for each in work.probes if step == work.steps or each.every != "end"]
            yield from self._probes(f"after step {step}", due, step)
        yield _echo("The time of the work, in seconds:") + " :pgwb_seconds"

    def _load(self, load: Load) -> Iterator[str]:
        if saved := snapshot_of(load.scripts):
            raise InputError(
                f'A psql script cannot hold the saved workload "{saved.workload.name}".',
                "Export the run as an experiment file, which names it.",
            )
        seconds = load.seconds or self._case[controls.DURATION]
        pairs = (f"{name}={value}".replace(" ", "\\ ") for name, value in self._in_session.items())
        options = " ".join(f"-c {pair}" for pair in pairs)
        texts = tuple(script.sql for script in load.scripts)
        words = arguments(Invocation(replace(load, stalls=True), texts, seconds), load.clients)
        for number, script in enumerate(load.scripts):
            if script.sql:
                yield _echo(f"Save this as script{number}.sql:\n{script.sql.strip()}")
            if script.bindings:
                yield _echo("In it, give each $n a value, for instance with \\set and random().")
        if not load.scripts:
            yield _echo("As traffic, read and update rows of the migration's tables by their keys.")
        else:
            environment = f"PGOPTIONS={shlex.quote(options)} " if options else ""
            command = shlex.join(["pgbench", *words, self._database])
            yield _echo(f"In a shell, run:\n{environment}{command}")
            yield _echo("The third column of its latency.* files is in microseconds.")
        yield from (_beside(each, self._event_sql.get(each.name)) for each in load.events)
        yield from (_PAUSE, _RECONNECT)
        yield from self._probes("after the load", load.probes, None)

    def _probes(self, when: str, due: Sequence[Probe], step: int | None) -> Iterator[str]:
        if due:
            yield _echo(f"Probes, {when}:")
            yield from self._assignments(lambda _: True)
        for probe in due:
            if probe.has_counters and step != 0:
                yield _echo("For a counter, subtract its earlier reading.")
            script = probe.script if step is None else at_step(probe.script, step)
            # What it looks at may be made only later, by the work or by an event.
            yield _going_on(_as_psql(script)) if step == 0 else _as_psql(script)
        if due and step is not None:
            yield "\\connect -"

    @property
    def _in_session(self) -> dict[str, str]:
        return {k: v for k, v in self._settings.items() if k not in self._of_the_server}

    def _assignments(self, is_wanted: Callable[[str], bool]) -> Iterator[str]:
        return (f"{assignment(k, v)};" for k, v in self._in_session.items() if is_wanted(k))


def _going_on(text: str) -> str:
    """The same commands, but the script goes on if they fail."""
    return f"\\set ON_ERROR_STOP off\n{text}\n\\set ON_ERROR_STOP on"


def _beside(event: SessionEvent, as_run: str | None = None) -> str:
    settings = "".join(f"{assignment(*each)};\n" for each in event.settings.items())
    sql = terminated((as_run or filled_in(event.script).sql).strip())
    return _echo(f'In a second session, run "{event.name}" {event.when}:\n{settings}{sql}')


def _as_psql(script: Script) -> str:
    """A script after the \\set of each variable that it may use."""
    texts = [script.sql, *script.variables.values()]
    used = {use.name for text in texts for use in uses_in(text)}
    wanted = {k: v for k, v in script.variables.items() if k in used or includes_files(script.sql)}
    sets = [f"\\set {name} {_argument(value)}" for name, value in wanted.items()]
    # Its files lie in the current folder, and no longer beside the script.
    sql = (
        rewrite(script.sql.strip(), _from_current_folder)
        if includes_files(script.sql)
        else script.sql.strip()
    )
    return "\n".join([*sets, terminated(sql)])


def _from_current_folder(token: Token) -> str | None:
    return (
        re.sub(r"^\\(ir|include_relative)\b", r"\\i", token.text) if token.kind == "meta" else None
    )


def _argument(text: str) -> str:
    """Text as one argument of a backslash command, in which psql fills in and starts nothing."""
    escapes = {"\\": "\\\\", "'": "''", "\n": "\\n", "\r": "\\r"}
    return f"'{text.translate(str.maketrans(escapes))}'"


def _echo(text: str) -> str:
    return "\n".join(f"\\echo {_argument(line)}" for line in text.splitlines())


def _commented(text: str) -> str:
    return "\n".join(f"-- {line}" for line in text.splitlines())
