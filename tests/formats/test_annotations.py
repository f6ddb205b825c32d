import json
import os
import shutil
import subprocess
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medviewer.base.errors import InputError
from medviewer.core.calibration import Calibration
from medviewer.core.geometry import corners, roi_box, roi_mask
from medviewer.core.image import Image
from medviewer.core.roi import Annotation, ReviewState, Roi, Shape
from medviewer.formats.annotations.coco import _unpack
from medviewer.formats.annotations.gather import gather
from medviewer.formats.annotations.labelme import (
    annotation_bytes,
    annotation_from_json,
    read_annotation,
    read_json,
    write_annotation,
)
from medviewer.formats.annotations.pairing import MissingPictureError
from medviewer.formats.annotations.sidecar import annotation_path, load_annotation
from medviewer.formats.images.mask import bitmap_roi, read_mask
from medviewer.formats.images.opening import open_image
from medviewer.formats.text import read_text
from tests.formats.making import annotate, expected_rows, speckle, write_dicom, write_picture

BOX = Roi("结节", Shape.RECTANGLE, ((4.0, 5.5), (20.25, 18.0)))
TRIANGLE = Roi("<b>x</b> & =1+1", Shape.POLYGON, ((30.0, 4.0), (60.0, 8.5), (41.5, 22.0)))
RING = replace(bitmap_roi(np.pad(np.zeros((4, 4)), 3, constant_values=1), 8, 30, "ring"), id="r")
EVERY_SHAPE = (
    BOX,
    TRIANGLE,
    RING,
    Roi("e", Shape.ELLIPSE, corners((30.0, 28.0, 50.0, 40.0)), state=ReviewState.APPROVED),
    Roi("c", Shape.CIRCLE, ((56.0, 40.0), (56.0, 44.0)), group_id=3, flags={"sure": True}),
    Roi("o", Shape.ORIENTED_RECTANGLE, corners((22.0, 24.0, 26.0, 44.0)), description="a\nb"),
    Roi("l", Shape.LINE, ((1.0, 1.0), (9.0, 1.0)), attributes={"tirads": {"a": 1}}),
    Roi("s", Shape.LINESTRIP, ((1.0, 2.0), (9.0, 2.0), (9.0, 3.0)), extra={"theirs": [1]}),
    Roi("p", Shape.POINT, ((1.0, 3.0),), model="m", score=0.5, state=ReviewState.PROPOSED),
    Roi("q", Shape.POINTS, ((1.0, 4.0), (2.0, 4.0))),
)
THROUGH_LABELME = """
import sys
from labelme._label_file import read_label_file, write_label_file
for name in sys.argv[1:]:
    annotation = read_label_file(filename=name)
    write_label_file(filename=name, annotation=annotation, image_height=None, image_width=None,
                     save_image_data=False)
"""


@pytest.fixture
def annotations(data):
    return data / "annotations"


def counts(text):
    pairs = (entry.rpartition(":") for entry in text.split("|") if entry)
    return Counter({name: int(count) for name, _, count in pairs})


def read_all(*paths):
    items = list(gather(paths))
    assert not [str(item) for item in items if isinstance(item, InputError)]
    return items


def test_every_file_matches_its_row(annotations):
    kinds = {
        "rectangle2": "rectangle",
        "rectangle4": "rectangle",
        "bbox": "rectangle",
        "rle": "mask",
    }
    rows = expected_rows(annotations)
    assert len(rows) == 29
    for row in rows:
        path = annotations / row["file"]
        items = read_all(path)
        rois = [roi for item in items for roi in item.annotation.rois]
        if row["format"] == "coco":  # It counts an annotation of several polygons once.
            rois = list(
                {
                    (item.name, roi.group_id or roi.id): roi
                    for item in items
                    for roi in item.annotation.rois
                }.values()
            )
        assert len(rois) == int(row["shape_count"]), path
        assert Counter(roi.label for roi in rois) == counts(row["labels"]), path
        types = {kinds.get(kind, kind): count for kind, count in counts(row["shape_types"]).items()}
        assert Counter(roi.shape.value for roi in rois) == types, path
        pictures = {item.image.path for item in items if item.has_picture}
        names = row["image"].replace("(embedded)", row["file"]).split("|")
        assert pictures == {annotations / name for name in names if name}, path
        if row["image_width"]:
            size = int(row["image_height"]), int(row["image_width"])
            assert items[0].image.read_frame(0).rendered.shape[:2] == size, path
        flags = [name for name, is_set in items[0].annotation.flags.items() if is_set]
        assert "|".join(flags) == row["true_flags"], path
        if row["format"] != "coco":
            groups = sorted({roi.group_id for roi in rois} - {None})
            assert "|".join(map(str, groups)) == row["group_ids"], path


