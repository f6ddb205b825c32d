"""A mask lies where its geometry says, wherever it is read."""

import csv
import json
import shutil

import numpy as np
import PIL.Image
import pytest
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st

from medviewer.base.errors import InputError
from medviewer.core.geometry import roi_box
from medviewer.formats.annotations.gather import gather
from medviewer.formats.annotations.masks.placed import read_placed
from medviewer.formats.dicom.safe_import import pydicom
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.volume import nrrd_bytes
from medviewer.learning.manifest.cases import read_cases
from tests.formats.making import speckle, write_dicom, write_picture, write_with_itk

SCAN = np.stack([speckle(12, 16, seed) for seed in range(4)])
TRUTH = np.zeros(SCAN.shape, np.uint8)
TRUTH[1, 2:5, 3:9], TRUTH[2, 4:8, 4:6], TRUTH[2, 7, 6] = 1, 2, 2
TILTED = SimpleITK.VersorTransform((0.6, 0.0, 0.8), 0.4).GetMatrix()
BOX = (3, 2, 9, 5)


def volume(voxels, origin=(-7.5, 3.25, 10), spacing=(0.5, 0.7, 2), direction=None):
    made = SimpleITK.GetImageFromArray(voxels)
    made.SetOrigin(origin[: voxels.ndim])
    made.SetSpacing(spacing[: voxels.ndim])
    made.SetDirection(direction or made.GetDirection())
    return made


def save(path, made, **facts):
    for key, text in facts.items():
        made.SetMetaData(key, str(text))
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_with_itk(made, path)


def laid(mask_path, image_path):
    image = open_image(image_path)
    classes = np.zeros((image.frame_count, image.rows, image.columns), int)
    for segment in read_placed(mask_path, image).segments:
        classes[segment.frame][segment.pixels(image.rows, image.columns)] = segment.value
    return classes


def shapes(*paths):
    items = list(gather(paths))
    assert not [str(item) for item in items if isinstance(item, InputError)]
    rois = [(item, roi) for item in items for roi in item.annotation.rois]
    return sorted((item.image.path.name, roi.frame, roi.label, roi_box(roi)) for item, roi in rois)


def coco_of(cli, folder, out):
    done = cli("convert", folder, "--to", "coco", "--out", out)
    assert (done.status, str(folder) in done.err) == (0, False), done.err  # Notes name their file.
    coco = json.loads((out / "annotations.json").read_text(encoding="utf-8"))
    files = {image["id"]: image["file_name"].rpartition("/")[2] for image in coco["images"]}
    names = {category["id"]: category["name"] for category in coco["categories"]}
    return [
        (files[own["image_id"]], names[own["category_id"]], own["bbox"], own["area"])
        for own in coco["annotations"]
    ]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("06-flipped-mask", [("scan_0001.png", "lesion", [20, 10, 30, 20], 600)]),
        (
            "07-slicer-layers",
            [
                ("scan_0001.png", "gland", [16, 16, 80, 60], 4800),
                ("scan_0001.png", "nodule", [70, 30, 40, 20], 800),
            ],
        ),
        ("10-voc-void-border", [("scan.jpg", "lesion", [40, 30, 40, 30], 1200)]),
        (
            "13-yolo-folder",
            [
                ("a.png", "nodule", [16, 12, 32, 24], 768),
                ("a.png", "cyst", [80, 48, 16, 36], 576),
                ("b.png", "cyst", [48, 24, 64, 48], 3072),
            ],
        ),
        ("16-seg-references/top-level", [("scan.png", "nodule", [20, 10, 30, 20], 600)]),
        ("16-seg-references/flipped", [("scan.png", "nodule", [20, 10, 30, 20], 600)]),
    ],
)
def test_the_cases_convert_in_place_without_a_warning(cli, data, tmp_path, case, expected):
    assert coco_of(cli, data / "cases" / case, tmp_path) == expected


def features_of(cli, images, masks, out):
    done = cli("features", images, "--masks", masks, "--compatible", "--jobs", 1, "--out", out)
    assert done.status == 0, done.err
    with out.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def test_features_are_measured_under_the_placed_mask(cli, data, tmp_path):
    case = data / "cases/06-flipped-mask"
    (row,) = features_of(cli, case / "images", case / "masks", tmp_path / "a.csv")
    assert (row["frame"], float(row["original_firstorder_Mean"])) == ("1", 200)
    case = data / "cases/07-slicer-layers"
    rows = features_of(cli, case, case, tmp_path / "b.csv")
    assert [row["label"] for row in rows] == ["gland", "nodule"]
    case = data / "cases/16-seg-references/flipped"
    assert [row["label"] for row in features_of(cli, case, case, tmp_path / "c.csv")] == ["nodule"]


