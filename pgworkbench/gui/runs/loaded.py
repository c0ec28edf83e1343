"""A run with all that its result page shows, worked out in the background."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from pgworkbench.analysis.report.costs import costs
from pgworkbench.analysis.report.headline import headline
from pgworkbench.analysis.report.method import method_table
from pgworkbench.analysis.report.statement_tables import BY_STATEMENT
from pgworkbench.analysis.report.statements import statements_table
from pgworkbench.analysis.report.tables import result_tables
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.experiments.catalog import EXPERIMENTS
from pgworkbench.workbench.bench import Workbench
from pgworkbench.workbench.chart_sets import ChartSet
from pgworkbench.workbench.exports import chart_set_of
from pgworkbench.workbench.repeating import pinned


@dataclass(frozen=True)
class Result:
    """A run with its tables and charts, which take too long to work out on the window's thread."""

    run: Run
    headline: str
    costs: list[str]
    tables: list[Table]
    # A row for each of `run.by_statement.results` or, with none, for each script in each case.
    statements: Table
    method: Table
    # A command, or else the text of an experiment file.
    repeated_by: str
    chart_set: ChartSet
    # Only of a run that has just ended: what the server said, by the message of each error.
    details: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def load(cls, bench: Workbench, run_id: int) -> Self:
        run = bench.runs.get(run_id)
        repeating, tables = pinned(run).spec, result_tables(run)
        by_statement = next((each for each in tables if each.title == BY_STATEMENT), None)
        return cls(
            run=run,
            headline=headline(run),
            costs=costs(run),
            tables=tables,
            statements=by_statement or statements_table(run),
            method=method_table(run, EXPERIMENTS, with_sql=False),
            repeated_by=repeating.command or repeating.experiment_file,
            chart_set=chart_set_of(run),
        )
