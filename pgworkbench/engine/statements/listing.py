"""A workload's statements as a run lists them."""

from collections.abc import Mapping, Sequence

from pgworkbench.analysis.statements.scripts import named_script
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.statements import ListedStatement
from pgworkbench.domain.workload.saved import SavedScript, snapshot_of
from pgworkbench.sql.passwords import without_passwords
from pgworkbench.sql.statements import may_write


def listed_statements(
    scripts: Sequence[Script], left_out: Mapping[str, str]
) -> tuple[ListedStatement, ...]:
    """The scripts in their order, then what a saved workload has that no run sends.

    `left_out` has the reason for each that cannot run here, by its name.
    """
    found = [
        ListedStatement(
            id=each.statement.id if isinstance(each, SavedScript) else named_script(each.name).id,
            name=each.name,
            sql=without_passwords(each.sql),
            calls=each.weight,
            writes=may_write(each),
            left_out=left_out.get(each.name, ""),
        )
        for each in scripts
    ]
    snapshot = snapshot_of(scripts)
    found += (
        ListedStatement(
            id=each.id, name=each.name, sql=each.sql, calls=each.calls, left_out=f"{each.reason}."
        )
        for each in (snapshot.never_run if snapshot and snapshot.is_whole else ())
    )
    return tuple(found)
