"""Finds columns that are a formula of others, exactly or but for a simple remainder.

The flow then learns the remainder in the column's place: a trip's duration and not its end, or a bill's surcharge and
not its total.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np

from rgm_sdrl.columns.privacy.extremes import without_lone_extremes
from rgm_sdrl.columns.privacy.people import first_rows
from rgm_sdrl.sample.rules.expressions import Expression, column, columns_of, evaluate, signed_sum
from rgm_sdrl.sample.rules.facts import FEWEST_ROWS, Facts
from rgm_sdrl.sample.rules.kinds import Bounded, Rule

#: The searches whose cost grows with the square or the cube of the width stop here.
_MOST_COLUMNS_FOR_PAIRS = 40
_MOST_ADDENDS = 4
_MOST_FACTORS = 4
#: A column with a larger share of missing cells is no addend.
_MOST_MISSING = 0.3
#: A column is tried as an exact sum if a regression leaves less than this share of its spread.
_NEARLY_DEPENDENT = 0.05
_ENTROPY_ROWS = 1500
_PRODUCT_ROWS = 100
_TIME_UNITS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "years": 365.25 * 86_400}
#: In nats: what a remainder must save in all, and what each addend must.
_WORTHWHILE_SAVING = 1.0
_SAVING_AN_ADDEND = 0.1
#: A column that is this close to constant, or to one other column, is within rounding of anything.
_LEAST_SPREAD_IN_UNITS = 20


@dataclass(eq=False)
class Formula:
    """`target = expression + remainder`."""

    target: int
    expression: Expression
    words: str
    #: Whether it has factors, and so may give more decimals than its column keeps.
    is_rounded: bool = True

    @property
    def operands(self) -> list[int]:
        return columns_of(self.expression)

    def remainders(self, table: np.ndarray) -> np.ndarray:
        """NaN where a cell is missing, or a divisor is zero."""
        remainders = table[:, self.target] - evaluate(self.expression, table)
        return np.where(np.isinf(remainders), np.nan, remainders)


def _sum(facts: Facts, target: int, terms: dict[int, float]) -> Formula:
    words = ""
    for place, coefficient in sorted(terms.items(), key=lambda term: (term[1] < 0, term[0])):
        factor = "" if abs(coefficient) == 1 else f"{abs(coefficient):g} * "
        words += f" {'-' if coefficient < 0 else '+'} {factor}{facts.name(place)}"
    is_rounded = not all(coefficient.is_integer() for coefficient in terms.values())
    return Formula(target, signed_sum(terms), words.removeprefix(" +").strip(), is_rounded)


def _tolerance(facts: Facts, formula: Formula) -> float:
    """What the rounding of its columns can add up to. Whole numbers add up exactly."""
    places = [formula.target, *formula.operands]
    if all(facts.decimals[place] == 0 for place in places) and not formula.is_rounded:
        return sum(map(facts.rounding, places))
    return len(places) * facts.unit(formula.target) / 2 + sum(map(facts.rounding, places))


def _is_exact(facts: Facts, formula: Formula, table: np.ndarray) -> bool:
    """But for a constant."""
    remainders = formula.remainders(table)
    complete = ~np.isnan(remainders)
    if complete.sum() < FEWEST_ROWS:
        return False
    width = np.ptp(remainders[complete])
    varies = np.ptp(table[complete, formula.target]) > _LEAST_SPREAD_IN_UNITS * width
    return bool(varies and width <= 2 * _tolerance(facts, formula))


def _exact_sums(facts: Facts) -> Iterator[Formula]:
    """By least squares on the earlier columns, which finds any number of addends, and factors such as a tax rate."""
    flags = [place for place in range(facts.schema.width) if facts.codec(place).kind == "boolean"]
    # With flags, since of a category's dummies exactly one is true.
    filled = [place for place in sorted(facts.quantities + flags) if _is_mostly_filled(facts.sample[:, place])]
    rows = facts.sample[~np.isnan(facts.sample[:, filled]).any(1)]
    if len(rows) < len(filled) + FEWEST_ROWS:
        return
    centred = rows - np.median(rows, axis=0)
    centred -= centred.mean(0)
    independent: list[int] = []
    basis = np.zeros((len(rows), 0))
    for place in filled:
        residuals = centred[:, place] - basis @ (basis.T @ centred[:, place])
        residuals -= basis @ (basis.T @ residuals)
        formula = None
        if independent and residuals.std() < _NEARLY_DEPENDENT * centred[:, place].std():
            formula = _with_plain_coefficients(facts, place, independent, centred)
        if formula is not None:
            yield formula
        elif residuals.std() > 1e-12 * centred[:, place].std():
            independent.append(place)
            basis = np.column_stack([basis, residuals / np.linalg.norm(residuals)])


def _with_plain_coefficients(facts: Facts, place: int, others: list[int], centred: np.ndarray) -> Formula | None:
    spreads = centred[:, others].std(0)
    coefficients = np.linalg.lstsq(centred[:, others] / spreads, centred[:, place])[0] / spreads
    for digits in range(6):
        terms = {other: value for other, value in zip(others, coefficients.round(digits).tolist()) if value}
        # With enough factors, any smooth spectrum is a sum of its neighbours.
        is_plain = len(terms) <= _MOST_FACTORS or all(abs(value) == 1 for value in terms.values())
        if terms and is_plain and _is_exact(facts, _sum(facts, place, terms), facts.sample):
            return _as_a_total(facts, place, terms)
    return None


def _as_a_total(facts: Facts, place: int, terms: dict[int, float]) -> Formula:
    """b = total - a is better learnt as total = a + b, which keeps both parts in their ranges."""
    added = [other for other, coefficient in terms.items() if coefficient > 0]
    if len(added) == 1 and len(terms) > 1 and terms[added[0]] == 1:
        parts = {other: -coefficient for other, coefficient in terms.items() if coefficient < 0}
        return _sum(facts, added[0], parts | {place: 1.0})
    return _sum(facts, place, terms)


def _of_two_columns(facts: Facts) -> Iterator[tuple[Expression, str]]:
    """Products, ratios, and the times between two dates, each with its words."""
    numbers = [place for place in facts.quantities if facts.codec(place).kind == "number"]
    for sign, pairs in (("*", combinations(numbers, 2)), ("/", permutations(numbers, 2))):
        for first, second in pairs:
            yield [sign, column(first), column(second)], f"{facts.name(first)} {sign} {facts.name(second)}"
    for end, start in permutations([place for place in facts.quantities if place not in numbers], 2):
        for unit, seconds in _TIME_UNITS.items():
            words = f"{facts.name(end)} - {facts.name(start)}, in {unit}"
            yield ["/", ["-", column(end), column(start)], float(seconds)], words


def _exact_of_two(facts: Facts) -> list[Formula]:
    """Of a product and its ratios, the one for the column with most decimals, which the others cannot give."""
    places = [place for place in facts.quantities if facts.codec(place).kind == "number"]
    rows = facts.sample[:_PRODUCT_ROWS]
    units = np.array([facts.unit(place) for place in places])
    found = []
    for expression, words in _of_two_columns(facts):
        values = evaluate(expression, rows)[:, None]
        differs = (np.abs(rows[:, places] - values) > 2 * units) & np.isfinite(values)
        for target in np.array(places, int)[~differs.any(0)].tolist():
            formula = Formula(target, expression, words)
            if target not in formula.operands and _is_exact(facts, formula, facts.sample):
                found.append(formula)
    by_columns: dict[frozenset[int], Formula] = {}
    for formula in sorted(found, key=lambda formula: facts.unit(formula.target)):
        by_columns.setdefault(frozenset([formula.target, *formula.operands]), formula)
    return list(by_columns.values())


def entropy(values: np.ndarray, unit: float) -> float:
    """In nats, of values that are known to within `unit`: by their ties, or else by their neighbours' spacing."""
    ordered = np.sort((values[~np.isnan(values)] / unit).round())
    count = len(ordered)
    if count < FEWEST_ROWS:
        return np.inf
    window = int(count**0.5) // 2
    places = np.arange(count)
    lower = np.maximum(places - window, 0)
    upper = np.minimum(places + window, count - 1)
    by_spacing = (upper - lower) / (ordered[upper] - ordered[lower] + 1)
    others_tied = np.searchsorted(ordered, ordered, "right") - np.searchsorted(ordered, ordered, "left") - 1
    return float(-np.log(np.maximum(by_spacing, others_tied) / count).mean())


