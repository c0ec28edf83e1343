"""Chart descriptions of every kind: everyday ones, and ones that are hard to lay out."""

import numpy as np
from msgspec.structs import replace

from pgworkbench.domain.records.charts import (
    BarChart,
    Bars,
    Guide,
    Interval,
    IntervalChart,
    Line,
    LineChart,
    MatrixChart,
    PlanChart,
    PlanColumn,
    Scale,
    Tile,
    Tone,
)
from pgworkbench.domain.records.series import Mark, MarkKind
from pgworkbench.domain.units import Unit

MB = 1024**2
SIZE = Scale("Size", Unit.BYTES)
TPS = Scale("Transactions per second", Unit.PER_SECOND)
TIME = Scale("Time since the run began", Unit.SECONDS)
LONG = [f"orders_by_customer_and_region with shared_buffers at {n} GB" for n in range(1, 13)]
CLIENTS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1536)


def _noisy(count, level, seed):
    return tuple(np.random.default_rng(seed).normal(level, level / 25, count).tolist())


def _scaling(name, slot, fall, **more):
    y = tuple(650e3 * n / (n + 18) / (1 + fall * (n / 1536) ** 1.3) for n in CLIENTS)
    if not more:
        more = {"low": tuple(v * 0.95 for v in y), "high": tuple(v * 1.05 for v in y)}
        more["trials"] = tuple((v * 0.96, v, v * 1.04) for v in y)
    return Line(name=name, colour=slot, x=CLIENTS, y=y, **more)


BARS = BarChart(
    name="sizes",
    title="Failed inserts leave the table seven times as large",
    subtitle="1,000 rows and 20,000 conflicting inserts, autovacuum off",
    credit="Published figures: an example blog",
    categories=("Table", "Primary key", "Other indexes"),
    y=SIZE,
    series=(
        Bars(name="plain", values=(1.21 * MB, 0.47 * MB, 1.8 * MB)),
        Bars(name="on-conflict", colour=1, values=(0.17 * MB, 0.04 * MB, 0)),
        Bars(name="plain", values=(1.2 * MB, 0.48 * MB, None), published=True),
    ),
)
TRIALS = BarChart(
    name="reads",
    title="lz4 reads fastest",
    categories=("pglz", "lz4", "external"),
    x_label="Compression",
    y=TPS,
    guides=(Guide("Target", 30_000),),
    series=(
        Bars(
            name="tps",
            values=(21e3, 35.2e3, 27e3),
            low=(19e3, 33e3, 24e3),
            high=(23e3, 37e3, 30e3),
            trials=((19.5e3, 21e3, 22.4e3), (34e3, 35e3, 36.6e3), (24.5e3, 27.5e3, 29e3)),
        ),
    ),
)
STACKED = BarChart(
    name="waits",
    title="Where sessions wait",
    categories=tuple(map(str, CLIENTS[:8])),
    x_label="Clients",
    y=Scale("Share of samples", Unit.PERCENT),
    stacked=True,
    series=(
        Bars(name="CPU", values=(90, 85, 80, 70, 55, 40, 25, 15)),
        Bars(name="LWLock", colour=1, values=(0, 3, 6, 15, 30, 48, 65, 78)),
        Bars(name="Client", colour=2, values=(10, 12, 14, 15, 15, 12, 10, 7)),
    ),
)
LINES = LineChart(
    name="scaling",
    title="Throughput peaks at 128 clients, then collapses on 15.5",
    subtitle="SELECT txid_current(), three rounds of 5 s",
    credit="Published figures: an example blog",
    x=Scale("Clients", Unit.COUNT, 2),
    y=TPS,
    series=(
        _scaling("15.5", 0, 8),
        _scaling("15.6", 1, 1.2),
        _scaling("15.5", 0, 4, published=True),
    ),
)
TIMELINE = LineChart(
    name="tps",
    title="Transactions per second",
    x=TIME,
    y=TPS,
    guides=(Guide("Target", 1500),),
    marks=(
        Mark(MarkKind.WARMUP, "warm-up", 0, 8),
        Mark(MarkKind.WARMUP, "warm-up", 62, 70),
        Mark(MarkKind.CHECKPOINT, "checkpoint", 40),
        Mark(MarkKind.EVENT, "Leader killed", 95),
    ),
    series=(
        Line(name="on", x=tuple(range(60)), y=_noisy(60, 1200, 1)),
        Line(name="off", colour=1, x=tuple(range(62, 122)), y=_noisy(60, 2100, 2)),
    ),
)
TREND = LineChart(
    name="trend",
    title="Memory across runs",
    dates=True,
    x=Scale(""),
    y=Scale("Private memory", Unit.BYTES),
    series=(
        Line(
            name="rss",
            x=tuple(1.76e9 + day * 86_400 for day in (0, 20, 45, 90, 130, 200)),
            y=tuple(size * MB for size in (120, 135, 410, 380, 150, 140)),
        ),
    ),
)
INTERVALS = IntervalChart(
    name="changes",
    title="18 is faster than 15 on two of four workloads",
    x_label="Change in transactions per second",
    margin=0.03,
    rows=(
        Interval("select-only", 1.14, 1.1, 1.18, "better", Tone.GOOD),
        Interval("tpcb-like", 1.004, 0.985, 1.02, "equivalent", Tone.NEUTRAL),
        Interval("four more indexes", 0.91, 0.87, 0.95, "worse", Tone.BAD),
        Interval("analytical", 1.05, 0.96, 1.15, "inconclusive", Tone.WARN),
    ),
)
_VERDICTS = (
    Tile("works", Tone.GOOD),
    Tile("refused"),
    Tile("leaks", Tone.WARN),
    Tile("destroys data", Tone.BAD),
)
MATRIX = MatrixChart(
    name="masking",
    title="Only a view with triggers hides the column safely",
    rows=("column-privileges", "rename", "view", "view-with-rules"),
    columns=("SELECT *", "By name", "INSERT", "UPDATE", "DELETE", "RETURNING"),
    tiles=tuple(tuple(_VERDICTS[r * c % 5 % 4] for c in range(6)) for r in range(4)),
)
HEAT = MatrixChart(
    name="heat",
    title="Transactions per second by two settings",
    row_label="shared_buffers",
    column_label="work_mem",
    rows=("128 MB", "512 MB", "2 GB"),
    columns=("4 MB", "16 MB", "64 MB", "256 MB"),
    tiles=tuple(
        tuple(Tile(f"{r * 9 + c * 4 + 10}k", value=r * 9 + c * 4) for c in range(4))
        for r in range(3)
    ),
)
PLANS = PlanChart(
    name="plans",
    title="The plan flips at 64 MB",
    columns=(
        PlanColumn(
            "effective_cache_size 1 MB",
            (
                "Limit  (rows=100)",
                "  ->  Sort",
                "        Sort Key: created_at",
                "        ->  Seq Scan on orders",
            ),
            (1, 2, 3),
        ),
        PlanColumn(
            "effective_cache_size 64 MB",
            (
                "Limit  (rows=100)",
                "  ->  Index Scan using orders_created_at_idx on orders  (rows=100)",
            ),
            (1,),
        ),
    ),
)
EVERYDAY = (BARS, TRIALS, STACKED, LINES, TIMELINE, TREND, INTERVALS, MATRIX, HEAT, PLANS)

