"""The builder's settings, as given by ``--set NAME=VALUE`` or by the window."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from medviewer.base.errors import UsageError
from medviewer.base.text import tr, tr_later
from medviewer.formats.tables.table import fold, parse_number
from medviewer.learning.builder.classifiers import CLASSIFIERS
from medviewer.learning.builder.selection import SELECTIONS

BLOCKS = {
    "radiomics": tr_later("radiomics"),
    "rim": tr_later("rim features"),
    "glcm": tr_later("GLCM statistics"),
    "deep": tr_later("deep features"),
}
PUBLISHED = ("pca", "pca-lasso", "pca-xgboost", "pca-forest", "pca-rfe")
_MOST_ROIS_FOR_DEEP = 1000
"""The network takes longer over an ROI than all other features together."""
_RANGES = {
    "components": (1, 2048),
    "keep": (1, 2048),
    "folds": (3, 20),
    "train_cases": (0, 1_000_000),
    "test_share": (0.1, 0.5),
    "resample_mm": (0, 5),
    "min_icc": (0, 1),
}


@dataclass(frozen=True)
class Options:
    features: tuple[str, ...] = ("radiomics",)
    """Feature sets to compare. Each is one of BLOCKS, or several joined by +."""
    selection: tuple[str, ...] = ("lasso", *PUBLISHED)
    classifiers: tuple[str, ...] = ("svm",)
    extras: tuple[str, ...] = ("auto",)
    """What competes with the pipelines above, under logistic regression: rim, deep or none."""
    components: int = 150
    keep: int = 10
    """Features or components that a selection keeps."""
    folds: int = 10
    test_share: float = 0.3
    train_cases: int = 0
    """For a quick run: draw only this many rows of a given train split. 0 takes them all."""
    nested: str = "auto"
    figures: bool = True
    deep_model: str = "resnet50-features"
    resample_mm: float = 0.0
    compatible: bool = False
    sizes: bool = True
    """Whether the features that depend on the scale may be used."""
    filters: tuple[str, ...] = ()
    """The radiomics image types to use; all if empty."""
    table: str = ""
    """A spreadsheet with the diagnoses of a folder's images."""
    key_column: str = ""
    label_column: str = ""
    patient_column: str = ""
    lesion_column: str = ""
    outlines: str = "approved"
    """Of a study; "all" adds those that await review."""
    min_icc: float = 0.0
    """Drop the radiomics features that a study's second reading reproduces less well."""

    @property
    def blocks(self) -> tuple[str, ...]:
        used = {block for features in self.features for block in features.split("+")}
        return tuple(block for block in BLOCKS if block in used or block in self.extras)

    def settled(self, rois: int) -> "Options":
        """With "auto" decided, for a study with so many ROIs; 0 for whole images."""
        if self.extras != ("auto",):
            return self
        extras = ("rim", "deep") if rois <= _MOST_ROIS_FOR_DEEP else ("rim",)
        return replace(self, extras=extras if rois else ("none",))

    def changed(self, settings: Mapping[str, str]) -> "Options":
        known = [field.name for field in fields(self)]
        changes = {}
        for typed, text in settings.items():
            name = _one_of("--set", fold(typed).replace("-", "_"), known)
            changes[name] = _parsed(name, text, getattr(self, name))
        # Whoever names pipelines means those alone, and no ICC is known of the extras.
        if changes.keys() & {"features", "selection"} or changes.get("min_icc"):
            changes.setdefault("extras", ("none",))
        options = replace(self, **changes)
        for extra in options.extras:
            _one_of("extras", extra, ("rim", "deep", "none", "auto"))
        _one_of("nested", options.nested, ("auto", "yes", "no"))
        _one_of("outlines", options.outlines, ("approved", "all"))
        for features in options.features:
            for block in features.split("+"):
                _one_of("features", block, BLOCKS)
        return options


FUSION = Options(
    features=("glcm", "deep", "glcm+deep"),
    selection=("lasso",),
    classifiers=tuple(CLASSIFIERS),
    extras=("none",),
    keep=124,
    folds=5,
    test_share=0.2,
)
DEFAULTS = {"radiomics": Options(), "fusion": FUSION}


def _parsed(name: str, text: str, default: Any) -> Any:
    if isinstance(default, bool):
        yes, no = ("yes", "true", "1"), ("no", "false", "0")
        return _one_of(name, fold(text), yes + no) in yes
    if isinstance(default, tuple):
        words = tuple(dict.fromkeys(fold(text).replace(",", " ").split())) or default
        choices = {"selection": list(SELECTIONS), "classifiers": list(CLASSIFIERS)}.get(name)
        if choices is None:
            return words
        return tuple(choices if words == ("all",) else (_one_of(name, w, choices) for w in words))
    if isinstance(default, str):
        return text
    low, high = _RANGES[name]
    try:
        number = parse_number(text)
    except ValueError:
        number = None
    if number is None or not low <= number <= high or number != type(default)(number):
        message = tr("{name} must be a number from {low} to {high}, not {text}")
        raise UsageError(message.format(name=name, low=low, high=high, text=text))
    return type(default)(number)


def _one_of(name: str, word: str, choices: Collection[str]) -> str:
    if word not in choices:
        message = tr("{name} cannot be {word}. Choose from: {choices}")
        raise UsageError(message.format(name=name, word=word, choices=", ".join(choices)))
    return word
