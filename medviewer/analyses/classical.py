"""Ask a classical model about one lesion: measure what it needs, and explain its answer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.analyses.covariates import encode
from medviewer.analyses.glcm_statistics import GLCM_NAMES, glcm_statistics
from medviewer.analyses.options import MEASURING
from medviewer.analyses.performance import chance_refusal
from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.text import tr
from medviewer.core.finding import Fact
from medviewer.core.image import Frame
from medviewer.core.types import Array, Box, Spacing
from medviewer.formats.tables.table import find_column, is_missing
from medviewer.models.bundle import Bundle, load_bundle
from medviewer.models.catalog import shipped_models, user_models
from medviewer.models.classical import ClassicalModel
from medviewer.models.embedder import Embedder
from medviewer.models.predictor import class_probabilities
from medviewer.radiomics.extract import extract
from medviewer.radiomics.names import RIM_NAMES, describe, needing_scale
from medviewer.radiomics.rim import rim_features
from medviewer.radiomics.settings import Settings

OTHER_PREFIXES = ("glcm_", "rim_", "deep_", "clinical_")
"""Every other input is a radiomics feature."""
_DRIVERS = 3
# In multiples of the distance within which 99% of the training frames lie.
_TOO_FAR = 2


@dataclass(frozen=True)
class Driver:
    name: str
    value: float
    effect: float
    """The log-odds of disease, less what they would be if this value were average."""


@dataclass(frozen=True)
class Verdict:
    probability: float
    threshold: float
    drivers: tuple[Driver, ...]
    far: bool
    """Whether the lesion is unlike those that the model was trained on."""
    warnings: tuple[str, ...]
    facts: tuple[Fact, ...]
    model: ClassicalModel
    values: Array = field(compare=False)
    """Of the model's inputs."""
    lacking: tuple[str, ...]
    """Its warning about clinical values that were not given."""
    clinical_used: bool = False
    refusal: str | None = None
    """Why no doctor should be shown this probability."""

    def classes(self, probability: float) -> dict[str, float]:
        """`probability` is the disease's as it is shown, at whatever rate that assumes."""
        return self.model.class_shares(self.values[None], self.clinical_used, "frame", probability)


