"""What do failed inserts cost?"""

import re

from pgworkbench.analysis.report.charting import bar_chart, metrics_chart, parts_chart
from pgworkbench.analysis.report.published import with_published
from pgworkbench.analysis.report.tables import parts_table
from pgworkbench.analysis.statistics.estimates import cases_where, first_server, value
from pgworkbench.domain.errors import WorkbenchError
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    Experiment,
    Readings,
    SandboxSetup,
)
from pgworkbench.domain.experiment.kinds import Choice, Count
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Session, Trial
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Notice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.sql import Sql, Verbatim
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.experiments.shared.headlines import on_server

ROWS = Param("rows", "Rows in the table", Count(1, 100_000_000), default=1000)
ATTEMPTS = Param(
    "attempts",
    "Conflicting inserts",
    Count(1, 100_000_000),
    default=10_000,
    quick=2000,
    help="This many are tried on each of the table's two unique columns.",
)
METHOD = Factor(
    "method",
    "Kind of insert",
    Choice(("plain", "on-conflict"), {"on-conflict": "ON CONFLICT DO NOTHING"}),
    default=("plain", "on-conflict"),
)

DEAD = Metric("dead_tuples", "Dead tuples", Unit.COUNT, Better.LOWER, exact=True)
TABLE = Metric("table_bytes", "Table size", Unit.BYTES, Better.LOWER, exact=True)
INDEXES = Metric("index_bytes", "Index size", Unit.BYTES, Better.LOWER, exact=True)
ENTRIES = Metric("index_tuples", "Index entries", Unit.COUNT, exact=True)
XIDS = Metric("xids_used", "Transaction IDs used", Unit.COUNT, Better.LOWER, exact=True)
RECLAIMED = Metric("vacuum_reclaimed_bytes", "Space reclaimed by VACUUM", Unit.BYTES, exact=True)

# Indexes are filled in the order of their creation, so the plain ones suffer from every conflict.
CREATE = Sql("""
    CREATE TABLE account (
        id serial PRIMARY KEY, login text, number integer, balance bigint, remark text
    ) WITH (autovacuum_enabled = off);
    CREATE INDEX by_balance ON account (balance);
    CREATE INDEX by_remark ON account (remark);
    CREATE INDEX by_balance_remark ON account (balance, remark);
    CREATE UNIQUE INDEX unique_login ON account (login);
    CREATE UNIQUE INDEX unique_number ON account (number)
""")
LOAD = Sql("""
    INSERT INTO account (login, number, balance, remark)
    SELECT 'user' || n, n, n, 'note' || n FROM generate_series(1, {rows}) AS n
""")
# A loop in the server gives the same sizes as a client would, and keeps the errors out of its log.
ATTEMPT = Sql("""
    DO $$ BEGIN
        FOR n IN {first}..{last} LOOP
            BEGIN
                INSERT INTO account (login, number, balance, remark)
                VALUES ({login_and_number}, n, 'note' || n) {on_conflict};
            EXCEPTION WHEN unique_violation THEN NULL;
            END; {commit}
        END LOOP;
    END $$
""")
CONFLICTS = (Sql("'user' || n % {rows} + 1, -n"), Sql("'new' || n, n % {rows} + 1"))
ON_CONFLICT = {"plain": Sql(""), "on-conflict": Sql("ON CONFLICT DO NOTHING")}
COUNT_DEAD = Sql("SELECT dead_tuple_count FROM {schema}.pgstattuple('account')")
COUNT_ENTRIES = Sql("SELECT tuple_count + dead_tuple_count FROM {schema}.pgstattuple({relation})")
# ANALYZE reads up to 300 pages for each unit of the target: at 10,000, all of a 23 GB table.
ANALYZE = Sql("""
    SET LOCAL default_statistics_target = 10000; SET LOCAL client_min_messages = notice;
    ANALYZE VERBOSE account (id)
""")
# One past the newest finished transaction. Unlike txid_current(), this uses no id.
NEXT_XID = "SELECT txid_snapshot_xmax(txid_current_snapshot())"
BATCHES = 20
PUBLICATION = Publication(
    "credativ",
    "With 1,000 rows and 10,000 attempts on each unique column, the table grew to 1,269,760 "
    "bytes, 85% of it dead, and its primary key to 491,520 bytes with 21,000 entries.",
)


