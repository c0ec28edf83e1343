"""Which generator runs which scripts."""

from collections.abc import Iterable

from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.workload.saved import SavedScript
from pgworkbench.loadgen.draws import Sampled
from pgworkbench.loadgen.driver.binding import bind
from pgworkbench.loadgen.driver.rehearsal import BoundRehearsal
from pgworkbench.loadgen.pgbench.scripts import compile_script
from pgworkbench.loadgen.rehearsal import Rehearsal
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.pgbench_variables import needs_pgbench


def uses_driver(
    scripts: Iterable[Script], *, has_load_hosts: bool = False, is_brief: bool = False
) -> bool:
    """Whether our driver runs these scripts, which are all of a run's.

    One generator runs all cases, or its own cost would be part of the difference between them.
    Only the driver can end a trial that `is_brief`, and takes less than a second.
    """
    scripts = list(scripts)
    saved = [each for each in scripts if isinstance(each, SavedScript)]
    if any(each.statement.number is not None for each in saved):
        return True
    # A load host needs only pgbench for what pgbench can run.
    has_values = any(each.bindings for each in scripts) and not has_load_hosts
    return bool(saved or has_values or is_brief) and not any(map(needs_pgbench, scripts))


def rehearsal_alone(script: Script, session: PgSession) -> Rehearsal:
    """The rehearsal of a script outside any run."""
    sampled: Sampled = {}
    if uses_driver([script]):
        return BoundRehearsal(bind(script, "simple", session, sampled), session)
    return Rehearsal(compile_script(script, "simple", session, sampled), session, "simple", 1)
