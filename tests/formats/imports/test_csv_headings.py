import pytest

from pgworkbench.domain.records.metrics import Better
from pgworkbench.domain.units import Unit
from pgworkbench.formats.imports.csv_headings import metric_of
from tests.support.imported import read

RATES = "rows_per_s rows/s rowsPerSec QPS ops/sec inserts_per_second MB/s tps_avg rows_copied_per_s"
UNJUDGED_RATES = (
    "deadlocks_per_sec errors/s failed_tps rollbacks_per_s rejected_rows_per_s checkpoints_per_s "
    "wal_bytes_per_s tps_stddev timeouts_per_second"
)
UNJUDGED = "errors hit_ratio cpu_% free_mb saved_ms latency_stddev_ms rows_s mb_s errors/min score"
COSTS = "latency p99 build_s size duration ms_per_row bytes_per_row wal_mb latency_min Time/ms"


@pytest.mark.parametrize(
    ("headings", "better"),
    [
        (f"{RATES} rows_per_min rows/min rows_per_ms tpmC", Better.HIGHER),
        (f"{UNJUDGED_RATES} {UNJUDGED}", None),
        (COSTS, Better.LOWER),
    ],
    ids=["higher", "none", "lower"],
)
def test_only_times_sizes_and_rates_of_work_have_a_direction(headings, better):
    found = {heading: metric_of(heading)[0].better for heading in headings.split()}
    assert found == dict.fromkeys(found, better)


def test_a_rate_is_per_second_only_if_it_says_so():
    assert {metric_of(h)[0].unit for h in f"{RATES} {UNJUDGED_RATES}".split()} == {Unit.PER_SECOND}
    others = ("rows_per_min", "rows_per_ms", "rows_s", "latency_min", "throughput_per_hour")
    assert {metric_of(heading)[0].unit for heading in others} == {Unit.PLAIN}


@pytest.mark.parametrize(
    ("heading", "name", "label", "scale"),
    [
        ("Planning (µs)", "planning_ms", "Planning", 0.001),
        ("planning_us", "planning_ms", "planning", 0.001),
        ("Restore [minutes]", "restore_s", "Restore", 60),
        ("Restore (min)", "restore_min", "Restore (min)", 1),
        ("size_GiB", "size_bytes", "size", 1024**3),
        ("seconds", "value_s", "Value", 1),
    ],
)
def test_units_in_headings(heading, name, label, scale):
    metric, found = metric_of(heading)
    assert (metric.name, metric.label, found) == (name, label, scale)


def test_the_user_may_give_a_direction():
    run = read("score,errors\n7,1\n9,2\n", higher=("score",), lower=("errors",))
    assert {m.name: m.better for m in run.spec.metrics} == {"score": "higher", "errors": "lower"}


def test_a_size_that_may_be_the_machines_does_not_decide_the_answer():
    run = read("host,ram_gb,query_ms\na,8,12.7\nb,64,9.1\n")
    assert run.spec.method.primary == "query_ms"
