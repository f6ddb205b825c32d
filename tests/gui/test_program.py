"""The window as a program: flags, keys, settings, errors and child processes."""

import json
import subprocess
import sys
import threading
from itertools import combinations
from pathlib import Path

import pytest
from PySide6.QtCore import Qt

from medviewer.base.errors import MedviewerError
from medviewer.cli.main import main
from medviewer.formats.images.opening import open_image
from medviewer.gui.shell import app, system
from medviewer.gui.shell.config import Config
from medviewer.gui.shell.errors import ErrorReporter
from medviewer.gui.shell.key_sheet import KeySheet
from medviewer.gui.shell.log import log_path
from tests.gui.driving import open_path, press, settle
from tests.gui.pictures import box, saved_labels, write_pictures

LABELME_KEYS = {
    "open": "Ctrl+O", "open_dir": "Ctrl+U", "close": "Ctrl+W", "quit": "Ctrl+Q", "save": "Ctrl+S",
    "save_as": "Ctrl+Shift+S", "delete_file": "Ctrl+Del", "open_next": "D", "open_prev": "A",
    "zoom_in": "Ctrl++", "zoom_out": "Ctrl+-", "zoom_to_original": "Ctrl+0", "undo": "Ctrl+Z",
    "create_polygon": "Ctrl+N", "create_rectangle": "Ctrl+R", "edit_shape": "Ctrl+J",
    "delete_shape": "Del", "duplicate_shape": "Ctrl+D", "copy_shape": "Ctrl+C",
    "paste_shape": "Ctrl+V", "edit_label": "Ctrl+E", "toggle_keep_prev_mode": "Ctrl+P",
    "remove_selected_point": "Backspace", "toggle_all_shapes": "T", "fit_window": "Ctrl+F",
    "fit_width": "Ctrl+Shift+F",
}  # fmt: skip


@pytest.fixture
def launch(monkeypatch, tmp_path):
    """Runs the command line up to the point where the window would open."""
    opened = []
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(app, "run_window", lambda *given, **_: opened.append(given) or 0)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return opened.pop() if opened else status

    return run


def test_labelmes_keys_are_ours_and_no_key_has_two_owners(qtbot, window):
    for page in window.shell.layout._pages:  # Some add their commands when they are first shown.
        window.shell.layout.show_page(page)
        settle(qtbot, window)
    for panel in window.shell.layout._panels:
        window.shell.layout.panel(panel)
    commands = window.shell.actions.commands
    assert {name: key for name, key in LABELME_KEYS.items() if key not in commands[name].keys} == {}
    clashes = [
        (first.action.text(), second.action.text())
        for first, second in combinations(commands.values(), 2)
        if set(first.default_keys) & set(second.default_keys)
        if first.page == second.page or None in (first.page, second.page)
    ]
    assert clashes == []


def test_a_rebound_key_is_taken_from_its_owner_and_remembered(qtbot, new_window, tmp_path):
    paths = write_pictures(tmp_path)
    window = new_window()
    press(window, "F1")
    sheet = window.findChild(KeySheet)
    sheet.select("open_last")
    qtbot.keyClick(sheet.editor, Qt.Key.Key_D)
    assert "Next image" in sheet.note.text()
    sheet.close()
    window.close()

    window = new_window(Config(shortcuts={"open_prev": ("J",)}))
    open_path(qtbot, window, tmp_path)
    for key, index in (("D", 2), ("J", 1), ("A", 1)):
        press(window, key)
        settle(qtbot, window)
        assert window.viewport.image.path == paths[index]


def test_labelmes_flags_win_over_its_config_file(launch, tmp_path):
    (tmp_path / ".labelmerc").write_text(
        "keep_prev: true\nlabels: [old]\nshortcuts: {edit_polygon: F4, save_to: null}\nepsilon:\n"
    )
    (tmp_path / "labels.txt").write_bytes("\ufeff结节\r\n\r\n cyst \r\n".encode())
    path, config = launch(
        *(tmp_path, "--labels", tmp_path / "labels.txt", "--flags", "blurred, doppler"),
        *("--labelflags", "{结.*: [solid]}", "--validate-label", "exact", "--no-auto-save"),
        *("--nosortlabels", "--with-image-data", "--output", tmp_path / "out"),
    )
    assert path == tmp_path
    assert config == Config(
        labels=("结节", "cyst"),
        flags=("blurred", "doppler"),
        label_flags={"结.*": ("solid",)},
        validate_label="exact",
        sort_labels=False,
        auto_save=False,
        with_image_data=True,
        keep_prev=True,
        output=tmp_path / "out",
        shortcuts={"edit_shape": ("F4",), "save_to": ()},
    )
    assert launch("--config", "{epsilon: 4}")[1] == Config(epsilon=4)
    (tmp_path / ".labelmerc").write_text("")
    assert launch() == (None, Config())


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--output", "shapes.json"], "takes a folder"),
        (["--validate-label", "exact"], "needs a list"),
        (["--labels", "absent.txt"], "absent.txt"),
        (["--config", "absent.yaml"], "absent.yaml"),
        (["--config", "{labels: [a"], "not valid YAML"),
        (["--label-flags", "{'(': [a]}"], "regular expression"),
        (["--epsilon", "-1"], "positive"),
    ],
)
def test_wrong_flags_say_what_is_wrong(launch, capsys, arguments, cause):
    assert launch(*arguments) == 2
    assert cause in capsys.readouterr().err


