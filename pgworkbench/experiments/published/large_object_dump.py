"""What does pg_dump need for many large objects?"""

from collections.abc import Iterator

from pgworkbench.analysis.report.charting import bar_chart, curve_chart
from pgworkbench.analysis.report.published import with_published
from pgworkbench.analysis.report.wording import verdict_sentence
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import first_server, spelt
from pgworkbench.domain.errors import InvalidTrial
from pgworkbench.domain.experiment import controls
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import DataStep, Vacuum
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataLocation,
    DataSetup,
    Experiment,
    Readings,
    SandboxSetup,
)
from pgworkbench.domain.experiment.kinds import Choice, Count
from pgworkbench.domain.experiment.needs import Finding, Need, ServerFacts, Severity
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Values
from pgworkbench.domain.experiment.programs import Program, ProgramCall
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.charts import Chart
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import Unit
from pgworkbench.experiments.shared.headlines import clearest

OBJECTS = Factor(
    "objects",
    "Large objects",
    Count(1, 50_000_000),
    default=(10_000, 50_000),
    quick=(10_000,),
    full=(1_000_000,),
    help="Give several numbers to get a curve.",
)
PG_DUMP = Factor("pg_dump", "pg_dump", Choice(("16", "17", "18")), default=("16", "17"))
FORMAT = Factor(
    "format", "Format", Choice(("custom", "directory")), default=("custom", "directory")
)

PEAK = Metric("peak_rss", "Peak memory", Unit.BYTES, Better.LOWER)
SECONDS = Metric("seconds", "Time", Unit.SECONDS, Better.LOWER)
DUMP = Metric("dump_bytes", "Size of the dump", Unit.BYTES, Better.LOWER, exact=True)
TOC = Metric("toc_bytes", "Table of contents", Unit.BYTES, Better.LOWER, exact=True)
FILES = Metric("files", "Files", Unit.COUNT, exact=True)

# They go with the scratch database: unlinking them in one statement would run out of locks.
CREATE = Sql(
    "SELECT count(lo_from_bytea(0, md5(n::text)::bytea)) FROM generate_series(1, {count}) n"
)
BATCH = 2000
PUBLICATION = Publication(
    "credativ",
    "For a million objects in custom format, pg_dump 16 took 36.7 s and 738 MB of memory for "
    "a dump of 211 MB; 17 took 34.7 s and 213 MB for one of 29 MB. In directory format they "
    "took 503 and 471 s, with tables of contents of 185 and 6.9 MB, and a million files each.",
)
MB = 1024**2
PUBLISHED: dict[Metric, dict[str, dict[str, float]]] = {
    PEAK: {"custom": {"16": 738 * MB, "17": 213 * MB}},
    SECONDS: {"custom": {"16": 36.7, "17": 34.7}, "directory": {"16": 503, "17": 471}},
    DUMP: {"custom": {"16": 211 * MB, "17": 29 * MB}},
    TOC: {"directory": {"16": 185 * MB, "17": 6.9 * MB}},
}


def command(case: CaseSpec) -> ProgramCall:
    return ProgramCall(
        Program("pg_dump", case[PG_DUMP]), (f"--format={case[FORMAT]}", "--file=dump")
    )


def new_enough(pg_dump: str) -> Need:
    def check(server: ServerFacts) -> Finding | None:
        message = f"pg_dump {pg_dump} cannot dump PostgreSQL {server.capabilities.major}."
        too_old = int(pg_dump) < server.capabilities.major
        return Finding(Severity.SKIPS, message, "Use PostgreSQL 16 or older.") if too_old else None

    return check


def data(case: CaseSpec) -> Iterator[DataStep]:
    for done in range(0, case[OBJECTS], BATCH):
        yield CREATE.given(count=min(BATCH, case[OBJECTS] - done))
    yield Vacuum(tables=("pg_largeobject", "pg_largeobject_metadata"))


def measure(trial: Trial) -> Readings:
    trial.live.sample()
    done, folder = trial.programs.run(command(trial.case)), trial[FORMAT] == "directory"
    trial.live.sample(done=trial[OBJECTS])
    written = trial.programs.disk_usage("dump")
    if (written.count if folder else written.bytes / 32) < trial[OBJECTS]:
        raise InvalidTrial("mechanism", "The dump is too small to hold every large object.")
    toc = trial.programs.disk_usage("dump/toc.dat").bytes if folder else None
    return {
        PEAK: done.peak_rss,
        SECONDS: done.seconds,
        DUMP: written.bytes,
        TOC: toc,
        FILES: written.count,
    }


