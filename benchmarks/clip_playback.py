"""Whether a 900-frame clip plays at its own rate with live boxes, and in how much memory.

The clip is colour JPEG DICOM, 800×600 at 30 frames a second: 1.3 GB once decoded. It is played
once through in the real window, and each frame that is painted is counted. The target is every
frame, under 500 MB, on two cores (`taskset -c 0,1`). A dark oval drifts through it to be boxed.

    python benchmarks/clip_playback.py [--clip FILE | --frames N] [--no-boxes]
"""

import argparse
import io
import os
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from window_driver import (
    Script,
    after_paint,
    in_child,
    memory_mb,
    press,
    run_medviewer,
    speckle_jpegs,
)

FRAMES, ROWS, COLUMNS, RATE = 900, 600, 800, 30


def with_lesion(jpeg: bytes, frame: int) -> bytes:
    import cv2
    import numpy as np
    import PIL.Image

    centre = round(COLUMNS / 2 + 120 * np.sin(frame / 40)), ROWS // 2
    echo = cv2.ellipse(np.ones((ROWS, COLUMNS), np.float32), centre, (120, 85), 0, 0, 360, 0.3, -1)
    pixels = np.asarray(PIL.Image.open(io.BytesIO(jpeg))) * cv2.blur(echo, (9, 9))[..., None]
    PIL.Image.fromarray(pixels.astype(np.uint8)).save(stream := io.BytesIO(), "JPEG", quality=85)
    return stream.getvalue()


def write_clip(path: Path, frames: int) -> Path:
    from pydicom import Dataset, encaps, uid
    from pydicom.dataset import FileMetaDataset

    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.JPEGBaseline8Bit
    dataset.SOPClassUID = uid.UltrasoundMultiFrameImageStorage
    dataset.SOPInstanceUID = uid.generate_uid()
    dataset.Modality, dataset.PhotometricInterpretation = "US", "YBR_FULL_422"
    dataset.NumberOfFrames, dataset.Rows, dataset.Columns = frames, ROWS, COLUMNS
    dataset.SamplesPerPixel, dataset.PlanarConfiguration, dataset.PixelRepresentation = 3, 0, 0
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8, 8, 7
    dataset.FrameTime = f"{1000 / RATE:.3f}"
    jpegs = speckle_jpegs(frames, COLUMNS, ROWS)
    dataset.PixelData = encaps.encapsulate([with_lesion(one, at) for at, one in enumerate(jpegs)])
    dataset.save_as(path, enforce_file_format=True)
    return path


def play(clip: Path, boxes: bool) -> None:
    from medviewer.gui.canvas.input import InputView
    from medviewer.gui.lesion.live import LiveBoxes

    painted: set[int] = set()
    after_paint(InputView, lambda view: view.parent().frame_index, painted.add)

    def script(window: Any) -> Script:
        window.activateWindow()
        yield lambda: window.viewport.image and window.is_ready and window.shell.workers.idle
        count, period_ms = window.viewport.image.frame_count, window.viewport.image.frame_time_ms
        live, boxed = window.findChild(LiveBoxes), []
        live.switch(boxes)
        window.viewport.frame_changed.connect(lambda: boxed.append(bool(live.marks)))
        wall, cpu = time.perf_counter(), time.process_time()
        press(window, "Space")
        yield (count - 0.1) * period_ms
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{len(painted)} of {count} frames painted in {wall:.1f} s")
        print(f"{len(painted) / wall:.1f} frames a second; the clip has {1000 / period_ms:.1f}")
        print(f"{1000 * cpu / len(painted):.1f} ms of CPU a frame")
        blinks = sum(before and not after for before, after in pairwise(boxed))
        print(f"{sum(boxed)} frames with a box, which went away {blinks} times")
        print(f"peak memory {memory_mb('VmHWM'):.0f} MB")

    run_medviewer(script, clip)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clip", type=Path)
    parser.add_argument("--frames", type=int, default=FRAMES)
    parser.add_argument("--no-boxes", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["MEDVIEWER_HOME"] = str(Path(scratch, "home"))
        clip = args.clip or write_clip(Path(scratch, "clip.dcm"), args.frames)
        in_child(play, clip, not args.no_boxes)
