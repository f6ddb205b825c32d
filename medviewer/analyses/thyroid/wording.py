"""A nodule's assessment as lines for the window and the report, and as JSON."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from medviewer.analyses.combining import combine_frames, diameter_facts
from medviewer.analyses.operating_point import OperatingPoint
from medviewer.analyses.thyroid import acr, ctirads
from medviewer.analyses.thyroid.advice import advice
from medviewer.analyses.thyroid.entry import CATEGORIES, Entry
from medviewer.analyses.thyroid.nodule import Guideline, Nodule, measured_shape
from medviewer.analyses.thyroid.votes import level_fact, vote_facts
from medviewer.base.text import tr
from medviewer.core.finding import Assessment, Fact, Finding, Judgement
from medviewer.core.patient import Lesion
from medviewer.core.size import Plane, largest_text, length_text, size_text, with_source

_SINGLE = [name for name in CATEGORIES if name != "foci"]


def measurement_facts(nodule: Nodule) -> list[Fact]:
    facts = [*diameter_facts(nodule), *_largest_size_facts(nodule)]
    if view := nodule.largest_view(Plane.TRANSVERSE):
        text = tr("{shape} (height / width {ratio:.2f})")
        shape = text.format(shape=tr(measured_shape(view)), ratio=view.height_over_width)
        facts.append(Fact(tr("Outline"), shape))
    return facts


def _largest_size_facts(nodule: Nodule) -> list[Fact]:
    if not (nodule.size and nodule.size_mm):
        return []
    text = largest_text(nodule.size_mm)
    return [Fact(tr("Largest size"), with_source(text, nodule.size.source))]


def _view_size_facts(nodule: Nodule) -> list[Fact]:
    """Each plane's size, as its own image shows it."""
    views = nodule.measured_views
    if len(views) == 1:
        return [Fact(tr("Size"), size_text(views[0].size))]
    planes = (tr(view.plane) if view.plane else view.file.name for view in views)
    return [
        Fact(tr("Size, {plane}").format(plane=plane), size_text(view.size))
        for plane, view in zip(planes, views, strict=True)
    ]


def entry_facts(nodule: Nodule) -> list[Fact]:
    """The doctor's answers, on one line."""
    entry = nodule.entry
    answers = [tr(getattr(entry, name)) for name in _SINGLE if getattr(entry, name)]
    if entry.foci:
        answers.append(tr("foci: {foci}").format(foci=", ".join(map(tr, entry.foci))))
    return [Fact(tr("Doctor's findings"), "; ".join(answers))] if answers else []


def guideline_facts(nodule: Nodule) -> list[Fact]:
    """The chosen guideline's level and advice. The other's level is a detail, without advice."""
    if not nodule.entry.started:
        return [Fact("TI-RADS", tr("Not scored, so there is no advice"))]
    grades = {Guideline.ACR: _acr_text(nodule), Guideline.CHINESE: _ctirads_text(nodule)}
    grade = grades.pop(nodule.guideline)
    if nodule.entry.proven_cancer:
        facts = [Fact(tr("Proven cancer"), tr("Screening advice does not apply"))]
    else:
        facts = [Fact(nodule.guideline.value, grade)]
    if advice(nodule):
        name = tr("Advice ({guideline})").format(guideline=nodule.guideline.value)
        facts.append(Fact(name, _advice_text(nodule), advice=True))
    facts += [Fact(other.value, text, detail=True) for other, text in grades.items()]
    if nodule.conflicts:
        text = tr(
            "{names}: the answers differ between views. The more suspicious one counts, "
            "and for the shape, the transverse view's."
        )
        names = ", ".join(tr(CATEGORIES[name]) for name in nodule.conflicts)
        facts.append(Fact(tr("Conflict"), text.format(names=names)))
    return facts


def drafted_facts(nodule: Nodule) -> list[Fact]:
    """Those that a report's findings and impression put into sentences."""
    sizes = [*_view_size_facts(nodule), *measurement_facts(nodule)] if nodule.diameters_mm else []
    return [*sizes, *entry_facts(nodule)]


def assess(lesion: Lesion) -> Assessment:
    nodule = Nodule.of(lesion)
    sizes, guidelines = _view_size_facts(nodule), guideline_facts(nodule)
    return Assessment(
        (*sizes, *measurement_facts(nodule), *entry_facts(nodule), *guidelines),
        tuple(_card_facts(nodule, guidelines)),
        nodule.entry.proven_cancer,
        {"tirads": guideline_json(nodule)},
    )


