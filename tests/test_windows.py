"""What goes wrong on Windows alone. Elsewhere, these tests imitate its rules."""

import errno
import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from medviewer.base import held, temporary
from medviewer.base.errors import InputError
from medviewer.base.storage import same_file, write_atomic
from medviewer.cli.main import main
from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.formats.annotations.pairing import find_picture
from medviewer.formats.images.opening import open_image
from medviewer.formats.images.volume import nrrd_bytes
from medviewer.formats.tables.table import read_table
from medviewer.gui.shell.system import is_wine
from tests.formats.making import annotate, write_video

WINDOWS = sys.platform == "win32"
PIXELS = np.random.default_rng(0).integers(1, 255, (48, 64), np.uint8)
SHAPES = Annotation((Roi("nodule", Shape.RECTANGLE, ((8, 8), (40, 40))),))


def run(*words):
    return main(list(map(str, words)))


def drawn_scan(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(PIXELS).save(path)
    annotate(path, SHAPES)
    return path


@pytest.fixture
def holding(monkeypatch):
    """Holds a file open as another program does, with or without letting others read it."""
    kept = {}

    def refusing(action, refuses):
        def act(*args, **kwargs):
            if any(isinstance(one, Path) and refuses(one) for one in args):
                raise PermissionError(errno.EACCES, "Access is denied")
            return action(*args, **kwargs)

        return act

    if not WINDOWS:
        monkeypatch.setattr(held, "is_held", kept.__contains__)
        monkeypatch.setattr(Path, "open", refusing(Path.open, kept.get))
        for name in ("replace", "unlink"):
            monkeypatch.setattr(Path, name, refusing(getattr(Path, name), kept.__contains__))

    @contextmanager
    def hold(path, alone=False):
        deleted_with_its_handle = os.O_TEMPORARY if WINDOWS and alone else 0
        handle = os.open(path, os.O_RDONLY | deleted_with_its_handle)
        kept[path] = alone
        try:
            yield
        finally:
            del kept[path]
            os.close(handle)

    return hold


@pytest.mark.parametrize("change", [lambda path: write_atomic(path, "new"), held.remove])
def test_a_file_that_a_virus_scanner_holds_for_a_moment_is_waited_for(
    tmp_path, holding, monkeypatch, change
):
    monkeypatch.setattr(held, "_PATIENCE_S", 60)
    write_atomic(path := tmp_path / "病例.json", "old")
    scanner, seen, is_held = holding(path), threading.Event(), held.is_held

    def let_go_once_seen(file):
        answer = is_held(file)
        if answer and not seen.is_set():
            seen.set()
            scanner.__exit__(None, None, None)
        return answer

    monkeypatch.setattr(held, "is_held", let_go_once_seen)
    scanner.__enter__()
    change(path)
    assert seen.is_set()
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"new"] * (change != held.remove)


def test_a_save_over_a_file_that_stays_open_says_so_and_leaves_nothing(
    tmp_path, holding, monkeypatch
):
    monkeypatch.setattr(held, "_PATIENCE_S", 0.05)
    write_atomic(path := tmp_path / "a.json", "old")
    with holding(path), pytest.raises(OSError, match="close it"):
        write_atomic(path, "new")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_a_workbook_open_in_excel_is_named_before_the_work(tmp_path, holding, monkeypatch, capsys):
    monkeypatch.setattr(held, "_PATIENCE_S", 0.05)
    scan, table = drawn_scan(tmp_path / "a.png"), tmp_path / "结果.xlsx"
    assert run("features", scan, "--out", table) == 0
    capsys.readouterr()
    with holding(table), monkeypatch.context() as patch:
        patch.setattr("medviewer.batch.features.run.parallel_map", None)
        assert run("features", scan, "--out", table) == 1
    assert f"{table}: cannot be written: it is open in another program" in capsys.readouterr().err
    assert run("features", scan, "--out", table) == 0
    with holding(table, alone=True), pytest.raises(InputError, match="close it"):
        read_table(table)


def test_a_forbidden_file_is_not_called_open(tmp_path):
    def forbidden():
        raise PermissionError(errno.EACCES, "Access is denied")

    write_atomic(path := tmp_path / "a.json", "old")
    with pytest.raises(PermissionError, match="denied"):
        held.patiently(forbidden, path)


@pytest.fixture
def system_temp(tmp_path, monkeypatch):
    """The user's own temporary folder is Chinese."""
    (own := tmp_path / "张伟").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(own))
    if not WINDOWS:
        monkeypatch.setattr(temporary, "_NEEDS_ASCII", True)
        monkeypatch.setenv("SYSTEMROOT", str(tmp_path / "Windows"))
        (tmp_path / "Windows/Temp").mkdir(parents=True)
    return Path(os.environ["SYSTEMROOT"], "Temp")


