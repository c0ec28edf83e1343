"""Running an advisor on a problem: NAME-setup.sql, NAME-workload.sql and NAME-truth.sql."""

import os
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from pgworkbench.domain.experiment.request import Request
from tests.benchmarks.judge import relative_times
from tests.support.experiments import targets_of


@dataclass(frozen=True)
class Problem:
    folder: Path
    name: str

    @classmethod
    def planted(cls, name):
        if not (folder := os.environ.get("PLANTED")):
            sys.exit("Set PLANTED to the folder that has the planted problems.")
        return cls(Path(folder), name)

    def file(self, part):
        return self.folder / f"{self.name}-{part}.sql"

    def advise(self, bench, experiment, *, ddl="", **values):
        """The recommendation of a run of five minutes at most, and that run's seconds."""
        workload = bench.workloads.snapshot(bench.workloads.of_file(self.file("workload"))[0].name)
        values |= {
            "setup": self.file("setup").read_text() + ddl,
            "scripts": workload,
            "budget": "5min",
        }
        start, plan = (
            time.monotonic(),
            bench.experiments.plan(Request(experiment, values, targets_of(["17"]))),
        )
        finished = bench.experiments.start(plan).wait()
        assert finished.status == "completed", finished.error
        document = bench.runs.document(finished.run_id)
        print(f"    {document['conclusion']}", file=sys.stderr, flush=True)
        return document["recommendation"], time.monotonic() - start

    def judged(self, changes):
        return relative_times(self.file("setup"), self.file("workload"), changes)


def as_ddl(recommendation):
    created = sorted(each["sql"].replace(" CONCURRENTLY", "") for each in recommendation["indexes"])
    return "; ".join([*created, "ANALYZE"])


def as_sets(settings):
    return "\n".join(f"SET {name} = '{value}';" for name, value in sorted(settings.items()))


def settings_in(path):
    return dict(re.findall(r"SET (\w+) = '(.*)';", path.read_text()))
