"""The regular times that a column keeps to, such as midnights or month ends, so that its samples keep to them too."""

from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.dates import SECONDS_A_DAY

_EPOCH = pd.Timestamp(0).as_unit("us")
#: Periods, longest first, at whose first or last day all dates of a column may lie.
_PERIODS = ("Y", "Q", "M")
#: Fewer distinct times than this share a longer step than a day by chance.
_FEWEST_TIMES = 5


def _since_epoch(times: pd.Series) -> pd.Series:
    if isinstance(times.dtype, pd.PeriodDtype):
        times = pd.Series(times.dt.asfreq("us", "start").array.asi8.view("M8[us]"))
    if times.dtype.kind == "M":
        instants = times.dt.tz_convert(None) if times.dt.tz else times
        return instants.dt.as_unit("us") - _EPOCH
    if times.dtype.kind == "m":
        return times
    return pd.Series(pd.to_timedelta([None if pd.isna(time) else str(time) for time in times]))


def as_seconds(times: pd.Series) -> np.ndarray:
    """Since 1970 for a date or a period's start, since midnight for a time of day, and in all for a duration."""
    return _since_epoch(times).dt.total_seconds().to_numpy(float, na_value=np.nan)


def from_seconds(seconds: np.ndarray) -> pd.Series:
    """Dates without a zone."""
    return pd.Series((seconds * 1e6).round().astype("M8[us]"))


def in_zone(wall_times: pd.Series, zone: Any) -> pd.Series:
    """An hour that the clocks repeat is taken as its first, and one that they skip as the time right after."""
    return wall_times.dt.tz_localize(zone, ambiguous=np.ones(len(wall_times), bool), nonexistent="shift_forward")


def regular_step(times: pd.Series) -> tuple[float, float]:
    """The longest step, and an origin, such that each time is the origin plus whole steps. Both are in seconds."""
    spans = _since_epoch(times).to_numpy()
    ticks_a_second = int(np.timedelta64(1, "s").astype(spans.dtype).astype(np.int64))
    ticks = np.unique(spans.astype(np.int64))
    step = int(np.gcd.reduce(np.diff(ticks)))
    if len(ticks) < _FEWEST_TIMES:
        step = int(np.gcd(step, SECONDS_A_DAY * ticks_a_second))
    return step / ticks_a_second, int(ticks[0]) % step / ticks_a_second


def period_edge(periods: pd.Series, last_day: bool) -> pd.Series:
    """The midnight of each period's first or last day."""
    days = periods.dt.asfreq("D", "end" if last_day else "start")
    return pd.Series(days.array.asi8.view("M8[D]").astype("M8[us]"), periods.index)


def calendar_period(wall_times: pd.Series) -> tuple[str | None, bool]:
    """The period on whose first or last day every date lies, if there is one, and whether that is the last."""
    distinct = wall_times.drop_duplicates()
    for period in _PERIODS:
        for last_day in (False, True):
            if (period_edge(distinct.dt.to_period(period), last_day) == distinct).all():
                return period, last_day
    return None, False


def nearest_periods(wall_times: pd.Series, period: Any, last_day: bool) -> pd.Series:
    """The periods whose start, or last day, is nearest to each time."""
    containing = wall_times.dt.to_period(period)
    neighbours = containing - 1 if last_day else containing + 1

    def distance(periods: pd.Series) -> np.ndarray:
        return np.abs(as_seconds(period_edge(periods, True) if last_day else periods) - as_seconds(wall_times))

    return containing.mask(distance(neighbours) < distance(containing), neighbours)
