"""Values of a setting that are worth a trial, from pg_settings and the machine's size."""

from dataclasses import dataclass

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.kinds import ByteSize
from pgworkbench.domain.experiment.settings import Setting

_MB = 1024**2
_USUAL = {
    "work_mem": ("4MB", "16MB", "64MB", "256MB"),
    "maintenance_work_mem": ("64MB", "256MB", "1GB"),
    "random_page_cost": ("1.1", "2", "4"),
    "effective_io_concurrency": ("1", "16", "200"),
    "max_wal_size": ("1GB", "4GB", "16GB"),
    "synchronous_commit": ("on", "off"),
}
_SHARES_OF_MEMORY = {"shared_buffers": (1 / 8, 1 / 4), "effective_cache_size": (1 / 2, 3 / 4)}
_BY_CORES = ("max_parallel_workers_per_gather", "max_parallel_maintenance_workers")


@dataclass(frozen=True)
class SuggestedValues:
    """The values of a setting that are worth trying. The current one is first, as the baseline."""

    description: str
    values: tuple[str, ...]


def suggest_values(setting: Setting, cores: int | None, memory: int | None) -> SuggestedValues:
    values = [setting.shown]
    for text in _candidates(setting, cores, memory):
        try:
            setting.check(text)
        except InputError:
            continue
        if not setting.is_at(text) and text not in values:
            values.append(text)
    return SuggestedValues(setting.description, tuple(values))


def _candidates(setting: Setting, cores: int | None, memory: int | None) -> list[str]:
    if setting.name in _USUAL:
        return list(_USUAL[setting.name])
    if setting.name in _SHARES_OF_MEMORY and memory:
        steps = (
            max(round(memory * share / (256 * _MB)), 1) for share in _SHARES_OF_MEMORY[setting.name]
        )
        return [ByteSize().text(step * 256 * _MB) for step in steps]
    if setting.name in _BY_CORES and cores:
        return [str(count) for count in (0, 2, 4, 8, 16) if count <= cores]
    if setting.kind in ("integer", "real") and (now := float(setting.value)) > 0:
        whole = setting.kind == "integer"
        return [f"{round(now * factor) if whole else now * factor:.12g}" for factor in (0.25, 4)]
    return ["on", "off"] if setting.kind == "bool" else list(setting.choices)
