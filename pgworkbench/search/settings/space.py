"""The settings that a search tries, and their values: the catalogue's, or what the user lists."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.kinds import boolean
from pgworkbench.domain.experiment.settings import Setting
from pgworkbench.domain.records.proposals import RejectedChange
from pgworkbench.domain.setting_traits import shapes_data
from pgworkbench.domain.units import BYTE_STEPS, significant
from pgworkbench.search.settings.catalogue import CATALOGUE, Conditions, size_text

# In a user's list: the key that adds the catalogue to it, and two words in place of values.
USUAL, AUTO, SKIP = "usual", "auto", "skip"
RANGE = ".."
_VALUES_IN_A_RANGE = 5


@dataclass(frozen=True)
class SettingSpace:
    """What the user lists. A setting has values, a range such as `1MB..64MB`, `auto` or `skip`."""

    listed: Mapping[str, tuple[str, ...]]

    @property
    def named(self) -> dict[str, tuple[str, ...]]:
        """The settings that must be searched, with their values or the ends of their ranges."""
        return {
            name: () if _is_auto(name, values) else tuple(_ends(values))
            for name, values in self.listed.items()
            if name != USUAL and not _is_word(values, SKIP)
        }

    @property
    def optional(self) -> tuple[str, ...]:
        """Those of the catalogue that are searched where they can be."""
        has_usual = boolean(self.listed[USUAL][0]) if USUAL in self.listed else not self.named
        return tuple(name for name in CATALOGUE if has_usual and name not in self.listed)

    def values(self, conditions: Conditions) -> tuple[dict[str, list[str]], list[RejectedChange]]:
        """The values to try of each setting, and the settings that cannot be tried here."""
        survey, found, skipped = conditions.survey, {}, []
        for name in (*self.named, *self.optional):
            setting = survey.settings.get(name)
            values = self._values_of(name, setting, conditions) if setting else self._unknown(name)
            if values and (why := _obstacle(name, conditions)):
                skipped.append(RejectedChange(name, why))
            elif values:
                found[name] = values
        return found, skipped

    def _unknown(self, name: str) -> list[str]:
        """An optional setting that this version lacks has none. An extension's has its own."""
        return list(self.named.get(name, ()))

    def _values_of(self, name: str, setting: Setting, conditions: Conditions) -> list[str]:
        given = self.listed.get(name, (AUTO,))
        if _is_auto(name, given):
            values = CATALOGUE[name](conditions)
        else:
            values = [value for each in given for value in _spread(each, setting)]
        return [value for value in dict.fromkeys(values) if _is_another(value, setting)]


def _is_auto(name: str, values: Sequence[str]) -> bool:
    return _is_word(values, AUTO) and name in CATALOGUE


def _is_word(values: Sequence[str], word: str) -> bool:
    return [each.lower() for each in values] == [word]


def _ends(values: Sequence[str]) -> list[str]:
    return [end.strip() for each in values for end in each.split(RANGE, 1)]


def _obstacle(name: str, conditions: Conditions) -> str:
    if name not in conditions.survey.changeable:
        return "Here it can be changed only for the whole server. A sandbox can try it."
    if shapes_data(name):
        return "It acts when the data is made or analyzed. setting-sweep can try it."
    if name.startswith("jit") and not conditions.survey.has_jit:
        return "This build of PostgreSQL has no JIT compiler."
    return ""


def _is_another(value: str, setting: Setting) -> bool:
    with suppress(InputError):
        setting.check(value)
        return not setting.is_at(value) or setting.kind == "string"
    return False


def _spread(text: str, setting: Setting) -> list[str]:
    """A value by itself, or a few across a range, the nearest to today's first."""
    if RANGE not in text or setting.kind not in ("integer", "real"):
        return _ends([text])
    low, high = sorted(map(setting.number, _ends([text])))
    shares = [step / (_VALUES_IN_A_RANGE - 1) for step in range(_VALUES_IN_A_RANGE)]
    numbers = [low * (high / low) ** s if low > 0 else low + (high - low) * s for s in shares]
    numbers.sort(key=lambda each: abs(math.asinh(each) - math.asinh(float(setting.value))))
    return [_spelt(each, setting, low, high) for each in numbers]


def _spelt(number: float, setting: Setting, low: float, high: float) -> str:
    """A round value near a number of the setting's own units, within the range."""
    if setting.unit.lstrip("0123456789") in BYTE_STEPS and number > 0:
        text = size_text(number / setting.number("1GB") * BYTE_STEPS["GB"] + 0.5)
        if low <= setting.number(text) <= high:
            return text
    if setting.kind == "integer":
        return str(round(number))
    rounded = float(significant(number, 2).replace(",", ""))
    return f"{min(max(rounded, low), high):.12g}"
