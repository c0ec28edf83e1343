"""What do temporary tables do to the catalog?"""

import msgspec

from pgworkbench.analysis.report.charting import bar_chart, metrics_chart, traces_chart
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.estimates import cases_where, first_server, spelt, value
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import DataStep
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataLocation,
    DataSetup,
    Experiment,
    Readings,
)
from pgworkbench.domain.experiment.kinds import Choice, Count
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.sql_kinds import SqlText
from pgworkbench.domain.experiment.trial import Session, Trial
from pgworkbench.domain.records.charts import Bars, Scale
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Notice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit, format_value, plural
from pgworkbench.experiments.shared.headlines import on_server

SCHEMA = Param(
    "schema",
    "Temporary tables per login",
    Choice(
        ("pivot", "shop", "custom"),
        {"pivot": "one wide table", "shop": "five tables", "custom": "my own DDL"},
    ),
    default=lambda values: "custom" if "ddl" in values.given else "pivot",
)
DDL = Param(
    "ddl",
    "DDL",
    SqlText("ddl"),
    default=Script("ddl"),
    help="The CREATE TEMPORARY TABLE statements that each of your sessions runs.",
    applies=lambda values: values[SCHEMA] == "custom",
)
LOGINS = Param("logins", "Logins", Count(1, 1_000_000), default=300, quick=60, full=1000)
PER_DAY = Param("logins_per_day", "Your logins per day", Count(), default=10_000)
PATTERN = Factor(
    "pattern",
    "Situation",
    Choice(
        ("vacuumed", "old-snapshot", "pooled"),
        {
            "vacuumed": "VACUUM runs after every tenth of the logins",
            "old-snapshot": "VACUUM runs as often, but an open transaction holds it back",
            "pooled": "one session keeps its tables, with ON COMMIT DELETE ROWS",
        },
    ),
    default=("vacuumed", "old-snapshot", "pooled"),
)

CATALOG = Metric("catalog_bytes", "Growth of the catalog", Unit.BYTES, Better.LOWER, exact=True)
ROWS = {
    table: Metric(f"{table}_rows", f"{table} rows per login", Unit.COUNT, exact=True)
    for table in ("pg_attribute", "pg_class", "pg_attrdef")
}
RECLAIMED = Metric("vacuum_reclaimed_bytes", "Space reclaimed by VACUUM", Unit.BYTES, exact=True)
LOCKED = Metric(
    "truncate_lock_ms", "Exclusive lock time (upper bound)", Unit.MILLISECONDS, exact=True
)
GROWTH = SeriesKind("catalog_by_login", "Growth of the catalog", Unit.BYTES)

# The key's columns, the columns in all, how many more have a default, and how many an index.
SERIAL, DEFAULTED = ["id serial PRIMARY KEY"], ["id int PRIMARY KEY DEFAULT 1"]
PAIR = ["id int", "line int, PRIMARY KEY (id, line)"]
SHAPES = {
    "pivot": [(SERIAL, 31, 26, 4)],
    "shop": [
        (SERIAL, 25, 0, 3),
        (DEFAULTED, 10, 0, 0),
        *[(PAIR, 35, 0, 4)] * 2,
        (DEFAULTED, 15, 0, 0),
    ],
}
INSERTED = Sql(
    "SELECT pg_stat_get_xact_tuples_inserted(t::regclass) FROM unnest({tables}::text[]) t"
)

SIZE = """
    SELECT sum(pg_total_relation_size(oid))::bigint FROM pg_class
    WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind = 'r' AND NOT relisshared
"""
TOUCHED = "pg_attribute, pg_class, pg_attrdef, pg_depend, pg_type, pg_index, pg_constraint"
PUBLICATION = Publication(
    "credativ",
    "One login of pivot adds 62, 9 and 27 rows to pg_attribute, pg_class and pg_attrdef, and "
    "one of shop 173, 32 and 3, which came to 59 MB for 1,000 logins. That 173 is too few: "
    "expect 232.",
)
PUBLISHED: dict[str, tuple[float, ...]] = {"pivot": (62, 9, 27), "shop": (173, 32, 3)}


