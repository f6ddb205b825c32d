"""What every recipe on scans does before and after its training loop."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import torch
from torch import nn

from medviewer.base.errors import InputError, UsageError
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import DISCLAIMER, tr
from medviewer.core.case import Case
from medviewer.deep import device
from medviewer.deep.export import Int8Network, load_weights, store_network
from medviewer.deep.loop import Draw, Run
from medviewer.learning.credits import data_credits
from medviewer.learning.manifest.cases import read_sources
from medviewer.learning.manifest.labels import LabelCount, count_labels, without_left_out
from medviewer.learning.memory import memory_file, memory_metrics
from medviewer.learning.outputs import jsonable, write_outputs
from medviewer.learning.population import training_population
from medviewer.learning.recipes import Training
from medviewer.learning.scans import Scan, read_scans
from medviewer.learning.shortage import shortage
from medviewer.learning.splits import assign_splits, given_splits
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import find_model
from medviewer.models.session import NETWORK_FILE, Network, pattern, require_kind

Item = TypeVar("Item")
HELD_OUT = ("val", "test")
_LONGEST_PX = 900
_LONGEST_FILM_PX = 448
_INT8_EXAMPLES = 48


class Job:
    """One training's settings, data and outputs."""

    def __init__(
        self, training: Training, progress: Progress, cancel: Cancel, defaults: Mapping[str, Any]
    ) -> None:
        self.run = Run(training, progress, cancel)
        self.training = training
        self.settings = _settings(training.settings, {**defaults, "limits": ""})
        if "precision" in defaults:
            self.choice("precision", ("float", "int8-weights", "int8"))
        self.failures: list[InputError] = []
        self._sources: list[Path] = []
        self.learnt: list[Case] = []
        """The cases that the model must never be tested on."""
        self._typed: list[Case] = []
        self._counts: list[LabelCount] = []
        self._parent: Bundle | None = None
        self._int8: dict[str, float] = {}
        self._started = time.monotonic()
        torch.manual_seed(training.seed)
        # OpenCV's own threads gain nothing on small pictures, and hang in a forked worker.
        cv2.setNumThreads(0)

    @property
    def pretrained(self) -> bool:
        return self.training.start_from in (None, "imagenet")

    @property
    def fine_tunes(self) -> bool:
        return self.training.start_from not in (None, "imagenet", "scratch")

    def size(self) -> int:
        """The side of the network's input, which its backbone must be able to divide."""
        size, step = (
            self.settings["size"],
            14 if "dino" in self.settings.get("backbone", "") else 16,
        )
        if size % step or not 64 <= size <= 672:
            message = tr("The setting size must be from 64 to 672, in steps of {step}")
            raise UsageError(message.format(step=step))
        return size

    def parent(self, kind: str) -> Bundle | None:
        """The model to fine-tune, if the user named one."""
        if not self.fine_tunes:
            return None
        self._parent = find_model(self.training.start_from or "")
        require_kind(self._parent, kind)
        return self._parent

    def inherited_design(self, parent: Bundle) -> dict[str, Any]:
        """The parent's design, at the size that the user asks for."""
        design = dict(parent.description["design"])
        if "size" in self.training.settings and self.settings["size"] != design["size"]:
            # A ResNet takes any size; a transformer's position table fixes it.
            if "dino" in design["backbone"]:
                raise UsageError(tr("this model has another design than the recipe's"))
            design["size"] = self.size()
        return design

    def models(self, setting: str) -> list[Bundle]:
        """The models that a setting lists, between commas."""
        return [find_model(name) for name in self.settings[setting].split(",") if name]

    def choice(self, setting: str, allowed: Sequence[str]) -> str:
        if self.settings[setting] not in allowed:
            message = tr("The setting {name} is one of: {allowed}")
            raise UsageError(message.format(name=setting, allowed=", ".join(allowed)))
        return self.settings[setting]

    def teachers(self, *settings: str) -> dict[str, Any]:
        """For the card: the models that the settings name, and how each was trained."""
        used = [model for setting in settings for model in self.models(setting)]
        return {"teachers": {one.name: one.card.get("command") for one in used}} if used else {}

    def scans(
        self,
        sources: Sequence[Path] = (),
        *,
        films: bool = False,
        colour: bool = False,
        wanted: Callable[[Case], object] = lambda case: case.rois,
    ) -> list[Scan]:
        """The wanted frames. A source with no splits is divided by patient."""
        progress, cancel = self.run.progress, self.run.cancel
        sources = sources or self.training.sources
        self._sources += sources
        by_source = read_sources(sources, self.failures, progress, cancel)
        sides = given_splits([case for found in by_source for case in found])
        cases: list[Case] = []
        for found in by_source:
            # A patient who is in two sources stays on the side that one of them gave.
            elsewhere = sides.keys() - {case.unit for case in found if case.split}
            elsewhere |= {case.unit for case in cases}
            cases += [replace(c, split=sides[c.unit]) for c in found if c.unit in elsewhere]
            cases += _divided([c for c in found if c.unit not in elsewhere], self.training.seed)
            sides |= {case.unit: case.split for case in cases}
        cases = self.labelled(cases)
        cases = [case for case in cases if wanted(case)]
        self.learnt += [case for case in cases if case.split != "test"]
        longest_px = _LONGEST_FILM_PX if films else _LONGEST_PX
        return list(read_scans(cases, self.failures, progress, cancel, longest_px, colour))

    def labelled(self, cases: Sequence[Case]) -> list[Case]:
        """The cases, without the labels that are left out."""
        self._typed += cases
        return without_left_out(cases, self.training.choice)

    def positive(self, cases: Iterable[Case]) -> frozenset[str]:
        labels = {case.label for case in cases}
        choice = self.training.choice.among(labels)
        self._counts = count_labels(self._typed, choice.sides(labels))
        return choice.positive_labels(labels)

    def population(self, cases: Iterable[Case]) -> dict[str, Any]:
        return training_population(cases, self._sources)

    def require(self, train: int, val: int, what: str) -> None:
        if train < 2 or val < 1:
            message = tr(
                "Too few cases with {what}: {train} to train on and {val} to validate on. Add "
                "cases from more patients."
            )
            raise shortage(message.format(what=what, train=train, val=val), self.failures)

    def repeated(self, items: Sequence[Item], source: Callable[[Item], str]) -> list[Item]:
        """One epoch's items. The setting `repeats` says how often each source is shown in it."""
        if not self.settings["repeats"]:
            return balanced(items, source)
        counts = [count.strip() for count in self.settings["repeats"].split(",")]
        sources = list(dict.fromkeys(map(source, items)))
        if len(counts) != len(sources) or not all(
            c.isdecimal() and 0 < int(c) <= 100 for c in counts
        ):
            message = tr(
                "The setting repeats needs {count} whole numbers from 1 to 100, one a source"
            )
            raise UsageError(message.format(count=len(sources)))
        repeats = dict(zip(sources, map(int, counts), strict=True))
        return [item for item in items for _ in range(repeats[source(item)])]

    def as_shipped(
        self, network: nn.Module, draw: Draw, count: int, check: Callable[[nn.Module], float]
    ) -> nn.Module:
        """The network at the setting `precision`. The card keeps `check`'s figure for both."""
        if self.settings["precision"] != "int8":
            return network
        random = np.random.default_rng(self.training.seed)
        chosen = random.integers(count, size=_INT8_EXAMPLES).tolist()
        compact = Int8Network(network, [draw(index, random)["image"] for index in chosen])
        self._int8 = {"float": round(check(network), 4), "int8": round(check(compact), 4)}
        return compact

    def store(
        self,
        network: nn.Module,
        input_shape: Sequence[int],
        description: Mapping[str, Any],
        scores: Mapping[str, Mapping[str, Any]],
        rows: Sequence[Mapping[str, Any]],
        **export: Any,
    ) -> Bundle:
        """Write the model and its figures. `scores` are by split; test leads where it exists."""
        training = self.training
        budget = {
            "hardware": device.hardware(),
            "seconds": round(time.monotonic() - self._started),
            **({"validation_curves": self.run.curves} if self.run.curves else {}),
        }
        card = {
            "data": data_credits(self._sources),
            "command": training.command,
            "training": budget,
            "validation": scores.get("val"),
            "test": scores.get("test"),
            **({"validation_by_precision": self._int8} if self._int8 else {}),
            **description.get("card", {}),
            "disclaimer": DISCLAIMER,
        }
        if self._parent:
            card |= lineage(self._parent, card["data"])
        if self.settings["limits"]:
            card["limits"] = self.settings["limits"].split("|")
        named = {"name": training.name or training.out.resolve().name, **description, "card": card}
        if self.settings.get("precision") == "int8-weights":
            export["int8"] = True
        bundle = store_network(
            network,
            input_shape,
            jsonable(named),
            training.out,
            memory_file(self.learnt, self._parent),
            **export,
        )
        if device.rank() == 0:
            split = "test" if "test" in scores else "val"
            cost = {"training": budget, **_cost(bundle, input_shape)}
            metrics = {"model": bundle.name, "split": split, **scores.get(split, {}), **cost}
            metrics["validation"] = scores.get("val")
            metrics["labels"] = [one.to_json() for one in self._counts]
            metrics |= memory_metrics(self.learnt, self._parent)
            write_outputs(training.out, metrics, rows, self.failures)
        device.wait_for_processes()
        return bundle


