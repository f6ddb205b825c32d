"""Check the built Linux program in an empty environment, with no Python and no network.

    python packaging/check_program.py ARCHIVE_OR_FOLDER [--training] [--only NAME...]

It needs Pillow, unshare, Xvfb, xdotool and pdftotext, and the folder of real images.
"""

import argparse
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import check_window
from check_commands import COMMAND_CHECKS, check_contents, check_fine_tuning, demo_mass
from checking import DATA, Program, check_doctor, check_size, chosen, offline, require, run_checks

_LARGEST_ARCHIVE_MB = 300


def check_folder(folder: Path, training: bool) -> str:
    for name in ("medviewer.desktop", "medviewer.svg", "manual", "licences"):
        require((folder / name).exists(), f"{name} is missing")
    return check_contents(folder, training)


def check_folder_named_dl(program: Program, data: Path) -> None:
    """GDCM would import it in place of Python 2's linker module."""
    places = (program.scratch, program.executable.parent, program.executable.parent / "_internal")
    try:
        for place in places:
            (place / "dl").mkdir()
        program.run("render", data / "dicom" / "other" / "JPGExtended.dcm", "--out", "dl.png")
    finally:
        for place in places:
            shutil.rmtree(place / "dl", ignore_errors=True)


def check_without_console(program: Program, data: Path) -> None:
    """With these descriptors closed, Python sets sys.stdout and sys.stderr to None."""
    silent = check_window.without_console(program)
    scans = (data / "dicom" / "other" / "JPGExtended.dcm", demo_mass(program))
    silent.run("analyze", "gist", *scans, "--jobs", 2, "--out", "silent.csv")
    table = (program.scratch / "silent.csv").read_text("utf-8")
    require(all(scan.name in table for scan in scans), f"the table holds {table}")


def _unpacked(source: Path, scratch: Path) -> Path:
    if source.is_dir():
        return source
    target = scratch / "新的 folder"
    target.mkdir()
    subprocess.run(["tar", "-xf", source, "-C", target], check=True)
    return target / "medviewer"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("program", type=Path, help="the archive, or the program's folder")
    add("--training", action="store_true", help="it is the training edition")
    add("--data", type=Path, default=DATA, help="the folder of real images")
    add("--images", type=int, default=2000, help="how many to browse while watching memory")
    add("--screenshots", type=Path, metavar="DIR", help="keep a picture of each analysis here")
    add("--only", nargs="+", metavar="NAME", help="run only these checks")
    args = parser.parse_args()
    source, data = args.program.resolve(), args.data.resolve()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        program = offline(_unpacked(source, scratch) / "medviewer", scratch)
        checks = {
            "contents": partial(check_folder, program.executable.parent, args.training),
            "doctor": partial(check_doctor, program),
            **{name: partial(check, program, data) for name, check in COMMAND_CHECKS.items()},
            "folder-named-dl": partial(check_folder_named_dl, program, data),
            "no-console": partial(check_without_console, program, data),
            "fine-tuning": partial(check_fine_tuning, program, data, args.training),
            "first-image": partial(check_window.check_first_image, program),
            "memory": partial(check_window.check_memory, program, data, args.screenshots),
            "growth": partial(check_window.check_growth, program, args.images),
        }
        if source.is_file() and not args.training:
            checks["size"] = partial(check_size, source, _LARGEST_ARCHIVE_MB)
        run_checks(chosen(checks, args.only))


if __name__ == "__main__":
    main()
