"""A lesion has the same size wherever it is shown, or none anywhere."""

import csv
import re
from dataclasses import replace

import numpy as np
import PIL.Image
import PIL.ImageDraw
import pytest
from PySide6.QtWidgets import QLabel

from medviewer.analyses.thyroid.entry import (
    Composition,
    Echogenicity,
    Entry,
    Focus,
    Margin,
    Orientation,
    Plane,
    with_entry,
)
from medviewer.base.text import percent
from medviewer.core.geometry import bounds, corners, roi_mask
from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.demo.thyroid import SUSPICIOUS, thyroid_phantom
from medviewer.exchange.dicom import capture
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.scale import common_scale, marked_calibration, remember_scale
from medviewer.gui.canvas.roi_panel import RoiPanel
from medviewer.models.bundle import load_bundle
from tests.formats.making import annotate, cli, write_dicom
from tests.gui.driving import open_path, settle
from tests.gui.report.test_dialog import open_report, previewed
from tests.radiomics.lesions import lesion, read_csv, save, speckle, trained_model
from tests.reports.pdf_reading import page_texts

__all__ = ["cli"]

TR4 = Entry(
    Composition.SOLID, Echogenicity.HYPOECHOIC, Orientation.WIDER, Margin.SMOOTH, (Focus.NONE,)
)
FNA = "FNA (15 mm or more)"
DIAMETERS = "20.0 long × 12.0 wide × 9.0 deep (mm)"
AXES = ("long_mm", "middle_mm", "short_mm")
PLACES = ("card", "label", "list", "json", "table", "lesion", "lesions", "pdf", "sr", "capture")


@pytest.fixture(scope="module")
def phantom():
    return thyroid_phantom(SUSPICIOUS, seed=1)


def write_scan(path, pixels, spacing_mm=0.1):
    return write_dicom(path, pixels, PixelSpacing=[spacing_mm] * 2, PatientID="P1")


def nodule(width, height, entry=TR4, **fields):
    box = corners((200, 150, 200 + width, 150 + height))
    return with_entry(Roi("nodule", Shape.ELLIPSE, box, **fields), entry)


def in_mm(text):
    return set(re.findall(r"([\d.]+(?: × [\d.]+)+) mm", text))


def axes(values):
    return {" × ".join(f"{float(each):.1f}" for each in values)} if values else set()


def analyse(qtbot, window):
    window.shell.layout.show_panel("results")
    window.viewport.analyze_requested.emit()
    settle(qtbot, window)


def card_text(window):
    labels = window.shell.layout.show_panel("results").findChildren(QLabel)
    return " ".join(label.text() for label in labels if label.isVisible())


@pytest.fixture
def shown(qtbot, window, cli, tmp_path, monkeypatch):
    """The sizes in millimetres that each place gives, and the places' advice."""
    import highdicom

    legend, text = [], PIL.ImageDraw.ImageDraw.text
    monkeypatch.setattr(
        capture.PIL.ImageDraw.ImageDraw,
        "text",
        lambda pen, at, line, *more, **named: (
            legend.append(line) or text(pen, at, line, *more, **named)
        ),
    )

    def gather(path, frame=0):
        out = tmp_path / f"out-{path.stem}-{frame}"
        out.mkdir()
        open_path(qtbot, window, path)
        window.browser.set_frame(frame)
        settle(qtbot, window)
        analyse(qtbot, window)
        rows = cli("analyze", "thyroid", path, "--json", "--out", out / "a.csv").rows
        (finding,) = next(row["findings"] for row in rows if row["frame"] == frame)
        with (out / "a.csv").open(encoding="utf-8-sig") as stream:
            row = next(row for row in csv.DictReader(stream) if row["frame"] == str(frame))
        by_lesion = ("analyze", "thyroid", path, "--by", "lesion", "--json")
        (whole,) = cli(*by_lesion, "--out", out / "b.csv").rows
        (cells,) = read_csv(out / "b.csv")
        assert cli("report", "thyroid", path.parent, "--out", out / "a.pdf").status == 0
        pdf = " ".join(page_texts(out / "a.pdf"))
        legend.clear()
        for kind in ("sr", "sc"):
            assert cli("convert", path, "--to", f"dicom-{kind}", "--out", out / kind).status == 0
        (report,) = (highdicom.sr.srread(each) for each in out.glob("sr/*_sr.dcm"))
        measured = report.content.get_planar_roi_measurement_groups()[0].get_measurements()
        tree = window.findChild(RoiPanel).tree
        sizes = {
            "card": in_mm(card_text(window)),
            "label": in_mm(window.viewport.canvas.result_item.marks[0].caption),
            "list": in_mm(tree.topLevelItem(0).text(1)),
            "json": axes(finding["size_mm"]),
            "table": axes(row["long_mm"] and (row["long_mm"], row["short_mm"])),
            "lesion": axes(whole["size_mm"]),
            "lesions": axes([cells[key] for key in AXES if cells[key]]),
            "pdf": in_mm(pdf),
            "sr": axes([each.value for each in measured if each.unit.value == "mm"]),
            "capture": in_mm(" ".join(legend)),
        }
        assert (row["size_source"] or None) == finding["size_source"] == whole["size_source"]
        assert (FNA in (whole["advice"] or "")) == (FNA in pdf)
        for text, diameters in ((card_text(window), DIAMETERS), (pdf, "(length × width × depth)")):
            assert f"{percent(whole['probability'])} probability of malignancy" in text
            assert (diameters in text) == (len(whole["size_mm"] or ()) == 3)
        advice = finding["tirads"] and finding["tirads"]["acr_advice"]
        return sizes, finding["size_source"], (FNA in card_text(window), advice, FNA in pdf)

    return gather


