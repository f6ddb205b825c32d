"""From a search to a signed report in Orthanc, in the real window."""

from dataclasses import replace

import numpy as np
import pytest

from medviewer.core.geometry import roi_mask
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.demo.scans import Visit, write_phantom
from medviewer.demo.thyroid import SUSPICIOUS, thyroid_phantom
from medviewer.exchange.pacs.outbox import waiting
from medviewer.formats.images.subject import read_subject
from tests.exchange.pacs.peers import Relay, free_port, make_study, run
from tests.formats.making import speckle, write_picture
from tests.gui.driving import answer_notice, notices, open_path
from tests.gui.pacs.desk import rows_of
from tests.reports.patients import store

KINDS = ["DOC", "OT", "SEG", "SR", "US"]


def box(x, y, size, label="nodule", **more):
    corners = (x, y), (x + size, y), (x + size, y + size), (x, y + size)
    return Roi(label, Shape.POLYGON, corners, **more)


def kinds(instances):
    return sorted(one.Modality for one in instances)


def only(instances, modality):
    (found,) = (one for one in instances if one.Modality == modality)
    return found


def assert_valid(instances):
    for one in (one for one in instances if one.Modality != "US"):
        said = run("dciodvfy", one.filename).stderr
        assert said and [line for line in said.splitlines() if "Error" in line] == []


@pytest.fixture
def scan(tmp_path):
    visit = Visit("20240415", "Thyroid ultrasound", "19710602", "F")
    write_phantom(
        path := tmp_path / "in" / "1.dcm", [thyroid_phantom(SUSPICIOUS, seed=1)], visit=visit
    )
    return path


@pytest.fixture
def drawn(qtbot, desk, orthanc, scan):
    """An open exam with one lesion, which Orthanc holds too. Gives its study."""
    orthanc.store(scan)
    store(scan, box(200, 200, 60))
    desk.set_server(orthanc.server)
    open_path(qtbot, desk.window, scan)
    return read_subject(scan).study_uid


def test_find_fetch_analyse_sign_and_send(desk, orthanc, scan, tmp_path, home):
    other, files = make_study(tmp_path, 1, "PHANTOM-A", "Synthetic^Phantom A", "20200101")
    orthanc.store(scan, *files)
    desk.set_server(orthanc.server)
    desk.fetch(name="synthetic", date="2024-04-15")
    desk.press("Q")
    document = desk.window.viewport.document
    (proposal,) = document.rois
    document.accept([proposal.id])
    desk.press("Ctrl+Shift+R")
    row, study = desk.report.sending, read_subject(scan).study_uid
    assert not row.isVisible()
    desk.sign()
    assert row.state.text() == "Not sent to ORTHANC yet." and orthanc.count() == 2

    desk.click(row.send)
    assert row.state.text().startswith("Sent to ORTHANC on") and waiting() == []
    held, (signed,) = orthanc.instances(study), desk.report.opened.signed
    assert kinds(held) == KINDS and len(orthanc.instances(other)) == 1
    pdf = only(held, "DOC")
    assert pdf.EncapsulatedDocument[: pdf.EncapsulatedDocumentLength] == signed.pdf
    assert {(one.PatientID, one.PatientBirthDate) for one in held} == {("PHANTOM-A", "19710602")}
    assert_valid(held)

    desk.click(row.send)
    assert row.send.text() == "Send again" and orthanc.count() == 6
    desk.sign("补充：已穿刺")
    assert "not every addendum" in row.state.text()
    desk.click(row.send)
    held = orthanc.instances(study)
    assert kinds(held) == ["DOC", *KINDS] and "Sent to" in row.state.text()
    pdfs = {
        one.EncapsulatedDocument[: one.EncapsulatedDocumentLength]
        for one in held
        if one.Modality == "DOC"
    }
    assert pdfs == {one.pdf for one in desk.report.opened.signed}
    assert_valid([one for one in held if one.Modality == "DOC"])

    # Fetched again, the exam holds its own report, which is no image to open or analyse.
    desk.press("Esc")
    desk.fetch(name="synthetic", date="2024-04-15")
    window = desk.window
    assert len(window.chart.exam.files) == 6 and window.chart.exam.first == window.chart.file
    assert window.viewport.image.modality == "US"
    desk.press("Shift+Q")
    assert notices(window) == [] and len(list(home.glob("images/*/.medviewer/results/*"))) == 1
    desk.press("Ctrl+Shift+R")
    assert len(desk.report.opened.signed) == 2


