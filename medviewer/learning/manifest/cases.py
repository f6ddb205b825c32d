"""Labelled cases from a manifest, a COCO file or an annotated folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from medviewer.base.errors import InputError
from medviewer.base.progress import Cancel, Progress, never_cancel, no_progress, stop_if
from medviewer.base.text import tr
from medviewer.core.case import Case
from medviewer.learning.manifest.coco import coco_readers
from medviewer.learning.manifest.folder import folder_readers
from medviewer.learning.manifest.forms import with_forms
from medviewer.learning.manifest.patients import (
    across_sources,
    identified,
    reunited,
    with_pictures,
)
from medviewer.learning.manifest.rows import Reader, manifest_readers
from medviewer.learning.manifest.study import study_readers
from medviewer.library.store.folder import find_study


def read_cases(
    source: Path | Sequence[Path],
    failures: list[InputError] | None = None,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
    titles: Mapping[str, str] | None = None,
    approved_only: bool = True,
) -> list[Case]:
    """One case a row. A bad row is added to `failures`, or raised if there is no such list.

    `titles` gives a manifest's own header for a column such as "label". `approved_only` is for
    a folder that is a study.
    """
    by_source = read_sources(source, failures, progress, cancel, titles, approved_only)
    return [case for cases in by_source for case in cases]


def read_sources(
    source: Path | Sequence[Path],
    failures: list[InputError] | None = None,
    progress: Progress = no_progress,
    cancel: Cancel = never_cancel,
    titles: Mapping[str, str] | None = None,
    approved_only: bool = True,
) -> list[list[Case]]:
    """Each source's cases. A patient or a picture that two of them share has one unit."""
    paths, read_from = [source] if isinstance(source, Path) else source, {}
    for path in paths:
        readers = _readers(path, titles or {}, approved_only)
        cases: list[Case] = []
        failed = []
        for done, read in enumerate(readers):
            stop_if(cancel)
            progress(done, len(readers), tr("Reading {name}").format(name=path.name))
            try:
                cases.extend(read())
            except InputError as error:
                if failures is None:
                    raise
                failed.append(error)
        if not cases:
            empty = tr("no image in it has an accepted outline or box")
            cause = empty if path.is_dir() else tr("it holds no usable case")
            raise InputError(path, f"{cause}. {failed[0]}" if failed else cause)
        if failures is not None:
            failures.extend(failed)
        read_from[path] = cases
    named = dict(zip(read_from, identified(read_from), strict=True))
    by_source = [named[path] for path in paths]
    cases = with_pictures(across_sources(by_source), paths[0], progress, cancel)
    if all(case.split == "train" for case in cases):  # says nothing about what to hold out
        cases = [replace(case, split="") for case in cases]
    joined = iter(with_forms(reunited(cases)))
    return [list(islice(joined, len(own))) for own in by_source]


def _readers(path: Path, titles: Mapping[str, str], approved_only: bool) -> list[Reader]:
    if path.is_dir() and (root := find_study(path)):
        return study_readers(root, path, approved_only)
    if path.is_dir():
        return folder_readers(path)
    return (
        coco_readers([path]) if path.suffix.lower() == ".json" else manifest_readers(path, titles)
    )
