"""How much smaller are indexes after the upgrade?"""

from dataclasses import replace

from pgworkbench.analysis.report.charting import bar_chart, metrics_chart
from pgworkbench.analysis.report.published import with_published
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import spelt, value
from pgworkbench.domain.experiment import needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataSetup,
    Experiment,
    Readings,
    SandboxSetup,
)
from pgworkbench.domain.experiment.kinds import Count
from pgworkbench.domain.experiment.needs import Finding, ServerFacts, Severity
from pgworkbench.domain.experiment.params import Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Notice, Outcome, Verdict
from pgworkbench.domain.records.runs import SERVER, Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit

ROWS = Param("rows", "Rows", Count(1000), default=2_000_000, quick=200_000, full=20_000_000)

INDEX = Metric(
    "index_bytes", "Size of the index with duplicates", Unit.BYTES, Better.LOWER, exact=True
)
KEY = Metric("key_bytes", "Size of the primary key", Unit.BYTES, Better.LOWER, exact=True)
NEW_INDEX = Metric(
    "reindexed_index_bytes", "Index after REINDEX", Unit.BYTES, Better.LOWER, exact=True
)
NEW_KEY = Metric(
    "reindexed_key_bytes", "Primary key after REINDEX", Unit.BYTES, Better.LOWER, exact=True
)
DEPTH = Metric("depth", "Depth of the primary key", Unit.COUNT, exact=True)
ITEMS = Metric("inner_items", "Items per internal page", Unit.COUNT, exact=True)
ITEM = Metric("inner_item_bytes", "Item size on internal pages", Unit.BYTES, exact=True)
BUFFERS = Metric("lookup_buffers", "Buffers per lookup", Unit.COUNT, exact=True)

CREATE = Sql("""
    CREATE UNLOGGED TABLE link (item bigint NOT NULL, batch bigint NOT NULL, PRIMARY KEY (item,
        batch));
    CREATE INDEX by_batch ON link (batch)
""")
LOAD = Sql("INSERT INTO link SELECT i, i / 10000 FROM generate_series({first}, {last}) AS i")
LOOKUP = Sql("SELECT * FROM link WHERE item = {rows} / 2 AND batch = {rows} / 2 / 10000")
PAGES = Sql("""
    SELECT level + 1, live_items, avg_item_size FROM {schema}.bt_metap('link_pkey'),
         generate_series(1, {pages} - 1) AS page, {schema}.bt_page_stats('link_pkey', page::int)
    WHERE type IN ('i', 'r') ORDER BY live_items DESC LIMIT 1
""")
BATCHES = 20
PUBLICATION = Publication(
    "Cybertec",
    "With 20 million rows, the index took 545 MB on 11 and 408 MB on 12. A lookup by the key "
    "read 5 buffers against 4, and an internal page held 205 items of 24 bytes against 286 of 16.",
    "https://www.cybertec-postgresql.com/en/b-tree-index-improvements-in-postgresql-v12/",
)
PUBLISHED: dict[str, float] = {"11": 545 * 1024**2, "12": 408 * 1024**2}


