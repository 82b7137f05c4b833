"""Where a run falls short of the published set-up. Each label follows from the config's content alone."""

import math

from rgm_sdrl.experiments.config import Config, select

_IMAGE_SETS = ("mnist", "fashion_mnist", "cifar10")


def _length(config: Config, steps: int, rows: int) -> list[str]:
    paper = config["budgets"]["paper"]
    if "epochs" in paper:
        if steps < paper["epochs"] * math.ceil(rows / (config["trainer"]["batch_size"] or rows)):
            return [f"shortened run: {steps:,} steps, where the paper trains {paper['epochs']:,} epochs"]
    elif "steps" in paper:
        if steps < paper["steps"]:
            return [f"shortened run: {steps:,} of {paper['steps']:,} steps"]
    elif config["trainer"]["steps"] == config["budgets"]["smoke"].get("steps"):
        return [f"shortened run: {steps:,} steps"]
    return []


def _network(config: Config) -> list[str]:
    network = config["method"].get("network") or {}
    if all(network.get(key) == value for key, value in config["paper_network"].items()):
        return []
    kind = (network.get("_target_") or "default").rpartition(".")[2]
    stated = [key for key in ("depth", "name", "size", "hidden") if network.get(key) is not None]
    sizes = ", ".join(f"{key}={network[key]}" for key in stated)
    return [f"substitute network: {kind}" + f"({sizes})" * bool(sizes)]


def _departures(config: Config) -> list[str]:
    """From the published training of RGM's networks."""
    if not config["paper_network"]:
        return []
    departures = []
    if select(config, "method.network_back.centred"):
        departures.append("B's input is centred")
    if select(config, "method.init") == "gw":
        departures.append("the networks start from a GW coupling")
    return [f"our departure: {', and '.join(departures)}"] if departures else []


def known_failure(config: Config) -> str | None:
    """A warning for a long run of a published set-up that is known to do badly."""
    as_printed = select(config, "method.recipe") == "printed" and not select(config, "method.max_move")
    if config["budget"] == "paper" and as_printed and select(config, "dataset.name") in _IMAGE_SETS:
        return (
            "In shortened runs the loss as printed diverges or falls far behind on images, and this run is "
            "long; recipe=authors and recipe=direct do not. See docs/papers.md."
        )
    return None


def substitutions(config: Config) -> list[str]:
    """How its training differs from the published one, but for the length."""
    note = config["budgets"][config["budget"]].get("note")
    return _network(config) + _departures(config) + ([note] if note else [])


def set_up_caveats(config: Config, steps: int, training_rows: int) -> list[str]:
    caveats = _length(config, steps, training_rows) + substitutions(config) if steps else []
    paper = config["budgets"]["paper"]
    rows = select(config, "dataset.n")
    if "n" in paper and rows is not None and rows < (paper["n"] or math.inf):
        caveats.append(f"fewer rows: dataset.n={rows:,}")
    return caveats
