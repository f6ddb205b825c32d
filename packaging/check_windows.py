"""Install the Windows program under Wine, compare it with the Linux one, and uninstall it.

    python packaging/check_windows.py SETUP.exe LINUX_FOLDER [--only NAME...]

The Windows is a new one, with no Python, and its user has a Chinese name.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import check_installer
from check_commands import COMMAND_CHECKS, check_contents
from check_installer import Computer
from check_window import Window, x_server
from checking import (
    DATA,
    PATIENCE_S,
    Program,
    check_doctor,
    check_size,
    chosen,
    differences,
    offline,
    require,
    run_checks,
)
from own_code import ROOT
from wine import Wine

_LARGEST_SETUP_MB = 250
_USER = "张伟"


class WindowsProgram(Program):
    @property
    def environment(self) -> dict[str, str]:
        """It finds the user's folders as it does on Windows."""
        return {**self.more_environment, "MEDVIEWER_LANGUAGE": "en"}


def check_agreement(
    check: Callable[[Program, Path], str | None], windows: Program, linux: Program, data: Path
) -> str:
    windows.answers.clear()
    linux.answers.clear()
    summary = check(windows, data) or "passed"
    if not windows.answers:
        return summary
    check(linux, data)
    largest = max(differences(windows.answers, linux.answers), default=0)
    return f"{summary}; " + (f"within {largest:.0e} of Linux" if largest else "as on Linux")


def check_window(computer: Computer, screen: Path, data: Path, screenshot: Path | None) -> None:
    """It analyses a scan, outlasts an attempt to upgrade it, and closes cleanly."""
    folder = computer.profile / "甲状腺"
    folder.mkdir()
    scan = Path(shutil.copy(min((data / "thyroid-tn5000" / "images").iterdir()), folder))
    command = ["wine", computer.folder / "medviewer.exe", computer.wine.path(folder)]
    with ExitStack() as stack:
        process = stack.enter_context(subprocess.Popen(command, env=computer.environment))
        stack.callback(process.kill)
        window = Window(process, computer.display, screen)
        window.wait_for(lambda: window.find(scan.stem), "the image", 0.5)
        window.wait_until_idle()
        window.xdotool("windowfocus", "--sync", window.find(scan.stem))
        before = window.screenshot()
        window.xdotool("key", "q")
        window.wait_until_idle()
        require(window.screenshot() != before, "the analysis showed nothing new")
        if screenshot:
            window.screenshot().save(screenshot)
        check_installer.check_running_program_is_spared(computer)
        window.xdotool("key", "ctrl+q")
        require(process.wait(PATIENCE_S) == 0, f"it closed with status {process.returncode}")
    log = computer.user_folder / "errors.log"
    require(not log.exists(), log.exists() and log.read_text("utf-8"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("setup", type=Path, help="the standard edition's installer")
    add("linux", type=Path, help="the folder of the Linux program of the same commit")
    add("--work", type=Path, default=ROOT / "build", help="as given to build.py")
    add("--data", type=Path, default=DATA, help="the folder of real images")
    add("--locale", default="C.UTF-8", help="zh_CN.UTF-8, if installed, gives a Chinese Windows")
    add("--screenshot", type=Path, metavar="X.png", help="keep a picture of the window")
    add("--only", nargs="+", metavar="NAME", help="install, and run only these checks")
    args = parser.parse_args()
    setup, data = args.setup.resolve(), args.data.resolve()
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        display, screen = stack.enter_context(x_server(scratch))
        wine = Wine(scratch / "wine", _USER, args.locale)
        wine.create(args.work / "standard-windows" / "environment" / "ucrtbase.dll")
        stack.enter_context(wine.booted(display))
        computer = Computer(wine, display, setup)
        (work := computer.profile / "工作").mkdir()
        commands = computer.folder / "medviewer-cli.exe"
        windows = WindowsProgram(commands, work, ["wine"], computer.environment, wine.path)
        (scratch / "linux").mkdir()
        linux = offline(args.linux.resolve() / "medviewer", scratch / "linux")
        checks = {
            "size": partial(check_size, setup, _LARGEST_SETUP_MB),
            "for-everyone": partial(check_installer.check_for_everyone, computer),
            "unfit-folders": partial(check_installer.check_unfit_folders, computer),
            "install": partial(check_installer.check_install, computer),
            "contents": partial(check_contents, computer.folder, training=False),
            "doctor": partial(check_doctor, windows),
            **{
                name: partial(check_agreement, check, windows, linux, data)
                for name, check in COMMAND_CHECKS.items()
            },
            "window": partial(check_window, computer, screen, data, args.screenshot),
            "uninstall": partial(check_installer.check_uninstall, computer),
        }
        run_checks(chosen(checks, args.only and ["install", *args.only]))


if __name__ == "__main__":
    main()
