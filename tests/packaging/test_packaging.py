import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module, metadata
from pathlib import Path

import PIL.Image
import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "packaging")
    return import_module


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


def test_the_wheel_holds_every_module_resource_and_model_without_a_warning(tmp_path):
    for name in ("medviewer", "resources"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("medviewer/new/deeper/_module.py", "weights/__init__.py", "weights/a/model.onnx"):
        write(tmp_path / name)
    files = [
        path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()
    ]
    expected = {name if name.startswith("medviewer/") else f"medviewer/{name}" for name in files}
    for name in ("weights/a/checkpoint-1.safetensors", "resources/__pycache__/a.pyc"):
        write(tmp_path / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    build = "from setuptools.build_meta import build_wheel; build_wheel('out')"
    done = subprocess.run(
        [sys.executable, "-c", build], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    with zipfile.ZipFile(next(tmp_path.glob("out/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


def test_imports_are_found_inside_functions_and_told_from_other_names(script, tmp_path):
    source = "import own.b, absent\ndef f():\n    from scipy import special, __version__\n"
    write(tmp_path / "own" / "deep" / "a.py", source + "    import xml.etree.ElementTree as tree\n")
    found = script("own_code").imported_modules(tmp_path / "own")
    assert found == {"scipy", "scipy.special", "xml.etree.ElementTree"}


def test_the_analysis_is_repeated_only_for_a_module_that_it_has_not_seen(script, tmp_path):
    request, record = script("own_code").Request, tmp_path / "request.json"
    request(record, {"numpy"}).remember(["numpy", "json"])
    assert request(record, {"numpy", "json"}).modules == ["numpy"]
    assert request(record, {"numpy", "yaml"}).modules == ["numpy", "yaml"]


def test_gpl_parts_are_told_from_their_neighbours(script):
    gpl = [
        "PySide6/Qt/lib/libQt6VirtualKeyboardQml.so.6",
        "PySide6/Qt6Charts.dll",
        "cv2/.dylibs/libx264.164.dylib",
        "lib-dynload/readline.cpython-311-x86_64-linux-gnu.so",
        "libjpeg/utils",
        "libreadline.so.8",
        "pingouin",
    ]
    others = [
        "pillow.libs/libjpeg-6dc8d115.so.62",
        "libjpeg.so.8",
        "pydicom/pylibjpeg",
        "Qt6Svg.dll",
    ]
    assert script("trimming").gpl_parts(gpl + others) == gpl


def test_libraries_inside_other_wheels_get_their_own_notices(script, tmp_path):
    wheels = map(metadata.distribution, ("python-gdcm", "PySide6-Essentials", "chardet"))
    script("notices").write_notices(tmp_path, wheels, set())
    listed = (tmp_path / "README.txt").read_text("utf-8")
    assert "Independent JPEG Group" in listed
    for name, holders in {
        "GDCM": ("Malaterre", "CREATIS", "Jan de Vaan", "Louvain", "Thomas G. Lane", "Mark Adler"),
        "ICU": ("Unicode, Inc.", "International Business Machines"),
        "OpenSSL-1.1": ("Eric Young",),
        "chardet": ("Permission to use",),
    }.items():
        (text,) = (file.read_text("utf-8") for file in (tmp_path / name.lower()).iterdir())
        assert f"\n{name} " in listed
        assert [holder for holder in holders if holder not in text] == []


def test_the_manual_links_its_pages_and_headings(script, tmp_path):
    write(tmp_path / "README.md", "# medviewer\n[a](docs/a.md#first-use) [b](https://x.test/b.md)")
    write(tmp_path / "docs" / "a.md", "## First `use`\n\n| 甲 |\n|---|\n| [home](../README.md) |\n")
    script("manual").write_manual(tmp_path, tmp_path / "manual")
    index, page = (
        (tmp_path / "manual" / n).read_text("utf-8") for n in ("index.html", "docs/a.html")
    )
    assert 'href="docs/a.html#first-use"' in index and 'href="https://x.test/b.md"' in index
    assert 'id="first-use"' in page and '<td><a href="../index.html">' in page and "甲" in page


def test_every_link_of_the_manual_leads_somewhere_and_every_page_is_listed(script, tmp_path):
    script("manual").write_manual(ROOT, tmp_path)
    pages = {path: path.read_text("utf-8") for path in tmp_path.rglob("*.html")}
    broken, listed = [], set()
    for path, text in pages.items():
        for name, heading in re.findall(r'(?:href|src)="([^":#]*)#?([^":]*)"', text):
            target = (path.parent / name).resolve() if name else path
            if not target.exists() or (heading and f'id="{heading}"' not in pages[target]):
                broken.append(f"{path.name}: {name}#{heading}")
            if path.name == "index.html":
                listed.add(target)
    assert broken == []
    assert listed >= pages.keys()


@pytest.mark.parametrize("suffix", ["ico", "icns"])
def test_the_icon_is_drawn_in_each_systems_format(script, tmp_path, suffix):
    target = tmp_path / f"icon.{suffix}"
    script("program_icon").write_icon(ROOT / "resources/icons/medviewer.svg", target)
    with PIL.Image.open(target) as icon:
        pixels = icon.convert("RGBA").resize((64, 64))
    assert pixels.getpixel((0, 0))[3] == 0
    assert pixels.getpixel((32, 20)) == pytest.approx((0x3F, 0xB6, 0xC6, 255), abs=4)


@pytest.mark.skipif(sys.platform == "win32", reason="the menu entry is for Linux")
def test_the_menu_entry_names_the_folder_where_the_program_lies(tmp_path):
    folder = shutil.copytree(ROOT / "packaging" / "linux", tmp_path / "我的 programs")
    environment = {**os.environ, "XDG_DATA_HOME": str(tmp_path)}
    subprocess.run(["sh", folder / "add-to-menu.sh"], env=environment, check=True)
    lines = (tmp_path / "applications" / "medviewer.desktop").read_text("utf-8").splitlines()
    assert [line for line in lines if line.startswith("Exec")] == [f'Exec="{folder}/medviewer" %f']


def test_the_papers_libraries_work_without_the_modules_that_are_left_out(script):
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({script('trimming').UNUSED_MODULES}))\n"
        "from medviewer.cli.doctor_checks import libraries\n"
        "print(*(c.run() for c in libraries() if c.name in ('statsmodels', 'python-docx')))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout.split() == [*map(metadata.version, ("statsmodels", "python-docx"))], (
        done.stderr
    )


def test_the_uninstaller_names_each_file_and_takes_only_empty_folders(script, tmp_path):
    for name in ("a.exe", "_internal/lib/$b.dll"):
        write(tmp_path / name)
    assert list(script("installer").removal_macros(tmp_path)) == [
        "!macro DeleteFiles",
        r'Delete "$INSTDIR\a.exe"',
        r'Delete "$INSTDIR\_internal\lib\$$b.dll"',
        "!macroend",
        "!macro RemoveEmptyFolders",
        r'RMDir "$INSTDIR\_internal\lib"',
        r'RMDir "$INSTDIR\_internal"',
        "!macroend",
    ]


def test_the_windows_program_leaves_out_only_what_it_never_loads(script, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    unused = ["onnxruntime/capi/onnxruntime.dll", "PySide6/opengl32sw.dll", "ucrtbase.dll"]
    used = [
        "onnxruntime/capi/onnxruntime_pybind11_state.pyd",
        "onnxruntime/capi/onnxruntime_providers_shared.dll",
        "PySide6/plugins/platforms/qwindows.dll",
        "vcomp140.dll",
    ]
    kept = script("trimming").trimmed([(name, name, "BINARY") for name in unused + used])
    assert [place for place, _, _ in kept] == used


@pytest.mark.parametrize(
    "other",
    [[0.51, "benign"], [0.5, "malignant"], [0.5], [None, "benign"], [float("nan"), "benign"]],
)
def test_two_systems_agree_only_if_every_value_does(script, other):
    checking, ours = script("checking"), {"file": "C:\\a", "found": [0.5, "benign"]}
    assert list(checking.differences(ours, {**ours, "file": "/a"})) == [0]
    with pytest.raises(checking.CheckError, match="/found"):
        list(checking.differences(ours, {**ours, "found": other}))
