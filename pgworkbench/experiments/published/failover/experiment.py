"""How long are we down, and what do we lose?"""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec

from pgworkbench.analysis.report.charting import tile_chart
from pgworkbench.analysis.statistics.estimates import note, spelt, value
from pgworkbench.domain.errors import InvalidTrial
from pgworkbench.domain.experiment import controls, needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.declaration import Cost, Described, Experiment, Readings
from pgworkbench.domain.experiment.kinds import Choice, Count, Flag, Number, Seconds
from pgworkbench.domain.experiment.needs import Finding, ServerFacts, Severity
from pgworkbench.domain.experiment.params import CaseSpec, Param, Values
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Tile, Tone
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.tables import Table
from pgworkbench.domain.units import Unit
from pgworkbench.experiments.published.failover.layout import Layout, Member
from pgworkbench.experiments.shared.headlines import on_server

if TYPE_CHECKING:
    from pgworkbench.experiments.published.failover.cluster import LocalCluster

ETCD = Param("etcd_members", "etcd members", Count(1, 5), default=3, help="Use 1, 2, 3 or 5.")
PLACEMENT = Param(
    "placement",
    "Placement",
    Choice(
        ("one-site", "biased", "third-site"),
        {
            "one-site": "everything in one site",
            "biased": "two sites, with most etcd members in the leader's site",
            "third-site": "two sites, and a tie-breaking etcd member in a third",
        },
    ),
    default=lambda values: "third-site" if values[ETCD] >= 3 else "biased",
)
FAULT = Param(
    "fault",
    "Fault",
    Choice(
        ("leader", "etcd-member", "leader-site", "partition", "switchover"),
        {
            "leader": "kill Patroni and PostgreSQL on the leader",
            "etcd-member": "kill one member of etcd",
            "leader-site": "kill everything in the leader's site",
            "partition": "cut the link between the two sites",
            "switchover": "ask Patroni to change the leader",
        },
    ),
    default="leader",
)
SYNCHRONOUS = Param("synchronous", "Synchronous replication", Flag(), default=False)
TTL = Param(
    "ttl",
    "Patroni's ttl",
    Seconds(1, 600),
    default=30,
    quick=20,
    help="The leader key expires after this time. Patroni raises a lower value to 20 s.",
)
DATABASES = Param("members", "PostgreSQL nodes", Count(2, 5), default=3, advanced=True)
BOOTSTRAP = Param(
    "bootstrap",
    "etcd bootstrap",
    Choice(
        ("static", "discovery"),
        {"static": "a fixed list of members", "discovery": "a discovery service, run locally"},
    ),
    default="static",
    advanced=True,
)
RATE = Param("rate", "Inserts per second", Number(50, 10_000), default=200.0, advanced=True)

DOWNTIME = Metric("downtime_seconds", "Time without writes", Unit.SECONDS, Better.LOWER)
LOST = Metric("lost_commits", "Acknowledged commits lost", Unit.COUNT, Better.LOWER, exact=True)
RECOVERED = Metric("recovered", "Writes came back", Unit.PLAIN, Better.HIGHER, exact=True)

HOME, OTHER, THIRD = "site A", "site B", "site C"
STEADY_SECONDS, LEAST_TTL = 3, 20
EVENTS = {
    "leader": "the leader was killed",
    "etcd-member": "one member of etcd was killed",
    "leader-site": "the leader's site failed",
    "partition": "the link between the sites was cut",
    "switchover": "a switchover",
}
TONES = {"primary": Tone.GOOD, "healthy": Tone.GOOD, "down": Tone.BAD, "no quorum": Tone.WARN}


def layout(values: Values) -> Layout:
    count, away = values[ETCD], HOME if values[PLACEMENT] == "one-site" else OTHER
    third = [THIRD] if values[PLACEMENT] == "third-site" else []
    at_home = count // 2 if third else count // 2 + 1
    return Layout(
        database_sites=(HOME, *[away] * (values[DATABASES] - 1)),
        etcd_sites=(*[HOME] * at_home, *[away] * (count - at_home - len(third)), *third),
        synchronous=values[SYNCHRONOUS],
        ttl=max(values[TTL], LEAST_TTL),
        discovery=values[BOOTSTRAP] == "discovery",
        link=(HOME, OTHER) if values[FAULT] == "partition" else None,
    )


