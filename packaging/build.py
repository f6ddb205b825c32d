"""Build the program for computers without Python, and its archive or installer.

    python packaging/build.py [--windows] [--training] [--no-archive]

It needs uv. docs/install.md names the other tools for each system.
"""

import argparse
import os
import platform
import shutil
import sys
from pathlib import Path

from build_tools import run
from installer import write_installer
from own_code import ROOT, version
from trimming import strip_debugging
from wine import Wine

HERE = Path(__file__).resolve().parent
_TOOLS = ("pyinstaller>=6.11", "markdown-it-py>=3")
_CHANNEL = ("--override-channels", "--channel", "conda-forge")
# PyPI's torch for Linux brings gigabytes of CUDA. The generic build uses OpenBLAS, not MKL.
_CPU_TORCH = ("python=3.12", "pytorch>=2.6=cpu_generic*", "torchvision>=0.21=cpu*")
# Wine 8 lacks functions that Python 3.12 calls, and the ICU that later Qts take from Windows.
_WINE_PYTHON, _WINE_QT = "3.11", "PySide6-Essentials==6.9.*"
_SYSTEM = {"win32": "windows", "darwin": "macos"}.get(sys.platform, sys.platform)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--windows", action="store_true", help="on Linux, build for Windows under Wine")
    add("--training", action="store_true", help="the edition with CPU-only torch")
    add("--no-archive", action="store_true", help="stop at the program's folder")
    add("--allow-gpl", action="store_true", help="go on although a library brings GPL parts")
    add("--work", type=Path, default=ROOT / "build", help="where to keep what a rebuild reuses")
    add("--out", type=Path, default=ROOT / "dist", help="where the program goes")
    args = parser.parse_args()
    system = "windows" if args.windows else _SYSTEM
    edition = ("training" if args.training else "standard") + "-windows" * (system != _SYSTEM)
    work, out = args.work.resolve() / edition, args.out.resolve() / edition

    switches = ["--training"] * args.training + ["--allow-gpl"] * args.allow_gpl
    places = ["--workpath", work, "--distpath", out, HERE / "medviewer.spec"]
    freeze = ["-I", "-m", "PyInstaller", "--noconfirm", *places, "--", *switches]
    if system == _SYSTEM:
        run(_environment(work / "environment", args.training), *freeze)
    else:
        _run_under_wine(work, args.training, freeze)
    program = out / "medviewer"
    if system == "linux":
        strip_debugging(program)
        _add_desktop_files(program)
    print(f"The program is in {program}")
    if not args.no_archive:
        name = "medviewer-training" if args.training else "medviewer"
        archive = _pack(program, f"{name}-{version()}-{system}", system, work)
        print(f"{archive}: {archive.stat().st_size / 1e6:.0f} MB")


def _requirements(training: bool) -> list[str | Path]:
    """Only what the program needs, so that nothing else can find its way in."""
    return ["-r", ROOT / "pyproject.toml", *(["--extra", "train"] if training else []), *_TOOLS]


def _environment(folder: Path, training: bool) -> Path:
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists() and training and sys.platform == "linux":
        run("micromamba", "create", "--yes", "--prefix", folder, *_CHANNEL, *_CPU_TORCH)
        # conda-forge's Pillow cannot read AVIF, so PyPI's takes its place.
        run("micromamba", "remove", "--yes", "--prefix", folder, "--force", "pillow")
    elif not python.exists():
        run("uv", "venv", "--python", sys.executable, folder)
    run("uv", "pip", "install", "--python", python, *_requirements(training))
    return python


def _run_under_wine(work: Path, training: bool, arguments: list[str | Path]) -> None:
    """Give the arguments to a Windows Python that has the program's libraries."""
    folder = work / "environment"
    if not folder.exists():
        python = ("--platform=win-64", f"python={_WINE_PYTHON}")
        run("micromamba", "create", "--yes", "--prefix", folder, *_CHANNEL, *python)
        # Wine would take this for Lib.
        shutil.rmtree(folder / "lib")
    wheels = ["--python-platform=windows", f"--python-version={_WINE_PYTHON}", "--no-build"]
    target = ["--python", sys.executable, "--target", folder / "Lib" / "site-packages"]
    run("uv", "pip", "install", *wheels, *target, *_requirements(training), _WINE_QT)
    wine = Wine(work / "wine")
    if not wine.prefix.exists():
        wine.create(folder / "ucrtbase.dll")
    # PyInstaller looks for conda's libraries on the PATH.
    libraries = wine.path(folder / "Library" / "bin")
    # Under Wine, Python does not start if its output is a file, such as a build's log.
    wine.run(folder / "python.exe", *arguments, piped=True, WINEPATH=libraries)


def _add_desktop_files(program: Path) -> None:
    shutil.copytree(HERE / "linux", program, dirs_exist_ok=True)
    shutil.copy(ROOT / "resources" / "icons" / "medviewer.svg", program)
    (program / "manual").symlink_to("_internal/medviewer/resources/manual")
    (program / "licences").symlink_to("_internal/licences")


def _pack(program: Path, name: str, system: str, work: Path) -> Path:
    out = program.parent
    if system == "windows":
        setup = out / f"{name}-setup.exe"
        write_installer(program, work / "medviewer" / "medviewer.ico", version(), setup)
        return setup
    name += f"-{platform.machine().lower()}"
    if system == "macos":
        image, source = out / f"{name}.dmg", program.with_suffix(".app")
        run("hdiutil", "create", "-ov", "-format", "ULMO", "-srcfolder", source, image)
        return image
    archive = out / f"{name}.tar.xz"
    # Level 3 is three times quicker than xz's default. XZ_OPT=-6 makes a smaller archive.
    os.environ.setdefault("XZ_OPT", "--x86 --lzma2=preset=3 --threads=0")
    run("tar", "-cJf", archive, "--owner=0", "--group=0", "--sort=name", "-C", out, program.name)
    return archive


if __name__ == "__main__":
    main()
