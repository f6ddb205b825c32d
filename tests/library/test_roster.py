import os
import shutil
from dataclasses import replace

import numpy as np
import PIL.Image
import pydicom
import pytest

from medviewer.base.errors import InputError, UsageError
from medviewer.core.patient import Exam, Patient
from medviewer.demo.cornea import Cornea, simulate_exam
from medviewer.demo.scans import Visit, write_phantom
from medviewer.demo.speckle import Phantom
from medviewer.formats.pentacam.writer import write_exam
from medviewer.library import index
from medviewer.library.details import BIRTH_DATE, EXAM_DATE, NAME, enter_details, typed_date
from medviewer.library.exams import find_exams, prior_of
from medviewer.library.roster import read_roster, remembered_roster


def scan(path, patient, day, name=None, part="THYROID", number=1):
    phantom = Phantom(np.full((16, 16), 90, np.uint8), 0.1, ())
    visit = Visit(day, "Ultrasound", "19700601", "F")
    write_phantom(path, [phantom], patient=patient, body_part=part, visit=visit, number=number)
    if name:
        dataset = pydicom.dcmread(path)
        dataset.SpecificCharacterSet, dataset.PatientName = "ISO_IR 192", name
        dataset.save_as(path)
    os.utime(path, (1e9, 1e9 + int(day)))
    return path


def picture(path, shade):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.new("L", (16, 16), shade).save(path)
    return path


def listed(roster):
    return [(own[0].patient.title, [exam.date for exam in own]) for own in roster.patients]


@pytest.fixture
def clinic(tmp_path):
    scan(tmp_path / "a.dcm", "007", "20230310", "张^三")
    scan(tmp_path / "b.dcm", "12", "20231105", "Müller^Anna")
    scan(tmp_path / "c.dcm", "007", "20240318", "张^三", number=2)
    scan(tmp_path / "d.dcm", "007", "20240318", "张^三", number=1)
    return tmp_path


def test_patients_and_exams_come_newest_first_and_images_as_acquired(clinic):
    roster = read_roster(clinic)
    assert listed(roster) == [("张 三", ["20240318", "20230310"]), ("Müller Anna", ["20231105"])]
    walk = [clinic / f"{name}.dcm" for name in "dcab"]
    assert [roster.file_after(file, 1) for file in walk] == [*walk[1:], None]
    assert [roster.file_after(file, -2) for file in walk] == [None, None, *walk[:2]]


@pytest.mark.parametrize(
    ("query", "found"),
    [
        *((text, ["张 三"]) for text in ("张三", "张", "phantom-7", "２０２４", "2023/3/10")),
        *((text, ["张 三"]) for text in ("2024年3月", "20240318", "2024.03.18")),
        *((text, ["Müller Anna"]) for text in ("anna MÜLLER", "2023-11", "PHANTOM-12")),
        ("anna 2024", []),
    ],
)
def test_search_takes_names_ids_and_dates_as_people_type_them(clinic, query, found):
    assert [own[0].patient.title for own in read_roster(clinic).search(query)] == found


def test_an_exams_key_outlasts_new_files_and_the_choice_of_folder(clinic):
    before = read_roster(clinic).exam_of(clinic / "c.dcm")
    scan(clinic / "more" / "0.dcm", "007", "20240318", "张^三", number=3)
    after = read_roster(clinic).exam_of(clinic / "c.dcm")
    assert (after.key, len(after.files)) == (before.key, 3)
    assert read_roster(clinic / "more").patients[0][0].key == before.key
    assert len({exam.key for exam in find_exams([clinic])}) == 3


def test_the_prior_is_the_latest_earlier_exam_of_the_same_organ(clinic):
    scan(clinic / "film.dcm", "007", "20240101", "张^三", part="CHEST")
    now, film, old = exams = read_roster(clinic).patients[0]
    assert [prior_of(exam, exams) for exam in (now, film, old)] == [old, None, None]


def test_a_persons_scans_and_images_are_one_patient(tmp_path):
    scan(tmp_path / "a.dcm", "7", "20230310", "Li^Wei")
    eye = replace(simulate_exam(Cornea(), patient="Li Wei"), patient_id="phantom 007")
    lead = write_exam(tmp_path, eye)[0]
    ((maps, images),) = read_roster(tmp_path).patients
    assert (maps.maps, maps.date, dict(maps.files)) == (True, "20240115", {lead: "OD"})
    assert prior_of(maps, [images]) is None


