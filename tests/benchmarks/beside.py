"""What ten probes a second, or an event that only sleeps, cost a load.

Each load is measured as in `overhead`, beside a bare pgbench. The CPU of the probe's and the
event's backends is taken off with the app's. The figure is that result over the one for the load
alone.
"""

from dataclasses import replace

from tests.benchmarks import overhead

ALONE = {"scripts": overhead.SCRIPT, "data": "existing"}
PROBE = {"sql": "SELECT pg_relation_size('pgbench_accounts') AS size", "every": "100ms"}
BESIDE = {
    "TPS with ten probes a second, against none": {"probes": [PROBE]},
    "TPS with an event that only sleeps, against none": {
        "events": [{"sql": "SELECT pg_sleep(11)"}]
    },
}


def measure():
    loads = [(name, "custom", ALONE | more, (), 0.98) for name, more in ({"": {}} | BESIDE).items()]
    alone, *others = overhead.compare(*loads)
    return [
        replace(
            each, value=each.value / alone.value, detail=f"{each.detail}; alone: {alone.detail}"
        )
        for each in others
    ]
