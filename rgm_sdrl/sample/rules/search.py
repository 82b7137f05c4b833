"""All the rules of a table: those that were declared, and those that its rows show."""

from typing import NamedTuple

from rgm_sdrl.sample.rules.exclusions import find_exclusions, find_open_hours
from rgm_sdrl.sample.rules.facts import FEWEST_ROWS, Facts
from rgm_sdrl.sample.rules.kinds import Rule
from rgm_sdrl.sample.rules.lookups import find_bands, find_lookups
from rgm_sdrl.sample.rules.orders import find_orders
from rgm_sdrl.sample.rules.sums import Formula, find_formulas, rules_of

#: A wider table is not searched, since the pairs of its columns are too many.
MOST_COLUMNS = 200


class Relations(NamedTuple):
    rules: list[Rule]
    formulas: list[Formula]


def find_relations(facts: Facts, declared: Relations, kept_plain: list[int]) -> Relations:
    """No formula stands in for one of the columns `kept_plain`."""
    if facts.schema.width > MOST_COLUMNS or len(facts.table) < FEWEST_ROWS:
        formulas = find_formulas(facts, declared.formulas, kept_plain, search=False)[0]
        return Relations(declared.rules + find_open_hours(facts), formulas)
    formulas, unused = find_formulas(facts, declared.formulas, kept_plain)
    known = [set(rule.columns) for rule in declared.rules if getattr(rule, "low", None) is not None]
    of_formulas = [rule for formula in formulas + unused if formula.words for rule in rules_of(facts, formula)]
    of_formulas = [rule for rule in of_formulas if not rule.words or set(rule.columns) not in known]
    known += [set(rule.columns) for rule in of_formulas if rule.words]

    given_by_formulas = {formula.target for formula in formulas}
    lookups = find_lookups(facts, [place for place in range(facts.schema.width) if place not in given_by_formulas])
    orders = [rule for rule in find_orders(facts) if not _follows(rule, known, facts)]
    bands = find_bands(facts, lookups)
    exact = [each for each in lookups if each.choices is None and not each.broken(facts.table).any()]
    exclusions = find_exclusions(facts, [*exact, *bands])
    found = [*of_formulas, *orders, *lookups, *bands, *exclusions, *find_open_hours(facts)]
    return Relations(declared.rules + found, formulas)


def _follows(order: Rule, known: list[set[int]], facts: Facts) -> bool:
    """Whether a sum says as much: a total is at least each part, if no other part is negative or missing."""
    pair = set(order.columns)
    return any(pair <= places and (facts.table[:, list(places - pair)] >= 0).all() for places in known)
