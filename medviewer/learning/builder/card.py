"""Storing the builder's model, with its card."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.base.errors import InputError
from medviewer.base.text import DISCLAIMER, tr_later
from medviewer.formats.images.opening import open_image
from medviewer.learning.builder.built import Built
from medviewer.learning.builder.record import KINDS, CaseSet, Run
from medviewer.learning.credits import data_credits
from medviewer.learning.memory import memory_file
from medviewer.learning.metrics import binary_metrics
from medviewer.learning.outputs import jsonable
from medviewer.learning.population import training_population
from medviewer.learning.recipes import Training
from medviewer.models.bundle import Bundle, write_bundle
from medviewer.models.classical import KIND, ClassicalModel, Fitted, head_name, pack
from medviewer.models.predictor import Territory

_TYPICAL_PERCENT = 99
_FILES_LOOKED_AT = 10
_ONE_SOURCE = tr_later("Validated only on cases from the source of its training data.")


def fitted_model(built: Built) -> Fitted:
    names = built.classes.names
    return Fitted(
        tuple(built.cohort.names),
        built.predictors,
        _territory(built),
        built.covariates,
        built.extraction,
        names if len(names) > 2 else (),
    )


def model_version(model: Fitted) -> str:
    """The one that it will have once it is stored."""
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in pack(model)[2].items()}
    return Bundle(Path(), {"sha256": hashes}).version


def write_model(model: Fitted, built: Built, run: Run, training: Training) -> Bundle:
    """`threshold` and `validation` describe what an analysis shows: one frame, image alone, and
    the disease against the rest."""
    cohort, outcome = built.cohort, built.outcome
    stored, self_test, files = pack(model)
    trained = outcome.trained_on
    negative = {sample.case.label for sample in cohort.samples} - built.classes.positive
    card: dict[str, Any] = {
        "summary": outcome.chosen[built.role].title,
        "data": data_credits(training.sources),
        "command": training.command,
        "trained_on": {"patients": len(set(cohort.patient[trained])), "rois": trained.sum()},
        "population": training_population((s.case for s in cohort.samples), training.sources),
        "prevalence": cohort.truth[trained].mean(),
        "validation_protocol": KINDS[outcome.headline],
        "validation": built.measure(outcome.headline, "image", "frame"),
        "validation_by_lesion": built.measure(outcome.headline, "image", "lesion"),
        "validation_by_patient": built.measure(outcome.headline, "image", "patient"),
        "limits": [
            *([] if run.elsewhere else [_ONE_SOURCE]),
            *built.warnings,
        ],
        "methods": " ".join(run.methods.values()),
        "disclaimer": DISCLAIMER,
    }
    if "val" in outcome.trials:
        card["validation_on_val"] = built.measure("val", "image", "frame")
    if built.covariates:
        card["validation_with_clinical"] = built.measure(outcome.headline, "combined", "patient")
    if model.classes:
        card["validation_of_classes"] = run.internal.levels["patient"]
    if run.elsewhere:
        card["tests_elsewhere"] = [_elsewhere(one) for one in run.elsewhere]
    description = {
        "name": training.name,
        "kind": KIND,
        "task": training.task,
        "classes": [", ".join(sorted(labels)) for labels in (negative, built.classes.positive)],
        "positive": sorted(built.classes.positive),
        "threshold": built.predictors["image"].calibration["frame"].threshold,
        "classical": stored,
        "self_test": self_test,
        "card": card,
    }
    if are_phantoms([sample.case.file for sample in cohort.samples]):
        description["simulated"] = True
    bundle = write_bundle(training.out, jsonable(description), files | memory_file(built.learnt))
    ClassicalModel(bundle)  # runs the self-test on what was stored
    return bundle


def are_phantoms(files: list[Path]) -> bool:
    """Whether any of a spread of the files is generated, as the demo's study is."""
    for file in files[:: len(files) // _FILES_LOOKED_AT + 1]:
        with suppress(InputError):
            if open_image(file, quick=True).synthetic:
                return True
    return False


def _elsewhere(case_set: CaseSet) -> dict[str, Any]:
    patients, scores = case_set.patients, case_set.scores["image"]
    probability = scores.probability[:, 0]
    figures = binary_metrics(patients.positive, probability, scores.threshold, patients.units)
    return {"title": KINDS[case_set.kind], **figures}


def _territory(built: Built) -> Territory:
    heads = [head_name("image", index) for index in range(len(built.outcomes))]
    columns = np.unique(np.concatenate([built.predictors[name].columns for name in heads]))
    values = built.cohort.values[np.ix_(built.outcome.trained_on, columns)]
    low, median, high = np.nanpercentile(values, [10, 50, 90], axis=0)
    widest = np.nanmax(values, axis=0) - np.nanmin(values, axis=0)
    spread = np.where(high > low, high - low, np.where(widest > 0, widest, 1))
    distances = Territory(np.arange(len(columns)), median, spread, 0).distances(values)
    return Territory(columns, median, spread, float(np.percentile(distances, _TYPICAL_PERCENT)))
