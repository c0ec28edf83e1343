"""Where a search stands, as a small table for the live view."""

from pgworkbench.analysis.report.change_wording import percent
from pgworkbench.domain.records.stages import SearchStanding, Stage
from pgworkbench.domain.records.tables import Table


def search_board(stage: Stage) -> Table:
    standing = stage.standing or SearchStanding()
    best = f"Not confirmed yet: {percent(standing.best)} of today's time"
    rows = [best, *standing.best_changes] if standing.best_changes else ["Nothing yet"]
    return Table("Best so far", ("Best so far",), tuple((each,) for each in rows))