def _card_facts(nodule: Nodule, guidelines: list[Fact]) -> list[Fact]:
    """What the other views add to the first, and the guideline's word."""
    facts, own = diameter_facts(nodule)[:1], nodule.views[0].size.axes_mm
    if nodule.size_mm and largest_text(nodule.size_mm) != (own and length_text(own[0], "mm")):
        (largest,) = _largest_size_facts(nodule)
        name = tr("Largest on any view") if len(nodule.views) > 1 else largest.name
        facts.append(replace(largest, name=name))
    if nodule.entry.started:
        return [*facts, *guidelines]
    return [*facts, Fact(tr("Advice"), tr("None until you fill in the TI-RADS form"))]


def combine(lesion: Lesion) -> Judgement | None:
    """The network was validated on single views, so their mean keeps its scale and threshold."""
    judged = [each for each in lesion.findings if "model_probability" in each.details]
    points = (view.result.details.get("operating_point") for view in lesion.views if view.result)
    stored = next(filter(None, points), None)
    if not (judged and stored) or judged[0].evidence:
        return combine_frames(lesion)
    point, mean = OperatingPoint(**stored), fmean(e.details["model_probability"] for e in judged)
    levels = [level_fact(level)] if (level := point.risk_level(mean)) else []
    facts = (*levels, *_opinion_facts(judged))
    return Judgement(point.adjusted(mean), point.threshold, len(judged), facts)


def _opinion_facts(findings: Sequence[Finding]) -> list[Fact]:
    """Each model's mean over the views where both gave an opinion."""
    both = [
        each.details["opinions"] for each in findings if len(each.details.get("opinions", ())) > 1
    ]
    if not both:
        return []
    means = {
        name: {**first, "probability": fmean(each[name]["probability"] for each in both)}
        for name, first in both[0].items()
    }
    return vote_facts(means)


def guideline_json(nodule: Nodule) -> dict[str, Any] | None:
    entry = nodule.scored_entry
    if not nodule.entry.started:
        return None
    level, category = acr.level(acr.points(entry)), ctirads.category(entry)
    return {
        "entry": nodule.entry.to_json(),
        "shape": entry.shape,
        "acr_points": acr.points(entry),
        "acr_level": level and f"TR{level}",
        "acr_advice": advice(nodule, Guideline.ACR),
        "ctirads_score": ctirads.score(entry),
        "ctirads_category": category,
        "ctirads_advice": advice(nodule, Guideline.CHINESE),
        "guideline": nodule.guideline,
        "advice": advice(nodule),
    }


def _acr_text(nodule: Nodule) -> str:
    entry = nodule.scored_entry
    total = acr.points(entry)
    level = acr.level(total)
    if level is None:
        return _no_level_text(entry, acr.unanswered(entry))
    text = tr("TR{level}, {name} ({points} points)")
    return text.format(level=level, name=tr(acr.LEVEL_NAMES[level]), points=total)


def _ctirads_text(nodule: Nodule) -> str:
    entry = nodule.scored_entry
    category = ctirads.category(entry)
    if category is None:
        return _no_level_text(entry, [name for name in CATEGORIES if not getattr(entry, name)])
    if entry.proven_cancer:
        return tr("6, proven cancer")
    text = tr("{category}, risk {risk} (score {score})")
    return text.format(category=category, risk=ctirads.RISK[category], score=ctirads.score(entry))


def _advice_text(nodule: Nodule) -> str:
    entry = nodule.scored_entry
    if nodule.guideline is Guideline.ACR:
        level = acr.level(acr.points(entry))
        return acr.advice_text(level, nodule.size_mm) if level else ""
    category = ctirads.category(entry)
    return ctirads.advice_text(category, nodule.size_mm, entry.critical_site) if category else ""


def _no_level_text(entry: Entry, unanswered: list[str]) -> str:
    if entry.impossible:
        return tr("No level: only a cystic nodule is anechoic. Rate the solid part.")
    names = ", ".join(tr(CATEGORIES[name]) for name in unanswered)
    return tr("Still to answer: {names}").format(names=names)