def _is_mostly_filled(cells: np.ndarray) -> bool:
    return bool(np.isnan(cells).mean() < _MOST_MISSING)


def _is_an_amount(cells: np.ndarray) -> bool:
    """Unlike a flag."""
    return _is_mostly_filled(cells) and not np.isin(cells[~np.isnan(cells)], (0, 1)).all()


def _likeliest_sum(facts: Facts, target: int) -> tuple[float, Formula] | None:
    """Adds or subtracts columns one by one, while that lowers the remainder's entropy. Gives what it saves."""
    rows = facts.sample[:_ENTROPY_ROWS]
    rows = rows[~np.isnan(rows[:, target])]
    unit = facts.unit(target)
    is_time = facts.codec(target).kind == "date"
    others = [
        place
        for place in facts.quantities
        if place != target and (facts.codec(place).kind == "date") == is_time and _is_an_amount(rows[:, place])
    ]
    # A far larger column would swallow the target's digits in floating point, and so seem to explain them.
    others = [place for place in others if np.spacing(np.nanmax(np.abs(rows[:, place]))) <= unit]
    remainders = rows[:, target]
    own = best = entropy(remainders, unit)
    terms: dict[int, float] = {}
    while others and len(terms) < _MOST_ADDENDS:
        moves = [(place, sign) for place in others for sign in (1.0, -1.0)]
        entropies = [entropy(remainders - sign * rows[:, place], unit) for place, sign in moves]
        if min(entropies) > best - _SAVING_AN_ADDEND:
            break
        best = min(entropies)
        place, terms[place] = moves[int(np.argmin(entropies))]
        remainders = remainders - terms[place] * rows[:, place]
        others.remove(place)
    if not terms or own - best < _WORTHWHILE_SAVING:
        return None
    formula = _sum(facts, target, terms)
    never_negative = np.nanmin(formula.remainders(facts.table)) >= -_tolerance(facts, formula)
    # Of a start and an end, each saves as much as the other; the end is the one whose remainder is positive.
    return (own - best + never_negative, formula) if never_negative or best < own / 2 else None


