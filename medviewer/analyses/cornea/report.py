"""The report of a patient's visit, with both eyes."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from medviewer.analyses.cornea.card import cornea_card
from medviewer.analyses.cornea.indices import ASYMMETRY, INDICES
from medviewer.analyses.cornea.picture import four_maps
from medviewer.analyses.cornea.progression import noise_text
from medviewer.analyses.cornea.screening import CorneaResult, tested_on
from medviewer.analyses.cornea.visit import EyeResult
from medviewer.analyses.description import paragraph, sentence
from medviewer.analyses.performance import model_facts
from medviewer.base.aliases import short_name
from medviewer.base.text import tr
from medviewer.core.finding import Fact
from medviewer.reports.content import KeyImage, Report, Section, known
from medviewer.reports.text import fact_text

_CURVATURE = ("k1_d", "k2_d", "flat_axis_deg", "kmax_d", "i_s_d")
_TOMOGRAPHY = (
    *("thinnest_um", "apex_thickness_um", "relational_thickness_um"),
    *("elevation_front_um", "elevation_back_um", "change_back_um"),
)


def cornea_report(eyes: Sequence[EyeResult]) -> Report:
    results, described = [eye.result for eye in eyes], [eye.description() for eye in eyes]
    newest = max(results, key=lambda result: result.scan.day)
    exam, line = newest.exam, tr("{place}: {text}")
    # An eye that was last examined on an earlier day must not pass for today's.
    places = [
        own.place if result.scan.day == newest.scan.day else f"{own.place}, {_day(result)}"
        for own, result in zip(described, results, strict=True)
    ]
    said = list(zip(places, described, strict=True))
    rule = tr(
        "The category comes from fixed limits on the indices, not from a trained model. It is a "
        "screening aid; keratoconus is diagnosed clinically."
    )
    limits = dict.fromkeys(result.limits_text() for result in results)
    noise = noise_text() if any(eye.progressions for eye in eyes) else ""
    details = known(*_reasons(results), _further_indices(results), *map(_repeats, eyes))
    facts = tuple(Fact("", fact_text(fact), detail=True) for fact in details)  # the page's width
    return Report(
        title=tr("Report: {task}").format(task=tr("Keratoconus screening")),
        patient_name=exam.patient_name,
        patient=known(
            Fact(tr("Patient ID"), exam.patient_id),
            Fact(tr("Born"), str(exam.birth_date or "")),
            Fact(tr("Examined"), f"{exam.taken:%Y-%m-%d}" if exam.taken else ""),
        ),
        impression="\n".join(line.format(place=at, text=own.impression) for at, own in said),
        findings="\n".join(
            line.format(place=at, text=own.findings) for at, own in said if own.findings
        ),
        images=tuple(_maps(result, alone=len(eyes) == 1) for result in results),
        sections=(Section(tr("Measurements"), facts, table=_table(results)),),
        warnings=_warnings(results),
        models=(
            Fact(tr("Rule"), paragraph(rule, *limits, tested_on(), noise)),
            *model_facts([newest.bundle] if newest.bundle else []),
        ),
        files=tuple(
            one.files.paths[0]
            for eye in eyes
            if eye.result.scan.day == newest.scan.day
            for one in eye.of_the_day
        ),
    )


def _day(result: CorneaResult) -> str:
    return str(result.scan.day) if result.exam.taken else tr("undated")


def _eye(result: CorneaResult) -> str:
    return result.exam.eye.value if result.exam.eye else "?"


def _maps(result: CorneaResult, alone: bool) -> KeyImage:
    pixels = np.asarray(four_maps(result))
    caption = cornea_card(result).exam or result.exam.file.name
    return KeyImage(pixels, caption, tallest_pt=300 if alone else 230)


def _table(results: Sequence[CorneaResult]) -> tuple[tuple[str, ...], ...]:
    """Two lists side by side, each with a column for each eye."""

    def row(key: str) -> tuple[str, ...]:
        return INDICES[key].name(), *(INDICES[key].text(each.indices[key]) for each in results)

    head = ("", *map(_eye, results))
    category = (tr("Category"), *(tr(result.category) for result in results))
    pairs = zip_longest([category, *map(row, _CURVATURE)], map(row, _TOMOGRAPHY), fillvalue=())
    return head * 2, *(left + right for left, right in pairs)


def _reasons(results: Sequence[CorneaResult]) -> tuple[Fact, ...]:
    facts = []
    for result in results:
        reasons = paragraph(*(sentence([reason]) for reason in result.reasons))
        text = paragraph(reasons, cornea_card(result).opinion)
        facts.append(Fact(tr("Reasons, {eye}").format(eye=_eye(result)), text))
    apart = results[0].asymmetry or {}
    between = sentence(
        f"{INDICES[key].name()} {INDICES[key].text(apart[key])}"
        for key in ASYMMETRY
        if apart.get(key) is not None
    )
    return known(*facts, Fact(tr("Between the eyes"), between))


def _further_indices(results: Sequence[CorneaResult]) -> Fact:
    def text(key: str) -> str:
        index = INDICES[key]
        values = " / ".join(replace(index, unit="").text(each.indices[key]) for each in results)
        return f"{tr(index.title)}{'*' * index.approximate} {values} {index.unit}".strip()

    rest = (key for key in INDICES if key not in (*_CURVATURE, *_TOMOGRAPHY))
    known_keys = (key for key in rest if any(each.indices[key] is not None for each in results))
    name = tr("Further indices, {eyes} (* estimate)").format(eyes=" / ".join(map(_eye, results)))
    return Fact(name, " · ".join(map(text, known_keys)))


def _repeats(eye: EyeResult) -> Fact:
    """The day's scans that are not shown, which may tell otherwise."""
    others = (one.scan for one in eye.of_the_day if one.scan.file != eye.result.exam.file)
    texts = []
    for scan in others:
        when = f"{scan.taken:%H:%M}" if scan.taken else short_name(scan.file)
        failed = tr("the scan failed the device's quality check") * scan.failed_quality
        texts.append(sentence([when, tr(scan.category), failed]))
    name = tr("Other scans, {eye}").format(eye=_eye(eye.result))
    return Fact(name, paragraph(*texts))


def _warnings(results: Sequence[CorneaResult]) -> tuple[str, ...]:
    """Once each, with its eye unless it holds for both."""
    eyes: dict[str, list[str]] = {}
    for result in results:
        for warning in dict.fromkeys(result.warnings):
            eyes.setdefault(warning, []).append(_eye(result))
    return tuple(
        warning if len(own) == len(results) else f"{own[0]}: {warning}"
        for warning, own in eyes.items()
    )
