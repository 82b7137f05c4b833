"""Recognizes the columns that say who a row is about, by their cells and by their names."""

import ipaddress
import re
from typing import Any

import pandas as pd

from rgm_sdrl.columns.dates import look_like_dates
from rgm_sdrl.columns.dtypes import standard_column
from rgm_sdrl.columns.ids import id_role, named_like_an_id
from rgm_sdrl.columns.kinds import as_labels, is_missing, parse
from rgm_sdrl.columns.numerals import matches
from rgm_sdrl.columns.privacy.vocabulary import is_unspaced_name, known_names, street_suffixes, words_of

_EMAIL = r"[^@\s]+@[^@\s]+\.[^@\s.]+"
_PHONE = (
    r"(\+[0-9][0-9 ()./-]{7,}|\(0?[0-9]{2,4}\)[ -]?[0-9][0-9 -]{5,}|(001-|1-)?[0-9]{3}[ .-][0-9]{3}[ .-][0-9]{4}"
    r"|0[0-9]{1,4}([ /-][0-9]{2,8}){2,4})( ?(x|ext\.? ?)[0-9]+)?"
)
_CARD = r"[0-9]{4}([ -][0-9]{3,6}){2,4}|[0-9]{12,19}"
#: An IBAN, or a US social security number.
_ACCOUNT = r"[A-Z]{2}[0-9]{2}( ?[A-Z0-9]){11,30}|[0-9]{3}-[0-9]{2}-[0-9]{4}"
#: A UUID or a hash, which may be the key of anything.
_KEY = r"[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12,}"
#: With or without a port or a network's size. The library judges those of version 6.
_IP_ADDRESS = r"([0-9]{1,3}\.){3}[0-9]{1,3}([:/][0-9]+)?"
#: A name after a title, or beside an initial.
_TITLED = r"(Dr|Mr|Mrs|Ms|Miss|Prof|Herr|Frau|Mme)\.? \w.*"
_WITH_INITIAL = r"[^0-9,]+, ?[A-Z]\.?|[A-Z]\.? [^0-9]+|[^0-9]+ [A-Z]\."
_STREET_WORDS = {"st", "rd", "ave", "blvd", "ln", "dr", "apt", "suite", "rue", "calle", "via"}
_STREET_ENDINGS = ("strasse", "str", "weg", "gata", "gatan", "veien", "vej", "straat")
#: Found anywhere in a cell, these keep even a common text value out of a model.
_WITHIN_TEXT = (
    rf"{_EMAIL}|\+[0-9][0-9 ()-]{{8,}}|[0-9]{{3}}\)?[ .-][0-9]{{3}}[ .-][0-9]{{4}}|([0-9]{{4}}[ -]?){{3}}[0-9]{{3}}"
)

_PERSON = (
    "customer|cust|client|user|patient|member|employee|staff|student|person|subject|participant|respondent|guest|"
    "passenger|driver|doctor|physician|nurse|teacher|agent|manager|owner|holder|author|contact|buyer|seller|sender|"
    "recipient|payee|beneficiary|applicant|donor|tenant|player|rep|salesperson|mother|father|parent|spouse|by|to"
)
#: Alone as a column's name, these head an id, and never a count or a measure.
_SUBJECT = "id|customer|client|user|patient|member|employee|student|person|subject|participant|respondent"
_THING = "product|item|article|sku|ean|upc|barcode|isbn|store|shop|branch|category"
_NUMBER = "id|number|num|nbr|no|nr|code|key|ref"
#: Each is matched against the words of a column's name, joined by spaces.
_FIRST_NAME = re.compile(r"(.* )?((first|given|middle|fore|nick|f) ?name|vorname|pr[eé]nom|voornaam|fornavn|имя)")
_LAST_NAME = re.compile(r"(.* )?((last|family|maiden|sur|l) ?name|nachname|apellidos?|cognome|achternaam|фамилия)")
_FULL_NAME = re.compile(
    rf"(.*({_PERSON}|payer|full|legal|display|account) ?)?names?|nom|nombre|nome|naam|navn|namn|姓名|氏名|фио"
)
_ROLE = re.compile(rf"(.* )?({_PERSON}|payer)")
_PERSON_KEY = re.compile(rf"(.* )?({_PERSON})( ?({_NUMBER}|uuid|guid))?")
_THING_KEY = re.compile(rf"(.* )?({_THING})( ?({_NUMBER}|uuid|guid|name))?")
_USER_NAME = re.compile(r"(.* )?(user ?name|login|screen ?name|handle)")
_ADDRESS = re.compile(r"(.* )?(address|addr|street|adresse)( line)?")
_PHONE_NAME = re.compile(rf"(.* )?((tele|cell)?phone|tel|telefono?|mobile|cell|fax|msisdn)( ?({_NUMBER}))?")
_ACCOUNT_NAME = re.compile(
    rf"(.* )?(account|acct|acc|iban|bban|ssn|mrn|passport|licen[cs]e|(credit ?)?card|cc|pan)( ?({_NUMBER}))?"
    rf"|(.* )?({_PERSON}|policy|social security|insurance|tax|national|nhs|record) ?({_NUMBER})"
)
#: Anywhere in a name, as in phone_home. So is account_balance, so the values must agree.
_PHONE_WORD = re.compile(r"\b((tele)?phone|tel|telefono?|fax)\b")
_ACCOUNT_WORD = re.compile(r"\b(account|acct|iban|card|passport)\b")

