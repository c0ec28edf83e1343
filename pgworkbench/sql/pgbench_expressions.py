"""The expressions of pgbench's \\set and \\if.

Arithmetic is pgbench's. Random numbers, hashes and permutations have its ranges and about its
distributions, but not its very values.
"""

import math
import operator
import re
from collections.abc import Callable, Mapping
from hashlib import blake2b
from random import Random
from typing import Any

Value = int | float | bool | None
_Lazy = Callable[[], Any]
_TOKEN = re.compile(
    r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|:?\w+|<<|>>|<=|>=|<>|!=|\S)", re.IGNORECASE
)
_CONSTANTS = {"null": None, "true": True, "false": False}
_BOOLEANS = {"t": True, "true": True, "on": True, "f": False, "false": False, "off": False}


class Unevaluable(Exception):
    """An error in an expression, at which pgbench would abort the client."""


def _divide(a: Any, b: Any) -> Any:
    if isinstance(a, float) or isinstance(b, float):
        return a / b
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _modulo(a: Any, b: Any) -> int:
    a, b = _whole(a), _whole(b)
    return int(a - _divide(a, b) * b)


def _whole(number: float) -> int:
    return round(number)


def _on_bits(operation: Callable[[int, int], int]) -> Callable[[Any, Any], int]:
    return lambda a, b: (operation(_whole(a), _whole(b)) + 2**63) % 2**64 - 2**63


def _hash(*values: Any) -> int:
    return int.from_bytes(blake2b(repr(values).encode(), digest_size=8).digest(), signed=True)


def _extreme(choose: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *n: float(choose(n)) if any(isinstance(x, float) for x in n) else choose(n)


# From the loosest to the tightest.
_OR, _AND, _NOT, _IS, _COMPARISON, _BITS, _SUM, _PRODUCT, _SIGN = range(9)
_BINARY: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "=": (_COMPARISON, operator.eq),
    "<>": (_COMPARISON, operator.ne),
    "!=": (_COMPARISON, operator.ne),
    "<": (_COMPARISON, operator.lt),
    "<=": (_COMPARISON, operator.le),
    ">": (_COMPARISON, operator.gt),
    ">=": (_COMPARISON, operator.ge),
    "|": (_BITS, _on_bits(operator.or_)),
    "#": (_BITS, _on_bits(operator.xor)),
    "&": (_BITS, _on_bits(operator.and_)),
    "<<": (_BITS, _on_bits(lambda a, b: a << b % 64)),
    ">>": (_BITS, _on_bits(lambda a, b: a >> b % 64)),
    "+": (_SUM, operator.add),
    "-": (_SUM, operator.sub),
    "*": (_PRODUCT, operator.mul),
    "/": (_PRODUCT, _divide),
    "%": (_PRODUCT, _modulo),
}
_UNARY: dict[str, tuple[int, Callable[[Any], Any]]] = {
    "not": (_NOT, operator.not_),
    "~": (_BITS + 1, lambda a: ~_whole(a)),
    "-": (_SIGN, operator.neg),
    "+": (_SIGN, operator.pos),
}
_LEVELS = {"or": _OR, "and": _AND, "is": _IS, "isnull": _IS, "notnull": _IS}
_LEVELS |= {symbol: level for symbol, (level, _) in _BINARY.items()}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(("hash", "hash_murmur2", "hash_fnv1a"), _hash),
    **dict.fromkeys(("pow", "power"), math.pow),
    "abs": abs,
    "debug": lambda value: value,
    "double": float,
    "exp": math.exp,
    "greatest": _extreme(max),
    "int": _whole,
    "least": _extreme(min),
    "ln": math.log,
    "mod": _modulo,
    "permute": lambda i, size, seed=0: (_whole(i) + _hash(seed)) % _whole(size),
    "pi": lambda: math.pi,
    "sqrt": math.sqrt,
}


def evaluate(expression: str, variables: Mapping[str, str], random: Random) -> Value:
    """The value of an expression.

    `variables` hold text, as `spelt` gives it or as \\gset stored it.
    """
    try:
        parser = _Parser(_TOKEN.findall(expression.replace("\\\n", " ")), variables, random)
        lazy = parser.expression(_OR)
        parser.expect("")
        value: Value = lazy()
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
        raise Unevaluable from error
    return value