_WORDY = {"title": " and ".join(LONG[:2]), "subtitle": ", ".join(LONG[:3]), "credit": LONG[0] * 2}
_TWELVE_BARS = tuple(
    Bars(
        name=name, colour=slot, values=(slot * MB + 5e5, None if slot == 3 else 7 * MB, -slot * 2e5)
    )
    for slot, name in enumerate(LONG)
)
CROWDED = (
    replace(BARS, name="twelve-bars", series=_TWELVE_BARS, **_WORDY),
    replace(
        BARS, name="twelve-stacked", series=_TWELVE_BARS, stacked=True, categories=tuple(LONG[:3])
    ),
    replace(
        TRIALS,
        name="long-categories",
        categories=tuple(LONG),
        series=(Bars(name="tps", values=_noisy(12, 3e4, 3)),),
    ),
    replace(
        TIMELINE,
        name="twelve-lines",
        series=tuple(
            Line(name=name, colour=slot, x=tuple(range(120)), y=_noisy(120, 300 * slot + 200, slot))
            for slot, name in enumerate(LONG)
        ),
        **_WORDY,
    ),
    replace(
        INTERVALS,
        name="twelve-intervals",
        rows=tuple(
            Interval(name, n + 0.5, n + 0.4, n + 0.9, "inconclusive", Tone.WARN)
            for n, name in enumerate(LONG)
        ),
    ),
    replace(
        MATRIX,
        name="long-matrix",
        rows=tuple(LONG),
        columns=tuple(LONG[:6]),
        tiles=MATRIX.tiles * 3,
    ),
    replace(
        PLANS,
        name="long-plans",
        columns=tuple(PlanColumn(name, tuple(LONG), (2,)) for name in LONG[:3]),
    ),
)
