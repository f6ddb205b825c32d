"""Servers, searches, fetches and priors in the real window, against Orthanc."""

import shutil
from dataclasses import replace

import psutil
import pytest
from PySide6.QtWidgets import QWidget

from medviewer.exchange.pacs.settings import read_servers
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.subject import read_subject
from medviewer.library.store.folder import start_study
from tests.exchange.pacs.peers import Orthanc, Relay, all_files, free_port, make_study
from tests.exchange.pacs.test_tls import made
from tests.formats.making import write_picture
from tests.gui.driving import answer_notice, notices, open_path
from tests.gui.test_blindness import words_of

__all__ = ["made"]


def sockets():
    return {(one.laddr, one.raddr) for one in psutil.Process().net_connections()}


def test_nothing_connects_until_a_server_is_added_and_tested(desk, orthanc, home):
    before = sockets()
    for tab in ("receive", "outbox", "search"):
        desk.tab(tab)
    assert desk.page.search.add.isVisible() and sockets() <= before
    assert not {"pacs.json", "outbox", "images"} & {path.name for path in home.iterdir()}

    dialog = desk.enter_server(orthanc.server)
    assert not dialog.tls.isVisible() and not dialog.by_move.isVisible()
    for field, typed, said in (
        (dialog.port, "10 4", "A port is a number"),
        (dialog.port, str(free_port()), "ORTHANC"),
        (dialog.called, "<b>WRONG</b>", "<b>WRONG</b>"),
    ):
        right = field.text()
        field.setText(typed)
        desk.click(dialog.test)
        assert said in dialog.answer.text() and "The server answers." not in dialog.answer.text()
        field.setText(right)
        assert dialog.answer.text() == ""
    dialog.port.setText("".join(chr(ord(digit) + 0xFEE0) for digit in dialog.port.text()))
    desk.click(dialog.test)
    assert dialog.answer.text() == "The server answers."
    desk.click(dialog.save)
    assert read_servers() == [replace(orthanc.server, name="ORTHANC")]

    desk.click(desk.page.search.edit)
    desk.confirm(desk.dialog.remove)
    assert read_servers() == [] and desk.page.search.add.isVisible()


def test_a_server_over_tls(desk, made, tmp_path):
    tls = made["here"]
    files = {
        "Certificate": tls.certificate,
        "PrivateKey": tls.key,
        "TrustedCertificates": tls.authority,
    }
    settings = {f"DicomTls{name}": value for name, value in {**files, "Enabled": True}.items()}
    with Orthanc(tmp_path, **settings) as orthanc:
        dialog = desk.enter_server(orthanc.server)
        desk.click(dialog.more)
        desk.tick(dialog.tls)
        desk.click(dialog.test)
        assert "not trusted" in dialog.answer.text()
        for name, field in dialog.tls_files.items():
            field.set_path(getattr(tls, name))
        desk.click(dialog.test)
        assert dialog.answer.text() == "The server answers."
    desk.click(dialog.save)
    desk.set_server(replace(orthanc.server, port=104))
    assert [(one.port, one.tls) for one in read_servers()] == [(104, tls)]


def test_a_search_by_each_field_and_what_a_blind_reader_sees(desk, orthanc, tmp_path):
    _, first = make_study(tmp_path, 2)
    _, second = make_study(tmp_path, 1, "P002", "<b>Li</b>^Si", "20230102", "DX", "A2")
    orthanc.store(*first, *second)
    desk.set_server(orthanc.server)

    (row,) = desk.search(name="张三")
    assert row[:3] + row[4:5] + row[6:] == [
        "Zhang San 张 三",
        "P001",
        "1970-03-25",
        "2024-03-05",
        "US",
        "2",
        "A1",
    ]
    for typed in ({"patient_id": "P002"}, {"date": "2023年1月"}, {"accession": "A2"}):
        assert [row[0] for row in desk.search(**typed)] == ["<b>Li</b> Si"]
    assert [row[1] for row in desk.search("X-ray")] == ["P002"]
    assert [row[4] for row in desk.search(date="2020..")] == ["2024-03-05", "2023-01-02"]
    assert desk.search() == [] and desk.page.search.fields["date"].text()
    assert desk.search(date="last spring") == [] and "not a date" in desk.page.search.status.text()

    def readable():
        shown = (one for one in desk.window.findChildren(QWidget) if one.isVisible())
        return " ".join(word for one in shown for word in words_of(one))

    desk.search(name="zhang")
    assert "张" in readable()
    desk.window.reader.set_blind(lambda path: "case")
    assert "张" not in readable() and "zhang" not in readable()
    assert not desk.window.shell.actions["pacs_priors"].isEnabled()


