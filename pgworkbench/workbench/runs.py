"""Reading the library's runs."""

import json
from dataclasses import replace
from typing import Any

import msgspec

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import Run, RunHeader
from pgworkbench.library.library import Library
from pgworkbench.library.search import RunFilter


class Runs:
    """Reads the library's runs.

    `store` has the calls that change a run: add, edit, delete and save chart edits.
    """

    def __init__(self, library: Library) -> None:
        self.store = library.runs

    def list(self, query: RunFilter | None = None) -> list[RunHeader]:
        """The headers of the runs that match the query, newest first."""
        return self.store.search(query or RunFilter())

    def document(self, run_id: int | None) -> dict[str, Any]:
        """The run as `show --json` prints it."""
        from pgworkbench.formats.run_json import encode, run_document

        document: dict[str, Any] = json.loads(encode(run_document(self.get(run_id))))
        return document

    def get(self, run_id: int | None, *, samples: bool = True) -> Run:
        """Load a run.

        One that has not finished, or never did, is summed up from the trials that it has.
        """
        if run_id is None:
            raise InputError(
                "There is no run: it ended before it began.",
                "The result of wait() has the reason in `error`.",
            )
        run = self.store.load(run_id, samples=samples)
        if run.outcome.conclusion and (run.by_statement.results or not run.outcome.comparisons):
            return run
        from pgworkbench.analysis.report.outcome import plainly_judged, statement_results

        if run.outcome.conclusion:
            # An earlier release stored no results by statement.
            return replace(run, by_statement=statement_results(run))
        run = plainly_judged(run)
        conclusion = f"Not finished. {run.outcome.conclusion}"
        return replace(
            run,
            header=msgspec.structs.replace(run.header, conclusion=conclusion),
            outcome=msgspec.structs.replace(run.outcome, conclusion=conclusion),
        )
