"""A task's whole pipeline against labelled images, as `analyze` would run it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.analyses.lesions import LesionFinder
from medviewer.analyses.loaded import Pipeline
from medviewer.analyses.options import CLINICAL, MEASURING
from medviewer.analyses.registry import TASKS
from medviewer.base.errors import InputError, MedviewerError, UsageError
from medviewer.base.text import tr
from medviewer.batch.parallel import parallel_map
from medviewer.core.calibration import Calibration
from medviewer.core.case import Case
from medviewer.core.finding import Result, Status
from medviewer.core.image import Frame
from medviewer.core.roi import Annotation
from medviewer.learning.evaluation import box_scores
from medviewer.learning.evaluation.networks import evaluate_detector
from medviewer.learning.evaluation.run import Evaluation, Scores, missing_scale
from medviewer.learning.metrics import binary_metrics
from medviewer.learning.scans import read_scans
from medviewer.library.source import Source
from medviewer.library.vocabulary import is_diagnosis, means
from medviewer.models.bundle import Bundle
from medviewer.models.screen import Screen

Row = dict[str, Any]


def evaluate_task(name: str, chosen: Sequence[Bundle], evaluation: Evaluation) -> Scores:
    """The main figures are from the image alone, where no finding counts as probability 0.

    A task with lesions but no detector has only the given outlines to go by.
    """
    task = TASKS[name]
    parts = task.choose(chosen)
    if not task.disease:
        return _evaluate_finding(parts, evaluation)
    drawn = [case for case in evaluation.cases if case.rois] if task.lesion_label else []
    detects = bool(drawn) and "detector" in parts
    metrics: dict[str, Any] = {"models": {kind: part.name for kind, part in parts.items()}}
    rows: list[Row] = []
    if detects:
        found, rows = evaluate_detector(parts["detector"], replace(evaluation, cases=drawn))
        metrics |= {key: found[key] for key in found if key.startswith(("ap50", "false_boxes"))}
    judges = [parts[kind] for kind in ("classifier", "radiomics") if kind in parts]
    judge = min(judges, key=lambda bundle: bundle not in chosen, default=None)
    try:
        if judge is None:
            raise MedviewerError(tr("There is no model for {task}; train one").format(task=name))
        positive = evaluation.positive(judge.description)
    except MedviewerError as error:
        if not detects or (isinstance(error, UsageError) and evaluation.choice.positive):
            raise
        return metrics | {"warnings": [str(error)]}, rows
    from_image = "detector" in parts or not task.lesion_label
    pipeline = Pipeline.of(name, chosen)
    pipeline.loaded()  # a damaged model stops the run here, before any image
    alone, given = _judge_all(_Run(pipeline, positive, from_image, bool(drawn)), evaluation)
    rows = alone if from_image else given
    metrics |= _scored(rows, judge) | {"input": "image alone" if from_image else "given boxes"}
    if given:
        scored = metrics["given_boxes"] = _scored(given, judge)
        metrics |= {"auc_given_boxes": scored["auc"], "auc_given_boxes_ci": scored["auc_ci"]}
    if task.lesion_label:
        metrics |= missing_scale(row["file"] for row in (*alone, *given) if not row["has_scale"])
    if refused := metrics["statuses"][Status.CANNOT_ASSESS.value]:
        message = tr("{count} of {total} cases could not be assessed, and count as negative.")
        metrics.setdefault("warnings", []).append(message.format(count=refused, total=len(rows)))
    return metrics, rows


def _evaluate_finding(parts: Mapping[str, Bundle], evaluation: Evaluation) -> Scores:
    """For a task that only finds: its boxes and outlines, by the models for such pictures."""
    finder, random = LesionFinder(parts), np.random.default_rng(0)
    matched, outlines = [], []
    used: dict[str, Bundle] = {}
    watch = evaluation.failures, evaluation.progress, evaluation.cancel
    for scan in read_scans(_with_known_lesions(evaluation), *watch, colour=True):
        screen = Screen.of(Frame.from_8bit(scan.picture))
        own = finder.parts_for(screen.white_light)
        used |= {bundle.part: bundle for bundle in own.values()}
        sight = finder.look(screen, box_scores.LOWEST_SCORE)
        matched.append((box_scores.match(scan, sight.detections), sight.threshold))
        if outliner := finder.outliner_for(screen.white_light):
            shown = scan if screen.white_light else replace(scan, rgb=None)
            outlines += box_scores.outline_rows(shown, outliner.outline, random)
    if not (matched and used):
        raise MedviewerError(tr("No case has a box or an outline to compare with"))
    if len({bundle.white_light for bundle in used.values()}) > 1:
        raise UsageError(
            tr("Evaluate ultrasound and white-light frames apart: their models differ")
        )
    frames = [frame for frame, _ in matched]
    metrics = box_scores.outline_metrics(outlines) if outlines else {}
    metrics |= box_scores.detection_metrics(frames, matched[0][1])
    metrics["models"] = {part: bundle.name for part, bundle in used.items()}
    return metrics, [row for frame in frames for row in frame.rows]


def _with_known_lesions(evaluation: Evaluation) -> list[Case]:
    """A frame without a shape is normal, unless its label says that nobody drew its lesion."""
    unlabelled = set(evaluation.unlabelled)
    cases = [case for case in evaluation.cases if case.label or case.file in unlabelled]
    drawn = {case.label for case in cases if case.rois}

    def is_normal(label: str) -> bool:
        return means(label, "normal") or not (label in drawn or is_diagnosis(label))

    return [case for case in cases if case.rois or is_normal(case.label)]


@dataclass(frozen=True)
class _Run:
    """What a worker process needs to judge a frame."""

    pipeline: Pipeline
    positive: frozenset[str]
    from_image: bool
    on_boxes: bool


def _judge_all(run: _Run, evaluation: Evaluation) -> tuple[list[Row], list[Row]]:
    frames: dict[tuple[Path, int], list[Case]] = defaultdict(list)
    for case in (case for case in evaluation.cases if case.label):
        for frame in sorted({roi.frame for roi in case.rois}) or [0]:
            own = tuple(roi for roi in case.rois if roi.frame == frame)
            frames[case.file, frame].append(replace(case, rois=own))
    alone, given = [], []
    results = parallel_map(
        partial(_judge, run), frames.items(), jobs=evaluation.jobs, cancel=evaluation.cancel
    )
    for done, result in enumerate(results, 1):
        evaluation.progress(done, len(frames), tr("Analysing"))
        if isinstance(result, InputError):
            evaluation.failures.append(result)
        else:
            alone += result[0]
            given += result[1]
    return alone, given


def _judge(
    run: _Run, item: tuple[tuple[Path, int], list[Case]]
) -> tuple[list[Row], list[Row]] | InputError:
    (file, frame), cases = item
    source, task = Source.of(file), TASKS[run.pipeline.task]

    def row(case: Case) -> Row:
        # A model takes from the row only the columns that it was trained with.
        options = {CLINICAL: case.columns, MEASURING: True}
        request = task.admit(source.request(image, _as_given(stored, case), frame, options))
        result = run.pipeline.loaded()(request)
        return _row(case, result, run.positive) | {"has_scale": int(bool(request.calibration))}

    try:
        stored = source.annotation(image := source.open())
        worst = max(cases, key=lambda case: case.label in run.positive)
        alone = [row(replace(worst, rois=()))] if run.from_image else []
        return alone, [row(case) for case in cases if run.on_boxes and case.rois]
    except InputError as error:
        return error


def _as_given(stored: Annotation, case: Case) -> Annotation:
    """The row's shapes, and its own scale. Any other holds only where `analyze` would use it."""
    scale = stored.calibration
    if case.spacing_mm and case.spacing_mm != (scale and scale.spacing_mm):
        scale = Calibration.uniform(case.spacing_mm, "manifest")
    return Annotation(case.rois, calibration=scale)


def _row(case: Case, result: Result, positive: frozenset[str]) -> Row:
    return {
        "file": case.file,
        "frame": result.frame,
        "patient": case.patient,
        "unit": case.unit,
        "label": case.label,
        "truth": int(case.label in positive),
        "probability": result.probability or 0.0,
        "threshold": result.threshold,
        "status": result.status.value,
        "findings": len(result.findings),
    }


def _scored(rows: Sequence[Row], judge: Bundle) -> dict[str, Any]:
    if not rows:
        raise MedviewerError(tr("No labelled case could be assessed"))
    truth, probability, units = ([row[k] for row in rows] for k in ("truth", "probability", "unit"))
    statuses = Counter(row["status"] for row in rows)
    thresholds = np.array([row["threshold"] or judge.threshold or 0.5 for row in rows])
    metrics = binary_metrics(truth, probability, thresholds, units)
    return metrics | {"statuses": {status.value: statuses[status.value] for status in Status}}
