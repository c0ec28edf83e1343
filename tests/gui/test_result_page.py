from dataclasses import replace

from msgspec import structs

from pgworkbench.analysis.report.outcome import plain_outcome
from pgworkbench.domain.records.outcome import Notice
from pgworkbench.gui.kit.feedback import Badge
from pgworkbench.gui.runs.result import Result, ResultView
from tests.support.sample_runs import sample_run


def test_a_stored_caveat_leads_the_page_and_has_a_badge(qtbot, context, bench, wait):
    run = sample_run()
    aborted = structs.replace(run.trials[-1], invalid=Notice("aborted", "pgbench aborted."))
    run = replace(run, trials=(*run.trials[:-1], aborted))
    (run_id,) = bench.runs.store.add(replace(run, outcome=plain_outcome(run)))
    qtbot.addWidget(view := ResultView(context, Result.load(bench, run_id)))
    wait(lambda: view.complete)
    assert view.answer.text().startswith('1 of 6 trials of "synchronous_commit off" was invalid.')
    badges = [badge.text() for badge in view.findChildren(Badge)]
    assert badges[:2] == ["invalid trials", "11 valid trials"]