def test_a_manifest_takes_the_placed_segment_of_its_label(data, tmp_path):
    flipped, layered = data / "cases/06-flipped-mask", data / "cases/07-slicer-layers"
    (tmp_path / "m.csv").write_text(
        f"file,label,mask\n{flipped}/images/scan.nii.gz,cyst,{flipped}/masks/scan.nii.gz\n"
        f"{layered}/scan.nrrd,nodule,{layered}/scan.seg.nrrd\n"
    )
    found = [(r.frame, roi_box(r)) for case in read_cases(tmp_path / "m.csv") for r in case.rois]
    assert found == [(1, (20, 10, 50, 30)), (1, (70, 30, 110, 50))]


def test_dots_per_inch_are_no_scale(cli, data, tmp_path):
    rows = cli("inspect", data / "cases/09-screen-dpi-spacing", "--json").rows
    assert [row["spacing_mm"] for row in rows] == [None, None, None, [0.26, 0.26]]
    stack = save(tmp_path / "a.nii", volume(SCAN, (0, 0, 0), (25.4 / 72, 25.4 / 72, 3)))
    assert open_image(stack).calibration is None


@given(
    flips=st.lists(st.booleans(), min_size=3, max_size=3),
    order=st.permutations([0, 1, 2]),
    low=st.tuples(st.integers(0, 3), st.integers(0, 2), st.integers(0, 1)),
    high=st.tuples(st.integers(0, 7), st.integers(0, 4), st.integers(0, 1)),
    padding=st.integers(0, 2),
    finer=st.tuples(*[st.integers(1, 3)] * 3),
    suffix=st.sampled_from([".nii.gz", ".nrrd", ".mha"]),
    where=st.sampled_from([{}, {"direction": TILTED}, {"origin": (0, 0, 0)}]),
)
def test_any_flip_crop_and_axis_order_comes_back_in_place(
    tmp_path_factory, flips, order, low, high, padding, finer, suffix, where
):
    folder = tmp_path_factory.getbasetemp() / "placed"
    mask = SimpleITK.ConstantPad(SimpleITK.Crop(volume(TRUTH, **where), low, high), [padding] * 3)
    mask = SimpleITK.Expand(mask, finer, SimpleITK.sitkNearestNeighbor)
    mask = SimpleITK.PermuteAxes(SimpleITK.Flip(mask, flips), order)
    image = save(folder / "scan.nrrd", volume(SCAN, **where))
    assert np.array_equal(laid(save(folder / f"mask{suffix}", mask), image), TRUTH)


def test_a_coarser_mask_and_a_lone_slice(tmp_path):
    image = save(tmp_path / "a.nrrd", volume(SCAN))
    coarse = volume(TRUTH[:, ::2, ::2], (-7.25, 3.6, 10), (1, 1.4, 2))
    expected = TRUTH[:, ::2, ::2].repeat(2, 1).repeat(2, 2)
    assert np.array_equal(laid(save(tmp_path / "m.nrrd", coarse), image), expected)
    lone = volume(TRUTH[1:2], (-7.5, 3.25, 12.6), (0.5, 0.7, 1))
    assert np.array_equal(laid(save(tmp_path / "m.nii", lone), image), TRUTH == 1)


@pytest.mark.parametrize(
    "geometry",
    [
        {"spacing": (1, 1, 1)},
        {"spacing": (0.5, 0.7, 1)},
        {"spacing": (1, 1, 1), "direction": (-1, 0, 0, 0, -1, 0, 0, 0, 1)},
    ],
)
@pytest.mark.parametrize("where", [{"direction": TILTED}, {"origin": (0, 0, 0)}])
def test_a_mask_with_default_geometry_follows_the_array(tmp_path, geometry, where):
    mask = save(tmp_path / "m.nii", volume(TRUTH, (0, 0, 0), **geometry))
    assert np.array_equal(laid(mask, save(tmp_path / "a.nii", volume(SCAN, **where))), TRUTH)


