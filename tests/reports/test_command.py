"""`medviewer report` with a draft, an assumed rate and DICOM."""

import re
import shutil
import subprocess

import pytest
from pydicom import dcmread

from medviewer.analyses.cornea.exams import find_exams
from medviewer.demo.cornea import write_demo
from medviewer.library import exams
from medviewer.library.details import NAME, enter_details
from medviewer.library.drafts import Draft, write_draft
from medviewer.library.signed import Signed, store_signed
from medviewer.library.store.notes import ExamNotes
from tests.formats.making import cli, write_picture
from tests.reports.patients import copy_patient, write_read_patient
from tests.reports.pdf_reading import page_texts

__all__ = ["cli"]


@pytest.fixture(scope="module")
def patient(tmp_path_factory):
    return write_read_patient(tmp_path_factory.mktemp("read") / "PHANTOM-THYROID")


def test_two_nodules_with_a_prior_take_one_page_at_any_rate(cli, patient, tmp_path):
    chances = []
    for rate, said in ((0.02, "2%"), (0.4, "40%")):
        command = ("thyroid", patient[0].parent, "--prevalence", rate)
        assert cli("report", *command, "--out", tmp_path / "a.pdf").status == 0
        (page,) = page_texts(tmp_path / "a.pdf")
        found = re.findall(r"(\S+) probability of malignancy, assuming a rate of (\S+)", page)
        assert [own for _, own in found] == [said, said] and "2023-04-10" in page
        chances.append(int(found[0][0].strip("<>%")))
    assert chances[0] < chances[1]


def test_both_eyes_take_one_page(cli, tmp_path):
    write_demo(tmp_path)
    newest = next(tmp_path.rglob("Simulated_Cone_OD_18032024*ELE.CSV"))
    fellow = next(find_exams([next(tmp_path.rglob("Simulated_Cone_OS_18032024*ELE.CSV"))]))
    ExamNotes(fellow.paths[0]).enter({"conclusion cornea": "Said of the left eye."}, "")
    assert cli("report", "cornea", newest, "--out", tmp_path / "a.pdf").status == 0
    (page,) = page_texts(tmp_path / "a.pdf")
    assert page.index("Said of the left eye.") < page.index("Right eye (OD):")
    assert page.index("Right eye (OD):") < page.index("Left eye (OS):") < page.index("Findings")


def test_it_prints_the_draft_and_says_what_it_is_not(cli, patient, tmp_path):
    files = copy_patient(patient, tmp_path / "copy")
    draft = Draft().typed("impression", "My words.", "An earlier draft.")
    write_draft(ExamNotes(*files), "thyroid", draft, Draft(), "")
    store_signed(files, None, Signed("thyroid", "Li Wei", pdf=b"%PDF"))
    assert cli("report", "thyroid", files[0].parent, "--out", tmp_path / "a.pdf").status == 0
    (page,) = page_texts(tmp_path / "a.pdf")
    assert all(part in page for part in ("My words.", "may not match", "has a signed report"))
    assert "Signed by" not in page


def test_any_one_image_of_the_exam_has_its_conclusion(cli, patient, tmp_path):
    files = copy_patient(patient, tmp_path / "copy")
    write_draft(ExamNotes(*files), "thyroid", Draft().typed("conclusion", "Mine.", ""), Draft(), "")
    assert cli("report", "thyroid", files[-1], "--out", tmp_path / "a.pdf").status == 0
    assert "Mine." in page_texts(tmp_path / "a.pdf")[0]


def test_a_typed_name_is_no_patient_id(cli, tmp_path):
    (exam,) = exams.find_exams([file := write_picture(tmp_path / "export" / "a.png")])
    enter_details(exam, {NAME: "Wang Fang"}, "")
    assert cli("report", "gist", file, "--out", tmp_path / "a.pdf").status == 0
    (page,) = page_texts(tmp_path / "a.pdf")
    assert "Wang Fang" in page and "Patient ID" not in page


@pytest.mark.parametrize("source", ["dicom", "picture"])
def test_as_a_dicom_object(cli, patient, tmp_path, source):
    file = shutil.copy(patient[0], tmp_path)
    if source == "picture":
        write_picture(file := tmp_path / "a.png")
    out = tmp_path / "报告.DCM"
    for _ in range(2):
        assert cli("report", "gist", file, "--patient", "王小东", "--out", out).status == 0
    document = dcmread(out)
    assert document.SOPClassUID.name == "Encapsulated PDF Storage"
    if source == "dicom":
        for keyword in ("StudyInstanceUID", "PatientID", "PatientName", "StudyDate"):
            assert document[keyword] == dcmread(file)[keyword]
    else:
        assert document.PatientName == "王小东"
    (tmp_path / "a.pdf").write_bytes(document.EncapsulatedDocument)
    assert "not a medical device" in page_texts(tmp_path / "a.pdf")[0]
    if not shutil.which("dciodvfy"):
        pytest.skip("dciodvfy is not installed")
    said = subprocess.run(["dciodvfy", out], capture_output=True).stderr
    assert b"EncapsulatedPDF" in said and b"Error" not in said


def test_a_dicom_report_is_of_one_exam_and_is_never_shared(cli, patient, tmp_path):
    files = [shutil.copy(path, tmp_path / f"{at}.dcm") for at, path in enumerate(patient[::4])]
    out = tmp_path / "in/report.dcm"
    assert cli("report", "gist", *files, "--out", out).status == 2 and not out.exists()
    assert cli("report", "gist", files[0], "--out", files[1]).status == 2
    assert cli("report", "gist", files[0], "--out", out).status == 0
    shutil.copy(files[0], out.parent)
    assert cli("report", "gist", out.parent, "--out", out).status == 0
    cli("deidentify", out.parent, "--out", tmp_path / "copy", "--no-mask")
    (copy,) = tmp_path.glob("copy/**/*.dcm")
    assert "EncapsulatedDocument" not in dcmread(copy)
