import io
import json
import zipfile
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import Status
from pgworkbench.formats import bundle
from pgworkbench.formats.bundle import bundle_bytes, is_bundle, read_bundle
from tests.support.private_runs import private_run

RUN = private_run()
WHOLE = bundle_bytes(RUN)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.pgwb"


def member(name):
    with zipfile.ZipFile(io.BytesIO(WHOLE)) as archive:
        return archive.read(name)


def repacked(path, changes):
    with (
        zipfile.ZipFile(io.BytesIO(WHOLE)) as old,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name, data in ({n: old.read(n) for n in old.namelist()} | changes).items():
            if data is not None:
                new.writestr(name, data)
    return path


def test_a_run_comes_back_whole(path):
    path.write_bytes(WHOLE)
    run = read_bundle(path)
    assert replace(run, series=()) == replace(RUN, series=())
    for got, given_ in zip(run.series, RUN.series, strict=True):
        assert (got.name, got.case, got.trial) == (given_.name, given_.case, given_.trial)
        assert (got.x.tolist(), got.y.tolist()) == (given_.x.tolist(), given_.y.tolist())
    assert member("experiment.toml").decode() == RUN.spec.experiment_file


def test_a_run_in_progress_arrives_as_interrupted(path):
    path.write_bytes(bundle_bytes(private_run(status=Status.RUNNING)))
    assert read_bundle(path).header.status is Status.INTERRUPTED


def test_a_bundle_is_known_by_its_name_or_its_content(tmp_path):
    (tmp_path / "download").write_bytes(WHOLE)
    (tmp_path / "notes.txt").write_text("tps = 1")
    found = [
        is_bundle(tmp_path / name) for name in ("download", "a.PGWB", "notes.txt", "none", ".")
    ]
    assert found == [True, True, False, False, False]


@given(st.integers(0, len(WHOLE) - 1))
def test_one_that_is_cut_short_is_refused(path, length):
    path.write_bytes(WHOLE[:length])
    with pytest.raises(InputError, match="cut short"):
        read_bundle(path)


@given(
    st.integers(0, len(WHOLE) - 1) | st.integers(len(WHOLE) - 330, len(WHOLE) - 1),
    st.integers(0, 255),
)
def test_a_changed_byte_is_refused_or_changes_nothing(path, place, byte):
    path.write_bytes(WHOLE)
    intact = bundle_bytes(read_bundle(path))
    path.write_bytes(WHOLE[:place] + bytes([byte]) + WHOLE[place + 1 :])
    try:
        run = read_bundle(path)
    except InputError:
        return
    assert bundle_bytes(run) == intact


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        (
            {"manifest.json": '{"format": "pgworkbench bundle", "version": 4}', "run.json": None},
            "newer",
        ),
        ({"manifest.json": None}, "not a bundle"),
        ({"../evil": ""}, "outside"),
        ({"/etc/evil": ""}, "outside"),
        ({"a\\..\\..\\evil": ""}, "outside"),
        ({"C:evil": ""}, "outside"),
        ({"chart-edits.json": " " * 5_000_000}, "Unpacked.*limit is 4 MB"),
        ({"chart-edits.json": '{"a": {"b": ' + "[" * 100_000}, "damaged"),
        ({"samples.f64": b"12345678"}, "samples do not match"),
        ({"run.json": "{}"}, "damaged"),
    ],
)
def test_bad_contents_are_refused(path, changes, says):
    with pytest.raises(InputError, match=says):
        read_bundle(repacked(path, changes))
    assert [file.name for file in path.parent.iterdir()] == [path.name]


def test_a_file_past_the_limit_is_refused_unread(path):
    with path.open("wb") as file:
        file.truncate(bundle.MAX_BYTES + 1024**2)
    with pytest.raises(InputError, match="limit is 256 MB"):
        read_bundle(path)


@pytest.mark.parametrize(
    ("where", "value"),
    [
        (("trials", 0, "case"), 2),
        (("trials", 0, "case"), -1),
        (("trials", 0, "index"), 1),
        (("series", 0, "case"), 9),
        (("series", 0, "trial"), 2**63),
        (("outcome", "comparisons", 0, "baseline"), 5),
        (("outcome", "comparisons", 0, "metric"), "other"),
        (("outcome", "charts", 0, "series", 0, "values"), [1]),
        (("spec", "axes"), []),
        (("spec", "cases", 0, "synchronous_commit"), "maybe"),
        (("spec", "method", "primary"), "other"),
        (("header", "uid"), "../x"),
        (("header", "started"), "0001-01-01T00:00:00+05:00"),
    ],
)
def test_parts_that_disagree_are_refused(path, where, value):
    contents = place = json.loads(member("run.json"))
    for key in where[:-1]:
        place = place[key]
    place[where[-1]] = value
    with pytest.raises(InputError, match="contradicts itself"):
        read_bundle(repacked(path, {"run.json": json.dumps(contents)}))
