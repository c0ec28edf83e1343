"""The search for the first release that changed: a pure function of the trials so far."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from statistics import fmean

from pgworkbench.analysis.statistics.estimates import by_round, reading, valid_trials
from pgworkbench.analysis.statistics.intervals import half_width, paired_ratio, verdict
from pgworkbench.domain.experiment.strategy import SearchSpace, SoFar
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Verdict
from pgworkbench.domain.records.runs import SERVER, Run, TrialRecord
from pgworkbench.domain.records.stages import Candidate, Stage, StagePurpose
from pgworkbench.search.grid import Grid

Others = tuple[tuple[str, object], ...]


@dataclass(frozen=True)
class Gauge:
    """What is compared between releases, and in how many rounds.

    It is `metric`, or with `finding` any property of a trial that is either equal or not.
    """

    metric: Metric
    rounds: int
    most_rounds: int
    finding: Callable[[TrialRecord], Hashable] | None = None

    @property
    def timed(self) -> bool:
        return not (self.finding or self.metric.exact)


@dataclass(frozen=True)
class Position:
    """The state of the search: the change lies after `low` and no later than `high`.

    `wanted` are the releases to measure next.
    """

    low: str
    high: str
    wanted: tuple[str, ...] = ()
    # Whether the two ends differ; None where that could not be told.
    differ: bool | None = True
    # A release between the two that could not be put on either side.
    undecided: str = ""


@dataclass(frozen=True)
class Bisection:
    """Implements `Strategy`. `releases` gives those that have a build, and may need the network."""

    gauge: Gauge
    releases: Callable[[], Sequence[str]]

    @property
    def rounds(self) -> int:
        return self.gauge.rounds if self.gauge.timed else 1

    def bounds(self) -> SearchSpace:
        return SearchSpace(picks_releases=True)

    def next(self, so_far: SoFar) -> Stage | None:
        if ends := Grid(self.rounds).next(so_far):
            return ends
        run = so_far.run()
        if not (wanted := self.position(run).wanted):
            return None
        return Stage(
            purpose=StagePurpose.CONFIRM,
            candidates=tuple(Candidate(server=release) for release in wanted),
            rounds=self.rounds,
            first_round=max(trial.round for trial in run.trials) + 1,
        )

    def position(self, run: Run) -> Position:
        return locate(run, self.gauge, lambda: between(run, self.releases()))


def between(run: Run, releases: Sequence[str]) -> list[str]:
    good, bad = (numbers(server.version) for server in run.spec.servers[:2])
    inside = [r for r in releases if min(good, bad) < numbers(r) < max(good, bad)]
    return sorted(inside, key=numbers, reverse=good > bad)


def locate(run: Run, gauge: Gauge, between: Callable[[], Sequence[str]]) -> Position:
    """Narrow down the release that changed, as far as the run's trials allow.

    `between` gives the releases from the run's first server to its second, both left out.
    """
    good, bad = (server.name for server in run.spec.servers[:2])
    families = list(dict.fromkeys(map(_others, run.spec.cases)))
    ends = {others: _ends_differ(run, gauge, others, len(families)) for others in families}
    others = next((others for others, differ in ends.items() if differ), None)
    if others is None:
        open_ = gauge.timed and None in ends.values()
        more = open_ and _rounds_on(run, bad) < gauge.most_rounds
        differ = None if None in ends.values() else False
        return Position(good, bad, (good, bad) if more else (), differ)
    line = [good, *between(), bad]
    while len(line) > 2:
        half = len(line) // 2
        changed = _changed(run, gauge, others, line[half])
        if changed is None:
            more = _rounds_on(run, line[half]) < (gauge.most_rounds if gauge.timed else 1)
            wanted = (good, line[half], bad) if gauge.timed else (line[half],)
            return Position(line[0], line[-1], wanted if more else (), undecided=line[half])
        line = line[: half + 1] if changed else line[half:]
    return Position(line[0], line[-1])


def numbers(version: str) -> tuple[int, ...]:
    """The numeric parts of a version: `(15, 6)` for "15.6"."""
    return tuple(int(part) for part in version.split(".") if part.isdecimal())


def adjacent(one: str, other: str) -> bool:
    """Whether PostgreSQL had no release in between, other than later minors of the older major."""
    (major, minor), (next_major, next_minor) = sorted(map(numbers, (one, other)))
    return (next_major, next_minor) in ((major, minor + 1), (major + 1, 0))


def _others(levels: dict[str, int | float | str]) -> Others:
    return tuple(item for item in levels.items() if item[0] != SERVER)


def _trials(run: Run, others: Others, server: str) -> list[TrialRecord]:
    cases = [i for i, c in enumerate(run.spec.cases) if (c[SERVER], _others(c)) == (server, others)]
    return [trial for case in cases for trial in valid_trials(run, case)]


def _rounds_on(run: Run, server: str) -> int:
    return len({t.round for t in run.trials if run.spec.cases[t.case][SERVER] == server})


def _by_round(run: Run, gauge: Gauge, others: Others, *servers: str) -> dict[int, list[float]]:
    """The rounds in which each of the servers has a positive reading."""
    found = [by_round(_trials(run, others, server), gauge.metric) for server in servers]
    return {n: [each[n] for each in found] for n in found[0] if all(n in each for each in found)}


def _looks(gauge: Gauge) -> int:
    """How many batches of rounds a step may take. Each is one more chance of a false finding."""
    return math.ceil(gauge.most_rounds / gauge.rounds)


def _ends_differ(run: Run, gauge: Gauge, others: Others, families: int) -> bool | None:
    good, bad = (server.name for server in run.spec.servers[:2])
    if not gauge.timed:
        return _unequal(run, gauge, others, bad)
    # Rounds from the search itself must not reopen the question that started it.
    later = [t.round for t in run.trials if run.spec.cases[t.case][SERVER] not in (good, bad)]
    rounds = _by_round(run, gauge, others, good, bad)
    pairs = [(a, b) for n, (a, b) in rounds.items() if n < min(later, default=math.inf)]
    if not pairs:
        return None
    ratio = paired_ratio(pairs, families * _looks(gauge))
    judged = verdict(ratio.low, ratio.high, Better.HIGHER, run.spec.method.margin)
    return None if judged is Verdict.INCONCLUSIVE else judged is not Verdict.EQUIVALENT


def _changed(run: Run, gauge: Gauge, others: Others, release: str) -> bool | None:
    """Whether the release has the change; None if that cannot be told.

    A timed release goes with the end that it is provably nearer to.
    """
    if not gauge.timed:
        return _unequal(run, gauge, others, release)
    good, bad = (server.name for server in run.spec.servers[:2])
    rounds = _by_round(run, gauge, others, good, release, bad).values()
    offsets = [math.log(middle / math.sqrt(a * b)) for a, middle, b in rounds]
    half = half_width(offsets, _looks(gauge))
    if half is None or abs(fmean(offsets)) <= half:
        return None
    return (fmean(offsets) > 0) == (fmean(math.log(b / a) for a, _, b in rounds) > 0)


def _unequal(run: Run, gauge: Gauge, others: Others, release: str) -> bool | None:
    sides = [_trials(run, others, name) for name in (run.spec.servers[0].name, release)]
    if not all(sides):
        return None
    if gauge.finding:
        before, after = (gauge.finding(side[-1]) for side in sides)
        return None if before is None or after is None else before != after
    old, new = (reading(side[-1], gauge.metric) for side in sides)
    if old is None or new is None:
        return None
    return abs(new - old) > run.spec.method.margin * abs(old)
