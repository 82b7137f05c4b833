"""Made-up values in the form of an identifier's. They are built so that none can be a real one, and store none.

A stand-in is a function of its row's serial number. A sample's rows are numbered in a row, from a random start.
"""

import math
import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.codecs import Number
from rgm_sdrl.columns.dtypes import dtype_name, named_dtype, original_type, standard_column
from rgm_sdrl.columns.numerals import EXACT_LIMIT, exact_integers, matches
from rgm_sdrl.columns.privacy import vocabulary
from rgm_sdrl.columns.privacy.identifiers import passes_luhn, spellings
from rgm_sdrl.validation.copies import COMMON

#: The sizes differ, since a list's size seeds the choice from it.
_FIRST_NAMES = 200
_LAST_NAMES = 301
#: Reserved for examples by RFC 2606, so that no mail can reach anyone.
_DOMAINS = ["@example.com", "@example.org", "@example.net"]
_SERIALS_A_PERSON = 1_000_003
_MOST_FILLER_WORDS = 12
_ALPHABETS = (
    *(string.digits, string.ascii_uppercase, string.ascii_lowercase),
    *(string.digits + "abcdef", string.digits + "ABCDEF"),
    *(string.digits + string.ascii_uppercase, string.digits + string.ascii_lowercase),
    string.digits + string.ascii_letters,
)
#: A code's last characters are read as one number, below this. Those before them are random.
_LARGEST_NUMBER = 2**60
#: With room for fewer values than this between the real ones, made-up ones count on from above them.
_LEAST_ROOM = 3000
#: A long number keeps this many first digits that all real ones share, as a country's code.
_SHARED_DIGITS = 2
_LONG_NUMBER = 9
#: Successive rows lie about this share of the room apart, which spreads them evenly.
_GOLDEN_RATIO = (5**0.5 - 1) / 2
#: A number that shows only a few digits. So many are drawn, and about so many kept, which says little about the rest.
_MASKED = r"[0-9 -]*[*xX•]{3}[*xX•0-9 -]*[0-9]"
_MASKED_CHOICES = 2000
_KEPT_MASKED = 300


def _chosen(options: Sequence[str], serials: np.ndarray, salt: int) -> np.ndarray:
    picks = pd.util.hash_array(serials * 1009 + salt) % np.uint64(len(options))
    return np.array(list(options), object)[picks]


@dataclass(frozen=True)
class Phrase:
    """One choice from each list. Within a row, the same list gives the same word, so that name and e-mail agree."""

    lists: list[list[str]]
    #: Whether a number stands before the last choice, which makes the phrases of a sample distinct.
    numbered: bool = False

    def __call__(self, serials: np.ndarray) -> np.ndarray:
        pieces = [_chosen(words, serials, salt=len(words)) for words in self.lists]
        if self.numbered:
            digits = len(str(np.ptp(serials))) + 1
            pieces.insert(-1, (serials % 10**digits).astype(str).astype(object))
        return np.sum(pieces, axis=0)


@dataclass(frozen=True)
class Code:
    """Characters that spell the number `first + step * k`, for a k below `room`. No real value spells such a one."""

    #: For each place, the characters that it may have.
    alphabets: list[str]
    first: int
    step: int
    room: int
    #: Whether Luhn's check digit follows.
    checked: bool = False

    def _numbers(self, serials: np.ndarray) -> np.ndarray:
        span = int(np.ptp(serials)) + 1
        if span > self.room:  # they outgrow the real ones' length
            return self.first + self.step * (serials - serials.min())
        stride = int(_GOLDEN_RATIO * self.room)
        while math.gcd(stride, self.room) > 1:
            stride += 1
        return self.first + self.step * (serials.astype(object) * stride % self.room).astype(np.int64)

    def __call__(self, serials: np.ndarray) -> np.ndarray:
        numbers = self._numbers(serials)
        counted = _counted_places(self.alphabets)
        pieces = [_chosen(alphabet, serials, salt=place) for place, alphabet in enumerate(self.alphabets)]
        for place in reversed(counted):
            numbers, symbols = np.divmod(numbers, len(self.alphabets[place]))
            pieces[place] = np.array(list(self.alphabets[place]), object)[symbols]
        pieces.insert(counted[0], np.where(numbers > 0, numbers.astype(str), "").astype(object))
        codes = np.sum(pieces, axis=0)
        return codes + _check_digits(codes) if self.checked else codes


