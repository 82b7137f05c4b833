"""The `reproduce` command: one target or all of them, run or only planned."""

from collections.abc import Iterator
from pathlib import Path

from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.launch import describe_problems
from rgm_sdrl.experiments.reports.cells import NothingRequestedError, Words
from rgm_sdrl.experiments.reports.page import write_page
from rgm_sdrl.experiments.reports.targets import Target, target_names

_ALL = "all"


def _requests(
    name: str, budget: str, overrides: list[str], root: Path, own_folder: Path | None
) -> Iterator[tuple[Target, list[Words]]]:
    """Each target with its jobs. Of all targets, those that the overrides do not suit are passed over."""
    unsuited = []
    names = target_names(own_folder) if name == _ALL else [name]
    for each in names:
        target = Target(each, root, own_folder)
        try:
            yield target, target.requested(budget, overrides)
        except NothingRequestedError as error:
            unsuited.append(each)
            if len(unsuited) == len(names):
                raise
            print(f"{each} is passed over: {error}")


def reproduce(name: str, budget: str, overrides: list[str], root: Path, own_folder: Path | None) -> None:
    failed = []
    for target, requested in _requests(name, budget, overrides, root, own_folder):
        # A loss that diverges is a result, which the report shows.
        jobs = [job for job in target.run(requested) if not job.open_run(root)]
        print("\n" + "\n\n".join(filter(None, [target.write_report(), describe_problems(jobs)])) + "\n", flush=True)
        target.check_metrics()
        if any(job.status not in ("finished", "missing") for job in jobs):
            failed.append(target.name)
    if name == _ALL:
        print(f"wrote {write_page(root, own_folder)}")
    if failed:
        raise InputError(f"jobs failed in {', '.join(failed)}; they are listed above")


def plan(name: str, budget: str, overrides: list[str], root: Path, own_folder: Path | None) -> None:
    from rgm_sdrl.experiments.reports.plans import print_plan  # which imports torch

    for target, requested in _requests(name, budget, overrides, root, own_folder):
        print_plan(target, requested)