#: Of a column's distinct values, this many are looked at, and this share must have a form for it to count.
_PROBED = 300
_MOST = 0.5
_NEARLY_ALL = 0.8
#: With fewer distinct values, a column whose name says nothing is taken for categories.
MANY_VALUES = 20
#: A column such as store_id holds categories if each value has this many rows, on average.
_ROWS_A_CATEGORY = 20
#: The fewest digits of a number whose column is named as a phone or an account, and of one that is not.
_DIGITS_IF_NAMED = {"phone": 7, "account": 4}
_DIGITS_IF_UNNAMED = 9
_DIGITS_IF_HINTED = 7
_FEWEST_NAMES = 5


def spellings(column: pd.Series) -> pd.Series:
    """Each cell as text, which is empty where the cell is missing. A whole number has no point."""
    codes, distinct = pd.factorize(standard_column(column))
    labels = as_labels(pd.Series(distinct.tolist(), dtype=object))
    if distinct.dtype.kind == "f" and not (distinct % 1).any():  # from 1e16 on, Python would write an exponent
        labels = pd.Series([f"{number:.0f}" for number in distinct], dtype="string")
    labels = pd.concat([labels.mask(is_missing(labels), ""), pd.Series([""], dtype="string")])
    return labels.take(codes).set_axis(column.index)  # a missing value has the code -1


def holds_contact_details(texts: pd.Series) -> pd.Series:
    """Where all are digits they are codes, and `identifier_kind` has judged them together."""
    texts = texts.astype("string")
    return texts.str.count(_WITHIN_TEXT).gt(0) & (not texts.str.isdigit().all())


def passes_luhn(values: pd.Series) -> bool:
    """Whether nearly all end in the check digit that card numbers have."""
    from faker.utils.checksums import luhn_checksum

    digits = values.head(_PROBED).str.replace("[^0-9]", "", regex=True)
    return bool(digits.map(lambda number: luhn_checksum(int(number or 1)) == 0).mean() > 0.9)


def _title(name: Any) -> str:
    """The words of a column's name, such as "first name" for firstName2."""
    return " ".join(words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name))))


def _mostly(values: pd.Series, pattern: str) -> bool:
    return bool(matches(values, pattern).mean() >= _MOST)


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Interface(text.removeprefix("[").partition("]")[0])
    except ValueError:
        return False
    return True


def _share_of_names(values: pd.Series) -> tuple[float, float, float]:
    """The shares of the values that are a whole name, a first name alone, and a last name alone."""
    firsts = known_names("first")
    lasts = known_names("last")
    whole = first = last = 0
    for words in map(words_of, values[~values.str.contains("[0-9]")]):
        if len(words) == 1:
            first += words[0] in firsts
            last += words[0] in lasts or is_unspaced_name(words[0])
        elif len(words) <= 6:
            starts_with_first = not firsts.isdisjoint(words[:2]) and not lasts.isdisjoint(words[1:])
            starts_with_last = words[0] in lasts and not firsts.isdisjoint(words[1:]) if words else False
            whole += starts_with_first or starts_with_last
    return whole / len(values), first / len(values), last / len(values)


