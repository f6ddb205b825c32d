"""Numbers and names as the paper prints them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from medviewer.base.text import tr, tr_later
from medviewer.learning.statistics.comparison import LEVEL
from medviewer.learning.statistics.groups import format_p
from medviewer.study.reliability import Estimate

MEASURES = {
    "auc": tr_later("AUC"),
    "sensitivity": tr_later("Sensitivity"),
    "specificity": tr_later("Specificity"),
    "ppv": tr_later("PPV"),
    "npv": tr_later("NPV"),
    "accuracy": tr_later("Accuracy"),
    "f1": tr_later("F1"),
}
MODELS = {
    "clinical": tr_later("Clinical model"),
    "image": tr_later("Image model"),
    "combined": tr_later("Combined model"),
}
UNKNOWN = "–"


def confidence() -> str:
    return tr("{level:.0%} CI").format(level=LEVEL)


def with_interval(value: float | None, interval: Sequence[float] | None) -> str:
    if value is None or interval is None:
        return ""
    text = tr("{:.3f} ({:.3f} to {:.3f})") if interval[0] < 0 else "{:.3f} ({:.3f}–{:.3f})"
    return text.format(value, *interval)


def measure_text(metrics: Mapping[str, Any], name: str) -> str:
    return with_interval(metrics.get(name), metrics.get(f"{name}_ci")) or UNKNOWN


def estimate_text(estimate: Estimate) -> str:
    return UNKNOWN if math.isnan(estimate.value) else with_interval(estimate.value, estimate[1:])


def ratio_text(ratio: Estimate) -> str:
    def figure(value: float) -> str:
        decimals = 3 if abs(math.log(ratio.high / ratio.low)) < 0.2 or value < 0.1 else 2
        return f"{value:.{decimals}f}" if 0.001 <= value < 1000 else f"{value:.2g}"

    if not 0 < ratio.low < ratio.high < math.inf:
        return UNKNOWN
    return "{} ({}–{})".format(*map(figure, ratio))


def p_text(p: float) -> str:
    text = format_p(p) or UNKNOWN
    return f"p < {text[1:]}" if text.startswith("<") else f"p = {text}"


def listed(texts: Iterable[str]) -> str:
    first, *others = [*texts] or [""]
    for text in others:
        first = tr("{one}, {next}").format(one=first, next=text)
    return first


def running(title: str) -> str:
    """A title as it stands within a sentence. An abbreviation keeps its capitals."""
    return title[:1].lower() + title[1:] if title[1:2].islower() else title


def intervals_note() -> str:
    return tr("By patient, with the {interval} in brackets.").format(interval=confidence())
