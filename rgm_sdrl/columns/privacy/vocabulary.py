"""Faker's lists of words: to recognize people's names, and to make up others."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from itertools import chain, islice

import numpy as np

_LOCALES = (
    *("en_US", "en_GB", "en_IE", "en_IN", "en_NZ", "de_DE", "fr_FR", "es_ES", "es_MX", "it_IT", "pt_BR", "nl_NL"),
    *("pl_PL", "sv_SE", "no_NO", "da_DK", "fi_FI", "tr_TR", "cs_CZ", "ru_RU", "ar_AA", "id_ID"),
    *("el_GR", "uk_UA", "bg_BG", "he_IL", "fa_IR", "hy_AM", "ka_GE", "hi_IN", "bn_BD", "th_TH", "ja_JP"),
)
#: Here a whole name is one short word, which begins with the family name.
_UNSPACED_LOCALES = ("zh_CN", "zh_TW", "ko_KR")
_LONGEST_UNSPACED = 4
#: A made-up name holds no real word of this many letters or more: Joanna would give away Ann, to a search.
_SHORTEST_HIDDEN = 3
# To Python, the vowel signs of the Indic scripts and of Thai are no letters.
_LETTERS = re.compile(r"(?:[^\W\d_]|[\u0900-\u0e4e])+")


def words_of(text: str) -> list[str]:
    return _LETTERS.findall(text.casefold())


@cache
def known_names(part: str, locales: tuple[str, ...] = _LOCALES) -> frozenset[str]:
    """Of the `part` "first" or "last", in lower case."""
    providers = (import_module(f"faker.providers.person.{locale}").Provider for locale in locales)
    return frozenset(name.casefold() for provider in providers for name in getattr(provider, f"{part}_names"))


def is_unspaced_name(word: str) -> bool:
    return 1 < len(word) <= _LONGEST_UNSPACED and word[0] in known_names("last", _UNSPACED_LOCALES)


def street_suffixes() -> list[str]:
    return sorted(set(import_module("faker.providers.address.en_US").Provider.street_suffixes))


def filler_words() -> list[str]:
    return sorted(set(import_module("faker.providers.lorem.la").Provider.word_list))


def _holds_any(name: str, real_words: set[str]) -> bool:
    starts = range(len(name))
    pieces = (name[start:end] for start in starts for end in range(start + _SHORTEST_HIDDEN, len(name) + 1))
    return name in real_words or not real_words.isdisjoint(pieces)


def _blends(names: list[str]) -> Iterator[str]:
    """For a table so large that it has nearly every name on the lists."""
    return (first[:3] + second[2:] for first in names for second in names)


def unused_names(part: str, count: int, real: Iterable[str]) -> list[str]:
    """Names that occur in none of the `real` texts. They are few of many, so the choice says nothing about those."""
    real_words = set(words_of(" ".join(real)))
    plain = sorted(name for name in known_names(part) if name.isascii() and name.isalpha())
    names = np.random.default_rng(0).permutation(plain).tolist()
    unused = (name for name in chain(names, _blends(names)) if not _holds_any(name, real_words))
    return [name.capitalize() for name in islice(unused, count)]
