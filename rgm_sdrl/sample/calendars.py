"""A date as its week, weekday, hour and the seconds past it, by the clocks of its zone.

As one number, a date would lose its rhythm: samples would fall on weekends and at night.
"""

from dataclasses import dataclass

import numpy as np

from rgm_sdrl.columns import time_grids
from rgm_sdrl.columns.codecs import Date
from rgm_sdrl.columns.dates import SECONDS_A_DAY

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
FIELDS = ("weekday", "quarter", "month", "year", "hour", "day")
_UNITS = (7 * SECONDS_A_DAY, SECONDS_A_DAY, 3600, 1)
#: 5 January 1970 was a Monday.
_FIRST_MONDAY = 4 * SECONDS_A_DAY
_MICROSECOND_DIGITS = 6


def calendar_field(wall_seconds: np.ndarray, field: str) -> np.ndarray:
    """One of `FIELDS`. Monday is 0."""
    times = time_grids.from_seconds(wall_seconds).dt
    return getattr(times, "day_of_week" if field == "weekday" else field).to_numpy(float, na_value=np.nan)


def has_rhythm(dates: Date) -> bool:
    """Whether its times can fall on any weekday, and on the same hours each day."""
    divides_a_day = dates.step == 0 or (SECONDS_A_DAY / dates.step).is_integer()
    return divides_a_day and not dates.period and not dates.dtype.startswith("period")


@dataclass(eq=False)
class Calendar:
    dates: Date
    #: The flow's column for each digit, from the week down. The first is the date's own place.
    places: list[int]
    #: The seconds that all times share below their last digit.
    rest: float

    @classmethod
    def of(cls, dates: Date, seconds: np.ndarray, place: int, next_place: int) -> "Calendar":
        """Digits that never vary are left out, from the last."""
        since_monday = dates.wall_seconds(seconds[~np.isnan(seconds)]) - _FIRST_MONDAY
        for count in (2, 3):
            rests = since_monday % _UNITS[count - 1]
            if np.ptp(rests) == 0:
                return cls(dates, [place, *range(next_place, next_place + count - 1)], float(rests[0]))
        return cls(dates, [place, *range(next_place, next_place + len(_UNITS) - 1)], 0.0)

    def _wall_seconds(self, parts: np.ndarray, digits: int) -> np.ndarray:
        """What the leading digits add up to."""
        terms = parts[:, self.places[:digits]] * _UNITS[:digits]
        terms[:, 1:] = np.nan_to_num(terms[:, 1:])  # the week alone says whether the date is missing
        return _FIRST_MONDAY + self.rest + terms.sum(1)

    def digit(self, number: int, seconds: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """That digit of these times, after the earlier digits in `parts`. It may lie beyond its usual range."""
        is_finite = np.isfinite(seconds)
        wall = np.where(is_finite, self.dates.wall_seconds(np.where(is_finite, seconds, np.nan)), seconds)
        remaining = (wall - self._wall_seconds(parts, number)).round(_MICROSECOND_DIGITS)
        return remaining if _UNITS[number] == 1 else np.floor(remaining / _UNITS[number])

    def seconds(self, parts: np.ndarray) -> np.ndarray:
        return self.dates.from_wall_seconds(self._wall_seconds(parts, len(self.places)))
