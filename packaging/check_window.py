"""Checks of the built program's window, driven from outside on a real X server."""

import json
import os
import shutil
import statistics
import struct
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import PIL.Image
from check_commands import demo_mass
from checking import Program, require

_WIDTH, _HEIGHT = 1366, 768
_COLOURS = ((200, 40, 200), (40, 200, 40))
_SLOWEST_START_S = 1.0
_MOST_MEMORY_MB = 500
_MOST_GROWTH_MB = 10
_PATIENCE_S = 120
# In the file list's order, which puts known patients first.
_TASK_KEYS = {"gist": "ctrl+alt+g", "thyroid": "ctrl+alt+t", "chest": "ctrl+alt+c"}


class Window:
    def __init__(self, process: subprocess.Popen[bytes], display: str, screen: Path) -> None:
        self._process, self._display, self._screen = process, display, screen
        self.started = time.monotonic()

    def xdotool(self, *arguments: object) -> str:
        command = ["xdotool", *map(str, arguments)]
        environment = {**os.environ, "DISPLAY": self._display}
        return subprocess.run(command, env=environment, capture_output=True, text=True).stdout

    def find(self, title: str) -> str:
        return self.xdotool("search", "--onlyvisible", "--name", title).strip()

    def wait_for(self, condition: Callable[[], object], what: str, every_s: float = 0.005) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            require(self._process.poll() is None, f"it ended with {self._process.returncode}")
            require(time.monotonic() < deadline, f"waited in vain for {what}")
            time.sleep(every_s)

    def wait_for_colour(self, colour: tuple[int, int, int]) -> None:
        def shown() -> bool:
            # The server draws the pointer at the very centre.
            blue, green, red, _ = self._pixels(_HEIGHT // 2 * _WIDTH + _WIDTH // 2 - 40, 1)
            return max(abs(a - b) for a, b in zip((red, green, blue), colour, strict=True)) < 30

        self.wait_for(shown, "the image")

    def wait_until_idle(self) -> None:
        def idle() -> bool:
            before = self.cpu_s()
            time.sleep(1.5)
            return self.cpu_s() - before < 0.025

        self.wait_for(idle, "the work to end")

    def screenshot(self) -> PIL.Image.Image:
        pixels = self._pixels(0, _WIDTH * _HEIGHT)
        return PIL.Image.frombytes("RGB", (_WIDTH, _HEIGHT), pixels, "raw", "BGRX")

    def cpu_s(self) -> float:
        fields = self.about("stat").rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def memory_mb(self) -> float:
        return int(self.about("statm").split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    def about(self, name: str) -> str:
        return Path("/proc", str(self._process.pid), name).read_text("utf-8")

    def _pixels(self, first: int, count: int) -> bytes:
        """Xvfb keeps the screen in an XWD file: a header, a colour table, then the rows."""
        with self._screen.open("rb") as stream:
            header = struct.unpack(">20I", stream.read(80))
            stream.seek(header[0] + 12 * header[19] + 4 * first)
            return stream.read(4 * count)


def without_console(program: Program) -> Program:
    return replace(program, prefix=(*program.prefix, "/bin/sh", "-c", 'exec "$@" >&- 2>&-', "sh"))


@contextmanager
def x_server(folder: Path) -> Iterator[tuple[str, Path]]:
    """Its DISPLAY, and the file that holds its screen."""
    screen = ["-screen", "0", f"{_WIDTH}x{_HEIGHT}x24", "-fbdir", str(folder)]
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", *screen]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            yield f":{int(server.stdout.readline())}", folder / "Xvfb_screen0"
        finally:
            server.terminate()


@contextmanager
def opened(program: Program, *arguments: object) -> Iterator[Window]:
    """With no console, as a menu starts it. It must close cleanly and log no error."""
    log = program.scratch / "home" / "errors.log"
    log.unlink(missing_ok=True)
    with ExitStack() as stack:
        display, screen = stack.enter_context(x_server(program.scratch))
        environment = {**program.environment, "DISPLAY": display}
        command = without_console(program).command(*arguments)
        process = stack.enter_context(
            subprocess.Popen(command, cwd=program.scratch, env=environment)
        )
        stack.callback(process.kill)
        yield Window(process, display, screen)
        process.terminate()
        require(process.wait(_PATIENCE_S) == 0, f"it closed with status {process.returncode}")
    require(not log.exists(), log.exists() and log.read_text("utf-8"))


def check_first_image(program: Program) -> str:
    """From the start of the process until the pixels are on the server's screen."""
    folder, starts = _write_scans(program.scratch / "few", 20), []
    for _ in range(4):
        with opened(program, folder) as window:
            window.wait_for_colour(_COLOURS[0])
            starts.append((time.monotonic() - window.started, window.cpu_s()))
            mapped = {line.split(maxsplit=5)[-1] for line in window.about("maps").splitlines()}
    outside = [path for path in mapped if not path.startswith(str(program.executable.parent))]
    borrowed = [path for path in outside if "python" in path or "Qt" in path]
    require(not borrowed, f"it loads {borrowed}")
    wall_s, cpu_s = map(statistics.median, zip(*starts[1:], strict=True))
    figures = f"{wall_s:.2f} s ({cpu_s:.2f} s of CPU), the median of 3 warm starts"
    require(wall_s <= _SLOWEST_START_S, figures)
    return figures


def check_memory(program: Program, data: Path, screenshots: Path | None) -> str:
    """After all four analyses in one window."""
    # Beside other folders of images, it would be taken for one patient's.
    folder, mass = program.scratch / "apart" / "four", demo_mass(program)
    folder.mkdir(parents=True)
    scan = min((data / "thyroid-tn5000" / "images").iterdir())
    film = min((data / "chest" / "images" / "test").iterdir())
    for name, source in (("1-thyroid", scan), ("2-chest", film), (mass.stem, mass)):
        shutil.copy(source, folder / f"{name}{source.suffix}")
    shutil.copy(mass.with_suffix(".json"), folder)
    keys = {f"task_{task}": key.title() for task, key in _TASK_KEYS.items()}

    with opened(program, folder, "--config", json.dumps({"shortcuts": keys})) as window:

        def analyse(task: str, start: Callable[[], object]) -> None:
            window.wait_until_idle()
            before = window.screenshot()
            start()
            window.wait_until_idle()
            after = window.screenshot()
            require(after != before, f"{task}: nothing new was shown")
            if screenshots:
                screenshots.mkdir(parents=True, exist_ok=True)
                after.save(screenshots / f"{task}.png")

        for (task, key), title in zip(_TASK_KEYS.items(), ("eus", "thyroid", "chest"), strict=True):
            window.wait_for(lambda title=title: window.find(title), f"the {title} image", 0.3)
            window.wait_until_idle()
            window.xdotool("key", key)
            analyse(task, lambda: window.xdotool("key", "q"))
            window.xdotool("key", "d")
        window.xdotool("key", "ctrl+o")
        window.wait_for(lambda: window.find("^Open"), "the file dialog", 0.3)
        window.xdotool("windowfocus", "--sync", window.find("^Open"))
        window.xdotool("type", min((data / "pentacam").glob("*.CSV")))
        analyse("cornea", lambda: window.xdotool("key", "Return"))
        require(window.find("^medviewer$") and not window.find("chest"), "no cornea page")
        memory_mb = window.memory_mb()
    require(memory_mb <= _MOST_MEMORY_MB, f"{memory_mb:.0f} MB")
    return f"{memory_mb:.0f} MB"


def check_growth(program: Program, count: int) -> str:
    """Counted from a quarter of the way, when the bounded caches have filled."""
    readings = []
    with opened(program, _write_scans(program.scratch / "many", count)) as window:
        for number in range(count):
            window.wait_for_colour(_COLOURS[number % 2])
            if number in (0, count // 4, count - 1):
                window.wait_until_idle()
                readings.append(window.memory_mb())
            window.xdotool("key", "--delay", 0, "d")
    figures = f"{readings[1]:.0f} MB at image {count // 4}, {readings[2]:.0f} MB at image {count}"
    require(readings[2] - readings[1] <= _MOST_GROWTH_MB, figures)
    return figures


def _write_scans(folder: Path, count: int) -> Path:
    """Noise of a scan's size, with a patch in the middle whose colour alternates."""
    folder.mkdir()
    for number in range(count):
        path = folder / f"{number:05}.jpg"
        if number < len(_COLOURS):
            picture = PIL.Image.effect_noise((718, 500), 40).convert("RGB")
            picture.paste(_COLOURS[number], (180, 125, 540, 375))
            picture.save(path)
        else:
            path.hardlink_to(folder / f"{number % len(_COLOURS):05}.jpg")
    return folder
