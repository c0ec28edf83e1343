"""What does this release give me?"""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pgworkbench.analysis.report.charting import tile_chart
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.estimates import note
from pgworkbench.domain.errors import InvalidTrial, WorkbenchError
from pgworkbench.domain.experiment import needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import Vacuum
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    DeclaredStep,
    Experiment,
    Readings,
    SandboxSetup,
)
from pgworkbench.domain.experiment.kinds import Choice
from pgworkbench.domain.experiment.needs import Need
from pgworkbench.domain.experiment.params import Factor, Values
from pgworkbench.domain.experiment.programs import SERVERS_OWN, Program, ProgramCall
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Tile, Tone
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.plans import QueryPlan
from pgworkbench.domain.records.runs import SERVER, Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.sqlstates import INSUFFICIENT_PRIVILEGE
from pgworkbench.domain.units import Unit, format_value, plural
from pgworkbench.sql.statements import tree_of
from pgworkbench.system import processes
from pgworkbench.system.accounts import server_account
from pgworkbench.system.platforms import PLATFORM
from pgworkbench.system.programs import find_program

SUPPORTED = Metric("supported", "Supported", Unit.PLAIN, exact=True)
CREATE = Sql("""
    CREATE TABLE item AS SELECT n AS id, n % 4 AS kind, n % 50 AS owner, md5(n::text) AS note
    FROM generate_series(1, 100000) AS n;
    CREATE UNIQUE INDEX by_id ON item (id);
    CREATE INDEX by_kind_note ON item (kind, note);
    CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE part PARTITION OF parted DEFAULT
""")
PARALLEL = dict.fromkeys(
    ("parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size"), "0"
)
PARALLEL |= {"max_parallel_workers_per_gather": "2"}
SERIAL = {"max_parallel_workers_per_gather": "0"}
GSET = ProgramCall(
    Program("pgbench", SERVERS_OWN, database_option=""),
    ("-n", "-t", "1", "-f", "gset.sql"),
    {"gset.sql": "SELECT 1 AS one \\gset\nSELECT :one;\n"},
)


@dataclass(frozen=True)
class FeatureTest:
    """A probe for one feature of PostgreSQL.

    `attempt` gives None where the feature is absent, or else its effect, which may be empty.
    """

    label: str
    shown: DeclaredStep
    attempt: Callable[[Trial], str | None]
    needs: tuple[Need, ...] = ()


def accepted(trial: Trial, sql: str) -> bool:
    """Whether the statement succeeds, and does not return just `false`.

    It runs in a transaction that is rolled back, unless it cannot run in one.
    """
    alone = tree_of(sql).kind in ("VacuumStmt", "ReindexStmt")
    tried = trial.db.attempt(sql if alone else f"BEGIN; {sql}")
    trial.db.execute("ROLLBACK")
    if tried.sqlstate == INSUFFICIENT_PRIVILEGE:
        raise InvalidTrial(
            "no-right", "This role lacks the privilege to try this feature.", cause=tried.error
        )
    return tried.ok and tried.rows != [(False,)]


def runs(label: str, sql: str, *needed: Need) -> FeatureTest:
    return FeatureTest(label, sql, lambda trial: "" if accepted(trial, sql) else None, needed)


def has_setting(label: str, setting: str, condition: str = "true") -> FeatureTest:
    return runs(
        label, f"SELECT EXISTS (SELECT FROM pg_settings WHERE name = '{setting}' AND {condition})"
    )


def timed(trial: Trial, sql: str, settings: Mapping[str, str]) -> QueryPlan:
    with closing(trial.connect(settings)) as session:
        return min(
            (session.plan(sql, analyze=True) for _ in range(3)), key=lambda p: p.seconds or 0
        )


def against(new: float | None, old: float | None, unit: Unit = Unit.SECONDS) -> str:
    return f"{format_value(new, unit)} against {format_value(old, unit)}"


def planned(
    label: str, sql: str, sign: str, settings: Mapping[str, str], off: Mapping[str, str]
) -> FeatureTest:
    """A probe that looks for `sign` in the plan, and times it against the plan under `off`."""

    def attempt(trial: Trial) -> str | None:
        plan = timed(trial, sql, settings)
        if not any(sign in line for line in plan.shape):
            return None
        return against(plan.seconds, timed(trial, sql, {**settings, **off}).seconds)

    return FeatureTest(label, sql, attempt)


