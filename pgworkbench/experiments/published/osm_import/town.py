"""A small town in OpenStreetMap's XML, made up, so that an import needs no download."""

from collections.abc import Iterator
from functools import lru_cache

_STEP = 0.0005


@lru_cache(maxsize=1)
def town(blocks: int) -> str:
    """A square of `blocks` by `blocks`, each with a house, and streets and parks between them."""
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<osm version="0.6" generator="pgworkbench">',
    ]
    return "\n".join([*lines, *_nodes(blocks), *_ways(blocks), *_parks(blocks), "</osm>\n"])


def _tags(**tags: object) -> str:
    return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())


def _nodes(blocks: int) -> Iterator[str]:
    side = 2 * blocks
    for number in range(side * side):
        row, column = divmod(number, side)
        tags = ""
        if number % 20 == 0:
            tags = _tags(amenity="cafe", name=f"Cafe {number}", wheelchair="yes")
        place = f'lat="{64 + row * _STEP:.4f}" lon="{-22 + column * _STEP:.4f}"'
        yield f'<node id="{number + 1}" {place}>{tags}</node>'


def _ways(blocks: int) -> Iterator[str]:
    side = 2 * blocks
    corners = (2 * (row * side + column) + 1 for row in range(blocks) for column in range(blocks))
    ways: list[tuple[tuple[int, ...], str]] = [
        ((c, c + 1, c + side + 1, c + side, c), _tags(building="house", roof="tiles", levels=c % 5))
        for c in corners
    ]
    ways += [
        (
            tuple(range(row * side + 1, (row + 1) * side + 1)),
            _tags(highway="primary", name=f"Street {row}"),
        )
        for row in range(0, side, 2)
    ]
    for number, (nodes, tags) in enumerate(ways, 1):
        references = "".join(f'<nd ref="{node}"/>' for node in nodes)
        yield f'<way id="{number}">{references}{tags}</way>'


def _parks(blocks: int) -> Iterator[str]:
    """The parks as relations, each of two areas, which only --multi-geometry keeps as one row."""
    for number in range(1, blocks + 1):
        ways = (number, number + blocks)
        members = "".join(f'<member type="way" ref="{way}" role="outer"/>' for way in ways)
        yield (
            "<relation "
            f'id="{number}">{members}{_tags(type="multipolygon", leisure="park")}</relation>'
        )
