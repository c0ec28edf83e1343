"""Which index serves my JSONB queries?"""

from collections.abc import Iterator, Sequence

from pgworkbench.analysis.report.charting import bar_chart, tile_chart
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.estimates import first_server, spelt, value
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment import controls, needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import DataStep, Extension, Inspect, Vacuum
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    DeclaredStep,
    Experiment,
    Readings,
)
from pgworkbench.domain.experiment.kinds import Choice, Count, Text
from pgworkbench.domain.experiment.needs import Need
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Tile, Tone
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.scripts import Binding, Script
from pgworkbench.domain.sql import Sql, Verbatim, render
from pgworkbench.domain.units import Unit
from pgworkbench.domain.workload.load import Load
from pgworkbench.experiments.shared import my_data, write_cost
from pgworkbench.experiments.shared.headlines import on_server

# What follows USING, and the extension that it needs.
INDEXES = {
    "none": ("", ""),
    "gin": ("gin (body)", ""),
    "gin-path-ops": ("gin (body jsonb_path_ops)", ""),
    "btree": ("btree ((body ->> {key}))", ""),
    "hash": ("hash ((body ->> {key}))", ""),
    "btree-gin": ("gin ((body ->> {key}))", "btree_gin"),
    "btree-gist": ("gist ((body ->> {key}))", "btree_gist"),
    "gist-trigram": ("gist ((body ->> {key}) {schema}.gist_trgm_ops)", "pg_trgm"),
}
INDEX = Factor("index", "Indexes", Choice(tuple(INDEXES)), default=tuple(INDEXES))
ROWS = Param(
    "rows",
    "Documents",
    Count(1000),
    default=100_000,
    quick=10_000,
    full=5_000_000,
    applies=my_data.generated,
)
KEY = Param(
    "key",
    "Key to search by",
    Text("customer"),
    default=lambda values: "" if my_data.chosen(values) else "actor",
    help="A top-level key of your documents. The values to look for are drawn from the sample.",
    applies=my_data.chosen,
)
REPEATS = Param("repeats", "Runs of each query", Count(), default=20, full=10, advanced=True)

QUERY = Metric("query_ms", "Time for the five queries", Unit.MILLISECONDS, Better.LOWER)
SIZE = Metric("index_bytes", "Size of the index", Unit.BYTES, Better.LOWER, exact=True)
BUILD = Metric("build_seconds", "Index build time", Unit.SECONDS, Better.LOWER)
USED = Metric("index_used", "Queries that used the index", Unit.COUNT, exact=True)

GENERATE = Sql("""
    CREATE TABLE pgwb_document AS
    SELECT jsonb_build_object(
               'id', n, 'actor', left(md5((n / 3)::text), 12), 'kind', 'kind ' || n % 7,
               'labels', jsonb_build_array('a' || n % 11, 'b' || n % 101), 'message', md5(n::text))
           || CASE n % 1000 WHEN 0 THEN '{"flagged": true}' ELSE '{}' END::jsonb AS body
    FROM generate_series(1, {rows}) AS n ORDER BY hashint4(n)
""")
FROM_MINE = Sql("""
    CREATE TABLE pgwb_document AS SELECT {sample_column}::jsonb AS body FROM {sample}
    WHERE jsonb_typeof({sample_column}::jsonb) = 'object';
    DROP TABLE {sample}
""")
SOME = "FROM pgwb_document WHERE length(body ->> {key}) < 200 LIMIT 20"
RAREST = (
    "SELECT key FROM pgwb_document, jsonb_object_keys(body) key GROUP BY 1 ORDER BY count(*) "
    "LIMIT 1"
)
# Each condition, and where the values for its $1 come from: they are never logged.
QUERIES = {
    "containment": ("body @> $1", f"SELECT jsonb_build_object({{key}}, body -> {{key}}) {SOME}"),
    "key existence": ("body ? $1", RAREST),
    "equality": ("body ->> {key} = $1", f"SELECT body ->> {{key}} {SOME}"),
    "range": (
        "body ->> {key} BETWEEN $1 AND $1 || 'z'",
        f"SELECT left(body ->> {{key}}, -1) {SOME}",
    ),
    "text search": (
        "body ->> {key} LIKE $1",
        f"SELECT '%' || substr(body ->> {{key}}, 2, 9) || '%' {SOME}",
    ),
}


