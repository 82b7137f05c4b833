"""The errors that a user can fix, and the checks that raise them."""

import math
from collections.abc import Callable, Collection, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(ValueError):
    """Bad data, a bad setting or a bad file. The message names the cause and the fix."""


class UnusedOptionError(InputError):
    """An option is set, but the chosen model does not use it."""


class DamagedFileError(InputError):
    """A stored file is cut short or altered."""


class MissingDataError(InputError):
    """A data set is neither on disk nor downloadable."""


class DivergedError(RuntimeError):
    """Training blew up."""

    def __init__(self, step: int) -> None:
        super().__init__(step)
        self.step = step

    def __str__(self) -> str:
        return f"training diverged at step {self.step}; lower the learning rate, or scale the data"


class AmbiguousAlignmentWarning(UserWarning):
    """The alignment is no better than one with noise, or a clearly different one scores nearly as well."""


class UnlikeSimulationsWarning(UserWarning):
    """An observation lies beyond the simulations, so the simulator may be unable to produce it."""


class FewSimulationsWarning(UserWarning):
    """Too few simulations lie near an observation for its posterior to be trusted."""


class LinearFeaturesWarning(UserWarning):
    """On held-out rows the network did no better than a linear map, which was kept instead."""


class TooFewFeaturesWarning(UserWarning):
    """On held-out rows, more features than were asked for predict y clearly better."""


class UnusedOptionWarning(UserWarning):
    """An option is set, but the other settings leave it without effect."""


def check_number(name: str, value: Any, *, positive: bool = False, below: float = math.inf) -> float:
    """A finite number that is not negative."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not 0 <= value < below or (positive and value == 0):
        bounds = ("above 0" if positive else "of at least 0") + (f" and below {below}" * (below < math.inf))
        raise InputError(f"{name} must be a number {bounds}, not {value!r}")
    return float(value)


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")
    return int(value)


def check_choice(name: str, value: Any, options: Collection[Any]) -> None:
    if value not in list(options):
        raise InputError(f"{name} must be one of {', '.join(map(str, options))}, not {value!r}")


def listed(names: Any) -> list[Any]:
    """An option that takes none, one or several."""
    names = names.tolist() if hasattr(names, "tolist") else names  # an array, or an index of columns
    return [] if names is None else list(names) if isinstance(names, list | tuple) else [names]


def check_flag(name: str, value: Any) -> None:
    check_choice(name, value, (True, False))


def component(name: str, value: Any, kind: type, named: Mapping[str, Callable[[], T]]) -> T:
    """A component given as an object, or by one of its names."""
    if isinstance(value, kind):
        return value  # type: ignore[return-value]
    if not isinstance(value, str) or value not in named:
        raise InputError(f"{name} must be a {kind.__name__} or one of {', '.join(named)}, not {value!r}")
    return named[value]()
