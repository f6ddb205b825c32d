"""From a torch network to a model folder, and back."""

import copy
import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper, numpy_helper
from torch import nn

from medviewer.base.errors import InputError
from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.deep import device
from medviewer.deep.checkpoint import remove_checkpoints
from medviewer.deep.quantise import SCALE, STORED, quantised
from medviewer.models.bundle import Bundle, load_bundle, write_bundle
from medviewer.models.session import NETWORK_FILE, Network, fingerprint, pattern

_PREFIX = "network."
# One rounding that falls the other way on another processor moves an int8 output this much.
_INT8_TOLERANCE = 0.05


class _Ordered(nn.Module):
    def __init__(self, network: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.network, self._names = network, names

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        outputs = self.network(image)
        return tuple(outputs[name] for name in self._names)


class Int8Network(nn.Module):
    """A network as it will ship, so that its threshold and figures are the shipped file's."""

    def __init__(self, network: nn.Module, examples: Sequence[Array]) -> None:
        super().__init__()
        traced = _trace(_on_cpu(network), torch.from_numpy(examples[0][None]).float())
        self.model = _shrink(quantised(traced, examples), int8=False)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(self.model.SerializeToString(), options)

    def forward(self, image: torch.Tensor) -> dict[str, torch.Tensor]:
        runs = [self._session.run(None, {"image": one[None]}) for one in image.cpu().numpy()]
        outputs = zip(self.model.graph.output, zip(*runs, strict=True), strict=True)
        return {output.name: torch.from_numpy(np.concatenate(parts)) for output, parts in outputs}


def store_network(
    network: nn.Module,
    input_shape: Sequence[int],
    description: Mapping[str, Any],
    folder: Path,
    further_files: Mapping[str, bytes] | None = None,
    *,
    peak: float = 255.0,
    int8: bool = False,
    checked: Sequence[str] | None = None,
) -> Bundle:
    """Write a model folder, and refuse it unless ONNX Runtime agrees with torch.

    The network's forward takes one tensor, exported as ``image``, with values up to about
    `peak`, and returns tensors by name. `checked` names the outputs that its self-test covers.
    """
    if device.rank() == 0:
        example = torch.from_numpy(pattern(input_shape, peak))
        test: dict[str, Any] = {"inputs": {"image": list(input_shape)}, "peak": peak}
        if isinstance(network, Int8Network):
            model, test["tolerance"] = network.model, _INT8_TOLERANCE
        else:
            network = _on_cpu(network)
            model = _shrink(_trace(network, example), int8)
            network.load_state_dict(_weights(model), strict=False)
        with torch.no_grad():
            outputs = network(example)
        test["expected"] = {name: fingerprint(outputs[name].numpy()) for name in checked or outputs}
        files = {NETWORK_FILE: model.SerializeToString(), **(further_files or {})}
        Network(write_bundle(folder, {**description, "self_test": test}, files)).self_test()
        remove_checkpoints(folder)
    device.wait_for_processes()
    return load_bundle(folder)


def load_weights(network: nn.Module, bundle: Bundle, *, whole: bool = True) -> None:
    """Put a stored model's weights into a torch network of the same design, or those that fit."""
    weights = _weights(onnx.load_from_string(bundle.read(NETWORK_FILE)))
    wanted = network.state_dict()
    fitting = {n: v for n, v in weights.items() if n in wanted and wanted[n].shape == v.shape}
    if whole and len(fitting) < len(weights):
        raise InputError(bundle.folder, tr("this model has another design than the recipe's"))
    network.load_state_dict(fitting, strict=False)


def _on_cpu(network: nn.Module) -> nn.Module:
    return copy.deepcopy(network).to("cpu", memory_format=torch.contiguous_format).eval()


def _trace(network: nn.Module, example: torch.Tensor) -> onnx.ModelProto:
    stream = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        names = list(network(example))
        # The newer exporter fails on Faster R-CNN. Unfolded, every weight keeps its torch name.
        torch.onnx.export(
            _Ordered(network, names).eval(),
            (example,),
            stream,
            input_names=["image"],
            output_names=names,
            opset_version=17,
            dynamo=False,
            do_constant_folding=False,
            keep_initializers_as_inputs=True,
        )
    model = onnx.load_from_string(stream.getvalue())
    del model.graph.input[1:]
    for node in model.graph.node:
        node.doc_string = ""
    return model


def _shrink(model: onnx.ModelProto, int8: bool) -> onnx.ModelProto:
    """Store weight matrices as float16 or int8. They are widened again as the model loads."""
    graph = model.graph
    tensors, widening = [], []
    for tensor in graph.initializer:
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.ndim < 2 or name.endswith(SCALE):
            tensors.append(numpy_helper.from_array(values, name))
            continue
        wide = f"{name}:wide" if int8 else name
        widening.append(
            helper.make_node("Cast", [name + STORED], [wide], to=onnx.TensorProto.FLOAT)
        )
        if int8:
            scale = np.abs(values).max(tuple(range(1, values.ndim)), keepdims=True) / 127 + 1e-12
            tensors.append(numpy_helper.from_array(scale.astype(np.float32), name + SCALE))
            widening.append(helper.make_node("Mul", [wide, name + SCALE], [name]))
            stored = np.rint(values / scale).astype(np.int8)
        else:
            stored = values.astype(np.float16)
        tensors.append(numpy_helper.from_array(stored, name + STORED))
    nodes = [*widening, *graph.node]
    shrunk = helper.make_graph(nodes, "network", graph.input, graph.output, tensors)
    return helper.make_model(shrunk, opset_imports=model.opset_import, ir_version=model.ir_version)


def _weights(model: onnx.ModelProto) -> dict[str, torch.Tensor]:
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    weights = {}
    for name, values in arrays.items():
        if name.startswith(_PREFIX) and not name.endswith(SCALE):
            plain = name.removesuffix(STORED)
            if name != plain:
                values = values.astype(np.float32) * arrays.get(plain + SCALE, np.float32(1))
            weights[plain.removeprefix(_PREFIX)] = torch.from_numpy(np.array(values))
    return weights
