"""Signed reports on the disk."""

import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

import PIL.Image
import pytest

from medviewer.base.errors import MedviewerError
from medviewer.library.details import NAME, enter_details
from medviewer.library.drafts import Draft, read_draft, write_draft
from medviewer.library.roster import read_roster
from medviewer.library.signed import (
    ReportState,
    Signed,
    SignedMeanwhileError,
    read_signed,
    report_state,
    store_signed,
)
from medviewer.library.store.folder import start_study
from medviewer.library.store.notes import ExamNotes
from medviewer.study.package import merge_package, write_package
from tests.formats.making import cli

__all__ = ["cli"]

REPORT = Signed("thyroid", "Li Wei", "2024-04-15T09:00:00+08:00", "Barnabas", b"%PDF Barnabas")


@pytest.fixture
def files(tmp_path):
    (folder := tmp_path / "cases/P1").mkdir(parents=True)
    for number in range(3):
        PIL.Image.new("L", (64, 48), number).save(folder / f"{number}.png")
    return sorted(folder.iterdir())


def test_the_state_goes_from_nothing_to_draft_to_signed(files):
    states = [report_state(ExamNotes(*files))]
    write_draft(ExamNotes(*files), "gist", Draft().typed("findings", "x", ""), Draft(), "")
    states.append(report_state(ExamNotes(*files)))
    store_signed(files, None, REPORT)
    assert [*states, report_state(ExamNotes(*files))] == list(ReportState)


def test_two_people_keep_each_others_parts_of_a_draft(files):
    first, second = ExamNotes(*files), ExamNotes(*files)
    write_draft(first, "gist", Draft().typed("findings", "a", ""), Draft(), "A")
    write_draft(second, "gist", Draft().typed("impression", "b", ""), Draft(), "B")
    assert read_draft(ExamNotes(*files), "gist").edits.keys() == {"findings", "impression"}


def test_it_outlasts_a_rename_and_the_loss_of_an_image_and_the_notes(files, tmp_path):
    store_signed(files, None, REPORT)
    files[0].unlink()
    shutil.rmtree(files[0].parent / ".medviewer/exams")
    moved = files[0].parent.rename(tmp_path / "王")
    (found,) = read_signed([(moved / "2.png").rename(moved / "x.png")])
    assert replace(found, id="") == REPORT


@pytest.mark.parametrize("suffix", ["pdf", "json"])
@pytest.mark.parametrize("harm", ["changed", "missing"])
def test_tampering_is_noticed(files, suffix, harm):
    store_signed(files, None, REPORT)
    (path,) = files[0].parent.glob(f".medviewer/reports/*.{suffix}")
    path.write_bytes(path.read_bytes().replace(b"Barnabas", b"Barnabus"))
    if harm == "missing":
        path.unlink()
    (found,) = read_signed(files)
    assert harm in found.fault and not found.pdf and "Barnabus" not in found.text


@pytest.mark.parametrize("name", ["", " ", "root", "Administrator", "Dr.", "医生", "x", "123"])
def test_no_signature_without_a_name(files, name):
    with pytest.raises(MedviewerError, match="your own name"):
        store_signed(files, None, replace(REPORT, signer=name))
    assert not read_signed(files)


def test_of_several_who_sign_at_once_one_succeeds(files):
    def sign(name):
        with suppress(SignedMeanwhileError):
            store_signed(files, None, replace(REPORT, signer=name, pdf=name.encode()))
            return name

    with ThreadPoolExecutor(4) as pool:
        (winner,) = filter(None, pool.map(sign, ("Ana", "Ben", "Cai", "Dan")))
    assert [(one.signer, one.pdf) for one in read_signed(files)] == [(winner, winner.encode())]


def test_two_copies_that_were_signed_apart_merge_into_both_reports(files, tmp_path):
    other = shutil.copytree(files[0].parent, tmp_path / "laptop")
    store_signed(files[:1], None, REPORT)
    store_signed([other / "1.png"], None, replace(REPORT, signer="Ana Ruiz", pdf=b"other"))
    shutil.copytree(other, files[0].parent, dirs_exist_ok=True)
    assert {one.pdf for one in read_signed(files)} == {REPORT.pdf, b"other"}


def test_a_picture_that_two_patients_share_gives_neither_the_other_s_entries(files, tmp_path):
    (folder := tmp_path / "export").mkdir()
    ann = [files[0].rename(folder / "P001_0.png"), files[1].rename(folder / "P001_1.png")]
    ben = [shutil.copy(ann[0], folder / "P002_0.png"), files[2].rename(folder / "P002_1.png")]
    write_draft(ExamNotes(*ann), "gist", Draft().typed("findings", "x", ""), Draft(), "")
    store_signed(ann, None, REPORT)
    enter_details(read_roster(folder).exam_of(ann[0]), {NAME: "Ann"}, "")
    assert not read_signed(ben) and not report_state(ExamNotes(*ben))
    titles = [read_roster(folder).exam_of(own[0]).patient.title for own in (ann, ben)]
    assert titles == ["Ann", "P002"]
    store_signed(ben, None, replace(REPORT, pdf=b"Ben's"))
    PIL.Image.new("L", (64, 48), 9).save(ann[1])
    assert [one.pdf for own in (ann, ben) for one in read_signed(own)] == [REPORT.pdf, b"Ben's"]


def test_a_conclusion_travels_in_a_package_and_back(files, tmp_path):
    def conclude(own, text):
        notes = ExamNotes(*own)
        before = read_draft(notes, "gist")
        write_draft(notes, "gist", before.typed("conclusion", text, ""), before, "Li")

    def send(source, target):
        write_package(source, tmp_path / "a.mvpack", "Li")
        assert not merge_package(target, tmp_path / "a.mvpack").problems
        notes = ExamNotes(*sorted(target.glob("P1/*.png")))
        return report_state(notes), read_draft(notes, "gist").edits["conclusion"].text

    start_study(cases := tmp_path / "cases")
    conclude(files, "随访")
    store_signed(files, None, REPORT)
    assert send(cases, tmp_path / "away") == (ReportState.DRAFT, "随访")
    conclude(sorted(tmp_path.glob("away/P1/*.png")), "Resect.")
    assert send(tmp_path / "away", cases) == (ReportState.SIGNED, "Resect.")


def test_neither_a_copy_nor_a_package_holds_a_report(files, cli, tmp_path):
    start_study(cases := tmp_path / "cases")
    write_draft(ExamNotes(*files), "gist", Draft().typed("findings", "Barnabas", ""), Draft(), "")
    store_signed(files, None, REPORT)
    (files[0].parent / "saved.pdf").write_bytes(REPORT.pdf)
    cli("deidentify", cases, "--out", tmp_path / "out/copy", "--no-mask")
    assert len(list(tmp_path.glob("out/copy/**/*.png"))) == 3
    write_package(cases, tmp_path / "a.mvpack", "Ana")
    with zipfile.ZipFile(tmp_path / "a.mvpack") as package:
        package.extractall(tmp_path / "out/package")
    shared = [path for path in tmp_path.glob("out/**/*") if path.is_file()]
    assert len(shared) > 6 and not any(b"Barnabas" in path.read_bytes() for path in shared)
