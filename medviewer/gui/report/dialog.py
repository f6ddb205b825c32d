"""An exam's report beside its pages: to edit, sign, add to, save, print or copy."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QKeySequence, QShortcut
from PySide6.QtWidgets import QDialog, QHBoxLayout, QLineEdit, QScrollArea, QVBoxLayout, QWidget
from shiboken6 import isValid

from medviewer.analyses.signing import is_same, outdated_parts, sign, with_edits
from medviewer.base.errors import MedviewerError, writing
from medviewer.base.guard import Guard
from medviewer.base.progress import Cancel, Progress
from medviewer.base.text import tr
from medviewer.batch.analyze.reports import reports_file, signed_file
from medviewer.gui.look.widgets import button, choose, label
from medviewer.gui.pacs.send_row import SendRow
from medviewer.gui.report.editor import Editor
from medviewer.gui.report.hospital import HospitalDialog
from medviewer.gui.report.keeper import Keeper
from medviewer.gui.report.material import Material, Opened, open_material
from medviewer.gui.report.pages import Preview, ask_to_print
from medviewer.gui.report.signatures import Signatures
from medviewer.gui.saving.save_dialog import ask_save_path, when_allowed
from medviewer.gui.shell.chart import Chart
from medviewer.gui.shell.jobs.progress import ProgressRow
from medviewer.gui.shell.reader import Reader
from medviewer.gui.shell.shell import Shell
from medviewer.library.signed import SignedMeanwhileError, is_real_name
from medviewer.reports.content import Letterhead, Report
from medviewer.reports.layout import Page, lay_out
from medviewer.reports.letterhead import write_letterhead
from medviewer.reports.outputs import report_guard
from medviewer.reports.text import report_text


class ReportDialog(QDialog):
    def __init__(self, shell: Shell, reader: Reader, material: Material) -> None:
        super().__init__(shell.window)
        self._shell, self._reader, self._material = shell, reader, material
        self.setWindowTitle(tr("Report"))
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(min(shell.window.width() - 30, 1240), min(shell.window.height() - 40, 1000))
        chart = shell.findChild(Chart)
        assert chart
        self._progressed = chart.progressed
        self.opened: Opened | None = None
        self._keeper: Keeper | None = None
        self._afresh = self._is_signing = False
        self.editor, self.signatures, self.preview = Editor(), Signatures(), Preview()
        self.sending = SendRow(shell)
        self._texts, self.message = _scrolling(self.editor), label(role="warning")
        self.doctor = QLineEdit(reader.name, placeholderText=tr("Your name"))
        self.sign_button = button(tr("Sign"), self._sign, primary=True)
        self.save_button = button(tr("Save PDF…"), self._ask_path)
        self.print_button = button(tr("Print…"), self._print)
        self.copy_button = button(tr("Copy as text"), self._copy)
        self.hospital_button = button(tr("Hospital…"), self._ask_hospital)
        self._progress = ProgressRow(shell.workers, "analysis")
        self._progress.running_changed.connect(self._enable)
        self.editor.edited.connect(self._on_edit)
        self.editor.picked.connect(self._rebuild)
        self.signatures.chosen.connect(self._show_pages)
        self.signatures.afresh.clicked.connect(self._start_afresh)
        self.doctor.textChanged.connect(self._show_pages)
        self.doctor.editingFinished.connect(self._remember_name)
        for keys in ("Ctrl+Return", "Ctrl+Enter"):
            QShortcut(QKeySequence(keys), self, self.sign_button.click)
        QShortcut(QKeySequence("Ctrl+S"), self, self.save_button.click)
        shell.closing.connect(self._flush)
        self._arrange()
        self._load()

    def report(self) -> Report | None:
        """What signing would freeze."""
        if not (self.opened and self.editor.drafted):
            return None
        edited = with_edits(self.editor.drafted, self.editor.draft)
        return replace(edited, author=self.doctor.text().strip(), letterhead=self.opened.letterhead)

    def save(self, path: Path) -> None:
        report, signed, opened, guard = (
            self.report(),
            self.signatures.current,
            self.opened,
            self._guard(),
        )
        if not (report and opened):
            return

        def work(progress: Progress, cancel: Cancel) -> None:
            source = opened.files[0]
            content = signed_file(path, signed, source) if signed else reports_file(path, [report])
            with writing(path):
                guard.write(path, content)

        saved = tr("Saved as {path}").format(path=path)
        self._shell.workers.start(work, lambda _: self._tell(saved, "hint"), self._tell)

    def done(self, code: int) -> None:
        self._flush()
        if not self._is_signing:
            self._progress.drop()
            super().done(code)

    def _arrange(self) -> None:
        side = QVBoxLayout()
        side.addWidget(self.signatures)
        side.addWidget(self.sending)
        side.addWidget(self._texts, 1)
        side.addWidget(self._progress)
        side.addWidget(self.message)
        both = QHBoxLayout()
        both.addLayout(side, 4)
        both.addWidget(pages := _scrolling(self.preview), 5)
        pages.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        row = QHBoxLayout()
        row.addWidget(label(tr("Doctor"), wrap=False))
        row.addWidget(self.doctor, 1)
        outputs = (self.save_button, self.print_button, self.copy_button, self.hospital_button)
        for each in (self.sign_button, *outputs, button(tr("Close"), self.reject)):
            each.setAutoDefault(False)
            row.addWidget(each)
        row.insertStretch(3, 1)
        layout = QVBoxLayout(self)
        layout.addLayout(both, 1)
        layout.addLayout(row)

    def _load(self, own_words: str = "", news: str = "") -> None:
        self._flush()
        self.opened = None

        def take(opened: Opened) -> None:
            self._take(opened)
            if own_words:
                self.editor.parts["conclusion"].text.setPlainText(own_words)
            self.message.setText(news or opened.drafted.hint)

        work = partial(open_material, self._material, self._material.builder(), afresh=self._afresh)
        self._progress.run(work, take, self._tell, self.reject)

    def _take(self, opened: Opened) -> None:
        self.opened, self._keeper = opened, Keeper(self._shell.workers, opened)
        self._keeper.failed.connect(self._shell.workers.failed)
        self._keeper.failed.connect(self._tell)
        self._keeper.stored.connect(self._progressed)
        self.signatures.present(opened.signed, self._material.task)
        self.sending.present(opened.signed, opened.files)
        self.sign_button.setText(tr("Sign the addendum") if opened.signed else tr("Sign"))
        self.editor.draft = opened.draft
        self._redraft(opened.drafted)
        self.editor.parts["conclusion" if opened.signed else "impression"].text.setFocus()

    def _redraft(self, drafted: Report) -> None:
        self.editor.present(drafted, self.editor.draft)
        self.message.setText(drafted.hint)
        self._show_pages()

    def _rebuild(self) -> None:
        work = partial(self._material.builder(), self.editor.draft.picks)
        self._progress.run(work, self._redraft, self._tell, self.reject)

    def _start_afresh(self) -> None:
        self._afresh = True
        self._load()

    def _on_edit(self) -> None:
        if self._keeper:
            self._keeper.keep(self.editor.draft, self.doctor.text().strip())
        self._show_pages()

    def _flush(self) -> None:
        if self._keeper:
            self._keeper.flush()

    def _remember_name(self) -> None:
        if (name := self.doctor.text().strip()) != self._reader.name and is_real_name(name):
            self._reader.rename(name)

    def _signed_pages(self) -> Sequence[Page]:
        opened, signed = self.opened, self.signatures.current
        return opened.pages[opened.signed.index(signed)] if opened and signed else ()

    def _show_pages(self) -> None:
        report = self.report()
        is_written = report and (report.conclusion.strip() or not self.signatures.current)
        unsigned = lay_out(report) if report and is_written else ()
        self.preview.show_pages([*unsigned, *self._signed_pages()])
        self._enable()

    def _enable(self) -> None:
        signed, is_ready = self.signatures.current, bool(self.opened) and not self._progress.running
        for each in (self.save_button, self.print_button, self.copy_button):
            each.setEnabled(is_ready and not (signed and signed.fault))
        for each in (self.sign_button, self.hospital_button):
            each.setEnabled(is_ready)
        self.editor.setEnabled(bool(self.opened) and not self._is_signing)

    def _sign(self) -> None:
        report, opened, shown = self.report(), self.opened, self.editor.drafted
        if not (report and opened and shown) or self._objects(report, shown):
            return
        question = tr("Sign as {name}? It can never be changed, only added to.")
        if not choose(self, tr("Sign"), question.format(name=report.author), tr("Sign")):
            return
        self._remember_name()
        self._flush()
        material, build, picks = self._material, self._material.builder(), self.editor.draft.picks

        def work(progress: Progress, cancel: Cancel) -> Report | None:
            """The newer draft, if the exam is no longer as it was shown."""
            if not opened.signed and not is_same(fresh := build(picks, progress, cancel), shown):
                return fresh
            task = opened.signed[0].task if opened.signed else material.task
            files = list(dict.fromkeys((*opened.files, *report.files)))
            sign(report, task, files, material.locate, opened.signed)
            return None

        self._is_signing = True
        self._progress.run(
            work, self._on_signed, self._on_refusal, partial(self._on_refusal, None), writes=True
        )

    def _objects(self, report: Report, drafted: Report) -> bool:
        widget: QWidget
        if late := outdated_parts(drafted, self.editor.draft):
            text = tr("A text is out of date. Use the new draft, or keep yours, before you sign.")
            widget = self.editor.parts[late[0]].keep
        elif not (report.conclusion.strip() or report.impression.strip()):
            text = tr("Write an impression or a conclusion before you sign.")
            part = "conclusion" if report.conclusion_title else "impression"
            widget = self.editor.parts[part].text
        elif not is_real_name(report.author):
            text, widget = tr("Type your own name to sign."), self.doctor
        else:
            return False
        self.message.setText(text)
        widget.setFocus()
        self._texts.ensureWidgetVisible(widget)
        return True

    def _on_signed(self, fresh: Report | None) -> None:
        self._is_signing = False
        if fresh:
            self._redraft(fresh)
            self.message.setText(
                tr("Not signed: the exam has just changed. Read the report again.")
            )
        else:
            self._progressed.emit()
            self._load()

    def _on_refusal(self, error: MedviewerError | None) -> None:
        """Where a colleague was first, the doctor's words go into an addendum."""
        self._is_signing = False
        self._enable()
        self.message.setText(str(error or ""))
        if isinstance(error, SignedMeanwhileError):
            self._load(
                "\n".join(edit.text for edit in self.editor.draft.edits.values()), str(error)
            )

    def _tell(self, news: object, level: str = "error") -> None:
        # The dialog may be closed by now, and the writing goes on regardless.
        if isValid(self):
            self.message.setText(str(news))
        else:
            self._shell.notify(str(news), level)

    def _guard(self) -> Guard:
        return report_guard(signed=signed.pdf if (signed := self.signatures.current) else b"")

    def _ask_path(self) -> None:
        suggested = self._material.suggested
        suggested = suggested.with_stem(suggested.stem + self.signatures.file_suffix())
        if path := ask_save_path(self, tr("Save PDF"), suggested, {".pdf": "PDF", ".dcm": "DICOM"}):
            when_allowed(
                self._shell, self, self._guard(), [path], partial(self.save, path), self._tell
            )

    def _print(self) -> None:
        if not ask_to_print(self, self._signed_pages() or self.preview.pages):
            self.message.setText(tr("The printer did not take the report."))

    def _copy(self) -> None:
        if report := self.report():
            QGuiApplication.clipboard().setText(self.signatures.text() or report_text(report))
            self.message.setText(tr("The report's text is on the clipboard."))

    def _ask_hospital(self) -> None:
        assert self.opened
        dialog = HospitalDialog(self, self._shell.workers, self.opened.letterhead)
        dialog.accepted.connect(lambda: self._set_letterhead(dialog.letterhead()))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _set_letterhead(self, letterhead: Letterhead) -> None:
        self.opened = self.opened and replace(self.opened, letterhead=letterhead)
        self._shell.workers.start(lambda *_: write_letterhead(letterhead), None, self._tell)
        self._show_pages()


def _scrolling(widget: QWidget) -> QScrollArea:
    area = QScrollArea(widgetResizable=True)
    area.setFrameShape(QScrollArea.Shape.NoFrame)
    area.setWidget(widget)
    return area
