"""One column of a table, packed so that millions of cells take no more room than their file."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, chain, compress, islice

import numpy as np
from numpy.typing import NDArray

from pgworkbench.domain.records.series import Floats
from pgworkbench.formats.imports.csv_numbers import (
    LARGEST,
    UNITS,
    is_missing,
    is_number,
    marks_of,
    plain,
    split_unit,
)

Integers = NDArray[np.int64]
RowMask = NDArray[np.bool_]
_SAMPLE_CELLS = 200
_ONES = str.maketrans("23456789", "11111111")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_WORD = re.compile(r"[^\W\d_]{2,}")


@dataclass(frozen=True, eq=False)
class CsvColumn:
    """A column of a table. Each of `blocks` holds some cells, one per line."""

    name: str
    blocks: Sequence[str]

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(block.split("\n") for block in self.blocks)

    def cell(self, row: int) -> str:
        return next(islice(self, row, None))

    def first(self, wanted: Callable[[str], object]) -> int | None:
        """The first row whose cell is `wanted`."""
        return next((row for row, cell in enumerate(self) if wanted(cell)), None)

    @cached_property
    def sample(self) -> list[str]:
        """The first cells that hold a value."""
        return list(islice((cell for cell in self if not is_missing(cell)), _SAMPLE_CELLS))

    @cached_property
    def is_numeric(self) -> bool:
        return 2 * sum(map(is_number, self.sample)) >= len(self.sample) > 0

    @cached_property
    def has_gaps(self) -> bool:
        return any("\n\n" in f"\n{block}\n" for block in self.blocks)

    @cached_property
    def shapes(self) -> frozenset[str]:
        """The cells with a 1 for each digit but 0. They are few, and can be judged one by one."""
        return frozenset(chain.from_iterable(map(_shapes, self.blocks)))

    @cached_property
    def units(self) -> list[str]:
        """The units that follow the numbers, the smallest first."""
        found = (split_unit(shape, mark) for shape in self.shapes for mark in ".,")
        names = {each[1] for each in found if each and each[1]}
        return sorted(names, key=lambda name: (UNITS[name].size, name))

    @cached_property
    def proven_marks(self) -> set[str]:
        """The decimal marks that are certain: some cell is a number only with that mark."""
        return {marks[0] for marks in map(marks_of, self.shapes) if len(marks) == 1}

    def first_like(self, wanted: Callable[[str], object]) -> int | None:
        """The first row whose cell has a `wanted` shape."""
        shapes = set(filter(wanted, self.shapes))
        return self.first(lambda cell: cell.translate(_ONES) in shapes) if shapes else None

    def numbers(self, decimal: str = "", unit: str = "") -> Floats:
        """The values in `unit`, or else in the smallest unit that a cell has.

        A cell with no such value gives NaN.
        """
        decimal = decimal or max(self.proven_marks, default=".")
        forms = {shape: self._form(shape, decimal, unit) for shape in self.shapes}
        unread = {plain(shape, decimal): "nan" for shape in forms if is_missing(shape)}
        bare = all(form == (None, 1) or is_missing(shape) for shape, form in forms.items())
        parts = []
        for block in self.blocks:
            cells = plain(block, decimal).split("\n")
            if bare:
                texts = [unread.get(cell, cell) for cell in cells] if unread else cells
                parts.append(np.fromiter(map(float, texts), float, len(cells)))
            else:
                pairs = zip(cells, map(forms.__getitem__, _shapes(block)), strict=True)
                found = [float(cell[: f[0]]) * f[1] if f else np.nan for cell, f in pairs]
                parts.append(np.array(found))
        values = np.concatenate(parts)
        values[np.abs(values) >= LARGEST] = np.nan
        return values

    def with_shapes(self) -> Iterator[tuple[str, str]]:
        return zip(self, chain.from_iterable(map(_shapes, self.blocks)), strict=True)

    def keys(self) -> Integers:
        """A number for each row, which is the same where the cells mean the same."""
        if self.is_numeric:
            return np.fromiter(map(hash, self), np.int64)
        parts = []
        for block in self.blocks:
            cells = block.split("\n")
            keys = {cell: hash(label_key(cell)) for cell in set(cells)}
            parts.append(np.fromiter(map(keys.__getitem__, cells), np.int64))
        return np.concatenate(parts)

    def filled_down(self) -> "CsvColumn":
        """The column with each empty cell filled from the one above."""
        if not self.has_gaps:
            return self
        return self._repacked(accumulate(self, lambda above, cell: cell or above))

    def only(self, kept: RowMask) -> "CsvColumn":
        return self._repacked(compress(self, kept))

    def _repacked(self, cells: Iterable[str]) -> "CsvColumn":
        rest = iter(cells)
        blocks = iter(lambda: list(islice(rest, 10_000)), [])
        return replace(self, blocks=["\n".join(block) for block in blocks])

    def _form(self, shape: str, decimal: str, unit: str) -> tuple[int | None, float] | None:
        """Where the number ends in a cell of this shape, and what it is multiplied by."""
        if not (found := split_unit(shape, decimal)):
            return None
        number, own = found
        if not own:
            # Beside 5 ms and 2 s, only the heading can say what a bare 7 is.
            return (None, 1) if unit or len(self.units) < 2 or number == "0" else None
        given, wanted = UNITS[own], UNITS[unit or self.units[0]]
        end = len(plain(number, decimal))
        return (end, given.size / wanted.size) if given.of == wanted.of else None


def label(cell: str) -> str:
    """The text in one Unicode form, with plain spaces and nothing invisible."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).split())


def label_key(cell: str) -> str:
    """The key by which labels are compared.

    `BTree` and `btree` are one label, but the options `-S` and `-s` are two.
    """
    return _WORD.sub(lambda word: word[0].casefold(), label(cell))


def first_rows(keys: Iterable[Integers], count: int) -> Integers:
    """For each row, the first row that agrees with it in all of the keys."""
    joined = np.zeros(count, np.int64)
    for each in keys:
        joined *= 1_000_003
        joined += each
    if not joined.any():
        return joined
    distinct, firsts = np.unique(joined, return_index=True)
    return firsts[np.searchsorted(distinct, joined)]


def _shapes(block: str) -> list[str]:
    return block.translate(_ONES).split("\n")