def pgstattuple_schema(trial: Trial) -> Verbatim | None:
    """The schema of pgstattuple, where the extension may be used."""
    capabilities = trial.server.capabilities
    # Creating an extension on a production server would be a change for little gain.
    may_create = capabilities.superuser and not trial.server.production
    is_installed = "pgstattuple" in capabilities.installed_extensions
    return trial.extension("pgstattuple") if is_installed or may_create else None


def dead_tuples(db: Session, pgstattuple: Verbatim | None) -> int:
    """The table's dead tuples, by pgstattuple or else by ANALYZE. Statistics views would lag."""
    if pgstattuple and (exact := db.attempt(COUNT_DEAD, schema=pgstattuple)).ok:
        return int(exact.rows[0][0])
    for notice in db.attempt(ANALYZE).notices:
        # In every translation: pages read, pages, live rows, dead rows, and two more numbers.
        numbers = [int(n) for n in re.findall(r"(?<!\w)\d+", notice.partition(":")[2])]
        if len(numbers) == 6:
            read, pages, _, dead, *_ = numbers
            return round(dead * max(pages, read) / min(pages, read)) if read else 0
    raise WorkbenchError(
        "ANALYZE did not report the dead rows of account.",
        "Have a superuser create the extension pgstattuple and grant pg_stat_scan_tables.",
    )


def index_entries(db: Session, index: str, pgstattuple: Verbatim | None) -> int | None:
    """A B-tree's entries, dead ones included. From 13 on, merged equal keys count once."""
    if pgstattuple and (found := db.attempt(COUNT_ENTRIES, schema=pgstattuple, relation=index)).ok:
        return int(found.rows[0][0])
    return None


