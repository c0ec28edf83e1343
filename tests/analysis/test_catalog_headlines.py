"""The catalog's headlines for a clear verdict, which its own tests have too few rounds to reach."""

import pytest

from tests.analysis.test_answers import summed_up, trials
from tests.support.experiments import plan_of


def cases(metric, *figures, **others):
    """Six steady trials for each figure."""
    return [trials(1, **{metric: figure}, **others) for figure in figures]


@pytest.mark.parametrize(
    ("experiment", "values", "measured", "headline"),
    [
        (
            "toast-compression",
            {"storage": "pglz,lz4", "clients": "1,4"},
            cases("scan_ms", 30, 90, 20, 30, total_bytes=8192),
            "Scan time is 3× lower with lz4 than with pglz (4 clients)",
        ),
        (
            "large-object-dump",
            {"format": "custom"},
            cases("peak_rss", 30 * 2**20, 10 * 2**20),
            "pg_dump 17 needs 10 MB of memory for 10,000 large objects; pg_dump 16 needs 30 MB",
        ),
        (
            "index-tablespace",
            {},
            cases("latency_ms", 12, 3),
            "With the indexes on the fast disk, an update takes 3 ms instead of 12 ms",
        ),
        (
            "index-tablespace",
            {},
            cases("latency_ms", 3, 3),
            "Moving the indexes was not shown to change update latency",
        ),
        (
            "osm-import",
            {"mode": "default,slim"},
            cases("seconds", 11, 37),
            'The import takes 37 s with "slim", against 11 s with "default"',
        ),
        (
            "analyze-prefetch",
            {},
            cases("seconds", 24, 6, 3),
            "maintenance_io_concurrency = 100 cuts ANALYZE from 24 s to 3 s",
        ),
        (
            "client-scaling",
            {"clients": "1,4,16"},
            cases("tps", 1000, 4000, 2000),
            "Throughput peaked at 4,000 TPS with 4 clients, and fell at 16",
        ),
        (
            "capacity-check",
            {"rate": "100", "settings": {"work_mem": "4MB,64MB"}},
            cases("p99_ms", 50, 5),
            "work_mem 64MB was shown to hold 100 TPS, and work_mem 4MB no rate",
        ),
    ],
)
def test_a_verdict_is_put_in_the_experiments_words(bench, experiment, values, measured, headline):
    plan = plan_of(bench, experiment, "17", rounds=6, **values)
    assert summed_up(plan, measured).outcome.headline == headline