def test_a_round_trip_keeps_every_key(annotations):
    for row in expected_rows(annotations):
        if row["format"] in ("labelme", "xanylabeling"):
            path = annotations / row["file"]
            before, annotation = read_json(path), read_annotation(path)
            after = json.loads(annotation_bytes(annotation, open_image(path), path))
            assert annotation == read_annotation(path) == annotation_from_json(path, after)
            for key in set(before) - {"shapes", "imagePath"}:
                assert after[key] == before[key], (path, key)
            for old, new in zip(before["shapes"], after["shapes"], strict=True):
                four_corners = old.get("shape_type") == "rectangle" and len(old["points"]) == 4
                for key in set(old) - ({"points"} if four_corners else set()):
                    assert new[key] == old[key] or (old[key] is None and not new[key]), (path, key)


def test_the_real_labelme_opens_what_we_write_and_keeps_our_keys(annotations, cli, tmp_path):
    python = os.environ.get("LABELME_PYTHON")
    if not python:
        pytest.skip("LABELME_PYTHON does not name a Python that has labelme")
    angle = Roi("angle", Shape.LINESTRIP, ((20.0, 5.0), (5.0, 5.0), (20.0, 15.0)))
    ours = Annotation(
        (*EVERY_SHAPE, angle), {"done": True}, Calibration.uniform((0.1, 0.2), "user"), {"a": 1}
    )
    own = annotate(write_picture(tmp_path / "own/a.png"), ours)
    annotate(write_dicom(tmp_path / "dicom/b.dcm"), ours)
    folders = [
        annotations / name
        for name in ("labelme", "xanylabeling", "derived", "coco", "voc", "mit_xml/datumaro")
    ]
    done = cli(
        "convert", *folders, tmp_path / "dicom", "--to", "labelme", "--out", tmp_path / "out"
    )
    assert done.status == 0, done.err
    files = [own, *(tmp_path / "out").rglob("*.json")]
    before = [read_annotation(path).rois for path in files]
    assert len(files) == 30
    subprocess.run([python, "-c", THROUGH_LABELME, *files], check=True)
    for path, rois in zip(files, before, strict=True):
        for old, new in zip(rois, read_annotation(path).rois, strict=True):
            assert replace(old, mask_png=None) == replace(new, mask_png=None)
            assert np.array_equal(roi_mask(old, 500, 600), roi_mask(new, 500, 600))
    assert read_annotation(own).rois[-1].is_angle
    assert replace(read_annotation(own), rois=(), extra={}) == replace(ours, rois=())


finite = st.floats(-1e5, 1e5)
words = st.text(max_size=8)
any_roi = st.builds(
    Roi,
    label=words,
    shape=st.sampled_from([Shape.POLYGON, Shape.ELLIPSE, Shape.ORIENTED_RECTANGLE, Shape.POINTS]),
    points=st.tuples(*[st.tuples(finite, finite)] * 4),
    frame=st.integers(0, 900),
    revision=st.integers(1, 99),
    state=st.sampled_from(ReviewState),
    author=words,
    score=st.none() | st.floats(0, 1),
    group_id=st.none() | st.integers(0, 9),
    description=words,
    flags=st.dictionaries(words, st.booleans(), max_size=2),
)


@given(st.lists(any_roi, max_size=3))
def test_any_annotation_reads_back_equal(tmp_path_factory, rois):
    path = tmp_path_factory.getbasetemp() / "property.json"
    annotation = Annotation(tuple(rois))
    path.write_bytes(annotation_bytes(annotation, Image(path, 9, 9, None), path))
    assert read_annotation(path) == annotation