def test_an_image_that_lost_its_geometry_takes_a_mask_of_its_size(tmp_path):
    image = save(tmp_path / "a.nii", SimpleITK.GetImageFromArray(SCAN))
    assert np.array_equal(laid(save(tmp_path / "m.nii", volume(TRUTH)), image), TRUTH)


def test_our_export_follows_its_image_however_that_lies(tmp_path):
    image = save(tmp_path / "a.nrrd", volume(SCAN[1], (0, 11), (1, 1), (1, 0, 0, -1)))
    (tmp_path / "m.nrrd").write_bytes(nrrd_bytes(TRUTH[1], None, {1: "background"}))
    assert np.array_equal(laid(tmp_path / "m.nrrd", image), TRUTH[1:2])


def test_our_masks_of_a_clip_go_back_to_their_frames(cli, tmp_path):
    save(tmp_path / "in/a.nrrd", volume(SCAN))
    mask = save(tmp_path / "in/a_mask.nrrd", volume(TRUTH))
    expected = shapes(tmp_path / "in")
    for to, out in (("mask", "in/masks"), ("nrrd", "in/pairs")):
        assert cli("convert", mask, "--to", to, "--out", tmp_path / out).status == 0
    assert shapes(tmp_path / "in/masks") == expected
    assert [row[0] for row in shapes(tmp_path / "in/pairs")] == ["a_0001.nrrd", "a_0002.nrrd"]


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (volume(TRUTH, (90, 3.25, 10)), "lies outside a.nrrd"),
        (SimpleITK.GetImageFromArray(TRUTH[:2]), "16×12×2 pixels but the image 16×12×4"),
        (SimpleITK.GetImageFromArray(TRUTH.transpose(0, 2, 1)), "does not say where"),
        (volume(TRUTH[1]), "on which of the 4 frames"),
    ],
)
def test_a_mask_that_cannot_be_placed_is_an_error(cli, tmp_path, mask, cause):
    save(tmp_path / "in/a.nrrd", volume(SCAN))
    save(tmp_path / "in/a_mask.nrrd", mask)
    done = cli("convert", tmp_path / "in", "--to", "coco", "--out", tmp_path / "out")
    assert (done.status, cause in done.err, (tmp_path / "out").exists()) == (1, True, False)


def test_what_overhangs_is_listed(tmp_path):
    image = open_image(save(tmp_path / "a.nrrd", volume(SCAN)))
    mask = save(tmp_path / "m.nrrd", volume(TRUTH * (TRUTH == 1), (-10.5, 3.25, 10)))
    assert read_placed(mask, image).notes[0].startswith("50% of the mask lies outside")


def test_a_cropped_slicer_segmentation_finds_its_picture_or_volume(tmp_path):
    names = {"Segment0_Name": "结节", "Segment0_LabelValue": 1, "Segment0_Layer": 0}
    write_picture(tmp_path / "flat/a.png", SCAN[1])
    crop = volume(TRUTH[1:2], (0, 0, 0), (1, 1, 1))[3:9, 2:5, :]
    save(tmp_path / "flat/a.seg.nrrd", crop, **names)
    assert shapes(tmp_path / "flat") == [("a.png", 0, "结节", BOX)]
    save(tmp_path / "deep/3 T2.nrrd", volume(SCAN))
    save(tmp_path / "deep/Segmentation.seg.nrrd", volume(TRUTH)[3:9, 2:5, 1:2], **names)
    assert shapes(tmp_path / "deep") == [("3 T2.nrrd", 1, "结节", BOX)]


def test_channels_and_a_fourth_dimension_are_layers_or_moments(tmp_path):
    image = save(tmp_path / "a.nrrd", volume(SCAN))
    channels = [volume((value == TRUTH).astype(np.uint8)) for value in range(3)]
    assert np.array_equal(
        laid(save(tmp_path / "m.nrrd", SimpleITK.Compose(channels)), image), TRUTH
    )
    parts = [SimpleITK.Flip(volume(TRUTH * (n == TRUTH)), [False, True, False]) for n in (1, 2)]
    mask = save(tmp_path / "m.nii", SimpleITK.JoinSeries(parts))
    assert np.array_equal(laid(mask, image), TRUTH)
    series = save(tmp_path / "b.nii", SimpleITK.JoinSeries([volume(SCAN)] * 2))
    assert np.array_equal(laid(mask, series), [*TRUTH * (TRUTH == 1), *TRUTH * (TRUTH == 2)])


