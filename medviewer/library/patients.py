"""Whose each file is, however its path was given, inside a study or not."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.core.image import Subject
from medviewer.formats.images.kinds import IMAGE_SUFFIXES
from medviewer.formats.images.scan import image_files, walk
from medviewer.formats.images.subject import read_subject
from medviewer.formats.tables.table import fold
from medviewer.library import words
from medviewer.library.folder import PATHOLOGY, Library
from medviewer.library.identity import Place, Reason, place_images
from medviewer.library.ids import id_key
from medviewer.library.layout import AUTOMATIC, FEWEST_PATIENTS, numbering
from medviewer.library.person import Person, fullest_first, name_people
from medviewer.library.roots import PatientFolders, above_sorting, namesakes
from medviewer.library.store.folder import find_study, plain_path
from medviewer.library.vocabulary import meaning

SubjectOf = Callable[[Path], Subject | None]


@dataclass(frozen=True)
class Owner:
    """How one patient is known."""

    key: str
    root: Path
    """The folder that the patient's name is counted from."""
    home: Path
    """The folder, the file or the start of files' names that stands for them."""
    subject: Subject | None = None
    """The fullest of their DICOM tags."""
    in_study: bool = False


@dataclass(frozen=True)
class Placed:
    name: str
    """Its path within the study, or below the folder that its patient is counted from."""
    owner: Owner
    place: Place
    data: Mapping[str, str] = field(default_factory=dict)
    """What was entered about the patient and the lesion, or what their folder says."""
    subject: Subject | None = None

    @property
    def patient(self) -> str:
        """Equal for one person's files. It is not for showing: that is `place.patient`."""
        return self.owner.key

    @property
    def lesion(self) -> tuple[str, str]:
        return self.patient, self.place.lesion


def place_files(
    files: Iterable[Path],
    given: Collection[Path] = (),
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
    labels: Mapping[Path, str] | None = None,
    subject_of: SubjectOf | None = None,
) -> dict[Path, Placed]:
    """`given` are the files and folders that the user named.

    Cases to learn from have `labels`, which show further folders to be no patients. `subject_of`
    gives the tags of files that were read already.
    """
    subject_of = subject_of or read_subject
    paths, folders = _followed(files, given)
    placed = dict(_in_studies(paths, labels is not None, progress, cancel))
    loose = {file: path for file, path in paths.items() if file not in placed}
    starts = _Starts(folders, labels is not None)
    start_of = {file: starts.of(path) for file, path in loose.items()}
    groups: dict[Path, dict[Path, Path]] = defaultdict(dict)
    for file, path in loose.items():
        groups[above_sorting(start_of[file])][file] = path
    done = 0
    for group in groups.values():
        root = Path(os.path.commonpath({start_of[file] for file in group}))
        names = {file: path.relative_to(root).as_posix() for file, path in group.items()}
        subjects = dict(starts.neighbours(root, group.values()))
        for file, name in names.items():
            stop_if(cancel)
            progress(done := done + 1, len(loose), tr("Looking through the files"))
            subjects[name] = subjects.get(name) or subject_of(file)
        places = _places(subjects, {names[f]: labels[f] for f in names} if labels else {})
        owners = _owners(root, places, subjects)
        for file, name in names.items():
            place, start = places[name], start_of[file]
            owner = owners[place.patient]
            owner = replace(owner, root=start) if start in owner.home.parents else owner
            data = {PATHOLOGY: place.pathology} if place.pathology else {}
            placed[file] = Placed(name, owner, place, data, subjects[name])
    people = name_people(Person.of(one.owner.subject) for one in placed.values())
    for file, one in placed.items():
        if called := people.get(Person.of(one.owner.subject)):
            placed[file] = replace(one, owner=replace(one.owner, key=f"tagged {called}"))
    return {file: placed[file] for file in paths}


def patient_names(placed: Iterable[Placed]) -> dict[str, str]:
    """A name of their own for each `Placed.patient`, though two folders both have a P1."""
    firsts = {one.patient: one for one in reversed(list(placed))}
    bearers = Counter(one.place.patient for one in firsts.values())
    return {
        key: name if bearers[name := one.place.patient] == 1 else (one.owner.root / name).as_posix()
        for key, one in firsts.items()
    }


def _followed(files: Iterable[Path], given: Collection[Path]) -> tuple[dict[Path, Path], set[Path]]:
    """The files and the given folders. A given link stands for its target, in whoever's folder."""
    targets = {p: p.resolve() if p.is_symlink() else p for p in map(plain_path, given)}
    links = {link: target for link, target in targets.items() if link != target}
    paths, order = {}, {link: at for at, link in enumerate(links)}
    for file in files:
        path = plain_path(file)
        above = links.keys() & {path, *path.parents} if links else set()
        link = min(above, key=order.__getitem__, default=None)
        paths[file] = links[link] / path.relative_to(link) if link else path
    return paths, set(filter(os.path.isdir, targets.values()))


