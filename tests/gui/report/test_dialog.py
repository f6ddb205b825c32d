"""The report dialog in the real window."""

import PIL.Image
import pytest
from pydicom import dcmread
from PySide6.QtCore import Qt, QTimer
from PySide6.QtPrintSupport import QPrinter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from medviewer.analyses.thyroid.entry import Composition
from medviewer.base.text import use_language
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.demo.patients import write_chest_patient
from medviewer.demo.scans import write_phantom
from medviewer.demo.thyroid import SUSPICIOUS, thyroid_phantom
from medviewer.gui.report.dialog import ReportDialog
from medviewer.gui.report.hospital import HospitalDialog
from medviewer.gui.report.pages import print_pages
from medviewer.library.drafts import read_draft
from medviewer.library.signed import Signed, read_signed, store_signed
from medviewer.library.store.notes import ExamNotes
from medviewer.reports.layout import Picture
from tests.formats.making import cli
from tests.gui.driving import open_path, press, settle
from tests.reports.patients import change_form, copy_patient, shapes, store, write_read_patient
from tests.reports.pdf_reading import page_texts

__all__ = ["cli"]


@pytest.fixture(scope="module")
def read_patient(tmp_path_factory):
    return write_read_patient(tmp_path_factory.mktemp("read") / "PHANTOM-THYROID")


@pytest.fixture
def exam(qtbot, window, read_patient, tmp_path):
    files = copy_patient(read_patient, tmp_path / "甲状腺")
    window.reader.rename("Li Wei")
    open_path(qtbot, window, files[0])
    return files


@pytest.fixture
def scan(qtbot, window, tmp_path):
    write_phantom(path := tmp_path / "scan.dcm", [thyroid_phantom(SUSPICIOUS, seed=1)])
    open_path(qtbot, window, path)
    return path


def open_report(qtbot, window):
    window.activateWindow()
    qtbot.waitUntil(window.isActiveWindow)
    press(window, "Ctrl+Shift+R")
    settle(qtbot, window)
    return next((d for d in window.findChildren(ReportDialog) if d.isVisible()), None)


def previewed(dialog):
    return " ".join(getattr(mark, "text", "") for page in dialog.preview.pages for mark in page)


def field(dialog, part):
    return dialog.editor.parts[part].text


def pictures(dialog):
    return sum(isinstance(mark, Picture) for page in dialog.preview.pages for mark in page)


def tick(qtbot, window, dialog, start):
    (item, *_) = dialog.editor.picks.findItems(start, Qt.MatchFlag.MatchStartsWith)
    dialog.editor.picks.setCurrentItem(item)
    QTest.keyClick(dialog.editor.picks, Qt.Key.Key_Space)
    settle(qtbot, window)


def sign(qtbot, window, dialog):
    def confirm():
        if isinstance(box := QApplication.activeModalWidget(), QMessageBox):
            box.defaultButton().click()

    timer = QTimer(interval=5)
    timer.timeout.connect(confirm)
    timer.start()
    dialog.sign_button.click()
    timer.stop()
    settle(qtbot, window)


def test_the_conclusion_is_previewed_saved_printed_and_kept(qtbot, window, scan, tmp_path):
    dialog = open_report(qtbot, window)
    assert "Phantom A" in previewed(dialog)
    field(dialog, "conclusion").setPlainText("=1+1 <b>x</b> 建议随访")
    assert "=1+1 <b>x</b> 建议随访" in previewed(dialog)

    dialog.save(tmp_path / "saved.pdf")
    settle(qtbot, window)
    printer = QPrinter()
    printer.setOutputFileName(str(tmp_path / "printed.pdf"))
    assert print_pages(printer, dialog.preview.pages)
    for name in ("saved.pdf", "printed.pdf"):
        pages = page_texts(tmp_path / name)
        assert len(pages) == len(dialog.preview.pages) and "<b>x</b>" in " ".join(pages)
    dialog.save(scan / "nowhere.pdf")
    settle(qtbot, window)
    assert "cannot be written" in dialog.message.text()

    dialog.reject()
    window.browser.reload()
    settle(qtbot, window)
    assert field(open_report(qtbot, window), "conclusion").toPlainText() == "=1+1 <b>x</b> 建议随访"


