"""What a classifier's card adds: the test of each source, and a clinic's rate."""

from collections.abc import Mapping, Sequence
from typing import Any

from medviewer.base.errors import UsageError
from medviewer.base.text import tr
from medviewer.deep.classifier.samples import Example
from medviewer.deep.job import Job
from medviewer.learning.evaluation.networks import score_rows


def clinical_prevalence(job: Job) -> dict[str, Any]:
    """From the setting ``clinic=RATE|SOURCE``. Without it, results assume the cohort's rate."""
    if not job.settings["clinic"]:
        return {}
    text, _, source = job.settings["clinic"].partition("|")
    try:
        if not (0 < float(text) < 1 and source):
            raise ValueError(text)
    except ValueError as error:
        message = tr("The setting clinic needs a rate between 0 and 1, then | and its source")
        raise UsageError(message) from error
    return {"clinical_prevalence": {"rate": float(text), "source": source}}


def source_titles(job: Job, examples: Sequence[Example]) -> dict[str, str]:
    """What the card calls each source's test: its folder, or its entry in the setting `titles`."""
    sources = list(dict.fromkeys(example.scan.source for example in examples))
    titles = job.settings["titles"].split("|") if job.settings["titles"] else sources
    if len(titles) != len(sources):
        message = tr("The setting titles needs {count} titles between |, one a source")
        raise UsageError(message.format(count=len(sources)))
    return dict(zip(sources, titles, strict=True))


def tests_by_source(
    test: Sequence[Example],
    rows: Sequence[Mapping[str, Any]],
    threshold: float,
    titles: Mapping[str, str],
) -> dict[str, Any]:
    """Pooled, an easy source would flatter a hard one. The largest test set leads."""
    by_source: dict[str, list[Any]] = {}
    for example, row in zip(test, (row for row in rows if row["split"] == "test"), strict=True):
        by_source.setdefault(example.scan.source, []).append(row)
    if len(by_source) < 2:
        return {}
    first, *further = (
        {"title": titles.get(source, source), **score_rows(own, threshold)}
        for source, own in sorted(by_source.items(), key=lambda item: -len(item[1]))
    )
    return {"test": first, "further_tests": further}
