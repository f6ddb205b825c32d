"""Checks that Qt can start. Left to itself it aborts, with advice that does not help."""

import ctypes
import os
import sys
from collections.abc import Mapping

from medviewer.base.errors import MedviewerError
from medviewer.base.text import tr

# Each library that Qt takes from the system, with its package on Debian and on Fedora.
_FOR_QT = {
    "libEGL.so.1": ("libegl1", "libglvnd-egl"),
    "libGL.so.1": ("libgl1", "libglvnd-glx"),
    "libglib-2.0.so.0": ("libglib2.0-0", "glib2"),
    "libdbus-1.so.3": ("libdbus-1-3", "dbus-libs"),
    "libfontconfig.so.1": ("libfontconfig1", "fontconfig"),
    "libxkbcommon.so.0": ("libxkbcommon0", "libxkbcommon"),
}
_FOR_X11 = {
    "libX11-xcb.so.1": ("libx11-xcb1", "libX11-xcb"),
    "libxkbcommon-x11.so.0": ("libxkbcommon-x11-0", "libxkbcommon-x11"),
    "libxcb-cursor.so.0": ("libxcb-cursor0", "xcb-util-cursor"),
    "libxcb-icccm.so.4": ("libxcb-icccm4", "xcb-util-wm"),
    "libxcb-image.so.0": ("libxcb-image0", "xcb-util-image"),
    "libxcb-keysyms.so.1": ("libxcb-keysyms1", "xcb-util-keysyms"),
    "libxcb-render-util.so.0": ("libxcb-render-util0", "xcb-util-renderutil"),
    "libxcb-util.so.1": ("libxcb-util1", "xcb-util"),
    "libxcb-randr.so.0": ("libxcb-randr0", "libxcb"),
    "libxcb-shape.so.0": ("libxcb-shape0", "libxcb"),
    "libxcb-sync.so.1": ("libxcb-sync1", "libxcb"),
    "libxcb-xfixes.so.0": ("libxcb-xfixes0", "libxcb"),
    "libxcb-xkb.so.1": ("libxcb-xkb1", "libxcb"),
}


def check_system(environment: Mapping[str, str] = os.environ) -> None:
    """Raises MedviewerError, naming what to install or set."""
    if sys.platform != "linux":
        return
    platform = environment.get("QT_QPA_PLATFORM") or ""
    on_x11 = platform.startswith("xcb") or not (platform or environment.get("WAYLAND_DISPLAY"))
    needed = _FOR_QT | (_FOR_X11 if on_x11 else {})
    if missing := [name for name in needed if not _loads(name)]:
        message = tr(
            "The window needs system libraries that are missing: {names}\n"
            "On Debian or Ubuntu:  sudo apt install {debian}\n"
            "On Fedora or RHEL:    sudo dnf install {fedora}"
        )
        debian, fedora = (
            " ".join(dict.fromkeys(needed[name][i] for name in missing)) for i in (0, 1)
        )
        raise MedviewerError(message.format(names=", ".join(missing), debian=debian, fedora=fedora))
    if on_x11 and not environment.get("DISPLAY"):
        raise MedviewerError(
            tr(
                "There is no screen to open the window on: DISPLAY is not set. "
                "The commands in medviewer --help work without one."
            )
        )


def is_wine() -> bool:
    return sys.platform == "win32" and hasattr(ctypes.CDLL("ntdll"), "wine_get_version")


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True