CTE = "WITH c AS {}(SELECT * FROM item) SELECT * FROM c WHERE id = 7"


def cte_inlining(trial: Trial) -> str | None:
    if not (plan := timed(trial, CTE.format(""), SERIAL)).uses("by_id"):
        return None
    return against(plan.seconds, timed(trial, CTE.format("MATERIALIZED "), SERIAL).seconds)


def index_cleanup(trial: Trial) -> str | None:
    db, seconds = trial.db, []
    if not accepted(trial, "VACUUM (INDEX_CLEANUP off) part"):
        return None
    for switch in ("off", "on"):
        db.execute(
            "CREATE TABLE dead (LIKE item INCLUDING INDEXES) WITH (autovacuum_enabled = off)"
        )
        db.execute("INSERT INTO dead TABLE item LIMIT 30000")
        db.execute("DELETE FROM dead WHERE kind = 0")
        seconds.append(db.execute(f"VACUUM (INDEX_CLEANUP {switch}) dead"))
        db.execute("DROP TABLE dead")
    return against(seconds[0], seconds[1])


def reindex_concurrently(trial: Trial) -> str | None:
    """Count the writes that succeed during REINDEX CONCURRENTLY.

    A writer that would have to wait for a lock fails, and with it the probe.
    """
    writer, writes = trial.connect({"lock_timeout": "50ms"}), []
    with ThreadPoolExecutor(1) as pool:
        rebuilt = pool.submit(accepted, trial, "REINDEX INDEX CONCURRENTLY by_kind_note")
        while not rebuilt.done():
            writes.append(writer.attempt("UPDATE item SET owner = owner WHERE id = 1").ok)
    return f"{len(writes):,} writes during it" if rebuilt.result() and all(writes) else None


def offline_checksums(trial: Trial) -> str | None:
    """Time how long it takes to enable checksums, and leave them as they were."""
    sandbox = trial.sandbox
    if not (tool := find_program(PLATFORM.program(sandbox.bin_folder, "pg_checksums"))):
        return None
    size = trial.db.value("SELECT sum(pg_database_size(oid))::bigint FROM pg_database")
    were_on, seconds = trial.db.value("SHOW data_checksums") == "on", {}
    with sandbox.stopped():
        for switch in ("--disable", "--enable") if were_on else ("--enable", "--disable"):
            start, argv = time.perf_counter(), [tool, switch, str(sandbox.data_folder)]
            done = processes.run(argv, cwd=Path("/"), account=server_account(), stop=trial.stop)
            if done.status:
                raise WorkbenchError(f"pg_checksums failed: {done.stderr.strip()}")
            seconds[switch] = time.perf_counter() - start
    return f"{format_value(size, Unit.BYTES)} in {format_value(seconds['--enable'], Unit.SECONDS)}"


def deduplication(trial: Trial) -> str | None:
    trial.db.execute("BEGIN; CREATE INDEX repeating ON item (owner)")
    repeating, distinct = (trial.db.size(index).table for index in ("repeating", "by_id"))
    trial.db.execute("ROLLBACK")
    return against(repeating, distinct, Unit.BYTES) if repeating < distinct / 2 else None


SKIPPING = "SELECT kind FROM item WHERE note = md5('7')"


def skip_scan(trial: Trial) -> str | None:
    plan, whole = (
        timed(trial, SKIPPING, SERIAL | {"enable_seqscan": "off"}),
        trial.db.size("by_kind_note").table // 8192,
    )
    return f"{plan.buffers} buffers of {whole:,}" if (plan.buffers or whole) < whole / 4 else None


