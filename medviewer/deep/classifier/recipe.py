"""Training the nodule and the chest classifier, alone or from larger teachers."""

from collections.abc import Sequence
from typing import Any

from torch import nn

from medviewer.base.errors import UsageError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.deep.boxing import model_boxed
from medviewer.deep.classifier.card import clinical_prevalence, source_titles, tests_by_source
from medviewer.deep.classifier.descriptors import described_examples, fit_probes, risk_cuts
from medviewer.deep.classifier.networks import ClassifierLoss, MapClassifier
from medviewer.deep.classifier.samples import (
    ClassifierSamples,
    Example,
    at_one_rate,
    film_examples,
    lesion_examples,
)
from medviewer.deep.classifier.training import Classification
from medviewer.deep.job import Job, restore
from medviewer.deep.loop import Schedule, fit
from medviewer.learning.recipes import Training
from medviewer.models.bundle import Bundle
from medviewer.models.session import require_kind

_DEFAULTS = {
    "batch": 32,
    "rate": 1e-3,
    "teachers": "",
    "repeats": "",
    "titles": "",
    "clinic": "",
    "precision": "float",
}
_EPOCHS = 15
# A missed pneumonia is held to be twice as bad as a false alarm.
_FILM_MISS_COST = 2.0


def train_nodules(training: Training, progress: Progress, cancel: Cancel) -> Bundle:
    defaults = {"backbone": "resnet18-slim", "size": 160, **_DEFAULTS, "descriptors": ""}
    job = Job(training, progress, cancel, {**defaults, "boxes": ""})
    network, design = _network(job, prompts=1)
    preprocessing = {"input": "nodule", "size": design["size"]}
    card = job.teachers("teachers", "boxes") | clinical_prevalence(job)
    scans = job.scans(wanted=lambda case: case.rois or (job.settings["boxes"] and case.label))
    boxed = model_boxed([scan for scan in scans if not scan.lesions], job)
    work = Classification(job, lesion_examples([*scans, *boxed]), preprocessing)
    work.train = at_one_rate(work.train)
    titles = source_titles(job, work.train)
    described = [example for example in described_examples(job) if example.case.split != "test"]
    network = _fit(work, network, [one for one in described if one.case.split == "train"])
    scored = work.scored(work.logits(network))
    # The network knows its training cases too well for their scores to set fair limits.
    cuts = risk_cuts([row["probability"] for row in scored[2] if row["split"] == "val"])
    card |= {"model_labelled_frames": len(boxed)} if boxed else {}
    card |= tests_by_source(work.test, scored[2], scored[0]["threshold"], titles)
    details: dict[str, Any] = {"design": design, "risk_cuts": cuts, "card": card}
    if described:
        features = work.outputs(network, described)["features"]
        details["descriptors"], figures = fit_probes(described, features, training.seed)
        details["card"]["descriptors"] = figures
    return work.store(network, "thyroid", scored, details)


def train_films(training: Training, progress: Progress, cancel: Cancel) -> Bundle:
    defaults = {"backbone": "resnet18", "size": 224, **_DEFAULTS}
    job = Job(training, progress, cancel, {**defaults, "miss_cost": _FILM_MISS_COST})
    network, design = _network(job, prompts=0)
    preprocessing = {"input": "film", "size": design["size"], "trim": True}
    films = job.scans(films=True, wanted=lambda case: True)
    work = Classification(job, film_examples(films), preprocessing)
    card = job.teachers("teachers") | clinical_prevalence(job)
    titles = source_titles(job, work.train)
    network = _fit(work, network)
    scored = work.scored(work.logits(network), job.settings["miss_cost"])
    card |= tests_by_source(work.test, scored[2], scored[0]["threshold"], titles)
    return work.store(network, "chest", scored, {"design": design, "card": card})


def _network(job: Job, prompts: int) -> tuple[nn.Module, dict[str, Any]]:
    if parent := job.parent("classifier"):
        network, design = restore(parent, MapClassifier), job.inherited_design(parent)
        if design["prompts"] != prompts:
            raise UsageError(tr("this model has another design than the recipe's"))
        return network, design
    design = {"backbone": job.settings["backbone"], "prompts": prompts, "size": job.size()}
    return MapClassifier(**design, pretrained=job.pretrained), design


def _fit(work: Classification, network: nn.Module, unlabelled: Sequence[Example] = ()) -> nn.Module:
    """Returns the trained network as it will ship."""
    job, teachers = work.job, work.job.models("teachers")
    for teacher in teachers:
        require_kind(teacher, "classifier")
        seen = teacher.description["preprocessing"]
        if (
            seen != teachers[0].description["preprocessing"]
            or seen["input"] != work.preprocessing["input"]
        ):
            raise UsageError(tr("Teachers must judge the same kind of input, all at one size"))
    teacher_size = teachers[0].description["preprocessing"]["size"] if teachers else None
    # Teachers can label another hospital's nodules, so that their pupil has seen its scanner.
    examples = [*work.train, *(unlabelled if teachers else ())]
    examples = job.repeated(examples, lambda example: example.scan.source)
    loss = ClassifierLoss(network, [restore(teacher, MapClassifier) for teacher in teachers])
    schedule = Schedule(job.training.epochs or _EPOCHS, job.settings["batch"], job.settings["rate"])
    # A network that knows nothing yet would make its twins agree by learning nothing.
    twins = job.fine_tunes and not teachers
    samples = ClassifierSamples(examples, work.preprocessing, teacher_size, twins)
    fit(loss, samples, len(examples), schedule, job.run)
    return job.as_shipped(network, samples, len(examples), work.validation_auc)
