"""The one training loop."""

import hashlib
import math
import multiprocessing
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import torch
from torch import nn

from medviewer.base.errors import MedviewerError
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.deep import device
from medviewer.deep.checkpoint import restore_checkpoint, save_checkpoint
from medviewer.learning.recipes import Training

_CHECKPOINT_EVERY_S = 120.0
_REPORT_EVERY_S = 0.5
_CHECKS = 5

Draw = Callable[[int, np.random.Generator], Mapping[str, Any]]
"""Makes one augmented sample: arrays and numbers by name."""


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    rate: float
    weight_decay: float = 0.05
    optimizer: str = "adamw"
    """"adamw", "adam" or "sgd" (momentum 0.9)."""
    decay_per_ten_epochs: float | None = None
    """None lowers the rate along a cosine."""


@dataclass(frozen=True)
class Run:
    training: Training
    progress: Progress
    cancel: Cancel
    curves: dict[str, dict[int, float]] = field(default_factory=dict)
    """By stage, the validation figure after some of the epochs."""


def fit(
    objective: nn.Module,
    draw: Draw,
    count: int,
    schedule: Schedule,
    run: Run,
    stage: str = "main",
    check: Callable[[], float] | None = None,
) -> None:
    """Train `objective`, whose forward turns a batch of `draw`'s samples into a loss.

    A checkpoint per `stage` is kept in the output folder until the model is stored. A module
    with a `rate_scale` attribute learns that much faster or slower than the schedule's rate.
    `check` gives a validation figure, whose course shows whether the run has converged.
    """
    device.join_processes()
    target = device.device()
    objective.to(target, memory_format=torch.channels_last).train()
    optimizer = _optimizer(objective, schedule)
    batch_size = max(2, min(schedule.batch_size, count) // device.process_count())
    per_epoch = max(1, count // (batch_size * device.process_count()))
    total = schedule.epochs * per_epoch
    checkpoint = run.training.out / f"checkpoint-{stage}.safetensors"
    run_key = _run_key(run.training, schedule, count)
    done = restore_checkpoint(checkpoint, run_key, objective, optimizer)
    shared = objective
    if device.process_count() > 1:
        shared = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)

    def save() -> None:
        if device.rank() == 0:
            save_checkpoint(checkpoint, run_key, done, objective, optimizer)

    checked = {math.ceil(schedule.epochs * n / _CHECKS) * per_epoch for n in range(1, _CHECKS + 1)}
    saved_at, reported_at = time.monotonic(), -math.inf
    keys = _batch_keys(count, batch_size, per_epoch, range(done, total), run.training.seed)
    for batch in _loader(draw, keys, run.training):
        for group in optimizer.param_groups:
            group["lr"] = group["peak"] * _rate_share(done, total, per_epoch, schedule)
        with device.mixed_precision():
            loss = shared({key: _moved(value, target) for key, value in batch.items()})
        optimizer.zero_grad(set_to_none=True)
        loss.backward()
        nn.utils.clip_grad_norm_(objective.parameters(), 5.0)
        optimizer.step()
        done += 1
        now = time.monotonic()
        if now - reported_at > _REPORT_EVERY_S or done == total:
            reported_at = now
            _report(run, done, total, per_epoch, loss.item())
        if run.cancel() or now - saved_at > _CHECKPOINT_EVERY_S or done == total:
            save()
            saved_at = time.monotonic()
            stop_if(run.cancel)
        if check and done in checked:
            run.curves.setdefault(stage, {})[done // per_epoch] = round(check(), 4)
            objective.train()
    objective.eval()


@torch.no_grad()
def predict(network: nn.Module, inputs: np.ndarray, batch_size: int = 32) -> dict[str, np.ndarray]:
    """Run a network whose forward returns tensors by name, in float32 as ONNX Runtime will."""
    network.to(device.device()).eval()
    parts = [
        network(torch.from_numpy(inputs[start : start + batch_size]).to(device.device()).float())
        for start in range(0, len(inputs), batch_size)
    ]
    return {name: torch.cat([part[name] for part in parts]).cpu().numpy() for name in parts[0]}


class _Samples(torch.utils.data.Dataset):
    def __init__(self, draw: Draw) -> None:
        self._draw = draw

    def __getitem__(self, key: tuple[int, int, int]) -> Mapping[str, Any]:
        # Seeded by its key, a sample is the same after a resume and with any number of workers.
        return self._draw(key[-1], np.random.default_rng(key))


def _batch_keys(
    count: int, batch_size: int, per_epoch: int, steps: range, seed: int
) -> Iterator[list[tuple[int, int, int]]]:
    epoch, order = -1, np.arange(count)
    for step in steps:
        if step // per_epoch != epoch:
            epoch = step // per_epoch
            order = np.random.default_rng((seed, epoch)).permutation(count)
        start = (step % per_epoch * device.process_count() + device.rank()) * batch_size
        indices = order.take(range(start, start + batch_size), mode="wrap")
        yield [(seed, epoch, int(index)) for index in indices]


def _loader(draw: Draw, keys: Iterator[Any], training: Training) -> torch.utils.data.DataLoader:
    # Beside a CPU run, workers would only take its cores. They are forked to share the images.
    on_gpu = device.device().type == "cuda"
    can_fork = "fork" in multiprocessing.get_all_start_methods()
    helped = on_gpu and can_fork and not multiprocessing.current_process().daemon
    return torch.utils.data.DataLoader(
        _Samples(draw),
        batch_sampler=keys,
        num_workers=(training.jobs or 4) if helped else 0,
        multiprocessing_context="fork" if helped else None,
        pin_memory=on_gpu,
    )


def _moved(value: torch.Tensor, target: torch.device) -> torch.Tensor:
    value = value.to(target, non_blocking=True)
    return value.float() if value.dtype in (torch.uint8, torch.float64, torch.float16) else value


def _optimizer(objective: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    scales: dict[int, float] = {}
    for module in objective.modules():
        if hasattr(module, "rate_scale"):
            scales |= {id(parameter): module.rate_scale for parameter in module.parameters()}
    members: dict[tuple[float, bool], list[nn.Parameter]] = {}
    for parameter in objective.parameters():
        if parameter.requires_grad:
            key = (scales.get(id(parameter), 1.0), parameter.ndim > 1)
            members.setdefault(key, []).append(parameter)
    groups = [
        {
            "params": parameters,
            "peak": schedule.rate * scale,
            "weight_decay": schedule.weight_decay if decays else 0.0,
        }
        for (scale, decays), parameters in members.items()
    ]
    if schedule.optimizer == "sgd":
        return torch.optim.SGD(groups, lr=schedule.rate, momentum=0.9, fused=True)
    kind = torch.optim.Adam if schedule.optimizer == "adam" else torch.optim.AdamW
    return kind(groups, lr=schedule.rate, fused=True)


def _rate_share(step: int, total: int, per_epoch: int, schedule: Schedule) -> float:
    warm_up = min(1.0, (step + 1) / max(1.0, 0.06 * total))
    if schedule.decay_per_ten_epochs is not None:
        return warm_up * schedule.decay_per_ten_epochs ** (step // (10 * per_epoch))
    return warm_up * (1 + math.cos(math.pi * step / total)) / 2


def _run_key(training: Training, schedule: Schedule, count: int) -> str:
    settings = replace(training, jobs=None, command="")
    return hashlib.sha256(repr((settings, schedule, count)).encode()).hexdigest()


def _report(run: Run, done: int, total: int, per_epoch: int, loss: float) -> None:
    if not math.isfinite(loss):
        raise MedviewerError(tr("Training diverged: the loss is no longer a number."))
    if device.rank() == 0:
        message = tr("Epoch {epoch} of {epochs}, loss {loss:.3f}")
        epoch, epochs = math.ceil(done / per_epoch), total // per_epoch
        run.progress(done, total, message.format(epoch=epoch, epochs=epochs, loss=loss))
