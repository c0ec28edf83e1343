"""pglz, lz4 or none for this JSONB?"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from pgworkbench.analysis.report.charting import (
    bar_chart,
    interval_chart,
    metrics_chart,
    parts_chart,
)
from pgworkbench.analysis.report.headline import bare_claim
from pgworkbench.analysis.report.wording import conclude, listing
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import first_server, narrowed, spelt, value
from pgworkbench.analysis.statistics.winners import best
from pgworkbench.domain.errors import InvalidTrial
from pgworkbench.domain.experiment import controls, needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import CopyRows, DataStep, SinceVersion, Vacuum
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    DeclaredStep,
    Experiment,
    Readings,
)
from pgworkbench.domain.experiment.kinds import Choice, Count, PathName
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import BarChart, Bars, Chart, Scale
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Level, Run
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit, plural
from pgworkbench.domain.workload.load import Load
from pgworkbench.experiments.published.toast_compression import json_lines
from pgworkbench.experiments.shared import my_data
from pgworkbench.experiments.shared.headlines import clearest, on_server

STORAGE = Factor(
    "storage",
    "Compression",
    Choice(("pglz", "lz4", "external"), {"external": "no compression"}),
    default=("pglz", "lz4", "external"),
)
FILE = Param(
    "file",
    "Documents from a file",
    PathName("events.json.gz"),
    default="",
    help="One JSON document on each line; it may be gzipped.",
    applies=my_data.generated,
)
ROWS = Param(
    "rows",
    "Generated documents",
    Count(10),
    default=20_000,
    quick=2000,
    full=30_000_000,
    help="They resemble an event log, and a third of them are large enough for TOAST.",
    applies=lambda values: not values[FILE] and my_data.generated(values),
)
CLIENTS = Factor(
    "clients", "Clients", Count(1, 1000), default=(1, 4), quick=(1, 2), full=(1, 2, 4, 8, 16, 32)
)
SCANS = Param("scans", "Scans for each key", Count(), default=4, full=1, advanced=True)

SCAN = Metric("scan_ms", "Scan time", Unit.MILLISECONDS, Better.LOWER)
TOTAL = Metric("total_bytes", "Table with TOAST", Unit.BYTES, Better.LOWER, exact=True, cost=True)
TOAST = Metric("toast_bytes", "TOAST alone", Unit.BYTES, Better.LOWER, exact=True)
LOAD = Metric("load_seconds", "Load time", Unit.SECONDS, Better.LOWER)

# Text, so that every load has to build and compress each value anew: a copied jsonb keeps its
# codec.
SOURCE = Sql("CREATE UNLOGGED TABLE pgwb_source (body text)")
GENERATE = Sql("""
    INSERT INTO pgwb_source
    SELECT jsonb_build_object(
        'id', n, 'kind', (ARRAY['push', 'issue', 'comment', 'review'])[n % 4 + 1],
        'actor', jsonb_build_object('login', 'user' || n % 997, 'url',
            'https://example.org/u/' || n % 997),
        'payload', (SELECT jsonb_agg(jsonb_build_object(
                        'sha', md5(n || '.' || i), 'author', 'user' || (n + i) % 97, 'distinct',
                            true,
                        'message', 'Change line ' || i || ' of the module ' || n % 13 ||
                            ' as agreed',
                        'url', 'https://example.org/repository/' || n % 311 || '/commits/' || i))
                    FROM generate_series(1, CASE n % 3 WHEN 0 THEN 20 + n % 41 ELSE 2 END) AS i),
        'received_at', timestamp '2025-01-01' + n * interval '1 second')
    FROM generate_series(1, {rows}) AS n
""")
FROM_MINE = Sql("""
    INSERT INTO pgwb_source SELECT {sample_column}::text FROM {sample}
    WHERE {sample_column} IS NOT NULL;
    DROP TABLE {sample}
""")
CREATE = "CREATE TABLE pgwb_document (body jsonb)"
UNCOMPRESSED = "ALTER TABLE pgwb_document ALTER body SET STORAGE EXTERNAL"
CODEC = Sql("ALTER TABLE pgwb_document ALTER body SET COMPRESSION {codec}")
RELOAD = Sql(
    "TRUNCATE pgwb_document; INSERT INTO pgwb_document SELECT body::jsonb FROM pgwb_source"
)
# In a table, so that no key of the user's documents is in any statement. jsonb sorts keys by
# length.
KEYS = Sql("""
    CREATE TABLE pgwb_key AS
    SELECT coalesce(keys[1], '') AS at_start, coalesce(keys[(cardinality(keys) + 1) / 2],
        '') AS at_middle,
           coalesce(keys[cardinality(keys)], '') AS at_end
    FROM (SELECT array_agg(key ORDER BY length(key), key COLLATE "C") AS keys FROM (
        SELECT DISTINCT jsonb_object_keys(body) AS key
        FROM (SELECT body FROM pgwb_document WHERE jsonb_typeof(body) = 'object' LIMIT 1000) AS d
    ) AS k) AS found
