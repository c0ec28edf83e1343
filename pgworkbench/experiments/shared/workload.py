"""A workload of the user's and the data that it runs on, for the experiments that take one."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.data_steps import (
    Analyze,
    DataStep,
    DryRun,
    Fill,
    PgbenchTables,
    Reset,
)
from pgworkbench.domain.experiment.declaration import Cost, DataLocation, DeclaredStep
from pgworkbench.domain.experiment.kinds import (
    Choice,
    Count,
    Flag,
    Number,
    PathName,
    PgbenchScale,
    ServerName,
    Text,
)
from pgworkbench.domain.experiment.params import CaseSpec, Param, ValueProblem, Values
from pgworkbench.domain.experiment.readings import ScriptWork
from pgworkbench.domain.experiment.sql_kinds import Scripts, Settings, SqlText, Variants
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import (
    LATENCY,
    P50,
    P95,
    P99,
    ROWS_WRITTEN,
    TPS,
    Better,
    Metric,
)
from pgworkbench.domain.records.outcome import NO_ROWS
from pgworkbench.domain.records.runs import Axis
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.statements import STATEMENT_BUFFERS, STATEMENT_ROWS
from pgworkbench.domain.setting_traits import shapes_data
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload import pgbench_tables
from pgworkbench.domain.workload.load import Load, LoadResult, QueryProtocol, builtin
from pgworkbench.domain.workload.saved import is_captured, snapshot_of
from pgworkbench.experiments.shared import my_data
from pgworkbench.sql.effects import settings_made
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.pgbench_variables import needs_pgbench
from pgworkbench.sql.rules import check_workload
from pgworkbench.sql.statements import (
    SESSION_COMMANDS,
    may_write,
    sql_in,
    tables_created,
    tables_named,
    tree_of,
)

_PROTOCOLS: dict[str, QueryProtocol] = {
    "simple": "simple",
    "extended": "extended",
    "prepared": "prepared",
}
# Shares of the rows that a script's first tries wrote.
_PLAINLY_FEWER, _HARDLY_ANY = 0.8, 0.05


def on_scratch(values: Values) -> bool:
    return values[DATA] == "scratch"


def on_existing(values: Values) -> bool:
    return values[DATA] == "existing"


def scale_of(needs_tables: Callable[[Values], bool]) -> Param[int]:
    """The scale of pgbench's tables, which is 0 by default unless `needs_tables`."""

    def preset(wanted: int) -> Callable[[Values], int]:
        return lambda values: wanted if needs_tables(values) else 0

    return Param(
        "scale",
        "pgbench's tables",
        PgbenchScale(minimum=0),
        default=preset(10),
        quick=preset(1),
        full=preset(100),
        help="Give a scale factor, or a size such as 2GB. With 0, they are not made.",
        applies=on_scratch,
    )


def lacks_pgbench_tables(values: Values, scripts: Sequence[Script]) -> bool:
    """Whether these scripts or the set-up name pgbench's tables, and nothing else makes them."""
    # Each may have megabytes, which the parser need not read to find none of them.
    texts = [each.sql for each in (*scripts, values[SETUP]) if "pgbench_" in each.sql.lower()]
    named = {table for text in texts for table in tables_named(text)}
    needed = any(each.builtin for each in scripts) or not named.isdisjoint(pgbench_tables.TABLES)
    created = tables_created(values[SETUP].sql) if values[SETUP].sql in texts else frozenset()
    # Files that the set-up includes may make them too.
    made = values[SCRIPT_FOLDER] or created & set(pgbench_tables.TABLES)
    return needed and not made and not has_own_data(values)