def test_a_remembered_list_is_used_until_anything_changes(clinic, monkeypatch):
    assert read_roster(clinic) and remembered_roster(clinic) is None  # too few to leave names
    monkeypatch.setattr(index, "_MANY_FILES", 0)
    loose = picture(clinic / "P5" / "1.png", 10)
    made, known = read_roster(clinic), remembered_roster(clinic)
    assert known.patients == made.patients and read_roster(clinic, known=known) is known
    enter_details(known.exam_of(loose), {EXAM_DATE: "20250101"}, "")
    known = read_roster(clinic, known=known)
    assert listed(known)[0] == ("P5", ["20250101"])
    scan(clinic / "b.dcm", "13", "20231106", "Other^One")
    assert ("Other One", ["20231106"]) in listed(read_roster(clinic, known=known))


def test_typed_details_follow_the_pictures_and_can_be_withdrawn(tmp_path):
    files = [picture(tmp_path / "P1" / f"{number}.png", number) for number in range(6)]
    picture(tmp_path / "P2" / "0.png", 99)
    exam = read_roster(tmp_path).exam_of(files[0])
    assert exam.unstated == (NAME, BIRTH_DATE, EXAM_DATE)
    enter_details(exam, {NAME: "王芳", BIRTH_DATE: "19800302", EXAM_DATE: "20240301"}, "Li")
    assert read_roster(tmp_path).exam_of(files[0]).key == exam.key
    picture(files[0], 200)
    files[1].rename(files[1].with_name("z.png"))
    shutil.move(tmp_path / "P1", tmp_path / "P9")
    typed, other = sorted(find_exams([tmp_path]), key=lambda one: not one.date)
    assert (typed.patient.title, typed.date, typed.age) == ("王芳", "20240301", 43)
    assert (other.patient.title, other.date) == ("P2", "")
    enter_details(typed, {NAME: ""}, "Li")
    assert listed(read_roster(tmp_path))[0] == ("P9", ["20240301"])


def test_anonymous_pictures_that_are_given_one_name_become_one_patient(tmp_path):
    root = tmp_path / "export"  # Among other folders of pictures, it would pass for a patient's.
    files = [picture(root / f"IMG_000{number}.png", number) for number in range(4)]
    roster = read_roster(root)
    assert not roster.named
    for file, day in zip(files, ("20240301", "20240301", "20230301"), strict=False):
        enter_details(roster.exam_of(file), {NAME: "Wang Fang", EXAM_DATE: day}, "")
    assert listed(read_roster(root)) == [
        ("Wang Fang", ["20240301", "20230301"]),
        ("IMG_0003.png", [""]),
    ]


def test_damaged_details_cost_neither_the_list_nor_the_file(tmp_path):
    picture(tmp_path / "P1" / "1.png", 1)
    (store := tmp_path / "P1" / ".medviewer" / "details.json").parent.mkdir()
    store.write_text("{")
    ((exam,),) = read_roster(tmp_path).patients
    with pytest.raises(InputError, match=r"details\.json"):
        enter_details(exam, {NAME: "A"}, "")
    assert store.read_text("utf-8") == "{"


@pytest.mark.parametrize(
    "text",
    [
        "1970-03-25",
        "19700325",
        "1970/3/25",
        "1970年3月25日",
        "25.03.1970",
        "3/25/1970",
        "２５ Mar 1970",
    ],
)
def test_a_date_is_read_as_people_write_it(text):
    assert typed_date(text) == "19700325"


@pytest.mark.parametrize(
    "text", ["03/04/1970", "25.03.70", "1970", "45000", "1970-02-30", "2999-1-1"]
)
def test_a_doubtful_date_is_refused(text):
    with pytest.raises(UsageError, match=text):
        typed_date(text)


@pytest.mark.parametrize(
    ("day", "age"), [("20240601", 1), ("20240531", 11 / 12), ("20230601", 0), ("20220101", None)]
)
def test_age_is_counted_on_the_day_of_the_exam(day, age):
    assert Exam(Patient("P", birth_date="20230601"), day, {}).age == age
