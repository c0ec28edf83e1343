"""The list of experiments, in the gallery's order within each topic."""

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.experiment.declaration import Experiment
from pgworkbench.domain.experiment.search import Search
from pgworkbench.experiments.published import (
    analyze_prefetch,
    backend_memory,
    btree_duplicates,
    catalog_bloat,
    client_scaling,
    column_masking,
    connection_memory,
    effective_cache_size,
    expression_estimates,
    index_tablespace,
    jsonb_indexes,
    large_object_dump,
    pgbench_sizing,
    release_features,
    unique_bloat,
)
from pgworkbench.experiments.published.failover import experiment as failover
from pgworkbench.experiments.published.osm_import import experiment as osm_import
from pgworkbench.experiments.published.toast_compression import experiment as toast_compression
from pgworkbench.experiments.questions import (
    auto_tune,
    capacity_check,
    index_advisor,
    noise_check,
    query_comparison,
    setting_sweep,
    statement_impact,
    version_bisect,
    version_comparison,
)
from pgworkbench.experiments.questions.custom import experiment as custom
from pgworkbench.experiments.questions.migration_check import experiment as migration_check
from pgworkbench.experiments.questions.replay import experiment as replay

EXPERIMENTS: tuple[Experiment | Search, ...] = (
    custom.EXPERIMENT,
    migration_check.EXPERIMENT,
    statement_impact.EXPERIMENT,
    index_advisor.EXPERIMENT,
    auto_tune.EXPERIMENT,
    replay.EXPERIMENT,
    setting_sweep.EXPERIMENT,
    query_comparison.EXPERIMENT,
    capacity_check.EXPERIMENT,
    noise_check.EXPERIMENT,
    unique_bloat.EXPERIMENT,
    toast_compression.EXPERIMENT,
    catalog_bloat.EXPERIMENT,
    expression_estimates.EXPERIMENT,
    jsonb_indexes.EXPERIMENT,
    effective_cache_size.EXPERIMENT,
    index_tablespace.EXPERIMENT,
    client_scaling.EXPERIMENT,
    backend_memory.EXPERIMENT,
    connection_memory.EXPERIMENT,
    version_comparison.EXPERIMENT,
    version_bisect.EXPERIMENT,
    release_features.EXPERIMENT,
    btree_duplicates.EXPERIMENT,
    failover.EXPERIMENT,
    large_object_dump.EXPERIMENT,
    analyze_prefetch.EXPERIMENT,
    column_masking.EXPERIMENT,
    pgbench_sizing.EXPERIMENT,
    osm_import.EXPERIMENT,
)
# Those that consist of the user's SQL alone, by id.
WITH_PSQL_SCRIPT = {each.id: each for each in (custom.EXPERIMENT, migration_check.EXPERIMENT)}
# What a new user is offered.
FIRST = unique_bloat.EXPERIMENT


def find_experiment(name: str) -> Experiment | Search:
    by_id = {experiment.id: experiment for experiment in EXPERIMENTS}
    if found := by_id.get(name.strip().lower().replace("_", "-")):
        return found
    raise InputError(f'There is no experiment "{name}".', suggest(name, by_id))
