"""A study's work as one zip file that travels and merges back."""

import json
import os
import re
import shutil
import zipfile
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

from medviewer.base.errors import InputError, MedviewerError, writing
from medviewer.base.guard import Guard
from medviewer.base.held import remove
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.storage import atomic_file, free_name
from medviewer.base.text import tr
from medviewer.formats.annotations.labelme import json_bytes
from medviewer.formats.images.kinds import HEAD_BYTES, IMAGE_SUFFIXES, image_stem, sniff
from medviewer.formats.limits import check_limit
from medviewer.formats.reading import decoding, open_input
from medviewer.library.drafts import is_conclusion
from medviewer.library.store.folder import (
    FORMAT_VERSION,
    STUDY_FOLDER,
    checked_version,
    fingerprint,
    likeness,
    locked,
    start_study,
)
from medviewer.library.store.notes import merge_notes, notes_with
from medviewer.library.store.records import Records, edit_records
from medviewer.library.store.revisions import now
from medviewer.study.ledger import Revisions, open_ledger, readings_folder
from medviewer.study.study import Study

MAX_JSON_BYTES = 256_000_000
_CONTENTS = "package.json"
_UNSAFE_LEVEL = re.compile(r'\..*|.*[ .]|.*[\x00-\x1f<>:"\\|?*].*|', re.DOTALL)


@dataclass(frozen=True)
class _Item:
    """One image of a package. Its members are named by its number, never by its path."""

    number: int
    file: str
    image_id: str
    readers: tuple[str, ...]
    """Whose histories came along; the first reading's has an empty name."""


@dataclass
class Merged:
    revisions: int = 0
    images: int = 0
    conflicts: int = 0
    """All that are open in the study afterwards."""
    problems: list[InputError] = field(default_factory=list)

    def __str__(self) -> str:
        text = tr("New revisions: {revisions}. New images: {images}. Open conflicts: {conflicts}.")
        return text.format(revisions=self.revisions, images=self.images, conflicts=self.conflicts)


def package_guard() -> Guard:
    def recognise(path: Path) -> bool:
        with opened_package(path) as package:
            return "images" in package.json(_CONTENTS)

    return Guard("package", recognise=recognise)


def write_package(
    root: Path,
    target: Path,
    author: str,
    with_images: bool = True,
    patients: Collection[str] = (),
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
) -> tuple[int, list[InputError]]:
    """Pack the whole study or some patients. Returns how many images it covers, and what failed."""
    guard = package_guard()
    guard.check(target)
    study = Study(root, progress, cancel)
    if unknown := [name for name in patients if ("patient", name) not in study.subjects]:
        raise MedviewerError(tr("The study has no patient {name}.").format(name=unknown[0]))
    names = [n for n, place in study.places.items() if not patients or place.patient in patients]
    if not names:
        raise InputError(root, tr("holds no images"))
    study.catch_up(progress, cancel)
    readings = defaultdict(list)
    for path in sorted(readings_folder(study.root).glob("*/*.json")):
        readings[path.stem].append(path.parent.name)
    items: list[dict[str, Any]] = []
    with (
        writing(target),
        guard.writing(target),
        atomic_file(target) as stream,
        zipfile.ZipFile(stream, "w") as package,
    ):

        def store(member: str, content: Mapping[str, Any]) -> None:
            text = json_bytes({"version": FORMAT_VERSION, **content}, indent=None)
            package.writestr(member, text, zipfile.ZIP_DEFLATED)

        for done, name in enumerate(names):
            stop_if(cancel)
            progress(done, len(names), tr("Packing"))
            image_id, number = study.images[name].image_id, len(items)
            histories: dict[str, dict[str, Any]] = {}
            try:
                for reader in ("", *readings[image_id]):
                    with open_ledger(study.root, study.root / name, reader) as ledger:
                        histories |= {reader: ledger.to_json()} if ledger.history else {}
                conclusions = notes_with(study.root / name, image_id).only(is_conclusion)
                if with_images:
                    with (
                        open_input(study.root / name, 2**62) as source,
                        package.open(f"images/{number}", "w", force_zip64=True) as member,
                    ):
                        shutil.copyfileobj(source, member)
            except InputError as error:
                study.problems.append(error)
                continue
            for at, history in enumerate(histories.values()):
                store(f"history/{number}-{at}.json", history)
            if any(conclusions):
                store(f"conclusions/{number}.json", conclusions.to_json())
            items.append({"file": name, "image": image_id, "readers": list(histories)})
        store("records.json", study.records_of([str(item["file"]) for item in items]).to_json())
        store(_CONTENTS, {"by": author, "at": now(), "images": items})
    return len(items), study.problems