def inject(cluster: "LocalCluster", values: Values) -> None:
    at_home = [name for name, site in layout(values).sites.items() if site == HOME]
    match values[FAULT]:
        case "partition":
            cluster.cut_link()
        case "switchover":
            cluster.switch_over()
        case fault:
            cluster.kill(
                {"leader": ["db1"], "etcd-member": ["etcd1"], "leader-site": at_home}[fault]
            )


def watch(
    trial: Trial, cluster: "LocalCluster", enough: Callable[[int, list[Member]], bool]
) -> tuple[bool, list[Member]]:
    """Show the members each second until `enough`; return whether writes go on, and the members.

    `enough` is given the seconds for which writes have been steady, and the members.
    """
    steady = 0
    while True:
        commits, members = cluster.watch()
        steady = steady + 1 if commits else 0
        trial.live.show(
            Table.keyed(
                "Members",
                ("Member", "Site", "State"),
                ((m.name, (m.name, m.site, m.state)) for m in members),
            )
        )
        if enough(steady, members):
            return steady > 0, members


def measure(trial: Trial) -> Readings:
    # Only now, since the gallery loads every experiment when the app starts.
    from pgworkbench.experiments.published.failover.cluster import LocalCluster

    with ExitStack() as stack:
        return measure_fault(trial, LocalCluster(trial, layout(trial.case.values), stack))


def measure_fault(trial: Trial, cluster: "LocalCluster") -> Readings:
    values, ttl = trial.case.values, layout(trial.case.values).ttl
    if ttl > trial[TTL]:
        trial.warn("ttl-raised", f"Patroni accepts no ttl under {ttl} s, so {ttl} s was used.")
    cluster.start_writing(trial[RATE], cost(trial.case).trial_seconds)
    began = time.time()
    writing, before = watch(
        trial, cluster, lambda steady, _: steady > STEADY_SECONDS or time.time() > began + ttl
    )
    if not writing:
        raise InvalidTrial("mechanism", "No write succeeded even before the fault.")
    trial.live.mark(EVENTS[trial[FAULT]])
    struck = time.time()
    inject(cluster, values)

    def is_over(steady: int, members: list[Member]) -> bool:
        # An old leader may go on writing until it notices, so its writes prove nothing before ttl.
        waited, primaries = time.time() - struck, [m.name for m in members if m.state == "primary"]
        final = primaries not in ([], ["db1"]) or waited > ttl + STEADY_SECONDS
        return (steady >= STEADY_SECONDS and final) or waited > 2 * ttl + 10

    recovered, after = watch(trial, cluster, is_over)
    trial.note("members", {"before": before, "after": after})
    writes = cluster.finish_writing()
    gaps = [later - earlier for earlier, later in pairwise(writes.times) if later > struck]
    return {
        DOWNTIME: max(gaps) if recovered and gaps else None,
        LOST: writes.lost,
        RECOVERED: recovered,
    }


def why_not(members: Sequence[Member]) -> str:
    """Why writes did not come back, as a clause."""
    etcd = [member for member in members if member.name.startswith("etcd")]
    alive = sum(member.state != "down" for member in etcd)
    if all(member.state == "down" for member in members if member not in etcd):
        return "no PostgreSQL node was left"
    if any(member.state == "healthy" for member in etcd):
        return "etcd had its quorum, but Patroni found no standby that it could promote"
    left = (
        f"only {alive} of its {len(etcd)} members were left"
        if alive < len(etcd)
        else "its members could not reach each other"
    )
    return f"etcd lost its quorum ({left}), and without a majority Patroni allows no leader"


def what_writes_did(run: Run, case: int) -> str:
    if (recovered := value(run, case, RECOVERED)) != 1:
        return "did not always come back" if recovered else "never came back"
    brief = (value(run, case, DOWNTIME) or 0) < 0.5
    return f"{'paused for at most' if brief else 'stopped for'} {spelt(run, case, DOWNTIME)}"


def headline(run: Run, values: Values) -> str:
    claim = f"Writes {what_writes_did(run, 0)} after {EVENTS[values[FAULT]]}{on_server(run)}"
    if (lost := value(run, 0, LOST)) is None:
        return claim
    commits = "commit was" if lost in (0, 1) else "commits were"
    return f"{claim}; {spelt(run, 0, LOST) if lost else 'no'} {commits} lost"


