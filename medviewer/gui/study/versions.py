"""Two versions of a frame side by side, for the history and for conflicts."""

from dataclasses import dataclass, replace
from pathlib import Path

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QImage, QPainter, QPaintEvent
from PySide6.QtWidgets import QHBoxLayout, QSizePolicy, QVBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.core.roi import Annotation
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.scale import effective_scale
from medviewer.gui.look import theme
from medviewer.gui.look.widgets import label
from medviewer.gui.study.overlays import EARLIER_COLOUR
from medviewer.gui.study.panel import standing_text
from medviewer.gui.study.pictures import Look, picture
from medviewer.library.states import standing
from medviewer.library.store.revisions import Revision, local_time
from medviewer.library.vocabulary import mentions_diagnosis
from medviewer.study.overlap import overlap

SIDE = QSize(400, 320)


@dataclass(frozen=True)
class Comparison:
    pictures: list[QImage]
    captions: list[str]
    difference: str


def who_and_when(revision: Revision) -> str:
    return " · ".join(filter(None, [local_time(revision.time), revision.author]))


def compare(path: Path, frame: int, look: Look, *versions: Annotation) -> Comparison:
    """Each picture has its own contour solid and the other's dashed. For a worker."""
    image = open_image(path)
    sides = [[roi for roi in one.rois if roi.frame == frame] for one in versions]
    colours = (theme.ACCENT, EARLIER_COLOUR)
    pictures = [
        picture(image, frame, look, sides[at], colours[at], sides[1 - at], colours[1 - at])
        for at in (0, 1)
    ]
    captions = []
    for one, rois in zip(versions, sides, strict=True):
        found, labels = standing(one, frame), ", ".join(roi.label for roi in rois)
        if look.blind:
            labels, comment = "", "" if mentions_diagnosis(found.comment) else found.comment
            found = replace(found, comment=comment)
        captions.append("\n".join(filter(None, [standing_text(found), labels, found.comment])))
    lesions = [one.lesions(frame) for one in versions]
    calibration = effective_scale(image, versions[0], frame=frame).calibration
    parts = [tr("Frame {number}").format(number=frame + 1)] if image.frame_count > 1 else []
    parts += [str(overlap(lesions[0], lesions[1], image, calibration))] if any(lesions) else []
    return Comparison(pictures, captions, ": ".join(parts))


class _Picture(QWidget):
    """It shrinks on a small screen."""

    def __init__(self) -> None:
        super().__init__()
        self.image = QImage()
        self.setMinimumSize(SIDE / 3)
        self.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Maximum)

    def sizeHint(self) -> QSize:
        return SIDE

    def paintEvent(self, event: QPaintEvent) -> None:
        size = self.image.size().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(QRect(0, 0, size.width(), size.height()), self.image)


class SideBySide(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.titles = [label(role="heading") for _ in range(2)]
        self.pictures = [_Picture() for _ in range(2)]
        self.captions = [label() for _ in range(2)]
        self.columns = [QVBoxLayout() for _ in range(2)]
        self.difference = label(role="heading")
        row = QHBoxLayout()
        for at, column in enumerate(self.columns):
            self.captions[at].setAlignment(Qt.AlignmentFlag.AlignTop)
            self.titles[at].setStyleSheet(f"color: {(theme.ACCENT, EARLIER_COLOUR)[at]}")
            for widget in (self.titles[at], self.pictures[at], self.captions[at]):
                column.addWidget(widget)
            row.addLayout(column)
        row.addStretch()
        outer = QVBoxLayout(self)
        outer.addLayout(row)
        outer.addWidget(self.difference)
        outer.addStretch()

    def show_comparison(self, titles: list[str], comparison: Comparison) -> None:
        for at, title in enumerate(titles):
            self.titles[at].setText(title)
            self.captions[at].setText(comparison.captions[at])
            self.pictures[at].setVisible(bool(comparison.pictures))
            if comparison.pictures:
                self.pictures[at].image = comparison.pictures[at]
                self.pictures[at].update()
        self.difference.setText(comparison.difference)
