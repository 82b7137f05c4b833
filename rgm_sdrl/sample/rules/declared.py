"""Rules as a user writes them, such as "end >= start" or "payment != 'cash' or tip == 0"."""

import ast
import re
import warnings
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from rgm_sdrl.columns.codecs import Date, Text
from rgm_sdrl.errors import InputError
from rgm_sdrl.sample.rules.expressions import Expression, column, columns_of, evaluate
from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.sample.rules.kinds import Bounded, Condition, Rule
from rgm_sdrl.sample.rules.sums import Formula

_SIGNS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.And: "and", ast.Or: "or"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
}
_LOGICAL = ("==", "!=", "<", "<=", ">", ">=", "and", "or", "not")
_LONGEST_RULE = 1000
#: Text in quotes, a column's name in backticks, or a lone = that is meant as ==.
_SPECIAL = re.compile(r"""'[^']*'|"[^"]*"|`([^`]+)`|(?<![<>=!])=(?!=)""")


@dataclass
class _Reader:
    facts: Facts
    text: str
    #: The names that stood in backticks, by the plain names that stand in for them.
    quoted: dict[str, str] = field(default_factory=dict)

    def refuse(self, cause: str) -> NoReturn:
        raise InputError(f"the rule {self.text[:100]!r} {cause}")

    def _plain(self, found: re.Match[str]) -> str:
        if found[1] is None:
            return "==" if found[0] == "=" else found[0]
        name = f"_quoted_{len(self.quoted)}"
        self.quoted[name] = found[1]
        return name

    def read(self) -> Expression:
        if len(self.text) > _LONGEST_RULE:
            self.refuse(f"has more than {_LONGEST_RULE:,} characters; split it")
        try:
            tree = ast.parse(_SPECIAL.sub(self._plain, self.text).strip(), mode="eval").body
        except (SyntaxError, ValueError):
            self.refuse("cannot be read; write it as end >= start, with `backticks` around a name that has spaces")
        expression = self._expression(tree)
        if not columns_of(expression) or expression[0] not in _LOGICAL:
            self.refuse("compares no column with anything; write it as end >= start")
        return expression

    def _place(self, node: ast.AST) -> int | None:
        if not isinstance(node, ast.Name):
            return None
        (place,) = self.facts.schema.places([self.quoted.get(node.id, node.id)], f"the rule {self.text[:100]!r}")
        if place in self.facts.schema.identifiers:
            self.refuse(f"names {self.facts.name(place)!r}, whose values are made up; leave that column out of it")
        return place

    def _expression(self, node: ast.AST) -> Expression:
        match node:
            case ast.Constant(value=bool() | int() | float() as number):
                return float(number)
            case ast.Name():
                place = self._place(node)
                assert place is not None
                if isinstance(self.facts.codec(place), Text):
                    self.refuse(f"computes with the text column {self.facts.name(place)!r}; compare it by == or !=")
                return column(place)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return ["-", 0.0, self._number(operand)]
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return ["not", self._expression(operand)]
            case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _SIGNS:
                return [_SIGNS[type(operator)], self._number(left), self._number(right)]
            case ast.BoolOp(op=logic, values=values):
                return reduce(lambda left, right: [_SIGNS[type(logic)], left, right], map(self._expression, values))
            case ast.Compare(left=left, ops=signs, comparators=others) if all(type(sign) in _SIGNS for sign in signs):
                tests = map(self._comparison, (_SIGNS[type(sign)] for sign in signs), [left, *others], others)
                return reduce(lambda first, second: ["and", first, second], tests)
        self.refuse(f"has {ast.unparse(node)[:40]!r}; use only columns, values, + - * /, comparisons, and, or and not")

    def _number(self, node: ast.AST) -> Expression:
        expression = self._expression(node)
        is_logical = isinstance(expression, list) and expression[0] in _LOGICAL
        return ["*", 1.0, expression] if is_logical else expression

    def _comparison(self, sign: str, left: ast.AST, right: ast.AST) -> Expression:
        for side, (node, other) in enumerate(((left, right), (right, left))):
            place = self._place(node)
            codec = None if place is None else self.facts.codec(place)
            if place is None:
                continue
            if isinstance(codec, Text):
                if sign not in ("==", "!=") and not codec.ordered:
                    self.refuse(f"orders the text column {self.facts.name(place)!r}; compare it by == or !=")
                operands = [column(place), self._level(codec, place, other)]
            elif isinstance(codec, Date) and isinstance(other, ast.Constant) and isinstance(other.value, str):
                with warnings.catch_warnings(action="ignore"):
                    operands = [
                        column(place),
                        float(codec.encode(pd.Series([other.value], name=self.facts.name(place)))[0]),
                    ]
            else:
                continue
            return [sign, *(operands[::-1] if side else operands)]
        return [sign, self._number(left), self._number(right)]

    def _level(self, codec: Text, place: int, node: ast.AST) -> Expression:
        """A value or another text column, in the numbers of this column's levels."""
        other = self._place(node)
        theirs = None if other is None else self.facts.codec(other)
        if isinstance(theirs, Text):
            numbers = map(codec.number_of, theirs.levels)
            return ["recoded", other, [-2 if number is None else number for number in numbers]]
        number = codec.number_of(node.value) if isinstance(node, ast.Constant) else None
        if number is None:
            self.refuse(f"compares {self.facts.name(place)!r} with a value that few rows or none have; check it")
        return float(number)


