"""Arithmetic and logic on a table's columns, as nested lists that a saved model can hold.

An expression is a number, `["column", place]`, or an operator and its operands, such as `["-", a, b]`. It is
evaluated here and never by Python's `eval`, since it may come from someone else's file.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Expression: TypeAlias = Any

#: Two numbers count as equal if they differ by at most this share of their size.
ROUNDING = 1e-9


def _equal(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.isclose(left, right, rtol=1e-13, atol=ROUNDING)


_OPERATORS: dict[str, Callable[..., np.ndarray]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "==": _equal,
    "!=": lambda left, right: ~_equal(left, right),
    "<": lambda left, right: (left < right) & ~_equal(left, right),
    "<=": lambda left, right: (left < right) | _equal(left, right),
    ">": lambda left, right: (left > right) & ~_equal(left, right),
    ">=": lambda left, right: (left > right) | _equal(left, right),
    "and": np.logical_and,
    "or": np.logical_or,
    "not": np.logical_not,
}


def column(place: int) -> Expression:
    return ["column", int(place)]


def columns_of(expression: Expression) -> list[int]:
    """The places of its columns, each once."""
    if not isinstance(expression, list):
        return []
    if expression[0] in ("column", "recoded"):
        return [expression[1]]
    return list(dict.fromkeys(place for operand in expression[1:] for place in columns_of(operand)))


def evaluate(expression: Expression, table: np.ndarray) -> np.ndarray:
    """For each row. `["recoded", place, numbers]` is a text column, with its levels numbered as another's are."""
    if not isinstance(expression, list):
        return np.full(len(table), float(expression))
    operator, *operands = expression
    if operator == "column":
        return table[:, operands[0]]
    if operator == "recoded":
        return np.array(operands[1], float)[np.nan_to_num(table[:, operands[0]]).astype(int)]
    with np.errstate(all="ignore"):
        return _OPERATORS[operator](*(evaluate(operand, table) for operand in operands))


def signed_sum(terms: dict[int, float]) -> Expression:
    """Of columns by their places, each times its coefficient."""
    total: Expression = 0
    for place, coefficient in terms.items():
        total = ["+", total, ["*", float(coefficient), column(place)]]
    return total


def solve(expression: Expression, place: int, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row, the intercept and the slope of the expression in one column. The slope is NaN if it is curved."""
    probe = table.copy()
    # Probes on the scale of the other terms lose no digits beside them.
    probe[:, place] = 1
    scale = 1 + np.abs(evaluate(expression, probe))
    values = []
    for multiple in (0, 1, 2):
        probe[:, place] = multiple * scale
        values.append(evaluate(expression, probe))
    with np.errstate(all="ignore"):
        is_straight = np.isclose(values[2] - values[1], values[1] - values[0], atol=0) & (values[1] != values[0])
        return values[0], np.where(is_straight, (values[1] - values[0]) / scale, np.nan)
