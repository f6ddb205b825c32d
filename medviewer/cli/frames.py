"""medviewer frames"""

import argparse
from pathlib import Path

from medviewer.analyses.clips.picking import USUAL_COUNT, Pick, pick_frames
from medviewer.analyses.lesion.analyzer import clip_finder
from medviewer.analyses.lesion.task import TASK
from medviewer.analyses.lesions import LesionFinder
from medviewer.base.errors import InputError, writing
from medviewer.base.text import DISCLAIMER, tr
from medviewer.batch.stills import name_starts, write_stills
from medviewer.cli.batch_options import positive_count
from medviewer.cli.console import (
    print_failure,
    print_json,
    print_message,
    print_result,
    show_progress,
)
from medviewer.library.source import Source, find_sources
from medviewer.models.catalog import find_model


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="CLIP", help=tr("clips, recordings or folders"))
    add(
        "--count",
        type=positive_count,
        default=USUAL_COUNT,
        metavar="N",
        help=tr("frames from each clip (default: {count})").format(count=USUAL_COUNT),
    )
    add("--out", type=Path, required=True, metavar="DIR", help=tr("the folder for the PNG files"))
    add(
        "--model",
        action="append",
        default=[],
        metavar="DIR",
        help=tr("a model folder or name that replaces the part of its kind; may be repeated"),
    )
    add("--json", action="store_true", help=tr("print one JSON object a line"))


def run(args: argparse.Namespace) -> int:
    finder = clip_finder(TASK, [find_model(name) for name in args.model])
    sources = find_sources(args.paths)
    starts = name_starts([source.file for source in sources], args.paths)
    failed, clips = False, 0
    for source in sources:
        try:
            clips += _pick(source, finder, args.out / starts[source.file], args)
        except InputError as error:
            print_failure(source.file, error, args.json)
            failed = True
    if not (clips or failed):
        print_message(tr("There is no clip among these files."))
    print_message(tr(DISCLAIMER))
    return int(failed or not clips)


def _pick(source: Source, finder: LesionFinder, start: Path, args: argparse.Namespace) -> bool:
    """False for a folder's single pictures, which are passed over."""
    image = source.open()
    if image.frame_count == 1 and source.file not in args.paths:
        return False
    picks = pick_frames(image, finder, args.count, show_progress)
    with writing(args.out):
        paths = write_stills(source, image, [pick.frame for pick in picks], start)
    for pick, path in zip(picks, paths, strict=True):
        if args.json:
            print_json(_record(source.file, pick, path))
        else:
            print_result(": ".join(filter(None, (str(path), pick.remark))))
    if len(picks) < args.count:
        text = tr("{file}: only {count} frames differ and are clean.")
        print_message(text.format(file=source.file, count=len(picks)))
    for text in dict.fromkeys(text for pick in picks for text in pick.terms):
        print_message(f"{source.file}: {text}")
    return True


def _record(file: Path, pick: Pick, path: Path) -> dict[str, object]:
    found = pick.finding.to_json() if pick.finding else {}
    return {
        "file": str(file),
        "frame": pick.frame,
        "out": str(path),
        **{key: found.get(key) for key in ("box", "score")},
        "marked": pick.marked,
        "disclaimer": DISCLAIMER,
    }
