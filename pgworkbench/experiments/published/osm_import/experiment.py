"""Which osm2pgsql mode, and at what price?"""

from dataclasses import replace
from pathlib import Path

from pgworkbench.analysis.report.charting import bar_chart, metrics_chart
from pgworkbench.analysis.report.published import with_published
from pgworkbench.analysis.report.tables import parts_table
from pgworkbench.analysis.report.wording import conclude
from pgworkbench.analysis.statistics.comparisons import deciding
from pgworkbench.analysis.statistics.estimates import spelt, value
from pgworkbench.domain.experiment import controls, needs
from pgworkbench.domain.experiment.about import About, Publication, Topic
from pgworkbench.domain.experiment.data_steps import Extension
from pgworkbench.domain.experiment.declaration import (
    Cost,
    DataLocation,
    DataSetup,
    Experiment,
    Readings,
    SandboxSetup,
)
from pgworkbench.domain.experiment.kinds import Choice, Count, PathName
from pgworkbench.domain.experiment.needs import Finding, ServerFacts
from pgworkbench.domain.experiment.params import CaseSpec, Factor, Param, Values
from pgworkbench.domain.experiment.programs import Program, ProgramCall
from pgworkbench.domain.experiment.trial import Trial
from pgworkbench.domain.records.metrics import Better, Metric
from pgworkbench.domain.records.outcome import Advice, Outcome
from pgworkbench.domain.records.runs import Run
from pgworkbench.domain.records.series import SeriesKind
from pgworkbench.domain.units import Unit, format_value
from pgworkbench.experiments.published.osm_import.town import town
from pgworkbench.experiments.shared.headlines import clearest

FLAGS = {
    "default": (),
    "slim": ("--slim",),
    "hstore": ("--slim", "--hstore"),
    "multi-geometry": ("--slim", "--multi-geometry"),
}
MODE = Factor(
    "mode",
    "Mode",
    Choice(tuple(FLAGS), {mode: " ".join(flags) for mode, flags in FLAGS.items()}),
    default=tuple(FLAGS),
)
EXTRACT = Param(
    "extract",
    "Extract",
    PathName("iceland-latest.osm.pbf"),
    default="",
    help="Any file that osm2pgsql reads. Leave it empty to generate a small town.",
)
BLOCKS = Param(
    "blocks",
    "Width of the town, in blocks",
    Count(2, 500),
    default=100,
    quick=30,
    full=400,
    applies=lambda values: not values[EXTRACT],
)

SECONDS = Metric("seconds", "Import time", Unit.SECONDS, Better.LOWER)
PEAK = Metric("peak_rss", "Peak memory", Unit.BYTES, Better.LOWER)
TABLES = Metric("table_bytes", "Tables", Unit.BYTES, Better.LOWER, exact=True)
INDEXES = Metric("index_bytes", "Indexes", Unit.BYTES, Better.LOWER, exact=True)
ROWS = Metric("rows", "Rows", Unit.COUNT, exact=True)

OSM2PGSQL = Program(
    "osm2pgsql",
    database_option="--database=",
    hint=(
        "Install it with `apt install osm2pgsql`, `dnf install osm2pgsql` or `brew install "
        "osm2pgsql`."
    ),
)
EXTENSIONS = ("postgis", "hstore")
# What each mode has that the others lack.
SIGNS = {
    "slim": "SELECT to_regclass('planet_osm_ways') IS NOT NULL",
    "hstore": (
        "SELECT count(*) > 0 FROM pg_attribute WHERE attrelid = 'planet_osm_point'::regclass AND "
        "attname = 'tags'"
    ),
    "multi-geometry": (
        "SELECT count(*) > 0 FROM planet_osm_polygon WHERE GeometryType(way) = 'MULTIPOLYGON'"
    ),
}
PUBLICATION = Publication(
    "Cybertec",
    "Iceland took 11 s by default, 37 s in slim mode, 35 s with hstore and 36 s with "
    "multi-geometry.",
    "https://www.cybertec-postgresql.com/en/open-street-map-to-postgis-the-basics/",
)
PUBLISHED = dict(zip(FLAGS, (11, 37, 35, 36), strict=True))


def command(case: CaseSpec, *, with_files: bool = False) -> ProgramCall:
    source = str(Path(case[EXTRACT]).expanduser().absolute()) if case[EXTRACT] else "town.osm"
    files = {source: town(case[BLOCKS])} if with_files and not case[EXTRACT] else {}
    return ProgramCall(OSM2PGSQL, ("--create", *FLAGS[case[MODE]], source), files)


