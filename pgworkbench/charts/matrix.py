"""A grid of tiles: a heat map of plain values, or a table of verdicts in their tones."""

from pgworkbench.charts.fonts import Font
from pgworkbench.charts.names import fit_rows
from pgworkbench.charts.page import BOTTOM, DATA, MIDDLE, Box, Page, TextLabel, ink_on, mixed
from pgworkbench.charts.palette import series_colour
from pgworkbench.domain.records.charts import ChartStanding, MatrixChart, Tile, Tone


def draw_matrix(page: Page, area: Box, chart: MatrixChart) -> None:
    em, theme = page.em, page.theme
    if not (chart.rows and chart.columns):
        return
    ranked = {i for i, row in enumerate(chart.tiles) if any(t.case in chart.standings for t in row)}
    share = 0.3 if len(chart.columns) > 4 else 0.42
    rows = fit_rows(page, area, chart.rows, width=area.width * share, spare=em * 4.5, needed=ranked)
    area = rows.area
    corner = page.small.wrap(chart.row_label, area.width * 0.25, page.small.leading * 2)
    left = area.left + max(rows.width, page.small.width(*corner)) + em * 0.7
    width = min((area.right - left) / len(chart.columns), em * 20)
    right = left + width * len(chart.columns)
    if chart.column_label:
        lines = page.small.wrap(chart.column_label, right - left, page.small.leading * 2)
        caption = TextLabel(lines, page.small, (left + right) / 2, area.top, (0.5, 0))
        area = area.inset(top=page.write(caption, theme.muted).height + em * 0.1)
    room = width - min(em * 0.5, width * 0.1), min(em * 3.7, area.height * 0.3)
    head = Font(em * 0.95).fitted(chart.columns, *room, 0.45)
    heads = [head.wrap(name, *room) for name in chart.columns]
    top = area.top + max(head.leading * max(map(len, heads)), page.small.leading * len(corner))
    page.write(TextLabel(corner, page.small, left - em * 0.7, top, (1, 1)), theme.muted)
    for column, lines in enumerate(heads):
        page.write(TextLabel(lines, head, left + width * (column + 0.5), top, BOTTOM), theme.ink)
    top += em * 0.35
    height = min((area.bottom - top) / len(rows.lines), em * 6)
    for place, row in enumerate(rows.lines):
        rows.write(page, row, left - em * 0.7, top + height * (place + 0.5))
    shown = [row for row in rows.lines if row < len(chart.tiles)]
    _draw_tiles(page, chart, shown, Box(left, top, left + width, top + height))


def _draw_tiles(page: Page, chart: MatrixChart, rows: list[int], first: Box) -> None:
    tiles = [tile for row in chart.tiles for tile in row]
    values = [tile.value for tile in tiles if tile.value is not None]
    low, high = min(values, default=0), max(values, default=0)
    gap = min(page.em * 0.1, first.height * 0.05)
    room = first.width * 0.9 - 2 * gap, first.height - 2 * gap
    font = Font(page.em * 0.95, bold=True).within(room[1])
    font = font.fitted((tile.text for tile in tiles), *room, page.em * 0.45 / font.size)
    small = Font(max(font.size * 0.85, min(page.preset.smallest, font.size)))
    for place, row in enumerate(rows):
        for column, tile in enumerate(chart.tiles[row][: len(chart.columns)]):
            dx, dy = first.width * column, first.height * place
            box = first.inset(dx + gap, dy + gap, gap - dx, gap - dy)
            standing = chart.standings.get(tile.case)
            fill, ink = _colours(page, tile, standing, low, high)
            page.fill([box], fill, 1, DATA)
            page.tell(box, chart.rows[row], chart.columns[column], tile.text, tile.remark)
            value = TextLabel(font.wrap(tile.text, *room), font, *box.middle, MIDDLE)
            remark = standing if standing and standing.leads else tile.remark
            for label in _with_remark(value, remark, small, room):
                page.write(label, ink)


def _with_remark(
    value: TextLabel, remark: str, font: Font, room: tuple[float, float]
) -> list[TextLabel]:
    """A tile's value with its remark below it or beside it; without, if neither has room."""
    box, width = value.box, font.width(remark)
    if remark and width <= room[0] and box.height + font.leading <= room[1]:
        y = value.y + (box.height - font.leading) / 2
        above = TextLabel(value.lines, value.font, value.x, y, BOTTOM)
        return [above, TextLabel([remark], font, value.x, y, (0.5, 0))]
    if remark and box.width + font.size / 2 + width <= room[0]:
        x = value.x + (box.width - font.size / 2 - width) / 2
        before = TextLabel(value.lines, value.font, x, value.y, (1, 0.5))
        return [before, TextLabel([remark], font, x + font.size / 2, value.y, (0, 0.5))]
    return [value]


def _colours(
    page: Page, tile: Tile, standing: ChartStanding | None, low: float, high: float
) -> tuple[str, str]:
    theme = page.theme
    if standing and standing.leads:
        return theme.tone(Tone.GOOD), ink_on(theme.tone(Tone.GOOD))
    # A case is painted by its verdict. Its value alone would make a winner out of noise.
    if tile.value is None or tile.remark:
        tone = theme.tone(tile.tone)
        share = 0.09 if tile.tone == Tone.NEUTRAL else 0.22 if theme.dark else 0.16
        return mixed(theme.paper, tone, share), mixed(tone, theme.ink, 0.2)
    share = (tile.value - low) / (high - low) if 0 < high - low < float("inf") else 0.5
    fill = mixed(theme.paper, series_colour(0, dark=theme.dark), 0.1 + 0.9 * share)
    return fill, ink_on(fill)
