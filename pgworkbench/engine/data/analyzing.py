"""Making the user's data ready to be measured: statistics for all, and VACUUM where it removes
nothing."""

from contextlib import closing
from typing import TYPE_CHECKING

from pgworkbench.domain.experiment.data_steps import Analyze
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import some_of
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.measure.catalog import planner_statistics
from pgworkbench.measure.catalog.usage import wait_for_counters, wait_for_exit

if TYPE_CHECKING:
    from pgworkbench.engine.data.sessions import CaseContext

# ANALYZE of a partitioned table takes in its partitions.
_TO_ANALYZE = Sql("""
    SELECT string_agg(format('%I.%I', nspname, relname), ', ' ORDER BY c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'm') AND NOT relispartition AND relpersistence <> 't' AND {which}
""")
_TO_VACUUM = Sql("""
    SELECT format('%I.%I', nspname, relname),
           pg_stat_get_dead_tuples(c.oid) + pg_stat_get_tuples_updated(c.oid)
               + pg_stat_get_tuples_deleted(c.oid) > 0,
           (SELECT option_value::bool FROM pg_options_to_table(reloptions)
            WHERE option_name = 'autovacuum_enabled')
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'm') AND relpersistence <> 't' AND {which}
      AND pg_has_role(relowner, 'USAGE') ORDER BY c.oid
""")


def analyze_and_vacuum(case: "CaseContext", step: Analyze) -> None:
    site, workspace, session = case.site, case.workspace, case.db
    if step.keeps_dead_rows and not site.can.pooler:
        ours = [each.pid for each in case.sessions if not each.connection.closed]
        wait_for_exit(session, site.application_name, ours, site.stop)
    analyze(case)
    if step.keeps_dead_rows:
        wait_for_counters(session, site.stop)
    tables = session.query(_TO_VACUUM, **workspace.tables)
    left = [
        (table, autovacuum)
        for table, has_dead_rows, autovacuum in tables
        if step.keeps_dead_rows and (has_dead_rows or autovacuum is False)
    ]
    if workspace.unvacuumed is None:
        workspace.unvacuumed = {table for table, _ in left}
    if not workspace.is_being_written:
        _keep_from_autovacuum(case, {table for table, autovacuum in left if autovacuum is None})
    skipped = workspace.unvacuumed | {table for table, _ in left}
    if clean := [table for table, _, _ in tables if table not in skipped]:
        session.execute_alone(f"VACUUM {', '.join(clean)}")
    plan = site.venue.plan
    if _is_analyzed_more_than_once(plan):
        if plan.values.sandboxes_only:
            _share_statistics(case)
        else:
            # We write to no catalog of a server. So chance acts on each trial, and not on a case.
            workspace.is_analyzed_for_each_trial = True


def analyze(case: "CaseContext") -> None:
    if tables := case.db.query(_TO_ANALYZE, **case.workspace.tables)[0][0]:
        case.db.execute_alone(f"ANALYZE {tables}")


def _keep_from_autovacuum(case: "CaseContext", tables: set[str]) -> None:
    for table in tables:
        case.db.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
    case.workspace.kept_from_autovacuum |= tables
    if tables:
        message = f"Not vacuumed, so that the dead rows stay: {some_of(sorted(tables))}."
        case.recorder.log("info", message, repeats="dead rows")


def _is_analyzed_more_than_once(plan: Plan) -> bool:
    cells = [cell for server in plan.targets for cell in plan.cells(server)]
    steps = sum(isinstance(step, Analyze) for step in plan.data(cells[0]))
    copies = {plan.dataset(cell.levels) for cell in cells}
    return steps > 1 or len(copies) > 1 or plan.experiment.search is not None


def _share_statistics(case: "CaseContext") -> None:
    site, tables = case.site, dict(case.workspace.tables)
    target = int(case.db.query("SHOW default_statistics_target")[0][0])
    known: planner_statistics.Known = site.venue.once("statistics", dict)
    which = Sql("{which}").given(**tables)
    with closing(site.connect("admin", case.workspace.dbname)) as session:
        planner_statistics.share(session, which, target, known)
