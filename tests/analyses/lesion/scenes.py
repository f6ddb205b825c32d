"""Scans with a dark disc, and a stand-in for the detector that boxes it, whatever the weights."""

import cv2
import numpy as np
import PIL.Image
import pytest

from medviewer.models.detector import Detection, Detector

ROWS, COLUMNS = 240, 320


def scan(seed, radius=0, centre=(160, 120)):
    random = np.random.default_rng(seed)
    echo = cv2.GaussianBlur(random.normal(0, 75, (ROWS, COLUMNS)), (0, 0), 0.8)
    tissue = cv2.resize(random.normal(105, 14, (5, 6)), (COLUMNS, ROWS))
    grey = (tissue + echo).clip(40, 220).astype(np.uint8)
    grey[:20] = grey[-20:] = grey[:, :25] = grey[:, -25:] = 0
    return cv2.circle(grey, centre, radius, 16, cv2.FILLED) if radius else grey


def write_clip(path, frames):
    """Lossless, at 15 frames a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), 15, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(np.asarray(PIL.Image.fromarray(frame).convert("RGB"))[..., ::-1].copy())
    writer.release()
    return path


@pytest.fixture
def disc_detector(monkeypatch):
    """Gives the names of the models that were asked, and the dimensions of what each was shown."""
    asked = []

    def detect(self, picture, min_score=None, hurried=False):
        asked.append((self.bundle.name, picture.ndim))
        dark = (np.abs(np.atleast_3d(picture)[..., 0].astype(int) - 16) < 5).view(np.uint8)
        patches = cv2.connectedComponentsWithStats(dark)[2][1:].tolist()
        return [Detection((x, y, x + w, y + h), 0.99) for x, y, w, h, n in patches if n > 200]

    monkeypatch.setattr(Detector, "detect", detect)
    return asked
