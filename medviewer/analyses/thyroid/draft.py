"""A nodule's findings and impression, and its column of the ACR worksheet."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from medviewer.analyses.description import (
    Course,
    Description,
    Earlier,
    accepted_views,
    dimensions_text,
    measuring,
    paragraph,
    sentence,
)
from medviewer.analyses.thyroid import acr, ctirads
from medviewer.analyses.thyroid.acr import Advice
from medviewer.analyses.thyroid.advice import advice
from medviewer.analyses.thyroid.entry import (
    CATEGORIES,
    Composition,
    Echogenicity,
    Entry,
    Focus,
    Margin,
    Orientation,
    Side,
)
from medviewer.analyses.thyroid.growth import Growth, growths, next_exam
from medviewer.analyses.thyroid.nodule import Guideline, Nodule
from medviewer.analyses.thyroid.wording import drafted_facts
from medviewer.base.text import tr, tr_later
from medviewer.core.finding import Fact
from medviewer.core.patient import Lesion
from medviewer.core.size import largest_text

# Where the form's own word would not read well in a sentence.
_PHRASES: Mapping[str, Mapping[StrEnum, str]] = {
    "composition": {Composition.HIDDEN: tr_later("composition obscured by calcification")},
    "echogenicity": {Echogenicity.UNDETERMINED: tr_later("of undetermined echogenicity")},
    "shape": {},
    "margin": {
        Margin.SMOOTH: tr_later("smooth margin"),
        Margin.ILL_DEFINED: tr_later("ill-defined margin"),
        Margin.IRREGULAR: tr_later("lobulated or irregular margin"),
        Margin.UNDETERMINED: tr_later("margin not assessable"),
    },
    "foci": {
        Focus.NONE: tr_later("no echogenic foci"),
        Focus.COMET_TAIL: tr_later("large comet-tail artefacts"),
        Focus.PUNCTATE: tr_later("punctate echogenic foci"),
    },
}
_MEASURED_SHAPES = {
    Orientation.WIDER: tr_later("wider than tall by measurement"),
    Orientation.TALLER: tr_later("taller than wide by measurement"),
}
_SHORT_ADVICE = {
    Advice.NONE: tr_later("No FNA"),
    Advice.FOLLOW_UP: tr_later("Follow up"),
    Advice.FNA: tr_later("FNA"),
    Advice.SIZE_NEEDED: tr_later("Size needed"),
}
_SHORT_GROWTH = {
    True: tr_later("Significant"),
    False: tr_later("Not significant"),
    None: tr_later("Not assessable"),
}
_BLANK = "–"


def describe(lesion: Lesion, exam_date: str = "", earlier: Sequence[Earlier] = ()) -> Description:
    if not lesion.reviewed:
        return Description(size=dimensions_text(lesion))
    nodule, course = Nodule.of(accepted_views(lesion)), Course.of(exam_date, earlier)
    changes, due = growths(nodule, course), next_exam(nodule, course)
    obstacles = [course.obstacle] if course.obstacle and not changes else []
    leading = max(changes, key=lambda change: bool(change.significant), default=None)
    place = place_text(nodule.entry)
    seen = tr("Located in the {place}.").format(place=place) if place else ""
    growth = [Fact(tr("Growth"), text) for text in (*(each.text() for each in changes), *obstacles)]
    compared = (*(each.measured for each in changes), *obstacles)
    return Description(
        place=place,
        size=dimensions_text(nodule),
        answer=" · ".join(filter(None, (_grade(nodule), _short_advice(nodule)))),
        findings=paragraph(seen, _signs(nodule), measuring(nodule), *compared),
        impression=paragraph(
            _diagnosis(nodule), leading.verdict() if leading else "", _advice(nodule), due
        ),
        growth=(*growth, *([Fact(tr("Next exam due"), due)] if due else [])),
        worksheet=_worksheet(nodule, leading),
        covers=tuple(fact.name for fact in drafted_facts(nodule)),
    )


def place_text(entry: Entry) -> str:
    if entry.side is None:
        return ""
    if entry.level is None or entry.side is Side.ISTHMUS:
        return tr(entry.side)
    return tr("{side}, {level}").format(side=tr(entry.side), level=tr(entry.level))


def _answers(entry: Entry, name: str) -> tuple[StrEnum, ...]:
    return entry.foci if name == "foci" else tuple(filter(None, [getattr(entry, name)]))


def _signs(nodule: Nodule) -> str:
    entry, phrases = nodule.entry, []
    for name in CATEGORIES:
        phrases += [tr(_PHRASES[name].get(each, each)) for each in _answers(entry, name)]
        # It counts towards the level, so the reader must see it.
        if name == "shape" and entry.started and not entry.shape and nodule.scored_entry.shape:
            phrases.append(tr(_MEASURED_SHAPES[nodule.scored_entry.shape]))
    return sentence(phrases)


def _grade(nodule: Nodule) -> str:
    entry = nodule.scored_entry
    if entry.proven_cancer:
        return tr("Proven cancer")
    if nodule.guideline is Guideline.ACR:
        return f"TR{level}" if (level := acr.level(acr.points(entry))) else ""
    return f"C-TIRADS {category}" if (category := ctirads.category(entry)) else ""


def _short_advice(nodule: Nodule) -> str:
    return tr(_SHORT_ADVICE[given]) if (given := advice(nodule)) else ""


def _diagnosis(nodule: Nodule) -> str:
    entry, place = nodule.scored_entry, place_text(nodule.entry)
    level, grade = acr.level(acr.points(entry)), _grade(nodule) or tr("not graded")
    if entry.proven_cancer:
        grade = tr("cancer proven by biopsy")
    elif level and nodule.guideline is Guideline.ACR:
        grade = tr("ACR TI-RADS TR{level} ({name})").format(
            level=level, name=tr(acr.LEVEL_NAMES[level])
        )
    return sentence((place, largest_text(nodule.size_mm) if nodule.size_mm else "", grade))


def _advice(nodule: Nodule) -> str:
    """A nodule only meets the criteria: which of several are sampled is said of them together."""
    given, entry = advice(nodule), nodule.scored_entry
    if given is Advice.FOLLOW_UP and (level := acr.level(acr.points(entry))):
        return sentence([tr(acr.FOLLOW_UP[level])])
    if given is Advice.FNA:
        return tr("It meets the criteria for fine-needle aspiration.")
    if given is Advice.SIZE_NEEDED:
        return sentence([tr("No advice without a size in millimetres")])
    if given is Advice.NONE and nodule.guideline is Guideline.ACR:
        return tr("It meets the criteria for neither fine-needle aspiration nor follow-up.")
    return tr("It does not meet the criteria for fine-needle aspiration.") if given else ""


def _worksheet(nodule: Nodule, growth: Growth | None) -> tuple[Fact, ...]:
    entry = nodule.scored_entry if nodule.entry.started else nodule.entry
    total = acr.points(entry)
    rows = {tr("Location"): place_text(entry), tr("Size"): dimensions_text(nodule)}
    rows[tr("Volume")] = tr("{ml:.2f} mL").format(ml=nodule.volume_ml) if nodule.volume_ml else ""
    for name, title in CATEGORIES.items():
        # A cystic or spongiform nodule takes no further points.
        is_counted = name == "composition" or entry.composition not in acr.WITHOUT_POINTS
        rows[tr(title)] = ", ".join(
            f"{tr(each)} ({acr.POINTS[name][each] * is_counted})" for each in _answers(entry, name)
        )
    rows[tr("ACR points")] = "" if total is None else str(total)
    rows["TI-RADS"] = _grade(nodule)
    rows[tr("Growth")] = tr(_SHORT_GROWTH[growth.significant]) if growth else ""
    rows[tr("Advice")] = _short_advice(nodule)
    return tuple(Fact(name, text or _BLANK) for name, text in rows.items())
