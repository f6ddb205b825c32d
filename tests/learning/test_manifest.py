import json

import pytest

from medviewer.base.errors import InputError, UsageError
from medviewer.core.geometry import roi_box, roi_mask
from medviewer.formats.images.mask import read_mask
from medviewer.formats.tables.table import read_table
from medviewer.learning.manifest.cases import read_cases
from medviewer.learning.manifest.sheet import Columns, guess_columns, match_sheet
from medviewer.library.classes import Choice
from tests.learning.studies import OUTLINE, speckle


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


def test_a_mask_column_gives_its_exact_pixels(data, tmp_path):
    image, mask = data / "breast/images/case001.jpg", data / "breast/masks/case001.png"
    (case,) = read_cases(written(tmp_path / "m.csv", f"file,label,mask\n{image},benign,{mask}"))
    pixels = read_mask(mask)
    assert (roi_mask(case.rois[0], *pixels.shape) == pixels).all()


def test_a_manifest_typed_on_windows(tmp_path):
    image = speckle(tmp_path / "图像" / "a.png", True)
    text = (
        "Cases\nFile;Label;Patient ID;Split;Spacing (mm);X0;Y0;X1;Y1\n"
        "图像\\A.PNG;GIST;P1;Training;0,078;30,5;4;2;20\n图像/a;GIST;p1;;;;;;\n"
    )
    boxed, drawn = read_cases(written(tmp_path / "m.csv", text))
    assert (boxed.file, boxed.split, boxed.spacing_mm) == (image, "train", (0.078, 0.078))
    assert roi_box(boxed.rois[0]) == (2, 4, 30.5, 20)
    assert drawn.rois[0].points == OUTLINE
    assert drawn.unit == boxed.unit


def test_bad_rows_are_listed_and_the_rest_are_read(tmp_path):
    speckle(tmp_path / "a.png", True)
    text = "file,label,split,x0\na.png,x,,\ngone.png,x,,\na.png,x,later,\na.png,x,,5\n"
    failures = []
    assert len(read_cases(written(tmp_path / "m.csv", text), failures)) == 1
    assert [error.cause.partition(":")[0] for error in failures] == ["line 3", "line 4", "line 5"]
    with pytest.raises(InputError, match=r"gone\.png"):
        read_cases(tmp_path / "m.csv")
    with pytest.raises(InputError, match="no column called label"):
        read_cases(written(tmp_path / "m.csv", "file,kind\na.png,x"))


def test_groups_that_share_a_patient_or_an_image_are_one_unit(tmp_path):
    for name in "abcd":
        (tmp_path / name).touch()
    text = "file,label,patient,group\na,x,1,g1\nb,x,1,g2\nb,x,2,g3\nc,x,3,g3\nd,x,4,g4"
    units = [case.unit for case in read_cases(written(tmp_path / "m.csv", text))]
    assert len(set(units[:4])) == 1
    assert units[4] != units[0]


def test_the_positive_label_is_named_or_well_known():
    assert Choice().positive_labels(["Benign", "MALIGNANT", "malignant"]) == {
        "MALIGNANT",
        "malignant",
    }
    assert Choice(("b",)).positive_labels(["a", "B.", "b\u200b"]) == {"B.", "b\u200b"}
    assert Choice().positive_labels(["lmym", "GIST", "schwannoma"]) == {"GIST"}
    assert Choice(("b", "C")).positive_labels(["a", "B", "c"]) == {"B", "c"}
    for labels, named in ((["a", "b"], []), (["benign", "malignant", "x"], []), (["a"], ["z"])):
        with pytest.raises(UsageError, match="The labels are"):
            Choice(tuple(named)).positive_labels(labels)


def test_the_layout_of_gist514(tmp_path):
    for index in range(4):
        speckle(tmp_path / "images" / f"{index}.jpg", index % 2).with_suffix(".json").unlink()
    (tmp_path / "annotations").mkdir()

    def coco(name, ids):
        polygon = [[value for point in OUTLINE for value in point]]
        content = {
            "categories": [{"id": 1, "name": "lmym"}, {"id": 2, "name": "GIST"}],
            "images": [{"id": i, "file_name": f"{i}.jpg", "anatomy": "body"} for i in ids],
            "annotations": [
                {"id": i, "image_id": i, "category_id": 1 + i % 2, "segmentation": polygon}
                for i in ids
            ],
        }
        return written(tmp_path / "annotations" / name, json.dumps(content))

    pair = [
        coco("train_anno_crop_split_0.json", [0, 1]),
        coco("val_anno_crop_split_0.json", [2, 3]),
    ]
    cases = read_cases(pair)
    assert [(case.label, case.split) for case in cases[1:3]] == [("GIST", "train"), ("lmym", "val")]
    assert (cases[0].rois[0].points, cases[0].columns["anatomy"]) == (OUTLINE, "body")
    assert {case.split for case in read_cases(pair[0])} == {""}
    coco("train_anno_crop_split_1.json", [2, 3])
    coco("val_anno_crop_split_1.json", [0, 1])
    assert [case.split for case in read_cases(tmp_path)] == [""] * 4


def test_outlines_kept_in_an_output_folder(tmp_path):
    image = speckle(tmp_path / "scans" / "a.png", True)
    content = json.loads(image.with_suffix(".json").read_text("utf-8")) | {
        "imagePath": "../scans/a.png"
    }
    (tmp_path / "out").mkdir()
    written(tmp_path / "out" / "a.json", json.dumps(content))
    assert [case.file for case in read_cases(tmp_path / "out")] == [image]


@pytest.mark.parametrize(
    ("pattern", "key"),
    [("00{p}/{f}.png", "{p}"), ("EUS-{p}_{f}.png", "eus-{p}"), ("GIST/P{p}/{f}.png", "p{p}")],
)
def test_a_sheet_finds_patients_by_folder_or_file_name(tmp_path, pattern, key):
    folder = tmp_path / "scans"
    for patient in (1, 2, 3):
        for frame in (1, 2):
            speckle(folder / pattern.format(p=patient, f=frame), True, seed=10 * patient + frame)
    rows = [f"{50 + p},{key.format(p=p)},label{p}" for p in (1, 2, 3, 4)]
    table = read_table(written(tmp_path / "t.csv", "\n".join(["Age,Who,Pathology", *rows])))
    cases = read_cases(folder)
    columns = guess_columns(table, cases)
    matching = match_sheet(table, columns, cases, folder)
    assert columns == Columns("Who", "Pathology")
    assert [case.label for case in matching.cases] == [f"label{p}" for p in (1, 1, 2, 2, 3, 3)]
    assert len({case.unit for case in matching.cases}) == 3
    assert [error.cause[:6] for error in matching.unmatched] == ["line 5"]


def test_conflicting_or_blank_diagnoses_are_left_out(tmp_path):
    for name in "abcd":
        speckle(tmp_path / f"{name}.png", True)
    text = "file,label\na.png,GIST\nb,GIST\nb,cyst\nc.png,\n"
    table = read_table(written(tmp_path / "t.csv", text))
    matching = match_sheet(table, Columns("file", "label"), read_cases(tmp_path), tmp_path)
    assert [case.file.name for case in matching.cases] == ["a.png"]
    for error, cause in zip(
        matching.unmatched, ("different", "no diagnosis", "no row"), strict=True
    ):
        assert cause in error.cause
