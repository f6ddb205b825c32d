"""The report of an exam's images."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from medviewer.analyses.answers import Analysed, Answer, Answers, answer_exam
from medviewer.analyses.description import sentence
from medviewer.analyses.key_images import key_images, place, reported_frames
from medviewer.analyses.opinion import opinion_text
from medviewer.analyses.performance import model_facts
from medviewer.analyses.registry import disease_of
from medviewer.analyses.task import Task
from medviewer.base.text import iso_date, short_probability, tr
from medviewer.core.finding import Fact, Result, Status
from medviewer.core.image import Subject
from medviewer.core.patient import Exam
from medviewer.core.size import size_text
from medviewer.library.identity import FIRST_LESION
from medviewer.library.source import Locate
from medviewer.library.words import day_in
from medviewer.models.bundle import Bundle
from medviewer.models.catalog import shipped_models, user_models
from medviewer.reports.content import Pick, Report, Section, known
from medviewer.reports.text import fact_text

_MOST_UNREVIEWED = 8


def image_report(
    task: Task,
    exam: Exam,
    analysed: Analysed,
    chosen: Sequence[Bundle] = (),
    picks: Mapping[str, bool] | None = None,
    locate: Locate | None = None,
) -> Report:
    """Only lesions that a person drew or accepted make the result. Each keeps its number,
    whichever others the doctor leaves out."""
    picks, answers = picks or {}, _answers(task, exam, analysed, locate)
    reviewed = [pair for pair in analysed if pair[0].rois or not task.lesion_label] or analysed
    leading = max(reviewed, key=lambda pair: (pair[1].probability or -1, len(pair[1].findings)))
    numbered = {str(n): each for n, each in enumerate((*answers.listed, *answers.further), 1)}
    ticks = {n: _pick(task, n, each, each in answers.listed, picks) for n, each in numbered.items()}
    listed = {number: each for number, each in numbered.items() if ticks[number].ticked}
    titled = {tr(task.lesion_title).format(number=n): each for n, each in listed.items()}
    proposed = {each.name: each for each in answers.unreviewed[:_MOST_UNREVIEWED]}

    opinion = tr("Model's opinion")
    together = answers.facts if len(numbered) > 1 else ()
    advised = [fact for fact in together if not fact.detail and fact.name != opinion]
    impression = [Fact(title, _impression(each)) for title, each in titled.items()]
    findings = [Fact(title, each.description.findings) for title, each in titled.items()]
    findings += _left_out([each for n, each in numbered.items() if n not in listed], answers)
    opinions = [_opinion(title, each) for title, each in titled.items()]
    details = [_details(title, each) for title, each in titled.items()]
    details += [Fact("", fact_text(fact), detail=True) for fact in together if fact not in advised]
    headline = _headline(task, bool(numbered), [result for _, result in reviewed])
    sections = [
        Section(tr("Result"), tuple(headline)),
        Section(opinion, known(*opinions)),
        Section(tr("Details"), tuple(details)),
    ]
    if proposed:
        sections.append(_unreviewed(proposed.values(), len(answers.unreviewed) - len(proposed)))

    results = [result for _, result in analysed]
    images, offered = key_images(task, listed, proposed, analysed, leading, picks)
    subjects = [request.image.subject for request, _ in analysed]
    subject = next((one for one in subjects if one.patient_id or one.patient_name), subjects[0])
    return Report(
        title=tr("Report: {task}").format(task=tr(task.title)),
        patient_name=exam.patient.full_name or subject.display_name,
        patient=_patient_facts(exam, subject),
        images=images,
        sections=tuple(section for section in sections if section.facts),
        warnings=_warnings(exam, results, list(listed.values())),
        models=_models([*listed.values(), *proposed.values()], [leading[1], *results], chosen),
        impression="\n".join(map(fact_text, known(*impression, *advised))),
        findings="\n".join(map(fact_text, known(*findings))),
        files=tuple(dict.fromkeys(request.image.path for request, _ in analysed)),
        picks=(*ticks.values(), *offered),
        frames=tuple(reported_frames(task, listed, analysed, offered)),
    )


def _answers(task: Task, exam: Exam, analysed: Analysed, locate: Locate | None) -> Answers:
    """On an image that is judged whole, only the boxes that a person drew or accepted."""
    answers = answer_exam(task, exam, analysed, locate)
    return answers if task.lesion_label else replace(answers, unreviewed=())


def _pick(task: Task, number: str, answer: Answer, usual: bool, picks: Mapping[str, bool]) -> Pick:
    keys = [f"lesion {view.roi.id}" for view in answer.lesion.views]
    key, said = next((own for own in keys if own in picks), keys[0]), answer.description
    parts = tr(task.lesion_title).format(number=number), said.place, said.size, said.answer
    return Pick(key, " · ".join(filter(None, parts)), picks.get(key, usual), is_lesion=True)


def _patient_facts(exam: Exam, subject: Subject) -> tuple[Fact, ...]:
    patient, age = exam.patient, subject.age_years if exam.age is None else exam.age
    sex = patient.sex or subject.sex
    is_filed = patient.named and not subject.patient_name and patient.name != patient.full_name
    filed = patient.name if is_filed else ""
    return known(
        Fact(tr("Patient ID"), patient.id or subject.patient_id or filed),
        Fact(tr("Born"), iso_date(patient.birth_date or subject.birth_date)),
        Fact(tr("Sex"), {"F": tr("F"), "M": tr("M")}.get(sex, sex)),
        Fact(tr("Age"), "" if age is None else tr("{age:g} years").format(age=round(age, 1))),
        Fact(tr("Examined"), iso_date(exam.date or subject.study_date)),
        Fact(tr("Exam"), subject.study_description),
    )


def _headline(task: Task, has_lesions: bool, results: Sequence[Result]) -> Iterator[Fact]:
    """A lesion's probability stands with that lesion alone."""
    if task.lesion_label and not has_lesions:
        text = tr("None was drawn or accepted. That is not a benign result.")
        yield Fact(
            tr("Lesions listed"), text if task.disease else tr("None was drawn or accepted.")
        )
    for one in () if task.lesion_label else results:
        if one.probability is not None:
            text = opinion_text(one.probability, one.threshold, one.prevalence, disease_of(one))
            where = place(one.file, one.frame) if len(results) > 1 else ""
            yield Fact(tr("Model's opinion"), fact_text(Fact(where, text)))
    statuses = dict.fromkeys(result.status for result in results)
    if Status.ASSESSED not in statuses:
        yield Fact(tr("Status"), ", ".join(map(tr, statuses)))