def test_volumes_and_videos_work_for_a_user_with_a_chinese_name(tmp_path, system_temp):
    with temporary.temporary_folder() as folder:
        assert folder.parent == system_temp
        (folder / "left").touch()
    assert not folder.exists()
    (source := tmp_path / "in").mkdir()
    (source / "体积.nrrd").write_bytes(nrrd_bytes(PIXELS, None))
    assert np.array_equal(open_image(source / "体积.nrrd").read_frame(0).values, PIXELS)
    clip = write_video(source / "片段.avi", 4)
    assert run("deidentify", clip, "--out", tmp_path / "out") == 0
    assert [open_image(copy).frame_count for copy in tmp_path.glob("out/*/*.avi")] == [4]


def test_with_no_plain_temporary_folder_a_volume_opens_and_a_clip_says_what_to_do(
    tmp_path, system_temp, monkeypatch
):
    (path := tmp_path / "a.nrrd").write_bytes(nrrd_bytes(PIXELS, None))
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path / "absent"))
    assert np.array_equal(open_image(path).read_frame(0).values, PIXELS)
    with pytest.raises(OSError, match="set TEMP"), temporary.temporary_folder():
        pass


def test_commands_work_on_paths_of_over_260_characters(tmp_path, monkeypatch):
    if is_wine():  # Its GetFinalPathNameByHandle stops at 260, and nothing else of it does.
        monkeypatch.setattr(os.path, "realpath", lambda path, **_: os.path.abspath(path))  # noqa: PTH100
    deep = tmp_path.joinpath(*["超声科 2024 年度随访资料" * 3] * 7)
    scan = drawn_scan(deep / "P1" / "a.png")
    assert len(str(scan)) > 300
    assert run("features", scan, "--out", deep / "f.csv") == 0
    assert run("convert", scan, "--to", "nrrd", "--out", deep / "masks") == 0
    assert run("deidentify", scan.parent, "--out", deep / "copy") == 0
    assert len(read_table(deep / "f.csv").rows) == len(list(deep.glob("copy/*/*.png"))) == 1


def test_files_are_told_apart_on_a_share_that_numbers_none(tmp_path, monkeypatch):
    scan, stat = drawn_scan(tmp_path / "a.png"), Path.stat

    def unnumbered(path, **options):
        status = stat(path, **options)
        return os.stat_result((status[0], 0, *status[2:]))

    monkeypatch.setattr(Path, "stat", unnumbered)
    assert find_picture(tmp_path / "a.json", "a.png") == scan
    assert same_file(scan, tmp_path / ".." / tmp_path.name / "a.png")


def test_a_coco_file_cannot_make_an_output_a_device(tmp_path):
    scan = drawn_scan(tmp_path / "in" / "a.png")
    assert run("convert", scan, "--to", "coco", "--out", tmp_path / "coco") == 0
    (listing,) = (tmp_path / "coco").glob("*.json")
    content = json.loads(listing.read_bytes())
    content["images"][0]["file_name"] = f"aux/2024./{content['images'][0]['file_name']}"
    listing.write_text(json.dumps(content))
    assert run("convert", listing, "--to", "voc", "--out", out := tmp_path / "voc") == 0
    assert [path.relative_to(out).parts[:2] for path in out.rglob("*.xml")] == [("_aux", "2024_")]


def test_wildcards_are_expanded_and_piped_json_survives_any_code_page(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("medviewer.cli.wildcards._SHELL_EXPANDS", False)
    monkeypatch.setattr("medviewer.cli.console._PIPES_ARE_RECODED", True)
    scans = [drawn_scan(tmp_path / "[1]" / name) for name in ("伟.png", "张.png")]
    assert run("inspect", "--json", tmp_path / "[1]" / "*.png") == 0
    printed = capsys.readouterr().out.encode()
    for code_page in ("gbk", "cp1252"):
        rows = map(json.loads, printed.decode(code_page).splitlines())
        assert [Path(row["file"]) for row in rows] == scans
    assert run("inspect", tmp_path / "*.dcm") == 1
    assert "*.dcm: " in capsys.readouterr().err


def test_a_pipe_in_a_western_code_page_takes_chinese_and_may_close_early(tmp_path):
    command = [sys.executable, "-m", "medviewer", "inspect", drawn_scan(tmp_path / "张伟.png")]
    options = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "stderr": subprocess.PIPE}
    assert "张伟" in subprocess.check_output(command, **options).decode()
    reading, writing = os.pipe()
    os.close(reading)
    ended = subprocess.run(command, stdout=writing, check=False, **options)
    os.close(writing)
    assert (ended.returncode, ended.stderr) == (1, b"")
