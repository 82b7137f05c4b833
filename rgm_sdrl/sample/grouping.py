"""What the sampler makes of its option `groups`: whose rows it protects, and whether it learns histories."""

import warnings
from dataclasses import replace

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.groups import Groups, read_groups
from rgm_sdrl.columns.privacy.identifiers import identifier_kind
from rgm_sdrl.columns.privacy.owners import Grouping
from rgm_sdrl.columns.privacy.policy import Protection, ProtectLike
from rgm_sdrl.errors import InputError
from rgm_sdrl.validation.copies import COMMON


def starts_histories(ids: pd.Series, protect: ProtectLike) -> bool:
    """Of ids that were recognised, and not named. Strangers share a first name, and public names are to be kept."""
    protection = Protection.of(protect, gives_rows=True)
    kind = identifier_kind(ids)
    if protection is None:
        return kind == "id"
    return kind not in ("first name", "last name") and not protection.is_public(ids.name)


def sampler_groups(X: Data, groups: Data, protect: ProtectLike) -> Groups | None:
    """As `read_groups`. A Series that was taken from X stands for its column."""
    found = read_groups(X, groups, protect)
    if found is None:
        return None
    if found.is_recognised:
        return found if starts_histories(X[found.column], protect) else None
    if found.codes.max() + 1 < COMMON:
        raise InputError(
            f"there are {found.codes.max() + 1} groups, but nothing is learnt from fewer than {COMMON} people; "
            "set groups to False, and their column is sampled like any other"
        )
    name = getattr(groups, "name", None)
    if name is not None and name in getattr(X, "columns", ()):
        by_column = read_groups(X, name)
        return by_column if by_column and np.array_equal(by_column.codes, found.codes) else found
    return found


def protection_for(X: Data, protect: ProtectLike, groups: Groups | None) -> Protection | None:
    """The groups are the people who count, and their ids are always made up."""
    protection = Protection.of(protect, gives_rows=True)
    if groups is None:
        return protection
    if groups.column is None:
        return protection and replace(protection, persons=Grouping(None, groups.codes, is_certain=True))
    if protection and protection.is_public(groups.column):
        raise InputError(f"each sampled person needs a made-up {groups.column!r}; leave it out of protect or of groups")
    choices = protection.choices if protection else dict.fromkeys(map(str, X.columns), False)
    persons = replace(Grouping.by_text(X, X.columns.get_loc(groups.column)), is_certain=True)
    return Protection(choices | {str(groups.column): True}, gives_rows=True, persons=persons)


def has_histories(groups: Groups | None) -> bool:
    """Whether enough people have a second row."""
    if groups is None:
        return False
    returning = int(np.sum(np.bincount(groups.codes) > 1))
    if returning < COMMON and not groups.is_recognised:
        warnings.warn(f"only {returning} group(s) have several rows, so no histories are learnt", stacklevel=4)
    return returning >= COMMON
