"""The training loop: the only one."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

import torch
from tqdm.auto import tqdm

from rgm_sdrl.errors import DamagedFileError, DivergedError, InputError
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.progress import showing, tracked
from rgm_sdrl.training.acceleration import EagerStep, accelerated
from rgm_sdrl.training.batches import Source
from rgm_sdrl.training.checkpoints import read_checkpoint, write_checkpoint
from rgm_sdrl.training.context import one_thread
from rgm_sdrl.training.devices import made_current
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Learner, copy_of, restore
from rgm_sdrl.training.precision import exact_float32
from rgm_sdrl.training.rehearsal import Rehearsed, rehearsing, time_steps
from rgm_sdrl.training.supervision import HeldSignals, current_supervision
from rgm_sdrl.training.trainer import Plan

log = logging.getLogger(__name__)
# In rows times weights: below it, a second thread saves under a tenth.
_SMALL_STEP = 12_000_000


def train(learner: Learner, batches: Source, plan: Plan, seed: int, stopping: EarlyStopping | None = None) -> History:
    """Train `learner` in place. Inside a supervised run, continue from its checkpoint."""
    networks = learner.networks.values()
    operations = plan.batch_size * sum(weight.numel() for network in networks for weight in network.parameters())
    small = all(len(net.in_shape) == 1 for net in networks) and operations < _SMALL_STEP and plan.batch_size <= 256
    device = plan.trainer.torch_device()
    with (
        made_current(device),
        seeded(seed, device),  # for dropout in a user's network
        one_thread(small),
        exact_float32(networks),
        showing(plan.trainer.progress),
    ):
        if rehearsing.get() and not plan.is_preliminary:
            raise Rehearsed(time_steps(learner, batches, plan))
        return _Loop(learner, batches, plan, stopping).run()


class _Loop:
    def __init__(self, learner: Learner, batches: Source, plan: Plan, stopping: EarlyStopping | None) -> None:
        self.learner = learner
        self.batches = batches
        self.plan = plan
        self.stopping = stopping
        self.device = plan.trainer.torch_device()
        self.history = History()
        self.supervision = current_supervision.get()
        self.checkpoint = self.supervision.checkpoint_of(plan.stage) if self.supervision else None
        self.started = self.last_saved = time.monotonic()
        self.log_every = min(max(plan.steps // 150, 1), 100)
        self.snapshot_steps = {round(min(fraction, 1) * plan.steps) for fraction in plan.trainer.snapshots}

    def run(self) -> History:
        self._take_snapshot()
        if self.checkpoint is not None and self.checkpoint.exists():
            self._resume(self.checkpoint)
        if not self._finished():
            eager = EagerStep(self.learner)
            self._iterate(accelerated(eager, self.batches(self.history.step), self.plan), eager)
        if self.supervision:
            self.supervision.steps += self.history.step
        return self.history

    def _finished(self) -> bool:
        return self.history.step >= self.plan.steps or (self.stopping is not None and self.stopping.finished)

    def _iterate(self, step: Callable[..., torch.Tensor], eager: EagerStep) -> None:
        history, total = self.history, self.plan.steps
        bar = tracked(None, self.plan.stage, total=total, initial=history.step, unit="step")
        with bar, HeldSignals(enabled=self.supervision is not None) as signals:
            while not self._finished():
                self.learner.set_progress(history.step / total)
                history.pending.append(step(self.batches(history.step)))
                history.names = eager.names
                bar.update()
                self._take_snapshot()
                if history.step % self.log_every == 0 or history.step == total:
                    self._log(bar)
                if self.supervision and (
                    signals.received
                    or self._finished()
                    or time.monotonic() - self.last_saved >= self.supervision.checkpoint_seconds
                ):
                    self._save()
                    if signals.received:
                        signals.deliver()

    def _take_snapshot(self) -> None:
        if self.history.step in self.snapshot_steps:
            self.history.snapshots[self.history.step] = copy_of(self.learner.weights())

    def _log(self, bar: tqdm) -> None:
        history = self.history
        history.flush(self.learner.limit)
        if history.diverged and self.learner.needs_every_replica:
            raise DivergedError(min(history.diverged.values()))
        if len(history.diverged) == history.means[-1].shape[1]:
            raise DivergedError(max(history.diverged.values()))
        period = self.log_every * max(self.stopping.every // self.log_every, 1) if self.stopping else 0
        if self.stopping is not None and (history.step % period == 0 or history.step == self.plan.steps):
            self.stopping.review(history.step)
        values = history.latest()
        bar.set_postfix_str(f"{history.names[0]}={values[history.names[0]]:.4g}", refresh=False)
        if self.supervision and self.supervision.on_log:
            self.supervision.on_log(self.supervision.steps + history.step, values)

    def _state(self) -> dict[str, torch.Tensor]:
        return self.learner.state() | (self.stopping.state() if self.stopping else {})

    def _save(self) -> None:
        assert self.checkpoint is not None
        tensors, facts = self.history.to_state()
        tensors |= self._state() | {"rng": torch.get_rng_state()}
        if self.device.type == "cuda":  # dropout draws from the generator of the device
            tensors["cuda_rng"] = torch.cuda.get_rng_state(self.device)
        try:
            write_checkpoint(self.checkpoint, tensors, facts | {"seconds": time.monotonic() - self.started})
        except OSError as error:
            log.warning("Cannot write a checkpoint (%s); training goes on without it.", error.strerror)
        self.last_saved = time.monotonic()

    def _resume(self, path: Path) -> None:
        assert self.supervision is not None
        try:
            tensors, facts = read_checkpoint(path)
        except DamagedFileError:
            path.replace(path.with_suffix(".damaged"))
            log.warning("%s is damaged: it is set aside, and training starts again from step 0.", path)
            return
        state = self._state()
        if any(key not in tensors or tensors[key].shape != tensor.shape for key, tensor in state.items()):
            raise InputError(f"{path} belongs to another network; run again with force=true")
        restore(state, tensors)
        torch.set_rng_state(tensors["rng"])
        if self.device.type == "cuda" and "cuda_rng" in tensors:
            torch.cuda.set_rng_state(tensors["cuda_rng"], self.device)
        self.history = History.from_state(tensors, facts, self.device)
        self.started -= facts["seconds"]
        self.supervision.resumed_seconds += facts["seconds"]
        log.info("Resuming from step %d of %d.", self.history.step, self.plan.steps)
