"""The generated sample cases, kept in the user's folder with whatever they draw on them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from medviewer.base.errors import InputError
from medviewer.base.guard import Guard, holds
from medviewer.base.storage import user_folder, write_atomic
from medviewer.base.version import __version__
from medviewer.gui.saving.sheet import reason_of


def write_samples(folder: Path | None = None) -> Path:
    """Generate the cases, unless this version has done so and they are all still there."""
    folder = folder or user_folder() / "demo"
    record = folder / f".generated-{__version__}"
    try:
        names = record.read_text("utf-8").splitlines() if record.exists() else []
        if not names or not all((folder / name).exists() for name in names):
            write_atomic(record, "\n".join(_generate(folder)))
    except OSError as error:
        raise InputError(folder, reason_of(error)) from error
    return folder


def _generate(folder: Path) -> list[str]:
    """The cases are made elsewhere first, to learn their names before anything is replaced."""
    from medviewer.demo import patients
    from medviewer.demo.cornea import write_demo as write_exams
    from medviewer.demo.scans import write_demo as write_phantoms
    from medviewer.demo.study import write_study
    from medviewer.formats.pentacam.exam import SIMULATED_DEVICE

    def recognise(path: Path) -> bool:
        content = path.read_bytes()
        return b"Synthetic^Phantom" in content or SIMULATED_DEVICE.encode() in content

    with TemporaryDirectory() as name:
        scratch = Path(name)
        cases = [
            *write_phantoms(scratch),
            *patients.write_thyroid_patient(scratch / "patients" / "PHANTOM-THYROID"),
            *patients.write_gist_patient(scratch / "patients" / "PHANTOM-GIST"),
            *patients.write_chest_patient(scratch / "patients" / "PHANTOM-CHEST"),
            *write_exams(scratch / "cornea"),
            *write_study(scratch / "study"),
        ]
        made = {
            folder / path.relative_to(scratch): path.read_bytes()
            for path in sorted(scratch.rglob("*"))
            if path.is_file()
        }
    guard = Guard("demo", recognise=recognise)
    changed = {
        path: content
        for path, content in made.items()
        if not (holds(path, content) or (path.suffix == ".json" and path.exists()))  # their ROIs
    }
    guard.check(*changed)
    for path, content in changed.items():
        guard.write(path, content)
    return [path.relative_to(scratch).as_posix() for path in cases]
