"""What smoother pictures do to the builder's models, on the breast set alone.

python benchmarks/builder_smoothing.py [--seeds N]

Each fold's model learns from the originals. It then scores its held-out patients as they are, and
shrunk to 60% and blurred by a pixel, as another scanner or export might give them.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np

from medviewer.core.geometry import roi_mask
from medviewer.formats.images.opening import open_image
from medviewer.learning.builder.cohort import Sample, make_cohort
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.pipelines import Fit, Pipeline, Rows
from medviewer.learning.manifest.cases import read_cases
from medviewer.learning.metrics import auc
from medviewer.learning.splits import grouped_folds
from medviewer.radiomics.extract import extract
from medviewer.radiomics.names import FEATURE_NAMES, RIM_NAMES
from medviewer.radiomics.rim import rim_features
from medviewer.radiomics.settings import Settings

MANIFEST = Path(__file__).resolve().parents[2] / "shared" / "data" / "breast" / "manifest.csv"
ZOOM, FOLDS = 0.6, 10
PIPELINES = (
    Pipeline(("radiomics",), "lasso", "logistic"),
    Pipeline(("radiomics", "rim"), "lasso", "logistic", apart=True),
)


def features(sample: Sample, smoothed: bool) -> list[float]:
    grey = open_image(sample.case.file).read_frame(0).grey()
    mask, pixel_mm = roi_mask(sample.case.rois[0], *grey.shape), sample.case.spacing_mm[0]
    if smoothed:
        grey, cover = (
            cv2.resize(layer, None, fx=ZOOM, fy=ZOOM, interpolation=cv2.INTER_AREA)
            for layer in (grey, mask.astype(np.float32))
        )
        grey, mask, pixel_mm = cv2.GaussianBlur(grey, (0, 0), 1), cover >= 0.5, pixel_mm / ZOOM
    measured = extract(grey, mask, (pixel_mm, pixel_mm), Settings())
    return [*measured.values.values(), *rim_features(grey, mask)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4)
    seeds = parser.parse_args().seeds
    # Any size says that there is a scale.
    samples = [Sample(case, case.rois[0], size_mm=1) for case in read_cases(MANIFEST)]
    names, positive = (*FEATURE_NAMES, *RIM_NAMES), frozenset({"malignant"})
    own, smooth = (
        make_cohort(samples, names, np.float32([features(s, how) for s in samples]), positive)
        for how in (False, True)
    )
    scores = np.zeros((len(PIPELINES), 2, seeds, len(samples)))
    for seed in range(seeds):
        folds = grouped_folds(own.units, own.truth, FOLDS, seed)
        for unseen in (folds == fold for fold in range(FOLDS)):
            fit = Fit(own, Rows.of(own), ~unseen, Options(), seed)
            values = np.vstack([own.values[unseen], smooth.values[unseen]])
            for pipeline, kept in zip(PIPELINES, scores, strict=True):
                kept[:, seed, unseen] = fit.scores(pipeline, [{"C": 0.1}], values).reshape(2, -1)
    for pipeline, kept in zip(PIPELINES, scores, strict=True):
        for name, rows in zip(("as they are", "smoothed"), kept, strict=True):
            area = np.mean([auc(own.truth, row) for row in rows])
            found, cleared = (rows[:, own.truth] > 0).mean(), (rows[:, ~own.truth] <= 0).mean()
            figures = f"AUC {area:.3f}, sensitivity {found:.0%}, specificity {cleared:.0%}"
            print(f"{pipeline.title}, {name}: {figures}")


if __name__ == "__main__":
    main()
