"""Importing a bundle of a run that the library has in another version."""

from dataclasses import replace
from itertools import count

import pytest
from msgspec import structs

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.records.runs import Status
from pgworkbench.engine.planning.schedule import resumed, schedule
from pgworkbench.formats.bundle import bundle_bytes
from pgworkbench.formats.masking import masked
from tests.support.private_runs import private_run
from tests.support.sample_runs import RATES, sample_run

FINISHED = sample_run()
# The same first two rounds, and others after them.
ELSEWHERE = sample_run(
    {level: [*rates[:2], *(rate + 7 for rate in rates[2:])] for level, rates in RATES.items()},
    uid=FINISHED.header.uid,
)


def cut(run, trials):
    """The run as it was when it was interrupted in the next trial."""
    return replace(
        run,
        header=structs.replace(run.header, status=Status.INTERRUPTED),
        trials=run.trials[:trials],
        series=tuple(series for series in run.series if series.trial <= trials),
    )


@pytest.fixture
def bring(cli, tmp_path):
    numbers = count()

    def bring(*runs):
        paths = [tmp_path / f"{next(numbers)}.pgwb" for _ in runs]
        for path, run in zip(paths, runs, strict=True):
            path.write_bytes(bundle_bytes(run))
        return cli("import", *paths, "--json")

    return bring


def held(bench):
    runs = (bench.runs.get(header.id) for header in bench.runs.list())
    return sorted((run.header.id, run.header.status, len(run.trials)) for run in runs)


def test_the_finished_run_replaces_the_interrupted_one_and_keeps_our_edits(bring, bench):
    assert bring(cut(FINISHED, 3)).err == ""
    bench.runs.store.edit(1, title="Ours", tags=["a"], notes="Mine", starred=True)
    bench.runs.store.save_chart_edits(1, {"tps": {"title": "Ours"}})
    theirs = structs.replace(FINISHED.header, title="Theirs", tags=("b",), notes="Theirs")
    edits = {"tps": {"title": "Theirs"}, "rss": {"title": "Theirs"}}
    answer = bring(replace(FINISHED, header=theirs, chart_edits=edits))
    assert ("newer version" in answer.err, held(bench)) == (True, [(1, "completed", 12)])
    run = bench.runs.get(1)
    ours = structs.replace(FINISHED.header, id=1, title="Ours", tags=("a",), notes="Mine")
    assert run.header == structs.replace(ours, starred=True)
    assert run.chart_edits == edits | {"tps": {"title": "Ours"}}
    assert (run.trials, run.log, run.marks) == (FINISHED.trials, FINISHED.log, FINISHED.marks)
    assert sum(len(s.x) for s in run.series) == sum(len(s.x) for s in FINISHED.series)


def test_the_senders_notes_come_along_where_we_wrote_none(bring, bench):
    bring(cut(FINISHED, 3))
    bring(replace(FINISHED, header=structs.replace(FINISHED.header, title="Done", notes="Read")))
    assert [(header.title, header.notes) for header in bench.runs.list()] == [("Done", "Read")]


def test_finishing_counts_even_without_another_trial(bring, bench):
    bring(cut(FINISHED, 12), FINISHED)
    assert held(bench) == [(1, "completed", 12)]


def test_a_round_that_a_resume_set_aside_is_no_divergence(bring, bench):
    method = FINISHED.spec.method
    _, earlier = resumed(schedule([0, 1], range(6), method), FINISHED.trials[:3], method)
    assert earlier[2].invalid
    bring(cut(FINISHED, 3), replace(FINISHED, trials=(*earlier, *FINISHED.trials[3:])))
    assert held(bench) == [(1, "completed", 12)]


def test_an_older_version_replaces_nothing(bring, bench):
    bring(FINISHED)
    assert "older version" in bring(cut(FINISHED, 3)).err
    assert "already" in bring(FINISHED).err
    assert held(bench) == [(1, "completed", 12)]


def test_a_masked_bundle_is_the_same_run(bring, bench):
    run = private_run()
    bench.runs.store.add(run)
    assert masked(run).spec != run.spec
    assert "already" in bring(masked(run)).err
    assert bench.runs.get(1).spec.servers == run.spec.servers


def test_versions_that_diverged_are_both_kept_and_each_goes_on(bring, bench):
    bring(cut(FINISHED, 6))
    assert "both are kept" in bring(cut(ELSEWHERE, 8)).err
    assert "Run 2 is in the library already" in bring(cut(ELSEWHERE, 8)).err
    assert [run["id"] for run in bring(ELSEWHERE, FINISHED).json] == [2, 1]
    assert [bench.runs.get(n).trials for n in (1, 2)] == [FINISHED.trials, ELSEWHERE.trials]


def test_a_running_run_is_never_touched(bring, bench):
    early = cut(FINISHED, 3)
    with bench.library.owners.holding(early.header.uid):
        (run_id,) = bench.runs.store.add(early)
        bench.runs.store.reopen(run_id, early.trials)
        refused = bring(sample_run(), FINISHED)
        assert (refused.status, "in progress" in refused.err) == (2, True)
        assert bring(cut(FINISHED, 1)).status == 0
        assert held(bench) == [(1, "running", 3)]
    bring(FINISHED)
    assert held(bench) == [(1, "completed", 12)]


def test_a_resume_that_was_planned_before_an_import_loses_no_trial(bring, bench):
    bring(cut(FINISHED, 3))
    planned = bench.runs.get(1)
    bring(FINISHED)
    with pytest.raises(InputError, match="gained trials"):
        bench.runs.store.reopen(1, planned.trials)
    assert held(bench) == [(1, "completed", 12)]
