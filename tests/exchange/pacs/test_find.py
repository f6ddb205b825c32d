import socket
import subprocess
import sys
import threading
from dataclasses import replace
from datetime import date

import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pynetdicom import _config
from pynetdicom.acse import ACSE

from medviewer.base.errors import CancelledError, UsageError
from medviewer.core.image import Subject
from medviewer.exchange.pacs import find
from medviewer.exchange.pacs.find import echo, find_priors, find_studies
from medviewer.exchange.pacs.query import Query, date_range
from medviewer.exchange.pacs.settings import PacsError, Server
from tests.exchange.pacs.peers import HERE, Orthanc, free_port, make_study, wait_for
from tests.exchange.pacs.scripted import answer, arguments, scripted

STUDIES = {
    "now": {"date": "20240305", "accession": "A1"},
    "prior": {"date": "20230110", "accession": "A2", "modality": "CR"},
    "namesake": {"date": "20220101", "accession": "A3", "name": "Li^Si=李^四"},
    "wang": {"patient_id": "P002", "name": "王小东", "date": "20240331", "accession": "B1"},
    "smith": {"patient_id": "P0010", "name": "SMITH^JOHN", "date": "20240401", "accession": "C1"},
}


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    made = {key: make_study(folder, 1, **tags) for key, tags in STUDIES.items() if key != "wang"}
    made["wang"] = make_study(folder, 1, **STUDIES["wang"], SpecificCharacterSet="GB18030")
    with Orthanc(folder / "orthanc") as orthanc:
        orthanc.store(*(paths[0] for _, paths in made.values()))
        yield orthanc.server, {uid: key for key, (uid, _) in made.items()}


@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ({}, "smith wang now prior namesake"),
        ({"patient_id": " Ｐ001 "}, "now prior namesake"),
        ({"name": "张三"}, "now prior"),
        ({"name": "王小东"}, "wang"),
        ({"name": "smith, john"}, "smith"),
        ({"name": "赵"}, ""),
        ({"date": "2024年3月5日"}, "now"),
        ({"date": "2024-03"}, "wang now"),
        ({"date": "..2023"}, "prior namesake"),
        ({"modality": "cr, dx"}, "prior"),
        ({"accession": "B1", "modality": "us"}, "wang"),
    ],
)
def test_a_search_finds_what_was_typed_newest_first(archive, typed, wanted):
    server, names = archive
    assert [names[x.uid] for x in find_studies(server, Query(**typed)).studies] == wanted.split()


def test_the_commands_test_and_list(archive, cli):
    server, names = archive
    assert cli("pacs", "echo", *arguments(server)).status == 0
    done = cli("pacs", "find", *arguments(server), "--name", "王", "--json")
    (row,) = done.rows
    assert names[row["study_uid"]] == "wang"
    assert (row["patient_id"], row["patient_name"]) == ("P002", "王小东")
    assert (row["date"], row["modalities"]) == ("2024-03-31", ["US"])
    assert "Zhang San 张 三" in cli("pacs", "find", *arguments(server), "--date", "2023").out
    assert cli("pacs", "find", *arguments(server), "--date", "03/04/2024").status == 2


def test_priors_are_of_the_same_person_only(archive):
    server, names = archive
    own = next(uid for uid, name in names.items() if name == "now")
    subject = Subject("Zhang^San=张^三", "P001", "19700325", study_uid=own)
    found = find_priors(server, subject)
    assert [names[study.uid] for study in found.studies] == ["prior"]
    assert found.warnings[0].endswith(": 1")
    assert find_priors(server, replace(subject, patient_id="P00*")).studies == ()
    with pytest.raises(UsageError, match="no patient id"):
        find_priors(server, replace(subject, patient_id=""))


def test_a_refusal_keeps_its_reason_on_a_busy_computer(archive, monkeypatch):
    send = ACSE.send_request

    def send_and_fall_behind(acse):
        send(acse)
        wait_for(lambda: not acse.dul.to_user_queue.empty() and not acse.socket._is_connected)

    monkeypatch.setattr(ACSE, "send_request", send_and_fall_behind)
    with pytest.raises(PacsError, match="its AE title is not WRONG"):
        echo(replace(archive[0], called="WRONG"))


def test_each_failure_to_connect_has_its_own_words(archive, cli):
    server, _ = archive
    with pytest.raises(PacsError, match="its AE title is not WRONG"):
        echo(replace(server, called="WRONG"))
    with pytest.raises(PacsError, match=r"(?i)admit this computer as OTHER|lost|refused"):
        find_studies(replace(server, calling="OTHER"), Query())
    done = cli("pacs", "echo", f"{HERE}:{free_port()}", "--called", "X")
    assert (done.status, "cannot be reached" in done.err) == (1, True)
    with socket.create_server((HERE, 0)) as silent:
        mute = Server(HERE, silent.getsockname()[1], "X", timeout_s=0.3)
        with pytest.raises(PacsError, match=r"did not answer for 0\.3 seconds"):
            echo(mute)
        calls = iter(range(100))
        with pytest.raises(CancelledError):
            echo(replace(mute, timeout_s=600), lambda: next(calls) > 4)