def merge_package(
    root: Path, source: Path, progress: Progress = no_progress, cancel: Cancel = never_cancel
) -> Merged:
    """Add a package's work to a study, or start one in an empty folder. Safe to repeat."""
    with opened_package(source) as package:
        contents = package.json(_CONTENTS)
        with decoding(source):
            items = [
                _Item(number, str(one["file"]), str(one["image"]), tuple(map(str, one["readers"])))
                for number, one in enumerate(contents["images"])
            ]
        theirs = Records(source, package.json("records.json"))
        with writing(root):
            root.mkdir(parents=True, exist_ok=True)
        has_images = any(map(package.has_image, items))
        if not has_images and not _match(items, Study(root, progress, cancel))[0]:
            raise InputError(source, tr("is of another study: none of its images is in this one"))
        # What is new must be decided under the lock, or two merges would each add it.
        with locked(root / STUDY_FOLDER / "merging"):
            study = Study(root, progress, cancel)
            merged = _merge_images(package, items, study, progress, cancel)
    with edit_records(study.root) as records:
        merged.revisions += records.merge(theirs)
    study = Study(root, progress, cancel)
    merged.conflicts = study.conflict_count()
    merged.problems += study.problems
    return merged


def _merge_images(
    package: "Package", items: Sequence[_Item], study: Study, progress: Progress, cancel: Cancel
) -> Merged:
    merged, (names, folders) = Merged(), _match(items, study)
    start_study(study.root)
    study.catch_up(progress, cancel)
    for item in items:
        stop_if(cancel)
        progress(item.number, len(items), tr("Merging"))
        try:
            if item in names:
                file = _inside(study.root, study.root / names[item])
            elif package.has_image(item):
                file = package.unpack(item, study.root, _moved(item.file, folders))
                merged.images += 1
            elif item.readers or package.conclusions(item):
                raise InputError(item.file, tr("is neither in this study nor in the package"))
            for at, reader in enumerate(item.readers):
                other = Revisions(package.path, package.json(f"history/{item.number}-{at}.json"))
                with open_ledger(study.root, file, reader) as ledger:
                    merged.revisions += ledger.merge(other)
            if conclusions := package.conclusions(item):
                merged.revisions += merge_notes(file, item.image_id, conclusions)
        except InputError as error:
            merged.problems.append(error)
    return merged


