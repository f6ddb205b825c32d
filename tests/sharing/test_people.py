"""One pseudonym for each person, and the same one as before."""

import csv
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from medviewer.core.cornea import Eye
from medviewer.demo.cornea import Cornea, simulate_exam
from medviewer.formats.pentacam.writer import write_exam
from medviewer.library.store.folder import start_study
from medviewer.sharing.deidentify import deidentify
from medviewer.sharing.names import Pseudonyms
from tests.formats.making import speckle, write_dicom, write_picture
from tests.links import needs_links

SECRET = Path(__file__).parents[1] / "samples/sharing-secret-1.json"
ANN = {"PatientID": "1234", "PatientName": "Lee^Ann", "PatientSex": "F"}
ANN |= {"PatientBirthDate": "19500304"}
BOB = ANN | {"PatientName": "Roe^Bob", "PatientSex": "M", "PatientBirthDate": "19811122"}


@pytest.fixture(autouse=True)
def secret(home):
    (home / "sharing").mkdir()
    shutil.copyfile(SECRET, home / "sharing/secret.json")


@pytest.fixture
def pseudonyms(tmp_path_factory):
    def run(*paths):
        folder = tmp_path_factory.mktemp("shared")
        shared = deidentify(paths, folder / "copy", mask=False, key_table=folder / "key.csv")
        assert shared.failures == []
        with shared.key_table.open(encoding="utf-8-sig") as stream:
            rows = list(csv.DictReader(stream))
        found = {Path(row["original"]).resolve(): row["pseudonym"] for row in rows}
        assert len(found) == len(rows)
        return found

    return run


def pictures(root, *folders):
    names = [f"{folder}/{name}.png" for folder in folders for name in "ab"]
    return [write_picture(root / name, speckle(seed=seed)) for seed, name in enumerate(names)]


@pytest.mark.parametrize(
    "folders",
    [
        ("P1", "P2", "P3"),
        ("张三", "李四", "Ann Lee"),
        ("P1/lesion1", "P1/lesion2", "P2/images"),
        ("GIST/001", "leiomyoma/001", "GIST/002"),
    ],
)
@pytest.mark.parametrize("way", ["whole", "each", "alone", "files", "above", "relative", "study"])
def test_one_pseudonym_however_the_paths_are_given(
    pseudonyms, tmp_path, monkeypatch, home, folders, way
):
    root = tmp_path / "project/cases"
    files = pictures(root, *folders)
    expected = pseudonyms(root)
    assert len(set(expected.values())) == len({name.split("/les")[0] for name in folders})
    (home / "sharing/people-1.sqlite").unlink()  # The rule must hold without remembering.
    monkeypatch.chdir(root / folders[0])
    if way == "study":
        start_study(root)
    runs = {
        "whole": [[root, root / folders[0]]],
        "each": [[root / folder for folder in folders]],
        "alone": [[root / folder] for folder in folders],
        "files": [[file] for file in files],
        "above": [[root.parent]],
        "relative": [[Path()], [Path("a.png")], [root]],
        "study": [[root.parent], [files[0]]],
    }
    for paths in runs[way]:
        assert pseudonyms(*paths).items() <= expected.items()


@needs_links
def test_links_lead_to_the_same_person(pseudonyms, tmp_path):
    files = pictures(tmp_path / "cases", "P1", "P2")
    expected = pseudonyms(tmp_path / "cases")
    for name, target in (("all", "cases"), ("one", "cases/P1"), ("x.png", files[0])):
        (tmp_path / name).symlink_to(tmp_path / target)
        assert pseudonyms(tmp_path / name).items() <= expected.items()
    assert pseudonyms(tmp_path / "all/P1", tmp_path / "cases") == expected


