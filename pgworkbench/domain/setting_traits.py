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
}
_DATE_ORDERS = ("dmy", "mdy", "ymd", "euro", "european", "us", "noneuro", "noneuropean")


def shapes_data(setting: str) -> bool:
    """Whether the setting can change the data that a set-up makes."""
    return acts_only_on_writes(setting) or bool(_ON_LITERALS.fullmatch(setting.lower()))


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
