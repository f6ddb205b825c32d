"""However ids are spelt and folders laid out, every part of the program finds the same people."""

import csv
import random
from collections import defaultdict
from pathlib import Path

import pytest

from medviewer.formats.images.scan import image_files
from medviewer.learning.manifest.cases import read_cases
from medviewer.library.exams import find_exams
from medviewer.library.identity import place_images
from medviewer.library.patients import patient_names, place_files
from medviewer.sharing.deidentify import deidentify
from medviewer.study.sampling import linked_patients
from medviewer.study.study import Study
from tests.formats.making import write_dicom
from tests.links import needs_links
from tests.study.studies import add_image, as_labelme, speckle

SPELLINGS = (
    ("P{}", "P-{}", "p{:03}", "P_{:02}", "Ｐ{}"),
    ("10{}", "0010{}"),
    ("case {}", "Case{}"),
)
LAYOUTS = (
    "{id}/{n}.png",
    "{id}/lesion{frame}/{n}.png",
    "images/{id}/{n}.png",
    "202{frame}/{id}/{n}.png",
    "project/cases/{id}/{n}.png",
    "{label}/{id}/{n}.png",
    "batch {frame}/{label}/{id}/{n}.png",
    "{id}_{n}.png",
    "202{frame}/{id}-{n}.png",
    "{label}/{id} ({n}).png",
    "{n}.dcm",
    "export/ST{n}/SE1/{n}.dcm",
    "{id}/{n}.{kind}",
)


def groups(whose):
    found = defaultdict(set)
    for file, patient in whose:
        found[patient].add(Path(file).name)
    return sorted(map(sorted, found.values()))


def key_table(paths, folder):
    shared = deidentify(paths, folder / "copy", mask=False, key_table=folder / "key.csv")
    assert shared.failures == []
    with shared.key_table.open(encoding="utf-8-sig") as stream:
        return [(row["original"], row["pseudonym"]) for row in csv.DictReader(stream)]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_entry_point_finds_the_same_patients(tmp_path, layout):
    chance = random.Random(layout)
    spellings = chance.choice(SPELLINGS)
    root, truth, rows = tmp_path / "研究", [], ["file,label"]
    for person in range(1, 7):
        label = ("GIST", "平滑肌瘤")[person % 2]
        for frame in (1, 2):
            spelt, kind = chance.choice(spellings).format(person), ("dcm", "png")[frame % 2]
            name = layout.format(id=spelt, frame=frame, n=len(rows), label=label, kind=kind)
            if name.endswith(".dcm"):
                tags = {"PatientID": spelt, "SpecificCharacterSet": "ISO_IR 192"}
                write_dicom(root / name, speckle(name), PatientName="Li^Ming", **tags)
            else:
                add_image(root, name)
            as_labelme(root / name, label=label)
            truth.append((root / name, person))
            rows.append(f"{name},{label}")
    (root / "manifest.csv").write_text("\n".join(rows), encoding="utf-8")
    files = [file for file, _ in truth]
    folders = sorted({root / file.relative_to(root).parts[0] for file in files})
    found = {"study": [(row.name, row.patient) for row in Study(root).rows]}
    for name, source in (("folder", root), ("manifest", root / "manifest.csv")):
        found[name] = [(case.file, case.patient) for case in read_cases(source)]
    for name, paths in (("whole", [root]), ("each", folders), ("files", files)):
        found[name] = [(file, one.patient) for file, one in place_files(files, paths).items()]
    found["reports"] = [(f, exam.patient) for exam in find_exams([root]) for f in exam.files]
    found["copy"] = key_table([root], tmp_path)
    assert [name for name, own in found.items() if groups(own) != groups(truth)] == []


@pytest.mark.parametrize(
    "people",
    [
        ["张三1.png 张三2.png", "李四1.png 李四2.png"],
        ["张三.png 张三(2).png", "李四.png 李四(2).png"],
        ["张三_横切.png 张三_纵切_2.png", "李四_横切.png"],
        ["batch1_P1_1.png batch2_P1_2.png", "batch1_P2_1.png"],
        ["person1_virus_6.jpeg person1_virus_7.jpeg", "person2_virus_8.jpeg"],
        ["NORMAL2-IM-0381-0001.png NORMAL2-IM-0381-0002.png", "NORMAL2-IM-0382-0001.png"],
        ["IMG_20230105_101112.jpg", "IMG_20230105_143000.jpg"],
        ["1.2.840.10.11.12.1.png", "1.2.840.10.11.13.1.png"],
        ["class0_001.png", "class0_002.png", "class1_001.png", "class1_002.png"],
        ["图片1.png", "图片2.png", "结节1.png", "结节2.png"],
        [f"2023-{n:03}.png" for n in range(1, 13)],
        ["2023/张三/a.png 2024/张三/a.png", "2023/李四/a.png", "misc/a.png"],
        ["2023/胃底/a.png 2023/胃体/a.png", "1999/胃底/a.png", "1500/胃底/a.png"],
        ["协和医院/001/a.png", "协和医院/002/a.png", "华西医院/001/a.png"],
        [f"Dr{top}/{top}{n}/a.png Dr{top}/{top}{n}/b.png" for top in "AB" for n in range(4)],
        ["north/P1_1.png north/P1_2.png", "north/P2_1.png"],
        ["GIST (low risk)/1/a.png", "GIST (high risk)/1/a.png"],
        ["Parth/a.png Parth/b.png", "Massimo/a.png Massimo/b.png"],
    ],
    ids=lambda people: ascii(people[0][:20]),
)
def test_names_as_people_write_them(people):
    own = [person.replace("png ", "png|").replace("peg ", "peg|").split("|") for person in people]
    places = place_images({name: None for names in own for name in names})
    patients = [{places[name].patient for name in names} for names in own]
    assert [len(one) for one in patients] == [1] * len(own)
    assert len(set().union(*patients)) == len(own)