@pytest.mark.parametrize("way", ["server", "mover"])
def test_a_fetch_opens_on_its_exam_among_the_others(desk, orthanc, tmp_path, home, way):
    new, old = make_study(tmp_path, 2), make_study(tmp_path, 3, "P002", "Li^Si", "20200101")
    orthanc.store(*new[1], *old[1])
    desk.set_server(getattr(orthanc, way))
    desk.fetch(patient_id="P001")
    desk.fetch(patient_id="P002")
    window = desk.window
    assert window.shell.layout.page == "images" and window.folder.path == home / "images"
    subject = window.viewport.image.subject
    assert (subject.study_uid, subject.instance_number) == (old[0], 1)
    assert len(window.chart.exam.files) == 3 and len(window.chart.roster.patients) == 2
    painter = window.shell.layout.panel("patients").view.painter
    assert [painter.texts(file)[0] for file in window.chart.exam.files][::2] == [
        "Image 1",
        "Image 3",
    ]


@pytest.mark.parametrize("end", ["server stops", "cancel", "window closes"])
def test_a_fetch_that_ends_midway_is_completed_later(desk, restart, orthanc, tmp_path, home, end):
    _, files = make_study(tmp_path, 12, size=128)
    orthanc.store(*files)
    with Relay(orthanc.port, 90_000) as relay:
        desk.set_server(replace(orthanc.server, port=relay.port))
        desk.search(patient_id="P001")
        tab = desk.page.search
        tab.fetch.click()
        desk.until(lambda: relay.reached.is_set() and tab.fetching.bar.value() > 0)
        assert tab.fetching.isVisible() and " of 12" in tab.fetching.label.text()
        if end == "window closes":
            desk = restart(desk)
        else:
            orthanc.kill() if end == "server stops" else tab.fetching.button.click()
            desk.wait()
            assert ("of 12 images" if end == "server stops" else "incomplete") in tab.status.text()
            assert desk.window.viewport.image is None
        kept = all_files(home / "images")
        assert 0 < len(kept) < 12 and all(open_image(one).read_frame(0) for one in kept)
        if end == "server stops":
            orthanc.start()
        desk.fetch(patient_id="P001")
    assert len(all_files(home / "images")) == len(desk.window.chart.exam.files) == 12


def test_priors_are_the_same_patients_and_join_the_open_folder(qtbot, desk, orthanc, tmp_path):
    _, today = make_study(tmp_path / "门诊", 2, name="Zhang^San")
    sent = tmp_path / "sent"
    prior, files = make_study(sent, 2, name="ZHANG^SAN", date="20230305")
    for others in (
        {"name": "Wang^Wu"},
        {"PatientBirthDate": "19810325"},
        {"PatientBirthDate": "19700326"},
        {"patient_id": "P0011"},
        {"modality": "CT"},
        {"date": "20250101"},
    ):
        files += make_study(sent, 1, **{"name": "Zhang^San", "date": "20220305", **others})[1]
    orthanc.store(*today, *files)
    open_path(qtbot, desk.window, tmp_path / "门诊")
    assert not desk.links.priors.isVisible()
    desk.set_server(orthanc.server)
    desk.to_images()
    shown, chart = desk.window.viewport.image, desk.window.chart

    desk.click(desk.links.priors)
    assert desk.window.viewport.image is shown
    assert [exam.date for exam in chart.exams] == ["20240305", "20230305"]
    assert {read_subject(file).study_uid for file in chart.prior.files} == {prior}
    (said,) = notices(desk.window)
    assert "fetched: 1" in said and "in the PACS: 2" in said and said.endswith(": 3")

    desk.click(desk.links.priors)
    assert "here already" in notices(desk.window)[0] and len(all_files(tmp_path / "门诊")) == 4

    make_study(tmp_path / "next", 1, "P002")
    open_path(qtbot, desk.window, tmp_path / "next")
    assert notices(desk.window) == []


def test_priors_stay_out_of_a_research_study(qtbot, desk, orthanc, tmp_path, home):
    make_study(tmp_path / "study", 1)
    start_study(tmp_path / "study")
    orthanc.store(*make_study(tmp_path / "sent", 1, date="20230305")[1])
    desk.set_server(orthanc.server)
    open_path(qtbot, desk.window, tmp_path / "study")
    desk.click(desk.links.priors)
    assert len(list((tmp_path / "study").rglob("*.dcm"))) == 1
    answer_notice(desk.window, "Open")
    desk.wait()
    assert desk.window.folder.path == home / "images" and desk.window.chart.exam.date == "20230305"


def test_a_twin_or_a_saved_picture_does_not_pass_for_a_missing_image(desk, orthanc, tmp_path, home):
    _, files = make_study(tmp_path, 3)
    orthanc.store(files[0])
    desk.set_server(orthanc.server)
    desk.fetch(patient_id="P001")
    (first,) = (home / "images").glob("*/*.dcm")
    shutil.copy(first, first.with_name(f"{first.name[:12]}-{'0' * 12}.dcm"))
    write_picture(first.with_name("saved.png"))
    orthanc.store(*files[1:])
    desk.fetch(patient_id="P001")
    assert {read_subject(one).instance_number for one in first.parent.glob("*.dcm")} == {1, 2, 3}
