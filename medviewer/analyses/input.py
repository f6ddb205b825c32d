"""Whether a frame is the kind of picture that an analysis knows. If not, it cannot assess."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np

from medviewer.analyses.options import OVERRULE
from medviewer.analyses.task import ULTRASOUND, X_RAY, Task
from medviewer.base.text import tr, tr_later
from medviewer.core.finding import Fact
from medviewer.core.image import Frame, Image
from medviewer.core.request import Request
from medviewer.core.types import Array
from medviewer.models import input_check
from medviewer.models.bundle import Bundle
from medviewer.models.input_check import InputModel, Likeness
from medviewer.models.population import Population
from medviewer.models.screen import LEAST_SPECKLE, Screen, graininess

_SMALLEST_SIDE_PX = 64
_USUAL_MUCOSA, _GRAINIEST_MUCOSA = 0.033, 0.08
# Any other modality (OT, SC, ES or none) says how a picture was stored, not what it shows.
_TELLING_MODALITIES = (*ULTRASOUND, *X_RAY, "CT", "MR", "NM", "PT", "MG", "XA", "OP", "SM")


_RESEMBLES = {
    input_check.THYROID: tr_later("it looks like ultrasound"),
    input_check.ULTRASOUND: tr_later("it looks like ultrasound of another organ"),
    input_check.CHEST: tr_later("it looks like an X-ray"),
    input_check.OTHER: tr_later("it looks like a photograph, a document or another kind of scan"),
}


@dataclass(frozen=True)
class Review:
    population: str | None
    """Whom the judging model knows, in words."""
    refusal: str | None = None
    """Why the frame cannot be assessed."""
    can_overrule: bool = False
    overruled: str | None = None
    """The refusal that the user set aside."""

    def warnings(self) -> list[str]:
        text = tr("Analysed at the user's request, against the input check: {refusal}")
        return [text.format(refusal=self.overruled)] if self.overruled else []

    def facts(self) -> list[Fact]:
        population = self.population
        return [Fact(tr("The model knows"), population, detail=True)] if population else []

    def to_json(self) -> dict[str, Any]:
        return {
            "population": self.population,
            "can_overrule": self.can_overrule,
            "overruled": self.overruled,
        }


class InputCheck:
    """Rules on the header and the pixels, then the input-check model if there is one."""

    def __init__(
        self, task: Task, parts: Mapping[str, Bundle], judge: Bundle | None = None
    ) -> None:
        """`judge` is the model that gives the diagnosis. Its population is the one that counts."""
        assert task.expects
        self._expected = expected = task.expects
        self._model = InputModel(parts["input-check"]) if "input-check" in parts else None
        self._known = self._limits = None
        if judge:
            usual = expected.usual if judge.task == task.name else None
            self._known = self._limits = Population.of(judge, usual)
        elif expected.kind:
            self._limits = expected.usual

    def review(self, request: Request, frame: Frame) -> Review:
        image, expectation, known = request.image, self._expected, self._known
        words = tr(expectation.population).format(patients=known.patients()) if known else None
        review = Review(words)
        cause, near_miss = self._cause(image, frame)
        if cause and not near_miss:
            message = tr("This is not {expected}: {cause}.")
            return replace(
                review, refusal=message.format(expected=tr(expectation.name), cause=cause)
            )
        reasons = [self._limits.refusal(image.subject) if self._limits else None]
        if cause:
            message = tr("This does not seem to be {expected}: {cause}.")
            reasons.append(message.format(expected=tr(expectation.name), cause=cause))
        if not (refusal := " ".join(filter(None, reasons))):
            return review
        if _is_overruled(request):
            return replace(review, overruled=refusal)
        return replace(review, refusal=refusal, can_overrule=True)

    def _cause(self, image: Image, frame: Frame) -> tuple[str | None, bool]:
        """What speaks against the picture, and whether it is only a near miss."""
        expectation, grey = self._expected, frame.grey()
        if cause := _modality_cause(image, expectation.modalities) or pixel_cause(grey):
            return cause, False
        if expectation.endoscopy:
            return self._neither_cause(image, frame)
        seen = self._model.compare(grey) if self._model else None
        if seen and (cause := _model_cause(seen, expectation.kind)):
            stated = (image.modality or "").upper() in expectation.modalities
            return cause, stated or seen.nearest in expectation.kin
        if expectation.doubt and (cause := expectation.doubt(grey)):
            return cause, True
        return expectation.misfit(frame.rendered) if expectation.misfit else None, False

    def _neither_cause(self, image: Image, frame: Frame) -> tuple[str | None, bool]:
        """For ultrasound of any organ, or an endoscope's view.

        The model takes a radial scan for a photograph, so speckle on a dark screen outweighs it.
        """
        modality, screen = (image.modality or "").upper(), Screen.of(frame)
        other = tr(_RESEMBLES[input_check.OTHER])
        if screen.white_light:
            # An endoscope's field leaves dark corners, and mucosa is smoother than fur or wood.
            grey = frame.grey()
            most = _GRAINIEST_MUCOSA if _has_dark_corner(grey) else _USUAL_MUCOSA
            return (None if modality == "ES" or graininess(grey) <= most else other), True
        if modality in ULTRASOUND or self._model is None:
            return None, False
        seen, grey = self._model.compare(screen.picture), screen.picture
        if seen.passes(input_check.CHEST):
            return tr(_RESEMBLES[input_check.CHEST]), False
        if seen.nearest in (input_check.THYROID, input_check.ULTRASOUND):
            return None, False
        sample = _thinned(grey)
        is_dark = np.mean(sample < 20) > 0.15 and np.percentile(sample, 60) < 100
        if is_dark and graininess(grey) >= LEAST_SPECKLE:
            return None, False
        return tr(_RESEMBLES[seen.nearest]), True


def _has_dark_corner(grey: Array) -> bool:
    small = cv2.resize(_thinned(grey), (20, 20), interpolation=cv2.INTER_AREA)
    return bool(small[::19, ::19].min() < 20)


def _is_overruled(request: Request) -> bool:
    files = request.options.get(OVERRULE, ())
    return files if isinstance(files, bool) else str(request.image.path) in files


def _model_cause(likeness: Likeness, kind: str) -> str | None:
    if not kind:
        # The model has seen no endoscopic ultrasound, so it may only rule out what it knows.
        return tr(_RESEMBLES[input_check.CHEST]) if likeness.passes(input_check.CHEST) else None
    if likeness.passes(kind):
        return None
    if likeness.nearest == kind:
        return tr("it is unlike the pictures that the models were trained on")
    return tr(_RESEMBLES[likeness.nearest])


def ultrasound_modality_cause(image: Image) -> str | None:
    return _modality_cause(image, ULTRASOUND)


def _modality_cause(image: Image, modalities: tuple[str, ...]) -> str | None:
    modality = (image.modality or "").upper()
    if modality in _TELLING_MODALITIES and modality not in modalities:
        return tr("its DICOM modality is {modality}").format(modality=modality)
    return None


def pixel_cause(grey: Array) -> str | None:
    if min(grey.shape) < _SMALLEST_SIDE_PX:
        return tr("it is under {side} pixels wide or high").format(side=_SMALLEST_SIDE_PX)
    sample = _thinned(grey)
    low, high = np.percentile(sample, (1, 99))
    if high - low < 8:
        return tr("the frame is blank")
    # Anatomy survives averaging over large patches; noise does not.
    if cv2.resize(sample, (8, 8), interpolation=cv2.INTER_AREA).std() < 0.15 * sample.std():
        return tr("it holds only noise or an even pattern")
    return None


def sector_cause(grey: Array) -> str | None:
    """Whether the scan spreads from a narrow top. A linear probe's is about as wide throughout."""
    small = cv2.resize(grey, (160, 120), interpolation=cv2.INTER_NEAREST)
    background = np.bincount(np.concatenate([small[0], small[:, 0], small[:, -1]])).argmax()
    lit = (np.abs(small.astype(int) - background) > 1).view(np.uint8)
    solid = cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    patches = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    if not patches:
        return None
    hull = cv2.convexHull(max(patches, key=cv2.contourArea))
    widths = np.trim_zeros(cv2.fillConvexPoly(np.zeros_like(lit), hull, 1).sum(axis=1))
    narrow_top = widths[len(widths) // 10] < 0.6 * widths.max()
    if narrow_top and widths.argmax() > 0.45 * len(widths):
        return tr("its fan is that of a probe for the heart or the abdomen")
    return None


def colour_cause(rendered: Array) -> str | None:
    """A scanned film may be tinted, but all in one hue."""
    if rendered.ndim == 2:
        return None
    chroma = cv2.cvtColor(_thinned(rendered), cv2.COLOR_RGB2YCrCb)[..., 1:].astype(np.float32)
    apart = np.linalg.norm(chroma - np.median(chroma, axis=(0, 1)), axis=-1)
    return tr("it is a colour picture") if np.mean(apart > 25) > 0.15 else None


def _thinned(pixels: Array) -> Array:
    rows, columns = pixels.shape[:2]
    return np.ascontiguousarray(pixels[:: max(rows // 80, 1), :: max(columns // 80, 1)])
