"""A chart of plans as rows, alike for the window, a picture, a web page and plain text."""

from dataclasses import dataclass
from itertools import groupby

from pgworkbench.domain.records.charts import PlanChart, PlanColumn
from pgworkbench.domain.units import Unit, format_value, plural


@dataclass(frozen=True)
class PlanCell:
    """One node of one plan."""

    depth: int
    label: str
    remark: str
    # Its own time, and that as a share of the longest in the chart.
    time: str
    share: float
    is_marked: bool
    is_culprit: bool


@dataclass(frozen=True)
class PlanRow:
    """A node of each plan, or None. With no `cells`, it stands for so many `hidden` rows."""

    cells: tuple[PlanCell | None, ...] = ()
    hidden: int = 0

    @property
    def gap(self) -> str:
        return f"… {plural(self.hidden, 'more node')}"


def plan_rows(chart: PlanChart, most: int | None = None) -> list[PlanRow]:
    """The rows. Of more than `most`, those that tell the least are hidden."""
    longest = max((ms or 0 for column in chart.columns for ms in column.ms), default=0)
    columns = [_cells(column, longest) for column in chart.columns]
    numbers = sorted({number for cells in columns for number in cells})
    rows = [PlanRow(tuple(cells.get(number) for cells in columns)) for number in numbers]
    if most is None or len(rows) <= most:
        return rows
    telling_first = sorted(range(len(rows)), key=lambda at: _rank(rows[at]))
    kept, found = most, rows
    while len(found) > most and kept > 1:
        kept -= 1
        found = _with_gaps(rows, set(telling_first[:kept]))
    return found


def plans_as_text(chart: PlanChart, most: int | None = None) -> str:
    """The plans one after the other. `!` marks the culprit, and `*` a node that differs."""
    rows, lines = plan_rows(chart, most), []
    for at, column in enumerate(chart.columns):
        lines += ["", column.heading]
        for row in rows:
            if row.hidden:
                lines.append(f"  {row.gap}")
            elif cell := row.cells[at]:
                mark = "!" if cell.is_culprit else "*" if cell.is_marked else " "
                facts = " · ".join(filter(None, (cell.time, cell.remark)))
                lines.append(
                    f"{mark} {'  ' * cell.depth}{cell.label}" + (f"  ({facts})" if facts else "")
                )
    return "\n".join(lines[1:])


def _cells(column: PlanColumn, longest: float) -> dict[int, PlanCell]:
    found, marked = {}, set(column.marked)
    for at, line in enumerate(column.lines):
        ms = column.ms[at] if column.ms else None
        found[column.rows[at] if column.rows else at] = PlanCell(
            depth=(len(line) - len(line.lstrip())) // 2,
            label=line.strip(),
            remark=column.remarks[at] if column.remarks else "",
            time="" if ms is None else format_value(round(ms, 3), Unit.MILLISECONDS),
            share=max(ms or 0, 0) / longest if longest else 0,
            is_marked=at in marked,
            is_culprit=at == column.culprit,
        )
    return found


def _rank(row: PlanRow) -> tuple[bool, bool, float, bool, int]:
    cells = [cell for cell in row.cells if cell]
    return (
        not any(cell.is_culprit for cell in cells),
        all(cell.depth for cell in cells),
        -round(max(cell.share for cell in cells), 1),
        not any(cell.is_marked for cell in cells),
        min(cell.depth for cell in cells),
    )


def _with_gaps(rows: list[PlanRow], kept: set[int]) -> list[PlanRow]:
    found: list[PlanRow] = []
    for is_kept, run in groupby(range(len(rows)), kept.__contains__):
        stretch = [rows[at] for at in run]
        found += stretch if is_kept or not stretch[1:] else [PlanRow(hidden=len(stretch))]
    return found