def test_two_people_with_one_name_are_two(tmp_path):
    root = tmp_path / "cases"
    people = [{"PatientID": "1"}, {"PatientID": "2"}]
    people += [{"PatientBirthDate": "19500101"}, {"PatientBirthDate": "19720304"}]
    files = [
        write_dicom(root / f"{at}.dcm", PatientName="Li^Ming", **tags)
        for at, tags in enumerate(people)
    ]
    files += [add_image(root, f"100{n}_张三/a{n}.png") for n in (1, 2)]
    assert len({one.patient for one in place_files(files, [root]).values()}) == 6
    assert len({row.patient for row in Study(root).rows}) == 6
    assert len(groups(key_table([root], tmp_path))) == 6


def test_dicom_in_two_lesion_folders_is_two_lesions(tmp_path):
    names = ("lesion1/1.dcm", "Lesion 1/2.dcm", "lesion2/3.dcm")
    files = [write_dicom(tmp_path / "P1" / name, PatientID="7") for name in names]
    expected = [["1.dcm", "2.dcm"], ["3.dcm"]]
    assert groups((row.name, row.lesion_key) for row in Study(tmp_path).rows) == expected
    for paths in ([tmp_path], [tmp_path / "P1"], files):
        assert groups((f, one.lesion) for f, one in place_files(files, paths).items()) == expected


def test_what_a_study_holds_counts_wherever_the_file_is_given(tmp_path):
    first, moved = (add_image(tmp_path, name) for name in ("P1/a.png", "P2/b.png"))
    study = Study(tmp_path)
    study.enter({("image", "P2/b.png"): {"patient": "p-01"}}, "Li")
    study.enter({("lesion", "P1", "1"): {"pathology": "GIST"}}, "Li")
    one, other = place_files([first, moved], [first, moved]).values()
    assert (one.patient, other.data) == (other.patient, {"pathology": "GIST"})


def test_one_id_in_two_unknown_folders_is_two_patients_on_one_side(tmp_path):
    files = [add_image(tmp_path, f"{top}/P{n}/a.png") for top in ("pre", "post") for n in (1, 2)]
    for file in files:
        as_labelme(file, label="GIST")
    placed = place_files(files, [tmp_path / "pre", tmp_path / "post"])
    assert len(set(patient_names(placed.values()).values())) == 4
    assert len({case.unit for case in read_cases(tmp_path)}) == 2
    assert len(set(linked_patients(Study(tmp_path).rows).values())) == 2


def test_patients_folders_given_one_by_one_are_patients_to_the_builder(tmp_path):
    names = ["张三", "李四", "王五", "赵六", "孙七", "周八"]
    for name in names:
        for frame in "ab":
            as_labelme(add_image(tmp_path, f"{name}/{frame}.png"))
    assert {case.patient for case in read_cases([tmp_path / x for x in names])} == set(names)
    assert len({case.unit for case in read_cases([tmp_path / x for x in names[:2]])}) == 4


@pytest.mark.parametrize(
    "name", ["{label}/{n}.png", "{label}_{n}.png", "s{top}/{n}.png", "{n}.dcm"]
)
def test_data_sets_without_patients_keep_one_case_each(tmp_path, name):
    rows = ["file,label"]
    for n in range(12):
        label = ("cyst", "solid")[n % 2]
        file = name.format(label=label, n=n, top=n // 6)
        if file.endswith(".dcm"):
            write_dicom(tmp_path / file, speckle(n), PatientID="12345")
        else:
            add_image(tmp_path, file)
        rows.append(f"{file},{label}")
    (tmp_path / "manifest.csv").write_text("\n".join(rows))
    assert len({case.unit for case in read_cases(tmp_path / "manifest.csv")}) == 12


def test_a_folder_s_name_and_id_leave_the_labels_of_a_copy(tmp_path):
    for folder, label in (("1001_张三_GIST", "张三 1001 GIST"), ("Ann Lee", "ann lee's nodule")):
        as_labelme(add_image(tmp_path / "cases", f"{folder}/a.png"), label=label)
    shared = deidentify([tmp_path / "cases"], tmp_path / "copy", mask=False)
    assert shared.kept_words == {"X X GIST", "X X's nodule"}


@needs_links
def test_links_that_lead_back_are_not_followed(tmp_path):
    root = tmp_path / "cases"
    files = [add_image(root, f"P{n}/a.png") for n in (1, 2)]
    add_image(tmp_path, "other/a.png")
    links = {"loop": "loop", "self": ".", "P1/up": "../..", "P1/twin": "../P2", "P2/x.png": "x.png"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert list(image_files([root])) == files
    assert [row.patient for row in Study(root).rows] == ["P1", "P2"]
    assert len(groups(key_table([root], tmp_path))) == 2
