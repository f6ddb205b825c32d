"""A detector's AP50 on breast lesions, before and after fine-tuning on a few of them.

    python benchmarks/detector_fine_tuning.py DETECTOR [--images 25 50 100]

DETECTOR must have seen no breast scan, which rules out the shipped ones.
The 190 patients are shuffled once. The first N train, 20 others set the threshold, and the last 70
are the test for every N.
"""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "data" / "breast"


def write_manifest(path: Path, images: int) -> None:
    with (FOLDER / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    random.Random(0).shuffle(rows)
    splits = {"train": rows[:100][:images], "val": rows[100:120], "test": rows[120:]}
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "mask", "label", "patient", "split"])
        for split, part in splits.items():
            for row in part:
                files = [FOLDER / row["file"], FOLDER / row["mask"]]
                writer.writerow([*files, row["label"], row["patient"], split])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[0, 25, 50, 100])
    parser.add_argument("detector")
    args = parser.parse_args()
    for images in args.images:
        with tempfile.TemporaryDirectory() as folder:
            manifest, out = Path(folder, "manifest.csv"), Path(folder, "out")
            write_manifest(manifest, images)
            command = ["train", "detector", "--from"] if images else ["evaluate"]
            subprocess.run(
                [
                    sys.executable,
                    "-m",
                    "medviewer",
                    *command,
                    args.detector,
                    manifest,
                    "--out",
                    out,
                ],
                check=True,
                capture_output=True,
            )
            found = json.loads((out / "metrics.json").read_text())
        low, high = found["ap50_ci"]
        print(
            f"{images} images: AP50 {found['ap50']:.3f} ({low:.3f}–{high:.3f}), "
            f"{found['false_boxes_per_frame']:.2f} false boxes a frame, "
            f"{found.get('training', {}).get('seconds', 0)} s",
            flush=True,
        )


if __name__ == "__main__":
    main()