@pytest.fixture
def raw_texts(monkeypatch):
    """The scripted server's log would decode them."""
    monkeypatch.setattr(_config, "LOG_REQUEST_IDENTIFIERS", False)
    monkeypatch.setattr(_config, "LOG_RESPONSE_IDENTIFIERS", False)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("term", "name", "encoded"),
    [
        ("ISO_IR 192", "王𠮷", "王𠮷".encode()),
        ("GB18030", "王𠮷", "王𠮷".encode("gb18030")),
        ("GBK", "王誠", "王誠".encode("gbk")),  # It ends in the byte of a backslash.
        ("\\ISO 2022 IR 58", "王东", b"\x1b$)A" + "王东".encode("gb2312")),
        ("", "王小东", "王小东".encode("gbk")),
    ],
)
def test_chinese_survives_a_server_with_one_character_set(raw_texts, term, name, encoded):
    def one_set_only(event):
        asked = event.request.Identifier.getvalue()
        stated = event.identifier.get_item("SpecificCharacterSet")
        stated = stated.value if stated else b""
        if (stated.decode() if isinstance(stated, bytes) else "\\".join(stated)).strip() != term:
            yield 0xC000, None
        elif b"*" + encoded[: 6 if "2022" in term else 2] in asked:
            status, found = answer(**({"SpecificCharacterSet": term} if term else {}))
            found.PatientName = pydicom.valuerep.PersonName(encoded)
            found.PatientName.encode = lambda *_: encoded
            yield status, found

    with scripted(find=one_set_only) as server:
        assert [x.patient_name for x in find_studies(server, Query(name=name)).studies] == [name]


def test_what_a_server_did_not_filter_is_filtered_here():
    def everything(event):
        for name, day, modality in (
            ("张三", "20240305", "US"),
            ("李四", "20240305", "US"),
            ("张三", "20200101", "US"),
            ("张三", "20240305", "CT"),
        ):
            tags = {"PatientName": name, "StudyDate": day, "ModalitiesInStudy": modality}
            yield 0xFF01, answer(SpecificCharacterSet="ISO_IR 192", **tags)[1]

    with scripted(find=everything) as server:
        (study,) = find_studies(server, Query(name="张三", date="2024", modality="US")).studies
    assert (study.patient_name, study.date, study.modalities) == ("张三", "20240305", ("US",))


def test_a_server_that_drops_chinese_from_its_answers_is_pointed_out(tmp_path):
    with Orthanc(tmp_path, DefaultEncoding="Latin1") as orthanc:
        orthanc.store(*make_study(tmp_path / "made", 1)[1])
        found = find_studies(orthanc.server, Query(name="张三"))
    assert [study.patient_id for study in found.studies] == ["P001"]
    assert "no Chinese characters" in found.warnings[0]


def test_a_search_that_the_server_stops_is_not_shown_as_whole():
    with scripted(find=lambda _: iter([answer(), (0xA700, None)])) as server:
        found = find_studies(server, Query())
    assert len(found.studies) == 1
    assert "not complete" in found.warnings[0] and "0xA700" in found.warnings[0]
    with (
        scripted(find=lambda _: iter([(0xA900, None)])) as server,
        pytest.raises(PacsError, match=r"refused the search.*0xA900"),
    ):
        find_studies(server, Query())


def test_a_long_list_is_cut_and_cancelled_at_the_server(monkeypatch):
    monkeypatch.setattr(find, "MOST_STUDIES", 3)
    cancelled = threading.Event()

    def endless(event):
        yield from (answer() for _ in range(4))
        wait_for(lambda: event.is_cancelled)
        cancelled.set()
        yield 0xFE00, None

    with scripted(find=endless) as server:
        found = find_studies(server, Query())
        assert cancelled.wait(60)
    assert (len(found.studies), "Narrow the search" in found.warnings[0]) == (3, True)


@pytest.mark.parametrize(
    ("typed", "first", "last"),
    [
        ("", "", ""),
        ("２０２４／３／５", "20240305", "20240305"),
        ("25.03.2024", "20240325", "20240325"),
        ("5 Mar 2024", "20240305", "20240305"),
        ("2024年2月", "20240201", "20240229"),
        ("202402", "20240201", "20240229"),
        ("2023-2024", "20230101", "20241231"),
        ("20240301-20240331", "20240301", "20240331"),
        ("20240301-", "20240301", ""),
        ("-20240301", "", "20240301"),
        ("2024-03-01-2024-03-31", "20240301", "20240331"),
        ("2024/3/1-2024/3/31", "20240301", "20240331"),
        ("2024-03-31 to 2024-03-01", "20240301", "20240331"),
        ("2024-05..2024-03", "20240301", "20240531"),
        ("2024年3月1日至2099年1月1日", "20240301", "20990101"),
        ("今天", *[f"{date.today():%Y%m%d}"] * 2),
    ],
)
def test_dates_as_people_type_them(typed, first, last):
    assert date_range(typed) == (first, last)


@pytest.mark.parametrize("typed", ["03/04/2024", "45000", "2024-13-45", "soon", "2024-03-01-31"])
def test_a_doubtful_date_is_refused(typed):
    with pytest.raises(UsageError):
        Query(date=typed)


@given(
    st.dates(date(1950, 1, 1), date(2024, 1, 1)), st.sampled_from(["-", "/", ".", ""]), st.data()
)
def test_any_period_is_read_back(first, gap, data):
    last = data.draw(st.dates(first, date(2024, 1, 1)))
    between = data.draw(st.sampled_from(["..", "~", " - ", "-", "至"]))
    typed = between.join(f"{day:%Y{gap}%m{gap}%d}" for day in (first, last))
    assert date_range(typed) == (f"{first:%Y%m%d}", f"{last:%Y%m%d}")


def test_nothing_of_the_network_is_loaded_until_it_is_used():
    modules = "cli.pacs", "exchange.pacs.outbox", "exchange.pacs.query", "cli.main"
    code = f"import sys, {', '.join(f'medviewer.{name}' for name in modules)}"
    code += "; sys.exit(bool({'pynetdicom', 'pydicom'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
