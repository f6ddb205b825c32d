# PyInstaller's recipe for Linux, Windows and macOS. build.py runs it in a clean environment.
# The macOS branch is untested, and the Windows one has run only under Wine.
import argparse
import shutil
import sys
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from PyInstaller.compat import PY3_BASE_MODULES
from PyInstaller.utils.hooks import collect_data_files, collect_dynamic_libs, collect_submodules

sys.path.insert(0, SPECPATH)

import own_code
from manual import write_manual
from notices import used_distributions, write_notices
from program_icon import write_icon
from trimming import UNUSED_MODULES, gpl_parts, is_within, trimmed
from visual_c import with_newest_runtime

parser = argparse.ArgumentParser()
parser.add_argument("--training", action="store_true")
parser.add_argument("--allow-gpl", action="store_true")
options = parser.parse_args()

WINDOWS, MACOS = sys.platform == "win32", sys.platform == "darwin"
TRAINING_ONLY = ["torch", "torchvision", "timm", "onnx", "safetensors", "huggingface_hub"]
# PyInstaller adds __main__ if it is missing, and then takes the list for changed.
EXCLUDED = [
    *("__main__", "medviewer"),
    *("readline", "dbm", "pingouin", "libjpeg", "torchvision_extra_decoders"),  # GPL, or link to it
    "av",  # Its wheels carry GPL encoders.
    *("radiomics", "SimpleITK", "pywt", "skimage", "pykwalify", "dask", "distributed"),
    *UNUSED_MODULES,
    *("seaborn", "xarray", "pytest", "IPython", "tkinter", "gmpy2"),
    *("PySide6.QtNetwork", "PySide6.QtQml", "PySide6.QtQuick", "PySide6.QtUiTools"),
    *(() if options.training else (*TRAINING_ONLY, "setuptools", "pkg_resources")),
]


def module_name(path):
    folders = () if path.parent.name == "lib-dynload" else path.parts[:-1]
    return ".".join([*folders, path.name.split(".")[0]])


def compiled_modules(package):
    """Compiled modules import each other out of the analysis' sight."""
    folder = Path(find_spec(package).origin).parent
    paths = [*folder.rglob("*.so"), *folder.rglob("*.pyd")]
    names = {module_name(path.relative_to(folder.parent)) for path in paths}
    return {name for name in names if all(map(str.isidentifier, name.split(".")))}


def files_under(folder):
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return [(str(path.relative_to(folder)), str(path), "DATA") for path in files]


staged = Path(workpath, "staged")
shutil.rmtree(staged, ignore_errors=True)
own_code.stage(staged / "medviewer")
write_manual(own_code.ROOT, staged / "medviewer" / "resources" / "manual")

needed = own_code.imported_modules(staged / "medviewer") | compiled_modules("sklearn")
# chardet's compiled modules share one more, which lies outside the package under a hashed name.
needed |= set(collect_submodules("chardet"))
needed |= {module_name(Path(file)) for file in metadata.files("chardet") if "__mypyc" in file.name}
needed |= {"PySide6.QtOpenGL", "PySide6.QtOpenGLWidgets"}  # pyqtgraph imports them by name
request = own_code.Request(
    Path(workpath, "request.json"), {name for name in needed if not is_within(name, EXCLUDED)}
)
analysis = Analysis(
    [str(Path(SPECPATH, "launch.py"))],
    hiddenimports=list(request.modules),
    excludes=EXCLUDED,
    # These are opened by their paths.
    binaries=[
        *collect_dynamic_libs("xgboost"),
        *(
            collect_dynamic_libs("torchvision", search_patterns=["*.so", "*.pyd", "*.dll", "*.dylib"])
            if options.training
            else ()
        ),
    ],
    datas=[
        *collect_data_files("chardet"),
        *collect_data_files("docx"),
        *collect_data_files("highdicom"),
        *collect_data_files("xgboost", includes=["VERSION"]),
        *collect_data_files("lightgbm", includes=["VERSION.txt"]),
    ],
    # python-docx finds its templates by way of this folder, which must therefore exist.
    module_collection_mode={"docx.parts": "pyz+py"},
    hooksconfig={"matplotlib": {"backends": ["Agg", "SVG", "PDF"]}},
)
compiled = [module_name(Path(place)) for place, _, kind in analysis.binaries if kind == "EXTENSION"]
pure = [name for name, _, _ in analysis.pure]
request.remember([*pure, *compiled, *PY3_BASE_MODULES, *sys.builtin_module_names])

entries = trimmed([*analysis.binaries, *analysis.datas])
if WINDOWS:
    entries = with_newest_runtime(entries)
scripts = analysis.scripts
if sys.platform == "linux":
    # This hook loads Qt into every command and worker. PySide6 finds its plugins without it.
    scripts = [script for script in scripts if script[0] != "pyi_rth_pyside6"]

modules = [name.replace(".", "/") for name in pure]
if (found := gpl_parts([*modules, *(place for place, _, _ in entries)])) and not options.allow_gpl:
    raise SystemExit(f"These parts are under the GPL: {', '.join(found)}. See docs/install.md.")

sources = {source for _, source, _ in (*entries, *analysis.pure, *scripts)}
distributions = used_distributions(sources)
write_notices(staged / "licences", distributions, sources)
# Several libraries read their own version from their metadata.
entries += [
    (str(file), str(file.locate()), "DATA")
    for distribution in distributions
    for file in distribution.files
    if file.name == "METADATA" and len(file.parts) == 2
]

icon = None
if WINDOWS or MACOS:
    icon = str(Path(workpath, "medviewer.ico" if WINDOWS else "medviewer.icns"))
    write_icon(own_code.ROOT / "resources" / "icons" / "medviewer.svg", Path(icon))

archive = PYZ(analysis.pure)
# On Windows a program has either a console or none, so commands get a second one.
consoles = {"medviewer": False, "medviewer-cli": True} if WINDOWS else {"medviewer": not MACOS}
programs = [
    EXE(archive, scripts, exclude_binaries=True, name=name, console=console, icon=icon)
    for name, console in consoles.items()
]
folder = COLLECT(*programs, entries, files_under(staged), name="medviewer")
if MACOS:
    BUNDLE(
        folder,
        name="medviewer.app",
        icon=icon,
        bundle_identifier="medviewer",
        version=own_code.version(),
        info_plist={"NSHighResolutionCapable": True},
    )
