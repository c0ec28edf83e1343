"""Running experiments in tests, and seeing what they leave on a server."""

from dataclasses import replace
from importlib import import_module

from pgworkbench.analysis.statistics.estimates import value
from pgworkbench.domain.events import Progress
from pgworkbench.domain.experiment.request import Size
from pgworkbench.domain.records.runs import Status
from pgworkbench.domain.records.servers import Target

# The least time in which pgbench gives a result.
BRIEF = {"duration": 1, "warmup": 0, "rounds": 1}
_TRACES = {
    "schemas": "SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_(toast_)?temp'",
    "relations": "SELECT oid::regclass::text FROM pg_class WHERE relpersistence <> 't'",
    "databases": """
        SELECT (datname, datdba, datistemplate, datallowconn, datconnlimit, datacl)::text
        FROM pg_database""",
    "roles": "SELECT pg_roles::text FROM pg_roles",
    "memberships": "SELECT (roleid, member, admin_option)::text FROM pg_auth_members",
    "comments": "SELECT description FROM pg_shdescription",
    "tablespaces": "SELECT (spcname, spcacl, spcoptions)::text FROM pg_tablespace",
    "slots": "SELECT slot_name FROM pg_replication_slots",
    "published": "SELECT (pubname, tablename)::text FROM pg_publication_tables",
    "extensions": "SELECT extname FROM pg_extension",
    "large objects": "SELECT oid::text FROM pg_largeobject_metadata",
    "role settings": "SELECT setconfig::text FROM pg_db_role_setting",
    "stored settings": "SELECT name || '=' || setting FROM pg_file_settings",
    "sessions": "SELECT query FROM pg_stat_activity WHERE application_name ~ '^pgworkbench \\w+'",
}


def tiny(experiment_id):
    """The values that make an experiment as small as it can be: `TINY` in its own test module."""
    return import_module(f"tests.experiments.test_{experiment_id.replace('-', '_')}").TINY


def targets_of(where):
    """A string is a sandbox's version; anything with `conninfo` is a server."""
    return tuple(map(_target, where))


def _target(where):
    if isinstance(where, Target):
        return where
    return Target("sandbox", where) if isinstance(where, str) else Target("server", where.conninfo)


def plan_of(bench, subject, /, *where, **values):
    request = bench.experiments.request(str(subject))
    values = {**request.values, **values}
    targets = targets_of(where) or request.targets
    return bench.experiments.plan(replace(request, values=values, targets=targets, size=Size.QUICK))


def run_experiment(bench, subject, /, *where, expect=Status.COMPLETED, **values):
    """At quick size: `run_experiment(bench, "unique-bloat", database, attempts=50)`.

    A run that is refused raises its InputError.
    """
    finished = bench.experiments.start(plan_of(bench, subject, *where, **values)).wait()
    if finished.run_id is None:
        raise finished.error
    run = bench.runs.get(finished.run_id)
    errors = [line.text for line in run.log if line.kind == "error"]
    assert finished.status is expect, errors
    return run


def sweep(bench, *where, **values):
    """One brief trial of a workload, unless `values` ask for more."""
    return run_experiment(bench, "setting-sweep", *where, **BRIEF | {"settings": {}} | values)


def review_of(bench, *where, **values):
    """The review of that `sweep`."""
    plan = plan_of(bench, "setting-sweep", *where, **BRIEF | {"settings": {}} | values)
    return bench.experiments.review(plan)


def wait_for_step(job, words):
    next(e for e in job.events() if isinstance(e, Progress) and e.step.startswith(words))


def warning_codes(run):
    return {warning.code for warning in run.outcome.warnings}


def traces(database, privileged=True):
    """Everything that a run could leave behind."""
    kinds = [kind for kind in _TRACES if privileged or kind != "stored settings"]
    with database.connect() as connection:
        return {kind: sorted(connection.execute(_TRACES[kind])) for kind in kinds}


def figures(run, metric, part=""):
    """A metric's value by the name of each case."""
    found = run.spec.metric(metric)
    return {run.spec.case_name(c): value(run, c, found, part) for c in range(len(run.spec.cases))}


def stored_bytes(bench):
    """All that the library's files hold."""
    return b"".join(path.read_bytes() for path in bench.home.rglob("*") if path.is_file())


def unreadable(sql):
    """A DO block that runs `sql`, so that only the server can tell what it does."""
    backwards = sql[::-1].replace("'", "''")
    return f"DO $$ BEGIN EXECUTE reverse('{backwards}'); END $$"
