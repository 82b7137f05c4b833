"""Hands a command line to Hydra, and gathers what became of each job."""

import argparse
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from hydra.experimental.callback import Callback
from omegaconf.errors import OmegaConfBaseException

from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments import job
from rgm_sdrl.experiments.config import CONF, options, register_presets
from rgm_sdrl.experiments.gpus import SharedGPUs, provide_gpus
from rgm_sdrl.experiments.store import Job, read_jobs

_NAMING_KEY = re.compile(
    r"dataset\.(target|id|group|ignore|categorical|label|weight_[xy]|sheet|pairs|shared|matrix)|report_target|method\.condition_on"
)
# A value, or an item of a list, that Hydra would read as a number but print otherwise, such as 007, 1_2 or 1.50.
_RESPELT_NUMBER = re.compile(
    r"""
    (?<![^\[,\ ])                          # at the start of an item
    (?!-?[1-9]\d*(?![^\],\ ])|0(?![^\],\ ]))  # not a plain whole number
    [+-]?\.?\d[\d_.eE+-]*
    (?![^\],\ ])                           # up to the item's end
    """,
    re.VERBOSE,
)


@dataclass
class Launched:
    #: None for a single run.
    sweep: Path | None = None
    jobs: list[Job] = field(default_factory=list)
    gpus: SharedGPUs | None = None


def axes_of(overrides: Iterable[str]) -> dict[str, list[str]]:
    """The values that each key takes in a sweep, as Hydra spells them. A later override of a key wins.

    >>> axes_of(["seed=range(2)", "method=sir"])
    {'seed': ['0', '1'], 'method': ['sir']}
    """
    axes = {}
    for parsed in OverridesParser.create().parse_overrides(list(overrides)):
        is_sweep = parsed.is_sweep_override()
        values = parsed.sweep_string_iterator() if is_sweep else [parsed.get_value_element_as_str()]
        axes[parsed.get_key_element()] = list(values)
    return axes


# Hydra builds its callbacks from the config, so this one cannot be handed an argument.
_launched: ContextVar[Launched] = ContextVar("launched")


def _jobs_of(config: Any) -> list[list[str]]:
    """The overrides of each job in a grid. Any other sweeper makes its jobs up as it goes."""
    if not config.hydra.sweeper._target_.endswith(".BasicSweeper"):
        return []
    words = [f"{key}={values}" for key, values in (config.hydra.sweeper.params or {}).items()]
    axes = axes_of([*words, *config.hydra.overrides.task])
    return [[f"{key}={value}" for key, value in zip(axes, values)] for values in product(*axes.values())]


class SweepFolder(Callback):
    """Prepares a sweep, and tells `launch` where Hydra put it."""

    def on_multirun_start(self, config: Any, **_: Any) -> None:
        launched = _launched.get(Launched())
        launched.sweep = Path(config.hydra.sweep.dir)
        jobs = _jobs_of(config)
        for number, overrides in enumerate(jobs):  # so that a report misses none that never ran
            Job(overrides, error="it never started").write(launched.sweep / str(number) / "job.json")
        launched.gpus = provide_gpus(config.hydra.launcher, jobs)


@contextmanager
def _outliving_dead_jobs() -> Iterator[None]:
    """Hydra's submitit launcher gives up at the first job that dies, while others go on. It has no hook for this."""
    from submitit.core.core import Job as Submitted
    from submitit.core.utils import UncompletedJobError

    def results(submitted: Any, original: Any = Submitted.results) -> list[JobReturn]:
        try:
            return original(submitted)
        except UncompletedJobError:  # its record says that it is lost
            return [JobReturn(status=JobStatus.COMPLETED)]

    with mock.patch.object(Submitted, "results", results):
        yield


def _quoting_hint(override: str) -> str:
    key, _, value = override.partition("=")
    quoted = shlex.quote(f'{key}="{value}"')
    return f"Hydra cannot read {override} as it stands; quote the value: {quoted}"


def with_names_quoted(override: str) -> str:
    """Hydra would read the column 1_2 as 12, and 007 or 1.50 as other numbers too."""
    key, _, value = override.partition("=")
    if not _NAMING_KEY.fullmatch(key) or {"'", '"', "("} & set(value):
        return override
    quoted = _RESPELT_NUMBER.sub(r"'\g<0>'", value)
    return f"{key}={quoted}"


def _with_home(override: str) -> str:
    """Hydra would make a folder named ~."""
    found = re.fullmatch(r"""(output_root|hydra\.(?:run|sweep)\.dir)=['"]?(~[^'"]*)['"]?""", override)
    if not found:
        return override
    return f'{found[1]}="{Path(found[2]).expanduser().as_posix()}"'