def _kind_of_name(title: str, values: pd.Series) -> str | None:
    values = values.str.replace(r" *[(\[<#].*", "", regex=True)  # what follows a name, as in Kim Lee (1234)
    if not _mostly(values, r"[^0-9]*[^0-9\s][^0-9]*") and not _FULL_NAME.fullmatch(title):
        return None
    if _FIRST_NAME.fullmatch(title):
        return "first name"
    if _LAST_NAME.fullmatch(title):
        return "last name"
    if _FULL_NAME.fullmatch(title):
        return "name" if values.str.contains(" ").mean() >= _MOST else "first name"
    is_role = bool(_ROLE.fullmatch(title))
    if len(values) < (2 if is_role or _mostly(values, _TITLED) else _FEWEST_NAMES):
        return None
    whole, first, last = _share_of_names(values)
    has_last_name = values.map(lambda value: not known_names("last").isdisjoint(words_of(value)))
    whole = max(whole, matches(values, _TITLED).mean(), (matches(values, _WITH_INITIAL) & has_last_name).mean())
    if whole >= (0.25 if is_role else _MOST):
        return "name"
    # Towns, colours and months are often names too, so single words need more evidence.
    if (is_role or len(values) >= MANY_VALUES) and max(first, last) >= (_MOST if is_role else _NEARLY_ALL):
        return "first name" if first >= last else "last name"
    return None


def _are_addresses(title: str, values: pd.Series) -> bool:
    """A number and some words, of which one is a kind of street unless the column's name says so."""
    if not _mostly(values, ".*[0-9].* .*|.* .*[0-9].*"):
        return False
    kinds_of_street = {suffix.casefold() for suffix in street_suffixes()} | _STREET_WORDS

    def has_street(words: list[str]) -> bool:
        is_compound = any(word.endswith(_STREET_ENDINGS) for word in words)
        return is_compound or (len(words) > 1 and not kinds_of_street.isdisjoint(words))

    return bool(_ADDRESS.fullmatch(title)) or values.map(words_of).map(has_street).mean() >= _NEARLY_ALL


def _are_unix_times(values: pd.Series) -> bool:
    """Seconds, or thousandths and so on of them, between 2001 and 2033."""
    return bool(matches(values, "1[0-9]{9}([0-9]{3}){0,3}").all())


def _kind_of_number(title: str, values: pd.Series) -> str | None:
    """Of phones, cards and accounts, with or without marks between their digits."""
    digits = values.str.count("[0-9]")
    is_named_account = bool(_ACCOUNT_NAME.fullmatch(title))
    if _mostly(values, _CARD) and (len(values) >= _FEWEST_NAMES or is_named_account) and passes_luhn(values):
        return "card number"
    if _PHONE_NAME.fullmatch(title) and digits.median() >= _DIGITS_IF_NAMED["phone"]:
        return "phone number"
    if _mostly(values, _ACCOUNT) or (is_named_account and digits.median() >= _DIGITS_IF_NAMED["account"]):
        return "id" if title.endswith("id") else "account number"
    if _mostly(values, _PHONE):
        return "phone number"
    is_hinted = bool(_PHONE_WORD.search(title) or _ACCOUNT_WORD.search(title))
    if len(values) < (_FEWEST_NAMES if is_hinted else MANY_VALUES) or not _mostly(values, "[0-9][0-9 -]*"):
        return None
    # Quantities this large differ in length, or are rounded.
    is_long = digits.median() >= (_DIGITS_IF_HINTED if is_hinted else _DIGITS_IF_UNNAMED)
    same_length = digits.value_counts(normalize=True).iloc[0] > 0.9
    if not is_long or not same_length or _are_unix_times(values) or _mostly(values, ".*00"):
        return None
    return "phone number" if _PHONE_WORD.search(title) else "account number"


