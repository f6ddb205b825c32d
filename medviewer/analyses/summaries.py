"""A frame's result, or an exam's lesions, as JSON, as lines to read and as a table's row."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from medviewer.analyses.answers import Analysed, Answer, answer_exam
from medviewer.analyses.opinion import class_keys, opinion_text
from medviewer.analyses.registry import disease_of
from medviewer.analyses.task import Summary, Task
from medviewer.base.text import DISCLAIMER, iso_date, percent, tr
from medviewer.core.finding import Fact, Result
from medviewer.core.patient import Exam, Lesion
from medviewer.library.source import Locate

_VERDICT_KEYS = ("probability", "prevalence", "threshold", "model")


def frame_summary(result: Result, patient: str) -> Summary:
    lines = [_verdict(result), *warning_lines(result.warnings)]
    for number, finding in enumerate(result.findings, 1):
        x0, y0, x1, y1 = (round(value) for value in finding.box)
        title = tr("Finding {number} at ({x0}, {y0})–({x1}, {y1})")
        if finding.score is not None:
            title = tr("Unreviewed finding {number} at ({x0}, {y0})–({x1}, {y1})")
        chance = "" if finding.probability is None else f": {percent(finding.probability)}"
        lines.append(title.format(number=number, x0=x0, y0=y0, x1=x1, y1=y1) + chance)
        lines += [f"  {line}" for line in fact_lines(finding.facts)]
    record = result.to_json()
    # The size is that of the finding that gave the probability, or else of the longest.
    leading = max(
        record["findings"],
        key=lambda finding: (finding["probability"] or 0, (finding["size_mm"] or [])[:1]),
        default=None,
    )
    long_mm, short_mm = (leading and leading["size_mm"]) or (None, None)
    cells = {
        "patient": patient,
        "frame": result.frame,
        "status": record["status"],
        "findings": len(result.findings),
        "long_mm": long_mm,
        "short_mm": short_mm,
        "size_source": leading and leading["size_source"],
    }
    return Summary(record, (*lines, *fact_lines(result.facts)), cells | verdict_cells(record))


def lesion_summaries(
    task: Task, exam: Exam, analysed: Analysed, locate: Locate | None = None
) -> list[Summary]:
    """An exam without a lesion has one all the same, as has each image that is judged whole."""
    answers = answer_exam(task, exam, analysed, locate)
    results = [result for _, result in analysed]
    found = (*answers.listed, *answers.further, *answers.unreviewed) if task.lesion_label else ()
    if found or not results:
        return [_of_lesion(task, exam, answer) for answer in found]
    groups = [results] if task.lesion_label else [[result] for result in results]
    return [lesion_summary(_record(exam, group), [_verdict(group[0])]) for group in groups]


def lesion_summary(known: Mapping[str, Any], lines: Sequence[str]) -> Summary:
    """`known` holds the keys of ``--by lesion`` that have a value, and any of the task's own."""
    keys = ("patient", "exam_date", "lesion", "files", "size_mm", "size_source", "status")
    record: dict[str, Any] = dict.fromkeys((*keys, "probability", "advice"))
    record |= {**known, "disclaimer": DISCLAIMER}
    axes = record["size_mm"] or [None, None]
    cells = {
        **{key: record[key] for key in keys[:3]},
        "files": " | ".join(record["files"]),
        "status": record["status"],
        "long_mm": axes[0],
        "middle_mm": axes[1] if len(axes) == 3 else None,
        "short_mm": axes[-1],
        **{key: record.get(key) for key in ("size_source", "reviewed", "advice")},
    }
    title = " ".join(filter(None, (record["patient"], record["exam_date"])))
    said = (f"{title}: {lines[0]}", cells["files"], *lines[1:], *warning_lines(record["warnings"]))
    return Summary(record, said, cells | verdict_cells(record))


def verdict_cells(record: Mapping[str, Any]) -> dict[str, Any]:
    cells = {key: record[key] for key in _VERDICT_KEYS if key in record}
    return cells | {"warnings": " | ".join(record["warnings"])}


def fact_lines(facts: Iterable[Fact]) -> list[str]:
    return [f"{fact.name}: {fact.text}" for fact in facts]


def warning_lines(warnings: Iterable[str]) -> list[str]:
    return [tr("Warning: {text}").format(text=text) for text in warnings]


def _of_lesion(task: Task, exam: Exam, answer: Answer) -> Summary:
    lesion, judgement, facts = answer.lesion, answer.judgement, answer.facts()
    record: dict[str, Any] = _record(exam, answer.results) | {
        "lesion": answer.name,
        "size_mm": _size_mm(lesion),
        "size_source": lesion.size and lesion.size.source.value,
        "status": answer.status.value,
        "probability": judgement and judgement.probability,
        "advice": next((fact.text for fact in facts if fact.advice), None),
        "reviewed": lesion.reviewed,
        "place": answer.description.place or None,
        "earlier": [
            {
                "exam_date": iso_date(each.date) or None,
                "files": list(dict.fromkeys(str(view.file) for view in each.lesion.views)),
                "size_mm": _size_mm(each.lesion),
            }
            for each in answer.earlier
        ],
        "views": [
            {
                "file": str(view.file),
                "frame": view.frame,
                "probability": view.finding and view.finding.probability,
            }
            for view in lesion.views
        ],
        **(
            {"threshold": judgement.threshold, **class_keys(judgement.classes)} if judgement else {}
        ),
        **answer.assessment.details,
    }
    void = judgement.void if judgement else ()
    record["warnings"] = [text for text in record["warnings"] if not text.endswith(void)]
    growth = answer.description.growth if answer.earlier else ()
    title = tr(task.lesion_title) if lesion.reviewed else tr("Unreviewed finding {number}")
    title = f"{title.format(number=answer.name)}, {tr(answer.status)}"
    return lesion_summary(record, [title, *fact_lines((*facts, *growth))])


def _size_mm(lesion: Lesion) -> list[float | None] | None:
    if lesion.diameters_mm:
        return [*sorted(lesion.diameters_mm, reverse=True)]
    return list(lesion.size.axes_mm or ()) if lesion.size else None


def _record(exam: Exam, results: Sequence[Result]) -> dict[str, Any]:
    first = results[0]
    return {
        "patient": exam.patient.name,
        "exam_date": iso_date(exam.date) or None,
        "files": list(dict.fromkeys(str(result.file) for result in results)),
        "status": first.status.value,
        "probability": first.probability,
        "task": first.task,
        "model": first.model,
        "prevalence": first.prevalence,
        "threshold": first.threshold,
        "population": first.details.get("population"),
        "overruled": next(filter(None, (one.details.get("overruled") for one in results)), None),
        "probability_of": first.details.get("probability_of"),
        "warnings": list(dict.fromkeys(text for result in results for text in result.warnings)),
    }


def _verdict(result: Result) -> str:
    if result.probability is None:
        return tr(result.status.value)
    opinion = opinion_text(
        result.probability, result.threshold, result.prevalence, disease_of(result)
    )
    return tr("Model: {opinion}").format(opinion=opinion)
