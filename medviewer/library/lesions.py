"""Which shapes of an exam show one lesion."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from medviewer.core.patient import Lesion, View
from medviewer.library.identity import FIRST_LESION
from medviewer.library.vocabulary import is_diagnosis, meaning
from medviewer.library.words import is_lesion

Track = list[View]


def group_views(
    views: Iterable[View], filed: Mapping[Path, str], *, solitary: bool = False
) -> list[Lesion]:
    """Views that are linked are one lesion, and so are those that were filed as one.

    `solitary` lesions come one to a patient as a rule, so that unlinked frames show the same.
    Each lesion is named as it is `filed`, which need not tell it from the others.
    """
    tracks: dict[tuple[str, str], Track] = defaultdict(list)
    for view in views:
        name = filed.get(view.file, FIRST_LESION)
        tracks[name if _is_stated(name, view.file) else "", view.roi.lesion_key].append(view)
    apart: list[Track] = []
    joinable: dict[str, list[Track]] = defaultdict(list)
    for (stated, _), track in tracks.items():
        loose = solitary and not any(view.roi.lesion_id for view in track)
        if (stated or loose) and Lesion(tuple(track)).reviewed:
            joinable[filed.get(track[0].file, FIRST_LESION)].append(track)
        else:
            apart.append(track)
    joined = (track for group in joinable.values() for track in _joined(group))
    ordered = sorted((*joined, *apart), key=lambda track: not track[0].roi.is_lesion)
    return [Lesion(tuple(track), filed.get(track[0].file, FIRST_LESION)) for track in ordered]


def can_join(first: Lesion, second: Lesion) -> bool:
    """Not two shapes on one frame, nor what somebody has filed as two lesions."""
    stated = {
        one.name if _is_stated(one.name, one.views[0].file) else "" for one in (first, second)
    }
    return len(stated) == 1 and not _share_a_frame([list(first.views), list(second.views)])


def joining(lesion: Lesion, other: Lesion) -> list[tuple[View, str]]:
    """The views that must take another `lesion_id`, and which, to make the two one lesion."""
    keys = {view.roi.lesion_key for view in other.views}
    if len(keys) > 1 and not any(view.roi.lesion_id for view in other.views):
        return [(view, "") for view in lesion.views]  # Its frames belong together unlinked.
    key = other.views[0].roi.lesion_key
    return [(view, key) for view in (*lesion.views, *other.views) if view.roi.lesion_key != key]


def _is_stated(name: str, file: Path) -> bool:
    """Whether somebody said so. A folder such as "left" may hold several lesions."""
    levels = name.split("/")
    entered = not set(levels) <= set(file.absolute().parts)
    return name != FIRST_LESION and (entered or any(map(is_lesion, levels)))


def _joined(tracks: list[Track]) -> Iterator[Track]:
    """Where there are plainly several lesions, only their labels can tell which is which."""
    by_label: dict[str, list[Track]] = defaultdict(list)
    for track in tracks:
        by_label[meaning(track[0].roi.label)].append(track)
    several = _share_a_frame(tracks) or sum(map(is_diagnosis, by_label)) > 1
    for group in by_label.values() if several else [tracks]:
        yield from group if _share_a_frame(group) else [[v for track in group for v in track]]


def _share_a_frame(tracks: list[Track]) -> bool:
    frames = [{(view.file, view.frame) for view in track} for track in tracks]
    return len(set().union(*frames)) < sum(map(len, frames))