def _in_studies(
    paths: Mapping[Path, Path], cohort: bool, progress: Progress, cancel: Cancel
) -> Iterator[tuple[Path, Placed]]:
    folders = {path.parent for path in paths.values()}
    study_of = cache(find_study)
    seen_as = {folder: folder if study_of(folder) else folder.resolve() for folder in folders}
    studies: dict[Path, dict[Path, Path]] = defaultdict(dict)
    for file, path in paths.items():
        if root := study_of(folder := seen_as[path.parent]):
            studies[root][file] = folder / path.name
    for root in studies:
        study = Library(root, progress, cancel)
        subjects = {name: one.subject for name, one in study.images.items()}
        owners = _owners(study.root, study.places, subjects, study.layout)
        if cohort and len(owners) < FEWEST_PATIENTS and study.layout == AUTOMATIC:
            continue  # Its folders are classes, which only the labels can show.
        for file, path in studies[root].items():
            if place := study.places.get(name := study.name_of(path)):
                data = study.sheet(("patient", place.patient)).values()
                data |= study.lesion_data(("lesion", place.patient, place.lesion))
                owner = replace(owners[place.patient], in_study=True)
                yield file, Placed(name, owner, place, data, subjects[name])


class _Starts:
    """The folder that each file is counted from: the given one, unless that is a patient's."""

    def __init__(self, folders: set[Path], cohort: bool) -> None:
        self._folders = folders
        self._found: dict[Path, tuple[Path, Path | None]] = {}
        self._own = cache(PatientFolders(folders, cohort).around)

    def of(self, file: Path) -> Path:
        folder, own = self._find(file.parent)
        return above_sorting(own.parent) if own else folder

    def neighbours(self, root: Path, files: Iterable[Path]) -> Iterator[tuple[str, Subject | None]]:
        """Files that were not given, but that tell whose these are."""
        for folder, own in {self._find(file.parent) for file in files}:
            found: dict[Path, Subject | None] = {}
            if own:
                found = {other / "*": None for other in namesakes(own) if other != own}
                found |= {path: read_subject(path) for path in image_files([own])}
            elif folder not in self._folders:
                beside = walk(folder, lambda p: p.name.lower().endswith(IMAGE_SUFFIXES), False)
                found = {path: None for path in beside if path != folder}
            yield from ((path.relative_to(root).as_posix(), one) for path, one in found.items())

    def _find(self, parent: Path) -> tuple[Path, Path | None]:
        if parent not in self._found:
            above = (*reversed(parent.parents), parent)
            folder = next((one for one in above if one in self._folders), parent)
            self._found[parent] = folder, self._own(folder)
        return self._found[parent]


def _places(subjects: Mapping[str, Subject | None], labels: Mapping[str, str]) -> dict[str, Place]:
    few = len({name.partition("/")[0] for name in labels}) < FEWEST_PATIENTS
    diagnoses = {fold(label) for label in labels.values() if few or not label.isdecimal()}
    tagged = {Person.of(subjects[name]) for name in labels}
    if len(tagged) == 1 and _is_mixed(Counter(map(meaning, labels.values()))):
        subjects = dict.fromkeys(subjects)  # An anonymiser gave everyone the same id.
    sorting: set[str] = set()
    while True:
        places = place_images(subjects, diagnoses=diagnoses, sorting=sorting)
        folders: dict[str, Counter[str]] = defaultdict(Counter)
        for name in (name for name in labels if places[name].reason is Reason.FOLDER):
            folders[fold(places[name].home.rpartition("/")[2])][meaning(labels[name])] += 1
        found = {name for name in folders if _sorts_cases(name, folders)} - sorting
        if not found or len(folders) >= FEWEST_PATIENTS:
            return places
        sorting |= found


def _sorts_cases(folder: str, folders: Mapping[str, Counter[str]]) -> bool:
    """Whether one of a cohort's few folders is a scanner's or a data set's, and no patient's."""
    diagnoses = folders[folder]
    if words.is_patient_number(folder):
        return False
    if words.is_number(folder):  # 0 and 1 alone are classes.
        return _is_mixed(diagnoses) or folders.keys() == {"0", "1"}
    return len(diagnoses) > 1 or any(map(words.is_common, re.split(r"[-_ ]", folder)))


def _is_mixed(diagnoses: Counter[str]) -> bool:
    return sum(count > 2 for count in diagnoses.values()) > 1


def _owners(
    root: Path,
    places: Mapping[str, Place],
    subjects: Mapping[str, Subject | None],
    layout: str = AUTOMATIC,
) -> dict[str, Owner]:
    members = defaultdict(list)
    for name, place in sorted(places.items()):
        members[place.patient].append(name)
    owners, real = {}, root.resolve()
    for patient, names in members.items():
        own = [name for name in names if places[name].reason is not Reason.ENTERED]
        tags = [tag for n in own if places[n].reason is Reason.TAGS and (tag := subjects[n])]
        subject = min(tags, key=lambda one: fullest_first(Person.of(one)), default=None)
        homes = [places[name].home for name in own if places[name].home]
        home = next((x for x in homes if f"/{x}".endswith(f"/{patient}")), min(homes, default=""))
        above, _, last = f"{real.as_posix()}/{home}".rpartition("/")
        if home and layout == AUTOMATIC:
            key = f"{numbering(above)}/{id_key(last)}"
        else:
            key = (subject and subject.study_uid) or f"{real.as_posix()}/{patient}"
        if len(own) == 1 and places[own[0]].reason is Reason.FILE_NAME and layout == AUTOMATIC:
            home = own[0]
        owners[patient] = Owner(key, root, root / (home or patient), subject)
    return owners