def _as_rule(facts: Facts, words: str, expression: Expression) -> tuple[Rule, Formula | None]:
    """A comparison of numbers is kept by limiting a column, which wastes no draws. An equation also gives a formula."""
    sign, *sides = expression
    places = columns_of(expression)
    if sign in ("!=", "and", "or", "not") or any(facts.codec(place).kind == "text" for place in places):
        return Condition(words, expression), None
    difference = ["-", *(["*", 1.0, side] for side in sides)]
    slack = sum(map(facts.rounding, places))
    if sign != "==":
        margin = -slack if "=" in sign else 2 * slack
        return Bounded(words, difference, *((margin, None) if ">" in sign else (None, -margin))), None
    for side, other in (sides, sides[::-1]):
        if isinstance(side, list) and side[0] == "column" and columns_of(other) and side[1] not in columns_of(other):
            has_fractions = (evaluate(other, facts.table) / facts.unit(side[1]) % 1 > 0).any()
            slack += min(facts.unit(side[1]), 1) / 2 if has_fractions else 0  # a price is rounded to cents
            return Bounded(words, difference, -slack, slack), Formula(side[1], other, "")
    return Bounded(words, difference, -slack, slack), None


def _compared(rule: Rule, facts: Facts) -> list[int]:
    """Its text columns, if it has several. Pooling hides whether their rare values are equal in a training row."""
    places = [place for place in rule.columns if facts.codec(place).kind == "text"]
    return places if len(places) > 1 else []


def read_rules(texts: list[Any], facts: Facts, row_names: pd.Index | None) -> tuple[list[Rule], list[Formula]]:
    """Checked on the training rows."""
    rules = []
    formulas = []
    for text in texts:
        if not isinstance(text, str):
            raise InputError(f'each of rules must be text, such as "end >= start", not {text!r}')
        rule, formula = _as_rule(facts, text, _Reader(facts, text).read())
        broken = np.flatnonzero(rule.broken(facts.table) & ~facts.is_pooled(_compared(rule, facts), facts.table))
        if len(broken):
            row = f"{broken[0]} (from 0)" if row_names is None else repr(row_names[broken[:1]].tolist()[0])
            has_times = any(facts.codec(place).kind == "date" for place in rule.columns)
            units = " (in arithmetic, times are seconds)" if has_times and re.search("[-+*/] ", text) else ""
            raise InputError(
                f"the rule {text!r} is broken by row {row}, and by {len(broken):,} row(s) in all; "
                f"correct them, or the rule{units}"
            )
        rules.append(rule)
        formulas += [formula] if formula else []
    return rules, formulas
