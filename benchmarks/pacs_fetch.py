"""Fetching one study from Orthanc on loopback, against dcmtk's getscu.

    python -m benchmarks.pacs_fetch [--images 1000] [--size 512] [--runs 3]

Both run as commands, from their start to their end, in turns and into an empty folder. dcmtk,
which is also inside Orthanc, uses Nagle's algorithm unless TCP_NODELAY=1 is set, so both ways are
timed. Needs Debian's orthanc and dcmtk.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from medviewer.base.text import DISCLAIMER
from tests.exchange.pacs.peers import HERE, QUICK, Orthanc, all_files, make_study, program

DEFAULTS = {name: value for name, value in os.environ.items() if name != "TCP_NODELAY"}
WAYS = {"defaults": DEFAULTS, "nodelay": QUICK}


def commands(port: int, study: str, out: Path) -> dict[str, list[str]]:
    keys = ["-k", "QueryRetrieveLevel=STUDY", "-k", f"StudyInstanceUID={study}"]
    theirs = ["-S", "-aet", "MEDVIEWER", "-aec", "ORTHANC", *keys, "-od", str(out), HERE, str(port)]
    ours = [f"{HERE}:{port}", "--called", "ORTHANC", "--study", study, "--out", str(out)]
    return {
        "getscu": [program("getscu"), *theirs],
        "medviewer": [sys.executable, "-m", "medviewer", "pacs", "get", *ours],
    }


def timed(command: list[str], env: dict[str, str], out: Path, images: int) -> tuple[float, float]:
    """Seconds on the clock and of CPU."""
    out.mkdir()
    os.sync()
    before, started = os.times(), time.perf_counter()
    subprocess.run(command, env=env, check=True, capture_output=True)
    seconds, after = time.perf_counter() - started, os.times()
    if (count := len(all_files(out))) != images:
        raise SystemExit(f"{command[0]} left {count} files")
    shutil.rmtree(out)
    return seconds, sum(after[2:4]) - sum(before[2:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1000)
    parser.add_argument("--size", type=int, default=512, help="of the square 8-bit images")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name, "out")
        study, paths = make_study(folder / "images", args.images, size=args.size)
        with Orthanc(folder / "orthanc") as orthanc:
            orthanc.store(*paths)
        for way in args.ways:
            times: dict[str, list[tuple[float, float]]] = {"getscu": [], "medviewer": []}
            with Orthanc(folder / "orthanc", WAYS[way]) as orthanc:
                for _ in range(args.runs):
                    for who, command in commands(orthanc.port, study, out).items():
                        times[who].append(timed(command, WAYS[way], out, args.images))
            medians = {}
            for who, own in times.items():
                medians[who], cpu = map(statistics.median, zip(*own, strict=True))
                runs = ", ".join(f"{seconds:.1f}" for seconds, _ in own)
                print(f"{way}: {who} {medians[who]:.1f} s ({runs}), {cpu:.1f} s of CPU")
            print(f"{way}: {medians['medviewer'] / medians['getscu']:.2f} times getscu", flush=True)
    print(DISCLAIMER)


if __name__ == "__main__":
    main()