SCRIPTS = Param(
    "scripts",
    "Workload",
    Scripts(),
    default=(builtin("select-only"),),
    help="A client picks a script by its weight, and runs it as one transaction. "
    "pgbench's \\set and :variables work.",
)
VARIANTS = Param("variants", "Variants", Variants(), default=())
SETTINGS = Param(
    "settings",
    "Settings",
    Settings(),
    default=dict[str, tuple[str, ...]](),
    help="Give a setting several values to compare them. The first is the baseline.",
    advanced=True,
)
DATA = Param(
    "data",
    "Data",
    Choice(
        ("scratch", "clone", "existing"),
        {
            "scratch": "new tables, made for the run and dropped after it",
            "clone": "a copy of the server's database, dropped after the run",
            "existing": "my own tables, which are only read",
        },
    ),
    default="scratch",
)
SETUP = Param(
    "setup",
    "Set-up",
    SqlText("setup"),
    default=Script("setup"),
    help="SQL that creates and fills tables. It runs once, after any dump is restored.",
    applies=lambda values: not on_existing(values),
)
DUMP = Param(
    "dump",
    "Fill from a dump",
    PathName(),
    default="",
    help="Choose a file or folder that pg_dump made, in any format.",
    applies=on_scratch,
)
DUMP_DATABASE = Param(
    "dump_database",
    "Database in the dump",
    Text("shop"),
    default="",
    help="Name it only if the dump holds several databases, as one of pg_dumpall may.",
    applies=lambda values: on_scratch(values) and bool(values[DUMP]),
)
SCRIPT_FOLDER = replace(controls.SCRIPT_FOLDER, applies=lambda values: not on_existing(values))
LOCALE = replace(controls.LOCALE, applies=lambda values: not on_existing(values))
FROM_SERVER = Param(
    "from_server",
    "Fill from a server",
    ServerName(),
    default="",
    help="That server's database is copied with pg_dump, which only reads.",
    applies=on_scratch,
)
TABLE = replace(
    my_data.TABLE,
    label="Fill from one table",
    help="A sample of it is copied under the same name; the table itself is only read.",
    applies=on_scratch,
)
# With no script at all, an experiment runs a suite of its own on them.
SCALE = scale_of(lambda v: lacks_pgbench_tables(v, all_scripts(v) or [builtin("select-only")]))
ALLOW_WRITES = Param(
    "allow_writes",
    "Let the workload write to my tables",
    Flag(),
    default=False,
    help="What the workload writes is not undone.",
    applies=on_existing,
)
RESET = Param(
    "reset",
    "Reset",
    SqlText("reset"),
    default=Script("reset"),
    help="SQL that puts your tables back after each trial.",
    applies=lambda values: on_existing(values) and values[ALLOW_WRITES],
)
CLIENTS = Param("clients", "Clients", Count(1, 10_000), default=4, quick=2)
RATE = Param(
    "rate",
    "Fixed rate (TPS)",
    Number(0, 10_000_000),
    default=0.0,
    help="With 0, the clients run as fast as they can. At a fixed rate, stalls show as latency.",
)
PROTOCOL = Param("protocol", "Protocol", Choice(tuple(_PROTOCOLS)), default="simple", advanced=True)
# After SCRIPTS and VARIANTS, which the scale's preset reads.
DATA_PARAMS: tuple[Param[Any], ...] = (
    DATA,
    SETUP,
    SCRIPT_FOLDER,
    DUMP,
    DUMP_DATABASE,
    FROM_SERVER,
    TABLE,
    my_data.TABLE_SERVER,
    my_data.SAMPLE_SIZE,
    SCALE,
    LOCALE,
    ALLOW_WRITES,
    RESET,
)
LOAD_PARAMS = (CLIENTS, RATE, PROTOCOL)

WAL = Metric("wal_bytes", "WAL per transaction", Unit.BYTES, Better.LOWER)
TEMP = Metric("temp_bytes", "Temporary bytes per transaction", Unit.BYTES, Better.LOWER)


def all_scripts(values: Values) -> list[Script]:
    """Every script that some case will run."""
    variants = values.get(VARIANTS, ())
    own = [variant.workload for variant in variants if variant.workload]
    return [*(values[SCRIPTS] if len(own) < max(len(variants), 1) else ()), *own]


def source(values: Values) -> Fill | None:
    if values[DATA] == "clone":
        return Fill()
    given = values[DUMP] or values[FROM_SERVER]
    return Fill(values[DUMP], values[FROM_SERVER], values[DUMP_DATABASE]) if given else None


def _always_sets(script: Script, setting: str) -> bool:
    """Whether it gives the setting a value of its own before its first query."""
    for tree in (tree_of(statement.text) for statement in sql_in(script.sql)):
        if any(name == setting and values for name, values, _ in settings_made(tree)):
            return True
        if tree.kind not in SESSION_COMMANDS:
            break
    return False


