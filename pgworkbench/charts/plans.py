"""Query plans side by side, with the lines that differ marked."""

from pgworkbench.charts.fonts import Font
from pgworkbench.charts.names import shortened
from pgworkbench.charts.page import DATA, Box, Page, TextLabel, mixed
from pgworkbench.charts.screen import PLAN_TYPE
from pgworkbench.domain.records.charts import PlanChart, PlanColumn, Tone
from pgworkbench.domain.units import plural

# A line as it is set: the index of its line in the plan, its indent in characters, and its text.
_Row = tuple[int, int, str]


def draw_plans(page: Page, area: Box, chart: PlanChart) -> None:
    if not chart.columns:
        return
    em, theme, count = page.em, page.theme, len(chart.columns)
    gap = min(em, area.width / count * 0.08)
    width = (area.width + gap) / count - gap
    head, room = Font(em, bold=True), Font(em).leading * 2
    head = head.fitted(
        (column.heading for column in chart.columns), width, room, page.preset.smallest / em
    )
    headings = [head.wrap(column.heading, width, room) for column in chart.columns]
    if len(set(map(tuple, headings))) < count:
        headings = [[text] for text in shortened([c.heading for c in chart.columns], head, width)]
    top = area.top + head.leading * max(map(len, headings)) + em * 0.35
    pad = gap * 0.6
    font = Font(em * PLAN_TYPE, mono=True)
    longest = max((len(line) for column in chart.columns for line in column.lines), default=0)
    # Whole lines are worth slightly smaller type, and no more than that.
    if (
        max(0.78, page.preset.smallest / font.size)
        < (share := (width - 2 * pad) / font.width("0") / (longest + 1))
        < 1
    ):
        font = font.scaled(share)
    while True:
        plans = [_rows(column, font, width - 2 * pad) for column in chart.columns]
        lines = max(int((area.bottom - top - 2 * pad) / (font.leading * 1.2)), 1)
        if max(map(len, plans)) <= lines or font.size * 0.94 < page.preset.smallest:
            break
        font = font.scaled(0.94)
    pitch = font.leading * 1.2
    bottom = top + 2 * pad + pitch * min(lines, max(map(len, plans)))
    for index, (column, rows) in enumerate(zip(chart.columns, plans, strict=True)):
        left = area.left + (width + gap) * index
        page.write(TextLabel(headings[index], head, left, top - em * 0.35, (0, 1)), theme.ink)
        page.fill([Box(left, top, left + width, bottom)], mixed(theme.paper, theme.ink, 0.045))
        if len(rows) > lines:
            rest = plural(len(column.lines) - rows[lines - 1][0], "more line")
            rows = [*rows[: lines - 1], (-1, 0, f"… {rest}")]
        marked = []
        for number, (line, indent, text) in enumerate(rows):
            y = top + pad + pitch * number
            if line in column.marked:
                marked.append(Box(left, y, left + width, y + pitch))
            x = left + pad + indent * font.width("0")
            page.write(TextLabel([text], font, x, y + pitch / 2, (0, 0.5)), theme.ink)
        colour = theme.tone(Tone.WARN)
        page.fill(marked, colour, 0.18, DATA)
        page.fill([box.inset(right=width - pad * 0.3) for box in marked], colour, 1, DATA)


def _rows(column: PlanColumn, font: Font, width: float) -> list[_Row]:
    """A plan's lines wrapped to `width`, with continuations indented a little further."""
    rows: list[_Row] = []
    letter = font.width("0")
    for number, line in enumerate(column.lines):
        indent = min(len(line) - len(line.lstrip()), int(width / letter / 2))
        room = width - indent * letter
        parts = font.wrap(line, room if font.width(line.strip()) <= room else room - 2 * letter)
        rows += [
            (number, indent + 2 if i else indent, part) for i, part in enumerate(parts or [""])
        ]
    return rows