def measure(trial: Trial) -> Readings:
    db, attempts = trial.db, trial[ATTEMPTS]
    batch = -(-attempts // BATCHES)
    first_xid = db.value(NEXT_XID)
    trial.live.sample()
    for column, loop in enumerate(
        loops(trial.case, may_commit=not trial.server.capabilities.pooler)
    ):
        for first in range(1, attempts + 1, batch):
            last = min(first + batch - 1, attempts)
            db.execute(loop, first=first, last=last)
            trial.live.sample(done=last - first + 1)
            trial.live.progress((column + last / attempts) / 2)
    xids: int | None = db.value(NEXT_XID) - first_xid
    if xids and trial[METHOD] == "plain":
        xids -= len(CONFLICTS) * len(range(0, attempts, batch))  # The loops' own transactions.
    elif trial.server.capabilities.pooler:
        xids = None
    size, pgstattuple = db.size("account"), pgstattuple_schema(trial)
    for index, index_bytes in db.index_sizes("account").items():
        trial.record(INDEXES, index_bytes, part=index)
        trial.record(ENTRIES, index_entries(db, index, pgstattuple), part=index)
    dead = dead_tuples(db, pgstattuple)
    db.vacuum("account")
    after = db.size("account")
    reclaimed = size.table + size.indexes - after.table - after.indexes
    return {DEAD: dead, TABLE: size.table, INDEXES: size.indexes, XIDS: xids, RECLAIMED: reclaimed}


def headline(run: Run, attempts: int) -> str:
    sizes = []
    for method, how in (("plain", ""), ("on-conflict", " with ON CONFLICT")):
        for case in first_server(run, method=method):
            size = sum(value(run, case, metric) or 0 for metric in (TABLE, INDEXES))
            sizes.append(format_value(size, Unit.BYTES) + how)
    lead = f"After {attempts:,} duplicate inserts{on_server(run)}"
    return f"{lead}, table and indexes take {', or '.join(sizes)}"


def report(run: Run, values: Values) -> Outcome:
    attempts = 2 * values[ATTEMPTS]
    published = (values[ROWS], values[ATTEMPTS]) == (1000, 10_000)
    clauses, warnings = [], []
    for method in values[METHOD]:
        case = cases_where(run, method=method)[0]
        dead, table, indexes = (value(run, case, m) or 0 for m in (DEAD, TABLE, INDEXES))
        clauses.append(
            f"{dead:,.0f} dead tuples and {format_value(table + indexes, Unit.BYTES)} of table and "
            f"indexes {'as plain inserts' if method == 'plain' else 'with ON CONFLICT DO NOTHING'}"
        )
        if method == "plain" and dead != attempts:
            message = f"{attempts:,} inserts failed, but {dead:,.0f} dead tuples were counted."
            warnings.append(Notice("mechanism", f"{message} Something else cleaned the table."))
    return Outcome(
        headline=headline(run, attempts),
        conclusion=f"{attempts:,} conflicting inserts left {', against '.join(clauses)}.",
        charts=(
            metrics_chart(
                run, "bloat", f"Size after {attempts:,} failed inserts", (TABLE, INDEXES)
            ),
            bar_chart(run, DEAD, along="method", title="Dead tuples left by failed inserts"),
            parts_chart(run, INDEXES, "Size of each index, in order of creation"),
            *with_published(
                bar_chart(run, TABLE, along="method", title="Size of the table"),
                {"credativ": {"plain": 1_269_760}},
                PUBLICATION,
                alike=published,
                at="1,000 rows and 10,000 attempts",
            ),
        ),
        tables=(parts_table(run, "Each index", "Index", INDEXES, ENTRIES),),
        advice=(
            Advice(
                "Find tables with more dead rows than their updates and deletes explain",
                "SELECT relid::regclass, n_dead_tup, n_tup_upd + n_tup_del AS changed\n"
                "FROM pg_stat_user_tables\n"
                "WHERE n_dead_tup > n_tup_upd + n_tup_del ORDER BY n_dead_tup DESC;",
            ),
        ),
        warnings=tuple(warnings),
    )


def loops(case: CaseSpec, *, may_commit: bool = True) -> list[Sql]:
    """A loop of conflicting inserts for each unique column.

    Each attempt uses transaction ids as a client's would: a failed one in its subtransaction, a
    skipped one only if it is committed on its own.
    """
    commit = Sql("COMMIT;" if may_commit and case[METHOD] == "on-conflict" else "")
    loop = ATTEMPT.given(on_conflict=ON_CONFLICT[case[METHOD]], commit=commit)
    return [loop.given(login_and_number=pair) for pair in CONFLICTS]


def statements(case: CaseSpec) -> list[Sql]:
    whole = [loop.given(first=1, last=case[ATTEMPTS]) for loop in loops(case)]
    counter = "-- As a superuser, where it is missing, but never on production:\n"
    return [*whole, Sql(f"{counter}CREATE EXTENSION pgstattuple"), ANALYZE, Sql("VACUUM account")]


def cost(case: CaseSpec) -> Cost:
    written = 2 * case[ATTEMPTS] if case[METHOD] == "plain" else 0
    return Cost(
        prepare_seconds=0.1 + case[ROWS] * 1.5e-5,
        trial_seconds=0.4 + case[ATTEMPTS] * 5e-5,
        disk=250 * (case[ROWS] + written),
        wal=600 * written,
        xids=written or case[ATTEMPTS] / 16,
    )


EXPERIMENT = Experiment(
    id="unique-bloat",
    question="What do failed inserts cost?",
    about=About(
        topic=Topic.STORAGE,
        summary="A duplicate key error leaves a dead row behind. ON CONFLICT does not.",
        mechanism=(
            "By the time a unique index rejects an insert, the row is in the table, and so are "
            "its entries in every index that was created earlier. The error only marks them dead, "
            "and they stay until VACUUM runs. ON CONFLICT DO NOTHING checks before it writes, so "
            "it leaves no dead row."
        ),
        keywords=("bloat", "dead tuples", "duplicate key", "unique violation", "upsert", "vacuum"),
        publication=PUBLICATION,
    ),
    params=(ROWS, ATTEMPTS, METHOD),
    metrics=(DEAD, TABLE, INDEXES, ENTRIES, XIDS, RECLAIMED),
    cost=cost,
    data=DataSetup((CREATE, LOAD), writes=True),
    series=(SeriesKind("tps", "Attempts per second", Unit.PER_SECOND, "tps"),),
    statements=statements,
    # Workers for its VACUUM would change no size, and they fail under Wine.
    sandboxes=SandboxSetup(settings={"max_parallel_maintenance_workers": "0"}),
    measure=measure,
    report=report,
)
