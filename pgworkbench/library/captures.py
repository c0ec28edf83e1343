"""A workload's private file, which holds its captured calls with their values.

It is a zip archive of MessagePack documents: `calls/N` and `samples/N` for each block, and `index`.
"""

import math
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate, chain
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import Any

import msgspec

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.workload.capture import CapturedCall
from pgworkbench.sql.logged_values import CUT_MARK, logged_values

# A row is a list, since a log has millions and later lines add to them. These are its places.
CallRow = list[Any]
AT, SESSION, STATEMENT, FLAGS, TEXT, PARAMETERS, MILLISECONDS = range(7)
# Its flags.
EXTENDED, PREPARED, JOINED = 1, 2, 4
# A call's number, its place in its statement's sample, and its row.
SampleRow = tuple[int, int, CallRow]
_VERSION = 1


class CaptureIndex(msgspec.Struct, kw_only=True):
    """What is known of the calls once all have been read. Calls are numbered from 0."""

    version: int = _VERSION
    # For each block, when its earliest call began.
    starts: list[float] = []
    # For each call that failed, the seconds until it did.
    failed: dict[int, float] = {}
    # For each session: its lane, and its last call.
    lanes: list[int] = []
    last_calls: list[int] = []
    # The first calls of the sessions that were in a transaction when the capture began.
    lacking_begin: list[int] = []
    # The length in bytes from which a value that ends in the cut mark was cut; 0 if none was.
    cut_length: int = 0


class CaptureWriter:
    """Writes a capture a block at a time. Call `finish`, or else `close`."""

    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        self._archive, self._starts = zipfile.ZipFile(path, "w"), list[float]()

    def add(self, rows: Sequence[CallRow], samples: Sequence[SampleRow]) -> None:
        number = len(self._starts)
        self._starts.append(min(map(itemgetter(AT), rows)))
        self._archive.writestr(f"calls/{number}", msgspec.msgpack.encode(rows))
        self._archive.writestr(f"samples/{number}", msgspec.msgpack.encode(samples))

    def finish(self, index: CaptureIndex) -> None:
        index.starts = self._starts
        self._archive.writestr("index", msgspec.msgpack.encode(index))
        self.close()

    def close(self) -> None:
        self._archive.close()


class CaptureFile:
    """Reads a capture. Implements `Capture`."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self._name = path, name
        self._drawn: dict[int, list[CapturedCall]] = {}

    def samples(self, statement: int) -> Sequence[CapturedCall]:
        if statement not in self._drawn:
            calls = list(filter(None, map(_sampled, self._sample_rows.get(statement, ()))))
            whole = [call for call in calls if not self._has_cut_value(call)]
            # So that the first few are a sample too.
            Random(statement).shuffle(found := whole or calls)
            self._drawn[statement] = found
        return self._drawn[statement]

    def blocks(self) -> Iterator[tuple[float, Sequence[CapturedCall]]]:
        index, number = self._index, 0
        failed, lacking_begin = index.failed, set(index.lacking_begin)
        began = min(index.starts, default=0)
        later = [*reversed(list(accumulate(reversed(index.starts[1:]), min))), math.inf]
        for block, rows in enumerate(self._blocks_of("calls")):
            calls = []
            for at, session, statement, flags, text, listed, _ in rows:
                calls.append(
                    CapturedCall(
                        text,
                        (logged_values(listed) or ()) if flags & EXTENDED else None,
                        bool(flags & PREPARED),
                        statement,
                        at - began,
                        index.lanes[session],
                        bool(flags & JOINED),
                        failed.get(number),
                        number in lacking_begin,
                        number == index.last_calls[session],
                    )
                )
                number += 1
            yield later[block] - began, calls

    @cached_property
    def _index(self) -> CaptureIndex:
        with self._opened() as archive:
            index = msgspec.msgpack.decode(archive.read("index"), type=CaptureIndex)
        if index.version > _VERSION:
            message = f'The values of "{self._name}" are from a newer pgworkbench.'
            raise InputError(message, "Update pgworkbench.")
        return index

    @cached_property
    def _sample_rows(self) -> dict[int, list[CallRow]]:
        failed, places = self._index.failed, defaultdict[int, dict[int, CallRow]](dict)
        for number, place, row in chain.from_iterable(self._blocks_of("samples")):
            if number not in failed:
                places[row[STATEMENT]][place] = row
        return {statement: list(rows.values()) for statement, rows in places.items()}

    def _has_cut_value(self, call: CapturedCall) -> bool:
        least = self._index.cut_length
        values = filter(None, call.parameters or ()) if least else ()
        return any(each.endswith(CUT_MARK) and len(each.encode()) >= least for each in values)

    def _blocks_of(self, folder: str) -> Iterator[Any]:
        with self._opened() as archive:
            for block in range(len(self._index.starts)):
                yield msgspec.msgpack.decode(archive.read(f"{folder}/{block}"))

    @contextmanager
    def _opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                yield archive
        except FileNotFoundError:
            raise values_are_gone(self._name) from None
        except (OSError, KeyError, zipfile.BadZipFile, msgspec.DecodeError):
            raise InputError(
                f'The captured values of "{self._name}" cannot be read from {self.path}.',
                "Remove the workload, and import it again.",
            ) from None


def values_are_gone(name: str) -> InputError:
    return InputError(
        f'The captured values of the workload "{name}" are not on this machine. No run, bundle or '
        "backup holds them, and they go when their workload is removed.",
        "Import the workload again, and start a new run with it.",
    )


def _sampled(row: CallRow) -> CapturedCall | None:
    values = logged_values(row[PARAMETERS]) if row[FLAGS] & EXTENDED else None
    if row[FLAGS] & EXTENDED and values is None:
        return None
    is_prepared = bool(row[FLAGS] & PREPARED)
    return CapturedCall(row[TEXT], values, is_prepared, row[STATEMENT], ms=row[MILLISECONDS])
