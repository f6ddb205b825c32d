"""A traced network whose convolutions compute in 8-bit integers."""

import logging
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

from medviewer.core.types import Array

STORED, SCALE = ":stored", ":scale"
"""Endings of a torch weight's name: its values as stored, and what to multiply them by."""
# Between two integer convolutions these work on the integers as they are.
_PASSING = ("Relu", "MaxPool", "Add")


class _Examples(CalibrationDataReader):
    def __init__(self, images: Iterable[Array]) -> None:
        self._images = iter(images)

    def get_next(self) -> dict[str, Array] | None:
        image = next(self._images, None)
        return None if image is None else {"image": image[None].astype(np.float32)}


def quantised(model: onnx.ModelProto, examples: Iterable[Array]) -> onnx.ModelProto:
    """Every normalised convolution as int8. The heads, which give the answer, stay float.

    It keeps what `export.load_weights` needs to fine-tune it again.
    """
    arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    factors = _fold_norms(model.graph, arrays)
    # The quantiser warns of every weight that folding left unused.
    onnxruntime.set_default_logger_severity(3)
    logging.disable(logging.WARNING)
    try:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "int8.onnx")
            quantize_static(
                model,
                path,
                _Examples(examples),
                nodes_to_quantize=_integer_nodes(model.graph),
                per_channel=True,
                # With seven bits a weight, sums cannot saturate on a processor without VNNI.
                reduce_range=True,
                activation_type=QuantType.QUInt8,
                weight_type=QuantType.QInt8,
            )
            model = onnx.load_from_string(path.read_bytes())
    finally:
        logging.disable(logging.NOTSET)
    _name_as_torch(model.graph, arrays, factors)
    return model


def _fold_norms(graph: onnx.GraphProto, arrays: dict[str, Array]) -> dict[str, Array]:
    """Merge each batch norm into its convolution. Returns what each weight was multiplied by."""
    makers = {node.output[0]: node for node in graph.node}
    factors = {}
    for norm in [node for node in graph.node if node.op_type == "BatchNormalization"]:
        convolution = makers[norm.input[0]]
        name = convolution.input[1]
        gain, shift, mean, variance = (arrays[each] for each in norm.input[1:])
        epsilon = next(each.f for each in norm.attribute if each.name == "epsilon")
        factor = np.where(gain == 0, 1e-8, gain) / np.sqrt(variance + epsilon)
        factors[name] = factor = factor.astype(np.float32).reshape(-1, 1, 1, 1)
        folded = {
            f"folded.{name}": arrays[name] * factor,
            f"bias.{name}": shift - mean * factor.ravel(),
        }
        graph.initializer.extend(numpy_helper.from_array(v, n) for n, v in folded.items())
        convolution.input[1:] = folded
        convolution.output[0] = norm.output[0]
        graph.node.remove(norm)
    return factors


def _integer_nodes(graph: onnx.GraphProto) -> list[str]:
    names, integers = [], set[str]()
    for node in graph.node:
        folded = node.op_type == "Conv" and node.input[1].startswith("folded.")
        if folded or (node.op_type in _PASSING and integers.issuperset(node.input)):
            names.append(node.name)
            integers.update(node.output)
    return names


def _name_as_torch(
    graph: onnx.GraphProto, arrays: dict[str, Array], factors: dict[str, Array]
) -> None:
    tensors = {tensor.name: tensor for tensor in graph.initializer if tensor.name not in factors}
    renamed = {f"folded.{name}_quantized": name + STORED for name in factors}
    for node in graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    values = {renamed.get(name, name): numpy_helper.to_array(t) for name, t in tensors.items()}
    for name, factor in factors.items():
        values[name + SCALE] = values[f"folded.{name}_scale"].reshape(factor.shape) / factor
    values |= {name: each for name, each in arrays.items() if each.ndim == 1}
    del graph.initializer[:], graph.value_info[:]
    graph.initializer.extend(numpy_helper.from_array(each, name) for name, each in values.items())
