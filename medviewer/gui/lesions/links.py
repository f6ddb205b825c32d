"""The buttons that make two views one lesion, and that tie it to the earlier exam's."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QMenu, QPushButton, QSizePolicy, QWidget

from medviewer.analyses.answers import Answer
from medviewer.analyses.description import Earlier
from medviewer.analyses.earlier import likeliest
from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import iso_date, tr
from medviewer.batch.analyze.frames import linkable
from medviewer.core.patient import Lesion, View
from medviewer.core.size import size_text
from medviewer.gui.lesions.model import Lesions
from medviewer.gui.lesions.rows import lesion_title, view_name
from medviewer.gui.look.widgets import button, label, tooltip
from medviewer.gui.shell.folder import Folder
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.library.exams import neighbours
from medviewer.library.lesions import can_join

_MOST_OFFERED = 20
_JOB = "views to link"
_Offer = tuple[str, Callable[[], object]]


class Links(QWidget):
    """Each row has the likely choice on a button, and every other in a menu."""

    def __init__(self, shell: Shell, folder: Folder, reader: Reader, lesions: Lesions) -> None:
        super().__init__()
        self._shell, self._folder, self._reader, self._lesions = shell, folder, reader, lesions
        self._likely: Lesion | None = None
        self._likely_earlier: Earlier | None = None
        self._for: object = None
        self.is_brief = False
        """Whether a lesion that is tied already goes without the line on its earlier self."""
        self.menu = QMenu(self)
        self.join_button = button("", lambda: self._join(self._likely) if self._likely else None)
        self.link_button = button(tr("Link…"), self._offer_views)
        self.unlink_button = button(tr("Unlink"), self._unlink)
        self.earlier, self.candidate = label(), label(role="muted")
        self.tie_button = button("", self._tie_or_untie)
        self.others_button = button(tr("Other…"), self._offer_earlier)
        self.link_button.setToolTip(tooltip(tr("Link this view to another of the same lesion.")))
        self.unlink_button.setToolTip(tooltip(tr("Make this view a lesion of its own.")))
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(4)
        grid.setColumnStretch(0, 1)
        grid.addWidget(self.join_button, 0, 0)
        grid.addWidget(self.link_button, 0, 1)
        grid.addWidget(self.unlink_button, 0, 2)
        grid.addWidget(self.earlier, 1, 0)
        grid.addWidget(self.tie_button, 1, 1)
        grid.addWidget(self.others_button, 1, 2)
        grid.addWidget(self.candidate, 2, 0, 1, 3)
        self.join_button.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        for each in self.findChildren(QPushButton):
            each.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            each.setStyleSheet("padding: 4px 7px")

    def refresh(self) -> None:
        view, answer = self._lesions.view, self._lesions.selected
        if (now := view and (view.file, view.roi.id, view.roi.lesion_key)) != self._for:
            self._for = now  # An offer that was made for another lesion is withdrawn.
            self._shell.workers.cancel(_JOB)
            self.menu.close()
        self.setVisible(bool(answer and answer.task.lesion_label))
        if answer:
            self._show_joining(answer)
            self._show_tie(answer)

    def _show_joining(self, answer: Answer) -> None:
        lone = len(answer.lesion.views) == 1
        likely = next((a for a in self._joinable(answer) if lone and _may_be(answer, a)), None)
        self._likely = likely.lesion if likely else None
        text = tr("Same as {lesion}").format(lesion=self._title(likely)) if likely else ""
        self.join_button.setText(text.replace("&", "&&"))
        self.join_button.setVisible(likely is not None)
        self.unlink_button.setEnabled(not lone)

    def _show_tie(self, answer: Answer) -> None:
        past, free = self._lesions.past, self._free(answer)
        lost = past.is_lost(answer.lesion)
        latest = [each for each in free if each.date == past.candidates[0].date]
        tied = bool(answer.earlier or lost)
        likely = None if tied else likeliest(answer.task, answer.lesion, latest)
        self._likely_earlier = likely
        shown = answer.earlier[0] if answer.earlier else likely
        text = tr("Its earlier exam was not found") if lost else tr("Not tied to an earlier exam")
        if shown:
            text = tr("Tied to {date}") if tied else tr("The same on {date}?")
            text = text.format(date=iso_date(shown.date))
            self.candidate.setText(tr("Then: {lesion}").format(lesion=_earlier_text(answer, shown)))
        self.candidate.setVisible(shown is not None and not (tied and self.is_brief))
        self.earlier.setText(text)
        self.earlier.setVisible(tied or bool(free))
        self.tie_button.setText(tr("Untie") if tied else tr("Tie"))
        self.tie_button.setVisible(tied or likely is not None)
        self.others_button.setVisible(bool(free))

    def _joinable(self, answer: Answer) -> list[Answer]:
        """The exam's other lesions: first those on the nearest image, and the one before first."""
        exam, own = self._lesions.exam, self._lesions.view or answer.lesion.views[0]
        order = {file: at for at, file in enumerate(exam.files if exam else ())}

        def distance(other: Answer) -> tuple[float, int]:
            return min(
                (
                    abs(order.get(v.file, 0) - order.get(own.file, 0) + 0.25),
                    abs(v.frame - own.frame),
                )
                for v in other.lesion.views
            )

        others = (a for a in self._lesions.all if a is not answer and a.lesion.reviewed)
        return sorted((a for a in others if can_join(answer.lesion, a.lesion)), key=distance)

    def _free(self, answer: Answer) -> list[Earlier]:
        """No two of today's lesions are one earlier one."""
        taken = {
            view.roi.id
            for other in self._lesions.all
            if other is not answer
            for earlier in other.earlier
            for view in earlier.lesion.views
        }
        candidates = self._lesions.past.candidates
        return [each for each in candidates if each.lesion.views[0].roi.id not in taken]

    def _join(self, other: Lesion) -> None:
        """Joining accepts a proposal, and so takes only the one that is on screen."""
        if (answer := self._lesions.selected) and (view := self._lesions.view):
            own = answer.lesion if answer.lesion.reviewed else Lesion((view,))
            self._lesions.edits.join(own, other)

    def _unlink(self) -> None:
        if view := self._lesions.view:
            self._lesions.edits.split(view)

    def _tie(self, earlier: Earlier) -> None:
        if view := self._lesions.view:
            self._lesions.edits.tie(view, earlier)

    def _tie_or_untie(self) -> None:
        if self._likely_earlier:
            self._tie(self._likely_earlier)
        elif answer := self._lesions.selected:
            self._lesions.edits.untie(answer.lesion)

    def _offer_earlier(self) -> None:
        if answer := self._lesions.selected:
            offers = [
                (f"{iso_date(each.date)} · {_earlier_text(answer, each)}", partial(self._tie, each))
                for each in self._free(answer)
            ]
            self._pop_up(offers, self.others_button)

    def _offer_views(self) -> None:
        """Also the lesions on neighbouring images, where the files do not say whose they are."""
        answer, own, exam = self._lesions.selected, self._lesions.view, self._lesions.exam
        if not (answer and own and exam):
            return
        inside = [(f"{self._title(a)} · ", a.lesion) for a in self._joinable(answer)]
        near = neighbours(self._folder.files.all_paths, own.file) if exam.patient.guessed else []
        reading, subject = self._lesions.frames.reading(), own.request.image.subject

        def work(progress: Progress, cancel: Cancel) -> list[View]:
            views = []
            for file in (file for file in near if file not in exam.files):
                stop_if(cancel)
                views += [view for one in reading.sightings(file) for view in one.views]
            mine = (view for view in views if linkable(view.request.image.subject, subject))
            return [view for view in mine if view.roi.is_lesion]

        def show(views: list[View]) -> None:
            lesions = [*inside, *(("", Lesion((view,))) for view in views)][:_MOST_OFFERED]
            offers = [(t + self._seen_on(one), partial(self._join, one)) for t, one in lesions]
            self._pop_up(offers, self.link_button)

        self._shell.workers.start(work, show, lane="past", key=_JOB)

    def _pop_up(self, offers: Sequence[_Offer], under: QWidget) -> None:
        self.menu.clear()
        for text, act in offers:
            self.menu.addAction(text.replace("&", "&&")).triggered.connect(lambda _=0, f=act: f())
        if not offers:
            hint = tr("First draw or accept the lesion on its other view")
            self.menu.addAction(hint).setEnabled(False)
        self.menu.popup(under.mapToGlobal(under.rect().bottomLeft()))

    def _seen_on(self, lesion: Lesion) -> str:
        view = lesion.measured_views[0]
        size = size_text(view.size) if view.size.axes_mm else ""
        return " · ".join(filter(None, (view_name(view, self._reader), size)))

    def _title(self, answer: Answer) -> str:
        return lesion_title(answer, self._lesions.all, self._reader)


def _may_be(answer: Answer, other: Answer) -> bool:
    """Not one in another place, nor one that has this plane, or two images, already."""
    places = {answer.description.place, other.description.place} - {""}
    planes = {view.plane for view in other.lesion.views} - {None}
    files = {view.file for view in other.lesion.views}
    full = max(len(planes), len(files)) > 1 or answer.lesion.views[0].plane in planes
    return len(places) < 2 and (answer.task.solitary or not full)


def _earlier_text(answer: Answer, earlier: Earlier) -> str:
    said = answer.task.describe(earlier.lesion)
    return " · ".join(filter(None, (said.place, said.size)))
