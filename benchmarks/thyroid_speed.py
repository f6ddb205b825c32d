"""Time for the whole thyroid analysis of a 718 x 500 JPEG, from the file to the result.

    python benchmarks/thyroid_speed.py [--against CHECKOUT] [--limit N] [--rounds N]

`--against` takes turns with a checkout of another commit, on the same files, through the public
`medviewer.analyze`. Loading the models is left out. Start it under `taskset -c 0` for one core.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parents[1]


def measure(folder: Path) -> None:
    """In a process of its own, with whichever medviewer comes first on the path."""
    import cv2

    import medviewer

    # Its own weights and resources, and not those of an installed copy.
    medviewer.__path__.append(str(Path(medviewer.__file__).parents[1]))

    def timed(files: list[Path]) -> tuple[float, float, int]:
        wall, cpu = time.perf_counter(), time.process_time()
        results = medviewer.analyze("thyroid", files)
        if error := next((one["error"] for one in results if "error" in one), None):
            sys.exit(error)
        nodules = sum(len(one["findings"]) for one in results)
        return time.perf_counter() - wall, time.process_time() - cpu, nodules

    cv2.setNumThreads(1)
    first, *others = sorted(folder.glob("*.jpg"))
    timed([first, *others[:2]])
    # What a call costs whatever its files is in both.
    alone, together = timed([first]), timed([first, *others])
    wall, cpu, nodules = (whole - part for whole, part in zip(together, alone, strict=True))
    times = {"wall": 1000 * wall / len(others), "cpu": 1000 * cpu / len(others)}
    print(json.dumps({**times, "nodules": nodules, "source": medviewer.__file__}))


def write_frames(folder: Path, count: int) -> None:
    import cv2
    from scan_edits import as_rgb, held_out_rows, pixels_of

    for number, row in enumerate(held_out_rows("thyroid-tn5000", count + 1)):
        pixels = cv2.resize(as_rgb(pixels_of(row["file"])), (718, 500))
        cv2.imwrite(str(folder / f"{number:03}.jpg"), pixels[..., ::-1])


def run_in(checkout: Path, folder: Path) -> dict[str, float]:
    places = {"PYTHONPATH": str(checkout), "MEDVIEWER_HOME": str(folder / "home")}
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, __file__, "--measure", str(folder)]
    figures = json.loads(subprocess.check_output(command, env=os.environ | places | threads))
    if not Path(figures["source"]).is_relative_to(checkout):
        sys.exit(f"{checkout} holds no medviewer")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, metavar="CHECKOUT")
    parser.add_argument("--limit", type=int, default=40, help="frames to use")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--measure", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.measure:
        measure(args.measure)
        return
    checkouts = [HERE, *([args.against.resolve()] if args.against else [])]
    with tempfile.TemporaryDirectory() as scratch:
        write_frames(Path(scratch), args.limit)
        rounds = [[run_in(one, Path(scratch)) for one in checkouts] for _ in range(args.rounds)]
    times = []
    for checkout, runs in zip(checkouts, zip(*rounds, strict=True), strict=True):
        wall, cpu = (median(run[key] for run in runs) for key in ("wall", "cpu"))
        times.append((wall, cpu))
        found = f"{runs[0]['nodules']} nodules on {args.limit} frames"
        print(f"{checkout}: {wall:.1f} ms wall and {cpu:.1f} ms of CPU a frame; {found}")
    for wall, cpu in times[1:]:
        print(
            f"{wall / times[0][0]:.2f} times as fast by the clock, {cpu / times[0][1]:.2f} by CPU"
        )


if __name__ == "__main__":
    main()