@pytest.fixture
def series(tmp_path):
    """The scan as one DICOM file a slice."""
    shared = {
        "SOPClassUID": pydicom.uid.CTImageStorage,
        "Modality": "CT",
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": [0.7, 0.5],
        "SliceThickness": 2,
    }
    shared |= dict.fromkeys(["PatientID", "PatientName", "PatientBirthDate", "PatientSex"], "")
    shared |= dict.fromkeys(["StudyID", "StudyDate", "StudyTime", "AccessionNumber"], "")
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        shared[keyword] = pydicom.uid.generate_uid()
    return [
        write_dicom(
            tmp_path / f"ct/{n}.dcm", own, ImagePositionPatient=[-7.5, 3.25, 10 + 2 * n], **shared
        )
        for n, own in enumerate(SCAN)
    ]


def test_a_volume_mask_lies_on_the_slices_of_a_dicom_series(tmp_path, series):
    save(tmp_path / "tumour_mask.nii.gz", SimpleITK.Flip(volume(TRUTH), [False, True, True]))
    assert shapes(tmp_path) == [("1.dcm", 0, "lesion", BOX), ("2.dcm", 0, "class 2", (4, 4, 7, 8))]


@pytest.mark.parametrize("names", [["tumour"], ["ct", "other"], ["ct/seg", "other/seg"]])
def test_features_of_a_series_under_one_volume_mask(cli, tmp_path, series, names):
    for name, truth in zip(names, [TRUTH, TRUTH[::-1]], strict=False):
        save(tmp_path / f"masks/{name}.nii.gz", SimpleITK.Flip(volume(truth), [False, True, True]))
    options = "--masks", tmp_path / "masks", "--compatible", "--jobs", 1
    assert cli("features", tmp_path / "ct", *options, "--out", tmp_path / "f.csv").status == 0
    rows = csv.DictReader((tmp_path / "f.csv").read_text(encoding="utf-8-sig").splitlines())
    means = {row["file"][-5:]: float(row["original_firstorder_Mean"]) for row in rows}
    assert means == pytest.approx({f"{n}.dcm": SCAN[n][TRUTH[n] > 0].mean() for n in (1, 2)})


def test_a_series_does_not_take_the_masks_of_other_patients(cli, tmp_path, series):
    for name in ("p7", "p8"):
        save(tmp_path / f"masks/{name}.nii.gz", volume(TRUTH))
    options = "--masks", tmp_path / "masks", "--jobs", 1, "--out", tmp_path / "f.csv"
    assert cli("features", tmp_path / "ct", *options).err.count("no mask of the same name") == 4


def test_a_volume_mask_takes_the_series_in_the_folder_of_its_name(tmp_path, series):
    for path in shutil.copytree(tmp_path / "ct", tmp_path / "twin").iterdir():
        dataset = pydicom.dcmread(path)
        dataset.SeriesInstanceUID = "1.2.3"
        dataset.save_as(path)
    save(tmp_path / "masks/twin.nii.gz", volume(TRUTH))
    drawn = [item.image.path for item in gather([tmp_path]) if item.annotation.rois]
    assert drawn == [tmp_path / "twin/1.dcm", tmp_path / "twin/2.dcm"]