def _impression(answer: Answer) -> str:
    """A task that drafts none still has its guideline's advice."""
    advice = (fact_text(fact) for fact in answer.assessment.facts if fact.advice)
    return answer.description.impression or next(advice, "")


def _opinion(title: str, answer: Answer) -> Fact:
    name = tr("Model's opinion")
    own = (fact.text for fact in answer.facts() if fact.name == name and not fact.detail)
    return Fact(title, next(own, ""))


def _details(title: str, answer: Answer) -> Fact:
    """In small print, what has not been said already."""
    lesion, covered = answer.lesion, answer.description.covers
    said = " ".join((_impression(answer), answer.description.findings, _opinion("", answer).text))
    places = list(dict.fromkeys(place(view.file, view.frame) for view in lesion.views))
    unnamed = lesion.name == FIRST_LESION or day_in(lesion.name)
    details = known(
        *(own for own in answer.facts() if not (own.text in said or own.name in covered)),
        Fact(tr("Filed as"), "" if unnamed else lesion.name),
        Fact(tr("Seen on"), _listing(places)),
    )
    return Fact(title, " · ".join(map(fact_text, details)), detail=True)


def _left_out(omitted: Sequence[Answer], answers: Answers) -> list[Fact]:
    text = tr("{count} more, none with advice, are not listed.")
    if any(each in answers.listed for each in omitted):
        text = tr("{count} more are not listed.")
    return [Fact(tr("Further lesions"), text.format(count=len(omitted)))] if omitted else []


def _unreviewed(answers: Iterable[Answer], further: int) -> Section:
    """They get no verdict and no advice."""
    meaning = tr(
        "Proposed by the detector, which also marks normal tissue. Nobody has accepted them, so "
        "they are no part of the result and get no advice."
    )
    facts = [Fact(tr("Meaning"), meaning)]
    for answer in answers:
        view = answer.lesion.measured_views[0]
        parts = [place(view.file, view.frame), size_text(view.size)]
        if answer.judgement:
            opinion = short_probability(answer.judgement.probability, answer.results[0].prevalence)
            parts.append(tr("Model: {opinion}").format(opinion=opinion))
        facts.append(Fact(tr("Finding {mark}").format(mark=answer.name), " · ".join(parts)))
    more = tr("{count} more are not listed.").format(count=further) if further else ""
    return Section(tr("Unreviewed findings"), known(*facts, Fact("", more)))


def _models(
    answers: Sequence[Answer], results: Sequence[Result], chosen: Sequence[Bundle]
) -> tuple[Fact, ...]:
    """How well the model does, and at what rate, once wherever one of its numbers is given."""
    judgements = (each.judgement for each in answers)
    judged = next((each for each in results if each.probability is not None), None)
    about = next((each.about for each in judgements if each and each.about), None)
    # A film's sentence on its boxes counts those that nobody has accepted.
    boxes = judged and judged.details.get("opacities")
    about = about or tuple(fact for fact in (judged.facts if judged else ()) if fact.text != boxes)
    cards = model_facts(_used_models(results[0], chosen))
    on_cards, fuller = " ".join(f.text for f in cards), [f.name for f in about if f.detail]
    rest = [
        fact_text(fact).rstrip(".。")
        for fact in about
        if fact.text not in on_cards
        if fact.detail or not any(name.startswith(fact.name) for name in fuller)
    ]
    # The figures of the model that answers stay together, before the other models.
    return known(*cards[:1], Fact("", sentence([" · ".join(rest)])), *cards[1:])


def _warnings(exam: Exam, results: Sequence[Result], answers: Sequence[Answer]) -> tuple[str, ...]:
    """Once each, with the files that it concerns unless that is all of them."""
    files: dict[str, list[str]] = {}
    for result in results:
        for warning in result.warnings:
            if not any(answer.voids(result, warning) for answer in answers):
                files.setdefault(warning, []).append(place(result.file, result.frame))
    warnings = []
    if len({result.file for result in results}) > 1 and not exam.patient.named:
        warnings.append(tr("The files name no patient; they are taken to be of one person."))
    for warning, names in sorted(files.items(), key=lambda item: -len(item[1])):
        warnings.append(warning if len(names) == len(results) else f"{_listing(names)}: {warning}")
    return tuple(warnings)


def _used_models(result: Result, chosen: Sequence[Bundle]) -> list[Bundle]:
    used: Iterable[Mapping[str, str]] = result.details.get("models", {}).values()
    present = {(b.name, b.version): b for b in (*shipped_models(), *user_models(), *chosen)}
    keys = [(model["name"], model["version"]) for model in used]
    return [present[key] for key in keys if key in present]


def _listing(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (" …" if len(names) > 3 else "")
