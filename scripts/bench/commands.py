"""Where a whole command's time goes."""

import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from rgm_sdrl.experiments.tasks.inference import Inference
from rgm_sdrl.experiments.tasks.sampling import Sampling
from scripts.bench.tables import command
from scripts.bench.timing import Row, in_fresh_process, timed

_TASKS = {"rgm": Sampling, "posterior": Inference}


def stages(method: str, dataset: str) -> dict[str, float]:
    """The seconds of a run's fit and of its evaluation."""
    seconds = {}

    def watched(name: str) -> Callable[[Any], Any]:
        stage = getattr(_TASKS[method], name)

        def run(task: Any) -> Any:
            seconds[name], result = timed(lambda: stage(task))
            return result

        return run

    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.multiple(_TASKS[method], fit=watched("fit"), evaluate=watched("evaluate")),
    ):
        command(f"method={method}", f"dataset={dataset}", f"output_root={folder}", "trainer.progress=false")
    return seconds


def commands(device: str) -> Iterator[Row]:
    start = time.perf_counter()
    seconds, _ = in_fresh_process(__name__, "stages('rgm', 'mnist')")
    whole = time.perf_counter() - start
    share = f"training takes {seconds['fit'] / whole:.0%}"
    yield Row("`make run`, as a whole command", "its training", whole, seconds["fit"], share)
    seconds, _ = in_fresh_process(__name__, "stages('posterior', 'slcp')")
    yield Row("Evaluating `method=posterior dataset=slcp`", "its fit", seconds["evaluate"], seconds["fit"])
