"""Training state on disk, as safetensors, so that an interrupted run goes on."""

import json
from pathlib import Path

import safetensors.torch
import torch
from torch import nn

from medviewer.base.held import remove
from medviewer.base.storage import write_atomic

_FORMAT_VERSION = 1


def save_checkpoint(
    path: Path, run_key: str, step: int, model: nn.Module, optimizer: torch.optim.Optimizer
) -> None:
    tensors = {f"model/{name}": value for name, value in model.state_dict().items()}
    for index, state in optimizer.state_dict()["state"].items():
        tensors |= {f"optimizer/{index}/{name}": value for name, value in state.items()}
    tensors = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    note = json.dumps({"format_version": _FORMAT_VERSION, "run": run_key, "step": step})
    tensors["note"] = torch.tensor(list(note.encode()), dtype=torch.uint8)
    write_atomic(path, safetensors.torch.save(tensors))


def restore_checkpoint(
    path: Path, run_key: str, model: nn.Module, optimizer: torch.optim.Optimizer
) -> int:
    """Return the steps already done; 0 if there is no checkpoint of this very run."""
    try:
        tensors = safetensors.torch.load(path.read_bytes())
    except (FileNotFoundError, safetensors.SafetensorError):
        return 0
    note = json.loads(bytes(tensors.pop("note").tolist()))
    if (note["format_version"], note["run"]) != (_FORMAT_VERSION, run_key):
        return 0
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    weights, states = {}, optimizer.state_dict()
    for key, value in tensors.items():
        owner, name = key.split("/", 1)
        if owner == "model":
            weights[name] = value
            continue
        index, name = name.split("/")
        if value.ndim:
            # An optimizer is fastest with its state laid out in memory like the parameter.
            value = torch.empty_like(parameters[int(index)]).copy_(value)
        states["state"].setdefault(int(index), {})[name] = value
    model.load_state_dict(weights)
    optimizer.load_state_dict(states)
    return note["step"]


def remove_checkpoints(folder: Path) -> None:
    for path in folder.glob("checkpoint-*.safetensors"):
        remove(path)
