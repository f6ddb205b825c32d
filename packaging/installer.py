"""The Windows installer of a program's folder."""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from build_tools import run
from own_code import ROOT

_SCRIPT = Path(__file__).with_name("windows") / "medviewer.nsi"
# NSIS for Windows comes with 32-bit parts only, and a Wine may run 64-bit programs only.
_TARGET = "x86-unicode" if sys.platform == "win32" else "amd64-unicode"


def write_installer(program: Path, icon: Path, version: str, setup: Path) -> None:
    paths = list(program.rglob("*"))
    with tempfile.TemporaryDirectory() as folder:
        removal = Path(folder, "removal.nsh")
        removal.write_text("\n".join(removal_macros(program)) + "\n", "utf-8")
        values = {
            "TARGET": _TARGET,
            "VERSION": version,
            "SETUP": setup,
            "PROGRAM": program,
            "ICON": icon,
            "LICENCE": ROOT / "LICENSE",
            "REMOVAL": removal,
            "LONGEST_NAME": max(len(str(path.relative_to(program))) for path in paths),
            "SIZE_KB": sum(path.stat().st_size for path in paths if path.is_file()) // 1024,
        }
        definitions = [f"-D{name}={value}" for name, value in values.items()]
        run("makensis", "-V2", "-WX", "-INPUTCHARSET", "UTF8", *definitions, _SCRIPT)


def removal_macros(program: Path) -> Iterator[str]:
    """Each file by its name, and a folder only once it is empty, so that a user's files stay."""
    for macro, command, is_meant in (
        ("DeleteFiles", "Delete", Path.is_file),
        ("RemoveEmptyFolders", "RMDir", Path.is_dir),
    ):
        yield f"!macro {macro}"
        for path in filter(is_meant, sorted(program.rglob("*"), reverse=True)):
            name = str(PureWindowsPath(path.relative_to(program))).replace("$", "$$")
            yield rf'{command} "$INSTDIR\{name}"'
        yield "!macroend"
