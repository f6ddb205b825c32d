"""Which models exist on this computer, and which one plays each part of a task."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from medviewer.base.errors import InputError, writing
from medviewer.base.storage import free_name, user_folder, weights_folder
from medviewer.models.bundle import DESCRIPTION_FILE, Bundle, load_bundle, write_bundle


def user_models_folder() -> Path:
    return user_folder() / "models"


def shipped_models() -> list[Bundle]:
    paths = sorted(weights_folder().glob(f"*/{DESCRIPTION_FILE}"))
    return [load_bundle(path.parent) for path in paths]


def user_models() -> list[Bundle]:
    """Newest first. A folder that is not a model is left out."""
    paths = user_models_folder().glob(f"*/{DESCRIPTION_FILE}")
    bundles = []
    for path in sorted(paths, key=lambda path: -path.stat().st_mtime_ns):
        with suppress(InputError):
            bundles.append(load_bundle(path.parent))
    return bundles


def find_model(name_or_folder: str | Path) -> Bundle:
    """The model in a folder, or else the installed model of that name."""
    folder = Path(name_or_folder)
    if not folder.exists():
        for bundle in (*user_models(), *shipped_models()):
            if bundle.name == str(name_or_folder):
                return bundle
    return load_bundle(folder)


def choose_part(task: str, part: str, chosen: Sequence[Bundle] = ()) -> Bundle | None:
    """The model for one part of a task: the user's choice, else the shipped one, else theirs.

    A model from simulated data or from another task is never picked unasked.
    """
    for bundle in chosen:
        if bundle.part == part:
            return bundle
    for bundle in shipped_models():
        if bundle.part == part and bundle.task in (task, "") and not bundle.simulated:
            return bundle
    for bundle in user_models():
        if bundle.part == part and bundle.task == task and not bundle.simulated:
            return bundle
    return None


def copy_model(bundle: Bundle, parent: Path) -> Bundle:
    """Copy a checked model into a new folder under `parent`, to import or export it."""
    files = {name: bundle.read(name) for name in bundle.description["sha256"]}
    target = parent / free_name(bundle.folder.resolve().name, lambda name: (parent / name).exists())
    with writing(target):
        return write_bundle(target, bundle.description, files)