ONLY_LOOPS = SERIAL | {"enable_hashjoin": "off", "enable_mergejoin": "off"}
FEATURE_TESTS = {
    "cte-inlining": FeatureTest("CTEs are inlined", CTE.format(""), cte_inlining),
    "cte-materialized": runs("WITH … AS MATERIALIZED", CTE.format("MATERIALIZED ")),
    "serializable-parallel": planned(
        "Parallel plans under SERIALIZABLE",
        "SELECT max(md5(note)) FROM item",
        "Gather",
        PARALLEL | {"default_transaction_isolation": "serializable"},
        SERIAL,
    ),
    "jit-default": has_setting("JIT is on by default", "jit", "boot_val = 'on'"),
    "jsonpath": runs("jsonpath", "SELECT '[1, 2]'::jsonb @? '$[*] ? (@ > 1)'"),
    "partition-foreign-keys": runs(
        "Foreign keys to partitioned tables", "CREATE TABLE child (id int REFERENCES parted)"
    ),
    "partition-tree": runs(
        "pg_partition_tree", "SELECT count(*) = 2 FROM pg_partition_tree('parted')"
    ),
    "vacuum-index-cleanup": FeatureTest(
        "VACUUM (INDEX_CLEANUP off)",
        "VACUUM (INDEX_CLEANUP off) dead",
        index_cleanup,
        (needs.own_sessions,),
    ),
    "explain-settings": runs("EXPLAIN (SETTINGS)", "EXPLAIN (SETTINGS) SELECT"),
    "transaction-sample-rate": has_setting(
        "log_transaction_sample_rate", "log_transaction_sample_rate"
    ),
    "reindex-concurrently": FeatureTest(
        "REINDEX CONCURRENTLY",
        "REINDEX INDEX CONCURRENTLY by_kind_note",
        reindex_concurrently,
        (needs.own_sessions,),
    ),
    "offline-checksums": FeatureTest(
        "Enabling checksums offline",
        "-- pg_checksums --enable, with the sandbox stopped",
        offline_checksums,
        (needs.sandbox("stops the server for pg_checksums"),),
    ),
    "pgbench-gset": FeatureTest(
        "pgbench's \\gset",
        GSET,
        lambda trial: None if trial.programs.run(GSET, check=False).status else "",
        (needs.own_sessions,),
    ),
    "fractional-settings": runs("Fractions in integer settings", "SET LOCAL work_mem = '1.5MB'"),
    "btree-deduplication": FeatureTest(
        "B-tree deduplication", "CREATE INDEX repeating ON item (owner)", deduplication
    ),
    "incremental-sort": planned(
        "Incremental sort",
        "SELECT * FROM item ORDER BY id, owner LIMIT 10",
        "Incremental Sort",
        SERIAL,
        {"enable_incremental_sort": "off"},
    ),
    "parallel-vacuum": runs(
        "Parallel VACUUM of indexes", "VACUUM (PARALLEL 2) item", needs.own_sessions
    ),
    "lz4-toast": runs("lz4 for TOAST", "CREATE TABLE packed (body text COMPRESSION lz4)"),
    "memoize": planned(
        "Memoize in nested loops",
        "SELECT max(b.note) FROM item a JOIN item b ON b.id = a.owner",
        "Memoize",
        ONLY_LOOPS,
        {"enable_memoize": "off"},
    ),
    "expression-statistics": runs(
        "Statistics on expressions", "CREATE STATISTICS tenth ON (id % 10) FROM item"
    ),
    "merge": runs(
        "MERGE",
        "MERGE INTO part USING (SELECT 1 AS id) s ON s.id = part.id WHEN MATCHED THEN DELETE",
    ),
    "wal-lz4": has_setting("lz4 or zstd for WAL", "wal_compression", "enumvals && '{lz4,zstd}'"),
    "parallel-full-join": planned(
        "Parallel FULL JOIN",
        "SELECT count(*) FROM item a FULL JOIN item b USING (note)",
        "Parallel Hash Join (full)",
        PARALLEL,
        SERIAL,
    ),
    "io-statistics": runs("pg_stat_io", "SELECT count(*) FROM pg_stat_io"),
    "combined-reads": has_setting("Reads of many pages at once", "io_combine_limit"),
    "json-table": runs(
        "JSON_TABLE", "SELECT * FROM json_table('[1]', '$[*]' COLUMNS (n int PATH '$'))"
    ),
    "asynchronous-io": has_setting("Asynchronous I/O", "io_method"),
    "skip-scan": FeatureTest("B-tree skip scan", SKIPPING, skip_scan),
    "uuidv7": runs("uuidv7()", "SELECT uuidv7()"),
}
FEATURE = Factor(
    "feature",
    "Features",
    Choice(tuple(FEATURE_TESTS), {key: p.label for key, p in FEATURE_TESTS.items()}),
    default=tuple(FEATURE_TESTS),
)
ROWS_A_CHART = 15