def test_pseudonyms_already_handed_out_stay(pseudonyms, tmp_path):
    root, derived = tmp_path / "scans", Pseudonyms().patient
    expected = {write_dicom(root / "1.dcm", **ANN): "P44CVCS2A"}
    expected[write_dicom(root / "2.dcm", **BOB | {"PatientID": ""})] = "PIYCVMBMN"
    expected[write_dicom(root / "3.dcm", StudyInstanceUID="1.2.3")] = "P3VCE6FS3"
    exam = replace(simulate_exam(Cornea(), Eye.LEFT, patient="Wu Mei"), patient_id="0077")
    expected |= dict.fromkeys(write_exam(root, exam), "P5FVJSK3P")
    expected[write_picture(root / "a.png")] = derived(f"{root}/a.png")
    expected[write_picture(root / "GIST/P1/a.png")] = derived(f"{root}/P1")
    assert pseudonyms(root) == expected
    assert pseudonyms(root / "GIST").items() <= expected.items()
    start_study(root)
    assert pseudonyms(root / "1.dcm", root / "2.dcm", root / "GIST").items() <= expected.items()


def test_a_study_s_patient_without_an_id_keeps_their_pseudonym(pseudonyms, tmp_path):
    file = write_dicom(tmp_path / "1.dcm", **BOB | {"PatientID": ""})
    start_study(tmp_path)
    assert pseudonyms(tmp_path) == {file: Pseudonyms().patient("Roe^Bob")}


def test_loose_pictures_and_two_sites_are_not_merged(pseudonyms, tmp_path):
    pictures(tmp_path / "Desktop", "thyroid", "holiday", "garden")
    assert len(set(pseudonyms(tmp_path / "Desktop/thyroid").values())) == 2
    pictures(tmp_path, "scans", "north/P1", "north/P2", "south/P1")
    assert len(set(pseudonyms(tmp_path / "scans").values())) == 2
    assert len(set(pseudonyms(tmp_path / "north", tmp_path / "south").values())) == 3


@pytest.mark.parametrize("in_study", [False, True])
def test_two_people_with_one_id_get_two(pseudonyms, tmp_path, in_study):
    ann, bob = write_dicom(tmp_path / "1.dcm", **ANN), write_dicom(tmp_path / "2.dcm", **BOB)
    if in_study:
        start_study(tmp_path)
    first = pseudonyms(bob) | pseudonyms(ann)
    assert first[bob] == "P44CVCS2A" != first[ann]
    assert pseudonyms(tmp_path) == first


@pytest.mark.parametrize(
    ("change", "people"),
    [
        ({"PatientName": "LEE^ANN^^"}, 1),
        ({"PatientName": "Married^Ann"}, 1),
        ({"PatientBirthDate": "", "PatientSex": ""}, 1),
        ({"PatientBirthDate": "19600304"}, 1),
        ({"PatientID": "001234"}, 1),
        ({"PatientName": "Roe^Eve", "PatientBirthDate": ""}, 2),
        ({"PatientSex": "M", "PatientBirthDate": "19811122"}, 2),
        ({"PatientID": "1235"}, 2),
    ],
)
def test_who_is_who(pseudonyms, tmp_path, change, people):
    write_dicom(tmp_path / "1.dcm", **ANN)
    write_dicom(tmp_path / "2.dcm", **ANN | change)
    assert len(set(pseudonyms(tmp_path).values())) == people


def test_exams_and_pictures_follow_the_same_rule(pseudonyms, tmp_path):
    ann = write_dicom(tmp_path / "cases/1234/1.dcm", **ANN)
    picture = write_picture(ann.with_name("a.png"))
    own, other = (
        write_exam(
            tmp_path, replace(simulate_exam(Cornea(), Eye.LEFT, patient=name), patient_id="1234")
        )[0]
        for name in ("Lee Ann", "Roe Bob")
    )
    found = pseudonyms(picture) | pseudonyms(ann) | pseudonyms(other) | pseudonyms(own)
    assert found[ann] == found[picture] == found[own] != found[other]


def test_an_earlier_key_table_says_whose_a_pseudonym_is(pseudonyms, tmp_path, home):
    (home / "sharing/key-20250101-120000-000000.csv").write_text(
        "pseudonym,patient_name,patient_id,original,copy,days_shifted\n"
        "P44CVCS2A,Roe^Bob,1234,2.dcm,P44CVCS2A/0001_AAAAAA.dcm,\n"
    )
    ann, bob = write_dicom(tmp_path / "1.dcm", **ANN), write_dicom(tmp_path / "2.dcm", **BOB)
    found = pseudonyms(tmp_path)
    assert found[bob] == "P44CVCS2A" != found[ann]
