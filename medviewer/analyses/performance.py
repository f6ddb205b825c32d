"""What a model's card says of how well it did on cases that it never saw."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from medviewer.analyses.options import MEASURING
from medviewer.analyses.parts import KINDS_WITHOUT_DIAGNOSIS
from medviewer.base.text import tr, tr_later
from medviewer.core.finding import Fact
from medviewer.models.bundle import Bundle

Figures = Mapping[str, Any]

_MEASURES = {
    "sensitivity": tr_later("sensitivity {value:.0%}"),
    "specificity": tr_later("specificity {value:.0%}"),
    "auc": tr_later("AUC {value:.2f}"),
}
_LUCK = 0.05
_KEPT = ("title", "n", "n_positive", "n_units", *_MEASURES, *(f"{name}_ci" for name in _MEASURES))


def held_out_tests(
    bundle: Bundle, *, clinical: bool = False, by_lesion: bool = False
) -> tuple[Figures, ...]:
    """The model's own test, then any elsewhere. Each has an untranslated `title`.

    The builder keeps its held-out figures under ``validation``, and names their protocol.
    """
    card = bundle.card
    protocol = card.get("validation_protocol", tr_later("Validation set, not a test"))
    if clinical:
        title = tr_later("Held-out patients, with clinical values")
        tests = [{"title": title, **(card.get("validation_with_clinical") or {})}]
    elif by_lesion and (figures := card.get("validation_by_lesion")):
        tests = [{"title": tr("{test}, by lesion").format(test=tr(protocol)), **figures}]
    elif by_lesion and (figures := card.get("validation_by_patient")):
        tests = [{"title": tr("{test}, by patient").format(test=tr(protocol)), **figures}]
    elif (card.get("test") or {}).get("auc") is not None:
        tests = [{"title": tr_later("Test set"), **card["test"]}, *card.get("further_tests", ())]
    else:
        tests = [{"title": protocol, **(card.get("validation") or {})}]
    tests += () if clinical else card.get("tests_elsewhere", ())
    return tuple(
        {key: test.get(key) for key in _KEPT} for test in tests if test.get("auc") is not None
    )


def chance_refusal(
    bundle: Bundle, options: Mapping[str, Any], *, clinical: bool = False
) -> str | None:
    """Why the model may give no probability, if its AUC's interval reaches down to 0.5."""
    by_patient = None if clinical else bundle.card.get("validation_by_patient")
    figures = by_patient or next(iter(held_out_tests(bundle, clinical=clinical)), None)
    if options.get(MEASURING) or not figures or beats_chance(figures):
        return None
    return tr(
        "The model {model} was not shown to be better than chance, so it gives no probability. "
        "Train it again with more cases."
    ).format(model=bundle.name)


def beats_chance(figures: Figures) -> bool:
    if figures.get("auc") == 1 and (units := figures.get("n_units")):
        # Its interval is only a bound, so ask how often luck alone sorts so many without a fault.
        ill = round(units * figures["n_positive"] / figures["n"])
        return 1 / math.comb(units, ill) < _LUCK
    interval = figures.get("auc_ci")
    return bool(interval and interval[0] > 0.5)


def performance_facts(tests: tuple[Figures, ...]) -> list[Fact]:
    """A line for each test, and as details, their sizes and intervals."""
    lines = [Fact(tr(test["title"]), figures_text(test)) for test in tests]
    details = [
        Fact(
            tr("{test}: {count} cases, with 95% intervals").format(
                test=tr(test["title"]), count=test["n"]
            ),
            figures_text(test, intervals=True),
            detail=True,
        )
        for test in tests
        if test["n"] and test["auc_ci"]
    ]
    return [*lines, *details]


def model_facts(bundles: Iterable[Bundle]) -> tuple[Fact, ...]:
    """Each model's version, and for those that diagnose, how well and within what limits."""
    facts, helpers = [], []
    for bundle in bundles:
        if bundle.kind in KINDS_WITHOUT_DIAGNOSIS:
            helpers.append(f"{bundle.name} {bundle.version}")
            continue
        sentences = [tr("Version {version}.").format(version=bundle.version)]
        sentences += (
            f"{tr(test['title'])}: {figures_text(test, intervals=True)}."
            for test in held_out_tests(bundle)[:1]
        )
        sentences += map(tr, bundle.card.get("limits", ()))
        facts.append(Fact(bundle.name, " ".join(sentences)))
    if helpers:
        facts.append(Fact(tr("Also used"), ", ".join(helpers)))
    return tuple(facts)


def figures_text(test: Figures, *, intervals: bool = False) -> str:
    parts = []
    for name, text in _MEASURES.items():
        if test.get(name) is None:
            continue
        parts.append(tr(text).format(value=test[name]))
        if intervals and (interval := test.get(f"{name}_ci")):
            spread = " ({:.2f}–{:.2f})" if name == "auc" else " ({:.0%}–{:.0%})"
            parts[-1] += spread.format(*interval)
    return ", ".join(parts)
