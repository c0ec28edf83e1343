"""Checks of whether the cases were what they were meant to be."""

import re

from pgworkbench.analysis.evidence import RunEvidence, by_case
from pgworkbench.analysis.report.plan_charts import trial_plans
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.validity.endings import Ending, passed, unknown, warned

_NO_BEARING = re.compile(
    r"log_|lc_|DateStyle|TimeZone|default_text_search|dynamic_shared|max_stack|client_|_slots$"
    r"|password_|stats_temp|huge_pages_status|shared_memory_size|_buffers_auto|in_hot_standby"
)


def cache_warm(seen: RunEvidence) -> Ending:
    claimed = any(evidence.cold for _, evidence in seen.trials)
    return passed(
        "The pages really came from disk." if claimed else "No cache was meant to be cold."
    )


def pooler(seen: RunEvidence) -> Ending:
    if any(evidence.pooler for _, evidence in seen.trials):
        return warned("A pooler stood in between, and its cost is in every figure.")
    return passed("Each session had a backend of its own.")


def setting_ignored(seen: RunEvidence) -> Ending:
    read = any(evidence.settings_read for _, evidence in seen.trials)
    return passed(
        "Each was read back as the workload's role." if read else "No setting was changed."
    )


def hidden_difference(seen: RunEvidence) -> Ending:
    servers = seen.run.spec.servers
    if len(servers) < 2:
        return passed("There is only one server.")
    found = [server.settings | server.traits for server in servers]
    names = sorted({name for each in found for name in each if not _NO_BEARING.search(name)})
    values = {name: [each.get(name, "default") for each in found] for name in names}
    # One version's initdb spells out a default that another's leaves to itself.
    differing = {
        name: each
        for name, each in values.items()
        if len(set(each)) > 1 and not (all(s.sandbox for s in servers) and "default" in each)
    }
    if not differing:
        return passed("Their settings, checksums, collation and build options are alike.")
    shown = [f"{name} ({' against '.join(each)})" for name, each in list(differing.items())[:4]]
    more = [f"{len(differing) - 4} more"] if len(differing) > 4 else []
    message = f"The servers also differ in {listing(shown + more)}."
    return warned(message) if seen.timed else passed(f"{message} No time is measured, though.")


def plan_changed(seen: RunEvidence) -> Ending:
    noted = [(trial, plans) for trial, _ in seen.trials if (plans := trial_plans(trial))]
    for case, found in by_case(noted).items():
        for name in found[0]:
            kinds = {(p[name].shape, p[name].jit_functions > 0) for p in found if name in p}
            if len(kinds) > 1:
                whose = seen.run.spec.case_name(case)
                return warned(f"The plan of {name} changed between the trials of {whose}.")
    if not noted:
        return unknown("This run took no plans.")
    return passed("Each case kept its plans from trial to trial.")
