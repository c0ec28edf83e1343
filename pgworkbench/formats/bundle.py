"""A run in one file, to hand to somebody else. Reading one decodes data and executes nothing."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from pgworkbench import __version__
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.outcome import Outcome
from pgworkbench.domain.records.runs import LogLine, Run, RunHeader, RunSpec, Status, TrialRecord
from pgworkbench.domain.records.series import Mark, Series
from pgworkbench.domain.records.statements import ByStatement
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.formats.consistency import contradictions

# In version 1, every cell of a table is text. Version 3 has the findings by statement.
VERSION = 3
_FORMAT = "pgworkbench bundle"
_MANIFEST, _RUN, _SAMPLES = "manifest.json", "run.json", "samples.f64"
_EDITS, _EXPERIMENT = "chart-edits.json", "experiment.toml"
_MB = 1024**2
MAX_BYTES = 256 * _MB
# Unpacked.
_LIMITS = {
    _MANIFEST: _MB,
    _RUN: 64 * _MB,
    _SAMPLES: 256 * _MB,
    _EDITS: 4 * _MB,
    _EXPERIMENT: 16 * _MB,
}
_MAX_UNPACKED = 320 * _MB
_FLOAT = np.dtype("<f8")
_AGAIN = "Ask for it to be exported again."


class _Manifest(Struct):
    format: str
    version: int
    app_version: str = ""


class _Piece(Struct):
    """Where a series lies in the samples: its x values, then its y values, then the next piece."""

    name: str
    case: int
    trial: int
    points: int


class _Contents(Struct):
    header: RunHeader
    spec: RunSpec
    trials: tuple[TrialRecord, ...]
    series: tuple[_Piece, ...]
    marks: tuple[Mark, ...]
    log: tuple[LogLine, ...]
    unavailable: dict[str, str]
    outcome: Outcome
    by_statement: ByStatement = ByStatement()


def bundle_bytes(run: Run) -> bytes:
    """The run as a bundle. The same run gives the same bytes, whichever library it comes from."""
    contents = _Contents(
        _portable(run.header),
        replace(run.spec, experiment_file=""),
        run.trials,
        tuple(_Piece(s.name, s.case, s.trial, len(s.x)) for s in run.series),
        run.marks,
        run.log,
        dict(run.unavailable),
        run.outcome,
        run.by_statement,
    )
    members = {
        _MANIFEST: msgspec.json.encode(_Manifest(_FORMAT, VERSION, __version__)),
        _RUN: msgspec.json.encode(contents),
        _SAMPLES: b"".join(
            side.astype(_FLOAT).tobytes() for s in run.series for side in (s.x, s.y)
        ),
        _EDITS: msgspec.json.encode(dict(run.chart_edits)),
        _EXPERIMENT: run.spec.experiment_file.encode(),
    }
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in members.items():
            if len(data) > _LIMITS[name]:
                raise InputError("This run is too large for a bundle.", "Export it as CSV or JSON.")
            member = zipfile.ZipInfo(name)
            member.external_attr = 0o644 << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def is_bundle(path: Path) -> bool:
    """Whether the file is meant as a bundle.

    Only its name and its first bytes count, so that a damaged one is still refused as a bundle.
    """
    if path.suffix.lower() == ".pgwb":
        return True
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(30 + len(_MANIFEST))
    except OSError:
        return False
    return head.startswith(b"PK\x03\x04") and head.endswith(_MANIFEST.encode())


def read_bundle(path: Path) -> Run:
    """The run in a bundle file. It has the id 0 until a library gives it one."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file.", "Name the bundle itself.")
        _check_size(path.name, path.stat().st_size, MAX_BYTES)
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check its path.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            _check_members(archive, path.name)
            _check_version(archive, path.name)
            run = _decode(archive)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is damaged: {error}.", _AGAIN) from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, ValueError, RuntimeError):
        raise InputError(f"{path.name} is cut short, damaged or not a bundle.", _AGAIN) from None
    if fault := next(contradictions(run), None):
        raise InputError(f"{path.name} contradicts itself: {fault}.", _AGAIN)
    return run


def _portable(header: RunHeader) -> RunHeader:
    """The header for a copy of the run: no id, and interrupted if it was still running."""
    status = Status.INTERRUPTED if header.status is Status.RUNNING else header.status
    return replace(header, id=0, status=status)


def _check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        has, most = (format_value(amount, Unit.BYTES) for amount in (size, limit))
        raise InputError(
            f"{what} has {has}, and the limit is {most}.", "Check that it is the right file."
        )


def _check_members(archive: zipfile.ZipFile, name: str) -> None:
    members = archive.infolist()
    for member in members:
        # A Windows path knows both separators, and drives.
        path = PureWindowsPath(member.filename)
        if path.anchor or ".." in path.parts or (member.external_attr >> 16) & 0o170000 == 0o120000:
            raise InputError(
                f"{name} holds a path that points outside it.", "Do not trust this file."
            )
        # Other methods unpack without a bound, whatever size is declared.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile
        limit = _LIMITS.get(member.filename, _MAX_UNPACKED)
        _check_size(f"Unpacked, a part of {name}", member.file_size, limit)
    _check_size(f"Unpacked, {name}", sum(member.file_size for member in members), _MAX_UNPACKED)


def _check_version(archive: zipfile.ZipFile, name: str) -> None:
    manifest = msgspec.json.decode(_member(archive, _MANIFEST), type=_Manifest)
    if manifest.format != _FORMAT or manifest.version < 1:
        raise zipfile.BadZipFile
    if manifest.version > VERSION:
        raise InputError(
            f"{name} is in a newer format ({manifest.version}) than this version reads.",
            "Update pgworkbench.",
        )


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(_LIMITS[name] + 1)


def _decode(archive: zipfile.ZipFile) -> Run:
    contents = msgspec.json.decode(_member(archive, _RUN), type=_Contents)
    return Run(
        header=_portable(contents.header),
        spec=replace(contents.spec, experiment_file=_member(archive, _EXPERIMENT).decode()),
        trials=contents.trials,
        series=tuple(_series(contents.series, _member(archive, _SAMPLES))),
        marks=contents.marks,
        log=contents.log,
        unavailable=contents.unavailable,
        outcome=contents.outcome,
        by_statement=contents.by_statement,
        chart_edits=msgspec.json.decode(_member(archive, _EDITS), type=dict[str, dict[str, Any]]),
    )


def _series(pieces: tuple[_Piece, ...], data: bytes) -> Iterator[Series]:
    samples, start = np.frombuffer(data, _FLOAT), 0
    if any(p.points < 0 for p in pieces) or 2 * sum(p.points for p in pieces) != len(samples):
        raise msgspec.DecodeError("its samples do not match their index")
    for piece in pieces:
        x, y = samples[start : start + 2 * piece.points].reshape(2, piece.points)
        start += 2 * piece.points
        yield Series(piece.name, piece.case, piece.trial, x, y)
