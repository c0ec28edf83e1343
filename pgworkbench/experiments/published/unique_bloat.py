"""What do failed inserts cost?"""

from pgworkbench.analysis.report.charting import bar_chart, metrics_chart, parts_chart
from pgworkbench.analysis.report.published import with_published
from pgworkbench.analysis.report.tables import parts_table
from pgworkbench.analysis.statistics.estimates import cases_where, value
from pgworkbench.domain.experiment.declaration import Cost, Experiment, Publication, Readings, Topic
from pgworkbench.domain.experiment.kinds import Choice, Count
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Notice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit, format_value

ROWS = Param("rows", "Rows in the table", Count(1, 100_000_000), default=1000)
ATTEMPTS = Param(
    "attempts",
    "Conflicting inserts",
    Count(1, 100_000_000),
    default=10_000,
    quick=2000,
    help="On each of the two unique columns.",
)
METHOD = Factor(
    "method",
    "Kind of insert",
    Choice(("plain", "on-conflict"), {"on-conflict": "ON CONFLICT DO NOTHING"}),
    default=("plain", "on-conflict"),
)

DEAD = Metric("dead_tuples", "Dead tuples", Unit.COUNT, Better.LOWER, exact=True)
TABLE = Metric("table_bytes", "Table", Unit.BYTES, Better.LOWER, exact=True)
INDEXES = Metric("index_bytes", "Indexes", Unit.BYTES, Better.LOWER, exact=True)
ENTRIES = Metric("index_tuples", "Index entries", Unit.COUNT, exact=True)
XIDS = Metric("xids_used", "Transaction ids", Unit.COUNT, Better.LOWER, exact=True)
RECLAIMED = Metric("vacuum_reclaimed_bytes", "Given back by VACUUM", Unit.BYTES, exact=True)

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
BATCHES = 20
PUBLICATION = Publication(
    "credativ",
    "With 1,000 rows and 10,000 attempts on each unique column, the table grew to 1,269,760 "
    "bytes, 85% of it dead, and its primary key to 491,520 bytes with 21,000 entries.",
)


def measure(trial: Trial) -> Readings:
    db, attempts = trial.db, trial[ATTEMPTS]
    batch = -(-attempts // BATCHES)
    first_xid = trial.next_xid()
    trial.sample()
    for column, loop in enumerate(loops(trial.cell, may_commit=not trial.server.pooler)):
        for first in range(1, attempts + 1, batch):
            last = min(first + batch - 1, attempts)
            db.execute(loop, first=first, last=last)
            trial.sample(done=last - first + 1)
            trial.progress((column + last / attempts) / 2)
    xids: int | None = trial.next_xid() - first_xid
    if xids and trial[METHOD] == "plain":
        xids -= len(CONFLICTS) * len(range(0, attempts, batch))  # The loops' own transactions.
    elif trial.server.pooler:
        xids = None
    size = db.size("account")
    for index, index_bytes in db.index_sizes("account").items():
        trial.record(INDEXES, index_bytes, part=index)
        trial.record(ENTRIES, trial.index_entries(index), part=index)
    dead = trial.dead_tuples("account")
    db.vacuum("account")
    after = db.size("account")
    reclaimed = size.table + size.indexes - after.table - after.indexes
    return {DEAD: dead, TABLE: size.table, INDEXES: size.indexes, XIDS: xids, RECLAIMED: reclaimed}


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


def loops(cell: CaseSpec, *, may_commit: bool = True) -> list[Sql]:
    """Each attempt uses transaction ids as a client's would: a failed one in its subtransaction,
    a skipped one only if it is committed on its own."""
    commit = Sql("COMMIT;" if may_commit and cell[METHOD] == "on-conflict" else "")
    loop = ATTEMPT.given(on_conflict=ON_CONFLICT[cell[METHOD]], commit=commit)
    return [loop.given(login_and_number=pair) for pair in CONFLICTS]


def statements(cell: CaseSpec) -> list[Sql]:
    whole = [loop.given(first=1, last=cell[ATTEMPTS]) for loop in loops(cell)]
    counter = "-- As a superuser, where it is missing, but never on production:\n"
    return [*whole, Sql(f"{counter}CREATE EXTENSION pgstattuple"), Sql("VACUUM account")]


def cost(cell: CaseSpec) -> Cost:
    written = 2 * cell[ATTEMPTS] * (cell[METHOD] == "plain")
    return Cost(
        prepare_seconds=0.1 + cell[ROWS] * 1.5e-5,
        trial_seconds=0.4 + cell[ATTEMPTS] * 5e-5,
        disk=250 * (cell[ROWS] + written),
        wal=600 * written,
        xids=written or cell[ATTEMPTS] / 16,
    )


EXPERIMENT = Experiment(
    id="unique-bloat",
    question="What do failed inserts cost?",
    topic=Topic.STORAGE,
    summary="A duplicate key error leaves a dead row behind. ON CONFLICT does not.",
    mechanism=(
        "By the time a unique index objects to an insert, the row is in the table, and so are its "
        "entries in every index that was created earlier. The error only marks them dead, and they "
        "stay until VACUUM comes. ON CONFLICT DO NOTHING looks before it writes, so it leaves "
        "nothing."
    ),
    publication=PUBLICATION,
    params=(ROWS, ATTEMPTS, METHOD),
    metrics=(DEAD, TABLE, INDEXES, ENTRIES, XIDS, RECLAIMED),
    series=(SeriesKind("tps", "Attempts per second", Unit.PER_SECOND, "tps"),),
    cost=cost,
    statements=statements,
    writes=True,
    data=(CREATE, LOAD),
    measure=measure,
    report=report,
)