def _check_digits(codes: np.ndarray) -> np.ndarray:
    from faker.utils.checksums import calculate_luhn

    return np.array([str(calculate_luhn(int("".join(filter(str.isdigit, code))))) for code in codes], object)


def _counted_places(alphabets: list[str]) -> list[int]:
    places: list[int] = []
    capacity = 1
    for place in reversed(range(len(alphabets))):
        capacity *= len(alphabets[place])
        if capacity > _LARGEST_NUMBER:
            break
        if len(alphabets[place]) > 1:
            places.insert(0, place)
    return places


def _characters(values: pd.Series) -> np.ndarray:
    """`[values, places]`, of values of one length."""
    return values.to_numpy(str).view("U1").reshape(len(values), -1)


def _of_one_form(values: pd.Series) -> pd.Series:
    """Those of the commonest form. Numbers that count up after a prefix, as C9 and C10, are padded to one length."""
    parts = values.str.extract("^([^0-9]*)([0-9]+)$").dropna()
    parts = parts[parts[0] == parts[0].mode().iloc[0]] if len(parts) else parts
    if 2 * len(parts) > len(values):
        return parts[0] + parts[1].str.zfill(int(parts[1].str.len().max()))
    forms = values.str.replace("[0-9A-Za-z]", "x", regex=True).str.replace(r"[^\x20-\x7e]", "x", regex=True)
    return values[forms == forms.mode().iloc[0]]


def _alphabets(characters: np.ndarray) -> list[str]:
    """A character is kept if it is a mark, or if so many values share it that it is no one's own."""
    is_long = np.char.isdigit(characters[0]).sum() >= _LONG_NUMBER
    alphabets = []
    digits_before = 0
    for seen in (set(np.unique(column).tolist()) for column in characters.T):
        only = min(seen) if len(seen) == 1 else ""
        is_shared = len(characters) >= COMMON and (only.isalpha() or (is_long and digits_before < _SHARED_DIGITS))
        digits_before += min(seen).isdigit()
        if only and (is_shared or not only.isalnum()):
            alphabets.append(only)
        else:
            alphabets.append(next((each for each in _ALPHABETS if seen <= set(each)), string.ascii_lowercase))
    return alphabets if _counted_places(alphabets) else [*alphabets, string.digits]


def _as_numbers(characters: np.ndarray, alphabets: list[str]) -> np.ndarray:
    numbers = np.zeros(len(characters), np.int64)
    for place in _counted_places(alphabets[: characters.shape[1]]):
        symbols = pd.Index(list(alphabets[place])).get_indexer(characters[:, place]).clip(0)
        numbers = numbers * len(alphabets[place]) + symbols
    return numbers