def check(values: Values, *, may_be_empty: bool = False) -> None:
    idle = any(not variant.workload for variant in values.get(VARIANTS, ())) and not values[SCRIPTS]
    if idle or not (may_be_empty or all_scripts(values)):
        raise values.problem(SCRIPTS.name, "The workload is empty.", "Add a script or a built-in.")
    for script in all_scripts(values):
        try:
            check_workload(script)
        except InputError as error:
            field = SCRIPTS if script in values[SCRIPTS] else VARIANTS
            raise ValueProblem(field.name, error.message, error.hint, cause=error) from None
    scripts = all_scripts(values)
    has_brief_load = CLIENTS.name in values.by_name and values.get(controls.DURATION, 1) < 1
    if has_brief_load and any(map(needs_pgbench, scripts)):
        message = "pgbench runs for whole seconds, and only it runs its built-ins and its commands."
        hint = "Give a duration of 1s or more, or write plain SQL with $1 for a value."
        raise values.problem(controls.DURATION.name, message, hint)
    saved = snapshot_of(scripts)
    if saved and is_captured(saved.workload) and any(map(needs_pgbench, scripts)):
        message = "A variant in pgbench's dialect cannot be compared with captured calls."
        raise values.problem(VARIANTS.name, message, "Write it as plain SQL, with $1 for a value.")
    for name, levels in values.get(SETTINGS, {}).items():
        if levels[1:] and scripts and all(_always_sets(each, name.lower()) for each in scripts):
            message = f"{name} cannot be compared, because the workload sets it itself."
            raise values.problem(SETTINGS.name, message, "Take that SET out of the workload.")
    check_data(values)


def check_data(values: Values) -> None:
    if without_passwords(values[RESET].sql) != values[RESET].sql:
        message = "reset holds a password, and would have to be stored until it has run."
        raise values.problem(RESET.name, message, "Move that statement into a function.")
    for param in (SETUP, DUMP, FROM_SERVER, TABLE, SCALE, LOCALE, ALLOW_WRITES, RESET):
        if values.dumped(param) and param.applies and not param.applies(values):
            setting = "allow_writes off" if on_existing(values) and param is RESET else ""
            message = f"{param.name} has no effect with {setting or f'data = {values[DATA]}'}."
            raise values.problem(param.name, message, "Leave it out, or choose other data.")
    if len(given := [p.name for p in (DUMP, FROM_SERVER, TABLE) if values[p]]) > 1:
        raise values.problem(given[0], f"Both {' and '.join(given[:2])} are given.", "Keep one.")
    if not on_scratch(values) and values.any_sandbox:
        raise values.problem(
            DATA.name,
            f"data = {values[DATA]} needs a server of yours: a sandbox starts empty.",
            "Choose only servers, or fill scratch data from a dump or a server.",
        )


def location(values: Values) -> DataLocation:
    if on_existing(values):
        return DataLocation.EXISTING_WRITABLE if values[ALLOW_WRITES] else DataLocation.EXISTING
    return (
        DataLocation.DATABASE
        if source(values) or values[LOCALE]
        else DataLocation.DATABASE_IF_ALLOWED
    )


def has_own_data(values: Values) -> bool:
    return not on_scratch(values) or source(values) is not None or my_data.chosen(values)


def writes(case: CaseSpec) -> bool:
    """Whether the workload may write.

    This is a guess from the text, for the estimate; the dry run of the scripts settles it.
    """
    read_only = location(case.values) is DataLocation.EXISTING
    return not read_only and any(map(may_write, all_scripts(case.values)))


def metrics(values: Values) -> tuple[Metric, ...]:
    """A workload's metrics, the deciding one first.

    That is TPS, except at a fixed rate: then every case has the same TPS, so latency decides.
    """
    first = (LATENCY, TPS) if values.get(RATE, 0) else (TPS, LATENCY)
    return (*first, P50, P95, P99, WAL, TEMP, ROWS_WRITTEN)


def setting_axes(values: Values) -> list[Axis]:
    return [Axis(name, name, levels) for name, levels in values[SETTINGS].items() if levels[1:]]


def varied_settings(values: Values) -> list[str]:
    """The varied settings whose cases can share their data.

    For each value of any other setting, the data is made anew.
    """
    names = [axis.name for axis in setting_axes(values)]
    return [name for name in names if on_existing(values) or not shapes_data(name)]


def settings(case: CaseSpec) -> dict[str, str]:
    given = case[SETTINGS].items()
    return {name: str(case.levels[name]) if levels[1:] else levels[0] for name, levels in given}


def protocol(case: CaseSpec) -> QueryProtocol:
    return _PROTOCOLS[case[PROTOCOL]]


def load(case: CaseSpec, scripts: Sequence[Script] = (), rate: float | None = None) -> Load:
    return Load(
        tuple(scripts or case[SCRIPTS]),
        case[CLIENTS],
        rate=case[RATE] if rate is None else rate,
        protocol=protocol(case),
        latencies=True,
    )


def ready_made_tables(case: CaseSpec) -> Iterator[DataStep]:
    """The steps that make the tables which are there before the user's set-up runs."""
    if filling := source(case.values):
        yield filling
    if my_data.chosen(case.values):
        yield my_data.sample(case.values, indexes=True)
    if case[SCALE]:
        yield PgbenchTables(case[SCALE])


