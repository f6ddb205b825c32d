"""Running a model folder's ONNX network."""

import math
from collections.abc import Sequence

import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.memory import return_freed_memory
from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.models.bundle import Bundle

NETWORK_FILE = "model.onnx"
_SELF_TEST_VALUES = 16
_SELF_TEST_TOLERANCE = 2e-3


class Network:
    def __init__(self, bundle: Bundle, file_name: str = NETWORK_FILE) -> None:
        import onnxruntime

        # Windows builds would otherwise report usage to the system's telemetry.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # One core leaves another for the window, and batches spread over processes instead.
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        content = bundle.read(file_name)
        try:
            self._session = onnxruntime.InferenceSession(
                content, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            cause = tr("not a usable ONNX network: {reason}").format(reason=error)
            raise InputError(bundle.folder / file_name, cause) from error
        return_freed_memory()  # Loading copies the weights several times.
        self._bundle = bundle
        self._outputs = [output.name for output in self._session.get_outputs()]

    def run(self, **inputs: Array) -> dict[str, Array]:
        feed = {name: np.ascontiguousarray(value, np.float32) for name, value in inputs.items()}
        return dict(zip(self._outputs, self._session.run(None, feed), strict=True))

    def self_test(self) -> None:
        """Refuse the model unless it still gives the answer recorded when it was trained."""
        test = self._bundle.description["self_test"]
        inputs = {name: pattern(shape, test["peak"]) for name, shape in test["inputs"].items()}
        outputs, share = self.run(**inputs), test.get("tolerance", _SELF_TEST_TOLERANCE)
        for name, expected in test["expected"].items():
            tolerance = share * max(1.0, float(np.abs(expected).max()))
            if not np.allclose(fingerprint(outputs[name]), expected, rtol=0, atol=tolerance):
                cause = tr("the model fails its self-test on this computer")
                raise InputError(self._bundle.folder, cause)


def pattern(shape: Sequence[int], peak: float) -> Array:
    """A self-test input from 0 to `peak`: arithmetic alone, so the same on every computer."""
    index = np.arange(math.prod(shape), dtype=np.float64)
    waves = np.sin(index * 0.37) * np.sin(index * 0.0011) + np.sin(index * 0.021)
    return ((waves + 2) / 4 * peak).astype(np.float32).reshape(shape)


def fingerprint(output: Array) -> list[float]:
    """The means of a few equal stretches of an output."""
    parts = np.array_split(output.ravel(), min(output.size, _SELF_TEST_VALUES))
    return [round(float(part.mean()), 6) for part in parts]


def require_kind(bundle: Bundle, kind: str) -> None:
    if bundle.kind != kind:
        cause = tr("this model is of the kind {actual}, not {kind}")
        raise InputError(bundle.folder, cause.format(actual=bundle.kind, kind=kind))
