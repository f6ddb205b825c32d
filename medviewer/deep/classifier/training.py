"""The steps that all classifier recipes share: labelled examples in, a calibrated model out."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from torch import nn

from medviewer.base.progress import stop_if
from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.deep.calibration import disease_labels, fit_calibration
from medviewer.deep.classifier.samples import Example, truths
from medviewer.deep.job import HELD_OUT, Job
from medviewer.deep.loop import predict
from medviewer.learning.evaluation.networks import prediction_row, score_rows
from medviewer.learning.metrics import auc
from medviewer.models.bundle import Bundle
from medviewer.models.classifier import calibrated, classifier_inputs, mean_logit

_CHUNK = 32


class Classification:
    def __init__(
        self, job: Job, found: Sequence[Example], preprocessing: Mapping[str, Any]
    ) -> None:
        self.job, self.preprocessing = job, preprocessing
        labelled = [example for example in found if example.case.label]
        train, val = (sum(e.case.split == split for e in labelled) for split in ("train", "val"))
        film = preprocessing["input"] == "film"
        job.require(train, val, tr("a label") if film else tr("a label and a box"))
        self.positive = disease_labels([example.case for example in labelled], job)
        self.negative = {example.case.label for example in labelled} - self.positive
        labelled = [replace(e, truth=e.case.label in self.positive) for e in labelled]
        self.train, self.val, self.test = (
            [e for e in labelled if e.case.split == split] for split in ("train", *HELD_OUT)
        )

    @property
    def prevalence(self) -> float:
        """The rate of disease that the stored probabilities assume."""
        return float(np.average(truths(self.train), weights=[e.weight for e in self.train]))

    def outputs(
        self, network: nn.Module, examples: Sequence[Example], views: int | None = None
    ) -> dict[str, Array]:
        """Each example's logit over its views, and its mean features, as at inference."""
        preprocessing = {**self.preprocessing, **({"views": views} if views else {})}

        def prepare(example: Example) -> Array:
            scan = example.scan
            return classifier_inputs(preprocessing, scan.grey, example.box, scan.area)[0]

        logits: list[float] = []
        features: list[Array] = []
        with ThreadPoolExecutor(4) as pool:
            for start in range(0, len(examples), _CHUNK):
                stop_if(self.job.run.cancel)
                self.job.run.progress(start, len(examples), tr("Scoring held-out cases"))
                inputs = np.stack(list(pool.map(prepare, examples[start : start + _CHUNK])))
                outputs = predict(network, inputs.reshape(-1, *inputs.shape[2:]))
                logits += map(mean_logit, outputs["logit"].reshape(inputs.shape[:2]))
                features += list(outputs["features"].reshape(*inputs.shape[:2], -1).mean(axis=1))
        return {"logit": np.array(logits), "features": np.array(features)}

    def scored(
        self, logits: Mapping[str, Array], miss_cost: float = 1.0
    ) -> tuple[dict[str, Any], dict[str, Any], list[dict[str, Any]]]:
        """From logits by split: calibration and threshold, the figures by split, and the rows."""
        calibration, threshold = fit_calibration(
            truths(self.val).tolist(), logits["val"].tolist(), self.prevalence, miss_cost
        )
        scores, rows = {}, []
        for split, examples in self.held_out().items():
            judged = [
                prediction_row(e.case, e.scan.frame, bool(e.truth), calibrated(logit, calibration))
                for e, logit in zip(examples, logits[split].tolist(), strict=True)
            ]
            scores[split] = score_rows(judged, threshold)
            rows += judged
        return {"calibration": calibration, "threshold": threshold}, scores, rows

    def validation_auc(self, network: nn.Module, views: int | None = None) -> float:
        return auc(truths(self.val), self.outputs(network, self.val, views)["logit"])

    def held_out(self) -> dict[str, list[Example]]:
        return {"val": self.val, **({"test": self.test} if self.test else {})}

    def logits(self, network: nn.Module) -> dict[str, Array]:
        return {s: self.outputs(network, part)["logit"] for s, part in self.held_out().items()}

    def store(
        self,
        network: nn.Module,
        task: str,
        scored: tuple[dict[str, Any], dict[str, Any], list[dict[str, Any]]],
        details: Mapping[str, Any],
    ) -> Bundle:
        decision, scores, rows = scored
        card = {
            "population": self.job.population(example.case for example in self.train),
            "prevalence": self.prevalence,
            **details.get("card", {}),
        }
        description = {
            "kind": "classifier",
            "task": self.job.training.task or task,
            "classes": [", ".join(sorted(labels)) for labels in (self.negative, self.positive)],
            "positive": sorted(self.positive),
            "preprocessing": self.preprocessing,
            **decision,
            **details,
            "card": card,
        }
        size, planes = self.preprocessing["size"], 1 if self.train[0].box is None else 2
        return self.job.store(network, (1, planes, size, size), description, scores, rows)