def ddl(case: CaseSpec) -> str:
    keep = " ON COMMIT DELETE ROWS" if case[PATTERN] == "pooled" else ""
    lines = [case[DDL].sql] if case[SCHEMA] == "custom" else []
    for number, (key, columns, defaults, indexes) in enumerate(SHAPES.get(case[SCHEMA], ())):
        texts = [
            f"c{n} text DEFAULT ''" if n < defaults else f"c{n} text"
            for n in range(columns - len(key))
        ]
        lines.append(f"CREATE TEMPORARY TABLE work{number} ({', '.join(key + texts)}){keep};")
        lines += [f"CREATE INDEX ON work{number} (c{n});" for n in range(indexes)]
    return "\n".join(lines)


def work(case: CaseSpec) -> str:
    return "SELECT" if case[SCHEMA] == "custom" else "INSERT INTO work0 DEFAULT VALUES"


def first_login(trial: Trial, session: Session) -> Readings:
    """Run one login's DDL, and count the rows that it adds to each catalog."""
    # Counted as they are inserted: dead rows are pruned too soon to be counted afterwards.
    session.execute("BEGIN")
    before = session.rows(INSERTED, tables=list(ROWS))
    session.execute(ddl(trial.case))
    after = session.rows(INSERTED, tables=list(ROWS))
    session.execute("COMMIT")
    return {m: new - old for m, (old,), (new,) in zip(ROWS.values(), before, after, strict=True)}


def data(case: CaseSpec) -> list[DataStep]:
    return [case[DDL], "VACUUM"] if case[SCHEMA] == "custom" else ["VACUUM"]