def _depends_on(place: int, earlier: int, formulas: dict[int, Formula]) -> bool:
    operands = formulas[place].operands if place in formulas else []
    return place == earlier or any(_depends_on(operand, earlier, formulas) for operand in operands)


def find_formulas(
    facts: Facts, declared: list[Formula], kept_plain: list[int], search: bool = True
) -> tuple[list[Formula], list[Formula]]:
    """Those that the flow can use, with at most one for a column and no circle; and the exact ones that it cannot."""
    found = list(_exact_sums(facts)) if search else []
    near = []
    if search and len(facts.quantities) <= _MOST_COLUMNS_FOR_PAIRS:
        taken = [{formula.target, *formula.operands} for formula in found]
        found += [each for each in _exact_of_two(facts) if {each.target, *each.operands} not in taken]
        near = [each for place in facts.quantities if (each := _likeliest_sum(facts, place)) is not None]
    exact = [formula for formula in found if _is_exact(facts, formula, facts.table)]
    near.sort(key=lambda each: -each[0])

    formulas: dict[int, Formula] = {}
    unused = []
    for formula in [*declared, *exact, *(formula for _, formula in near)]:
        is_circular = any(_depends_on(operand, formula.target, formulas) for operand in formula.operands)
        if not is_circular and formula.target not in formulas and formula.target not in kept_plain:
            formulas[formula.target] = formula
        elif formula in exact:
            unused.append(formula)
    return list(formulas.values()), unused


def rules_of(facts: Facts, formula: Formula) -> list[Rule]:
    """What holds of its remainder."""
    difference = ["-", column(formula.target), formula.expression]
    remainders = formula.remainders(facts.table)
    slack = sum(map(facts.rounding, [formula.target, *formula.operands]))
    name = facts.name(formula.target)
    if _is_exact(facts, formula, facts.table):
        low = float(np.nanmin(remainders))
        high = float(np.nanmax(remainders))
        tolerance = _tolerance(facts, formula)
        constant = 0 if max(-low, high) <= tolerance else (low + high) / 2
        words = f"{name} = {formula.words}" + (f" {'+-'[constant < 0]} {abs(constant):.6g}" if constant else "")
        if high - low > 2 * slack:  # a product lies up to half a unit from its rounded value
            words += ", up to rounding"
            low = min(low, constant - facts.unit(formula.target) / 2)
            high = max(high, constant + facts.unit(formula.target) / 2)
        return [Bounded(words, difference, low - slack, high + slack)]
    people = facts.people.of(formula.target, *formula.operands)
    usual = without_lone_extremes(remainders[first_rows(remainders[:, None], people)])
    rules: list[Rule] = [Bounded("", difference, np.nanmin(usual) - slack, np.nanmax(usual) + slack)]
    if np.nanmin(remainders) >= -slack:
        rules.append(Bounded(f"{name} >= {formula.words}", difference, -slack, None))
    return rules
