"""The settings that a search tries unasked, and the values that suit a server and its workload.

None risks durability. None is a second handle on the same plans, as seq_page_cost is beside
random_page_cost, or forbids a kind of plan, as enable_nestloop = off does.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pgworkbench.domain.experiment.kinds import ByteSize
from pgworkbench.domain.experiment.survey import Survey, plan_nodes

_MB = 1024**2
# A session may sort or hash this many things at once.
_NODES_PER_SESSION = 2
_USUAL_WORK_MEM = 4 * _MB
# Each is on by default. With off, the planner shuns that kind of node.
_PLAN_SWITCHES = (
    *("enable_bitmapscan", "enable_hashagg", "enable_hashjoin", "enable_indexonlyscan"),
    *("enable_indexscan", "enable_material", "enable_memoize", "enable_mergejoin"),
    *("enable_nestloop", "enable_partition_pruning", "enable_seqscan", "enable_sort"),
)


@dataclass(frozen=True)
class Conditions:
    """What decides the values. `backend_limit` is the most memory that one backend may take."""

    survey: Survey
    backend_limit: int
    is_load: bool

    def bytes(self, setting: str) -> int:
        return ByteSize().parse(self.survey.settings[setting].shown)

    @cached_property
    def memory(self) -> int:
        """The machine's or, where that cannot be seen, what the server's settings suggest."""
        guess = max(4 * self.bytes("shared_buffers"), self.bytes("effective_cache_size"))
        return self.survey.memory or guess

    @cached_property
    def most_work_mem(self) -> int:
        """What every allowed session could take at once, and PostgreSQL's default in any case."""
        sessions = int(self.survey.settings["max_connections"].value)
        free = self.memory - self.bytes("shared_buffers")
        shared = min(free // (sessions * _NODES_PER_SESSION), self.backend_limit // 8)
        return max(shared, _USUAL_WORK_MEM)

    @cached_property
    def data_bytes(self) -> int:
        tables = self.survey.tables
        return sum(table.bytes + sum(index.bytes for index in table.indexes) for table in tables)

    @property
    def exceeds_buffers(self) -> bool:
        return self.data_bytes > self.bytes("shared_buffers")

    @property
    def commits_under_load(self) -> bool:
        return self.is_load and any(each.is_committed for each in self.survey.statements)

    def has_node(self, kind: str) -> bool:
        plans = (plan for each in self.survey.statements for call in each.plans for plan in call)
        return any(node["Node Type"].startswith(kind) for p in plans for node in plan_nodes(p))


def size_text(size: float) -> str:
    """A size as a DBA would write it, rounded down."""
    steps = (1024 * _MB, 128 * _MB, 16 * _MB, _MB, 64 * 1024)
    step = next((each for each in steps if size >= 4 * each), 1024)
    return ByteSize().text(int(size // step * step))


def _work_mem(c: Conditions) -> list[str]:
    sizes = (size * _MB for size in (4, 16, 64, 256))
    allowed = [min(size, c.most_work_mem) for size in sizes]
    return [size_text(size) for size in allowed if size > c.bytes("work_mem")]


def _shared_buffers(c: Conditions) -> list[str]:
    wanted = min(c.memory / 4, 1.25 * c.data_bytes)
    is_more = c.exceeds_buffers and wanted > 1.2 * c.bytes("shared_buffers")
    return [size_text(wanted)] if is_more else []


def _workers(c: Conditions) -> list[str]:
    is_off = c.survey.settings["max_parallel_workers_per_gather"].value == "0"
    if not (is_off or c.has_node("Gather")):
        return []
    return [str(count) for count in (2, 0, 4) if count <= max(c.survey.cores or 4, 2)]


def _only_if(holds: bool, *values: str) -> Sequence[str]:
    return values if holds else ()


# The likeliest gains first. Of two values that tie, the earlier is taken.
CATALOGUE: Mapping[str, Callable[[Conditions], Sequence[str]]] = {
    # Only back to their defaults.
    **dict.fromkeys(_PLAN_SWITCHES, lambda _: ("on",)),
    "work_mem": _work_mem,
    "random_page_cost": lambda _: ("1.5", "1.1", "2.5", "4"),
    "jit": lambda c: _only_if(c.survey.has_jit, "off", "on"),
    "effective_cache_size": lambda c: [size_text(0.75 * c.memory)],
    "constraint_exclusion": lambda _: ("partition", "on"),
    "enable_partitionwise_join": lambda _: ("on", "off"),
    "enable_partitionwise_aggregate": lambda _: ("on", "off"),
    "join_collapse_limit": lambda _: ("8", "12", "16"),
    "from_collapse_limit": lambda _: ("8", "12", "16"),
    "max_parallel_workers_per_gather": _workers,
    "plan_cache_mode": lambda c: _only_if(
        any(each.is_prepared for each in c.survey.statements),
        *("auto", "force_custom_plan", "force_generic_plan"),
    ),
    "effective_io_concurrency": lambda c: _only_if(c.exceeds_buffers, "32", "200"),
    "shared_buffers": _shared_buffers,
    "max_wal_size": lambda c: _only_if(
        c.commits_under_load and c.bytes("max_wal_size") < 4096 * _MB, "4GB"
    ),
    "wal_compression": lambda c: _only_if(c.commits_under_load, "on", "off"),
}


def rules_of_thumb(c: Conditions) -> dict[str, str]:
    """The usual advice for a server with SSDs, as PGTune and the PostgreSQL wiki give it."""
    sessions = int(c.survey.settings["max_connections"].value)
    work_mem = min(0.75 * c.memory / (3 * sessions), c.most_work_mem)
    return {
        **dict(zip(["shared_buffers"], _shared_buffers(c), strict=False)),
        "effective_cache_size": size_text(0.75 * c.memory),
        "work_mem": size_text(max(work_mem, _USUAL_WORK_MEM)),
        "random_page_cost": "1.1",
        "effective_io_concurrency": "200",
    }
