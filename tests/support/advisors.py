"""Running the advisors in tests, on small data with gains that no noise hides."""

from pgworkbench.domain.records.stages import StagePurpose
from tests.support.experiments import run_experiment

# A budget that a busy machine does not use up, and that keeps each round short.
BRIEF = {"budget": 60, "rounds": 4}


def advise(bench, experiment, *where, **values):
    """The run, and its `recommendation` as JSON."""
    run = run_experiment(bench, experiment, *where, **BRIEF | values)
    return run, bench.runs.document(run.header.id)["recommendation"]


def weighted(**by_name):
    """Scripts from pairs of a weight and SQL."""
    return [{"name": name, "weight": n, "sql": sql} for name, (n, sql) in by_name.items()]


def reasons(recommendation):
    return {each["change"]: each["reason"] for each in recommendation["rejected"]}


def explored(run):
    return [each for each in run.spec.stages if each.stage.purpose is StagePurpose.EXPLORE]
