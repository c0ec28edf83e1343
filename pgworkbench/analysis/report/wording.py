"""Verdicts in sentences that say no more than the verdicts do."""

from collections.abc import Sequence

from pgworkbench.analysis.statistics.comparisons import deciding, size_of_change
from pgworkbench.analysis.statistics.estimates import spelt, value
from pgworkbench.analysis.statistics.intervals import MAX_ROUNDS
from pgworkbench.analysis.statistics.winners import Saving, Winner, cheaper_side, find_winner
from pgworkbench.domain.records.metrics import Metric
from pgworkbench.domain.records.outcome import UNEQUAL_WORK, Comparison, Verdict
from pgworkbench.domain.records.runs import SERVER, Levels, Run
from pgworkbench.domain.units import (
    format_change,
    format_change_interval,
    format_value,
    significant,
)


def in_sentence(metric: Metric) -> str:
    """A metric's label in mid-sentence; an acronym such as WAL keeps its capitals."""
    label = metric.label
    return label if label[1:2].isupper() else label[:1].lower() + label[1:]


def listing(items: Sequence[str]) -> str:
    """Join the items as in `a, b and c`."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def quoted(name: str) -> str:
    """The name in quotes if it has several words, to set it off from the sentence around it."""
    return f'"{name}"' if " " in name else name


def case_title(run: Run, levels: Levels) -> str:
    """The name of some of a case's levels. A bare version is PostgreSQL's."""
    name = run.spec.name_of(levels)
    return f"PostgreSQL {name}" if SERVER in levels and name[:1].isdigit() else name


def case_in_sentence(title: str) -> str:
    """A case's title with quotes if it needs them, as `PostgreSQL 18` does not."""
    return quoted(title) if " " in title.removeprefix("PostgreSQL ") else title


def spell_verdict(comparison: Comparison) -> str:
    """The verdict as text, with the reason if it is withheld: `inconclusive (unequal work)`."""
    why = comparison.withheld.replace("-", " ")
    return f"{comparison.verdict} ({why})" if why else comparison.verdict


def change(comparison: Comparison) -> str:
    """The change as text: `+12%, 95% interval +8% to +17%`."""
    if comparison.ratio is None:
        return "from zero"
    text = format_change(comparison.ratio)
    return f"{text}, 95% interval {interval(comparison)}" if interval(comparison) else text


def interval(comparison: Comparison) -> str:
    if comparison.low is None or comparison.high is None:
        return ""
    return format_change_interval(comparison.low, comparison.high)


def baseline_name(run: Run, comparison: Comparison) -> str:
    """The baseline's name, made of the levels in which it differs from its candidate."""
    before, after = (run.spec.cases[case] for case in (comparison.baseline, comparison.candidate))
    return run.spec.name_of({name: level for name, level in before.items() if after[name] != level})


def verdict_sentence(run: Run, comparison: Comparison) -> str:
    names = (run.spec.case_name(comparison.candidate), baseline_name(run, comparison))
    candidate, baseline = map(quoted, names)
    if comparison.withheld == UNEQUAL_WORK:
        return f"Whole transactions of {candidate} and {baseline} cannot be compared."
    if comparison.withheld:
        return f"{candidate} gets no verdict against {baseline}."
    figures = f"({in_sentence(run.spec.metric(comparison.metric))} {change(comparison)})"
    match comparison.verdict:
        case Verdict.BETTER | Verdict.WORSE:
            return f"{candidate} is {comparison.verdict} than {baseline} {figures}."
        case Verdict.EQUIVALENT:
            margin = significant(run.spec.method.margin * 100)
            return f"{candidate} is equivalent to {baseline} within {margin}% {figures}."
    return (
        f"This run cannot tell {candidate} from {baseline} {figures}. {rounds_advice([comparison])}"
    )


def rounds_advice(comparisons: Sequence[Comparison]) -> str:
    """What it would take to decide inconclusive comparisons."""
    if any(comparison.basis == "difference" for comparison in comparisons):
        return "More rounds may settle it."
    if any(comparison.low is None for comparison in comparisons):
        return "One round gives no interval, so run six or more."
    needed = [c.rounds_needed for c in comparisons if c.rounds_needed]
    fewest = [c.rounds_if_real for c in comparisons if c.rounds_if_real]
    if_real = max(fewest) if len(fewest) == len(comparisons) else None
    as_seen = f"if {'each' if comparisons[1:] else 'the'} difference is as large as it looks"
    if len(needed) == len(comparisons):
        fewer = f", or of about {if_real} {as_seen}" if if_real else ""
        return f"A new run of about {max(needed)} rounds should settle it{fewer}."
    too_many = f"would take over {MAX_ROUNDS:,} rounds, so make the trials longer."
    if needed:
        some = f"A new run of about {max(needed)} rounds should settle {len(needed)} of them"
        return f"{some}. The rest {too_many}"
    if if_real:
        return f"About {if_real} rounds should show it, {as_seen}. Ruling one out {too_many}"
    return f"A sure verdict {too_many}"