def charts(run: Run, values: Values, metric: Metric) -> tuple[Chart, ...]:
    title = f"{metric.label} for {values[OBJECTS][0]:,} large objects"
    bars = bar_chart(run, metric, along=PG_DUMP.name, title=title)
    alike = values[OBJECTS] == (1_000_000,)
    ours, *apart = with_published(
        bars, PUBLISHED[metric], PUBLICATION, alike=alike, at="a million objects"
    )
    curve = curve_chart(run, metric, along=OBJECTS.name, title=f"{metric.label} of pg_dump")
    return (curve if len(values[OBJECTS]) > 1 else ours, *apart)


def headline(run: Run, cases: list[int], objects: int) -> str:
    def needs(case: int) -> str:
        return f"pg_dump {run.spec.cases[case][PG_DUMP.name]} needs {spelt(run, case, PEAK)}"

    many = f"for {objects:,} large objects"
    if found := clearest(run, [c for c in deciding(run) if c.candidate in cases]):
        return f"{needs(found.candidate)} of memory {many}; {needs(found.baseline)}"
    if cases[1:]:
        return f"No difference in pg_dump's memory was shown {many}"
    return f"{needs(cases[0])} of memory {many}"


def report(run: Run, values: Values) -> Outcome:
    most, form = max(values[OBJECTS]), values[FORMAT][0]
    cases = first_server(run, objects=most, format=form)
    findings = [
        f"pg_dump {run.spec.cases[case][PG_DUMP.name]} took {spelt(run, case, PEAK)} of memory and "
        f"{spelt(run, case, SECONDS)}, and wrote {spelt(run, case, DUMP)}"
        for case in cases
    ]
    verdicts = [c for c in deciding(run) if c.candidate in cases]
    judged = f" {verdict_sentence(run, verdicts[0])}" if verdicts else ""
    shown = [m for m in PUBLISHED if m is not TOC or "directory" in values[FORMAT]]
    return Outcome(
        headline=headline(run, cases, most),
        conclusion=f"For {most:,} large objects in {form} format, {'; '.join(findings)}.{judged}",
        charts=tuple(chart for metric in shown for chart in charts(run, values, metric)),
        advice=(
            Advice(
                "Count your large objects, in each database",
                "SELECT count(*) FROM pg_largeobject_metadata;",
            ),
        ),
    )


def cost(case: CaseSpec) -> Cost:
    each, room = (2.5e-4, 4400) if case[FORMAT] == "directory" else (1e-4, 400)
    return Cost(
        prepare_seconds=0.3 + case[OBJECTS] * 2e-5,
        trial_seconds=0.2 + case[OBJECTS] * each,
        disk=case[OBJECTS] * room,
    )


EXPERIMENT = Experiment(
    id="large-object-dump",
    question="What does pg_dump need for many large objects?",
    about=About(
        topic=Topic.OPERATIONS,
        summary="Compare the memory, time and files of pg_dump 16 and 17 on one database.",
        mechanism=(
            "Up to version 16, pg_dump gives every large object an entry of its own in the table "
            "of contents, and keeps all of them in memory. From version 17 it groups up to a "
            "thousand in one entry. The improvement is in pg_dump itself, so it also helps when "
            "you dump an older server."
        ),
        keywords=("backup", "blob", "lob", "pg_largeobject", "out of memory", "upgrade"),
        publication=PUBLICATION,
    ),
    params=(OBJECTS, PG_DUMP, FORMAT, *controls.rounds(full=6)),
    sandboxes=SandboxSetup(("16",)),
    metrics=(PEAK, SECONDS, DUMP, TOC, FILES),
    across=(PG_DUMP.name,),
    needs=lambda case: [new_enough(case[PG_DUMP])],
    cost=cost,
    data=DataSetup(
        data, location=DataLocation.DATABASE, shared=(PG_DUMP.name, FORMAT.name), in_catalogs=True
    ),
    series=(
        SeriesKind("tps", "Objects per second", Unit.PER_SECOND, "tps"),
        SeriesKind("rss", "Memory of pg_dump (RSS)", Unit.BYTES, "rss"),
    ),
    statements=lambda case: [command(case)],
    measure=measure,
    report=report,
)