@given(st.data())
def test_any_broken_value_is_read_or_refused_by_name(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "broken.json"
    ours = Annotation(EVERY_SHAPE[:4], calibration=Calibration.uniform((1, 1), "user"))
    image = Image(path, 48, 64, None)
    node = content = json.loads(annotation_bytes(ours, image, path))
    while True:
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if (
            not (isinstance(node[key], dict | list) and node[key])
            or data.draw(st.integers(0, 4)) == 0
        ):
            break
        node = node[key]
    node[key] = data.draw(st.sampled_from([None, "x", [], {}, [[]], 1e300, float("nan"), True, -1]))
    try:
        read = annotation_from_json(path, content, image)
    except InputError as error:
        assert error.path == path
    else:
        assert all(roi_mask(roi, 48, 64).shape == (48, 64) for roi in read.rois)


def test_an_edit_in_another_tool_withdraws_approval_and_copies_get_new_ids(tmp_path):
    path = annotate(write_picture(tmp_path / "a.png"), Annotation(EVERY_SHAPE[3:4]))
    content = read_json(path)
    content["shapes"][0]["points"][0][0] += 3
    content["shapes"] *= 2
    first, second = annotation_from_json(path, content).rois
    assert (first.shape, first.state, first.revision) == (Shape.POLYGON, ReviewState.DRAWN, 2)
    assert first.id == EVERY_SHAPE[3].id != second.id


def test_a_shape_that_cannot_be_drawn_is_kept(tmp_path):
    path = annotate(write_picture(tmp_path / "a.png"), Annotation((BOX,)))
    content = read_json(path)
    content["shapes"].append({"label": "cube", "shape_type": "cuboid", "points": [[1, 2]] * 8})
    annotation = annotation_from_json(path, content)
    write_annotation(path, annotation, open_image(path))
    assert read_annotation(path).rois == (BOX,)
    assert "cuboid" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "name",
    [
        "标注/windows_relative.json",
        "标注/windows_gbk.json",
        "图像/windows_absolute_bom.json",
        "图像/病例 01.json",
    ],
)
def test_windows_files_find_their_picture_and_are_saved_as_utf8(annotations, tmp_path, name):
    shutil.copytree(annotations / "derived", tmp_path / "d", copy_function=shutil.copyfile)
    path = tmp_path / "d" / name
    image = open_image(path)
    assert image.path == tmp_path / "d/图像/病例 01.jpg"
    annotation = read_annotation(path, image)
    write_annotation(path, replace(annotation, rois=(*annotation.rois, BOX)), image)
    saved = json.loads(path.read_bytes().decode("utf-8"))
    assert [shape["label"] for shape in saved["shapes"]] == ["甲状腺结节", "结节"]
    assert (path.parent / saved["imagePath"]).samefile(image.path)


def test_a_moved_json_names_its_picture_and_keeps_its_shapes(tmp_path, cli):
    path = annotate(write_picture(tmp_path / "a/b/scan.png"), Annotation((BOX,)))
    path = path.rename(tmp_path / "moved.json")
    with pytest.raises(MissingPictureError, match=r"scan\.png"):
        open_image(path)
    assert "scan.png" in cli("convert", path, "--to", "labelme", "--out", tmp_path / "out").err
    assert read_annotation(tmp_path / "out/moved.json").rois == (BOX,)


def test_a_json_of_another_size_is_refused(tmp_path):
    annotate(write_picture(tmp_path / "a.png"), Annotation((BOX,)))
    with pytest.raises(InputError, match=r"64×48 pixels, but a\.png has 32×24"):
        load_annotation(open_image(write_picture(tmp_path / "a.png", speckle(24, 32))))


