"""What a change does to statements and to writes, in words."""

from collections.abc import Sequence

from pgworkbench.analysis.report.wording import listing
from pgworkbench.domain.records.proposals import StatementEffect, WriteEffect
from pgworkbench.domain.units import TWOFOLD, Unit, format_value, plural, significant, some_of

_MOST_NAMED = 2
# Smaller differences in WAL, and in the share of HOT updates, are not worth a mention.
_MORE_WAL, _FEWER_HOT = 1.1, 0.1


def percent(share: float) -> str:
    return f"{significant(100 * share, 2)}%"


def speed_in_words(ratio: float) -> str:
    """A time over an earlier one, to follow "makes it": `6.3× faster`, `take 20% less time`."""
    if (factor := max(ratio, 1 / ratio)) >= TWOFOLD:
        return f"{significant(factor, 2)}× {'slower' if ratio > 1 else 'faster'}"
    return f"take {percent(abs(ratio - 1))} {'more' if ratio > 1 else 'less'} time"


def effects_in_words(effects: Sequence[StatementEffect]) -> str:
    """The first few effects, to follow "makes"; empty if there are none."""
    words = [f'"{each.name}" {speed_in_words(each.ratio)}' for each in effects[:_MOST_NAMED]]
    if others := effects[_MOST_NAMED:]:
        direction = "slower" if others[0].ratio > 1 else "faster"
        words.append(f"{plural(len(others), 'more statement')} {direction}")
    return listing(words) if words else ""


def write_in_words(write: WriteEffect) -> str:
    """What an index does to a write besides its time."""
    before, after, clauses = write.before, write.after, []
    hot = before.hot_share, after.hot_share
    if hot[0] is not None and hot[1] is not None and hot[0] - hot[1] > _FEWER_HOT:
        clauses.append(f"its HOT updates fall from {hot[0]:.0%} to {hot[1]:.0%}")
    old, new = (format_value(each.wal_bytes, Unit.BYTES) for each in (before, after))
    if after.wal_bytes > _MORE_WAL * before.wal_bytes:
        clauses.append(f"its WAL per call grows from {old} to {new}")
    return ", and ".join(clauses) or f"its WAL per call stays near {old}"


def effects_cell(effects: Sequence[StatementEffect]) -> str:
    """The statements by name, for a table. Their figures are left to the confirming rounds."""
    return some_of([each.name for each in effects], 4) or "none"