@pytest.mark.parametrize("review", ["unseen", "proposed", "dismissed", "accepted"])
def test_only_an_accepted_lesion_is_reported(qtbot, window, scan, review):
    if review != "unseen":
        window.viewport.analyze_requested.emit()
        settle(qtbot, window)
        (proposal,) = window.viewport.document.rois
    if review in ("dismissed", "accepted"):
        document = window.viewport.document
        (document.accept if review == "accepted" else document.remove)([proposal.id])
        window.folder.saver.flush()
        window.browser.reload()
        settle(qtbot, window)
    dialog = open_report(qtbot, window)
    text, accepted = previewed(dialog), review == "accepted"
    assert ("Nodule 1" in text, "%" in text, " mm" in text) == (accepted,) * 3
    assert ("None was drawn or accepted" in text) != accepted and "Unreviewed" not in text
    assert ("Accept them" in dialog.message.text()) == (review == "proposed")


def test_a_blinded_reader_gets_no_report(qtbot, window, scan):
    window.reader.set_blind(lambda path: "case")
    assert open_report(qtbot, window) is None


def test_picks_decide_what_is_in_it_and_lesions_keep_their_numbers(qtbot, window, exam):
    dialog = open_report(qtbot, window)
    assert len(dialog.preview.pages) == 1 and pictures(dialog) == 4
    tick(qtbot, window, dialog, "Nodule 1 · transverse · 2023-04-10")
    assert pictures(dialog) == 5 and "transverse · 2023-04-10" in previewed(dialog)
    tick(qtbot, window, dialog, "Nodule 1 · right")
    dialog.reject()
    text = previewed(open_report(qtbot, window))
    assert "TR5" not in text and "Nodule 2: " in text and "1 more are not listed" in text


def test_an_edit_survives_a_changed_form_and_must_be_settled(qtbot, window, exam):
    dialog = open_report(qtbot, window)
    QTest.keyClicks(field(dialog, "impression"), "Seen today. ")
    written = field(dialog, "impression").toPlainText()
    qtbot.waitUntil(lambda: bool(read_draft(ExamNotes(*exam), "thyroid").edits))
    dialog.reject()
    change_form(exam[2], composition=Composition.SOLID)

    dialog = open_report(qtbot, window)
    part = dialog.editor.parts["impression"]
    assert part.text.toPlainText() == written and "TR3" not in written
    assert part.notice.isVisible() and "TR3" in part.news.text()
    assert "Mixed" not in field(dialog, "findings").toPlainText()
    QTest.keyClicks(part.text, "x")
    sign(qtbot, window, dialog)
    assert not read_signed(exam) and "out of date" in dialog.message.text()

    part.take.click()
    assert "TR3" in part.text.toPlainText() and not part.notice.isVisible()
    part.text.undo()
    assert part.text.toPlainText() == f"x{written}"


def test_a_kept_text_is_signed_and_nothing_changes_it(qtbot, window, exam, tmp_path):
    dialog = open_report(qtbot, window)
    field(dialog, "impression").setPlainText("Two nodules.")
    change_form(exam[2], composition=Composition.SOLID)  # by a colleague, behind the dialog
    sign(qtbot, window, dialog)
    assert not read_signed(exam) and "just changed" in dialog.message.text()
    dialog.editor.parts["impression"].keep.click()
    dialog.doctor.setText("root")
    sign(qtbot, window, dialog)
    assert not read_signed(exam) and "your own name" in dialog.message.text()
    dialog.doctor.setText("李伟")
    sign(qtbot, window, dialog)
    (signed,), shown = read_signed(exam), previewed(dialog)
    assert signed.signer == "李伟" and "Two nodules." in signed.text and "Signed by" in shown
    assert "may not match" not in signed.text
    dialog.reject()

    store(exam[2])
    window.choices.set_task("gist")
    use_language("zh_CN")
    try:
        dialog = open_report(qtbot, window)
        assert previewed(dialog) == shown and dialog.signatures.afresh.isVisible()
    finally:
        use_language("en")
    dialog.save(tmp_path / "signed.pdf")
    dialog.save(tmp_path / "signed.dcm")
    field(dialog, "conclusion").setPlainText("Cytology: benign.")
    sign(qtbot, window, dialog)
    first, addendum = read_signed(exam)
    assert first == signed and (tmp_path / "signed.pdf").read_bytes() == signed.pdf
    assert dcmread(tmp_path / "signed.dcm").EncapsulatedDocument.rstrip(b"\0") == signed.pdf
    assert all(part in addendum.text for part in ("补充报告 1", "Cytology", "Two nodules."))
    assert not field(dialog, "conclusion").toPlainText()
    dialog.copy_button.click()
    assert QApplication.clipboard().text() == f"{signed.text}\n\n{addendum.text}"
    dialog.save(tmp_path / "signed.pdf")
    settle(qtbot, window)
    assert (tmp_path / "signed.pdf").read_bytes() == signed.pdf
    dialog.reject()

    (exam[0].parent / f".medviewer/reports/{addendum.sha256}.pdf").write_bytes(signed.pdf)
    dialog = open_report(qtbot, window)
    assert "changed after it was signed" in dialog.signatures.faults.text()
    assert not dialog.save_button.isEnabled() and not dialog.preview.pages


