"""Running Windows programs on Linux, in a Wine prefix of our own."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from build_tools import run

# Wine's debugger would wait for ever after a crash; the other two ask to download Mono and Gecko.
_DISABLED = "winedbg.exe,mscoree,mshtml,winemenubuilder.exe="
# A bare Windows lacks these, so Wine's own must not stand in for any that the program forgot.
_VISUAL_C = "msvcp140,msvcp140_1,msvcp140_2,vcruntime140,vcruntime140_1,vcomp140,concrt140=n"


@dataclass(frozen=True)
class Wine:
    prefix: Path
    user: str = "builder"
    locale: str = "C.UTF-8"

    @property
    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.defpath,
            "LANG": self.locale,
            "USER": self.user,
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": f"ucrtbase=n,b;{_DISABLED};{_VISUAL_C}",
        }

    def create(self, ucrtbase: Path) -> None:
        """A Windows 10, with Microsoft's C library: Wine's own lacks functions that NumPy calls."""
        self.prefix.mkdir(parents=True)
        self.run("winecfg", "-v", "win10")
        run("wineserver", "--wait", environment=self.environment)
        (self.prefix / "drive_c/windows/system32/ucrtbase.dll").write_bytes(ucrtbase.read_bytes())

    def run(self, *command: object, piped: bool = False, **variables: str) -> None:
        run("wine", *command, environment=self.environment | variables, piped=piped)

    @contextmanager
    def booted(self, display: str) -> Iterator[None]:
        """Otherwise each command starts Wine's services, which then hold its output open."""
        run("wineserver", "--persistent", environment=self.environment)
        try:
            self.run("wineboot", DISPLAY=display)
            yield
        finally:
            run("wineserver", "--kill", environment=self.environment)

    def path(self, path: Path) -> str:
        drive_c = self.prefix / "drive_c"
        if path.is_relative_to(drive_c):
            return str(PureWindowsPath("C:/", path.relative_to(drive_c)))
        return str(PureWindowsPath("Z:", path))
