"""People's names are recognized in other scripts too."""

import pandas as pd
import pytest
from faker import Faker

from rgm_sdrl.columns.privacy.identifiers import identifier_kind


def repeated(make, header="x"):
    return pd.Series([make() for _ in range(40)] * 10, name=header)


@pytest.mark.parametrize("locale", ["zh_CN", "ko_KR", "ja_JP", "hi_IN", "el_GR", "th_TH"])
def test_names_are_identifiers_and_places_are_not(locale):
    fake = Faker(locale)
    fake.seed_instance(0)
    assert identifier_kind(repeated(fake.name)) in ("name", "last name")
    assert identifier_kind(repeated(fake.country)) is None


def test_whatever_stands_for_many_patients_is_an_id():
    words = iter(f"{first}{second}zq" for first in "bcdfghjk" for second in "xwvtp")
    column = repeated(lambda: next(words), "patient")
    assert identifier_kind(column) == "id" and identifier_kind(column.rename("variety")) is None
