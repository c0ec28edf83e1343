"""Parameters, their values in one run, and their values in one case."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Generic, TypeVar, overload

from pgworkbench.domain.errors import InputError
from pgworkbench.domain.experiment.kinds import Kind, ListOf, PartError
from pgworkbench.domain.experiment.request import Size, SourceFile
from pgworkbench.domain.records.runs import Axis, Level, Levels
from pgworkbench.domain.records.stages import Candidate

T = TypeVar("T")
L = TypeVar("L", bound=Level)


@dataclass(frozen=True, eq=False)
class Param(Generic[T]):
    """A parameter of an experiment, with a preset value for each size.

    `default` is the standard size's value. A preset may be a function of earlier parameters.
    """

    name: str
    label: str
    kind: Kind[T]
    _: KW_ONLY
    default: "T | Callable[[Values], T]"
    quick: "T | Callable[[Values], T] | None" = None
    full: "T | Callable[[Values], T] | None" = None
    help: str = ""
    # Folded away in the wizard.
    advanced: bool = False
    # Whether it has any effect, given the others; the wizard hides it when it has none.
    applies: "Callable[[Values], bool] | None" = None
    # For a mapping: whether it takes every `--set` name that is no parameter's.
    takes_other_names: bool = False

    def preset(self, earlier: "Values") -> T:
        sized = {Size.QUICK: self.quick, Size.FULL: self.full}.get(earlier.size)
        chosen = self.default if sized is None else sized
        return chosen(earlier) if callable(chosen) else chosen


class Factor(Param[tuple[L, ...]]):
    """A parameter with a list of levels, of which each case takes one."""

    def __init__(self, name: str, label: str, level: Kind[L], **options: Any) -> None:
        super().__init__(name, label, ListOf(level), **options)

    def axis(self, values: "Values") -> Axis:
        return Axis(self.name, self.label, values[self], self.kind.unit)


class ValueProblem(InputError):
    """An error in a parameter's value. The wizard shows it at that field."""

    def __init__(
        self, name: str, message: str, hint: str = "", *, cause: InputError | None = None
    ) -> None:
        super().__init__(message, hint, cause=cause)
        self.name = name


@dataclass(frozen=True)
class Values:
    """Every parameter's value. `values[ROWS]` has the type of that parameter."""

    by_name: Mapping[str, Any]
    size: Size = Size.STANDARD
    sandboxes_only: bool = True
    any_sandbox: bool = True
    # How many servers and sandboxes the user chose; 0 for the suggested ones.
    targets_chosen: int = 0
    # The names that the user set; the others follow `size`.
    given: frozenset[str] = frozenset()
    source: SourceFile | None = field(default=None, compare=False)
    # As in its request.
    is_partial: bool = False

    def __getitem__(self, param: Param[T]) -> T:
        value: T = self.by_name[param.name]
        return value

    def get(self, param: Param[T], otherwise: T) -> T:
        """The value of a parameter, or `otherwise` if this experiment does not have it."""
        value: T = self.by_name.get(param.name, otherwise)
        return value

    def dumped(self, param: Param[Any]) -> Any:
        """A parameter's value as plain data, for JSON and TOML."""
        return param.kind.dump(self[param])

    def problem(self, name: str, message: str, hint: str = "") -> ValueProblem:
        """An error in the parameter `name` or `name.key`, with its line if it came from a file."""
        lines = self.source.lines if self.source else {}
        parts = name.split(".")
        around = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
        line = next(filter(None, map(lines.get, around)), None)
        place = f"{self.source.path}, line {line}: " if self.source and line else ""
        return ValueProblem(name.partition(".")[0], place + message, hint)


@dataclass(frozen=True)
class CaseSpec:
    """One case before it has a server: `case[FACTOR]` is its level, `case[PARAM]` a value."""

    values: Values
    levels: Levels
    # What a search has changed on top of its levels.
    candidate: Candidate = field(default_factory=Candidate)

    @overload
    def __getitem__(self, param: Factor[L]) -> L: ...
    @overload
    def __getitem__(self, param: Param[T]) -> T: ...
    def __getitem__(self, param: Param[Any]) -> Any:
        return self.levels[param.name] if isinstance(param, Factor) else self.values[param]


def resolve(
    params: Sequence[Param[Any]], given: Mapping[str, object], blank: Values
) -> tuple[Values, list[ValueProblem]]:
    """Parse what was given and fill in the rest. A wrong value is reported, and its preset used."""
    found: dict[str, Any] = {}
    values = replace(blank, by_name=found, given=frozenset(given))
    problems = []
    for param in params:
        found[param.name] = param.preset(values)
        if param.name in given:
            try:
                found[param.name] = param.kind.parse(given[param.name])
            except InputError as error:
                message = f"{param.name} {error.message}"
                path = f"{param.name}.{error.path}" if isinstance(error, PartError) else param.name
                problems.append(values.problem(path, message, error.hint))
    return values, problems