def _is_id(title: str, column: pd.Series, values: pd.Series, distinct: int) -> bool:
    """`values` are some of the `distinct` ones."""
    if _ACCOUNT_NAME.fullmatch(title) and re.search(f"({_NUMBER})$", title):
        return distinct > 2
    is_many = distinct >= MANY_VALUES
    has_few_rows = distinct * _ROWS_A_CATEGORY > column.count()
    if _mostly(values, _KEY):
        return is_many or has_few_rows or bool(_PERSON_KEY.fullmatch(title))
    if is_many and re.fullmatch(_SUBJECT, title) and _mostly(values, r"\S*[0-9]\S*"):
        return True
    return has_few_rows and distinct > 2 and id_role(column, is_text=False) is not None


def may_identify(column: pd.Series) -> bool:
    """Fractions, flags and times never do."""
    if column.dtype.kind == "f":
        return not (column.dropna() % 1).any()
    if column.dtype == "category":
        return may_identify(column.cat.categories.to_series())
    return column.dtype.kind in "iuO" and not isinstance(column.dtype, pd.PeriodDtype | pd.IntervalDtype)


def could_be_named_identifier(name: Any) -> bool:
    """A quick test, for the thousands of small numbers in a wide table."""
    title = _title(name)
    is_named = _ACCOUNT_NAME.fullmatch(title) or _PHONE_NAME.fullmatch(title) or re.fullmatch(_SUBJECT, title)
    return bool(named_like_an_id(name) or is_named or _PHONE_WORD.search(title) or _ACCOUNT_WORD.search(title))


def are_handles(levels: list[Any]) -> bool:
    """Whether there are many, and most have a digit or are one word without a capital, as plates and user names do."""
    texts = pd.Series(levels[:_PROBED], dtype=object).astype("string")
    return len(levels) >= MANY_VALUES and _mostly(texts, r".*[0-9].*|[a-z._-]+")


def names_a_thing(name: Any) -> bool:
    """Whether a column's name says that its values stand for products or shops, and so for no one."""
    return bool(_THING_KEY.fullmatch(_title(name)))


def is_personal(column: pd.Series, kind: str) -> bool:
    """Whether identifiers of this `kind` are known to be people's. Others may be an order's, or an insurer's."""
    title = _title(column.name)
    if kind in ("text", "IP address") or names_a_thing(column.name) or "record" in title:
        return False
    if kind not in ("id", "account number") or _PERSON_KEY.fullmatch(title) or _ACCOUNT_NAME.fullmatch(title):
        return True
    return _mostly(spellings(column.dropna().head(_PROBED)), _ACCOUNT)


def identifier_kind(column: pd.Series) -> str | None:
    """What the column holds, such as "e-mail address", or None if it identifies no one."""
    column = standard_column(column)
    try:
        distinct = column.dropna().drop_duplicates() if may_identify(column) else column[:0]
        values = spellings(distinct.sample(min(len(distinct), _PROBED), random_state=0))
    except TypeError:  # cells that hold lists, which reading refuses in plain words
        return None
    values = values[values != ""].str.replace(r"\s+", " ", regex=True).reset_index(drop=True)
    title = _title(column.name)
    if values.empty:
        return None
    if _mostly(values, _EMAIL):
        return "e-mail address"
    if _mostly(values, _IP_ADDRESS) or (_mostly(values, ".*:.*:.*") and values.map(_is_ipv6).mean() >= _MOST):
        return "IP address"
    is_text = column.dtype.kind == "O"
    if is_text and look_like_dates(values).mean() > _MOST and not could_be_named_identifier(column.name):
        return None
    kind = _kind_of_number(title, values)
    if kind:
        return kind
    if _is_id(title, column, values, len(distinct)):
        return "id"
    if not is_text or parse(values).kind != "text":
        return None
    if _USER_NAME.fullmatch(title):
        return "user name"
    if _are_addresses(title, values):
        return "address"
    kind = _kind_of_name(title, values)
    if kind is None and len(distinct) >= MANY_VALUES and re.fullmatch(_SUBJECT, title):
        return "id"  # whatever stands for so many customers or patients
    if kind is None and id_role(column, is_text=True) == "row":
        return "text" if values.str.count(" ").median() >= 2 else "id"
    return kind
