"""What a paper costs, and how often its intervals cover the truth.

    python benchmarks/paper.py --patients 435 4350 --studies 1000

The runs are made up, with clinical columns, subgroups and an external set of half their size.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))

from medviewer.learning.paper.writing import write_paper
from tests.learning.paper.runs import made_up_run
from tests.learning.paper.simulation import coverage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--patients", type=int, nargs="*", default=[435, 4350])
    parser.add_argument("--studies", type=int, default=1000)
    args = parser.parse_args()
    for count in args.patients:
        run, process = made_up_run(count, figures=True), psutil.Process()
        before, start = process.memory_info().rss, time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            write_paper(run, Path(folder))
        grown = (process.memory_info().rss - before) / 1e6
        print(f"{count} patients: {time.process_time() - start:.1f} s of CPU, {grown:.0f} MB more")
    for name, rate in coverage(args.studies).items():
        print(f"{name}: {rate:.1%}")


if __name__ == "__main__":
    main()