def check_syntax(overrides: list[str], sweeping: bool) -> None:
    parser = OverridesParser.create()
    for override in overrides:
        if "=" not in override and not override.startswith("~"):
            raise InputError(f"{override!r} is neither a command nor a KEY=VALUE override; see rgm-sdrl --help")
        try:
            parsed = parser.parse_overrides([override])[0]
        except OverrideParseException:
            raise InputError(_quoting_hint(override)) from None
        if parsed.is_sweep_override() and not sweeping:
            raise InputError(f"{_quoting_hint(override)}, or add -m to sweep over its values")


def _first_choices(overrides: list[str]) -> list[str]:
    """The first of the methods and data sets of a sweep.

    Hydra checks the other overrides once before it sweeps. Without these it would check them against the default
    method and data set, which may lack their keys.
    """
    return [
        f"{parsed.key_or_group}={next(iter(parsed.sweep_string_iterator()))}"
        for parsed in OverridesParser.create().parse_overrides(overrides)
        if parsed.key_or_group in ("method", "dataset") and parsed.is_choice_sweep()
    ]


def _one_line(error: Exception) -> str:
    if isinstance(error, MissingConfigException) and error.missing_cfg_file:
        group, _, option = error.missing_cfg_file.rpartition("/")
        return f"{group} has no option {option!r}; choose one of {', '.join(options(group) or error.options or [])}"
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    if lines[0].startswith("Could not override"):
        problem = lines[0].split(". ")[0].rstrip(".")
        return f"{problem}: this method and data set have no such key; rgm-sdrl explain shows theirs"
    message = " ".join(lines[:2])
    if message.startswith("Interpolation key"):
        message += "; in a name, write ${ as \\${"
    return message


@contextmanager
def hydra_errors() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_one_line(error)) from error


def _run_hydra(arguments: list[str], launched: Launched) -> None:
    """Hydra reads `sys.argv`, and prints tracebacks of its own unless it is told to raise."""
    argv = sys.argv
    full_error = os.environ.get("HYDRA_FULL_ERROR")
    token = _launched.set(launched)
    sys.argv = ["rgm-sdrl", *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    main = hydra.main(str(CONF), "config", version_base="1.3")
    try:
        with hydra_errors():
            main(lambda config: job.execute(config, launched.jobs, launched.gpus))()
    finally:
        sys.argv = argv
        _launched.reset(token)
        if full_error is None:
            del os.environ["HYDRA_FULL_ERROR"]
        else:
            os.environ["HYDRA_FULL_ERROR"] = full_error


def launch(arguments: list[str]) -> Launched:
    """Run one config, or with `-m` a sweep."""
    arguments = [*map(_with_home, arguments)]
    flags = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    flags.add_argument("-m", "--multirun", action="store_true")
    flags.add_argument("-cd", "--config-dir", type=Path)
    for names in (("-c", "--cfg"), ("-p", "--package"), ("-i", "--info")):
        flags.add_argument(*names, nargs="?")
    known, rest = flags.parse_known_args(arguments)
    unknown = [word for word in rest if word.startswith("-") and word != "--resolve"]
    if unknown:
        raise InputError(f"there is no option {unknown[0]}; settings are written KEY=VALUE, see rgm-sdrl --help")
    overrides = [word for word in rest if not word.startswith("-")]
    check_syntax(overrides, known.multirun)
    if not known.multirun and not known.cfg and any(word.startswith("experiment=") for word in overrides):
        raise InputError("an experiment is a sweep; add -m")
    register_presets(known.config_dir)
    # Hydra wants the overrides side by side.
    words = [*_first_choices(overrides), *map(with_names_quoted, overrides)]
    words += [word for word in arguments if word not in overrides]
    launched = Launched()
    try:
        with _outliving_dead_jobs() if known.multirun else nullcontext():
            _run_hydra(words, launched)
    except Exception as error:
        if launched.sweep is None or isinstance(error, InputError):
            raise
        # The launcher itself broke, as when a worker is killed.
        reason = f"{type(error).__name__}: {(str(error).strip().splitlines() or [''])[0]}"
        launched.jobs.append(Job(["(the launcher)"], "failed", error=reason))
    if launched.sweep:
        launched.jobs[:0] = read_jobs(launched.sweep)
    return launched


def describe_problems(jobs: list[Job]) -> str:
    """A line for each job that did not finish."""
    return "\n".join(
        f"{job.status}: {' '.join(job.overrides)}: {job.error or 'its process ended without a result'}"
        + (f" (traceback: {job.traceback})" if job.traceback else "")
        for job in jobs
        if job.status != "finished"
    )