def everywhere(*sizes):
    return {place: set(sizes) for place in PLACES}


def test_calipers_give_the_size_and_the_advice(shown, phantom, tmp_path):
    path = write_scan(tmp_path / "in/a.dcm", phantom.pixels)
    lines = ((195, 200), (348, 200)), ((270, 152), (270, 248))
    annotate(path, Annotation((nodule(140, 100), *(Roi("caliper", Shape.LINE, p) for p in lines))))
    assert shown(path) == (everywhere("15.3 × 9.6"), "calipers", (True, "fna", True))


def test_a_typed_size_wins_over_the_outline(shown, phantom, tmp_path):
    path = write_scan(tmp_path / "in/a.dcm", phantom.pixels)
    annotate(path, Annotation((nodule(170, 100, replace(TR4, size_mm=14)),)))
    assert shown(path) == (everywhere("14.0 × 10.0"), "typed", (False, "follow up", False))


def test_a_rectangle_gives_its_sides(shown, phantom, tmp_path):
    path = write_scan(tmp_path / "in/a.dcm", phantom.pixels)
    box = Roi("nodule", Shape.RECTANGLE, ((200, 150), (340, 250)), model="thyroid-detector")
    annotate(path, Annotation((with_entry(box, TR4),)))
    assert shown(path) == (everywhere("14.0 × 10.0"), "box", (False, "follow up", False))


def test_two_planes_keep_their_sizes_and_share_one_advice(shown, phantom, tmp_path):
    across, along = (write_scan(tmp_path / f"in/{name}.dcm", phantom.pixels) for name in "ab")
    annotate(across, Annotation((nodule(120, 90, replace(TR4, plane=Plane.TRANSVERSE), id="n"),)))
    annotate(along, Annotation((nodule(200, 95, Entry(plane=Plane.LONGITUDINAL), lesion_id="n"),)))
    both = dict.fromkeys(("lesion", "lesions", "pdf"), frozenset(["20.0 × 12.0 × 9.0"]))
    assert shown(across) == (everywhere("12.0 × 9.0") | both, "outline", (True, "fna", True))
    assert shown(along)[0] == everywhere("20.0 × 9.5") | both


def with_ruler(pixels, gap_px):
    picture = PIL.Image.new("L", (pixels.shape[1] + 80, pixels.shape[0]))
    picture.paste(PIL.Image.fromarray(pixels))
    pen, x = PIL.ImageDraw.Draw(picture), pixels.shape[1] + 45
    for y in range(30, pixels.shape[0] - 20, gap_px):
        pen.line([(x, y), (x + 6, y)], 230, 2)
    return np.asarray(picture)


@pytest.mark.parametrize("kept_in", ["folder", "annotation", "both"])
@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        (1, (everywhere("16.0 × 10.0"), "outline", (True, "fna", True))),
        (4, (everywhere(), None, (False, "size needed", False))),
    ],
)
def test_a_scale_holds_only_until_the_clips_ruler_changes(
    shown, phantom, tmp_path, frame, expected, kept_in
):
    frames = [with_ruler(phantom.pixels, gap_px) for gap_px in (50, 50, 50, 35, 35)]
    path = write_dicom(tmp_path / "in/clip.dcm", np.stack(frames))
    x = phantom.pixels.shape[1] + 48.0
    scale = marked_calibration(*(ruler := ((x, 30.0), (x, 230.0))), 20)
    if kept_in != "annotation":
        assert remember_scale(open_image(path), 0, scale, ruler)
    own = None if kept_in == "folder" else scale
    annotate(path, Annotation((nodule(160, 100, frame=frame),), calibration=own))
    assert shown(path, frame) == expected


def test_a_clips_annotation_knows_on_which_frame_its_scale_was_marked(cli, phantom, tmp_path):
    frames = [with_ruler(phantom.pixels, gap_px) for gap_px in (50, 35)]
    path = write_dicom(tmp_path / "clip.dcm", np.stack(frames))
    scale = replace(marked_calibration((0, 0), (0, 100), 10), frame=1)
    annotate(path, Annotation(tuple(nodule(160, 100, frame=n) for n in (0, 1)), calibration=scale))
    rows = cli("analyze", "gist", path, "--json").rows
    assert [axes(row["findings"][0]["size_mm"]) for row in rows] == [set(), {"16.0 × 10.0"}]
    assert common_scale(open_image(path), Annotation(calibration=scale), None) is None


