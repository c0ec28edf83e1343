"""Query plans as trees side by side, each node beside its match."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgworkbench.analysis.report.plan_rows import PlanCell, PlanRow, plan_rows
from pgworkbench.charts.fonts import Font
from pgworkbench.charts.names import shortened
from pgworkbench.charts.page import DATA, GRID, Box, Page, TextLabel, mixed
from pgworkbench.charts.screen import PLAN_GAP, PLAN_INDENT, PLAN_REMARK, PLAN_TIME, PLAN_TYPE
from pgworkbench.domain.records.charts import PlanChart, Tone

_MOST_LINES = 3
# Smaller type than this share of the usual is worse than a row less.
_LEAST_TYPE = 0.62


@dataclass(frozen=True)
class _Setting:
    """The type of the nodes, and the width that each plan has."""

    font: Font
    width: float

    @property
    def small(self) -> Font:
        return self.font.scaled(PLAN_REMARK)

    @property
    def pad(self) -> float:
        return self.font.size * 0.6

    def indent(self, depth: int) -> float:
        return self.pad + min(depth * PLAN_INDENT * self.font.size, self.width * 0.4)

    def lines(self, cell: PlanCell) -> tuple[list[str], list[str]]:
        """The lines of a node's label, and those of its remark."""
        room = self.width - self.indent(cell.depth) - self.pad
        room -= PLAN_TIME * self.font.size if cell.time else 0
        label = self.font.wrap(cell.label, room, self.font.leading * _MOST_LINES)
        remark = self.small.wrap(cell.remark, room, self.small.leading * _MOST_LINES)
        return label, remark if cell.remark else []

    def height(self, row: PlanRow) -> float:
        lines = (self.lines(cell) for cell in row.cells if cell)
        heights = (len(a) * self.font.leading + len(b) * self.small.leading for a, b in lines)
        return max(heights, default=self.small.leading) + PLAN_GAP * self.font.size


def draw_plans(page: Page, area: Box, chart: PlanChart) -> None:
    if not chart.columns:
        return
    count = len(chart.columns)
    gap = min(page.em, area.width / count * 0.08)
    width = (area.width + gap) / count - gap
    lefts = [area.left + (width + gap) * index for index in range(count)]
    top = _draw_headings(page, chart, lefts, area.top, width)
    setting, rows = _fitted(page, chart, width, area.bottom - top)
    tops = [top]
    for row in rows:
        tops.append(tops[-1] + setting.height(row))
    for index, left in enumerate(lefts):
        page.fill(
            [Box(left, top, left + width, tops[-1])], mixed(page.theme.paper, page.theme.ink, 0.04)
        )
        # By depth: where the line to a node's children begins.
        stems: dict[int, float] = {}
        for row, above, below in zip(rows, tops, tops[1:], strict=False):
            box = Box(left, above, left + width, below)
            if row.hidden:
                stems.clear()
                label = TextLabel(
                    [row.gap], setting.small, left + setting.pad, box.middle[1], (0, 0.5)
                )
                page.write(label, page.theme.muted)
            elif cell := row.cells[index]:
                _draw_node(page, setting, cell, box, stems)


def _draw_headings(
    page: Page, chart: PlanChart, lefts: Sequence[float], top: float, width: float
) -> float:
    """Write each plan's heading, and return where the plans begin."""
    em, texts = page.em, [column.heading for column in chart.columns]
    if not any(texts):
        return top
    room = Font(em).leading * 2
    font = Font(em, bold=True).fitted(texts, width, room, page.preset.smallest / em)
    headings = [font.wrap(text, width, room) for text in texts]
    if len(set(map(tuple, headings))) < len(texts):
        headings = [[text] for text in shortened(texts, font, width)]
    bottom = top + font.leading * max(map(len, headings))
    for lines, left in zip(headings, lefts, strict=True):
        page.write(TextLabel(lines, font, left, bottom, (0, 1)), page.theme.ink)
    return bottom + em * 0.35


def _fitted(
    page: Page, chart: PlanChart, width: float, room: float
) -> tuple[_Setting, list[PlanRow]]:
    """The largest type at which all rows fit, or else the rows that fit in the smallest."""
    setting = _Setting(Font(page.em * PLAN_TYPE), width)
    has_remarks = any(any(column.remarks) for column in chart.columns)
    least = page.preset.smallest
    if has_remarks:
        least = max(least / PLAN_REMARK, setting.font.size * _LEAST_TYPE)
    most = int(room / least)
    rows = plan_rows(chart, most)
    while sum(map(setting.height, rows)) > room and most > 1:
        if setting.font.size * 0.94 >= least:
            setting = _Setting(setting.font.scaled(0.94), width)
        else:
            most = min(most, len(rows)) - 1
            rows = plan_rows(chart, most)
    return setting, rows


def _draw_node(
    page: Page, setting: _Setting, cell: PlanCell, box: Box, stems: dict[int, float]
) -> None:
    theme, font = page.theme, setting.font
    if cell.is_culprit or cell.is_marked:
        colour = theme.tone(Tone.BAD if cell.is_culprit else Tone.WARN)
        page.fill([box], colour, 0.16 if cell.is_culprit else 0.11, GRID)
        page.fill([box.inset(right=box.width - setting.pad * 0.35)], colour, 1, DATA)
    x, y = box.left + setting.indent(cell.depth), box.top + PLAN_GAP * font.size / 2
    label, remark = setting.lines(cell)
    written = page.write(TextLabel(label, font, x, y), theme.ink)
    if remark:
        written = page.write(TextLabel(remark, setting.small, x, written.bottom), theme.muted)
    if cell.depth - 1 in stems:
        stem, level = (
            box.left + setting.indent(cell.depth - 1) + font.size * 0.25,
            y + font.leading / 2,
        )
        if stem < x - font.size * 0.3:
            ends = [stem, stem, x - font.size * 0.25], [stems[cell.depth - 1], level, level]
            page.line(*ends, mixed(theme.paper, theme.muted, 0.6), 0.07, z=GRID)
    stems[cell.depth] = written.bottom
    if cell.time:
        right = box.right - setting.pad
        time = page.write(TextLabel([cell.time], font, right, y, (1, 0)), theme.ink)
        length, thick = (PLAN_TIME - 0.6) * font.size * cell.share, font.size * 0.3
        bar = Box(right - length, time.bottom, right, time.bottom + thick)
        page.fill([bar], theme.tone(Tone.BAD) if cell.is_culprit else theme.muted, 0.8, DATA)
    page.tell(box, cell.label, cell.time and f"{cell.time} of its own", *cell.remark.split(" · "))