""")
READ = "SELECT count(body -> (SELECT at_{} FROM pgwb_key)) FROM pgwb_document"
SCRIPTS = [Script(f"key at the {at}", READ.format(at)) for at in ("start", "middle", "end")]
CODECS = Sql("SELECT DISTINCT pg_column_compression(body) FROM pgwb_document")
SHRUNK = Sql(
    "SELECT bool_or(pg_column_size(body) + 8 < pg_column_size(body::text::jsonb)) FROM "
    "pgwb_document"
)
PUBLICATION = Publication(
    "credativ",
    "GitHub events took 41 GB with pglz, 38 GB with lz4 and 98 GB uncompressed. From 1 to 32 "
    "sessions lz4 was read fastest, and pglz fell behind once sessions outnumbered cores.",
    "https://www.credativ.de/en/blog/postgresql-en/toasted-jsonb-data-in-postgresql-performance-tests-of-different-compression-algorithms/",
)
PUBLISHED: dict[Level, float] = {"pglz": 100, "lz4": 100 * 38 / 41, "external": 100 * 98 / 41}
SHARE = Metric("size_percent", "Size, with pglz as 100%", Unit.PERCENT, exact=True)


def data(case: CaseSpec) -> Iterator[DataStep]:
    if my_data.chosen(case.values):
        yield from (*my_data.sample_with_column(case.values, "jsonb", "json"), SOURCE, FROM_MINE)
    elif case[FILE]:
        yield SOURCE
        yield CopyRows("COPY pgwb_source FROM STDIN", lambda: zip(json_lines.documents(case[FILE])))
    else:
        yield from (SOURCE, GENERATE)
    yield CREATE
    codec = SinceVersion(14, CODEC.given(codec=Sql(case[STORAGE])))
    yield UNCOMPRESSED if case[STORAGE] == "external" else codec
    yield from (RELOAD, KEYS, Vacuum())


def prove_codec(trial: Trial) -> None:
    wanted = {trial[STORAGE]} - {"external"}
    if trial.server.capabilities.major >= 14:
        used = {codec for (codec,) in trial.db.rows(CODECS) if codec}
    else:
        used = {"pglz"} if trial.db.value(SHRUNK) else set()
    if used - wanted:
        raise InvalidTrial(
            "mechanism", f"The documents are compressed with {listing(sorted(used))}."
        )
    if wanted - used:
        message = "No document was compressed: they are under 2 kB, or do not shrink."
        trial.warn("mechanism", f"{message} The codec makes no difference to them.")


def measure(trial: Trial) -> Readings:
    db, loaded = trial.db, None
    if trial[CLIENTS] == trial.case.values[CLIENTS][0]:
        loaded = db.execute(RELOAD)
        db.vacuum("pgwb_document", "ANALYZE")
        prove_codec(trial)
    db.execute(SCRIPTS[0].sql)
    times = []
    for script in SCRIPTS:
        times.append(trial.run_load(scan(trial.case, script)).latency_ms)
        trial.record(SCAN, times[-1], script.name)
        trial.live.sample()
    size = db.size("pgwb_document")
    return {SCAN: sum(times) / len(times), TOTAL: size.total, TOAST: size.toast, LOAD: loaded}


def scan(case: CaseSpec, script: Script) -> Load:
    return Load((script,), case[CLIENTS], transactions=case[SCANS], latencies=True)


def shares_chart(run: Run, cases: Mapping[Level, int]) -> Iterator[Chart]:
    """A chart of our sizes and the published ones relative to pglz, if pglz was measured.

    The published sizes are of other data, so only their proportions can stand beside ours.
    """
    if "pglz" in cases:
        sizes = [value(run, case, TOTAL) or 0 for case in cases.values()]
        measured = tuple(100 * size / (value(run, cases["pglz"], TOTAL) or 1) for size in sizes)
        theirs = tuple(PUBLISHED[storage] for storage in cases)
        yield BarChart(
            name="shares",
            title="Size relative to pglz",
            credit=PUBLICATION.chart_credit,
            categories=tuple(map(str, cases)),
            series=(
                Bars(name="Measured", values=measured),
                Bars(name="GitHub events", colour=1, values=theirs, published=True),
            ),
            y=Scale(SHARE.label, SHARE.unit),
        )


def headline(run: Run, cases: Mapping[Level, int]) -> str:
    codecs = {case for storage, case in cases.items() if storage != "external"}
    unused = {t.case for t in run.trials if any(w.code == "mechanism" for w in t.warnings)}
    if codecs and codecs <= unused:
        return "No document was compressed, so the compression method makes no difference"
    if found := clearest(run, deciding(run)):
        clients = plural(int(run.spec.cases[found.candidate][CLIENTS.name]), "client")
        return f"{bare_claim(run, found)} ({clients}{on_server(run, found.candidate)})"
    if deciding(run):
        storages = run.spec.axis(STORAGE.name).levels
        return f"No difference in scan time was shown between {listing(list(map(str, storages)))}"
    storage, case = next(iter(cases.items()))
    return f"The documents take {spelt(run, case, TOTAL)} as {storage}{on_server(run)}"


def report(run: Run, values: Values) -> Outcome:
    first = first_server(run, clients=values[CLIENTS][0])
    cases = {run.spec.cases[case][STORAGE.name]: case for case in first}
    sizes = listing([f"{spelt(run, case, TOTAL)} as {storage}" for storage, case in cases.items()])
    advice = []
    if winner := best(run, deciding(run)):
        storage = run.spec.cases[winner.candidate][STORAGE.name]
        table, column = values[my_data.TABLE] or "my_table", values[my_data.COLUMN] or "my_column"
        switch = "STORAGE EXTERNAL" if storage == "external" else f"COMPRESSION {storage}"
        sql = (
            f"ALTER TABLE {table} ALTER {column} SET {switch};\n"
            "-- Old rows keep their codec, even through VACUUM FULL. Rewrite them, in batches:\n"
            f"UPDATE {table} SET {column} = {column}::text::jsonb WHERE …;"
        )
        advice.append(Advice(f"Store new values as {storage}", sql))
    one = narrowed(run, clients=values[CLIENTS][0])
    charts = [
        bar_chart(run, SCAN, along=CLIENTS.name, title="Time to read one key of every document"),
        metrics_chart(one, "sizes", "Size on disk", (TOTAL, TOAST)),
        interval_chart(run),
        *shares_chart(run, cases),
        parts_chart(one, SCAN, "Scan time, by the key's position in the document"),
        metrics_chart(one, "load", LOAD.label, (LOAD,)),
    ]
    return Outcome(
        headline=headline(run, cases),
        conclusion=f"The documents take {sizes}. {conclude(run)}",
        charts=tuple(filter(None, charts)),
        advice=tuple(advice),
    )


def statements(case: CaseSpec) -> list[DeclaredStep]:
    return [RELOAD, "VACUUM (ANALYZE) pgwb_document", *(scan(case, each) for each in SCRIPTS)]


def file_bytes(values: Values) -> int:
    path = Path(values[FILE]).expanduser()
    return path.stat().st_size * (8 if path.suffix == ".gz" else 1)


def check(values: Values) -> None:
    try:
        if values[FILE]:
            file_bytes(values)
    except (OSError, RuntimeError):
        raise values.problem(
            FILE.name, f"There is no file {values[FILE]}.", "Check its path."
        ) from None


def cost(case: CaseSpec) -> Cost:
    size = my_data.disk(case.values) or (
        file_bytes(case.values) if case[FILE] else case[ROWS] * 3500
    )
    scans = 3 * case[SCANS] * max(case[CLIENTS] / 2, 1)
    return Cost(
        prepare_seconds=0.2 + size / 12e6,
        trial_seconds=0.2 + size / 60e6 + scans * size / 600e6,
        disk=1.5 * size,
        wal=size / 2,
        xids=0,
        connections=case[CLIENTS],
    )


EXPERIMENT = Experiment(
    id="toast-compression",
    question="pglz, lz4 or none for this JSONB?",
    about=About(
        topic=Topic.STORAGE,
        summary="Measure your documents' size, load time and read time with each compression.",
        mechanism=(
            "A value over about 2 kB is compressed, and if it is still too large moved to the "
            "TOAST table. To read one key of a document, the server must decompress all of it, "
            "on every read. lz4 decompresses much faster than pglz; which of them is smaller "
            "depends on the data."
        ),
        keywords=("toast", "compression", "json", "disk space", "table size", "slow"),
        publication=PUBLICATION,
    ),
    params=(
        STORAGE,
        *my_data.PARAMS,
        my_data.COLUMN,
        FILE,
        ROWS,
        CLIENTS,
        SCANS,
        *controls.rounds(quick=4),
    ),
    check=check,
    metrics=(SCAN, TOTAL, TOAST, LOAD),
    across=(STORAGE.name,),
    needs=lambda case: [needs.optional(needs.lz4)] if case[STORAGE] == "lz4" else [],
    cost=cost,
    data=DataSetup(data, location=my_data.location, shared=(CLIENTS.name,)),
    statements=statements,
    measure=measure,
    report=report,
)
