"""A bundle of the kind "radiomics": arrays in arrays.npz, and their meaning in model.json."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.models.bundle import Bundle
from medviewer.models.predictor import (
    LEVELS,
    Predictor,
    Reducer,
    Sigmoid,
    Territory,
    class_probabilities,
)
from medviewer.models.scorers import Scorer

KIND = "radiomics"
ARRAYS_FILE = "arrays.npz"
_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Covariate:
    """A clinical column as inputs: a number, or one indicator for each of its levels."""

    column: str
    levels: tuple[str, ...] = ()
    unit: str = ""
    """What was typed after the numbers, such as "cm"."""

    @property
    def inputs(self) -> list[str]:
        name = f"clinical_{self.column}"
        return [f"{name}={level}" for level in self.levels] or [name]


@dataclass(eq=False)
class Fitted:
    """Takes rows of `inputs`, in that order."""

    inputs: tuple[str, ...]
    predictors: Mapping[str, Predictor]
    """By role: "image", and with clinical columns "combined" and "clinical". They are for the
    disease. Those of further classes have the class's number added, as in "image-1"."""
    territory: Territory
    covariates: tuple[Covariate, ...]
    extraction: Mapping[str, Any]
    classes: tuple[str, ...] = ()
    """Where there are more than two."""

    @property
    def used(self) -> Array:
        return np.unique(np.concatenate([one.columns for one in self.predictors.values()]))

    @property
    def needs(self) -> list[str]:
        return [self.inputs[column] for column in self.used]

    def heads(self, role: str) -> list[Predictor]:
        return [self.predictors[head_name(role, at)] for at in range(len(self.classes) or 1)]

    def class_shares(
        self, values: Array, clinical: bool, level: str, disease: float
    ) -> dict[str, float]:
        """For one lesion's frames, given the disease's probability; empty with two classes."""
        heads = self.heads("combined" if clinical else "image")[1:]
        others = [
            head.calibration[level](head.scores(values).mean(keepdims=True)) for head in heads
        ]
        shares = class_probabilities([np.array([disease]), *others])[0]
        return dict(zip(self.classes, shares.tolist(), strict=False))


def head_name(role: str, index: int) -> str:
    return f"{role}-{index}" if index else role


class ClassicalModel(Fitted):
    def __init__(self, bundle: Bundle) -> None:
        self.bundle = bundle
        content = bundle.read(ARRAYS_FILE)
        try:
            self._load(bundle.description["classical"], content)
            passed = self._passes(bundle.description["self_test"])
        except (KeyError, IndexError, TypeError, ValueError, zipfile.BadZipFile) as error:
            cause = tr("the model is damaged: {reason}").format(reason=repr(error))
            raise InputError(bundle.folder, cause) from error
        if not passed:
            raise InputError(bundle.folder, tr("the model fails its self-test on this computer"))

    def _load(self, stored: Mapping[str, Any], content: bytes) -> None:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        self.inputs = tuple(stored["inputs"])
        self.extraction = stored["extraction"]
        self.covariates = tuple(
            Covariate(entry["column"], tuple(entry["levels"]), entry["unit"])
            for entry in stored["covariates"]
        )
        self.territory = Territory(**_under("territory", arrays))
        self.predictors = {
            name: _predictor(name, entry, arrays) for name, entry in stored["predictors"].items()
        }
        self.classes = tuple(stored.get("classes", ()))

    def _passes(self, test: Mapping[str, Any]) -> bool:
        found = _self_test(self.predictors, self.territory, len(self.inputs))
        return "image" in found and all(
            np.allclose(found[name], test["expected"][name], atol=_TOLERANCE) for name in found
        )


def pack(model: Fitted) -> tuple[dict[str, Any], dict[str, Any], dict[str, bytes]]:
    """The value of model.json's `classical`, its `self_test`, and the files."""
    predictors, territory, used = model.predictors, model.territory, model.used
    arrays = {f"territory.{key}": np.asarray(value) for key, value in asdict(territory).items()}
    entries = {}
    for name, predictor in predictors.items():
        for index, reducer in enumerate(predictor.reducers):
            for field in fields(reducer):
                arrays[f"{name}.reducer{index}.{field.name}"] = getattr(reducer, field.name)
        arrays |= {f"{name}.scorer.{key}": value for key, value in predictor.scorer.arrays.items()}
        entries[name] = {
            "reducers": len(predictor.reducers),
            "scorer": predictor.scorer.form,
            "calibration": {level: asdict(predictor.calibration[level]) for level in LEVELS},
        }
    arrays |= {key: np.searchsorted(used, arrays[key]) for key in arrays if key.endswith("columns")}
    stream = io.BytesIO()
    np.savez_compressed(stream, **arrays)  # type: ignore[arg-type]
    stored = {
        "inputs": model.needs,
        "extraction": model.extraction,
        "covariates": [asdict(covariate) for covariate in model.covariates],
        "predictors": entries,
        **({"classes": model.classes} if model.classes else {}),
    }
    test = {
        "input": "the training medians, moved by a sine wave",
        "expected": _self_test(predictors, territory, len(model.inputs)),
    }
    return stored, test, {ARRAYS_FILE: stream.getvalue()}


def _self_test(
    predictors: Mapping[str, Predictor], territory: Territory, width: int
) -> dict[str, list[float]]:
    wave = np.sin(np.outer([1, 2, 3], np.arange(1, len(territory.columns) + 1))) / 2
    values = np.full((len(wave), width), np.nan)
    values[:, territory.columns] = territory.median + wave * territory.spread
    return {
        name: predictor.calibration["frame"](predictor.scores(values)).round(6).tolist()
        for name, predictor in predictors.items()
    }


def _predictor(name: str, entry: Mapping[str, Any], arrays: Mapping[str, Array]) -> Predictor:
    reducers = (Reducer(**_under(f"{name}.reducer{n}", arrays)) for n in range(entry["reducers"]))
    return Predictor(
        tuple(reducers),
        Scorer(entry["scorer"], _under(f"{name}.scorer", arrays)),
        {level: Sigmoid(**entry["calibration"][level]) for level in LEVELS},
    )


def _under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Any]:
    parts = ((key.rpartition("."), value) for key, value in arrays.items())
    return {name: value for (head, _, name), value in parts if head == prefix}
