"""The shipped detectors and outliners on the test splits, through the analyses that use them.

    python benchmarks/detector_figures.py [--only PART...] [--also DETECTOR...]

The parts are silence (how often a thyroid probability is given), lesions, outlines and opacities.
`--also` scores further detectors on the ultrasound sets, such as one trained without an organ.
"""

import argparse
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import training_manifests
from scan_edits import DATA, held_out_rows
from scipy.stats import binomtest

from medviewer.analyses.registry import TASKS
from medviewer.base.progress import never_cancel, no_progress
from medviewer.core.finding import Result
from medviewer.core.geometry import box_iou
from medviewer.core.request import Request
from medviewer.formats.images.opening import open_image
from medviewer.learning.evaluation import box_scores
from medviewer.learning.manifest.rows import manifest_readers
from medviewer.learning.scans import Scan, read_scans
from medviewer.models.catalog import find_model
from medviewer.models.detector import Detector
from medviewer.models.outliner import Outliner

ULTRASOUND = ("thyroid-tn5000", "thyroid-ddti", "breast", "breast-uclm", "ovary")
PARTS = ("silence", "lesions", "outlines", "opacities")


def share(flags: Iterable[bool]) -> str:
    flags = list(flags)
    low, high = binomtest(sum(flags), len(flags)).proportion_ci(method="wilson")
    return f"{np.mean(flags):.3f} ({low:.3f}-{high:.3f}), {sum(flags)} of {len(flags)}"


def figure(metrics: dict, key: str) -> str:
    low, high = metrics[f"{key}_ci"]
    return f"{metrics[key]:.3f} ({low:.3f}-{high:.3f})"


def analysed(task: str, files: Iterable[str | Path]) -> list[Result]:
    analyze = TASKS[task].load(())
    return [analyze(Request(open_image(Path(file)))) for file in files]


def held_out_scans(name: str, own: Path) -> list[Scan]:
    manifest = (own if name in ("breast", "ovary") else DATA) / name / "manifest.csv"
    tested = [c for read in manifest_readers(manifest, {}) for c in read() if c.split == "test"]
    tested = [replace(case, unit=case.unit or case.patient or str(case.file)) for case in tested]
    return list(read_scans(tested, [], no_progress, never_cancel, colour=name == "polyps"))


def silence() -> None:
    def given(files: Iterable[str | Path]) -> list[bool]:
        return [result.probability is not None for result in analysed("thyroid", files)]

    print("A thyroid probability is given for")
    print("  thyroid-gland:", share(given(sorted(DATA.glob("thyroid-gland/*.jpg")))))
    nodules = []
    for name in ("neck-normal", "thyroid-tn5000", "thyroid-tn3k", "thyroid-ddti"):
        flags = given(dict.fromkeys(row["file"] for row in held_out_rows(name)))
        nodules += flags * (name != "neck-normal")
        print(f"  {name}:", share(flags))
    print("  all frames with a nodule:", share(nodules))


def lesions(sets: dict[str, list[Scan]], also: Sequence[str]) -> None:
    for model in ("lesion-detector", "polyp-detector", *also):
        detector = Detector(bundle := find_model(model))
        print(model)
        for name in ("polyps",) if bundle.white_light else ULTRASOUND:
            frames = [
                box_scores.match(scan, detector.detect(scan.picture, box_scores.LOWEST_SCORE))
                for scan in sets[name]
            ]
            metrics = box_scores.detection_metrics(frames, bundle.threshold or 0.0)
            best = np.mean([any(r["hit"] for r in f.rows[:1]) for f in frames if f.lesion_count])
            print(
                f"  {name}, {len(frames)} frames: first box {figure(metrics, 'first_box_hits')},",
                f"shown or not {best:.3f}; AP50 {figure(metrics, 'ap50')};",
                f"false boxes a normal frame {metrics['false_boxes_per_normal_frame']}",
            )


def outlines(sets: dict[str, list[Scan]]) -> None:
    rows = {}
    for name in (*ULTRASOUND[1:], "polyps"):
        outliner = Outliner(find_model("polyp-outliner" if name == "polyps" else "outliner"))
        random = np.random.default_rng(0)
        rows[name] = [
            row | {"unit": f"{name} {row['unit']}"}
            for scan in sets[name]
            for row in box_scores.outline_rows(scan, outliner.outline, random)
        ]
    rows["all ultrasound"] = [row for name in ULTRASOUND[1:] for row in rows[name]]
    for name, own in rows.items():
        metrics = box_scores.outline_metrics(own)
        print(
            f"Dice on {name}, {len(own)} lesions: from a box {figure(metrics, 'dice')},",
            f"from a click {figure(metrics, 'dice_click')}",
        )


def opacities() -> None:
    drawn: dict[str, list] = {}
    for row in training_manifests.read("chest-adult", "boxes.csv"):
        drawn.setdefault(row["file"], []).append([float(row[k]) for k in ("x0", "y0", "x1", "y1")])
    rows = [row for row in training_manifests.read("chest-adult") if row["split"] == "test"]
    for row, result in zip(rows, analysed("chest", (row["file"] for row in rows)), strict=True):
        boxes, truth = [finding.box for finding in result.findings], drawn.get(row["file"], [])
        overlaps = (box_iou(box, tuple(true)) >= 0.3 for box in boxes for true in truth)
        row["boxed"] = any(overlaps if truth else boxes)
    for label in ("pneumonia", "normal", "other"):
        print("An opacity is boxed on" if label == "pneumonia" else "A box is shown on", label)
        for views in (("AP", "PA"), ("AP",), ("PA",)):
            own = (row["boxed"] for row in rows if row["label"] == label and row["view"] in views)
            print(f"  {' and '.join(views)}:", share(map(bool, own)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--also", nargs="+", default=[], metavar="DETECTOR")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    if "silence" in args.only:
        silence()
    if {"lesions", "outlines"} & set(args.only):
        with tempfile.TemporaryDirectory() as folder:
            training_manifests.main(Path(folder))
            own = Path(folder, "data")
            sets = {name: held_out_scans(name, own) for name in (*ULTRASOUND, "polyps")}
        if "lesions" in args.only:
            lesions(sets, args.also)
        if "outlines" in args.only:
            outlines(sets)
    if "opacities" in args.only:
        opacities()


if __name__ == "__main__":
    main()