def test_each_image_has_its_own_annotation_file(tmp_path):
    def name_of(name):
        return annotation_path(tmp_path / name).name

    annotate(write_dicom(tmp_path / "first.dcm"), Annotation())
    write_dicom(tmp_path / "twin.dcm")
    for name in ("first.png", "twin.png"):
        write_picture(tmp_path / name)
    names = [
        "a.JPG",
        "a.dcm",
        "1.2.840.7",
        "IM1",
        "a.mp4",
        "twin.png",
        "twin.dcm",
        "first.dcm",
        "first.png",
    ]
    stems = ["a", "a", "1.2.840.7", "IM1", "a.mp4", "twin", "twin.dcm", "first", "first.png"]
    assert list(map(name_of, names)) == [f"{stem}.json" for stem in stems]
    assert (
        annotation_path(tmp_path / "p/a.png", tmp_path / "o", tmp_path) == tmp_path / "o/p/a.json"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gbk"])
@pytest.mark.parametrize("label", ["恶性", "平滑肌瘤", "囊肿", "病灶", "瘤"])
def test_short_chinese_labels_are_never_mojibake(tmp_path, encoding, label):
    for text in (f"<name>{label}</name>", "file,label\r\n" + f"a.png,{label}\r\n" * 40):
        (tmp_path / "a").write_bytes(text.encode(encoding))
        assert read_text(tmp_path / "a") == text


@pytest.mark.parametrize("to", ["labelme", "labelme-xml", "voc", "coco"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_resaved_files_read_the_same(tmp_path, cli, to, encoding):
    annotate(write_picture(tmp_path / "in/a.png"), Annotation((BOX,)))
    cli("convert", tmp_path / "in", "--to", to, "--out", tmp_path / "out")
    (path,) = [path for path in (tmp_path / "out").iterdir() if path.suffix != ".png"]
    text = path.read_text(encoding="utf-8").replace("\n", "\r\n")
    text = text.replace("5.5", "5,5" if path.suffix == ".xml" else '" 55e-1"')
    path.write_bytes(text.encode(encoding))
    (roi,) = read_all(path)[0].annotation.rois
    assert (roi.label, roi.points) == (BOX.label, BOX.points)


@pytest.mark.parametrize(
    ("number", "cause"),
    [
        ("1,234", "decimals or thousands"),
        ("NaN", "number belongs"),
        ("", "number belongs"),
        ("1e9", "limit"),
    ],
)
def test_doubtful_numbers_are_refused(tmp_path, cli, number, cause):
    box = f"<xmin>{number}</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
    (tmp_path / "a.xml").write_text(
        f"<annotation><object><name>a</name><bndbox>{box}</bndbox></object></annotation>"
    )
    done = cli("convert", tmp_path / "a.xml", "--to", "labelme", "--out", tmp_path / "out")
    assert (done.status, cause in done.err) == (1, True)


def test_xml_entities_are_refused(tmp_path):
    (tmp_path / "a.xml").write_text('<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>')
    (error,) = gather([tmp_path / "a.xml"])
    assert "entities" in error.cause


@pytest.mark.parametrize("to", ["labelme", "labelme-xml", "coco", "mask", "nrrd"])
def test_masks_and_labels_survive_a_round_trip(tmp_path, cli, to):
    lesions = EVERY_SHAPE[:6]
    annotate(write_picture(tmp_path / "in/病例/a.png"), Annotation(lesions))
    assert cli("convert", tmp_path / "in", "--to", to, "--out", tmp_path / "out").status == 0
    (item,) = read_all(tmp_path / "out")
    assert str(item.name) == "病例/a"
    read = {roi.label: roi for roi in item.annotation.rois}
    assert len(item.annotation.rois) == len(lesions)
    for roi in lesions:
        assert np.array_equal(roi_mask(read[roi.label], 48, 64), roi_mask(roi, 48, 64)), roi.label


def test_boxes_in_voc_and_yolo(tmp_path, cli):
    annotate(write_picture(tmp_path / "in/classes.png"), Annotation((BOX, TRIANGLE)))
    for to in ("voc", "yolo", "yolo-seg"):
        assert cli("convert", tmp_path / "in", "--to", to, "--out", tmp_path / to).status == 0
    assert list(map(roi_box, read_all(tmp_path / "voc")[0].annotation.rois)) == [
        roi_box(BOX),
        roi_box(TRIANGLE),
    ]
    assert read_text(tmp_path / "yolo/classes.txt").splitlines() == [TRIANGLE.label, BOX.label]
    wanted = [1, 12.125 / 64, 11.75 / 48, 16.25 / 64, 12.5 / 48]
    assert np.loadtxt(tmp_path / "yolo/classes-2.txt")[0] == pytest.approx(wanted, abs=1e-6)
    assert len(read_text(tmp_path / "yolo-seg/classes-2.txt").splitlines()[1].split()) == 7


@pytest.mark.parametrize(
    "to", ["labelme-xml", "voc", "coco", "yolo", "mask", "nrrd", "dicom-seg", "dicom-sr"]
)
def test_a_two_point_polygon_is_listed_and_the_rest_exported(tmp_path, cli, to):
    stub = Roi("stub", Shape.POLYGON, ((1.0, 1.0), (9.0, 9.0)))
    proposal = replace(TRIANGLE, label="maybe", state=ReviewState.PROPOSED)
    annotate(write_picture(tmp_path / "in/a.png"), Annotation((stub, BOX, proposal)))
    done = cli("convert", tmp_path / "in", "--to", to, "--out", tmp_path / "out")
    assert (done.status, '"stub"' in done.err, '"maybe"' in done.err) == (0, True, True)
    if to == "yolo":
        assert len(read_text(tmp_path / "out/a.txt").splitlines()) == 1
    else:
        assert [roi.label for roi in read_all(tmp_path / "out")[0].annotation.rois] == [BOX.label]


def test_no_output_overwrites_another_and_a_bad_file_stops_nothing(tmp_path, cli):
    clip = write_dicom(tmp_path / "in/clip.dcm", np.stack([speckle()] * 5))
    annotate(clip, Annotation((replace(BOX, frame=1), replace(TRIANGLE, label=BOX.label, frame=4))))
    for name in ("in/a.png", "in/sub/a.png", "more/A.png"):
        annotate(write_picture(tmp_path / name), Annotation((BOX,)))
    annotate(write_dicom(tmp_path / "in/a.dcm"), Annotation((BOX,)))
    write_picture(tmp_path / "in/untouched.png")
    (tmp_path / "in/bad.json").write_text('{"shapes": [')
    for _ in range(2):
        done = cli(
            "convert",
            tmp_path / "in",
            tmp_path / "more",
            "--to",
            "mask",
            "--out",
            tmp_path / "in/out",
        )
        assert (done.status, "bad.json: is not valid JSON" in done.err) == (1, True)
    written = {
        path.relative_to(tmp_path / "in/out").as_posix()
        for path in (tmp_path / "in/out").rglob("*.png")
    }
    assert written == {"a.png", "a-2.png", "A-3.png", "sub/a.png", "clip_0001.png", "clip_0004.png"}
    assert np.array_equal(read_mask(tmp_path / "in/out/clip_0004.png"), roi_mask(TRIANGLE, 48, 64))


def test_inputs_are_never_overwritten(tmp_path, cli):
    picture = write_picture(tmp_path / "a.png")
    annotate(picture, Annotation((BOX,)))
    before = picture.read_bytes()
    assert cli("convert", tmp_path, "--to", "mask", "--out", tmp_path).status == 1
    assert cli("convert", picture, "--to", "voc", "--out", tmp_path).status == 0
    assert picture.read_bytes() == before


def test_real_masks_find_their_pictures(data):
    mask = sorted((data / "breast/masks").iterdir())[0]
    (item,) = read_all(mask)
    assert item.image.path.parent == data / "breast/images"
    painted = [roi_mask(roi, item.image.rows, item.image.columns) for roi in item.annotation.rois]
    assert np.array_equal(np.logical_or.reduce(painted), read_mask(mask))


def test_mask_bitmaps_of_other_tools(annotations):
    octagon = read_annotation(annotations / "labelme/v5.7.0_primitives_mask/primitives.json").rois[
        -1
    ]
    assert roi_mask(octagon, 450, 560).sum() == 7275
    crowd = read_all(annotations / "coco/datumaro_rle")[0].annotation.rois[1]
    assert roi_mask(crowd, 10, 5).sum(axis=0).tolist() == [10, 10, 0, 0, 0]
    plate = read_all(annotations / "mit_xml/csail")[0].annotation.rois[1]
    assert roi_box(plate) == pytest.approx((1457, 1671.75, 1559, 1706.75), abs=3)


def test_compressed_coco_runs():
    assert _unpack("T3340O") == [100, 3, 4, 3, 3]
