"""No dialog replaces what is not its own, or offers to."""

from pathlib import Path

import pytest
from PySide6.QtWidgets import QFileDialog, QPushButton

from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.gui.exchange import export_dialog
from medviewer.gui.gist.features_dialog import FeaturesDialog
from medviewer.gui.report.dialog import ReportDialog
from medviewer.gui.saving import save_dialog
from medviewer.library.store.folder import start_study
from medviewer.study.sampling import draw_sample
from medviewer.study.study import Study
from tests.gui.driving import notices
from tests.gui.test_exchange import finish, trigger
from tests.gui.test_study import Person
from tests.study.studies import add_image, as_labelme, read_again, square

MINE = "patient,age\nZhang,61\n"


@pytest.fixture
def doctor(qtbot, window, tmp_path):
    root = tmp_path / "cases"
    for name in ("P0/a.png", "P1/a.png"):
        as_labelme(add_image(root, name))
    start_study(root)
    draw_sample(Study(root), "Li", 2, 0)
    for number in range(2):
        again = Annotation((Roi("lesion", Shape.POLYGON, square(22 + number), author="Zhao"),))
        read_again(root, f"P{number}/a.png", "Zhao", again)
    window.choices.set_task("gist")
    return Person(qtbot, window, "Li", root)


@pytest.fixture
def questions(monkeypatch):
    """What was asked about replacing a file. The answer is always yes."""
    asked = []
    monkeypatch.setattr(save_dialog, "choose", lambda *given: asked.append(given[2]) or given[3])
    return asked


@pytest.fixture
def pick(monkeypatch):
    def answer(path):
        def save_name(*given):
            assert given[-1] & QFileDialog.Option.DontConfirmOverwrite
            return str(path), ""

        monkeypatch.setattr(QFileDialog, "getSaveFileName", save_name)
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path.parent))

    return answer


def clicking(doctor, button, message=lambda: ""):
    def save(path):
        button.click()
        doctor.wait()
        return " ".join([*notices(doctor.window), message()])

    return save


def batch_table(doctor):
    doctor.do("batch")
    page = doctor.window.shell.layout.show_page("batch")
    page.start.click()
    doctor.wait()
    return "results.csv", clicking(doctor, page.export)


def features_table(doctor):
    doctor.do("extract_features")
    dialog = doctor.window.findChild(FeaturesDialog)

    def save(path):
        dialog.out.set_path(path)
        return clicking(doctor, dialog.go, dialog.error.text)(path)

    return "features.csv", save


def report(doctor):
    doctor.key("Ctrl+Shift+R")
    dialog = doctor.window.findChild(ReportDialog)
    return "report.pdf", clicking(doctor, dialog.save_button, dialog.message.text)


def frames_table(doctor):
    return "frames.xlsx", clicking(doctor, doctor.page("progress").save_table)


def flow_chart(doctor):
    buttons = doctor.page("progress").findChildren(QPushButton)
    return "flow.svg", clicking(doctor, next(one for one in buttons if "chart" in one.text()))


def agreement(doctor):
    tab = doctor.page("agreement")
    tab.compare.click()
    doctor.wait()
    return "kappa.csv", clicking(doctor, tab.save)


def package(doctor):
    def save(path):
        doctor.do("save_package")
        doctor.confirm()
        return " ".join(notices(doctor.window))

    return "work.mvpack", save


@pytest.mark.parametrize(
    "prepare", [batch_table, features_table, report, frames_table, flow_chart, agreement, package]
)
def test_a_dialog_refuses_the_users_file_and_asks_about_its_own(
    prepare, doctor, pick, questions, tmp_path
):
    name, save = prepare(doctor)
    pick(path := tmp_path / name)
    path.write_text(MINE)
    assert f"{name}: is not known as an earlier output" in save(path)
    assert path.read_text("utf-8") == MINE and not questions

    path.unlink()
    save(path)
    first = path.stat().st_mtime_ns
    assert not questions
    save(path)
    assert len(questions) == 1
    assert path.stat().st_mtime_ns > first or prepare is flow_chart  # It has not changed.


def test_save_as_never_offers_another_images_annotation(doctor, pick, questions, tmp_path):
    theirs = tmp_path / "cases/P1/a.json"
    before = theirs.read_bytes()
    pick(theirs.with_suffix(""))
    doctor.do("save_as")
    assert "a.json: is not known" in " ".join(notices(doctor.window))
    assert theirs.read_bytes() == before and not questions

    for name in ("first.json", "second.json", "first.json"):
        pick(tmp_path / name)
        doctor.do("save_as")
    assert questions == ["first.json exists already."]


def test_an_export_lists_what_is_in_its_way_and_writes_nothing(
    qtbot, doctor, tmp_path, monkeypatch
):
    monkeypatch.setattr(export_dialog, "choose", lambda *given: given[-1])
    scan = tmp_path / "cases/P0/a.png"
    before = scan.read_bytes()
    dialog = trigger(doctor.window, "export")
    dialog.format.setCurrentIndex(dialog.format.findData("mask"))
    dialog.folder.edit.setText(str(tmp_path / "cases"))
    dialog.go.click()
    assert "cases: 0." in finish(qtbot, dialog)
    assert f"{Path('P0/a.png')}: is an input" in dialog.details.toPlainText()
    assert scan.read_bytes() == before and not (tmp_path / "cases/classes.txt").exists()


def test_every_save_dialog_is_the_guarded_one():
    package = Path(save_dialog.__file__).parent
    sources = {path: path.read_text("utf-8") for path in package.rglob("*.py")}
    saving = [
        path.name for path, text in sources.items() if "getSaveFile" in text or "AcceptSave" in text
    ]
    assert saving == ["save_dialog.py"]