def report(run: Run, values: Values) -> Outcome:
    from pgworkbench.analysis.report.timeline import timeline_charts  # It loads numpy.

    sentences = []
    tiles: dict[str, dict[str, Tile]] = {}
    for case in range(len(run.spec.cases)):
        seen = msgspec.convert(note(run, case, "members"), dict[str, list[Member]])
        where, lost = on_server(run, case), value(run, case, LOST)
        why = "" if value(run, case, RECOVERED) == 1 else f": {why_not(seen['after'])}"
        sentences.append(
            f"After {EVENTS[values[FAULT]]}{where}, writes {what_writes_did(run, case)}{why}."
        )
        if lost is not None:
            sentences.append(
                f"Acknowledged commits lost: {spelt(run, case, LOST)}."
                if lost
                else "No acknowledged commit was lost."
            )
        for when, members in seen.items():
            for member in members:
                tile = Tile(member.state, TONES.get(member.state, Tone.NEUTRAL))
                tiles.setdefault(f"{member.name}, {member.site}", {})[when.capitalize() + where] = (
                    tile
                )
    return Outcome(
        headline=headline(run, values),
        conclusion=" ".join(sentences),
        charts=(
            *timeline_charts(run)[:1],
            tile_chart(run, "members", "The members before and after", tiles),
        ),
        advice=(
            Advice(
                "On your own leader, see how much each standby would lose",
                "SELECT application_name, sync_state,\n"
                "       pg_size_pretty(pg_current_wal_lsn() - flush_lsn) AS behind\n"
                "FROM pg_stat_replication;",
            ),
        ),
    )


def check(values: Values) -> None:
    if values[ETCD] == 4:
        raise values.problem(
            ETCD.name,
            "Four etcd members tolerate no more failures than three.",
            "Use 1, 2, 3 or 5.",
        )
    if values[PLACEMENT] == "third-site" and values[ETCD] < 3:
        raise values.problem(PLACEMENT.name, "A third site needs three or five etcd members.")
    if values[PLACEMENT] == "one-site" and values[FAULT] == "partition":
        raise values.problem(
            FAULT.name, "One site has no link to cut.", "Choose another placement."
        )


def cost(case: CaseSpec) -> Cost:
    outage = 5 if case[FAULT] == "switchover" else layout(case.values).ttl
    return Cost(prepare_seconds=0.1, trial_seconds=20 + outage, disk=120e6 * case[DATABASES])


def has_unix_sockets(server: ServerFacts) -> Finding | None:
    if server.platform.has_unix_sockets:
        return None
    message = (
        "This run keeps its cluster from other users with Unix sockets, which it cannot have on "
        f"{server.platform.name}."
    )
    return Finding(Severity.BLOCKS, message, "Run it on Linux, in WSL, or on macOS.")


EXPERIMENT = Experiment(
    id="failover",
    question="How long are we down, and what do we lose?",
    about=About(
        topic=Topic.OPERATIONS,
        summary="Break a real Patroni cluster under load, and measure downtime and lost commits.",
        mechanism=(
            "Patroni's leader holds a key in etcd that expires after ttl, and only then may a "
            "standby take over. etcd works only while a majority of all its members agree, so "
            "where they are placed decides which failures the cluster survives. Without "
            "synchronous replication, commits that had not reached the standby are gone. Patroni "
            "and etcd are fetched on first use."
        ),
        keywords=("high availability", "downtime", "replication", "switchover", "rto", "rpo"),
        publication=Publication(
            "Cybertec",
            "Two members of etcd tolerate no more loss than one. Without etcd's majority Patroni "
            "demotes the leader, and only a third site survives the loss of either main site.",
            "https://www.cybertec-postgresql.com/en/introduction-and-how-to-etcd-clusters-for-patroni/",
        ),
        picture="lines",
    ),
    params=(
        FAULT,
        ETCD,
        PLACEMENT,
        SYNCHRONOUS,
        TTL,
        DATABASES,
        BOOTSTRAP,
        RATE,
        *controls.rounds(3, 1, 6),
    ),
    check=check,
    metrics=(DOWNTIME, LOST, RECOVERED),
    needs=(needs.sandbox("starts and kills servers of its own"), has_unix_sockets),
    cost=cost,
    statements=lambda case: [Described(str(layout(case.values)))],
    measure=measure,
    report=report,
)