def test_the_second_to_sign_keeps_their_words_for_an_addendum(qtbot, window, scan):
    dialog = open_report(qtbot, window)
    field(dialog, "conclusion").setPlainText("Mine.")
    content = {"title": "Report", "summary": "Theirs.", "signature": "", "pages": []}
    store_signed([scan], None, Signed("thyroid", "Ana Ruiz", pdf=b"%PDF", content=content))
    dialog.doctor.setText("Li Wei")
    sign(qtbot, window, dialog)
    assert [one.signer for one in read_signed([scan])] == ["Ana Ruiz"]
    assert "Ana Ruiz was first" in dialog.message.text()
    assert all(part in previewed(dialog) for part in ("Addendum 1", "Mine.", "Theirs."))


def test_an_earlier_versions_conclusion_is_there_until_it_is_changed(qtbot, window, exam):
    stored = {"version": 1, "conclusions": {"thyroid": "建议穿刺"}}
    store(exam[3], *shapes(exam[3]), report=stored)
    dialog = open_report(qtbot, window)
    assert "建议穿刺" in previewed(dialog)
    field(dialog, "conclusion").clear()
    dialog.reject()
    assert "建议穿刺" not in previewed(open_report(qtbot, window))


def test_only_accepted_opacities_are_reported(qtbot, window, tmp_path):
    film, _ = write_chest_patient(tmp_path / "chest")
    accepted = Roi("opacity", Shape.RECTANGLE, ((60, 200), (160, 300)))
    waiting = Roi("opacity", Shape.RECTANGLE, ((300, 90), (380, 170)), state=ReviewState.PROPOSED)
    store(film, accepted, waiting)
    open_path(qtbot, window, film)
    window.choices.set_task("chest")
    dialog = open_report(qtbot, window)
    assert field(dialog, "findings").toPlainText().startswith("Opacity 1")
    assert not any(word in previewed(dialog) for word in ("Opacity 2", "Unreviewed", "Opacities"))


def test_the_doctor_says_which_nameless_pictures_belong(qtbot, window, tmp_path):
    (tmp_path / "scans").mkdir()
    for name in ("a", "b"):
        PIL.Image.new("L", (64, 48), ord(name)).save(path := tmp_path / f"scans/{name}.png")
        store(path, Roi("nodule", Shape.RECTANGLE, ((5, 5), (30, 30))))
    open_path(qtbot, window, path)
    dialog = open_report(qtbot, window)
    assert "Nodule 2" not in previewed(dialog)
    tick(qtbot, window, dialog, "a.png is of this exam")
    field(dialog, "patient_name").setPlainText("Li Na")
    dialog.reject()
    text = previewed(open_report(qtbot, window))
    assert "Nodule 2" in text and "Li Na" in text


def test_the_hospital_heads_every_later_report(qtbot, window, scan, cli, tmp_path):
    dialog = open_report(qtbot, window)
    dialog.hospital_button.click()
    asking = dialog.findChild(HospitalDialog)
    asking.choose_logo(scan)
    settle(qtbot, window)
    assert "not a PNG" in asking.message.text()
    PIL.Image.new("RGBA", (900, 300)).save(tmp_path / "院徽.PNG")
    asking.choose_logo(tmp_path / "院徽.PNG")
    asking.name.setText("第一医院 <b>")
    settle(qtbot, window)
    asking.accept()
    settle(qtbot, window)
    logo = dialog.preview.pages[0][0]
    assert previewed(dialog).strip().startswith("第一医院 <b>") and logo.pixels.min() == 255
    assert cli("report", "gist", scan, "--out", tmp_path / "a.pdf").status == 0
    assert page_texts(tmp_path / "a.pdf")[0].startswith("第一医院 <b>")
