"""A setting as pg_settings describes it, and the values that it accepts."""

import math
import re
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError, suggest
from pgworkbench.domain.experiment.kinds import SECOND_STEPS, boolean, quantity
from pgworkbench.domain.units import BYTE_STEPS

_OVERRIDES = {
    "user": "ALTER ROLE … SET",
    "database": "ALTER DATABASE … SET",
    "database user": "ALTER ROLE … IN DATABASE … SET",
    "global": "ALTER ROLE ALL SET",
    "command line": "the server's command line",
}


@dataclass(frozen=True)
class Setting:
    """One row of pg_settings."""

    name: str
    # In `unit`, and as SHOW prints it.
    value: str
    shown: str
    unit: str
    kind: str
    context: str
    source: str
    minimum: float | None
    maximum: float | None
    choices: list[str]
    pending_restart: bool
    description: str
    built_in: str | None = None
    # None unless the value is from a file, and the role may know which.
    file: str | None = None

    @property
    def override(self) -> str:
        """What gives this session a value other than the server's, if anything does."""
        return _OVERRIDES.get(self.source, "")

    def number(self, text: str) -> float:
        """Parse a numeric value, and convert it to the setting's own unit."""
        base = re.fullmatch(r"(\d*)(\w+)", self.unit)
        steps: dict[str, float] = {}
        if base:
            table = BYTE_STEPS if base[2] in BYTE_STEPS else SECOND_STEPS
            one = int(base[1] or 1) * table[base[2]]
            steps = {suffix: factor / one for suffix, factor in table.items()}
        expected = f"a number, with or without {', '.join(steps)}" if steps else "a number"
        number = quantity(text, steps, expected)
        if (suffix := text.strip().lstrip("+-0123456789.e ")) and suffix not in steps:
            raise InputError(f'cannot be "{text}": units are spelt {", ".join(steps)}.')
        return round(number) if self.kind == "integer" else number

    def check(self, text: str) -> None:
        """Raise unless the server would accept this value. The message reads on from the name."""
        if self.kind in ("integer", "real"):
            low, high = self.minimum or 0, self.maximum or 0
            if not low <= self.number(text) <= high:
                unit = f" (in units of {self.unit})" if self.unit else ""
                raise InputError(f'must be from {low:.12g} to {high:.12g}{unit}, not "{text}".')
        elif self.kind == "bool" and boolean(text) is None:
            raise InputError(f'must be on or off, not "{text}".')
        elif self.kind == "enum" and self._choice(text) is None:
            raise InputError(f'cannot be "{text}".', suggest(text, self.choices))

    def is_at(self, text: str) -> bool:
        """Whether the session that this was read from runs with the value."""
        if self.kind in ("integer", "real"):
            # In a few, such as wal_buffers, the server replaces the default by its own choice.
            asks_for_it = self.built_in in ("-1", "0") and self.number(text) == int(self.built_in)
            automatic = (
                asks_for_it and self.context == "postmaster" and self.name.endswith("_buffers")
            )
            return automatic or math.isclose(self.number(text), float(self.value), rel_tol=1e-5)
        if self.kind == "bool":
            return boolean(text) == boolean(self.value)
        if self.kind == "enum":
            # One more synonym that the list hides: wal_compression "on" is shown as "pglz".
            return self.value in (self._choice(text), "pglz" if boolean(text) else None)
        # Strings are tidied up by the server, so a value that we gave is taken on trust.
        return text.lower() == self.value.lower() or self.source in ("client", "session")

    def _choice(self, text: str) -> str | None:
        word = (
            {True: "on", False: "off", None: text}[boolean(text)] if "on" in self.choices else text
        )
        return next((c for c in self.choices if c.lower() == word.strip().lower()), None)
