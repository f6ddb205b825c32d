"""Leaving out the native libraries that the program never loads, and refusing GPL ones."""

import os
import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

Entry = tuple[str, str, str]
"""PyInstaller's: the place in the program, the source, and the kind."""

_UNUSED_OF_STATSMODELS = (
    *("api", "datasets", "discrete", "distributions", "duration", "gam", "imputation"),
    *("miscmodels", "multivariate", "nonparametric", "othermod", "robust", "sandbox"),
    *("treatment", "tsa"),
)
_UNUSED_OF_SKLEARN = (
    *("cluster", "cross_decomposition", "datasets", "ensemble", "feature_extraction"),
    *("inspection", "manifold", "mixture", "semi_supervised"),
)
UNUSED_MODULES = (
    *(f"scipy.{name}" for name in ("cluster", "datasets", "fftpack", "io", "odr", "signal")),
    *(f"sklearn.{name}" for name in _UNUSED_OF_SKLEARN),
    *(f"fontTools.{name}" for name in ("cu2qu", "qu2cu", "ufoLib", "voltLib")),
    *(f"pyqtgraph.{name}" for name in ("console", "examples", "flowchart", "jupyter", "opengl")),
    *(f"xgboost.{name}" for name in ("dask", "spark", "testing")),
    *("onnxruntime.tools", "onnxruntime.transformers", "pynetdicom.apps", "pydoc_data"),
    *(f"statsmodels.{name}" for name in _UNUSED_OF_STATSMODELS),
    *("formulaic", "pandas.io.clipboard", "pandas.plotting._matplotlib"),
    *("lxml.html", "lxml.isoschematron", "lxml.objectify"),
)
"""Only functions that the program never calls import these, but PyInstaller would follow them."""
_UNUSED = re.compile(
    r"/plugins/(egldeviceintegrations|generic|networkinformation|qmltooling|tls)/"
    r"|/plugins/.*q(eglfs|gtk3|linuxfb|minimalegl|pdf|tvirtualkeyboard|vkkhrdisplay|vnc)"
    r"|/translations/(?!qt(base)?_zh_CN)"
    r"|/plugins/platforms/qdirect2d|(opengl32sw|Qt6Network)\.dll"
    r"|onnxruntime/capi/(lib)?onnxruntime\."
    # Windows 10 has these, and never loads a program's own copy.
    r"|^(ucrtbase|api-ms-win-.*)\.dll"
    r"|(sklearn/datasets|mpl-data/sample_data|pandas/io/formats/templates|default-docx-template)/"
)
# Every Linux desktop has these, and a copy of ours would clash with its drivers and settings.
_FROM_THE_DESKTOP = re.compile(
    r"lib(stdc\+\+|gcc_s|X11|cups|dbus-1|fontconfig|freetype|gbm|g(io|lib|object|thread)-2\.0)\.so"
)
_GPL = re.compile(
    r"(^|/)("
    r"(lib)?(readline|_?gdbm|x26[45]|xvidcore|postproc|rubberband|vidstab|fftw3\w*)"
    r"|_?libjpeg(?=/|\.cp)|pingouin|PyQt\d|DarkGarden\w*"
    r"|(lib)?Qt6?(Charts|DataVisualization|Graphs|Grpc|HttpServer|Lottie|NetworkAuth|QmlCompiler"
    r"|Quick3D|QuickTimeline|ShaderTools|VirtualKeyboard|WaylandCompositor)\w*"
    r")([-./]|$)"
)


def trimmed(entries: Sequence[Entry]) -> list[Entry]:
    kept = [entry for entry in entries if not _UNUSED.search(Path(entry[0]).as_posix())]
    if sys.platform == "linux":
        kept = _stored_once(_without_orphans(kept))
    dropped = {Path(entry[0]) for entry in entries} - {Path(entry[0]) for entry in kept}
    links = {Path(place): Path(place).parent / to for place, to, kind in kept if kind == "SYMLINK"}
    while dead := {link for link, target in links.items() if target in dropped} - dropped:
        dropped |= dead
    return [entry for entry in kept if Path(entry[0]) not in dropped]


def is_within(module: str, packages: Iterable[str]) -> bool:
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def strip_debugging(program: Path) -> None:
    """On Linux. Libraries that auditwheel has rewritten are left, as strip can damage them."""
    for path in program.rglob("*.so*"):
        if path.is_file() and not path.is_symlink() and path.parent.suffix != ".libs":
            headers = subprocess.run(["objdump", "-ph", path], capture_output=True).stdout
            if b".debug_info" in headers and not re.search(rb"PATH .*\.libs", headers):
                subprocess.run(["strip", "--strip-debug", path], check=True)


def gpl_parts(places: Iterable[str]) -> list[str]:
    """Among files, and modules written as paths."""
    return sorted(place for place in places if _GPL.search(Path(place).as_posix()))


def is_from_system(source: str) -> bool:
    return source.startswith(("/lib", "/usr/lib")) and "python" not in source


def _without_orphans(entries: Sequence[Entry]) -> list[Entry]:
    """Qt's, conda's and the system's libraries stay only while something else links to them."""
    binaries = [entry for entry in entries if entry[2] in ("BINARY", "EXTENSION")]
    links = {Path(place).name: Path(to).name for place, to, kind in entries if kind == "SYMLINK"}
    unclaimed = {
        Path(entry[0]).name: entry
        for entry in binaries
        if is_from_system(entry[1]) or _is_from_conda(entry[1]) or "/Qt/lib/" in entry[0]
    }
    reached = [entry for entry in binaries if entry not in unclaimed.values()]
    while reached:
        needed = _linked_to([source for _, source, _ in reached])
        while targets := {links[name] for name in needed & links.keys()} - needed:
            needed |= targets
        reached = [
            unclaimed.pop(name)
            for name in needed & unclaimed.keys()
            if not (_FROM_THE_DESKTOP.match(name) and is_from_system(unclaimed[name][1]))
        ]
    return [entry for entry in entries if entry not in unclaimed.values()]


def _stored_once(entries: Sequence[Entry]) -> list[Entry]:
    """conda links torch's folder to the shared libraries, and PyInstaller would copy both."""
    shared = {
        Path(source).resolve(): place
        for place, source, kind in entries
        if kind == "BINARY" and Path(place).name == place
    }

    def linked(place: str, source: str, kind: str) -> Entry:
        original = shared.get(Path(source).resolve(), place) if kind == "BINARY" else place
        if original == place:
            return place, source, kind
        return place, os.path.relpath(original, Path(place).parent), "SYMLINK"

    return [linked(*entry) for entry in entries]


def _is_from_conda(source: str) -> bool:
    """PyInstaller takes every library that conda's Python depends on, readline among them."""
    path = Path(source)
    return path.parent == Path(sys.prefix, "lib") and not path.name.startswith("libpython")


def _linked_to(files: Sequence[str]) -> set[str]:
    listing = subprocess.run(["objdump", "-p", *files], capture_output=True, text=True, check=True)
    return set(re.findall(r"NEEDED +(\S+)", listing.stdout))
