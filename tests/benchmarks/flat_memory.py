"""The app's memory over ten million transactions, each of them logged."""

import psutil

from pgworkbench.domain.records.runs import TrialRecord
from pgworkbench.workbench.bench import Workbench
from tests.benchmarks.figure import Figure
from tests.support.experiments import plan_of

WANTED = 10_000_000
VALUES = {"scripts": "SELECT 1", "protocol": "prepared", "settings": {}, "clients": 8}


def measure():
    done, memory = [0], []
    with Workbench() as bench:
        plan = plan_of(bench, "setting-sweep", duration=20, warmup=0, rounds=1000, **VALUES)
        job = bench.experiments.start(plan)
        for event in job.events():
            if len(done) > 1:
                memory.append(psutil.Process().memory_info().rss)
            if isinstance(event, TrialRecord):
                done.append(done[-1] + event.histograms[""].total)
                if done[-1] >= WANTED:
                    job.stop()
                    break
        job.wait()
    detail = (
        f"{memory[0] / 1e6:.0f} MB after {done[1]:,}; at most {max(memory) / 1e6:.0f} MB up to "
        f"{done[-1]:,}"
    )
    return [
        Figure("Memory over ten million transactions", max(memory) / memory[0], detail, at_most=1.1)
    ]
