"""Preparing the user's data for measuring: ANALYZE, and VACUUM where it removes nothing."""

from collections.abc import Collection
from contextlib import closing

from pgworkbench.domain.experiment.data_steps import Analyze
from pgworkbench.domain.sql import Sql
from pgworkbench.domain.units import some_of
from pgworkbench.engine.data.dataset import Dataset
from pgworkbench.engine.data.sessions import CaseSessions
from pgworkbench.engine.planning.plan import Plan
from pgworkbench.engine.recording.recorder import Recorder
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.measure.catalog import planner_statistics
from pgworkbench.measure.catalog.flushing import wait_until_readable
from pgworkbench.measure.session import PgSession

# ANALYZE of a partitioned table takes in its partitions.
_TO_ANALYZE = Sql("""
    SELECT string_agg(format('%I.%I', nspname, relname), ', ' ORDER BY c.oid)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
    WHERE relkind IN ('r', 'p', 'm') AND NOT relispartition AND relpersistence <> 't' AND {which}
      AND ({only}::name[] IS NULL OR relname = ANY ({only}::name[]) OR relkind = 'p')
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


class Analyzer:
    """Runs a run's `Analyze` steps, so that ANALYZE's random sample favours no case."""

    def __init__(self, plan: Plan, recorder: Recorder) -> None:
        self._is_repeated = _analyzes_more_than_once(plan)
        self._sandboxes_only, self._recorder = plan.values.sandboxes_only, recorder
        self._known: planner_statistics.Known = {}

    def analyze_and_vacuum(
        self, step: Analyze, server: TargetServer, dataset: Dataset, sessions: CaseSessions
    ) -> None:
        session, state = sessions.db, dataset.vacuum
        sessions.wait_for_closed()
        session.flush_row_changes()
        analyze(session, dataset)
        if step.keeps_dead_rows:
            wait_until_readable(session, server.stop)
        tables = session.query(_TO_VACUUM, **dataset.tables)
        left = [
            (table, autovacuum)
            for table, has_dead_rows, autovacuum in tables
            if step.keeps_dead_rows and (has_dead_rows or autovacuum is False)
        ]
        if state.unvacuumed is None:
            state.unvacuumed = {table for table, _ in left}
        if not state.is_being_written:
            exposed = {table for table, autovacuum in left if autovacuum is None}
            _keep_from_autovacuum(session, dataset, exposed)
            if exposed:
                message = f"Not vacuumed, so that the dead rows stay: {some_of(sorted(exposed))}."
                self._recorder.log("info", message, repeats="dead rows")
        skipped = state.unvacuumed | {table for table, _ in left}
        if clean := [table for table, _, _ in tables if table not in skipped]:
            session.execute_alone(f"VACUUM {', '.join(clean)}")
        if self._is_repeated and self._sandboxes_only:
            target = int(session.query("SHOW default_statistics_target")[0][0])
            self._share_statistics(server, dataset, target)
        elif self._is_repeated:
            # We write to no catalog of a server. So chance acts on each trial, and not on a case.
            state.is_analyzed_for_each_trial = True

    def keep_as_they_are(self, dataset: Dataset, session: PgSession) -> None:
        """Keep autovacuum from every table, so that the last trial starts as the first did."""
        tables = session.query(_TO_VACUUM, **dataset.tables)
        exposed = {table for table, _, autovacuum in tables if autovacuum is None}
        _keep_from_autovacuum(session, dataset, exposed)

    def _share_statistics(self, server: TargetServer, dataset: Dataset, target: int) -> None:
        which = Sql("{which}").given(**dataset.tables)
        with closing(server.connect("admin", dataset.dbname)) as session:
            planner_statistics.share(session, which, target, self._known)


def _keep_from_autovacuum(session: PgSession, dataset: Dataset, tables: set[str]) -> None:
    for table in tables:
        session.execute(f"ALTER TABLE {table} SET (autovacuum_enabled = off)")
    dataset.vacuum.kept_from_autovacuum |= tables


def analyze(session: PgSession, dataset: Dataset, only: Collection[str] | None = None) -> None:
    """ANALYZE every table of the dataset, or `only` those of some names and the partitioned."""
    names = None if only is None else sorted(only)
    if tables := session.query(_TO_ANALYZE, **dataset.tables, only=names)[0][0]:
        session.execute_alone(f"ANALYZE {tables}")


def _analyzes_more_than_once(plan: Plan) -> bool:
    cases = [case for server in plan.targets for case in plan.cases(server)]
    steps = sum(isinstance(step, Analyze) for step in plan.data(cases[0]))
    datasets = {plan.dataset_key(case.levels) for case in cases}
    # The index advisor's second dataset is a copy of its first, statistics and all.
    has_several = len(datasets) > 1 and not plan.space.builds_indexes
    return steps > 1 or has_several or plan.space.picks_releases
