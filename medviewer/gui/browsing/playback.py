"""Playing a clip, and choosing its frame."""

import time
from collections.abc import Set
from functools import partial

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QAction, QColor, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QHBoxLayout, QSlider, QStyle, QToolButton, QVBoxLayout, QWidget

from medviewer.base.text import tr
from medviewer.gui.browsing.browser import Browser
from medviewer.gui.look import theme
from medviewer.gui.look.icons import icon
from medviewer.gui.look.widgets import ElidedLabel
from medviewer.gui.shell.shell import Shell
from medviewer.gui.shell.viewport import Viewport

_USUAL_FRAME_TIME_MS = 1000 / 15
_ROOM_FOR_ONE_LINE_PX = 560


def install(shell: Shell, viewport: Viewport, browser: Browser) -> None:
    shell.layout.stage_column.addWidget(PlaybackBar(shell, viewport, browser))


class PlaybackBar(QWidget):
    def __init__(self, shell: Shell, viewport: Viewport, browser: Browser) -> None:
        super().__init__(shell.layout)
        self._viewport, self._browser = viewport, browser
        self._origin = 0.0, 0
        """When playing began, and at which frame."""
        self._clock = QTimer(self, singleShot=True, timerType=Qt.TimerType.PreciseTimer)
        self._clock.timeout.connect(self._tick)
        add = partial(shell.actions.add, menu="go", section="frames")
        self._actions = [
            add(
                "previous_frame",
                tr("Previous frame"),
                lambda: self._step(-1),
                keys=",",
                icon="previous",
            ),
            add("play", tr("Play or pause"), self._toggle, keys="Space", icon="play"),
            add("next_frame", tr("Next frame"), lambda: self._step(1), keys=".", icon="next"),
        ]
        self.slider = _FrameSlider(Qt.Orientation.Horizontal)
        self.slider.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.slider.setAccessibleName(tr("Frame"))
        self.slider.valueChanged.connect(self._seek)
        self.counter = ElidedLabel(width_px=150)
        self.counter.alignment = Qt.AlignmentFlag.AlignRight
        self._lines, self._row = QVBoxLayout(self), (row := QHBoxLayout())
        self._lines.addLayout(row)
        self._lines.setContentsMargins(6, 2, 10, 2)
        self._lines.setSpacing(0)
        row.setSpacing(2)
        for action in self._actions:
            self.add_button(action)
        row.addWidget(self.slider, 1)
        row.addWidget(self.counter)
        row.addSpacing(8)
        viewport.image_changed.connect(self._on_image)
        viewport.frame_changed.connect(self._on_frame)
        viewport.document_changed.connect(self._on_edit)
        viewport.frames_counted.connect(self._on_image)
        viewport.frames_counted.connect(self._on_frame)
        browser.counting.connect(self._on_counting)
        for signal in (
            viewport.analyze_requested,
            shell.layout.page_changed,
            shell.closing,
        ):
            signal.connect(self.pause)
        viewport.canvas.view.viewport().installEventFilter(self)
        self._on_image()
        self._on_frame()

    @property
    def playing(self) -> bool:
        return self._clock.isActive()

    def add_button(self, action: QAction) -> QToolButton:
        """At the right end."""
        button = QToolButton()
        button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        button.setDefaultAction(action)
        self._row.addWidget(button)
        return button

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Where the buttons would leave the slider no room, it has a line of its own."""
        is_narrow = self.width() < _ROOM_FOR_ONE_LINE_PX
        if is_narrow == (self._row.indexOf(self.slider) >= 0):
            (self._row if is_narrow else self._lines).removeWidget(self.slider)
            if is_narrow:
                self._lines.insertWidget(0, self.slider)
            else:
                self._row.insertWidget(len(self._actions), self.slider, 1)

    def pause(self) -> None:
        if self.playing:
            self._clock.stop()
            self._actions[1].setIcon(icon("play"))
            self._browser.set_frame(self._viewport.frame_index)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """A stroke belongs to the frame on which it began."""
        if event.type() == QEvent.Type.MouseButtonPress:
            self.pause()
        return False

    def _toggle(self) -> None:
        if self.playing:
            self.pause()
        else:
            self._origin = time.monotonic(), self._viewport.frame_index
            self._actions[1].setIcon(icon("pause"))
            self._tick()

    def _tick(self) -> None:
        """The clock decides the frame, so a slow computer drops frames and keeps the pace."""
        if image := self._viewport.image:
            period_ms = image.frame_time_ms or _USUAL_FRAME_TIME_MS
            passed, into_ms = divmod((time.monotonic() - self._origin[0]) * 1000, period_ms)
            self._clock.start(int(period_ms - into_ms) + 1)
            self._browser.set_frame((self._origin[1] + int(passed)) % image.frame_count)

    def _step(self, step: int) -> None:
        self._seek(self._browser.wanted_frame + step)

    def _seek(self, index: int) -> None:
        self.pause()
        self._browser.set_frame(index)

    def _on_image(self) -> None:
        image = self._viewport.image
        count = image.frame_count if image else 1
        self.pause()
        self.setVisible(count > 1)
        playable = count > 1 and not (image and image.count_frames)
        self.slider.setEnabled(playable)
        for action in self._actions:
            action.setEnabled(playable)
        with QSignalBlocker(self.slider):
            self.slider.setRange(0, count - 1)
        self._on_edit()

    def _on_edit(self) -> None:
        if document := self._viewport.document:
            self.slider.marks = {roi.frame for roi in document.rois}
            self.slider.update()

    def _on_counting(self, percent: int) -> None:
        self.counter.setText(tr("Counting frames: {percent}%").format(percent=percent))

    def _on_frame(self) -> None:
        image, index = self._viewport.image, self._viewport.frame_index
        if image is None or image.frame_count == 1:
            return
        if image.count_frames:
            self._on_counting(0)
            return
        if not self.slider.isSliderDown():
            with QSignalBlocker(self.slider):
                self.slider.setValue(self._browser.wanted_frame)
        text = f"{index + 1} / {image.frame_count}"
        if image.frame_time_ms:
            text += "  ·  " + tr("{rate:.0f} fps").format(rate=1000 / image.frame_time_ms)
        self.counter.setText(text)


class _FrameSlider(QSlider):
    """It marks the frames that have shapes, and a click goes straight to its place."""

    marks: Set[int] = frozenset()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        margin = self._margin()
        place, span = round(event.position().x()) - margin, self.width() - 2 * margin
        self.setValue(QStyle.sliderValueFromPosition(0, self.maximum(), place, span))
        super().mousePressEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        margin = self._margin()
        span = self.width() - 2 * margin
        with QPainter(self) as painter:
            for x in {margin + span * frame // max(self.maximum(), 1) for frame in self.marks}:
                painter.fillRect(x - 1, 0, 2, 4, QColor(theme.GOOD))

    def _margin(self) -> int:
        return self.style().pixelMetric(QStyle.PixelMetric.PM_SliderLength) // 2