def measure(trial: Trial) -> Readings:
    effect = FEATURE_TESTS[trial[FEATURE]].attempt(trial)
    trial.note("effect", effect)
    trial.live.sample(done=1)
    return {SUPPORTED: effect is not None}


def report(run: Run, values: Values) -> Outcome:
    tiles: dict[str, dict[str, Tile]] = {}
    works: dict[str, list[str]] = {server.name: [] for server in run.spec.servers}
    for case, levels in enumerate(run.spec.cases):
        label, effect = FEATURE_TESTS[str(levels[FEATURE.name])].label, note(run, case, "effect")
        tile = (
            Tile("absent")
            if effect is None
            else Tile(f"works: {effect}" if effect else "works", Tone.GOOD)
        )
        tiles.setdefault(label, {})[str(levels[SERVER])] = tile
        if effect is not None:
            works[str(levels[SERVER])].append(label)
    counts = listing([f"{len(found)} on {server}" for server, found in works.items()])
    first, last = next(iter(works)), next(reversed(works))
    new = [label for label in works[last] if tiles[label].get(first) == Tile("absent")]
    more = [f"{len(new) - 3} more"] if len(new) > 3 else []
    gained = f" New on {last}: {listing(new[:3] + more)}." if new else ""
    tried = f"Of {plural(len(tiles), 'feature')} tried"
    if first == last:
        headline = f"{tried}, {last} has {len(works[last]) or 'none'}"
    else:
        headline = f"{tried}, {last} has {len(new) or 'none'} that {first} lacks"
    rows = list(tiles.items())
    remark = "Figures are from one quick test: with the feature, against without it"
    return Outcome(
        headline=headline,
        conclusion=f"{tried}, the number that work is {counts}.{gained}",
        charts=tuple(
            tile_chart(
                run,
                f"features-{n}" if n > 1 else "features",
                "What works where, continued" if n > 1 else "What works where",
                dict(rows[at : at + ROWS_A_CHART]),
                remark,
            )
            for n, at in enumerate(range(0, len(rows), ROWS_A_CHART), 1)
        ),
        advice=(
            Advice(
                "Some features depend on the build, not the release: see how yours was made",
                "SELECT version(), pg_jit_available();\nSELECT setting FROM pg_config WHERE "
                "name = 'CONFIGURE';",
            ),
        ),
    )


EXPERIMENT = Experiment(
    id="release-features",
    question="What does this release give me?",
    about=About(
        topic=Topic.RELEASES,
        summary="Try the headline features of 12 to 18 on each server, and see what they bring.",
        mechanism=(
            "Each test is a few statements that only work, or only get a certain plan, where the "
            "feature is there. Nothing is read from the version number, so a build without lz4 or "
            "a cloud service that has switched something off shows as it really is."
        ),
        keywords=("upgrade", "version", "new features", "release notes", "compatibility"),
        publication=Publication(
            "Cybertec",
            "The tests for 12 follow a tour of that release's features, in which enabling "
            "checksums offline took 5 minutes for 64 GB.",
        ),
        picture="matrix",
    ),
    params=(FEATURE,),
    sandboxes=SandboxSetup(("11", "12")),
    metrics=(SUPPORTED,),
    across=None,
    needs=lambda case: [needs.optional(need) for need in FEATURE_TESTS[case[FEATURE]].needs],
    cost=lambda _: Cost(prepare_seconds=0.8, trial_seconds=0.08, disk=25e6, wal=1e6, connections=2),
    data=DataSetup((CREATE, Vacuum()), shared=(FEATURE.name,)),
    series=(SeriesKind("tps", "Features tried per second", Unit.PER_SECOND, "tps"),),
    statements=lambda case: [FEATURE_TESTS[case[FEATURE]].shown],
    measure=measure,
    report=report,
)
