"""A grid of tiles: a heat map where they have values, a table of verdicts where they have tones."""

from pgworkbench.charts import rulers
from pgworkbench.charts.fonts import Font
from pgworkbench.charts.page import BOTTOM, DATA, MIDDLE, RIGHT, Box, Page, TextLabel, ink_on, mixed
from pgworkbench.charts.palette import series_colour
from pgworkbench.domain.records.charts import MatrixChart, Tile, Tone


def draw_matrix(page: Page, area: Box, chart: MatrixChart) -> None:
    em, theme = page.em, page.theme
    if not (chart.rows and chart.columns):
        return
    narrowed = area.inset(top=em * 4.5, right=area.width * (0.3 if len(chart.columns) > 4 else 0))
    font, names = rulers.row_names(page, chart.rows, narrowed)
    corner = page.small.wrap(chart.row_label, area.width * 0.25, page.small.leading * 2)
    widest = font.width(*(line for lines in names for line in lines))
    left = area.left + max(widest, page.small.width(*corner)) + em * 0.7
    width = min((area.right - left) / len(chart.columns), em * 16)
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
    height = min((area.bottom - top) / len(chart.rows), em * 6)
    for row, lines in enumerate(names):
        label = TextLabel(lines, font, left - em * 0.7, top + height * (row + 0.5), RIGHT)
        if page.is_free(label):
            page.write(label, theme.ink)
    _draw_tiles(page, chart, Box(left, top, left + width, top + height))


def _draw_tiles(page: Page, chart: MatrixChart, first: Box) -> None:
    tiles = [tile for row in chart.tiles for tile in row]
    values = [tile.value for tile in tiles if tile.value is not None]
    low, high = min(values, default=0), max(values, default=0)
    gap = min(page.em * 0.1, first.height * 0.05)
    room = first.width * 0.9 - 2 * gap, first.height - 2 * gap
    font = Font(page.em * 0.95, bold=True).within(room[1])
    font = font.fitted((tile.text for tile in tiles), *room, page.em * 0.45 / font.size)
    for row, cells in enumerate(chart.tiles[: len(chart.rows)]):
        for column, tile in enumerate(cells[: len(chart.columns)]):
            dx, dy = first.width * column, first.height * row
            box = first.inset(dx + gap, dy + gap, gap - dx, gap - dy)
            fill, ink = _colours(page, tile, low, high)
            page.fill([box], fill, 1, DATA)
            page.tell(box, chart.rows[row], chart.columns[column], tile.text)
            page.write(TextLabel(font.wrap(tile.text, *room), font, *box.middle, MIDDLE), ink)


def _colours(page: Page, tile: Tile, low: float, high: float) -> tuple[str, str]:
    theme = page.theme
    if tile.value is None:
        tone = theme.tone(tile.tone)
        share = 0.09 if tile.tone == Tone.NEUTRAL else 0.22 if theme.dark else 0.16
        return mixed(theme.paper, tone, share), mixed(tone, theme.ink, 0.2)
    share = (tile.value - low) / (high - low) if 0 < high - low < float("inf") else 0.5
    fill = mixed(theme.paper, series_colour(0, dark=theme.dark), 0.1 + 0.9 * share)
    return fill, ink_on(fill)
