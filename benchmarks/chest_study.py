"""The pneumonia study's table: texture, deep and fused features under seven classifiers.

python benchmarks/chest_study.py [--seeds 10] [--jobs N] [--train-cases N]

First under the study's protocol (100 + 100 films, split 8:2) once a seed, then trained on `train`
with the threshold from `val` and scored on `test`. Figures are per film. The first run computes
the deep features of every film; they are cached.
"""

import argparse
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from medviewer.base.progress import never_cancel, no_progress
from medviewer.batch.parallel import parallel_map
from medviewer.learning.builder.cohort import Cohort, make_cohort
from medviewer.learning.builder.design import make_design
from medviewer.learning.builder.measuring import measure
from medviewer.learning.builder.options import FUSION
from medviewer.learning.builder.pipelines import entry_title
from medviewer.learning.builder.recipe import make_plan, thinned
from medviewer.learning.builder.validation import validate
from medviewer.learning.manifest.cases import read_cases
from medviewer.learning.metrics import binary_metrics
from medviewer.learning.paper.wording import with_interval

MANIFEST = Path(__file__).resolve().parents[2] / "shared" / "data" / "chest" / "manifest.csv"
OPTIONS = replace(FUSION, nested="no")
POSITIVE = frozenset({"pneumonia"})
PER_CLASS = 100


def drawn(cohort: Cohort, seed: int) -> tuple[Cohort, int]:
    """One film each of 100 + 100 children, from the `train` split."""
    order = np.random.default_rng(seed).permutation(len(cohort.samples))
    films = {cohort.units[at]: at for at in order if cohort.samples[at].case.split == "train"}
    sides = ([at for at in films.values() if cohort.truth[at] == side] for side in (True, False))
    picked = [at for side in sides for at in side[:PER_CLASS]]
    samples = [cohort.samples[at] for at in picked]
    samples = [replace(sample, case=replace(sample.case, split="")) for sample in samples]
    return make_cohort(samples, cohort.names, cohort.values[picked], POSITIVE), seed


def tested(job: tuple[Cohort, int], jobs: int | None) -> dict[str, dict]:
    cohort, seed = job
    outcome = validate(cohort, make_design(cohort, OPTIONS, seed), OPTIONS, seed, jobs)
    estimates = outcome.trials["test"].estimates
    found = {entry_title(key): binary_metrics(*one.at("frame")) for key, one in estimates.items()}
    found[entry_title("image")]["choice"] = outcome.chosen["image"].title
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--manifest", type=Path, default=MANIFEST)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--train-cases", type=int, default=0, help="use only so many of train")
    args, started = parser.parse_args(), time.perf_counter()
    cases = thinned(read_cases(args.manifest), args.train_cases, 0)
    plan = make_plan(OPTIONS, cases, "chest")
    measured = measure(cases, plan, [], args.jobs, no_progress, never_cancel)
    cohort = make_cohort(measured.samples, measured.names, measured.values, POSITIVE)
    print(f"{len(cohort.samples)} films measured in {time.perf_counter() - started:.0f} s")

    draws = [drawn(cohort, seed) for seed in range(args.seeds)]
    runs = list(parallel_map(partial(tested, jobs=1), draws, jobs=args.jobs))
    print(f"\n100 + 100, mean ± SD of {len(runs)} seeds: accuracy | AUC | F1 | range of accuracy")
    for title in runs[0] if runs else ():
        values = np.array(
            [[run[title][name] for name in ("accuracy", "auc", "f1")] for run in runs]
        )
        cells = [f"{column.mean():.3f} ± {column.std(ddof=1):.3f}" for column in values.T]
        spread = f"{values[:, 0].min():.3f}–{values[:, 0].max():.3f}"
        print(" | ".join([title, *cells, spread]), flush=True)

    names = ("auc", "accuracy", "sensitivity", "specificity", "f1")
    print(f"\nThe test split (95% CI): {' | '.join(names)}")
    for title, found in tested((cohort, 0), args.jobs).items():
        cells = [with_interval(found[name], found[f"{name}_ci"]) for name in names]
        print(" | ".join([found.get("choice", title), *cells]), "(chosen)" * ("choice" in found))
    print(f"{time.perf_counter() - started:.0f} s wall")


if __name__ == "__main__":
    main()