def spelt(value: Value) -> str:
    """A value as the text that pgbench puts into SQL."""
    if value is None or isinstance(value, bool):
        return {None: "NULL", True: "true", False: "false"}[value]
    return f"{value:.15g}" if isinstance(value, float) else str(value)


class _Parser:
    """A parser that turns an expression into a function that computes it.

    Evaluation is lazy, since CASE, AND and OR must not evaluate what they do not need.
    """

    def __init__(self, tokens: list[str], variables: Mapping[str, str], random: Random) -> None:
        self._tokens = ["", *reversed(tokens)]
        self._variables, self._random = variables, random

    def expression(self, least: int) -> _Lazy:
        left = self._operand()
        while (level := _LEVELS.get(self._tokens[-1].lower(), -1)) >= least:
            left = self._joined(left, self._tokens.pop().lower(), level)
        return left

    def expect(self, word: str) -> None:
        if not self._takes(word):
            raise ValueError(word)

    def _takes(self, word: str) -> bool:
        return self._tokens[-1].lower() == word and self._tokens.pop() is not None

    def _joined(self, left: _Lazy, symbol: str, level: int) -> _Lazy:
        if level == _IS:
            negated = symbol == "notnull" or (symbol == "is" and self._takes("not"))
            wanted = _CONSTANTS[self._tokens.pop().lower()] if symbol == "is" else None
            return lambda: (left() is wanted) != negated
        right = self.expression(level + 1)
        if symbol in _BINARY:
            return _strict(_BINARY[symbol][1], [left, right])

        def logical() -> Value:
            if (first := left()) is None or bool(first) == (symbol == "or"):
                return None if first is None else bool(first)
            return None if (second := right()) is None else bool(second)

        return logical

    def _operand(self) -> _Lazy:
        token = self._tokens.pop()
        word = token.lower()
        if word in _UNARY:
            level, operation = _UNARY[word]
            return _strict(operation, [self.expression(level)])
        if word == "(":
            inner = self.expression(_OR)
            self.expect(")")
            return inner
        if word == "case":
            return self._case()
        if word.startswith(":"):
            return lambda: _value_of(self._variables[token[1:]])
        if self._takes("("):
            return self._call(word)
        constant = _value_of(word)
        return lambda: constant

    def _case(self) -> _Lazy:
        branches: list[tuple[_Lazy, _Lazy]] = []
        while self._takes("when"):
            condition = self.expression(_OR)
            self.expect("then")
            branches.append((condition, self.expression(_OR)))
        otherwise = self.expression(_OR) if self._takes("else") else lambda: None
        self.expect("end")
        return lambda: next((then for when, then in branches if when()), otherwise)()

    def _call(self, name: str) -> _Lazy:
        arguments: list[_Lazy] = []
        while not self._takes(")"):
            if arguments:
                self.expect(",")
            arguments.append(self.expression(_OR))
        if name.startswith("random"):
            return _strict(lambda *given: self._draw(name, *given), arguments)
        return _strict(_FUNCTIONS[name], arguments)

    def _draw(self, name: str, low: Any, high: Any, parameter: float = 0) -> int:
        low, count, random = _whole(low), _whole(high) - _whole(low) + 1, self._random
        if name == "random":
            return int(low + random.randrange(count))
        while True:
            if name == "random_exponential":
                share = random.expovariate(parameter)
            elif name == "random_gaussian":
                share = random.gauss(0.5, 0.5 / parameter)
            else:
                # Zipf's law by its continuous twin, cut off at the end of the range.
                tail = (count + 1) ** (1 - parameter)
                share = ((1 - random.random() * (1 - tail)) ** (1 / (1 - parameter)) - 1) / count
            if 0 <= share < 1:
                return int(low + share * count // 1)


def _strict(operation: Callable[..., Any], operands: list[_Lazy]) -> _Lazy:
    """A lazy call of `operation` that gives NULL if any operand is NULL."""

    def result() -> Any:
        values = [operand() for operand in operands]
        return None if None in values else operation(*values)

    return result


def _value_of(text: str) -> Value:
    word = text.strip().lower()
    if word == "null" or word in _BOOLEANS:
        return _BOOLEANS.get(word)
    return int(word) if word.lstrip("+-").isdecimal() else float(word)
