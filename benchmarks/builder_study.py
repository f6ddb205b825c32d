"""Time and memory from images to paper.docx, for a study of the published size or ten times it.

python benchmarks/builder_study.py [--scale 10]

The frames are the breast set's, shifted and with fresh noise, outlined in LabelMe files. Patients
share their source images, so the AUC of this study means nothing.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import PIL.Image
import psutil

from medviewer.core.geometry import as_points, simplify
from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.formats.annotations.labelme import annotation_bytes
from medviewer.formats.images.opening import open_image
from medviewer.formats.tables.table import write_table
from medviewer.learning.manifest.cases import read_cases

MANIFEST = Path(__file__).resolve().parents[2] / "shared" / "data" / "breast" / "manifest.csv"
PATIENTS, ROIS = 435, 3279


def write_study(folder: Path, scale: float) -> None:
    random, cases = np.random.default_rng(0), read_cases(MANIFEST)
    noise = random.integers(-8, 9, (1500, 1500), dtype=np.int16)
    counts = [
        len(part) for part in np.array_split(range(round(ROIS * scale)), round(PATIENTS * scale))
    ]
    rows = []
    for patient, count in enumerate(counts):
        case = cases[patient % len(cases)]
        grey = open_image(case.file).read_frame(0).grey()
        outline = simplify(np.array(case.rois[0].points), 1.0)
        (folder / "images" / f"P{patient}").mkdir(parents=True)
        for frame in range(count):
            shift, (top, left) = random.integers(8), random.integers(400, size=2)
            pixels = grey[:, shift:] + noise[top:, left:][: len(grey), : grey.shape[1] - shift]
            path = folder / "images" / f"P{patient}" / f"{frame}.jpg"
            PIL.Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(path, quality=80)
            roi = Roi("lesion", Shape.POLYGON, as_points(outline - (shift, 0)))
            sidecar = path.with_suffix(".json")
            sidecar.write_bytes(annotation_bytes(Annotation((roi,)), open_image(path), sidecar))
        rows.append([f"P{patient}", case.label, case.spacing_mm and case.spacing_mm[0]])
    write_table(folder / "cases.xlsx", ["patient", "label", "spacing_mm"], rows)


def watch(process: subprocess.Popen) -> float:
    """The peak memory of the process and its children together, in GB."""
    peak, parent = 0, psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.25)
    return peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1)
    scale = parser.parse_args().scale
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_study(folder, scale)
        command = [sys.executable, "-m", "medviewer", "train", "radiomics", str(folder / "images")]
        command += ["--set", f"table={folder / 'cases.xlsx'}", "--out", str(folder / "model")]
        environment = os.environ | {"MEDVIEWER_HOME": str(folder / "home")}
        started = time.perf_counter()
        process = subprocess.Popen([*command, "--jobs", "2"], env=environment, stdout=sys.stderr)
        peak_gb = watch(process)
        wall_s, times = time.perf_counter() - started, os.times()
        if not (folder / "model" / "paper.docx").is_file():
            sys.exit("No paper.docx was written")
    print(
        f"{round(PATIENTS * scale)} patients, {round(ROIS * scale)} ROIs, empty cache, 2 jobs: "
        f"{wall_s:.0f} s wall, {times.children_user + times.children_system:.0f} s CPU, "
        f"{peak_gb:.2f} GB, exit status {process.returncode}"
    )


if __name__ == "__main__":
    main()
