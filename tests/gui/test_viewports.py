"""Two planes, or now and then, side by side."""

import shutil
from dataclasses import replace

import pydicom
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from medviewer.analyses.thyroid.entry import Entry, with_entry
from medviewer.core.size import Plane
from medviewer.demo.patients import write_chest_patient, write_thyroid_patient
from medviewer.gui.lesions.model import shared_lesions
from medviewer.gui.viewports.grid import Grid
from medviewer.gui.viewports.pane import Place
from medviewer.library.ties import tied
from tests.gui.canvas.hand import Hand, square, write_pictures
from tests.gui.canvas.test_orientation import corner_texts
from tests.gui.pictures import box, write_clip


class Reading(Hand):
    @property
    def grid(self):
        return self.window.findChild(Grid)

    @property
    def pane(self):
        (pane,) = self.grid.panes
        return pane

    @property
    def paths(self):
        return [(cell.canvas if cell else self.canvas).image.path for cell in self.grid.cells]

    def key(self, *keys):
        for key in keys:
            self.keys(key)
            self.settle()

    def show(self, path):
        self.window.browser.show(path)
        self.settle()

    def click_pane(self):
        QTest.mouseClick(self.pane.view.viewport(), Qt.MouseButton.LeftButton)


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("patients")
    paths = [*write_thyroid_patient(folder / "thyroid"), *write_chest_patient(folder / "chest")]
    return folder, [path.relative_to(folder) for path in paths]


@pytest.fixture
def files(originals, tmp_path):
    """Four thyroid images of today and four of the prior, then a chest film and its prior."""
    shutil.copytree(originals[0], tmp_path / "patients")
    return [tmp_path / "patients" / path for path in originals[1]]


@pytest.fixture
def doctor(qtbot, window, files):
    doctor = Reading(qtbot, window).open(files[0].parents[2])
    doctor.show(files[0])
    return doctor


def mm_on_screen(view):
    return (view.to_screen((100, 0)).x() - view.to_screen((0, 0)).x()) / 100 / view.column_mm


def test_one_key_brings_the_prior_film_and_it_is_labelled_wherever_it_is(doctor, files):
    doctor.show(files[8])
    doctor.key("N", "Shift+T")
    assert doctor.paths == files[8:]
    assert corner_texts(doctor.canvas)[0] == "2024-03-25"
    assert corner_texts(doctor.pane.canvas)[0] == "Prior · 2023-11-06"
    doctor.key("Ctrl+Tab", "Alt+1")
    assert doctor.paths == files[9:] and corner_texts(doctor.canvas) == ["Prior · 2023-11-06"]


def test_one_key_brings_the_lesions_other_plane_and_then_its_tied_prior(doctor, files):
    window = doctor.window
    lesions = shared_lesions(window.shell, window.folder, window.viewport, window.choices)
    doctor.show(
        files[6]
    )  # On purpose the other nodule, which is not at the same point of the exam.
    doctor.document.select([doctor.roi.id])
    doctor.settle()
    earlier = lesions.view
    for file, plane in ((files[0], Plane.TRANSVERSE), (files[1], Plane.LONGITUDINAL)):
        doctor.show(file)
        roi = with_entry(square("nodule", lesion_id="one"), Entry(plane=plane))
        doctor.document.add([tied(roi, file, earlier)])
    doctor.key("Ctrl+A", "N")
    assert doctor.paths == [files[1], files[0]]
    doctor.key("N")
    assert doctor.paths == [files[1], files[7]]
    doctor.key("Alt+4")
    assert doctor.paths == [files[1], files[0], files[7], files[6]]
    widths = [(cell or doctor.canvas).view.width() for cell in doctor.grid.cells]
    assert max(widths) - min(widths) <= 1


def test_a_millimetre_is_equally_long_in_each_viewport(doctor, files):
    dataset = pydicom.dcmread(files[4])
    for region in dataset.SequenceOfUltrasoundRegions:
        region.PhysicalDeltaX *= 1.5
        region.PhysicalDeltaY *= 1.5
    dataset.save_as(files[4])
    doctor.key("Shift+N")
    active, beside = doctor.canvas.view, doctor.pane.view
    assert doctor.paths == [files[0], files[4]] and beside.zoom == pytest.approx(1.5 * active.zoom)
    assert beside.zoom == pytest.approx(beside.fitting_zoom)
    lengths = []
    for key in ("Ctrl+=", "Ctrl+Tab", "Ctrl+=", "Ctrl+F"):
        doctor.key(key)
        lengths.append(mm_on_screen(active))
        assert mm_on_screen(doctor.pane.view) == pytest.approx(lengths[-1])
    fitted = lengths[-1]
    assert lengths[:3] == pytest.approx([fitted * 1.25, fitted * 1.25, fitted * 1.25**2], rel=0.01)


