"""The screening as an `ExamAnalyzer`: what the commands and batches ask of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medviewer.analyses.cornea.exams import (
    Clinic,
    CorneaAnalyzer,
    check_diameter,
    files_behind,
    find_exams,
)
from medviewer.analyses.cornea.rule import Category
from medviewer.analyses.cornea.screening import CorneaResult
from medviewer.analyses.cornea.visit import one_a_visit, read_visit
from medviewer.analyses.summaries import fact_lines, lesion_summary, verdict_cells, warning_lines
from medviewer.analyses.task import Summary, Task
from medviewer.base.text import tr
from medviewer.core.cornea import ExamFiles
from medviewer.core.finding import Status
from medviewer.models.bundle import Bundle

if TYPE_CHECKING:
    from medviewer.reports.content import Report


class CorneaPipeline(CorneaAnalyzer):
    find = staticmethod(find_exams)
    reported = staticmethod(one_a_visit)
    files_behind = staticmethod(files_behind)

    def __init__(self, task: Task, chosen: Sequence[Bundle]) -> None:
        super().__init__(chosen)

    def settle(self, options: Mapping[str, Any]) -> Mapping[str, Any]:
        check_diameter(diameter_mm := options.get("diameter_mm"))
        return {"diameter_mm": diameter_mm, "clinic": Clinic.read()}

    def summary(
        self, exam: ExamFiles, options: Mapping[str, Any], by_lesion: bool, folder: Path
    ) -> Summary:
        result = self(exam, **options)
        record = result.to_json()
        verdict = " ".join(filter(None, (record["eye"], tr(result.category.value))))
        said = (verdict, *result.reasons, *filter(None, [record["advice"]]), result.limits_text())
        if by_lesion:
            files = [str(folder / path.name) for path in exam.paths]
            return lesion_summary(_as_lesion(result, exam, record) | {"files": files}, said)
        cells = {
            "patient": result.exam.patient_name,
            "eye": record["eye"],
            "date": record["date"],
            "status": record["category"],
            "reasons": " | ".join(result.reasons),
            **record["indices"],
            "advice": record["advice"],
            "limits": record["limits"]["source"],
        }
        lines = (*said, *warning_lines(result.warnings), *fact_lines(result.facts()))
        return Summary(record, lines, cells | verdict_cells(record))

    def report(self, exam: ExamFiles, options: Mapping[str, Any]) -> "Report":
        from medviewer.analyses.cornea.report import cornea_report

        return cornea_report(read_visit(self, exam, **options))

    def picture(self, exam: ExamFiles, width_px: int) -> bytes:
        from medviewer.analyses.cornea.picture import four_maps_png

        return four_maps_png(self(exam), width_px=width_px)


def _as_lesion(result: CorneaResult, files: ExamFiles, record: Mapping[str, Any]) -> dict[str, Any]:
    """Each eye stands for a lesion."""
    exam, refused = result.exam, result.category is Category.CANNOT_ASSESS
    return {
        "patient": exam.patient_id or exam.patient_name or files.patient or exam.file.name,
        "exam_date": exam.taken and exam.taken.date().isoformat(),
        "lesion": record["eye"],
        "status": (Status.CANNOT_ASSESS if refused else Status.ASSESSED).value,
        **{key: record[key] for key in ("task", "category", "reasons", "advice", "warnings")},
        **{key: record[key] for key in ("model", "probability", "threshold")},
    }
