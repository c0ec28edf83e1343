"""Holding a run in one of its trials, so that what a test does meanwhile cannot come too late."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

from pgworkbench.domain.events import Sample
from tests.support.machine import wait_for


class Gate:
    """The trial with this number measures as ever, but cannot end before the `with` block does."""

    def __init__(self, trial=1):
        self._trial = trial
        self._open = threading.Event()
        self.begun, self.measured = threading.Event(), threading.Event()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._open.set()

    def fitted_to(self, plan):
        numbers = count(1)

        def measure(trial):
            if next(numbers) != self._trial:
                return plan.experiment.measure(trial)
            self.begun.set()
            readings = plan.experiment.measure(trial)
            self.measured.set()
            self._open.wait()
            return readings

        return replace(plan, experiment=replace(plan.experiment, measure=measure))


@contextmanager
def during_trial(bench, plan, trial=1):
    """Start a run, and give its job once that trial is under way. It lasts to the block's end."""

    def begun():
        assert job.running, f"The run ended before trial {trial}: {job.wait().error}"
        return gate.begun.is_set()

    def under_way():
        # A short trial may be through before its first sample.
        return gate.measured.is_set() or any(isinstance(e, Sample) for e in job.pending())

    with Gate(trial) as gate:
        job = bench.experiments.start(gate.fitted_to(plan))
        try:
            wait_for(begun, seconds=200)
            job.pending()  # These samples are from before it.
            wait_for(under_way)
            yield job
        except BaseException:
            job.stop()
            raise
