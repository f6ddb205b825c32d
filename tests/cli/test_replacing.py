"""What users lost to outputs, case by case, and what they may still replace."""

import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import openpyxl
import PIL.Image
import pytest

from medviewer.base.errors import CancelledError
from medviewer.base.guard import Guard, RefusedError
from medviewer.base.storage import write_atomic
from medviewer.base.written import written_path
from medviewer.learning.outputs import training_into
from medviewer.study.package import merge_package, write_package
from tests.cli.test_outputs import MANIFEST, SCAN, TRAIN, desk, visible_files
from tests.formats.making import cli, write_video
from tests.study.studies import add_image, as_labelme, square

__all__ = ["cli", "desk"]


@pytest.fixture
def refused(desk, cli):
    def check(words, cause):
        before = visible_files(desk)
        done = cli(*words.split())
        assert done.status in (1, 2) and cause in done.err
        assert visible_files(desk) == before

    return check


def users_workbook(path):
    book = openpyxl.Workbook()
    for row in (("file", "patient", "age"), ("a.png", "Zhang", 61)):
        book.active.append(row)
    book.save(path)


def labelled(folder, *labels):
    for label in labels:
        as_labelme(add_image(Path(folder), f"{label}.png"), label=label)


def test_masks_do_not_replace_the_scans_that_they_outline(refused):
    labelled("scans", "a", "b")
    Path("outlines").mkdir()
    for name in "ab":
        content = json.loads(Path(f"scans/{name}.json").read_text("utf-8"))
        Path(f"scans/{name}.json").unlink()
        content["imagePath"] = f"../scans/{name}.png"
        Path(f"outlines/{name}.json").write_text(json.dumps(content))
    refused("convert outlines --to mask --out scans", "b.png: is an input")


@pytest.mark.parametrize(
    "words",
    [
        "analyze gist cases --out",
        "features cases --out",
        "study pack cases --out",
        "study status cases --chart flow.svg --table",
    ],
)
def test_the_users_table_stays(words, refused):
    users_workbook("cases/clinical.xlsx")
    refused(f"{words} cases/clinical.xlsx", "clinical.xlsx: is not known as an earlier output")


