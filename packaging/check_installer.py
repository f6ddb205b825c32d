"""Checks of the Windows installer under Wine."""

import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from checking import PATIENCE_S, require
from installer import write_installer
from own_code import ROOT, version
from program_icon import write_icon
from wine import Wine

_KEY = r"Software\Microsoft\Windows\CurrentVersion\Uninstall\medviewer"
_UNINSTALLER = "medviewer-uninstall.exe"
_IN_USE, _BAD_FOLDER = 3, 4
_OLD_FILES = ("medviewer.exe", "_internal/base_library.zip", "_internal/dropped/old.pyd")
_WORK = (
    "病例.json",
    "病例/1.dcm",
    "_internal/notes.txt",
    "_internal/medviewer/weights/mine/a.onnx",
)


@dataclass(frozen=True)
class Computer:
    wine: Wine
    display: str
    setup: Path

    @property
    def profile(self) -> Path:
        return self.wine.prefix / "drive_c" / "users" / self.wine.user

    @property
    def folder(self) -> Path:
        """Where the program goes for one user."""
        return self.profile / "AppData" / "Local" / "Programs" / "medviewer"

    @property
    def user_folder(self) -> Path:
        return self.profile / "AppData" / "Local" / "medviewer"

    @property
    def environment(self) -> dict[str, str]:
        return {**self.wine.environment, "DISPLAY": self.display}

    def run(self, *command: object, status: int = 0) -> bytes:
        words = ["wine", *map(str, command)]
        done = subprocess.run(words, env=self.environment, capture_output=True, timeout=PATIENCE_S)
        require(done.returncode == status, f"{words[1:]} ended with {done.returncode}")
        return done.stdout

    def listed_version(self, hive: str) -> str:
        """What Windows' list of programs says."""
        query = ["wine", "reg", "query", rf"{hive}\{_KEY}", "/v", "DisplayVersion"]
        answer = subprocess.run(query, env=self.environment, capture_output=True).stdout
        return match[1].decode() if (match := re.search(rb"REG_SZ\s+(\S+)", answer)) else ""

    def shortcuts(self) -> list[Path]:
        return list((self.wine.prefix / "drive_c").rglob("medviewer*.lnk"))

    def uninstall(self, folder: Path) -> None:
        # It goes on in a copy of itself, and deletes the original last.
        self.run(folder / _UNINSTALLER, "/S")
        deadline = time.monotonic() + 120
        while (folder / _UNINSTALLER).exists():
            require(time.monotonic() < deadline, "the uninstaller did not finish")
            time.sleep(0.5)


def check_for_everyone(computer: Computer) -> None:
    """A first installation, with the switches that the manual gives."""
    folder = computer.wine.prefix / "drive_c" / "Program Files" / "medviewer"
    computer.run(computer.setup, "/ALLUSERS", "/VERYSILENT")
    require(version().encode() in computer.run(folder / "medviewer-cli.exe", "--version"), "no run")
    require(computer.listed_version("HKLM") == version(), "Windows does not list it")
    shared = [link for link in computer.shortcuts() if not link.is_relative_to(computer.profile)]
    require(len(shared) == 4, f"the shortcuts are {computer.shortcuts()}")
    computer.uninstall(folder)
    require(not computer.listed_version("HKLM"), "Windows still lists it")
    require(not computer.shortcuts() and not folder.exists(), "something is left")


def check_unfit_folders(computer: Computer) -> None:
    other, deep = computer.profile / "other", computer.profile / ("长" * 80) / ("长" * 80)
    _write(other, _OLD_FILES[1:])
    before = _contents(other)
    for folder in (other, deep / ("长" * 80)):
        computer.run(computer.setup, "/S", f"/D={computer.wine.path(folder)}", status=_BAD_FOLDER)
    require(_contents(other) == before and not deep.exists(), "it wrote there")


def check_install(computer: Computer) -> str:
    """Over an older version, in a folder that also holds the user's work."""
    _write(computer.folder, _WORK[:2])
    computer.run(_older_setup(computer.wine.prefix / "older"), "/S")
    require(computer.listed_version("HKCU") == "0.0.1", "the older version was not installed")
    _write(computer.folder, _WORK[2:])
    computer.run(computer.setup, "/S")
    require(computer.listed_version("HKCU") == version(), "Windows does not list it")
    require(not (computer.folder / "_internal" / "dropped").exists(), "old files are left")
    require(all((computer.folder / name).exists() for name in _WORK), "the user's work is gone")
    own = [link for link in computer.shortcuts() if link.is_relative_to(computer.profile)]
    require(len(own) == 4, f"the shortcuts are {computer.shortcuts()}")
    return f"in {computer.wine.path(computer.folder)}"


def check_running_program_is_spared(computer: Computer) -> None:
    before = {path: path.stat().st_ctime_ns for path in computer.folder.rglob("*")}
    computer.run(computer.setup, "/S", status=_IN_USE)
    after = {path: path.stat().st_ctime_ns for path in computer.folder.rglob("*")}
    require(after == before, "an upgrade changed a running program")


def check_uninstall(computer: Computer) -> str:
    _write(computer.user_folder, ["models/mine/model.json"])
    kept = _contents(computer.user_folder)
    computer.uninstall(computer.folder)
    left = _contents(computer.folder)
    require(left == {name: name.encode() for name in _WORK}, f"it left {list(left)[:20]}")
    require(_contents(computer.user_folder) == kept, "the user folder changed")
    require(not computer.listed_version("HKCU") and not computer.shortcuts(), "it is still listed")
    return f"the user's {len(left)} files in its folder stay, and {len(kept)} in the user folder"


def _older_setup(scratch: Path) -> Path:
    _write(scratch / "program", _OLD_FILES)
    write_icon(ROOT / "resources" / "icons" / "medviewer.svg", scratch / "icon.ico")
    write_installer(scratch / "program", scratch / "icon.ico", "0.0.1", scratch / "older.exe")
    return scratch / "older.exe"


def _write(folder: Path, names: tuple[str, ...] | list[str]) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name, "utf-8")


def _contents(folder: Path) -> dict[str, bytes]:
    files = filter(Path.is_file, folder.rglob("*"))
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}
