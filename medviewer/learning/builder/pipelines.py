"""The pipelines that compete, and fitting all of them on one set of training patients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.learning.builder.classifiers import CLASSIFIERS, Setting
from medviewer.learning.builder.cohort import Cohort
from medviewer.learning.builder.options import BLOCKS, Options
from medviewer.learning.builder.record import ROLES
from medviewer.learning.builder.selection import (
    SELECTIONS,
    fit_components,
    fit_normaliser,
    select,
)
from medviewer.models.predictor import Reducer
from medviewer.models.scorers import Scorer
from medviewer.radiomics.names import needing_scale

ROW_BUDGET = 600
"""About how many rows a classifier is fitted on, unless there are more lesions than this."""
_VISIBLE = "shape+rim"
"""What a doctor can see. In an average, it stands for the rim block."""
_NEVER_CUT = ("rim", _VISIBLE, "glcm", "clinical")


@dataclass(frozen=True)
class Pipeline:
    blocks: tuple[str, ...]
    selection: str
    classifier: str
    apart: bool = False
    """Each block gets its own logistic regression, and their log-odds are averaged. Fitted
    together, the block that was selected for this very training set would drown the others."""

    @property
    def role(self) -> str:
        """image, clinical, or combined. Pipelines compete only within a role."""
        if "clinical" not in self.blocks:
            return "image"
        return "clinical" if len(self.blocks) == 1 else "combined"

    @property
    def key(self) -> str:
        selection = "apart" if self.apart else self.selection
        return f"{'+'.join(self.blocks)}/{selection}/{self.classifier}"

    @property
    def preferred(self) -> bool:
        """Half of this average hardly depends on speckle, which each scanner smooths its own way
        and compression wipes out. Training folds from one scanner cannot show that merit."""
        return self.apart and set(self.blocks) - {"clinical"} == {"radiomics", "rim"}

    def selection_of(self, block: str) -> str:
        if block in _NEVER_CUT:
            return "none"
        # A network spreads what it sees over all its outputs, so no few of them will do.
        return "pca" if self.apart and block == "deep" else self.selection

    @property
    def title(self) -> str:
        names = {block: tr(title) for block, title in BLOCKS.items()} | {"clinical": tr("clinical")}
        steps = [" + ".join(names[block] for block in self.blocks)]
        if self.apart:
            return tr("{blocks}, averaged").format(blocks=steps[0])
        steps += [tr(SELECTIONS[self.selection].title)] if self.selection != "none" else []
        return ", ".join([*steps, tr(CLASSIFIERS[self.classifier].title)])


def entry_title(entry: Pipeline | str) -> str:
    """Of a pipeline, or of a role."""
    return tr(ROLES[entry]) if isinstance(entry, str) else entry.title


def list_pipelines(options: Options, clinical: bool) -> list[Pipeline]:
    found = []
    for features, selection, classifier in product(
        options.features, options.selection, options.classifiers
    ):
        blocks = tuple(block for block in BLOCKS if block in features.split("+"))
        cut = any(block not in _NEVER_CUT for block in blocks)
        found.append(Pipeline(blocks, selection if cut else "none", classifier))
    joined: tuple[str, ...] = ("radiomics",) if "radiomics" in options.blocks else ()
    extras = [block for block in BLOCKS if block in options.extras]
    if joined and extras:  # what they must add to
        found.append(Pipeline(joined, "lasso", "logistic"))
    for extra in extras:
        joined += (extra,)
        found.append(Pipeline(joined, "lasso", "logistic", apart=True))
    if clinical:
        found += [replace(one, blocks=(*one.blocks, "clinical")) for one in found]
        found.append(Pipeline(("clinical",), "none", "logistic"))
    return list(dict.fromkeys(found))


def block_columns(cohort: Cohort, block: str) -> Array:
    if block == _VISIBLE:
        shape = cohort.columns("original_shape2D_")
        if not any(sample.size_mm for sample in cohort.samples):  # pixels follow the zoom
            shape = np.array([at for at in shape if not needing_scale([cohort.names[at]])], int)
        return np.concatenate([shape, cohort.columns("rim_")])
    if block != "radiomics":
        return cohort.columns(f"{block}_")
    others = [cohort.columns(f"{name}_") for name in (*BLOCKS, "clinical")]
    return np.setdiff1d(np.arange(len(cohort.names)), np.concatenate(others))


@dataclass(frozen=True, eq=False)
class Rows:
    """What classifiers are fitted on: each lesion's frames, averaged into a few rows.

    Frames of one lesion are near-copies. Averaging keeps what they add, stops a much-scanned
    lesion from outweighing the rest, and bounds the cost of a fit.
    """

    values: Array
    firsts: Array
    """Each row's first sample."""
    per_lesion: int

    @classmethod
    def of(cls, cohort: Cohort) -> "Rows":
        starts, counts = cohort.firsts("lesion"), np.bincount(cohort.lesion)
        most = int(np.clip(ROW_BUDGET // len(starts), 1, np.median(counts)))
        parts = [np.arange(min(most, count)) * count // min(most, count) for count in counts]
        firsts = np.concatenate([start + part for start, part in zip(starts, parts, strict=True)])
        if len(firsts) == len(cohort.values):
            return cls(cohort.values, firsts, most)
        with np.errstate(invalid="ignore"):
            means = [
                np.nansum(part, axis=0, dtype=float) / np.isfinite(part).sum(axis=0)
                for part in np.split(cohort.values, firsts[1:])
            ]
        return cls(np.array(means, np.float32), firsts, most)


class Fit:
    """Everything learned from one set of samples. Pipelines share the steps they have in common."""

    def __init__(
        self, cohort: Cohort, rows: Rows, members: Array, options: Options, seed: int
    ) -> None:
        self._cohort, self._options, self._seed = cohort, options, seed
        inside = members[rows.firsts]
        self._values, self.truth = rows.values[inside], cohort.truth[rows.firsts[inside]]
        self._bases: dict[tuple[str, bool], tuple[Reducer, Array]] = {}
        self._steps: dict[tuple[str, str], tuple[Reducer, Array]] = {}

    def base(self, block: str, on_components: bool) -> tuple[Reducer, Array]:
        """A block's normalised features or components, and their values on the training rows."""
        if (block, on_components) not in self._bases:
            columns = block_columns(self._cohort, block)
            if on_components:
                reducer = fit_components(
                    self._values, columns, self._options.components, self._seed
                )
            else:
                reducer = fit_normaliser(self._values, columns, ranked=block != "clinical")
            self._bases[block, on_components] = reducer, reducer(self._values)
        return self._bases[block, on_components]

    def steps(self, pipeline: Pipeline) -> list[tuple[Reducer, Array]]:
        blocks = (_VISIBLE if pipeline.apart and x == "rim" else x for x in pipeline.blocks)
        return [self._step(block, pipeline.selection_of(block)) for block in blocks]

    def scorer(self, pipeline: Pipeline, setting: Setting) -> Scorer:
        fit, steps = CLASSIFIERS[pipeline.classifier].fit, self.steps(pipeline)
        if not pipeline.apart:
            return fit(np.hstack([inputs for _, inputs in steps]), self.truth, setting, self._seed)
        parts = [fit(inputs, self.truth, setting, self._seed).arrays for _, inputs in steps]
        weights = np.concatenate([part["weights"] for part in parts]) / len(parts)
        intercept = np.mean([part["intercept"] for part in parts], axis=0)
        return Scorer("linear", {"weights": weights, "intercept": intercept})

    def scores(self, pipeline: Pipeline, settings: Sequence[Setting], values: Array) -> Array:
        """(settings, rows of `values`)"""
        inputs = np.hstack([reducer(values) for reducer, _ in self.steps(pipeline)])
        return np.array(
            [self.scorer(pipeline, setting)(inputs) for setting in settings], np.float32
        )

    def _step(self, block: str, name: str) -> tuple[Reducer, Array]:
        if (block, name) not in self._steps:
            selection = SELECTIONS[name]
            reducer, inputs = self.base(block, selection.on_components)
            if selection.rank:
                keep = self._options.keep
                kept = select(selection.rank(inputs, self.truth, keep, self._seed), keep)
                reducer, inputs = reducer.keeping(kept), inputs[:, kept]
            self._steps[block, name] = reducer, inputs
        return self._steps[block, name]
