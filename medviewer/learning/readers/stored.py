"""A reader study as its organiser keeps it, in the folder of the run."""

from dataclasses import asdict, dataclass
from pathlib import Path

from medviewer.formats.reading import decoding
from medviewer.learning.builder.record import Run
from medviewer.library.store.folder import digest, read_stored, write_stored
from medviewer.study.reading import ROUNDS, Advice, Answers, read_answers

READERS_FOLDER = "readers"
_FILE = "study.json"


@dataclass(frozen=True)
class StudyCase:
    code: str
    patient: str
    unit: int
    truth: int
    pictures: int
    advice: Advice


@dataclass(frozen=True)
class ReaderStudy:
    folder: Path
    """Its name is the study's id."""
    created: str
    model_version: str
    set_key: str
    set_title: str
    set_size: int
    classes: tuple[str, ...]
    seed: int
    readers: tuple[str, ...]
    cases: tuple[StudyCase, ...]

    def answers_path(self, reader: str, round_: str) -> Path:
        return self.folder / "answers" / f"{digest(reader)}-{round_}.json"

    def answers(self, reader: str, round_: str) -> Answers | None:
        path = self.answers_path(reader, round_)
        return read_answers(path) if path.is_file() else None

    def due(self, reader: str) -> str | None:
        """The first round that has not come back."""
        return next((one for one in ROUNDS if not self.answers_path(reader, one).is_file()), None)


def save_study(study: ReaderStudy) -> None:
    content = asdict(study)
    write_stored(content.pop("folder") / _FILE, content)


def reader_studies(run: Run, folder: Path) -> list[ReaderStudy]:
    """One at most for each set, the oldest first. Those of a replaced model are not this run's."""
    found = map(_load, (folder / READERS_FOLDER).glob(f"*/{_FILE}"))
    own = (study for study in found if study.model_version == run.model_version)
    return sorted(own, key=lambda study: (study.created, study.set_key))


def _load(path: Path) -> ReaderStudy:
    stored = read_stored(path)
    del stored["version"]
    with decoding(path):
        cases = [case | {"advice": Advice.from_json(case["advice"])} for case in stored["cases"]]
        stored["cases"] = tuple(StudyCase(**case) for case in cases)
        stored |= {key: tuple(stored[key]) for key in ("classes", "readers")}
        return ReaderStudy(path.parent, **stored)
