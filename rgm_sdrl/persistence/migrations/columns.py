"""The steps for encodings and responses."""

from rgm_sdrl.persistence.migrations.tree import Node, Steps, Tensors, new_array, new_object, renamed


def _encoding_to_2(node: Node, _: Tensors) -> None:
    parameters = node["parameters"]
    categories = parameters.pop("categories")
    codecs = [new_object("Number") if levels is None else new_object("Text", levels=levels) for levels in categories]
    schema = new_object("Schema", width=parameters.pop("width"), names=parameters.pop("names"), codecs=codecs or None)
    # None of these models has learnt what to do with a missing value.
    parameters.update(schema=schema, gaps=None, bounds=None, ramps=None, complete=True)


def _response_to_2(node: Node, _: Tensors) -> None:
    node["parameters"].update(bounds=None, dates=False)


def _encoding_to_3(node: Node, tensors: Tensors) -> None:
    parameters = node["parameters"]
    parameters["missing"] = parameters.pop("gaps")
    parameters["bins"] = parameters.pop("ramps")
    bounds = parameters.pop("bounds")
    if bounds is not None:  # it clipped at its bounds, so these are its fences too
        capped = tensors[bounds["array"]["tensor"]].isfinite().any(0)
        parameters["caps"] = new_object("Caps", fences=bounds, bounds=bounds, capped=new_array(capped, tensors))


def _response_to_3(node: Node, tensors: Tensors) -> None:
    parameters = node["parameters"]
    bounds = parameters.pop("bounds")
    if bounds is not None:  # with its knees at its bounds, nothing is left to compress
        ends = tensors[bounds["array"]["tensor"]]
        ranges = new_array(ends.new_ones(ends.shape[1]), tensors)
        parameters["tails"] = new_object("Tails", bounds=bounds, knees=bounds, ranges=ranges)
    if parameters.pop("dates"):
        parameters["time_codec"] = new_object("Date", dtype="datetime64[s]", step=1)


def _quantiles_to_5(node: Node, tensors: Tensors) -> None:
    parameters = node["parameters"]
    counts = tensors[parameters["counts"]["array"]["tensor"]]
    is_few = len(counts) <= max(min(128, int(counts.sum()) // 150), 3)
    parameters["levels"] = min(len(counts), 255) if parameters["text"] or is_few else 0


STEPS: Steps = {
    1: {"Encoding": _encoding_to_2, "Response": _response_to_2},
    2: {
        "Encoding": _encoding_to_3,
        "Response": _response_to_3,
        "Ramps": renamed("PiecewiseLinear"),
        "Intervals": renamed("QuantileTransform"),
    },
    4: {"QuantileTransform": _quantiles_to_5},
}