def test_an_image_of_the_study_and_the_users_figure_stay(refused):
    refused(f"study pack cases --out {SCAN}", "a.png")
    Path("figure.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    refused("study status cases --chart figure.svg", "figure.svg")


def test_a_training_is_replaced_only_by_the_same_command(refused, cli):
    assert cli(*TRAIN.split(), "--out", "mine").status == 0
    for _ in ("with the record", "without"):
        refused(f"evaluate model {MANIFEST} --out mine", "metrics.json")
        refused(f"{TRAIN} --seed 1 --out mine", "model.json: is a model")
        written_path().unlink(missing_ok=True)
    refused(f"{TRAIN} --out model", "model.json: is a model")


@pytest.mark.parametrize("recorded", [True, False])
def test_an_unfinished_training_may_go_on_from_its_checkpoint(tmp_path, recorded):
    checkpoint = tmp_path / "checkpoint-main.safetensors"
    with pytest.raises(CancelledError), training_into(tmp_path, "train", ()):
        write_atomic(checkpoint, b'........{"note":{}} step 1')
        raise CancelledError
    if not recorded:
        written_path().unlink()
    with training_into(tmp_path, "train", ()):
        assert checkpoint.read_bytes().endswith(b"step 1")
        write_atomic(checkpoint, b'........{"note":{}} step 2')
    assert checkpoint.read_bytes().endswith(b"step 2")


def class_of(to, label):
    if to == "coco":
        categories = json.loads(Path("out/annotations.json").read_text("utf-8"))["categories"]
        return next(one["id"] for one in categories if one["name"] == label) - 1
    listed = Path("out/classes.txt").read_text("utf-8").splitlines().index(label)
    if to == "mask":
        assert PIL.Image.open(f"out/{label}.png").getpixel((40, 40)) == listed + 1
    else:
        assert Path(f"out/{label}.txt").read_text("utf-8").split()[0] == str(listed)
    return listed


@pytest.mark.parametrize("to", ["yolo", "yolo-seg", "mask", "coco"])
def test_a_later_export_keeps_the_class_numbers(to, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    labelled("first", "nodule", "结节")
    labelled("second", "cyst", "结节")
    for folder in ("first", "second", "first"):
        assert cli("convert", folder, "--to", to, "--out", "out").status == 0
    assert [class_of(to, label) for label in ("nodule", "结节", "cyst")] == [0, 1, 2]


def test_a_class_list_of_the_users_is_followed_but_never_changed(refused, cli):
    labelled("scans", "cyst")
    Path("out").mkdir()
    Path("out/classes.txt").write_bytes(b"nodule\r\n")
    refused("convert scans --to yolo --out out", "classes.txt")
    Path("out/classes.txt").write_bytes(b"nodule\r\ncyst\r\n")
    assert cli("convert", "scans", "--to", "yolo", "--out", "out").status == 0
    assert class_of("yolo", "cyst") == 1
    assert Path("out/classes.txt").read_bytes() == b"nodule\r\ncyst\r\n"


@pytest.mark.parametrize("to", ["labelme", "voc", "coco", "yolo", "mask", "nrrd", "dicom-seg"])
def test_an_export_follows_a_changed_outline(to, desk, cli):
    assert cli("convert", "cases", "--to", to, "--out", "out").status == 0
    before = visible_files(desk / "out")
    as_labelme(Path(SCAN), square(30))
    assert cli("convert", "cases", "--to", to, "--out", "out").status == 0
    after = visible_files(desk / "out")
    assert after != before and after.keys() == before.keys()


@pytest.mark.parametrize(
    "words", ["analyze gist cases --jobs 1 --out", "study status cases --table"]
)
def test_an_edited_table_is_the_users(words, refused, cli):
    assert cli(*words.split(), "t.csv").status == 0
    Path("t.csv").write_bytes(Path("t.csv").read_bytes().replace(b"P1", b"P7"))
    refused(f"{words} t.csv", "t.csv: was changed after medviewer wrote it")


def test_a_filled_in_table_of_frames_is_the_users_on_any_computer(refused, cli):
    assert cli("study", "status", "cases", "--table", "t.csv").status == 0
    written_path().unlink()
    Path("t.csv").write_bytes(Path("t.csv").read_bytes().replace(b",,,", b",,GIST,", 1))
    refused("study status cases --table t.csv", "t.csv")


def test_one_kind_of_output_does_not_replace_another(refused, cli):
    assert cli("analyze", "gist", "cases", "--jobs", 1, "--out", "t.csv").status == 0
    refused("features cases --out t.csv", "t.csv")
    refused("study status cases --table t.csv", "t.csv")
    assert cli("convert", "cases", "--to", "yolo", "--out", "out").status == 0
    refused("convert cases --to yolo-seg --out out", "a.txt")
    refused("convert cases --to mask --out out", "a.png")


def test_an_output_that_became_an_input_or_was_drawn_on_stays(refused, cli):
    assert cli("render", SCAN, "--out", "shown.png").status == 0
    assert cli("render", "cohort/1.png", "--out", "shown.png").status == 0
    refused("render shown.png --out cases/../shown.png", "is an input")
    as_labelme(Path("shown.png"))
    refused(f"render {SCAN} --out shown.png", "shown.png")


def test_a_file_that_appears_during_the_work_stays(tmp_path):
    path = tmp_path / "table.csv"
    with pytest.raises(RefusedError), Guard("results").writing(path):
        path.write_text("mine")
        write_atomic(path, "ours")
    assert list(tmp_path.iterdir()) == [path] and path.read_text("utf-8") == "mine"


def test_the_record_names_nobody_and_a_broken_one_stops_no_new_output(tmp_path):
    Guard("render").write(tmp_path / "Zhang San.png", b"pixels")
    assert len(list(tmp_path.iterdir())) == 1
    assert b"Zhang" not in written_path().read_bytes()
    with closing(sqlite3.connect(written_path())) as record:
        ((place, digest, kind),) = record.execute("SELECT place, digest, kind FROM written")
    assert (written_path().name, len(place), len(digest), kind) == (
        "outputs-1.sqlite",
        32,
        64,
        "render",
    )
    written_path().write_bytes(b"broken" * 1000)
    with pytest.raises(RefusedError):
        Guard("render").write(tmp_path / "Zhang San.png", b"other pixels")
    for content in (b"first", b"second"):
        Guard("render").write(tmp_path / "new.png", content)
    assert (tmp_path / "new.png").read_bytes() == b"second"


def test_merges_at_once_add_each_image_once(tmp_path):
    for number in range(40):
        as_labelme(add_image(tmp_path / "theirs", f"P{number}/a.png"))
    write_package(tmp_path / "theirs", package := tmp_path / "work.mvpack", "Wang")
    with ThreadPoolExecutor(2) as pool:
        merges = list(pool.map(merge_package, [tmp_path / "mine"] * 2, [package] * 2))
    assert sorted(merged.images for merged in merges) == [0, 40]
    assert len(list((tmp_path / "mine").glob("*/*.png"))) == 40


_WITH_LITTLE_ROOM = """
import resource, signal, sys
from medviewer.cli.main import main
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files as POSIX does")
@pytest.mark.parametrize(
    ("words", "room_bytes"),
    [
        ("convert cohort/0.png --to nrrd --out out", 250),
        ("features cases --jobs 1 --out out/t.xlsx", 60_000),
        ("deidentify clip.avi --no-mask --out out", 15_000),
    ],
)
def test_a_write_that_runs_out_of_room_is_an_error(words, room_bytes, desk):
    write_video(desk / "clip.avi")
    command = [sys.executable, "-B", "-c", _WITH_LITTLE_ROOM, str(room_bytes), *words.split()]
    checkout = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run(command, capture_output=True, text=True, env=checkout)
    assert done.returncode == 1 and "Traceback" not in done.stderr, done.stderr
    assert not [path for path in desk.glob("out/**/*") if path.suffix in (".nrrd", ".xlsx", ".avi")]