def lineage(parent: Bundle, data: Sequence[Mapping[str, str]]) -> dict[str, Any]:
    """A fine-tuned model's card still credits the data and the commands that made its parent."""
    card = parent.card
    last = {"command": card.get("command"), **card.get("training", {})}
    return {
        "data": [*data, *(credit for credit in card.get("data", ()) if credit not in data)],
        "started_from": parent.name,
        "earlier_training": [*card.get("earlier_training", ()), last],
    }


def restore(bundle: Bundle, build: Callable[..., nn.Module]) -> nn.Module:
    """A stored model as a torch network again. Nothing is downloaded."""
    if "design" not in bundle.description:
        raise InputError(bundle.folder, tr("this model has another design than the recipe's"))
    network = build(**bundle.description["design"], pretrained=False)
    load_weights(network, bundle)
    return network


def balanced(items: Sequence[Item], source: Callable[[Item], str]) -> list[Item]:
    """Repeat the items of small data sets, so that one large set does not drown them."""
    counts = Counter(map(source, items))
    largest = max(counts.values())
    return [i for i in items for _ in range(round(math.sqrt(largest / counts[source(i)])))]


def _divided(cases: Sequence[Case], seed: int) -> list[Case]:
    """Thresholds need validation cases; where the splits name none, train lends them."""
    named = {case.split for case in cases}
    if named <= {"train"}:
        return assign_splits([replace(case, split="") for case in cases], seed)
    if "val" in named or named == {""}:
        return assign_splits(cases, seed)
    cases = [replace(case, split="") if case.split == "train" else case for case in cases]
    return assign_splits(cases, seed, {"train": 0.85, "val": 0.15})


def _settings(given: Mapping[str, str], defaults: Mapping[str, Any]) -> dict[str, Any]:
    settings = dict(defaults)
    for name, text in given.items():
        if name not in defaults:
            message = tr("This recipe has no setting {name}. It has: {names}")
            raise UsageError(message.format(name=name, names=", ".join(defaults)))
        try:
            settings[name] = type(defaults[name])(text)
            if not isinstance(settings[name], str) and not 0 < settings[name] < math.inf:
                raise ValueError(text)
        except ValueError as error:
            message = tr("The setting {name} needs a number above 0, not {text}")
            raise UsageError(message.format(name=name, text=text)) from error
    return settings


def _cost(bundle: Bundle, input_shape: Sequence[int]) -> dict[str, float]:
    """The stored network's size, and its time for one input on one core of this computer."""
    network, image = Network(bundle), pattern(input_shape, 255.0)
    times = []
    for _ in range(3):
        started = time.thread_time()
        network.run(image=image)
        times.append(time.thread_time() - started)
    size_mb = (bundle.folder / NETWORK_FILE).stat().st_size / 1e6
    return {"size_mb": round(size_mb, 1), "network_ms": round(min(times) * 1000, 1)}