def measure(trial: Trial) -> Readings:
    db, total, pooled = trial.db, trial[LOGINS], trial[PATTERN] == "pooled"
    start, holder, session = db.value(SIZE), trial.connect(), trial.connect()
    if trial[PATTERN] == "old-snapshot":
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM pg_am")
    trial.live.trace(GROWTH, 0, 0)
    trial.live.sample()
    rows, sampled, grown = first_login(trial, session), 0, 0
    for login in range(1, total + 1):
        if login > 1 and not pooled:
            session = trial.connect()
            session.execute(ddl(trial.case))
        session.execute(work(trial.case))
        if not pooled:
            # As leaving does; but that would go on after the connection has closed.
            session.execute("DISCARD TEMP")
            session.close()
        if login % max(total // 30, 1) == 0 or login == total:
            trial.live.trace(GROWTH, login, grown := db.value(SIZE) - start)
            trial.live.sample(done=login - sampled)
            trial.live.progress((sampled := login) / total)
        if login % max(total // 10, 1) == 0 and login < total:
            db.execute(f"VACUUM {TOUCHED}")
    holder.execute("ROLLBACK")
    return {**rows, CATALOG: grown, **final_vacuum(trial)}


def final_vacuum(trial: Trial) -> Readings:
    """Vacuum the catalogs, and measure the space given back and an upper bound of the lock.

    VACUUM can only cut empty pages off a file's end, and locks everybody out to do so.
    """
    db, before = trial.db, trial.db.value(SIZE)
    if trial.server.capabilities.major >= 12:
        db.execute(f"VACUUM (TRUNCATE off) {TOUCHED}")
    trial.live.mark("VACUUM")
    seconds = db.execute(f"VACUUM {TOUCHED}")
    reclaimed = max(before - db.value(SIZE), 0)
    trial.live.sample()
    return {RECLAIMED: reclaimed, LOCKED: 1000 * seconds if reclaimed else 0}


def headline(run: Run, values: Values) -> str:
    if not value(run, 0, ROWS["pg_class"]):
        return "The DDL created no table, so it shows no catalog bloat"
    situations = {
        "old-snapshot": "behind an old snapshot",
        "vacuumed": "with regular VACUUM",
        "pooled": "in a pooled session",
    }
    grown = [
        f"{spelt(run, case, CATALOG)} {words}"
        for pattern, words in situations.items()
        for case in first_server(run, pattern=pattern)
    ]
    logins = plural(values[LOGINS], "login")
    return f"{logins}{on_server(run)} grew the catalog by {listing(grown[:2])}"


def report(run: Run, values: Values) -> Outcome:
    counts = [f"{spelt(run, 0, metric)} to {table}" for table, metric in ROWS.items()]
    grown = [
        f"{spelt(run, c, CATALOG)} ({run.spec.case_name(c)})" for c in range(len(run.spec.cases))
    ]
    conclusion = (
        f"Each login adds rows: {listing(counts)}. Over {plural(values[LOGINS], 'login')} the "
        f"catalog grew by {listing(grown)}."
    )
    if held_back := cases_where(run, pattern="old-snapshot"):
        daily = (value(run, held_back[0], CATALOG) or 0) / values[LOGINS] * values[PER_DAY]
        conclusion += (
            f" At {values[PER_DAY]:,} logins a day, a snapshot that stays open for that day costs "
            f"about {format_value(daily, Unit.BYTES)}."
        )
    rows = metrics_chart(run, "rows", "Catalog rows that one login adds", list(ROWS.values()))
    figures = PUBLISHED.get(values[SCHEMA])
    bars = [msgspec.structs.replace(rows.series[0], name="Measured")]
    bars += [Bars(name="credativ", colour=1, values=figures, published=True)] if figures else []
    credit = PUBLICATION.chart_credit if figures else ""
    nothing = Notice("mechanism", "The DDL created no table, so there was nothing to see.")
    return Outcome(
        headline=headline(run, values),
        conclusion=conclusion,
        charts=(
            traces_chart(run, GROWTH, Scale("Logins", Unit.COUNT), "Growth of the system catalogs"),
            msgspec.structs.replace(rows, series=tuple(bars), credit=credit),
            metrics_chart(run, "vacuum", "Space that VACUUM reclaims", (CATALOG, RECLAIMED)),
            bar_chart(
                run, LOCKED, along=PATTERN.name, title="The lock that VACUUM takes to truncate"
            ),
        ),
        advice=(
            Advice(
                "See how large your catalogs are, and which sessions hold VACUUM back",
                "SELECT relname, n_dead_tup, pg_size_pretty(pg_total_relation_size(relid))\n"
                "FROM pg_stat_sys_tables ORDER BY pg_total_relation_size(relid) DESC LIMIT 5;\n"
                "SELECT pid, xact_start, age(backend_xmin) FROM pg_stat_activity\n"
                "WHERE backend_xmin IS NOT NULL ORDER BY 3 DESC LIMIT 5;",
            ),
        ),
        warnings=() if value(run, 0, ROWS["pg_class"]) else (nothing,),
    )


def check(values: Values) -> None:
    if values[SCHEMA] == "custom" and not values[DDL].sql:
        raise values.problem(
            DDL.name, "The custom schema has no DDL.", "Give the DDL that one login runs."
        )


def cost(case: CaseSpec) -> Cost:
    tables = 0 if case[PATTERN] == "pooled" else len(SHAPES.get(case[SCHEMA], "12345"))
    written = case[LOGINS] * tables * 30_000
    return Cost(
        prepare_seconds=0.4,
        trial_seconds=0.5 + case[LOGINS] * (0.004 + tables * 0.012),
        disk=written,
        wal=3 * written,
        xids=case[LOGINS] * 3,
        connections=3,
    )


EXPERIMENT = Experiment(
    id="catalog-bloat",
    question="What do temporary tables do to the catalog?",
    about=About(
        topic=Topic.STORAGE,
        summary="Every temporary table leaves dead rows in the system catalogs.",
        mechanism=(
            "A temporary table is described in the same catalogs as any other: a row for each "
            "column, each index and each default. When its session ends those rows die, and wait "
            "for VACUUM. One old transaction is enough to keep them, and then the catalogs, which "
            "every query reads, only grow."
        ),
        keywords=("bloat", "temp tables", "pg_attribute", "pg_class", "vacuum", "long transaction"),
        publication=PUBLICATION,
        picture="lines",
    ),
    params=(SCHEMA, DDL, LOGINS, PER_DAY, PATTERN),
    check=check,
    metrics=(CATALOG, *ROWS.values(), RECLAIMED, LOCKED),
    cost=cost,
    data=DataSetup(data, location=DataLocation.DATABASE, writes=True, in_catalogs=True),
    series=(
        GROWTH,
        SeriesKind("tps", "Logins per second", Unit.PER_SECOND, "tps"),
        SeriesKind("table_size", "Size of the catalogs", Unit.BYTES, "table_size"),
    ),
    statements=lambda case: [
        case[DDL] if case[SCHEMA] == "custom" else ddl(case),
        work(case),
        f"VACUUM {TOUCHED}",
    ],
    measure=measure,
    report=report,
)
