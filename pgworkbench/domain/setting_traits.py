"""What must be known of some of PostgreSQL's settings before any server can be asked."""

import re

# They act when rows are stored, indexed or analyzed.
_ON_WRITES = re.compile(
    r"default_(statistics_target|toast_compression|table_access_method|tablespace)"
    r"|gin_pending_list_limit|vacuum_\w*freeze\w*"
)
# They decide what a literal means, in a set-up as in a workload.
_ON_LITERALS = re.compile(
    r"timezone|datestyle|intervalstyle|lc_monetary|default_text_search_config"
    r"|standard_conforming_strings"
)
# They decide which rows a query finds. So may any of an extension or an application.
_ON_RESULTS = re.compile(
    r"\w+\..+|search_path|row_security|gin_fuzzy_search_limit|transform_null_equals|array_nulls"
    r"|default_text_search_config"
)
# They act only by changing plans, or whether a plan is compiled.
_ON_PLANS = re.compile(
    r"enable_\w+|\w+_cost|effective_cache_size|\w+_collapse_limit|geqo\w*|constraint_exclusion|jit"
    r"|cursor_tuple_fraction|min_parallel_\w+|recursive_worktable_factor"
)
# One value of these is itself a list, or free text.
_HOLD_COMMAS = re.compile(
    r"\w+_libraries|temp_tablespaces|synchronous_standby_names|synchronized_standby_slots"
    r"|log_(destination|line_prefix)|wal_consistency_checking|debug_io_direct"
    r"|createrole_self_grant|restrict_nonsystem_relation_kind|plpgsql\.extra_\w+|pgaudit\.log"
)
# What no measurement shows of a setting.
RISKS = {
    "synchronous_commit": "With off, a crash can lose the last commits that were acknowledged.",
    "fsync": "With off, a power cut can corrupt the whole cluster.",
    "full_page_writes": "With off, a power cut can corrupt data.",
    "work_mem": "Each sort and hash of each session may take this much.",
    "shared_buffers": "The server holds this memory from its start, and the file cache loses it.",
    "random_page_cost": "A low value suits data in memory or on SSDs. It can move any plan.",
    "effective_cache_size": "It takes no memory, but can move any plan towards index scans.",
    "constraint_exclusion": "With on, planning any query also weighs its tables' CHECKs.",
    "jit": "Long queries outside this workload may gain from compiling, and short ones lose.",
    "max_parallel_workers_per_gather": (
        "More workers take cores and work_mem from other sessions. Fewer slow large queries down."
    ),
    "join_collapse_limit": "A higher limit makes large joins slower to plan.",
    "from_collapse_limit": "A higher limit makes large joins slower to plan.",
    "enable_partitionwise_join": "With on, each pair of partitions may take work_mem of its own.",
    "enable_partitionwise_aggregate": "With on, each partition may take work_mem of its own.",
    "plan_cache_mode": "It holds for every prepared statement, those in functions too.",
    "effective_io_concurrency": "More reads at once can delay other sessions on a slow disk.",
    "max_wal_size": "WAL may take this much disk, and recovery after a crash takes longer.",
    "wal_compression": "Compressing pages takes CPU on the primary and on each standby.",
}
_DATE_ORDERS = ("dmy", "mdy", "ymd", "euro", "european", "us", "noneuro", "noneuropean")


def shapes_data(setting: str) -> bool:
    """Whether the setting can change the data that a set-up makes."""
    return acts_only_on_writes(setting) or bool(_ON_LITERALS.fullmatch(setting.lower()))


def risk_of(setting: str) -> str:
    return RISKS.get(setting, "It also holds for work that is not in this workload.")


def acts_only_on_plans(setting: str) -> bool:
    return bool(_ON_PLANS.fullmatch(setting.lower()))


def may_change_results(setting: str) -> bool:
    return bool(_ON_RESULTS.fullmatch(setting.lower()))


def acts_only_on_writes(setting: str) -> bool:
    return bool(_ON_WRITES.fullmatch(setting.lower()))


def values_in(setting: str, text: str) -> list[str]:
    """Split a text into a setting's values, at commas unless those belong to a value.

    Where they do, `|` separates the values.
    """
    if _HOLD_COMMAS.fullmatch(setting):
        return [each.strip() for each in text.split("|")]
    words = [word.strip() for word in text.split(",") if word.strip()]
    return _date_styles(words) if setting == "datestyle" else words


def text_of(setting: str, values: tuple[str, ...]) -> str:
    """Join a setting's values as a user would type them."""
    return (" | " if _HOLD_COMMAS.fullmatch(setting) else ", ").join(values)


def _date_styles(words: list[str]) -> list[str]:
    """Group words into values of DateStyle: a format, a field order, or both, as in `iso, mdy`."""
    values: list[list[str]] = []
    for word in words:
        last = values[-1] if values else []
        if len(last) == 1 and (last[0].lower() in _DATE_ORDERS) != (word.lower() in _DATE_ORDERS):
            last.append(word)
        else:
            values.append([word])
    return [", ".join(value) for value in values]