def measure(trial: Trial) -> Readings:
    db, rows = trial.db, trial[ROWS]
    batch = -(-rows // BATCHES)
    for first in range(1, rows + 1, batch):
        db.execute(LOAD, first=first, last=(last := min(first + batch - 1, rows)))
        trial.live.sample(done=last - first + 1)
        trial.live.progress(0.8 * last / rows)
    db.vacuum("link", "ANALYZE")
    key, index = db.index_sizes("link").values()
    # The first lookup of a session also reads the index's meta page.
    _, plan = (db.plan(LOOKUP, analyze=True) for _ in range(2))
    shape = (None, None, None)
    if trial.server.capabilities.superuser and (schema := trial.extension("pageinspect")):
        shape = next(iter(db.rows(PAGES, schema=schema, pages=key // 8192)), shape)
    db.execute("REINDEX TABLE link")
    trial.live.mark("REINDEX")
    new_key, new_index = db.index_sizes("link").values()
    return {
        **dict(zip((DEPTH, ITEMS, ITEM), shape, strict=True)),
        INDEX: index,
        KEY: key,
        NEW_INDEX: new_index,
        NEW_KEY: new_key,
        BUFFERS: plan.buffers if any(node.index for node in plan.nodes) else None,
    }


def headline(run: Run, alike: bool) -> str:
    cases = sorted(range(len(run.spec.cases)), key=lambda case: -(value(run, case, INDEX) or 0))
    if alike and cases[1:]:
        return f"The index with duplicates takes about {spelt(run, 0, INDEX)} on every server"
    shown = [cases[0], cases[-1]] if len(cases) > 3 else cases
    sizes = [f"{spelt(run, case, INDEX)} on {run.spec.case_name(case)}" for case in shown]
    return f"The index with duplicates takes {listing(sizes)}"


def report(run: Run, values: Values) -> Outcome:
    cases = range(len(run.spec.cases))
    grown, rebuilt = (
        listing([f"{spelt(run, case, metric)} on {run.spec.case_name(case)}" for case in cases])
        for metric in (INDEX, NEW_INDEX)
    )
    alike = all(comparison.verdict is Verdict.EQUIVALENT for comparison in deciding(run))
    why = "The B-tree format changed in 12 and in 13. Compare an older and a newer server."
    return Outcome(
        headline=headline(run, alike),
        conclusion=(
            f"For {values[ROWS]:,} rows, the index with duplicates takes {grown}. After REINDEX "
            f"it takes {rebuilt}."
        ),
        charts=(
            *with_published(
                bar_chart(run, INDEX, along=SERVER, title="Size of an index with many duplicates"),
                {"Cybertec": PUBLISHED},
                PUBLICATION,
                alike=values[ROWS] == 20_000_000,
                at="20 million rows",
            ),
            metrics_chart(
                run, "reindex", "As loaded, and after REINDEX", (INDEX, NEW_INDEX, KEY, NEW_KEY)
            ),
        ),
        advice=(
            Advice(
                "pg_upgrade keeps the old format. Rebuild the largest indexes that have duplicates",
                "SELECT format('REINDEX INDEX CONCURRENTLY %s;', indexrelid::regclass)\n"
                "FROM pg_index WHERE NOT indisunique\n"
                "ORDER BY pg_relation_size(indexrelid) DESC LIMIT 10;",
            ),
        ),
        warnings=(Notice("mechanism", why),) if alike else (),
    )


def reads_pages(server: ServerFacts) -> Finding | None:
    unmet = needs.superuser("reads the index's pages to find its depth and item sizes")(server)
    return unmet and replace(unmet, severity=Severity.LACKS)


EXPERIMENT = Experiment(
    id="btree-duplicates",
    question="How much smaller are indexes after the upgrade?",
    about=About(
        topic=Topic.RELEASES,
        summary="Compare one B-tree's size on 11, 12 and 13, as loaded and after REINDEX.",
        mechanism=(
            "PostgreSQL 12 keeps equal keys in the order of their rows, which fills pages better. "
            "It also truncates the keys in internal pages, which makes the tree flatter. "
            "PostgreSQL 13 stores a repeated key once, with a list of its rows. An index that came "
            "through pg_upgrade gains nothing until it is rebuilt."
        ),
        keywords=("index size", "deduplication", "bloat", "btree", "pg_upgrade", "version"),
        publication=PUBLICATION,
    ),
    params=(ROWS,),
    sandboxes=SandboxSetup(("11", "12", "13")),
    metrics=(INDEX, KEY, NEW_INDEX, NEW_KEY, DEPTH, ITEMS, ITEM, BUFFERS),
    needs=(reads_pages,),
    cost=lambda case: Cost(
        prepare_seconds=0.1, trial_seconds=0.4 + case[ROWS] * 5e-6, disk=case[ROWS] * 140
    ),
    data=DataSetup((CREATE,), writes=True),
    series=(SeriesKind("tps", "Rows per second", Unit.PER_SECOND, "tps"),),
    statements=lambda case: [
        LOAD.given(first=1, last=case[ROWS]),
        "VACUUM (ANALYZE) link",
        LOOKUP,
        "-- As a superuser, where it is missing:\nCREATE EXTENSION pageinspect",
        "REINDEX TABLE link",
    ],
    measure=measure,
    report=report,
)
