"""From the parts of a stored model to today's."""

from typing import Any

import numpy as np

from rgm_sdrl.columns.codecs import Date, Number, Text
from rgm_sdrl.columns.outliers import Caps, Tails
from rgm_sdrl.columns.schema import Schema


def migrated(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    if name == "Encoding" and "categories" in parameters:
        width, names, categories = (parameters.pop(key) for key in ("width", "names", "categories"))
        codecs = [Number() if levels is None else Text(levels) for levels in categories]
        # None of these models has learnt what to do with a gap.
        return parameters | {"schema": Schema(width, names, codecs or None), "complete": True}
    if name == "Encoding" and "gaps" in parameters:
        bounds = parameters.pop("bounds")
        caps = None if bounds is None else Caps(bounds, bounds, np.isfinite(bounds).any(0))
        renamed = {"missing": parameters.pop("gaps"), "bins": parameters.pop("ramps"), "caps": caps}
        return parameters | renamed
    if name == "Response" and "dates" in parameters:
        bounds = parameters.pop("bounds")
        tails = None if bounds is None else Tails(bounds, bounds, np.ones(bounds.shape[1]))
        time_codec = Date("datetime64[s]", 1) if parameters.pop("dates") else None
        return parameters | {"tails": tails, "time_codec": time_codec}
    return parameters