def _code_like(values: pd.Series, may_be_checked: bool) -> Code:
    """Its numbers leave a remainder that no real one leaves, or else lie above all real ones."""
    checked = may_be_checked and passes_luhn(values)
    if checked:
        lengths = values.str.len()
        values = values[lengths == lengths.mode().iloc[0]].str[:-1]
    characters = _characters(_of_one_form(values))
    alphabets = _alphabets(characters)
    real = _as_numbers(characters, alphabets)
    sizes = [len(alphabets[place]) for place in _counted_places(alphabets)]
    unit = math.prod(sizes[1:])  # of the first place

    # Without leading zeros in the real values, there are none in the made-up ones.
    padded = values.str.len().nunique() > 1
    low = max(int(real.min()) // unit, padded) * unit
    high = (int(real.max()) // unit + 1) * unit
    step = 7
    while (high - low) // step >= max(_LEAST_ROOM, len(real)):
        unused = np.flatnonzero(np.bincount((real - low) % step, minlength=step) == 0)
        if len(unused):
            first = low + int(np.random.default_rng(0).choice(unused))
            return Code(alphabets, first, step, (high - low) // step, checked)
        step = 20 * (step // 10) + 13  # it ends in 3, so that the last digits of the numbers vary
    leading = 10 ** (len(str(real.max())) - 1)
    above = (int(real.max()) // leading + 1) * leading
    return Code(alphabets, above, 1, max(math.prod(sizes) - above, 1), checked)


@dataclass
class MadeUpNames:
    """For all of a table's columns, so that none shows a name that another holds."""

    real: list[pd.Series]

    def _unused(self, part: str, count: int) -> list[str]:
        return vocabulary.unused_names(part, count, (text for values in self.real for text in values.tolist()))

    @cached_property
    def first(self) -> list[str]:
        return self._unused("first", _FIRST_NAMES)

    @cached_property
    def last(self) -> list[str]:
        return self._unused("last", _LAST_NAMES)


def _in_case(lists: list[list[str]], change: Any) -> list[list[str]]:
    return [list(map(change, words)) for words in lists]


def _name_like(values: pd.Series, kind: str, names: MadeUpNames) -> Phrase:
    if kind != "name":
        lists = [names.first if kind == "first name" else names.last]
    elif values.str.contains(",").mean() > 0.5:
        lists = [names.last, [", "], names.first]
    else:
        lists = [names.first, [" "], names.last]
    for is_in_case, change in ((values.str.isupper(), str.upper), (values.str.islower(), str.lower)):
        if is_in_case.mean() > 0.5:
            return Phrase(_in_case(lists, change))
    return Phrase(lists)


def _masked_like(values: pd.Series) -> Phrase:
    """For such as ****-1234, which leaves too few digits to give each row its own. None of its choices is real."""
    characters = _characters(_of_one_form(values))
    draws = np.arange(_MASKED_CHOICES)
    pieces = [
        _chosen(string.digits if np.char.isdigit(characters[:, place]).any() else [mark], draws, salt=place)
        for place, mark in enumerate(characters[0].tolist())
    ]
    choices = set(np.sum(pieces, axis=0))
    return Phrase([sorted(choices - set(values) or choices)[:: len(choices) // _KEPT_MASKED + 1]])


def stand_in_for(values: pd.Series, kind: str, names: MadeUpNames) -> Phrase | Code:
    """`values` are the distinct real ones, of a `kind` that `identifier_kind` gives."""
    if kind in ("name", "first name", "last name"):
        return _name_like(values, kind, names)
    if kind in ("e-mail address", "user name"):
        ends = _DOMAINS if kind == "e-mail address" else [""]
        return Phrase(_in_case([names.first, ["."], names.last, ends], str.lower), numbered=True)
    if kind == "IP address":  # RFC 2544 reserves these for tests
        return Phrase([["198.18.", "198.19."], [f"{byte}." for byte in range(256)], list(map(str, range(1, 255)))])
    if kind == "address":
        streets = [f" {suffix}" for suffix in vocabulary.street_suffixes()]
        return Phrase([[f"{number} " for number in range(1, 100)], names.last[1:], streets])
    if kind == "text":
        count = min(int(values.str.count(" ").median()), _MOST_FILLER_WORDS)
        words = vocabulary.filler_words()
        return Phrase(
            [names.last[2:], *([f" {word}" for word in words[start::count]][start:] for start in range(count))]
        )
    if matches(values, _MASKED).all():
        return _masked_like(values)
    return _code_like(values, may_be_checked=kind == "card number")


@dataclass(frozen=True)
class Identifier(Number):
    """A model sees only whether the cell is filled. Decoding takes rows' serial numbers, and gives stand-ins."""

    #: What the column holds, such as "name".
    holds: str = "id"
    #: None for a model that gives no rows.
    stand_in: Phrase | Code | None = None
    #: Which of a row's people it is about: a second column of names names someone else.
    person: int = 0
    kind = "text"
    description = "identifier"

    @classmethod
    def of(cls, column: pd.Series, holds: str, stand_in: Phrase | Code | None, person: int = 0) -> "Identifier":
        dtype = standard_column(column).dtype
        return cls(dtype_name(dtype), holds, stand_in, person, original=original_type(column))

    def encode(self, column: pd.Series) -> np.ndarray:
        return np.where(spellings(column) == "", np.nan, 0.0)

    def _cells(self, values: np.ndarray) -> pd.Series:
        present = ~np.isnan(values)
        texts = np.full(len(values), np.nan, object)
        if self.stand_in is not None and present.any():
            texts[present] = self.stand_in(values[present].astype(np.int64) + self.person * _SERIALS_A_PERSON)
        dtype = named_dtype(self.dtype)
        if dtype.kind not in "iuf" or not present.any():
            return pd.Series(texts, dtype=object if dtype.kind in "iu" else dtype)
        numbers = exact_integers([int(text) if filled else None for text, filled in zip(texts, present)])
        if numbers is None:
            return pd.Series(texts, dtype=object)
        # Fresh ids may outgrow the real ones' type, and must stay distinct.
        if dtype.kind == "f":
            return numbers.astype(float) if numbers.max() < EXACT_LIMIT else numbers
        fits = numbers.max() <= np.iinfo(getattr(dtype, "numpy_dtype", dtype)).max
        return numbers.astype(dtype) if fits and not numbers.hasnans else numbers