@pytest.mark.parametrize("named", ["by frame", "once", "by series"])
def test_a_turned_and_cropped_dicom_segmentation_finds_its_slices(tmp_path, series, named):
    import highdicom
    from pydicom.sr.coding import Code

    code, uid = Code("52988006", "SCT", "Lesion"), pydicom.uid.generate_uid
    segment = highdicom.seg.SegmentDescription(1, "肿瘤", code, code, "MANUAL", None, uid(), "T-17")
    made = highdicom.seg.Segmentation(
        [pydicom.dcmread(path) for path in series],
        *(TRUTH > 0, "BINARY", [segment], uid(), 2, uid(), 1, "a", "b", "c", "d"),
        specific_character_set="ISO_IR 192",
    )
    turned = made.pixel_array[:, 1:9, 2:10].transpose(0, 2, 1)
    made.Rows, made.Columns, made.PixelData = 8, 8, pydicom.pixels.pack_bits(turned)
    groups = made.SharedFunctionalGroupsSequence[0]
    groups.PlaneOrientationSequence[0].ImageOrientationPatient = [0, 1, 0, 1, 0, 0]
    groups.PixelMeasuresSequence[0].PixelSpacing = [0.5, 0.7]
    for groups in made.PerFrameFunctionalGroupsSequence:
        groups.PlanePositionSequence[0].ImagePositionPatient[:2] = -6.5, 3.95
        if named != "by frame":
            del groups.DerivationImageSequence
    if named == "by series":
        del made.SourceImageSequence, made.ReferencedSeriesSequence[0].ReferencedInstanceSequence
    made.save_as(tmp_path / "seg.dcm")
    assert shapes(tmp_path) == [("1.dcm", 0, "肿瘤", BOX), ("2.dcm", 0, "肿瘤", (4, 4, 7, 8))]
    assert np.array_equal(laid(tmp_path / "seg.dcm", series[2]), TRUTH[2:3] > 0)
    with pytest.raises(InputError, match=r"3\.dcm"):
        laid(tmp_path / "seg.dcm", series[3])
    converted = save(tmp_path / "a.nrrd", volume(SCAN))
    assert np.array_equal(laid(tmp_path / "seg.dcm", converted), TRUTH > 0)


CLASSES = np.zeros((12, 16), np.uint8)
CLASSES[1:6, 2:10], CLASSES[2:5, 3:9], CLASSES[8:10, 1:4] = 255, 1, 2
VOC = np.zeros((256, 3), np.uint8)
VOC[1], VOC[2], VOC[255] = (128, 0, 0), (0, 128, 0), (224, 224, 192)
ON_WHITE = np.where(np.isin(np.arange(256), [0, 255])[:, None], 255, VOC).astype(np.uint8)
LISTS = {
    "class_names.txt": "_background_\n结节\ncyst\n",
    "classes.txt": "结节\r\ncyst\r\n",
    "labelmap.txt": "# label:color_rgb:parts:actions\nbackground:0,0,0::\ncyst:0,128,0::\n"
    "结节:128,0,0::\n",
    "snap.txt": '# ITK-SnAP\n  0  0 0 0  0 0 0  "Clear Label"\n  1  255 0 0  1 1 1  "结节"\n'
    '  2  0 255 0  0.5 1 1  "cyst"\n',
    "table.ctbl": "0 Background 0 0 0 0\n1 结节 9 9 9 255\n2 cyst 9 9 9 255\n",
}


@pytest.mark.parametrize(
    ("form", "listed"),
    [
        *(("palette", name) for name in LISTS),
        ("colour", "labelmap.txt"),
        ("colour", "class_names.txt"),
        ("on white", "labelmap.txt"),
        ("transparent", "labelmap.txt"),
        ("grey", "snap.txt"),
        ("volume", "snap.txt"),
    ],
)
def test_class_names_are_kept_and_void_is_no_class(tmp_path, form, listed):
    write_picture(tmp_path / "JPEGImages/a.png", SCAN[0])
    (tmp_path / listed).write_bytes(LISTS[listed].encode("gbk"))
    pixels = {
        "colour": VOC[CLASSES],
        "on white": ON_WHITE[CLASSES],
        "transparent": np.dstack([VOC[CLASSES], np.sign(CLASSES) * 255]),
    }.get(form, CLASSES)
    picture = PIL.Image.fromarray(pixels)
    if form == "palette":
        picture.putpalette(VOC.tobytes())
    for folder in ("SegmentationClass", "SegmentationObject"):
        (tmp_path / folder).mkdir()
        if form == "volume":
            save(tmp_path / folder / "a.nii.gz", SimpleITK.GetImageFromArray(CLASSES % 255))
        else:
            picture.save(tmp_path / folder / "a.png")
    assert shapes(tmp_path) == [("a.png", 0, "cyst", (1, 8, 4, 10)), ("a.png", 0, "结节", BOX)]


@pytest.mark.parametrize(("levels", "labels"), [((255, 255), 1), ((128, 255), 2)])
def test_white_is_a_lesion_where_it_is_no_void(tmp_path, levels, labels):
    write_picture(tmp_path / "a.png", SCAN[0])
    write_picture(tmp_path / "a_mask.png", np.array([0, *levels], np.uint8)[CLASSES % 255])
    found = shapes(tmp_path)
    assert (len(found), len({label for _, _, label, _ in found})) == (2, labels)