def test_a_placeholder_spacing_gives_no_size(shown, phantom, tmp_path):
    path = write_scan(tmp_path / "in/a.dcm", phantom.pixels, spacing_mm=1)
    annotate(path, Annotation((nodule(207, 100),)))
    assert shown(path) == (everywhere(), None, (False, "size needed", False))


def test_an_accepted_proposal_is_the_same_after_a_restart(
    qtbot, new_window, cli, phantom, tmp_path
):
    path = write_scan(tmp_path / "in/a.dcm", phantom.pixels, phantom.pixel_mm)
    window = new_window()
    open_path(qtbot, window, path)
    analyse(qtbot, window)
    before, document = window.viewport.result.findings[0], window.viewport.document
    document.accept([before.roi_id])
    accepted = document.find(before.roi_id)
    assert (accepted.shape, accepted.points) == (Shape.POLYGON, before.outline)
    settle(qtbot, window)
    assert window.close()

    window = new_window()
    open_path(qtbot, window, path)
    analyse(qtbot, window)
    (after,) = window.viewport.result.findings
    assert (after.size, after.probability) == (before.size, before.probability)
    cli("convert", path, "--to", "dicom-seg", "--out", tmp_path / "out")
    segment = pydicom.dcmread(tmp_path / "out/a_seg.dcm").pixel_array
    assert np.array_equal(segment, roi_mask(accepted, *phantom.pixels.shape))
    x0, y0, x1, y1 = bounds(accepted.points)
    assert segment.sum() < 0.9 * (x1 - x0) * (y1 - y0)


def test_the_card_follows_calipers_as_they_are_drawn_and_undone(qtbot, window, phantom, tmp_path):
    path = write_scan(tmp_path / "in/a.dcm", phantom.pixels)
    annotate(path, Annotation((nodule(140, 100),)))
    open_path(qtbot, window, path)
    analyse(qtbot, window)
    window.viewport.document.add([Roi("caliper", Shape.LINE, ((195, 200), (348, 200)))])
    settle(qtbot, window)
    assert in_mm(card_text(window)) == {"15.3 × 10.0"} and FNA in card_text(window)
    window.viewport.document.undo_stack.undo()
    settle(qtbot, window)
    assert in_mm(card_text(window)) == {"14.0 × 10.0"} and FNA not in card_text(window)


def test_a_gists_card_speaks_for_all_its_frames(qtbot, window, cli, tmp_path, tmp_path_factory):
    model = trained_model(tmp_path_factory)
    for name, grain, spacing_mm in (("P1/a", 1, 0.3), ("P1/b", 3, 0.42), ("P2/a", 3, 0.3)):
        save(tmp_path / f"cases/{name}.png", speckle(77, grain=grain), [lesion()], spacing_mm)
    open_path(qtbot, window, tmp_path / "cases")
    window.choices.choose_model(load_bundle(model))
    analyse(qtbot, window)
    command = ("analyze", "gist", tmp_path / "cases", "--model", model, "--by", "lesion", "--json")
    whole, card = cli(*command).rows[0], card_text(window)
    assert f"{percent(whole['probability'])} probability of GIST" in card and "of 2 views" in card
    assert whole["advice"] in card and "10–20 mm" not in card
    assert in_mm(card) == {"15.0 × 12.0", *axes(whole["size_mm"])}
    assert percent(window.viewport.result.probability) != percent(whole["probability"])
    assert percent(whole["probability"]) in window.viewport.canvas.result_item.marks[0].caption
    report = previewed(open_report(qtbot, window))
    assert f"{percent(whole['probability'])} probability" in report and "a.png, b.png" in report


def test_evaluate_takes_each_frames_own_scale(cli, phantom, tmp_path, tmp_path_factory):
    x, rows = phantom.pixels.shape[1] + 48.0, ["file,label,patient"]
    for name, gap_px in (("marked", 50), ("alike", 50), ("deeper", 35)):
        pixels = with_ruler(phantom.pixels[::-1] if name == "alike" else phantom.pixels, gap_px)
        save(tmp_path / f"{name}.png", pixels, [nodule(160, 100)])
        rows.append(f"{name}.png,{'GIST' if gap_px == 50 else 'leiomyoma'},{name}")
    scale = marked_calibration(*(ruler := ((x, 30.0), (x, 230.0))), 20)
    assert remember_scale(open_image(tmp_path / "marked.png"), 0, scale, ruler)
    (tmp_path / "m.csv").write_text("\n".join(rows))
    model = trained_model(tmp_path_factory)
    cli("evaluate", "gist", tmp_path / "m.csv", "--model", model, "--out", tmp_path / "out")
    scored = read_csv(tmp_path / "out/predictions.csv")
    assert {row["patient"] for row in scored if row["has_scale"] == "1"} == {"marked", "alike"}
