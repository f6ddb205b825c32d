"""A signed report's DICOM objects, on real clips, films and character sets."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from medviewer.analyses.signing import sign
from medviewer.exchange.dicom.signed import Companion, SignedExam
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.opening import open_image
from medviewer.library.signed import read_signed
from medviewer.library.store.folder import fingerprint
from medviewer.reports.content import Report, ReportedFrame
from medviewer.reports.frozen import frozen_frames
from tests.exchange.pacs.peers import make_study, run
from tests.exchange.test_dicom_results import CALIPER, LESIONS, SOURCES


def signed_exam(*files):
    frames = []
    for image in map(open_image, files):
        frame = min(3, image.frame_count - 1)
        rois = tuple(replace(roi, frame=frame) for roi in (*LESIONS, CALIPER))
        numbers = {roi.id: str(number) for number, roi in enumerate(LESIONS, 2)}
        image_id = fingerprint(image.path)
        frames.append(ReportedFrame(image_id, frame, rois, numbers, image.calibration, True))
    report = Report("报告", "", (), (), (), (), (), "随访", "Li Wei", frames=tuple(frames))
    sign(report, "thyroid", files)
    return SignedExam(read_signed(files), files)


def datasets(exam):
    return [pydicom.dcmread(io.BytesIO(one)) for one in exam.objects(exam.signed[0], Companion)]


@pytest.mark.parametrize("name", [name for name in SOURCES if "/" in name])
def test_they_are_valid_in_the_sources_study_with_lasting_uids(data, tmp_path, name):
    exam = signed_exam(source := shutil.copyfile(data / "dicom" / name, tmp_path / "image"))
    subject, made = open_image(source).subject, datasets(exam)
    assert [one.Modality for one in made] == ["DOC", "OT", "SR", "SEG"]
    for one in made:
        assert (one.StudyInstanceUID, one.PatientID) == (subject.study_uid, subject.patient_id)
        assert one.file_meta.MediaStorageSOPInstanceUID == one.SOPInstanceUID
        one.save_as(tmp_path / "made.dcm")
        said = run("dciodvfy", tmp_path / "made.dcm").stderr
        assert said and [line for line in said.splitlines() if "Error" in line] == []
    uids = [(one.SeriesInstanceUID, one.SOPInstanceUID) for one in made]
    assert uids == [(one.SeriesInstanceUID, one.SOPInstanceUID) for one in datasets(exam)]
    assert len({uid for pair in uids for uid in pair}) == 8


def test_two_studies_of_a_day_get_their_own_and_a_replaced_image_gets_none(tmp_path):
    (first, (one,)), (second, (other,)) = (
        make_study(tmp_path, 1, IssuerOfPatientID="EAST") for _ in range(2)
    )
    exam = signed_exam(one, other)
    made = datasets(exam)
    assert sorted(each.StudyInstanceUID for each in made) == sorted([first, second] * 4)
    assert {each.IssuerOfPatientID for each in made} == {"EAST"}

    make_study(tmp_path / "new", 1, StudyInstanceUID=second)[1][0].replace(other)
    exam = SignedExam(exam.signed, [one, other])
    assert exam.left_out == 1 and [each.StudyInstanceUID for each in datasets(exam)] == [first] * 4


def test_what_version_1_signed_is_sent_under_the_same_uids(tmp_path):
    """Other UIDs would put a report that is sent again into the PACS twice."""
    shutil.unpack_archive(Path(__file__).parents[1] / "samples" / "signed-1.zip", tmp_path)
    exam = SignedExam(read_signed(files := [tmp_path / "1.dcm"]), files)
    (frame,) = frozen_frames(exam.signed[0].content)
    assert (frame.rois[0].label, frame.rois[0].points[0]) == ("甲状腺结节", (3.25, 4))
    assert (frame.numbers[frame.rois[0].id], frame.calibration.spacing_mm) == ("2", (0.1, 0.2))
    assert {one.Modality: one.SOPInstanceUID for one in datasets(exam)} == {
        "DOC": "2.25.320228856486842904140334064986867568637",
        "OT": "2.25.172511377144112079357732918965609546823",
        "SR": "2.25.217036735308180714265267103554524811194",
        "SEG": "2.25.80079189506092702190596064091914094521",
    }
