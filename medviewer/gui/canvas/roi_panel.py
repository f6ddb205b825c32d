"""The list of this frame's shapes, with their sizes and who made them."""

from PySide6.QtCore import QItemSelectionModel, QPoint, QSignalBlocker, Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import (
    QComboBox,
    QHBoxLayout,
    QHeaderView,
    QTreeWidget,
    QTreeWidgetItem,
    QVBoxLayout,
    QWidget,
)

from medviewer.base.text import tr
from medviewer.core.roi import ReviewState, Roi
from medviewer.gui.canvas import paint
from medviewer.gui.canvas.canvas import Canvas
from medviewer.gui.canvas.commands import Commands
from medviewer.gui.canvas.labels.panels import numbered, swatch
from medviewer.gui.canvas.shapes import title
from medviewer.gui.canvas.sizes import size_texts
from medviewer.gui.look.widgets import button, label, tooltip
from medviewer.gui.saving.document import Document
from medviewer.gui.shell.jobs.workers import Workers

_ROOM_FOR_AREAS_PX = 300


def provenance(roi: Roi) -> str:
    """Who or what made the shape, in a few lines."""
    lines = []
    if roi.model:
        made = (
            tr("Proposed by {model}")
            if roi.state is ReviewState.PROPOSED
            else tr("Made with {model}")
        )
        lines.append(made.format(model=roi.model))
    if roi.author:
        lines.append(tr("By {author}").format(author=roi.author))
    lines.append(tr("Revision {number}").format(number=roi.revision))
    lines.append(tr("ID {id}").format(id=roi.id))
    return "\n".join(lines)