def test_only_what_was_signed_and_chosen_is_sent(qtbot, desk, orthanc, scan, drawn):
    listed, unticked = box(200, 200, 60, "papillary carcinoma"), box(350, 200, 90)
    calipers = Roi("caliper", Shape.LINE, ((198.0, 230.0), (262.0, 230.0)))
    stray = Roi("caliper", Shape.LINE, ((348.0, 240.0), (442.0, 240.0)))
    store(scan, listed, unticked, calipers, stray, box(100, 320, 40, state=ReviewState.PROPOSED))
    desk.window.browser.reload()
    desk.wait()
    desk.press("Ctrl+Shift+R")
    picks = desk.report.editor.picks
    picks.setCurrentRow(0)
    qtbot.keyClick(picks, " ")
    desk.wait()
    desk.sign()
    text = desk.report.opened.signed[0].text
    assert "Nodule 2" in text and "Nodule 1" not in text
    desk.press("Esc")
    store(scan, replace(listed, points=box(20, 20, 150).points), box(300, 300, 30))
    desk.window.browser.reload()
    desk.wait()

    desk.press("Ctrl+Shift+R")
    row = desk.report.sending
    desk.tick(row.boxes["sc"])
    desk.click(row.send)
    held = orthanc.instances(drawn)
    assert kinds(held) == ["DOC", "SEG", "SR", "US"]
    seg, report = only(held, "SEG"), only(held, "SR")
    assert [one.SegmentLabel for one in seg.SegmentSequence] == ["Nodule 2"]
    assert np.array_equal(seg.pixel_array > 0, roi_mask(listed, seg.Rows, seg.Columns) > 0)
    points = [one.value[:2] for one in report.iterall() if one.keyword == "GraphicData"]
    assert sorted(map(tuple, points)) == [(198, 230), (200, 200)]
    long_axis = next(one.value for one in report.iterall() if one.keyword == "NumericValue")
    assert f"{long_axis:.1f}" in text and "carcinoma" not in str(report)


def test_a_send_that_is_cut_off_waits_through_a_restart(desk, restart, orthanc, drawn):
    with Relay(orthanc.port, 150_000) as relay:
        desk.set_server(replace(orthanc.server, port=relay.port))
        desk.to_images()
        desk.sign()
        row = desk.report.sending
        row.send.click()
        desk.until(relay.reached.is_set)
        assert row.state.text() == "Sending…" and not row.send.isEnabled()
        orthanc.kill()
        desk.wait()
    assert row.state.text().startswith("Not sent. It waits in the outbox.")
    assert "has the report" not in desk.window.statusBar().currentMessage()

    desk = restart(desk)
    assert desk.links.unsent.text() == "Not sent: 1" and "outbox" in notices(desk.window)[0]
    answer_notice(desk.window, "Send again")
    desk.wait()
    assert "Phantom" not in notices(desk.window)[0]
    desk.click(desk.links.unsent)
    ((report, server, _, cause),) = rows_of(desk.page.outbox.table)
    assert "Phantom A" in report and server == "ORTHANC" and cause

    orthanc.start()
    assert orthanc.count() < len(KINDS)
    desk.set_server(orthanc.server)  # The address is mended, and the outbox follows.
    desk.click(desk.tab("outbox").send)
    assert rows_of(desk.page.outbox.table) == [] == notices(desk.window)
    assert kinds(orthanc.instances(drawn)) == KINDS and orthanc.count() == len(KINDS)


def test_a_report_waits_once_and_is_never_sent_if_taken_out(desk, restart, orthanc, scan, drawn):
    desk.set_server(replace(orthanc.server, port=free_port()))
    desk.to_images()
    desk.sign()
    for _ in range(2):
        desk.tick(desk.report.sending.boxes["seg"])
        desk.click(desk.report.sending.send)
    assert [len(parcel.files) for parcel in waiting()] == [4]
    desk.press("Esc")
    desk.confirm(desk.tab("outbox").discard)
    assert waiting() == [] and not desk.links.unsent.isVisibleTo(desk.links)

    (pdf,) = scan.parent.glob(".medviewer/reports/*.pdf")
    pdf.write_bytes(pdf.read_bytes() + b" ")
    desk.to_images()
    desk.press("Ctrl+Shift+R")
    row = desk.report.sending
    assert not row.send.isEnabled() and "changed after it was signed" in row.state.text()


def test_a_picture_has_no_study_to_send_to(qtbot, desk, orthanc, tmp_path):
    write_picture(path := tmp_path / "scope.png", speckle())
    desk.set_server(orthanc.server)
    open_path(qtbot, desk.window, path)
    desk.sign()
    row = desk.report.sending
    assert row.isVisible() and not row.send.isEnabled() and "not DICOM" in row.state.text()