class Package:
    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path, self._archive = path, archive
        self._sizes = {info.filename: info.file_size for info in archive.infolist()}

    def read(self, member: str) -> bytes:
        if member not in self._sizes:
            cause = tr("is not a whole study package: {name} is missing")
            raise InputError(self.path, cause.format(name=member))
        check_limit(self.path, self._sizes[member], MAX_JSON_BYTES, tr("bytes"))
        with decoding(self.path), self._archive.open(member) as stream:
            return stream.read(self._sizes[member] + 1)

    def json(self, member: str) -> dict[str, Any]:
        with decoding(self.path):
            return checked_version(self.path, json.loads(self.read(member)))

    def has_image(self, item: _Item) -> bool:
        return f"images/{item.number}" in self._sizes

    def conclusions(self, item: _Item) -> Records | None:
        member = f"conclusions/{item.number}.json"
        if member not in self._sizes:
            return None
        return Records(self.path, self.json(member)).only(is_conclusion)

    def unpack(self, item: _Item, root: Path, name: str) -> Path:
        """Write an image under a free name inside the study."""
        levels, member = name.split("/"), f"images/{item.number}"
        if any(
            _UNSAFE_LEVEL.fullmatch(one) or PureWindowsPath(one).is_reserved() for one in levels
        ):
            cause = tr("names a place that is not inside the study: {name}")
            raise InputError(self.path, cause.format(name=item.file))
        if self._sizes[member] > shutil.disk_usage(root).free:
            raise InputError(root / name, tr("does not fit on the disk"))
        with decoding(self.path), self._archive.open(member) as stream:
            kind = sniff(stream.read(HEAD_BYTES), name)
            target = _free_name(_inside(root, root / name))
        # Scanners name DICOM files by number or UID; any other ending could be a program's.
        unsuffixed = not re.search(r"\.[a-z]\w*$", name.lower())
        if kind is None or not (unsuffixed or name.lower().endswith(IMAGE_SUFFIXES)):
            raise InputError(self.path, tr("{name} is not an image").format(name=item.file))
        with writing(target), atomic_file(target) as copy:
            for block in self._blocks(member):
                copy.write(block)
        if fingerprint(target) != item.image_id:
            remove(target)
            cause = tr("{name} is not the image that was packed")
            raise InputError(self.path, cause.format(name=item.file))
        return target

    def _blocks(self, member: str) -> Iterator[bytes]:
        with decoding(self.path), self._archive.open(member) as stream:
            yield from iter(lambda: stream.read(1 << 20), b"")


@contextmanager
def opened_package(path: Path) -> Iterator[Package]:
    with open_input(path, 2**62) as stream:
        if not zipfile.is_zipfile(stream):
            raise InputError(path, tr("is not a study package, or was not copied to its end"))
        with decoding(path):
            archive = zipfile.ZipFile(stream)
        with archive:
            yield Package(path, archive)


def _match(items: Sequence[_Item], study: Study) -> tuple[dict[_Item, str], dict[str, str]]:
    """Each item's image in the study, found by content; and what each of their folders is here."""
    here, there = defaultdict(list), defaultdict(list)
    for name, entry in study.entries.items():
        here[entry.image_id].append(name)
    for item in items:
        there[item.image_id].append(item)
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for image_id, (item, *twins) in there.items():
        if not twins and len(here[image_id]) == 1:
            parents = PurePosixPath(item.file).parents, PurePosixPath(here[image_id][0]).parents
            for theirs, ours in zip(*parents, strict=False):
                votes[str(theirs)][str(ours)] += 1
    folders = {theirs: ours.most_common(1)[0][0] for theirs, ours in votes.items()}
    names: dict[_Item, str] = {}
    for image_id, copies in there.items():
        free = dict.fromkeys(here[image_id])
        wanted = {item: _moved(item.file, folders) for item in copies}
        for item in sorted(copies, key=lambda item: wanted[item] not in free):
            if free:
                name = wanted[item]
                names[item] = name if name in free else max(free, key=lambda n: likeness(n, name))
                del free[names[item]]
    return names, folders


def _moved(name: str, folders: Mapping[str, str]) -> str:
    """Where a path of the package lies here, after the folders' renaming."""
    folder = name
    while folder := folder.rpartition("/")[0]:
        if folder in folders:
            return f"{folders[folder]}{name.removeprefix(folder)}".removeprefix("./")
    return name


def _inside(root: Path, file: Path) -> Path:
    if not file.parent.resolve().is_relative_to(root.resolve()):
        raise InputError(file, tr("lies behind a link that leads out of the study"))
    return file


def _free_name(wanted: Path) -> Path:
    stem = image_stem(wanted)
    ending = wanted.name.removeprefix(stem)
    stem = free_name(stem, lambda one: os.path.lexists(wanted.with_name(one + ending)), "{} ({})")
    return wanted.with_name(stem + ending)