def tables(case: CaseSpec) -> Iterator[DataStep]:
    """The steps that make the tables, up to the user's set-up."""
    yield from ready_made_tables(case)
    if case[SETUP].sql:
        yield case[SETUP]
    if case[RESET].sql:
        yield Reset(case[RESET])


def vacuum(values: Values) -> list[DataStep]:
    """The step that vacuums and analyzes the prepared data.

    The user's own tables are left alone, and so are the dead rows that their SQL left.
    """
    ran_own_sql = bool(values[SETUP].sql or values[DUMP])
    return [] if on_existing(values) else [Analyze(keeps_dead_rows=ran_own_sql)]


def dry_run(load: Load) -> DryRun:
    return DryRun(load.scripts, load.protocol)


def data(case: CaseSpec) -> list[DataStep]:
    return [*tables(case), *vacuum(case.values), dry_run(load(case))]


def statements(case: CaseSpec) -> list[DeclaredStep]:
    return [load(case)]


def run(trial: Trial, load: Load) -> LoadResult:
    """Run the load, and record every one of `metrics`, the plans, and the rows."""
    plans = trial.examine(load).plans(analyzed=True)
    trial.note("plans", {statement: found[0] for statement, found in plans.items()})
    trial.note("other_plans", {statement: f[1] for statement, f in plans.items() if f[1:]})
    work = trial.examine(load).work()
    buffers = {name: each.buffers for name, each in work.items() if each.buffers is not None}
    trial.note(STATEMENT_BUFFERS, buffers)
    result = trial.run_load(load)
    _record_rows(trial, load, work, result)
    trial.record_load(result)
    for metric, total in ((WAL, result.wal_bytes), (TEMP, result.temp_bytes)):
        trial.record(metric, None if total is None else total / result.transactions)
    return result


def note_rows(trial: Trial, load: Load, *, count_only: bool) -> None:
    """Note digests of the rows, which the cases are then expected to share."""
    digests = trial.examine(load).digests(count_only=count_only)
    trial.note("rows", "\n".join(line for lines in digests.values() for line in lines))
    # There is time for the first draw in every case.
    trial.note(STATEMENT_ROWS, {name: lines[0] for name, lines in digests.items() if lines[0]})


def _record_rows(
    trial: Trial, load: Load, work: Mapping[str, ScriptWork], result: LoadResult
) -> None:
    # Of a saved workload, some statements are left out, and only the worst have been tried.
    ran = [each for each in load.scripts if each.name in work or each.name in result.scripts]
    rows = [work[each.name].rows_written if each.name in work else 0 for each in ran]
    most = result.most_rows_changed
    if any(may_write(each) for each in ran if each.name not in work):
        trial.record(ROWS_WRITTEN, most / result.transactions if most else None)
    elif tried := fmean(rows, [each.weight for each in ran]):
        # A load may run out of rows to delete, or meet conflicts, as the first tries did not.
        counted = tried if most is None else most / result.transactions
        trial.record(ROWS_WRITTEN, counted if counted < _PLAINLY_FEWER * tried else tried)
        if counted < _HARDLY_ANY * tried:
            trial.warn(
                NO_ROWS,
                "Nearly all writes of the load changed no row, although its first tries did. "
                "Widen their values, or shorten the trials.",
            )
    for name, lines in trial.examine(load).lines_without_rows().items():
        for line in sorted(lines):
            trial.warn(
                NO_ROWS,
                f'The statement in line {line} of "{name}" found no row in any try. '
                "Check its values against the data: an empty result is quick whatever the plan.",
            )


def cost(case: CaseSpec, *, writing: bool = False) -> Cost:
    seconds = case[controls.DURATION] + case[controls.WARMUP]
    rate = case.levels.get(RATE.name) or case.values.get(RATE, 0) or 1000 * min(case[CLIENTS], 8)
    written = seconds * float(rate) if writing or writes(case) else 0
    return replace(
        cost_of_data(case),
        trial_seconds=seconds + 0.2,
        wal=written * 600,
        xids=written,
        connections=case[CLIENTS],
    )


def cost_of_data(case: CaseSpec) -> Cost:
    return Cost(
        prepare_seconds=0.5
        + case[SCALE] * pgbench_tables.SECONDS_PER_SCALE
        + my_data.seconds(case.values),
        disk=case[SCALE] * pgbench_tables.BYTES_PER_SCALE + my_data.disk(case.values),
    )