class ClassicalJudge:
    def __init__(self, bundle: Bundle) -> None:
        self._bundle = bundle
        self.model = ClassicalModel(bundle)
        inputs, extraction = self.model.inputs, self.model.extraction
        self._radiomics = [name for name in inputs if not name.startswith(OTHER_PREFIXES)]
        self._settings = Settings.from_json(extraction.get("radiomics", {}))
        deep = any(name.startswith("deep_") for name in inputs)
        self._embedder = Embedder(deep_network(bundle.folder, extraction["deep"])) if deep else None

    def answer(
        self,
        frame: Frame,
        mask: Array | None,
        spacing_mm: Spacing | None,
        clinical: Mapping[str, Any],
        options: Mapping[str, Any],
    ) -> Verdict:
        """The verdict for a doctor, whose `refusal` also covers a model at chance."""
        verdict = self(frame, mask, spacing_mm, clinical)
        chance = chance_refusal(self._bundle, options, clinical=verdict.clinical_used)
        return replace(
            verdict, refusal=None if options.get(MEASURING) else chance or verdict.refusal
        )

    def __call__(
        self,
        frame: Frame,
        mask: Array | None,
        spacing_mm: Spacing | None,
        clinical: Mapping[str, Any] | None = None,
    ) -> Verdict:
        """Without a mask the whole frame is judged; without clinical values, the image alone."""
        named, warnings = self._measure(frame, mask, spacing_mm)
        lacking: list[str] = []
        given = self._clinical(clinical or {}, lacking)
        warnings += lacking
        predictor = self.model.predictors["combined" if given else "image"]
        named |= given
        values = np.array([named.get(name, math.nan) for name in self.model.inputs])
        sigmoid = predictor.calibration["frame"]
        territory = self.model.territory
        remoteness = float(territory.distances(values[None])[0])
        far, refusal = remoteness > territory.limit, None
        if remoteness > _TOO_FAR * territory.limit:
            refusal = tr("This is too far from the cases that the model learned from to be judged.")
        elif far:
            warnings.append(tr("This is far from the cases that the model learned from."))
        if (
            self.model.extraction["scaled"]
            and not spacing_mm
            and self._size_decides(values, bool(given))
        ):
            refusal = tr(
                "The model's answer depends on the lesion's size, and the image has no scale. "
                "Mark a known length."
            )
        effects = predictor.effects(values)
        drivers = tuple(
            Driver(self.model.inputs[column], float(values[column]), float(effects[at]))
            for at in np.argsort(-np.abs(effects))[:_DRIVERS]
            if np.isfinite(values[column := predictor.columns[at]])
        )
        return Verdict(
            float(sigmoid(predictor.scores(values[None]))[0]),
            sigmoid.threshold,
            drivers,
            far,
            tuple(warnings),
            tuple(map(_fact, drivers)),
            self.model,
            values,
            tuple(lacking),
            bool(given),
            refusal,
        )

    def _size_decides(self, values: Array, clinical: bool) -> bool:
        """Whether a small and a large training lesion with this texture get different verdicts."""
        territory, names = self.model.territory, self.model.inputs
        variants = np.tile(values, (2, 1))
        for at, column in enumerate(territory.columns):
            if needing_scale([names[column]]):
                # A perimeter over an area falls as the others grow.
                step = territory.spread[at] / (-2 if names[column].endswith("Ratio") else 2)
                variants[:, column] = territory.median[at] - step, territory.median[at] + step
        heads = self.model.heads("combined" if clinical else "image")
        shares = class_probabilities(
            [one.calibration["frame"](one.scores(variants)) for one in heads]
        )
        positive = shares[:, 0] >= heads[0].calibration["frame"].threshold
        small, large = shares.argmax(axis=1) if self.model.classes else positive
        return bool(small != large)

    def _measure(
        self, frame: Frame, mask: Array | None, spacing_mm: Spacing | None
    ) -> tuple[dict[str, float], list[str]]:
        extraction, pixel = self.model.extraction, spacing_mm
        if extraction["whole_image"]:
            mask = None
        elif mask is None:
            raise MedviewerError(tr("this model judges an outlined lesion, not a whole image"))
        elif not mask.any():
            raise MedviewerError(tr("the ROI covers no pixel of the image"))
        named: dict[str, float] = {}
        warnings: list[str] = []
        if self._radiomics:
            inside = np.ones(frame.values.shape[:2], bool) if mask is None else mask
            spacing_mm = spacing_mm if extraction["scaled"] else None
            features = extract(frame.values, inside, spacing_mm, self._settings, self._radiomics)
            named, warnings = dict(features.values), list(features.warnings)
            if extraction["scaled"] and not spacing_mm and (sized := needing_scale(list(named))):
                named |= dict.fromkeys(sized, math.nan)
                warnings.append(
                    tr("The image has no scale, so the model took this lesion's size as average.")
                )
        if not set(GLCM_NAMES).isdisjoint(self.model.inputs):
            named |= zip(GLCM_NAMES, glcm_statistics(frame.grey(), mask), strict=True)
        if mask is not None and not set(RIM_NAMES).isdisjoint(self.model.inputs):
            named |= zip(RIM_NAMES, rim_features(frame.grey(), mask, pixel).tolist(), strict=True)
        if self._embedder:
            vector = self._embedder.embed(frame.grey(), None if mask is None else mask_box(mask))
            named |= zip(deep_names(len(vector)), vector.tolist(), strict=True)
        return named, warnings

    def _clinical(self, clinical: Mapping[str, Any], warnings: list[str]) -> dict[str, float]:
        values: dict[str, float] = {}
        absent = []
        for covariate in self.model.covariates:
            key = find_column(clinical, covariate.column)
            text = "" if key is None or clinical[key] is None else str(clinical[key])
            if is_missing(text):
                absent.append(covariate.column)
            else:
                values |= zip(covariate.inputs, encode(covariate, [text])[0], strict=True)
        if absent:
            partly = tr("No value was given for {columns}, so the model took it as average.")
            wholly = tr("No value was given for {columns}, so this is from the image alone.")
            warnings.append((partly if values else wholly).format(columns=", ".join(absent)))
        return values


def deep_names(count: int) -> list[str]:
    return [f"deep_{index:04}" for index in range(count)]


def mask_box(mask: Array) -> Box:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return float(columns[0]), float(rows[0]), float(columns[-1] + 1), float(rows[-1] + 1)


def deep_network(model_folder: Path, wanted: Mapping[str, str]) -> Bundle:
    """The very network whose features a model was trained on."""
    for bundle in (*shipped_models(), *user_models()):
        if bundle.version == wanted["version"]:
            return bundle
    if "folder" in wanted and Path(wanted["folder"]).is_dir():
        bundle = load_bundle(Path(wanted["folder"]))
        if bundle.version == wanted["version"]:
            return bundle
    cause = tr("this model needs the network {name}, version {version}; import that too")
    raise InputError(model_folder, cause.format(name=wanted["name"], version=wanted["version"]))


def _fact(driver: Driver) -> Fact:
    name = describe(driver.name).removeprefix("clinical_")
    text = tr("{feature} = {value:.3g}").format(feature=name, value=driver.value)
    return Fact(tr("Raised by") if driver.effect > 0 else tr("Lowered by"), text, detail=True)