def tie_sentence(run: Run, winner: Winner) -> str:
    """Who ties with the winner, and why it was chosen; empty without a tie."""
    if not winner.tied:
        return ""
    case = winner.comparison.candidate
    chosen, *others = (quoted(run.spec.case_name(each)) for each in (case, *winner.tied))
    others = others if len(others) <= 3 else [*others[:2], f"{len(others) - 2} more"]
    tie = f"It is a tie between {listing([chosen, *others])}, which this run cannot tell apart"
    if winner.saving:
        return f"{tie}; it goes to {chosen}, which {_costs_less(run, winner.saving)}."
    if winner.nearest:
        return f"{tie}; it goes to {chosen}, which is nearest to the baseline."
    return f"{tie}, and none of them is cheaper."


def conclude(run: Run) -> str:
    """The answer that any run's verdicts give, whatever its experiment."""
    comparisons = deciding(run)
    if not comparisons:
        return figures_sentence(run)
    if len(comparisons) == 1:
        return f"{verdict_sentence(run, comparisons[0])} {_cheaper(run, comparisons)}".strip()
    judged = [c for c in comparisons if not c.withheld]
    by_verdict = {v: [c for c in judged if c.verdict is v] for v in Verdict}
    counts = [f"{_count(len(found), 'is', 'are')} {v}" for v, found in by_verdict.items() if found]
    if withheld := len(comparisons) - len(judged):
        counts.append(f"{_count(withheld, 'has', 'have')} no verdict")
    sentences = []
    if winner := find_winner(run, comparisons):
        sentences += [tie_sentence(run, winner), verdict_sentence(run, winner.comparison)]
    if worse := by_verdict[Verdict.WORSE]:
        sentences.append(verdict_sentence(run, max(worse, key=size_of_change)))
    if not (winner or worse or withheld):
        sentences.append("No difference was shown.")
    sentences.append(f"Of {len(comparisons)} comparisons with the baseline, {listing(counts)}.")
    if not (winner or worse) and (open_ones := by_verdict[Verdict.INCONCLUSIVE]):
        sentences.append(rounds_advice(open_ones))
    if not winner:
        sentences.append(_cheaper(run, comparisons))
    return " ".join(filter(None, sentences))


def _count(number: int, one: str, several: str) -> str:
    return f"{number} {one if number == 1 else several}"


def _cheaper(run: Run, comparisons: Sequence[Comparison]) -> str:
    """A sentence on the cheaper side of the first tie with the baseline that has one."""
    for c in comparisons:
        tied = c.verdict is Verdict.EQUIVALENT or (c.verdict is Verdict.INCONCLUSIVE and c.low)
        if tied and not run.outcome.caveats and (saving := cheaper_side(run, c)):
            tie = "The tie" if c.verdict is Verdict.EQUIVALENT else "Until then it is a tie, which"
            name = quoted(run.spec.case_name(saving.case))
            return f"{tie} goes to {name}: it {_costs_less(run, saving)}."
    return ""


def _costs_less(run: Run, saving: Saving) -> str:
    less, more = (spelt(run, case, saving.metric) for case in (saving.case, saving.rival))
    return f"costs less ({in_sentence(saving.metric)}: {less} against {more})"


def figures_sentence(run: Run) -> str:
    """The first few cases' values of the deciding metric, or of the first that was measured."""
    spec = run.spec
    for metric in sorted(spec.metrics, key=lambda metric: metric.name != spec.method.primary):
        values = {case: value(run, case, metric) for case in range(len(spec.cases))}
        figures = [
            f"{format_value(found, metric.unit)} for {spec.case_name(case)}"
            for case, found in values.items()
            if found is not None
        ]
        if figures:
            shown = [*figures[:4], f"{len(figures) - 4} more cases"] if figures[5:] else figures
            # The name of a case of several factors has commas of its own.
            is_plain = not any(", " in each for each in shown)
            return f"{metric.label}: {listing(shown) if is_plain else '; '.join(shown)}."
    return "No trial gave a result."
