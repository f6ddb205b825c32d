"""Who was studied: the flow chart, the first tables, and what so many patients can support."""

from collections.abc import Iterator, Sequence

import numpy as np

from medviewer.base.text import tr
from medviewer.core.types import Array
from medviewer.learning.builder.record import CaseSet, Flow, Run
from medviewer.learning.paper.content import Block, Place, Table, cited, prose
from medviewer.learning.paper.findings import Findings
from medviewer.learning.paper.flow import Chart, flow_figure
from medviewer.learning.paper.wording import listed, running
from medviewer.learning.statistics import sample_size
from medviewer.learning.statistics.groups import table_one

_ASSUMED_AUC = 0.8
_LOWEST_AUC, _HIGHEST_AUC = 0.6, 0.95
_EVENTS_TO_TEST = 100
"""Of each class: the usual minimum for judging calibration in a test set."""


def patients(found: Findings) -> Iterator[Block]:
    run, sets = found.run, [*found.own, *found.run.elsewhere]
    opening = tr("The development cohort had {count} patients ({classes}).")
    counts = found.class_counts(*found.own)
    sentences = [opening.format(count=sum(counts), classes=_classes(found, *found.own))]
    for one in sets:
        text = tr("The {set} had {count} ({classes}).")
        sentences.append(
            text.format(
                set=running(one.title), count=len(one.patients), classes=_classes(found, one)
            )
        )
    closing = tr("The patients' flow and characteristics are shown by set and by class.")
    yield prose(*sentences, cited(closing, "flow_chart", "table1", "table1_by_class"))

    parts = [_box(found, one.title, one) for one in found.own]
    charts = [_chart(found, tr("Development cohort"), run.flow, found.own, parts)]
    charts += [_chart(found, one.title, one.flow, [one], []) for one in run.elsewhere]
    caption = tr("No patient is in more than one set.")
    if run.internal.kind == "nested":
        more = tr("Nested cross-validation and the final model used the whole development cohort.")
        caption = prose(caption, more)
    yield flow_figure(charts, caption)

    note = tr(
        "Shares are of the patients with a value. The p values describe the groups and are not "
        "adjusted. IQR, interquartile range."
    )
    place = np.repeat(np.arange(len(sets)), [len(one.patients) for one in sets])
    spellings: dict[str, str] = {}
    labels = (label for one in sets for label in one.patients.labels)
    diagnoses = np.array([spellings.setdefault(label.casefold(), label) for label in labels])
    by_set = {one.title: place == at for at, one in enumerate(sets)}
    header, rows = table_one({tr("Diagnosis"): diagnoses, **_variables(found, sets)}, by_set)
    yield Table("table1", tr("Patients by set"), header, rows, note)
    truth = np.concatenate([one.patients.truth for one in found.own])
    by_class = {name: truth == at for at, name in enumerate(run.classes)}
    header, rows = table_one(_variables(found, found.own), by_class)
    title = tr("Patients of the development cohort by class")
    yield Table("table1_by_class", title, header, rows, note, Place.SUPPLEMENT)


def sample_size_note(found: Findings) -> str:
    run = found.run
    counts = found.class_counts(run.development)
    total, rarest = sum(counts), min(counts)
    lowest = (found.metrics(run.internal)["auc_ci"] or [0])[0]
    usable = _LOWEST_AUC <= lowest <= _HIGHEST_AUC
    area = lowest if usable else _ASSUMED_AUC
    basis = tr("the lower bound of the internal estimate") if usable else tr("an assumption")
    r_squared = sample_size.cox_snell(area, rarest / total)
    features, terms = _image_terms(run), 0
    for values in run.development.patients.clinical.values():
        terms += 1 if values.dtype.kind == "f" else max(len(set(values) - {""}) - 1, 0)
    needed = sample_size.patients_needed(features + terms, rarest / total, r_squared)
    text = tr(
        "The final model was fitted on {total} patients, {rarest} of them in the rarest class. By "
        "the criteria of Riley and colleagues, at an AUC of {auc:.3f} ({basis}), they support up "
        "to {supported} predictor parameters in a logistic regression. A model with "
        "{parameters} (the selected features and any clinical variables) needs {needed} patients."
    ).format(
        total=total,
        rarest=rarest,
        auc=area,
        basis=basis,
        supported=sample_size.parameters_supported(total, rarest / total, r_squared),
        parameters=features + terms,
        needed=needed,
    )
    short = tr("The cohort is smaller than that, so overfitting is likely.")
    selection = tr(
        "This was worked out after the study, and for predictors that are fixed beforehand; "
        "choosing among {count} candidate features needs more patients."
    ).format(count=sum(run.candidates.values()))
    small = [
        running(one.title) for one in found.tests if min(found.class_counts(one)) < _EVENTS_TO_TEST
    ]
    rough = tr("Calibration is imprecise where a class has under {count} patients: {sets}.")
    rough = rough.format(count=_EVENTS_TO_TEST, sets=listed(small))
    return prose(text, short if total < needed else "", selection, rough if small else "")


def _image_terms(run: Run) -> int:
    """Of the final model, where components stand for the features that they mix."""
    selection, most = run.chosen[run.role][0].split("/")[1], run.options["components"]
    inputs = sum(not name.startswith("clinical_") for name in run.importance)
    if selection.startswith("pca"):
        return min(inputs, most if selection == "pca" else run.options["keep"])
    deep = sum(name.startswith("deep_") for name in run.importance) if selection == "apart" else 0
    return inputs - deep + min(deep, most)


def _classes(found: Findings, *sets: CaseSet) -> str:
    counts = zip(found.run.classes, found.class_counts(*sets), strict=True)
    return listed(f"{name} {count}" for name, count in counts)


def _tally(count: int, images: int) -> str:
    return tr("patients: {patients}, images: {images}").format(patients=count, images=images)


def _box(found: Findings, title: str, *sets: CaseSet) -> list[str]:
    counts = found.class_counts(*sets)
    regions = sum(len(views) for one in sets for views in one.patients.views)
    tally = tr("patients: {patients}, ROIs: {rois}").format(patients=sum(counts), rois=regions)
    return [title, tally, *(f"{n}: {c}" for n, c in zip(found.run.classes, counts, strict=True))]


def _chart(
    found: Findings, title: str, flow: Flow | None, sets: list[CaseSet], parts: list[list[str]]
) -> Chart:
    if not flow or not flow.losses:
        return Chart([], [], _box(found, title, *sets), parts)
    lost = [
        line
        for one in flow.losses
        for line in (one.reason, f"({_tally(one.patients, one.images)})")
    ]
    outset = [tr("At the outset"), _tally(flow.patients, flow.images)]
    return Chart(outset, [tr("Not included"), *lost], _box(found, title, *sets), parts)


def _variables(found: Findings, sets: Sequence[CaseSet]) -> dict[str, Array]:
    """A column that a set lacks is missing for its patients."""
    frames = [len(views) for one in sets for views in one.patients.views]
    variables = {tr("Frames"): np.array(frames, float)}
    columns = [{**one.patients.groups, **one.patients.clinical} for one in sets]
    for name, first in columns[0].items():
        blank = np.nan if first.dtype.kind == "f" else ""
        parts = [
            own[name]
            if name in own and own[name].dtype.kind == first.dtype.kind
            else np.full(len(one.patients), blank)
            for one, own in zip(sets, columns, strict=True)
        ]
        variables[with_unit(found, name)] = np.concatenate(parts)
    return variables


def with_unit(found: Findings, column: str) -> str:
    return f"{column} ({unit})" if (unit := found.run.units.get(column)) else column
