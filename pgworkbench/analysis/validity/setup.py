"""Checks of whether the cases were what they were meant to be."""

import re

from pgworkbench.analysis.evidence import RunEvidence, by_case
from pgworkbench.analysis.report.wording import listing
from pgworkbench.analysis.statements.noted_plans import trial_plans
from pgworkbench.analysis.validity.endings import (
    ONE_TRIAL,
    Ending,
    not_applicable,
    passed,
    unknown,
    warned,
)

_NO_BEARING = re.compile(
    r"log_|lc_|DateStyle|TimeZone|default_text_search|dynamic_shared|max_stack|client_|_slots$"
    r"|password_|stats_temp|huge_pages_status|shared_memory_size|_buffers_auto|in_hot_standby"
)


def cache_warm(seen: RunEvidence) -> Ending:
    if any(evidence.cold for _, evidence in seen.trials):
        return passed("The cache was cold: the pages were read from disk.")
    return not_applicable("This run does not measure a cold cache.")


def pooler(seen: RunEvidence) -> Ending:
    if any(evidence.pooler for _, evidence in seen.trials):
        return warned("The run connected through a pooler, so every figure includes its overhead.")
    return passed("No pooler was detected: each session had a backend of its own.")


def setting_ignored(seen: RunEvidence) -> Ending:
    if any(evidence.settings_read for _, evidence in seen.trials):
        return passed("Each changed setting was read back, and applied to the workload's role.")
    return not_applicable("This run changes no setting.")


def hidden_difference(seen: RunEvidence) -> Ending:
    servers = seen.run.spec.servers
    if len(servers) < 2:
        return not_applicable("This run has only one server.")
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
        return passed("The servers have the same settings, checksums, collation and build options.")
    shown = [f"{name} ({' against '.join(each)})" for name, each in list(differing.items())[:4]]
    more = [f"{len(differing) - 4} more"] if len(differing) > 4 else []
    message = f"The servers also differ in {listing(shown + more)}."
    if seen.timed:
        return warned(message)
    return not_applicable(f"This run measures no times or rates. {message}")


def plan_changed(seen: RunEvidence) -> Ending:
    noted = [(trial, plans) for trial, _ in seen.trials if (plans := trial_plans(trial))]
    cases = by_case(noted)
    for case, found in cases.items():
        for name in found[0]:
            kinds = {(p[name].shape, p[name].jit_functions > 0) for p in found if name in p}
            if len(kinds) > 1:
                whose = seen.run.spec.case_name(case)
                return warned(f"The plan of {name} changed between the trials of {whose}.")
    if not noted:
        return unknown("This run recorded no query plans.")
    if all(len(found) == 1 for found in cases.values()):
        return ONE_TRIAL
    return passed("No query plan changed between the trials of a case.")
