"""Scoring one stored network on labelled cases."""

from collections.abc import Iterator, Sequence

import numpy as np

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.learning.evaluation import box_scores
from medviewer.learning.evaluation.box_scores import Row
from medviewer.learning.evaluation.run import Evaluation, Scores
from medviewer.learning.metrics import binary_metrics
from medviewer.learning.scans import Scan, read_scans
from medviewer.models.bundle import Bundle
from medviewer.models.classifier import Classifier
from medviewer.models.detector import Detector
from medviewer.models.outliner import Outliner


def evaluate_detector(bundle: Bundle, evaluation: Evaluation) -> Scores:
    detector = Detector(bundle)
    frames = [
        box_scores.match(scan, detector.detect(scan.picture, box_scores.LOWEST_SCORE))
        for scan in _scans(evaluation, [c for c in evaluation.cases if c.rois], bundle.white_light)
    ]
    _require(frames, tr("No case has a box or an outline to compare with"))
    rows = [row for frame in frames for row in frame.rows]
    return box_scores.detection_metrics(frames, bundle.threshold or 0.0), rows


def evaluate_outliner(bundle: Bundle, evaluation: Evaluation) -> Scores:
    outliner, random = Outliner(bundle), np.random.default_rng(0)
    rows = [
        row
        for scan in _scans(evaluation, [c for c in evaluation.cases if c.rois], bundle.white_light)
        for row in box_scores.outline_rows(scan, outliner.outline, random)
    ]
    _require(rows, tr("No case has an outline to compare with"))
    return box_scores.outline_metrics(rows), rows


def evaluate_classifier(bundle: Bundle, evaluation: Evaluation) -> Scores:
    classifier, positive = Classifier(bundle), evaluation.positive(bundle.description)
    usable = [c for c in evaluation.cases if c.label and (c.rois or not classifier.needs_box)]
    rows = []
    for scan in _scans(evaluation, usable):
        boxes = [(lesion.case, lesion.box) for lesion in scan.lesions]
        for case, box in boxes if classifier.needs_box else [(scan.case, None)]:
            probability = classifier.classify(scan.grey, box).probability
            rows.append(prediction_row(case, scan.frame, case.label in positive, probability))
    _require(rows, tr("No labelled case has a box. To score from the image alone, name the task."))
    return score_rows(rows, bundle.threshold or 0.5), rows


def prediction_row(case: Case, frame: int, truth: bool, probability: float) -> Row:
    return {
        "file": case.file,
        "frame": frame,
        "patient": case.patient,
        "unit": case.unit,
        "split": case.split,
        "label": case.label,
        "truth": int(truth),
        "probability": probability,
    }


def score_rows(rows: Sequence[Row], threshold: float) -> Row:
    truth, probability, units = ([row[k] for row in rows] for k in ("truth", "probability", "unit"))
    return binary_metrics(truth, probability, threshold, units)


def _scans(evaluation: Evaluation, cases: Sequence[Case], colour: bool = False) -> Iterator[Scan]:
    watch = evaluation.progress, evaluation.cancel
    return read_scans(cases, evaluation.failures, *watch, colour=colour)


def _require(scored: Sequence[object], message: str) -> None:
    if not scored:
        raise MedviewerError(message)
