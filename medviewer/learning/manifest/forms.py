"""The findings form of endoscopic ultrasound as clinical columns of the cases."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from medviewer.analyses.gist.entry import QUESTIONS, answers
from medviewer.analyses.gist.spellings import form_answer
from medviewer.core.case import Case
from medviewer.formats.tables.table import find_column
from medviewer.library.vocabulary import meaning


def with_forms(cases: Sequence[Case]) -> list[Case]:
    """An answer on one frame holds for its lesion, and wins over a table's cell.

    A column that some form answers is spelt as the form spells it. Where frames disagree, it is
    blank. Without any form, nothing changes.
    """
    linked = {roi.lesion_id for case in cases for roi in case.rois}
    lesions = [_lesions(case, linked) for case in cases]
    said: dict[tuple[object, str], set[str]] = defaultdict(set)
    for case, own in zip(cases, lesions, strict=True):
        for roi, lesion in zip(case.rois, own, strict=True):
            for question, answer in answers(roi).items():
                said[lesion, question].add(answer)
    answered = {question for _, question in said}

    def filled(case: Case, own: list[object]) -> Case:
        columns = dict(case.columns)
        for question in filter(answered.__contains__, QUESTIONS):
            titles = [title for title in columns if find_column([title], question)]
            cell = next(filter(None, map(columns.get, reversed(titles))), "")
            cell = str(form_answer(question, cell) or cell)
            values = {value for one in own for value in said.get((one, question), {cell})} or {cell}
            columns |= dict.fromkeys(titles or [question], min(values) if len(values) == 1 else "")
        return replace(case, columns=columns)

    return list(map(filled, cases, lesions)) if answered else list(cases)


def _lesions(case: Case, linked: set[str]) -> list[object]:
    """One key for each of its shapes. Two on one frame that nobody linked are two lesions."""
    patient = case.hospital, case.source, case.patient or case.file
    return [
        (patient, roi.lesion_key)
        if roi.lesion_key in linked or len(case.rois) > 1
        else (patient, case.columns.get("lesion", ""), meaning(case.label))
        for roi in case.rois
    ]
