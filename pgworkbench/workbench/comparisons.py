"""Setting saved runs against one another."""

from collections.abc import Sequence
from dataclasses import replace

from pgworkbench.analysis.cross_run.comparison import MOST_RUNS, RunComparison, compare_runs
from pgworkbench.analysis.cross_run.trend import Trend, follow
from pgworkbench.domain.errors import InputError
from pgworkbench.library.search import RunFilter
from pgworkbench.workbench.runs import Runs

TREND_RUNS = 365


class Comparisons:
    """Compares saved runs, and follows an experiment's trend."""

    def __init__(self, runs: Runs) -> None:
        self._runs = runs

    def compare(self, run_ids: Sequence[int]) -> RunComparison:
        """Compare the runs. The first is the baseline."""
        if not 2 <= len(set(run_ids)) <= MOST_RUNS:
            raise InputError(
                f"A comparison takes from 2 to {MOST_RUNS} different runs.",
                "To follow one experiment over many runs, use its trend.",
            )
        return compare_runs([self._runs.get(run_id) for run_id in dict.fromkeys(run_ids)])

    def trend(self, query: RunFilter, metric: str = "") -> Trend:
        """A metric's trend over the newest runs matching the query, which names one experiment."""
        headers = self._runs.list(replace(query, limit=TREND_RUNS, offset=0, deleted=False))
        if not headers:
            raise InputError(
                f'The library has no such run of "{query.experiment}".',
                "`pgworkbench runs --json` names the experiment of each run.",
            )
        return follow([self._runs.store.load(h.id, samples=False) for h in headers], metric)