def measure(trial: Trial) -> Readings:
    done, db = trial.programs.run(command(trial.case, with_files=True)), trial.db
    sums = dict.fromkeys((TABLES, INDEXES, ROWS), 0)
    for table in [table for table in trial.tables() if table.startswith("planet_osm")]:
        size, rows = db.size(table), db.value(f"SELECT count(*) FROM {table}")
        for metric, figure in zip(
            sums, (size.total - size.indexes, size.indexes, rows), strict=True
        ):
            trial.record(metric, figure, table.removeprefix("planet_osm_"))
            sums[metric] += figure
    trial.live.sample(done=sums[ROWS])
    if trial[MODE] in SIGNS and not db.value(SIGNS[trial[MODE]]):
        trial.warn("mechanism", f"The extract has nothing that the mode {trial[MODE]} changes.")
    return {SECONDS: done.seconds, PEAK: done.peak_rss, **sums}


def headline(run: Run) -> str:
    def took(case: int) -> str:
        return f'{spelt(run, case, SECONDS)} with "{run.spec.case_name(case)}"'

    if found := clearest(run, deciding(run)):
        return f"The import takes {took(found.candidate)}, against {took(found.baseline)}"
    if deciding(run):
        return "No difference in import time was shown"
    return f"The import takes {spelt(run, 0, SECONDS)}"


def report(run: Run, values: Values) -> Outcome:
    def size(case: int) -> str:
        return format_value(sum(value(run, case, m) or 0 for m in (TABLES, INDEXES)), Unit.BYTES)

    modes = [
        f"{spelt(run, c, SECONDS)} and {size(c)} with {run.spec.case_name(c)}"
        for c in range(len(run.spec.cases))
    ]
    beside = "iceland" in values[EXTRACT].lower()
    times = bar_chart(run, SECONDS, along=MODE.name)
    charts = (
        *with_published(times, {"Cybertec": PUBLISHED}, PUBLICATION, alike=beside, at="Iceland"),
        metrics_chart(run, "sizes", "Size in the database", (TABLES, INDEXES)),
        bar_chart(run, PEAK, along=MODE.name),
    )
    return Outcome(
        headline=headline(run),
        conclusion=f"The import took {'; '.join(modes)}. {conclude(run)}",
        charts=charts,
        tables=(parts_table(run, "Each table", "Table", ROWS, TABLES, INDEXES),),
        advice=(
            Advice(
                "If you will never apply updates, you can drop slim mode's own tables",
                "DROP TABLE planet_osm_nodes, planet_osm_ways, planet_osm_rels;",
            ),
        ),
    )


def extract_bytes(values: Values) -> float:
    """The extract's approximate size as XML."""
    if not values[EXTRACT]:
        return 450 * values[BLOCKS] ** 2
    path = Path(values[EXTRACT]).expanduser()
    return path.stat().st_size * (1 if path.suffix == ".osm" else 15)


def check(values: Values) -> None:
    try:
        extract_bytes(values)
    except (OSError, RuntimeError):
        raise values.problem(
            EXTRACT.name, f"There is no file {values[EXTRACT]}.", "Check its path."
        ) from None


def cost(case: CaseSpec) -> Cost:
    size = extract_bytes(case.values)
    return Cost(
        prepare_seconds=1.2,
        trial_seconds=0.5 + size / 15e6,
        disk=8e6 + 2 * size,
        wal=2 * size,
        connections=24,
    )


def postgis(server: ServerFacts) -> Finding | None:
    unmet = needs.extension("postgis")(server) or needs.superuser(
        "creates PostGIS in a scratch database"
    )(server)
    if unmet and "postgis" not in server.capabilities.available_extensions:
        fix = f"Install postgresql-{server.capabilities.major}-postgis-3 there, or use a sandbox."
        return replace(unmet, fix=fix)
    return unmet


EXPERIMENT = Experiment(
    id="osm-import",
    question="Which osm2pgsql mode, and at what price?",
    about=About(
        topic=Topic.OPERATIONS,
        summary="Import one OpenStreetMap extract into PostGIS in each mode.",
        mechanism=(
            "By default osm2pgsql keeps every node in memory while it builds the geometries. Slim "
            "mode keeps them in tables, which costs time and space, but is what later updates "
            "need. hstore keeps the tags that have no column, and multi-geometry leaves an area "
            "of several parts in one row. osm2pgsql must be installed; PostGIS is fetched for a "
            "sandbox."
        ),
        keywords=("gis", "postgis", "openstreetmap", "osm", "spatial", "bulk load"),
        publication=PUBLICATION,
    ),
    params=(MODE, EXTRACT, BLOCKS, *controls.rounds()),
    check=check,
    sandboxes=SandboxSetup(packages=("postgis",)),
    metrics=(SECONDS, PEAK, TABLES, INDEXES, ROWS),
    needs=(postgis,),
    cost=cost,
    data=DataSetup(
        tuple(map(Extension, EXTENSIONS)),
        location=DataLocation.DATABASE,
        shared=(MODE.name,),
        writes=True,
    ),
    series=(
        SeriesKind("tps", "Rows per second", Unit.PER_SECOND, "tps"),
        SeriesKind("rss", "Memory of osm2pgsql (RSS)", Unit.BYTES, "rss"),
    ),
    statements=lambda case: [command(case)],
    measure=measure,
    report=report,
)