def scripts(values: Values) -> Iterator[Script]:
    for title, texts in QUERIES.items():
        condition, source = (render(Sql(text), {"key": values[KEY]}) for text in texts)
        sql = f"SELECT count(*) FROM pgwb_document WHERE {condition}"
        yield Script(title, sql, bindings={"1": Binding(query=source)})


def load(case: CaseSpec, script: Script) -> Load:
    return Load((script,), transactions=case[REPEATS], latencies=True)


def create(index: str, schema: Verbatim | None = None) -> Sql:
    using = Sql(INDEXES[index][0]).given(schema=schema or Verbatim("public"))
    return Sql("CREATE INDEX pgwb_index ON pgwb_document USING {using}").given(using=using)


def data(case: CaseSpec) -> Iterator[DataStep]:
    def require_key(found: Sequence[object]) -> None:
        if not found:
            message = f'No document of the sample has the key "{case[KEY]}".'
            raise InputError(message, "Choose another key.")

    if my_data.chosen(case.values):
        yield from my_data.sample_with_column(case.values, "jsonb", "json")
        yield from (FROM_MINE, Inspect(Sql(f"SELECT 1 {SOME}"), require_key))
    else:
        yield GENERATE
    yield Vacuum()


def measure(trial: Trial) -> Readings:
    db, (using, extension) = trial.db, INDEXES[trial[INDEX]]
    schema = trial.extension(extension) if extension else None
    built = db.execute(create(trial[INDEX], schema)) if using else None
    try:
        db.execute("ANALYZE pgwb_document")
        every_plan = trial.examine(Load(tuple(scripts(trial.case.values)))).plans()
        plans, times = {name: found[0] for name, found in every_plan.items()}, []
        trial.note("plans", plans)
        for script in scripts(trial.case.values):
            # The median: a new session's first query also fills its caches.
            found = trial.run_load(load(trial.case, script))
            histogram = found.scripts[""].histogram
            times.append((histogram and histogram.quantile_ms(0.5)) or found.latency_ms)
            trial.record(QUERY, times[-1], script.name)
            trial.record(USED, plans[script.name].uses("pgwb_index"), script.name)
        trial.live.sample()
        return {
            QUERY: sum(times),
            SIZE: db.size("pgwb_document").indexes,
            BUILD: built,
            USED: sum(plan.uses("pgwb_index") for plan in plans.values()),
            write_cost.INSERT: write_cost.insert_ms(db, "pgwb_document"),
        }
    finally:
        db.execute("DROP INDEX IF EXISTS pgwb_index")


def tile(run: Run, case: int, query: str) -> Tile:
    time = spelt(run, case, QUERY, query)
    if value(run, case, USED, query):
        return Tile(f"{time}, used", Tone.GOOD)
    return Tile(time, Tone.NEUTRAL)


def headline(run: Run) -> str:
    served = {
        str(run.spec.cases[case][INDEX.name]): {q for q in QUERIES if value(run, case, USED, q)}
        for case in first_server(run)
    }
    if not (by_any := set().union(*served.values())):
        return f"The planner used no index for any of the queries{on_server(run)}"
    share = "all" if len(by_any) == len(QUERIES) else f"{len(by_any)} of the"
    kinds = f"{share} {len(QUERIES)} kinds of query{on_server(run)}"
    widest = max(served, key=lambda index: len(served[index]))
    if served[widest] == by_any:
        return f"The planner used the {widest} index for {kinds}"
    return f"Indexes served {kinds}, but no single index served more than {len(served[widest])}"