def test_demo_opens_synthetic_cases_and_keeps_what_was_drawn(launch):
    folder, _ = launch("demo")
    first = min(folder.glob("*.dcm"))
    assert open_image(first).synthetic
    first.with_suffix(".json").write_text("mine")
    launch("demo")
    assert first.with_suffix(".json").read_text("utf-8") == "mine"


def test_a_missing_system_library_is_named_with_its_package(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(system, "_loads", lambda name: name != "libxcb-cursor.so.0")
    with pytest.raises(MedviewerError, match=r"apt install libxcb-cursor0\n.*xcb-util-cursor"):
        system.check_system({"DISPLAY": ":0"})
    system.check_system({"QT_QPA_PLATFORM": "offscreen"})
    monkeypatch.setattr(system, "_loads", lambda name: True)
    with pytest.raises(MedviewerError, match="DISPLAY"):
        system.check_system({})


def test_the_first_settings_format_opens_and_unknown_keys_survive(new_window, home):
    sample = json.loads((Path(__file__).parents[1] / "samples" / "settings-1.json").read_bytes())
    (home / "settings.json").write_text(json.dumps({**sample, "later": 1}))
    window = new_window()
    assert (window.reader.name, window.choices.task) == ("内镜室", "gist")
    assert window.choices.options == {"prevalence": 0.1}
    assert window.shell.actions.key_text("open_next") == "J"
    assert window.shell.layout.sides["left"].isHidden()
    window.close()
    stored = json.loads((home / "settings.json").read_bytes())
    assert (stored["later"], "layout.window" in stored) == (1, True)


def test_an_unexpected_error_keeps_the_work_and_logs_no_values(
    qtbot, window, tmp_path, monkeypatch
):
    path = write_pictures(tmp_path / "Zhang Wei")[0]
    open_path(qtbot, window, path)
    reporter = ErrorReporter(window.shell, window.folder, window.reader)
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)
    monkeypatch.setattr(threading, "excepthook", threading.excepthook)
    reporter.install()

    def faulty(progress, cancel):
        raise KeyError(str(path))

    window.viewport.document.add([box()])
    window.shell.workers.start(faulty)
    qtbot.waitUntil(lambda: reporter.dialog is not None)
    assert "are saved" in reporter.dialog.text()
    assert saved_labels(path.with_suffix(".json")) == ["lesion"]
    log = log_path().read_text("utf-8")
    assert "KeyError" in log
    assert "in faulty" in log
    assert "Zhang" not in log


def test_the_program_runs_without_a_console_and_starts_light(tmp_path, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    write_pictures(tmp_path)
    script = """
import os, sys
from PySide6.QtCore import QTimer
from medviewer.cli.main import main
from medviewer.gui.shell.window import MainWindow

def start(window, path, start=MainWindow.start):
    window.ready.connect(lambda: print(*sys.modules, file=sys.__stdout__))
    window.ready.connect(lambda: QTimer.singleShot(0, lambda: report(window)))
    start(window, path)

def report(window):
    if not (window.viewport.image and window.shell.workers.idle):
        return QTimer.singleShot(20, lambda: report(window))
    print("a library may print", file=sys.stderr)
    print("telemetry-off=" + os.environ["ORT_DISABLE_TELEMETRY"], file=sys.__stdout__)
    window.close()

MainWindow.start = start
sys.stdout = sys.stderr = None
sys.exit(main(sys.argv[1:]))
"""
    command = [sys.executable, "-c", script, str(tmp_path)]
    modules = subprocess.run(command, capture_output=True, text=True, check=True, timeout=300)
    heavy = {"cv2", "matplotlib", "onnxruntime", "pydicom", "pyqtgraph", "scipy", "sklearn"}
    assert {"medviewer.gui.shell.status", "telemetry-off=1"} <= set(modules.stdout.split())
    assert heavy & set(modules.stdout.split()) == set()
    assert not log_path().exists()
