"""The window's features. Each module has an `install`, called after the first paint.

Its parameters name what it uses, of `shell`, `folder`, `viewport`, `browser`, `choices`, `reader`
and `chart`. Keep a feature's module light: it adds actions, panels and pages, and imports the
rest on use.
"""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

FEATURES = (
    "medviewer.gui.browsing.file_commands",
    "medviewer.gui.browsing.archives",
    "medviewer.gui.saving.save_commands",
    "medviewer.gui.exchange.feature",
    "medviewer.gui.deidentify.feature",
    "medviewer.gui.files.feature",
    "medviewer.gui.patients.feature",
    "medviewer.gui.canvas.feature",
    "medviewer.gui.viewports.feature",
    "medviewer.gui.analysis.feature",
    "medviewer.gui.lesions.feature",
    "medviewer.gui.thyroid.feature",
    "medviewer.gui.report.feature",
    "medviewer.gui.gist.feature",
    "medviewer.gui.cornea.feature",
    "medviewer.gui.batch.feature",
    "medviewer.gui.builder.feature",
    "medviewer.gui.study.feature",
    "medviewer.gui.readers.feature",
    "medviewer.gui.pacs.feature",
    "medviewer.gui.browsing.playback",
    "medviewer.gui.lesion.feature",
    "medviewer.gui.browsing.renumbered",
    "medviewer.gui.shell.status",
    "medviewer.gui.browsing.tags",
    "medviewer.gui.shell.naming",
    "medviewer.gui.shell.window_commands",
)


def call_with(function: Callable[..., Any], models: Iterable[object], *arguments: object) -> Any:
    """Call it with those models that its parameters name by their class, then the arguments."""
    by_name = {type(model).__name__.lower(): model for model in models}
    wanted = [by_name[name] for name in inspect.signature(function).parameters if name in by_name]
    return function(*wanted, *arguments)
