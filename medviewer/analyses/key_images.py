"""The images that a report offers, and those that start ticked."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from medviewer.analyses.answers import Analysed, Answer
from medviewer.analyses.task import Task
from medviewer.base.aliases import short_name
from medviewer.base.text import iso_date, tr
from medviewer.core.finding import HeatMap, Result
from medviewer.core.geometry import outline
from medviewer.core.patient import View
from medviewer.core.request import Request
from medviewer.core.roi import CALIPER_LABEL
from medviewer.core.size import calipers_on
from medviewer.formats.images.subject import read_subject
from medviewer.library.store.folder import fingerprint
from medviewer.reports.content import KeyImage, Pick, ReportedFrame
from medviewer.reports.marks import DASHED, PROPOSAL, Mark
from medviewer.reports.overlay import key_picture

_MOST_TICKED = 4
_MOST_UNREVIEWED = 2


@dataclass(frozen=True)
class _Offer:
    request: Request
    caption: str
    marks: Sequence[Mark] = ()
    heat_maps: Sequence[HeatMap] = ()


def key_images(
    task: Task,
    listed: Mapping[str, Answer],
    proposed: Mapping[str, Answer],
    analysed: Analysed,
    leading: tuple[Request, Result],
    picks: Mapping[str, bool],
) -> tuple[tuple[KeyImage, ...], list[Pick]]:
    """The frames that gave the lesions' sizes start ticked, and the prior's where there is room."""
    known_as = cache(fingerprint)

    def key(request: Request) -> str:
        return _key(known_as(request.image.path), request.frame)

    shown, unreviewed = listed or proposed, bool(proposed and not listed)
    now = [(mark, view, "") for mark, each in shown.items() for view in each.lesion.views]
    before = [
        (mark, view, iso_date(prior.date) or tr("earlier"))
        for mark, each in listed.items()
        for prior in each.earlier[:1]
        for view in prior.lesion.measured_views
    ]
    on_frame: dict[str, list[tuple[str, View, str]]] = defaultdict(list)
    for each in (*now, *before):
        if unreviewed or each[1].roi.is_lesion:
            on_frame[key(each[1].request)].append(each)
    offers = {own: _marked(task, views, unreviewed) for own, views in on_frame.items()}
    for request, result in analysed:
        offers.setdefault(key(request), _Offer(request, place(result.file, result.frame)))

    # One frame of each lesion before a second of any.
    measured = [each.lesion.measured_views for each in shown.values()]
    views = (*(own[0] for own in measured), *(view for own in measured for view in own[1:]))
    usual = list(dict.fromkeys(key(view.request) for view in views)) or [key(leading[0])]
    if len(usual) == 1 and not unreviewed:
        request, result = next(pair for pair in analysed if key(pair[0]) == usual[0])
        wanted = [view.finding for _, view, _ in now if view.finding and view.result is result]
        if maps := list(filter(None, (result.heat_map, *(each.heat_map for each in wanted)))):
            caption = tr("Heat map: where the model saw evidence of disease")
            offers[f"heat {usual[0]}"] = _Offer(request, caption, heat_maps=maps)
            usual.append(f"heat {usual[0]}")
    usual += dict.fromkeys(key(view.request) for _, view, _ in before)
    usual = usual[: _MOST_UNREVIEWED if unreviewed else _MOST_TICKED]
    offered = [
        Pick(own, each.caption, picks.get(own, own in usual)) for own, each in offers.items()
    ]
    return tuple(_painted(offers[pick.key]) for pick in offered if pick.ticked), offered


def reported_frames(
    task: Task, listed: Mapping[str, Answer], analysed: Analysed, offered: Sequence[Pick]
) -> Iterator[ReportedFrame]:
    """Of this exam alone, since a prior's frames belong to its own report."""
    ticked = {pick.key for pick in offered if pick.ticked}
    views = [(number, view) for number, each in listed.items() for view in each.lesion.views]
    for request, _ in analysed:
        here = request.image.path, request.frame
        own = [(n, v.roi) for n, v in views if (v.request.image.path, v.frame) == here]
        image_id, shapes = fingerprint(request.image.path), (*request.rois, *request.lines)
        is_key_image = _key(image_id, request.frame) in ticked
        if own or is_key_image:
            lines = dict.fromkeys(line for _, roi in own for line in calipers_on(roi, shapes))
            # A label may be a diagnosis, which the report does not state.
            rois = [replace(roi, label=tr(task.lesion_title).format(number=n)) for n, roi in own]
            rois += [replace(line, label=CALIPER_LABEL) for line in lines]
            numbers = {roi.id: number for number, roi in own}
            yield ReportedFrame(
                image_id, request.frame, tuple(rois), numbers, request.calibration, is_key_image
            )


def place(file: Path, frame: int) -> str:
    name = short_name(file)
    if (subject := read_subject(file)) and (title := subject.title_for(file)):
        name = f"{title} (…{file.name.removesuffix('.dcm')[-6:]})"  # Each series has an image 1.
    return tr("{file}, frame {frame}").format(file=name, frame=frame + 1) if frame else name


def _key(image_id: str, frame: int) -> str:
    return f"image {image_id} {frame}"


def _marked(task: Task, views: Sequence[tuple[str, View, str]], unreviewed: bool) -> _Offer:
    _, first, date = views[0]
    where = place(first.file, first.frame)
    if unreviewed:
        marks = [Mark(outline(view.roi), mark, PROPOSAL, DASHED) for mark, view, _ in views]
        return _Offer(first.request, tr("{image}: unreviewed findings").format(image=where), marks)
    numbers = ", ".join(dict.fromkeys(mark for mark, _, _ in views))
    where = tr(first.plane) if first.plane else where
    parts = tr(task.lesion_title).format(number=numbers), where, date
    marks = [Mark(outline(view.roi), mark) for mark, view, _ in views]
    return _Offer(first.request, " · ".join(filter(None, parts)), marks)


def _painted(offer: _Offer) -> KeyImage:
    image, frame = offer.request.image, offer.request.frame
    return KeyImage(key_picture(image, frame, offer.marks, offer.heat_maps), offer.caption)
