"""A probability in words. It never stands without the rate that it assumes."""

from collections.abc import Mapping
from typing import Any

from medviewer.base.text import percent, rate_text, tr
from medviewer.core.finding import Fact


def verdict_text(probability: float, threshold: float) -> str:
    return tr("suspicious") if probability >= threshold else tr("not suspicious")


def labels_text(labels: str) -> str:
    """A built model's labels as a noun, to follow "probability of"."""
    return tr("malignancy") if labels.casefold() in ("malignant", "恶性") else f"“{labels}”"


def meaning_text(disease: str, prevalence: float | None) -> str:
    """What follows the number."""
    if prevalence is None:
        return tr("probability of {disease}").format(disease=disease)
    text = tr("probability of {disease}, assuming a rate of {rate}")
    return text.format(disease=disease, rate=rate_text(prevalence))


def likeliest(classes: Mapping[str, float]) -> str:
    return max(classes, key=classes.__getitem__)


def class_facts(classes: Mapping[str, float]) -> tuple[Fact, ...]:
    """For a model of more than two classes; nothing for any other."""
    ranked = sorted(classes.items(), key=lambda pair: -pair[1])
    text = ", ".join(f"{name} {percent(share)}" for name, share in ranked)
    return (Fact(tr("Classes"), text),) if classes else ()


def class_keys(classes: Mapping[str, float]) -> dict[str, Any]:
    if not classes:
        return {}
    return {"predicted_class": likeliest(classes), "class_probabilities": dict(classes)}


def over_frames(opinion: str, frames: int) -> str:
    text = tr("{opinion} (the mean of {views} views)")
    return text.format(opinion=opinion, views=frames) if frames > 1 else opinion


def opinion_text(
    probability: float, threshold: float | None, prevalence: float | None, disease: str
) -> str:
    """For a line named "Model's opinion"."""
    text = f"{percent(probability)} {meaning_text(disease, prevalence)}"
    return text if threshold is None else f"{verdict_text(probability, threshold)}; {text}"