def test_an_image_without_a_scale_says_so_and_keeps_its_own_zoom(doctor, files):
    dataset = pydicom.dcmread(files[4])
    del dataset.SequenceOfUltrasoundRegions
    dataset.save_as(files[4])
    doctor.key("Shift+N")
    zoom = doctor.pane.view.zoom
    doctor.key("Ctrl+=")
    assert doctor.pane.view.zoom == zoom
    assert corner_texts(doctor.pane.canvas)[-1] == "No scale: sizes do not compare"
    assert corner_texts(doctor.canvas)[-1] == "Zoom not linked"


def test_edits_land_on_the_active_image_only(doctor, files):
    doctor.key("Shift+N", "Ctrl+P", "Shift+H", "R")
    doctor.click_pane()
    assert doctor.window.viewport.image.path == files[4] and doctor.grid.cells[1] is None
    assert doctor.canvas.view.frame_colour != doctor.pane.view.frame_colour
    assert doctor.pane.view.orientation.mirrored and not doctor.canvas.view.orientation.mirrored
    doctor.settle()
    doctor.drag((100, 100), (200, 200))
    doctor.click_pane()
    doctor.key("Delete")
    assert doctor.window.viewport.image.path == files[0] and doctor.canvas.view.orientation.mirrored
    assert not doctor.rois and not files[0].with_suffix(".json").exists()
    assert len(doctor.saved(files[4].with_suffix(".json")).rois) == 2
    assert len(doctor.pane.canvas.shapes.items) == 2


def test_the_same_image_twice_is_one_document(doctor, files):
    doctor.grid.put(Place(files[0], 0))
    doctor.settle()
    doctor.document.add([drawn := square()])
    assert doctor.pane.canvas.document is doctor.document
    doctor.key("Ctrl+Tab")
    doctor.document.replace([replace(drawn, label="cyst")])
    doctor.key("D")
    assert doctor.paths == files[:2] and doctor.pane.canvas.document.rois[0].label == "cyst"
    doctor.key("Ctrl+Tab", "Ctrl+Z", "Ctrl+Z")
    assert not doctor.saved(files[0].with_suffix(".json")).rois


def test_two_frames_of_one_clip_stand_side_by_side(qtbot, window, tmp_path):
    doctor = Reading(qtbot, window).open(clip := write_clip(tmp_path / "clip.tif"))
    doctor.document.add([drawn := box()])
    doctor.document.select([drawn.id])
    doctor.grid.put(Place(clip, 7))
    doctor.settle()
    assert doctor.document.selection == (drawn.id,) and not doctor.pane.canvas.shapes.items
    doctor.key("Ctrl+Tab", "R")
    doctor.drag((10, 10), (40, 40))
    assert [roi.frame for roi in doctor.saved("clip.json").rois] == [0, 7]
    assert list(doctor.pane.canvas.shapes.items) == [drawn.id] and doctor.grid.cells[1] is None


def test_another_patient_is_never_beside_this_one(doctor, files, tmp_path):
    doctor.grid.put(Place(files[8], 0))
    assert not doctor.grid.panes and "one patient" in doctor.hint
    doctor.key("Alt+4")
    beside = []
    doctor.window.viewport.image_changed.connect(lambda: beside.append(len(doctor.grid.panes)))
    doctor.show(files[1])
    doctor.show(files[8])
    assert beside == [3, 0] and doctor.window.shell.actions["viewports_1"].isChecked()
    doctor.key("N")
    doctor.window.reader.set_blind(lambda path: "case")
    assert not doctor.grid.panes
    doctor.window.reader.set_blind(None)

    doctor.open(write_pictures(tmp_path / "anonymous"))
    doctor.key("Alt+2")
    assert len(doctor.paths) == 2
    doctor.key("D")
    assert not doctor.grid.panes