class RoiPanel(QWidget):
    def __init__(self, canvas: Canvas, commands: Commands, workers: Workers) -> None:
        super().__init__()
        self._canvas, self._workers = canvas, workers
        self._rois: tuple[Roi, ...] = ()
        self._document: Document | None = None
        self._measured: object = None
        self.next_label = QComboBox()
        self.next_label.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.next_label.setSizeAdjustPolicy(
            QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        )
        self.tree = QTreeWidget()
        self.tree.setHeaderLabels([tr("Label"), tr("Long × short"), tr("Area")])
        self.tree.setRootIsDecorated(False)
        self.tree.setUniformRowHeights(True)
        self.tree.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tree.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        self.tree.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header = self.tree.header()
        header.setStretchLastSection(False)
        header.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        self.proposals = QWidget()
        self._proposal_count = label(wrap=False)
        self.accept = button(tr("Accept"), commands.accept)
        self.dismiss = button(tr("Dismiss"), commands.dismiss)
        self._lay_out()

        self.next_label.activated.connect(
            lambda index: canvas.labels.choose(self.next_label.itemData(index))
        )
        self.tree.itemSelectionChanged.connect(self._select_in_document)
        self.tree.itemChanged.connect(self._hide_unticked)
        self.tree.itemDoubleClicked.connect(lambda: canvas.edit_requested.emit())
        self.tree.itemPressed.connect(lambda: canvas.setFocus())
        self.tree.customContextMenuRequested.connect(self._show_menu)
        # Once for a burst of changes, and after the image is painted.
        self._refresh_soon = QTimer(self, singleShot=True, interval=0)
        self._refresh_soon.timeout.connect(self._refresh)
        canvas.shown.connect(self._refresh_soon.start)
        canvas.selection_changed.connect(self._show_selection)
        canvas.shapes.visibility_changed.connect(self._refresh)
        canvas.labels.changed.connect(self._show_labels)
        self._show_labels()

    def _lay_out(self) -> None:
        top = QHBoxLayout()
        top.addWidget(label(tr("Next shape"), "muted", wrap=False))
        top.addWidget(self.next_label, 1)
        bottom = QHBoxLayout(self.proposals)
        bottom.setContentsMargins(0, 0, 0, 0)
        bottom.addWidget(self._proposal_count, 1)
        for widget in (self.accept, self.dismiss):
            widget.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            bottom.addWidget(widget)
        column = QVBoxLayout(self)
        column.setContentsMargins(6, 6, 6, 6)
        column.addLayout(top)
        column.addWidget(self.tree, 1)
        column.addWidget(self.proposals)

    def _rows(self) -> list[tuple[Roi, QTreeWidgetItem]]:
        root = self.tree.invisibleRootItem()
        return [(roi, item) for row, roi in enumerate(self._rois) if (item := root.child(row))]

    def _show_labels(self) -> None:
        book = self._canvas.labels
        self.next_label.clear()
        for index, name in enumerate(dict.fromkeys((*book.labels, book.current))):
            icon = swatch(book.colour(name).rgb())
            self.next_label.addItem(
                icon, numbered(index, name) if name in book.labels else name, name
            )
        self.next_label.setCurrentIndex(self.next_label.findData(book.current))
        self._refresh()

    def _refresh(self) -> None:
        canvas = self._canvas
        rois = canvas.document.on_frame(canvas.frame_index)
        same_rows = [roi.id for roi in rois] == [roi.id for roi in self._rois]
        with QSignalBlocker(self.tree):
            if not same_rows or canvas.document is not self._document:
                self.tree.clear()
                self.tree.addTopLevelItems([QTreeWidgetItem() for _ in rois])
            self._rois, self._document = rois, canvas.document
            for roi, item in self._rows():
                self._fill(item, canvas.labels.displayed(roi))
        count = len(canvas.document.proposals(canvas.frame_index))
        self._proposal_count.setText(tr("Proposed: {count}").format(count=count))
        self.proposals.setVisible(count > 0)
        self._show_selection()
        self._measure()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.tree.setColumnHidden(2, self.width() < _ROOM_FOR_AREAS_PX)

    def _fill(self, item: QTreeWidgetItem, roi: Roi) -> None:
        proposed = roi.state is ReviewState.PROPOSED
        colour = self._canvas.labels.colour(roi.label)
        hidden = roi.id in self._canvas.shapes.hidden
        item.setText(0, title(roi))
        item.setIcon(0, swatch((paint.PROPOSAL if proposed else colour).rgb()))
        item.setCheckState(0, Qt.CheckState.Unchecked if hidden else Qt.CheckState.Checked)
        flags = ", ".join(name for name, value in roi.flags.items() if value)
        who = "" if self._canvas.blind else provenance(roi)
        item.setToolTip(
            0, tooltip("\n".join(filter(None, (title(roi), flags, roi.description, who))))
        )

    def _measure(self) -> None:
        """On a worker: the first measurement loads OpenCV, and a long contour takes a while."""
        rois, calibration = self._rois, self._canvas.calibration
        aspect = self._canvas.view.pixel_aspect
        wanted = self._document, rois, calibration
        if wanted != self._measured:
            self._measured = wanted
            self._workers.cancel("sizes")
            if rois:
                self._workers.start(
                    lambda *_: [size_texts(roi, calibration, rois, aspect) for roi in rois],
                    self._show_sizes,
                    lane="sizes",
                    key="sizes",
                )

    def _show_sizes(self, sizes: list[tuple[str, str]]) -> None:
        with QSignalBlocker(self.tree):
            for (_, item), (axes, area) in zip(self._rows(), sizes, strict=True):
                item.setText(1, axes)
                item.setText(2, area)
                item.setToolTip(1, tooltip(area))

    def _show_selection(self) -> None:
        selection = self._canvas.document.selection
        with QSignalBlocker(self.tree):
            for roi, item in self._rows():
                item.setSelected(roi.id in selection)
                if selection[-1:] == (roi.id,):
                    self.tree.setCurrentItem(item, 0, QItemSelectionModel.SelectionFlag.NoUpdate)

    def _select_in_document(self) -> None:
        self._canvas.document.select([roi.id for roi, item in self._rows() if item.isSelected()])

    def _hide_unticked(self) -> None:
        listed = {roi.id for roi in self._rois}
        unticked = {
            roi.id for roi, item in self._rows() if item.checkState(0) != Qt.CheckState.Checked
        }
        self._canvas.shapes.set_hidden((self._canvas.shapes.hidden - listed) | unticked)

    def _show_menu(self, position: QPoint) -> None:
        self._canvas.menu_requested.emit(self.tree.viewport().mapToGlobal(position))
