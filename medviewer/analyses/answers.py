"""One answer a lesion. Tables, JSON and reports all start from these."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count

from medviewer.analyses.clips.tracks import same_lesions
from medviewer.analyses.combining import measure
from medviewer.analyses.description import Description, Earlier
from medviewer.analyses.detections import is_mark, views_of
from medviewer.analyses.earlier import Past
from medviewer.analyses.opinion import opinion_text, over_frames, verdict_text
from medviewer.analyses.registry import disease_of
from medviewer.analyses.task import Ranking, Task
from medviewer.base.text import short_probability, tr
from medviewer.core.finding import Assessment, Fact, Judgement, Result, Status
from medviewer.core.patient import Exam, Lesion, View
from medviewer.core.request import Request
from medviewer.formats.images.scan import natural_key
from medviewer.library.identity import FIRST_LESION
from medviewer.library.lesions import group_views
from medviewer.library.source import Locate
from medviewer.library.words import day_in

Analysed = Sequence[tuple[Request, Result]]


@dataclass(frozen=True, eq=False)
class Answer:
    """Its parts are worked out when they are first asked for, since a list may be long."""

    name: str
    """Its own among the exam's lesions: as it is filed, else a number. A letter if unreviewed."""
    lesion: Lesion
    task: Task
    date: str
    earlier: tuple[Earlier, ...] = ()
    """Itself in the exams that it is tied to, the latest first."""
    number: int = 0
    """Its place among the exam's accepted lesions."""

    @cached_property
    def assessment(self) -> Assessment:
        return (self.task.assess if self.lesion.reviewed else measure)(self.lesion)

    @cached_property
    def judgement(self) -> Judgement | None:
        return self.task.combine(self.lesion)

    @cached_property
    def description(self) -> Description:
        return self.task.describe(self.lesion, self.date, self.earlier)

    @property
    def key(self) -> str:
        return self.lesion.views[0].roi.id

    def has(self, roi_id: str) -> bool:
        return any(view.roi.id == roi_id for view in self.lesion.views)

    @property
    def title(self) -> str:
        """A folder that is named by the exam's day is no name for a lesion."""
        title = tr(self.task.lesion_title) if self.lesion.reviewed else tr("Proposal {number}")
        return title.format(number=self.number if day_in(self.lesion.name) else self.name)

    @property
    def headline(self) -> str:
        """What follows from the doctor's form, else the model's opinion. It may be empty."""
        if (self.lesion.reviewed and self.description.answer) or self.assessment.diagnosed:
            return self.description.answer
        if not (judgement := self.judgement):
            return ""
        if judgement.threshold is None:
            opinion = short_probability(judgement.probability, self.results[0].prevalence)
        else:
            opinion = verdict_text(judgement.probability, judgement.threshold)
        return tr("Model: {opinion}").format(opinion=opinion)

    @property
    def results(self) -> list[Result]:
        return [view.result for view in self.lesion.views if view.result]

    @property
    def status(self) -> Status:
        is_measured = not self.task.disease and self.lesion.findings
        if self.judgement or is_measured:
            return Status.ASSESSED
        no_model = any(result.status is Status.NO_MODEL for result in self.results)
        return Status.NO_MODEL if no_model else Status.CANNOT_ASSESS

    def voids(self, result: Result, warning: str) -> bool:
        own = any(result is each for each in self.results)
        return own and self.judgement is not None and warning.endswith(self.judgement.void)

    def facts(self) -> list[Fact]:
        facts, judgement, result = list(self.assessment.facts), self.judgement, self.results[0]
        if judgement:
            text = opinion_text(
                judgement.probability, judgement.threshold, result.prevalence, disease_of(result)
            )
            text = over_frames(text, judgement.frames)
            opinion = Fact(tr("Model's opinion"), text, detail=self.assessment.diagnosed)
            facts += [opinion, *judgement.facts]
        return facts


@dataclass(frozen=True)
class Answers:
    listed: Sequence[Answer]
    further: Sequence[Answer]
    """Those that a report only counts."""
    unreviewed: Sequence[Answer]
    """What the detector found and nobody has accepted, the surest first. They get no advice."""
    facts: Sequence[Fact]


def answer_exam(
    task: Task, exam: Exam, analysed: Analysed, locate: Locate | None = None
) -> Answers:
    """It reads the earlier exams that lesions are tied to."""
    views = [view for pair in analysed for view in views_of(*pair)]
    results = [result for request, result in analysed if request.rois]
    return answer_views(task, exam, views, results, Past(task, locate).selves)


def answer_views(
    task: Task,
    exam: Exam,
    views: Sequence[View],
    results: Sequence[Result],
    selves: Callable[[Lesion], tuple[Earlier, ...]],
) -> Answers:
    """A proposal has no say in a lesion, not even in the one that it was carried from."""
    views = [view for view in views if task.lesion_label or is_mark(view.roi, task.mark_label)]
    drawn = [view for view in views if view.roi.is_lesion]
    reviewed = group_views(drawn, exam.files, solitary=task.solitary)
    ranking = task.rank(reviewed, results) if task.rank else _by_size(reviewed)
    ranked = [*ranking.listed, *ranking.further]
    answers = [
        Answer(name, lesion, task, exam.date, selves(lesion), number)
        for number, name, lesion in zip(count(1), _names(ranked), ranked, strict=False)
    ]
    tracks = same_lesions(view for view in views if not view.roi.is_lesion)
    surest_first = partial(sorted, key=_score, reverse=True)
    proposed = sorted(map(surest_first, tracks), key=lambda own: -_score(own[0]))
    unreviewed = [
        Answer(_letters(at), Lesion(tuple(own), FIRST_LESION), task, exam.date)
        for at, own in enumerate(proposed)
    ]
    cut = len(ranking.listed)
    return Answers(answers[:cut], answers[cut:], unreviewed, ranking.facts)


def _score(view: View) -> float:
    return (view.finding or view.roi).score or 0


def _by_size(lesions: Sequence[Lesion]) -> Ranking:
    return Ranking(sorted(lesions, key=lambda one: (natural_key(one.name), -(one.size_mm or 0))))


def _names(lesions: Sequence[Lesion]) -> list[str]:
    filed, seen = Counter(lesion.name for lesion in lesions), Counter[str]()
    numbers = (str(n) for n in count(1) if str(n) == FIRST_LESION or str(n) not in filed)
    names = []
    for name in (lesion.name for lesion in lesions):
        seen[name] += 1
        own = name if filed[name] == 1 else f"{name}-{seen[name]}"
        names.append(next(numbers) if name == FIRST_LESION else own)
    return names


def _letters(index: int) -> str:
    """A to Z, then AA, so that none is taken for a numbered lesion."""
    return (_letters(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)
