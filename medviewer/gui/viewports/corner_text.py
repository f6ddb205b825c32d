"""Whose image it is and of when, for the corners of every viewport."""

from medviewer.base.text import iso_date, tr
from medviewer.core.image import Image
from medviewer.core.patient import Exam
from medviewer.gui.canvas.canvas import Canvas
from medviewer.gui.canvas.corners import Corners, Line
from medviewer.gui.look import theme
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.reader import Reader
from medviewer.gui.viewports.link import ZoomLink


class CornerText:
    """That an image is a prior, or has no scale beside another, is said even with the text off."""

    def __init__(self, reader: Reader, chart: Chart, link: ZoomLink) -> None:
        self._reader, self._chart, self._link = reader, chart, link
        self.shown = True

    def __call__(self, canvas: Canvas) -> Corners:
        image = canvas.image
        if image is None or self._reader.blind:
            return Corners()
        exam = next((own for own in self._chart.exams if image.path in own.files), None)
        date = iso_date(exam.date if exam else image.subject.study_date)
        several, shown = len(self._link.views) > 1, self.shown and not canvas.shapes.concealed
        left, right = [], []
        if exam and self._is_prior(exam):
            right.append(Line(tr("Prior · {date}").format(date=date), theme.WARNING, alert=True))
        elif date and (shown or several):
            right.append(Line(date, bold=True))
        if shown:
            left = self._lines(_person(image, exam), self._name(canvas, image) if several else "")
            sides = {"L": tr("Left side"), "R": tr("Right side")}
            right += self._lines(sides.get(image.laterality, ""), image.subject.view_position)
        scale = [self._scale(canvas)] if several else []
        return Corners(left, right, scale, image.directions if shown else ("", ""))

    def _lines(self, *texts: str) -> list[Line]:
        return [Line(self._reader.sees(text), theme.TEXT, spare=True) for text in texts if text]

    def _is_prior(self, exam: Exam) -> bool:
        from medviewer.library.exams import prior_of

        return any(prior_of(other, [exam]) for other in self._chart.exams)

    def _name(self, canvas: Canvas, image: Image) -> str:
        name = image.subject.series_description or image.path.name
        text = tr("{name}, frame {number}").format(name=name, number=canvas.frame_index + 1)
        return text if image.frame_count > 1 else name

    def _scale(self, canvas: Canvas) -> Line:
        if canvas.view.column_mm is None:
            return Line(tr("No scale: sizes do not compare"), theme.WARNING)
        linked = canvas.view in self._link.linked
        return Line(
            tr("Linked scale") if linked else tr("Zoom not linked"), theme.MUTED, spare=linked
        )


def _person(image: Image, exam: Exam | None) -> str:
    names = image.subject.display_name, image.subject.patient_id
    if exam and exam.patient.named:
        names = exam.patient.title, exam.patient.id
    return " · ".join(dict.fromkeys(filter(None, names)))
