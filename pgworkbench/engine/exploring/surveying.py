"""Making the `Survey` with which an advisor's search begins."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from pgworkbench.domain import sqlstates
from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.survey import (
    Survey,
    SurveyedPartition,
    SurveyedStatement,
    SurveyedTable,
)
from pgworkbench.domain.records.proposals import FailingStatement
from pgworkbench.domain.records.scripts import Script
from pgworkbench.domain.records.setting_origins import SettingOrigin
from pgworkbench.domain.records.workloads import WorkloadSource
from pgworkbench.domain.workload.saved import SavedScript, as_written
from pgworkbench.engine.statements.inspection import Inspected
from pgworkbench.engine.statements.sides import BASELINE, Side
from pgworkbench.engine.target.server import TargetServer
from pgworkbench.loadgen.executions.calls import Call, weights_of
from pgworkbench.measure.catalog.footprints import WriteFootprint
from pgworkbench.measure.catalog.indexed_tables import (
    aggregate_names,
    definitions_behind,
    read_tables,
    read_trees,
    relation_names,
    trigram_class,
)
from pgworkbench.measure.catalog.settings import read_settings
from pgworkbench.measure.session import PgSession
from pgworkbench.sql.statements import may_write, sql_in, tables_named, tree_of


def survey_workload(statements: Sequence[Inspected], side: Side) -> Survey:
    """The survey of the statements that work in the baseline, and of the size of their data.

    Raise InputError if none does.
    """
    session, dataset = side.executor.session, side.dataset
    failing = tuple(
        FailingStatement(each.script.name, error.sqlstate, may_write(each.script))
        for each in statements
        if (error := each.error(BASELINE))
    )
    if len(failing) == len(statements):
        raise InputError(
            f'No statement of the workload can run on this data. "{failing[0].name}" fails: '
            f"{sqlstates.describe(failing[0].sqlstate)}.",
            "Give it the tables, roles and privileges that it needs, in the data or the set-up.",
        )
    return Survey(
        statements=[_surveyed(each, side) for each in statements if not each.error(BASELINE)],
        tables=read_tables(session, read_trees(session, dataset.tables, dataset.schema)),
        failing=failing,
    )


def with_footprints(survey: Survey, statements: Sequence[Inspected], side: Side) -> Survey:
    """The survey with the tables and the indexes that each statement reaches."""
    by_number = {each.number: each for each in statements}
    table_of = {oid: table.name for table in survey.tables for oid in table.relations}
    by_name = {name: t.name for t in survey.tables for _, name in t.relations.values()}
    indexes = [(table, index) for table in survey.tables for index in table.indexes]
    table_of |= {oid: table.name for table, index in indexes for oid in index.relations}
    found, scanned, planned = [], set[int](), set[str]()
    for each in survey.statements:
        inspected = by_number[each.number]
        # The counts lack what parallel workers do, and the plans what triggers and functions do.
        nodes = [n for x in inspected.tried[BASELINE] for p in x.plans.values() for n in p.nodes]
        reads = {by_name[node.relation] for node in nodes if node.relation in by_name}
        planned |= {node.index for node in nodes}
        writes, exempt = set(), set()
        if counts := footprint_of(inspected.script, inspected.calls[0], side):
            scanned |= set(counts.scans)
            reads |= {table_of[oid] for oid in counts.scans if oid in table_of}
            writes = {table_of[oid] for oid in counts.written if oid in table_of}
            exempt = {table_of.get(oid) for oid in counts.exempt}
        reached = frozenset(reads | writes)
        found.append(
            replace(
                each,
                reads=frozenset(reads),
                writes=frozenset(writes),
                exempt_tables=reached & exempt,
            )
        )
    scanned |= {oid for _, i in indexes for oid, name in i.relations.items() if name in planned}
    return replace(survey, statements=found, scanned_indexes=frozenset(scanned))


def with_names(survey: Survey, side: Side) -> Survey:
    """The survey with the names that matter to a new index's definition."""
    session, source, sample = side.executor.session, side.dataset.source, side.dataset.sample
    schemas = sample.source_schemas if sample else {}
    copied: list[SurveyedTable | SurveyedPartition] = [*survey.tables]
    copied += (each for table in survey.tables for each in table.partitions)
    return replace(
        survey,
        source_schemas={x.name: schemas[x.bare_name] for x in copied if x.bare_name in schemas},
        # The copy lacks some of its source's, such as those of invalid indexes.
        taken_names=relation_names(session) | (source.relation_names() if source else set()),
        trigram_class=trigram_class(session),
        aggregates=aggregate_names(session),
    )


def with_settings(
    survey: Survey, side: Side, server: TargetServer, origins: Mapping[str, SettingOrigin]
) -> Survey:
    """The survey with the workload's settings. `origins` are of those that may be changed."""
    return replace(
        survey,
        settings=read_settings(side.executor.session),
        changeable=side.dataset.origins_in_source(origins),
        has_jit=bool(server.info.has_jit),
        cores=server.facts.cores,
        memory=server.facts.memory,
    )


def footprint_of(script: Script, call: Call, side: Side) -> WriteFootprint | None:
    """What one call scans and writes; None if it fails."""
    readings: list[WriteFootprint] = []
    session = side.executor.session
    execution = side.executor.observed(
        side.rehearsal(script), call, lambda: readings.append(WriteFootprint.read(session))
    )
    return None if execution.error else readings[1].since(readings[0])


def _surveyed(statement: Inspected, side: Side) -> SurveyedStatement:
    script, calls, rehearsal = statement.script, statement.calls, side.rehearsal(statement.script)
    seconds = [tried.execution.seconds for tried in statement.tried[BASELINE]]
    return SurveyedStatement(
        number=statement.number,
        name=script.name,
        weight=script.weight,
        seconds=fmean(seconds, weights_of(calls)),
        calls=len(calls),
        plans=[list(side.executor.described(rehearsal, c).explained.values()) for c in calls],
        own_literals=_own_literals(script, side.executor.session),
        is_committed=statement.fresh_draws is not None,
        is_prepared=bool(rehearsal.prepared_texts(calls[0].draw)),
    )


def _own_literals(script: Script, session: PgSession) -> frozenset[str]:
    if isinstance(script, SavedScript) and script.snapshot.workload.source is WorkloadSource.FILES:
        script = as_written(script)
    texts = [script.sql, *definitions_behind(session, tables_named(script.sql))]
    trees = (tree_of(statement.text) for text in texts for statement in sql_in(text))
    nodes = (node for tree in trees for node in tree.walk())
    return frozenset(node.constant or "" for node in nodes if node.kind == "A_Const")