def report(run: Run, values: Values) -> Outcome:
    cases, clauses = first_server(run), []
    smallest: dict[str, str] = {}
    for query in QUERIES:
        serving = sorted(
            (c for c in cases if value(run, c, USED, query)), key=lambda c: value(run, c, SIZE) or 0
        )
        names = [str(run.spec.cases[case][INDEX.name]) for case in serving]
        clauses.append(f"{listing(names) or 'no index'} for {query}")
        smallest |= {query: names[0]} if names else {}
    tiles = {
        run.spec.case_name(c): {q: tile(run, c, q) for q in QUERIES}
        for c in range(len(run.spec.cases))
    }
    table, column = values[my_data.TABLE] or "my_table", values[my_data.COLUMN] or "body"
    advice = [
        f"-- For {listing([query for query, found in smallest.items() if found == index])}\n"
        f"CREATE INDEX CONCURRENTLY ON {table} USING "
        + render(
            Sql(INDEXES[index][0].replace("body", "{it}")),
            {"key": values[KEY], "it": Verbatim(column), "schema": Verbatim("public")},
        )
        + ";"
        for index in dict.fromkeys(smallest.values())
    ]
    title = "The smallest index that served each query"
    return Outcome(
        headline=headline(run),
        conclusion=f"The planner chose {'; '.join(clauses)}.",
        charts=(
            tile_chart(
                run,
                "matrix",
                "Time for each query, by index",
                tiles,
                "Green where the index was used",
            ),
            *(
                bar_chart(run, metric, along=INDEX.name)
                for metric in (SIZE, BUILD, write_cost.INSERT)
            ),
        ),
        advice=(Advice(title, "\n".join(advice)),) if advice else (),
    )


def check(values: Values) -> None:
    if not values[KEY]:
        raise values.problem(KEY.name, "Which key do your queries search by?", "Set key.")


def statements(case: CaseSpec) -> Iterator[DeclaredStep]:
    using, extension = INDEXES[case[INDEX]]
    if extension:
        yield Extension(extension)
    if using:
        yield create(case[INDEX])
    yield "ANALYZE pgwb_document"
    yield from (load(case, script) for script in scripts(case.values))
    yield from (*write_cost.statements("pgwb_document"), "DROP INDEX IF EXISTS pgwb_index")


def cost(case: CaseSpec) -> Cost:
    size = my_data.disk(case.values) or case[ROWS] * 220
    return Cost(
        prepare_seconds=0.2 + size / 20e6,
        trial_seconds=0.3 + size / 8e6 + case[REPEATS] * size / 400e6,
        disk=2 * size,
        wal=size,
    )


def needed(case: CaseSpec) -> list[Need]:
    extension = INDEXES[case[INDEX]][1]
    return [needs.optional(needs.extension(extension, trusted=True))] if extension else []


EXPERIMENT = Experiment(
    id="jsonb-indexes",
    question="Which index serves my JSONB queries?",
    about=About(
        topic=Topic.INDEXES,
        summary=(
            "Try seven indexes on five kinds of query, and see their size and cost to inserts."
        ),
        mechanism=(
            "An index helps only the operators that it was made for. GIN on the whole document "
            "serves containment, and with its default operator class also the existence of a key. "
            "Equality, ranges and text search on one key need an index on that very expression. "
            "Each is built in turn, and the plan shows whether it was really chosen."
        ),
        keywords=("json", "gin", "jsonb_path_ops", "trigram", "expression index", "slow query"),
        publication=Publication(
            "credativ",
            "Each kind of index on JSONB served only its own operators, and they differed widely "
            "in size, in time to build and in their cost to inserts.",
        ),
        picture="matrix",
    ),
    params=(INDEX, *my_data.PARAMS, my_data.COLUMN, KEY, ROWS, REPEATS, *controls.rounds()),
    check=check,
    metrics=(QUERY, SIZE, BUILD, USED, write_cost.INSERT),
    needs=needed,
    cost=cost,
    data=DataSetup(data, location=my_data.location, shared=(INDEX.name,)),
    statements=statements,
    measure=measure,
    report=report,
)
