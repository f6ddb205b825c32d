"""Reading a round: one case at a time, over the whole window, with a key for each answer."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QKeyEvent, QWheelEvent
from PySide6.QtWidgets import QDialog, QFileDialog, QHBoxLayout, QPushButton, QVBoxLayout

from medviewer.base.errors import InputError, MedviewerError
from medviewer.base.text import DISCLAIMER, percent, tr
from medviewer.gui.builder.views import Picture
from medviewer.gui.look.widgets import button, clear_layout, label, tooltip
from medviewer.gui.shell.shell import Shell
from medviewer.study.reading import (
    ANSWERS_SUFFIX,
    CONFIDENCES,
    ROUNDS,
    Advice,
    Answer,
    Sitting,
    read_pictures,
)

_JOB = "reading"


class ReadingRoom(QDialog):
    def __init__(self, shell: Shell, sitting: Sitting) -> None:
        super().__init__(shell.window)
        self._shell, self.sitting, self._reading = shell, sitting, sitting.reading
        self.setWindowTitle(tr("Reader study"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowFlag(Qt.WindowType.WindowMaximizeButtonHint)
        self.setGeometry(shell.window.geometry())
        self.at = sitting.next_open
        self._pictures: list[QImage] = []
        self._picture_at = 0
        self._called: int | None = None
        """With more than two classes: the one that waits for its confidence."""
        self.place, self._frames = label("", "heading", wrap=False), label("", "muted", wrap=False)
        self.picture, self.advice, self.error = Picture(), label("", "title"), label("", "error")
        self.advice.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.choices: list[QPushButton] = []
        self._choices_row = QHBoxLayout()
        self.back = _quiet(tr("Back (Backspace)"), self._go_back)
        self._next_image = _quiet(tr("Next image (→)"), partial(self._turn, 1))
        top, foot = QHBoxLayout(), QHBoxLayout()
        top.addWidget(self.place, 1)
        top.addWidget(self._frames)
        top.addWidget(self._next_image)
        foot.addWidget(self.back)
        notes = tr("Each answer is saved at once."), tr(DISCLAIMER)
        foot.addWidget(label(" ".join(notes), "muted"), 1)
        foot.addWidget(_quiet(tr("Close"), self.reject))
        column = QVBoxLayout(self)
        column.addLayout(top)
        column.addWidget(self.picture, 1000)
        column.addWidget(self.advice, 1)
        column.addWidget(self.error)
        column.addLayout(self._choices_row)
        column.addLayout(foot)
        self.finished.connect(lambda: shell.workers.cancel(_JOB))
        self._show_case()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, keys = event.key(), Qt.Key
        turns = {keys.Key_Right: 1, keys.Key_Down: 1, keys.Key_Left: -1, keys.Key_Up: -1}
        if key in turns:
            self._turn(turns[keys(key)])
        elif event.isAutoRepeat():  # A held key must not answer case after case.
            return
        elif key == keys.Key_Backspace:
            self.back.click()
        elif 0 <= (number := key - keys.Key_1) < min(len(self.choices), 9) and self._pictures:
            self.choices[number].click()
        else:
            super().keyPressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if step := event.angleDelta().y():
            self._turn(-1 if step > 0 else 1)

    def _show_case(self) -> None:
        reading, finished = self._reading, self.sitting.answers.finished
        self._shell.workers.cancel(_JOB)
        self._called, self._pictures = None, []
        self._turn(0)
        self.error.hide()
        self.back.setEnabled(self.at > 0 and not finished)
        whose = f"{reading.reader}  ·  {tr(ROUNDS[reading.round])}"
        at_end = finished or self.at == len(reading.cases)
        self.picture.setHidden(at_end)
        self._next_image.setHidden(at_end)
        if at_end:
            self.place.setText(whose)
            self._show_end(finished)
            return
        case, text = reading.cases[self.at], tr("Case {number} of {count}")
        self.place.setText(
            f"{text.format(number=self.at + 1, count=len(reading.cases))}  ·  {whose}"
        )
        self.advice.setText(self._advice_text(case.advice) if case.advice else "")
        self.advice.setVisible(bool(case.advice))
        self._offer_answers()
        package = self.sitting.package

        def load(*_: object) -> list[QImage]:
            images = [QImage.fromData(content) for content in read_pictures(package, case)]
            if not images or any(image.isNull() for image in images):
                raise InputError(package, tr("holds a picture that cannot be shown"))
            return images

        self._shell.workers.start(load, self._show_pictures, self._fail, lane=_JOB, key=_JOB)

    def _show_pictures(self, pictures: list[QImage]) -> None:
        self._pictures, self._picture_at = pictures, 0
        self._turn(0)
        self._offer_answers()

    def _turn(self, step: int) -> None:
        count = len(self._pictures)
        self._picture_at = (self._picture_at + step) % max(count, 1)
        self.picture.show_image(self._pictures[self._picture_at] if count else None)
        text = tr("Image {number} of {count}").format(number=self._picture_at + 1, count=count)
        self._frames.setText(text if count > 1 else "")
        self._next_image.setEnabled(count > 1)

    def _advice_text(self, advice: Advice) -> str:
        classes = self._reading.classes
        if len(classes) > 2:
            pairs = zip(classes, advice.probabilities, strict=True)
            detail = ", ".join(f"{name} {percent(share)}" for name, share in pairs)
        else:
            shares = {"share": percent(advice.probabilities[0]), "cut": percent(advice.threshold)}
            detail = tr("{name}: {share}, called from {cut}").format(name=classes[0], **shares)
        return tr("The model says {name} ({detail})").format(
            name=classes[advice.called], detail=detail
        )

    def _offer_answers(self) -> None:
        classes = self._reading.classes
        earlier = self.sitting.answers.given.get(self._reading.cases[self.at].code)
        if len(classes) == 2:
            answers = [Answer(1, level) for level in reversed(CONFIDENCES)]
            answers += [Answer(0, level) for level in CONFIDENCES]
        else:
            answers = [] if self._called is None else [Answer(self._called, x) for x in CONFIDENCES]
        offers = [
            (f"{tr(CONFIDENCES[x.confidence])}\n{classes[x.called]}", partial(self._answer, x))
            for x in answers
        ] or [(f"\n{name}", partial(self._call, at)) for at, name in enumerate(classes)]
        self._offer([(f"{at}  {text}", slot) for at, (text, slot) in enumerate(offers, 1)])
        for at, choice in enumerate(self.choices):
            choice.setEnabled(bool(self._pictures))  # No case is judged unseen.
            choice.setCheckable(True)
            choice.setChecked(
                bool(earlier and (answers[at] == earlier if answers else at == earlier.called))
            )

    def _offer(self, offers: list[tuple[str, Callable[[], object]]]) -> None:
        clear_layout(self._choices_row)
        self.choices = [_quiet(text, slot) for text, slot in offers]
        for choice, (text, _) in zip(self.choices, offers, strict=True):
            choice.setMinimumSize(40, 2 * self.fontMetrics().height() + 14)
            choice.setToolTip(tooltip(text))
            self._choices_row.addWidget(choice, 1)

    def _call(self, called: int) -> None:
        self._called = called
        self.back.setEnabled(True)
        self._offer_answers()

    def _answer(self, answer: Answer) -> None:
        try:
            self.sitting.answer(self._reading.cases[self.at].code, answer)
        except MedviewerError as error:
            self._offer_answers()
            self._fail(error)
            return
        self.at += 1
        self._show_case()

    def _go_back(self) -> None:
        self.at -= self._called is None
        self._show_case()

    def _show_end(self, finished: bool) -> None:
        self.advice.show()
        if not finished:
            self.advice.setText(
                tr("Every case has an answer. Once you finish, none can be changed.")
            )
            self._offer(
                [(tr("Finish the round"), partial(self._hand_in, self.sitting.beside_package))]
            )
            self.choices[0].setProperty("primary", True)
            return
        self.advice.setText(tr("This round is finished."))
        self._offer([(tr("Save the answers as…"), self._hand_in_elsewhere)])
        if self.sitting.is_handed_in:
            self._say_where(self.sitting.beside_package)

    def _hand_in(self, target: Path) -> None:
        try:
            self.sitting.hand_in(target)
        except (MedviewerError, OSError) as error:
            self._show_case()
            self._fail(error)
            return
        self._show_case()
        self._say_where(target)

    def _hand_in_elsewhere(self) -> None:
        start, kinds = str(self.sitting.beside_package), f"*{ANSWERS_SUFFIX}"
        if name := QFileDialog.getSaveFileName(self, tr("Your answers"), start, kinds)[0]:
            self._hand_in(Path(name.removesuffix(ANSWERS_SUFFIX) + ANSWERS_SUFFIX))

    def _say_where(self, path: Path) -> None:
        text = tr("This round is finished. Give this file to the organiser:")
        self.advice.setText(f"{text}\n{path}")

    def _fail(self, error: Exception) -> None:
        self.error.setText(str(error))
        self.error.show()


def _quiet(text: str, slot: Callable[[], object]) -> QPushButton:
    """It leaves the keys to the room."""
    widget = button(text, slot)
    widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    widget.setAutoDefault(False)
    return widget
