"""How long picking frames takes beside playing them, in how much memory, and what it picks.

    python benchmarks/frame_picking.py [CLIP...] [--sheet X.png] [--minutes N]

Without clips it takes those of ../shared/data/eus. `--minutes` joins them into one recording of
that length at 30 frames a second. `--sheet` draws each clip's picks in a row, with their outlines.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from scan_edits import DATA, as_rgb
from window_driver import memory_mb

from medviewer.analyses.clips.picking import USUAL_COUNT, Pick, pick_frames
from medviewer.analyses.lesion.analyzer import clip_finder
from medviewer.analyses.lesion.task import TASK
from medviewer.core.geometry import corners
from medviewer.core.image import Image
from medviewer.core.types import Array
from medviewer.formats.images.opening import open_image
from medviewer.reports.marks import PROPOSAL, Mark
from medviewer.reports.overlay import painted

TILE = (360, 270)


def write_recording(clips: Sequence[Path], minutes: float, path: Path) -> Path:
    images = [open_image(clip) for clip in clips]
    size = images[0].columns, images[0].rows
    frames = cycle([(image, index) for image in images for index in range(image.frame_count)])
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 30, size)
    for image, index in islice(frames, round(minutes * 60 * 30)):
        writer.write(cv2.resize(as_rgb(image.read_frame(index).rendered)[..., ::-1], size))
    writer.release()
    return path


def row_of(image: Image, picks: Sequence[Pick]) -> Array:
    tiles = [np.zeros((*TILE[::-1], 3), np.uint8)] * USUAL_COUNT
    for at, pick in enumerate(picks):
        marks = []
        if found := pick.finding:
            marks = [Mark(corners(found.box), f"{found.score:.2f}", PROPOSAL), Mark(found.outline)]
        tiles[at] = painted(image.read_frame(pick.frame).rendered, marks, size=TILE).copy()
        title = f"{image.path.stem} {pick.frame} {pick.remark}"
        cv2.putText(tiles[at], title, (4, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255,) * 3)
    return np.hstack(tiles)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="*", type=Path)
    parser.add_argument("--sheet", type=Path)
    parser.add_argument("--minutes", type=float)
    args = parser.parse_args()
    clips, finder, rows = args.clips or sorted(DATA.glob("eus/*.mp4")), clip_finder(TASK), []
    with tempfile.TemporaryDirectory() as scratch:
        if args.minutes:
            clips = [write_recording(clips, args.minutes, Path(scratch, "recording.mp4"))]
        for clip in clips:
            wall, cpu = time.perf_counter(), time.process_time()
            picks = pick_frames(image := open_image(clip), finder)
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            plays = image.frame_count * (image.frame_time_ms or 0) / 1000
            print(f"{clip.name}: plays {plays:.1f} s; picked in {wall:.1f} s, {cpu:.1f} s of CPU")
            rows.append(row_of(image, picks))
    print(f"peak memory {memory_mb('VmHWM'):.0f} MB")
    if args.sheet:
        cv2.imwrite(str(args.sheet), np.vstack(rows)[..., ::-1])


if __name__ == "__main__":
    main()
