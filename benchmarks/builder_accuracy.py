"""The default recipe on the breast set, and the same procedure where there is nothing to find.

python benchmarks/builder_accuracy.py [--seeds N] [--null-runs N] [--quick]
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from medviewer.base.progress import never_cancel, no_progress
from medviewer.learning.builder.cohort import Cohort, make_cohort
from medviewer.learning.builder.design import make_design
from medviewer.learning.builder.measuring import measure
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.pipelines import entry_title
from medviewer.learning.builder.recipe import make_plan, settled
from medviewer.learning.builder.validation import validate
from medviewer.learning.manifest.cases import read_cases
from medviewer.learning.metrics import binary_metrics
from medviewer.learning.paper.wording import with_interval

MANIFEST = Path(__file__).resolve().parents[2] / "shared" / "data" / "breast" / "manifest.csv"
POSITIVE = frozenset({"malignant"})
FRAMES = 5


def nested(cohort: Cohort, options: Options, seed: int) -> dict[str, dict]:
    outcome = validate(cohort, make_design(cohort, options, seed), options, seed)
    estimates = outcome.trials["nested"].estimates
    return {entry_title(key): binary_metrics(*one.at("patient")) for key, one in estimates.items()}


def shuffled(cohort: Cohort, random: np.random.Generator) -> Cohort:
    return replace(cohort, truth=random.permutation(cohort.truth))


def repeated_noise(cohort: Cohort, random: np.random.Generator) -> Cohort:
    noise = random.normal(size=cohort.values.shape).astype(np.float32).repeat(FRAMES, axis=0)
    samples = [sample for sample in cohort.samples for _ in range(FRAMES)]
    return make_cohort(samples, cohort.names, noise, POSITIVE)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--null-runs", type=int, default=10)
    parser.add_argument("--quick", action="store_true", help="without the five PCA pipelines")
    args = parser.parse_args()
    cases = read_cases(MANIFEST)
    options = settled(Options(), cases, "")
    if args.quick:
        options = replace(options, selection=("lasso",))
    measured = measure(cases, make_plan(options, cases, ""), [], None, no_progress, never_cancel)
    cohort = make_cohort(measured.samples, measured.names, measured.values, POSITIVE)
    chosen = []
    for seed in range(args.seeds):
        print(f"Nested cross-validated AUC, seed {seed}")
        results = nested(cohort, options, seed)
        chosen.append(results[entry_title("image")]["auc"])
        for title, metrics in results.items():
            print(f"  {title:<56}{with_interval(metrics['auc'], metrics['auc_ci'])}", flush=True)
    if len(chosen) > 1:
        print(f"Over the seeds: mean {np.mean(chosen):.3f}, {min(chosen):.3f} to {max(chosen):.3f}")
    # The same pipelines and the choice among them, on fewer folds so that many runs are affordable.
    options = replace(options, folds=3)
    for name, make in (("Shuffled labels", shuffled), ("Noise repeated in frames", repeated_noise)):
        areas = [
            nested(make(cohort, np.random.default_rng(run)), options, run)[entry_title("image")]
            for run in range(args.null_runs)
        ]
        if values := [metrics["auc"] for metrics in areas]:
            spread = f"from {min(values):.3f} to {max(values):.3f}"
            print(f"{name}: mean AUC {np.mean(values):.3f} of {len(values)}, {spread}", flush=True)
    print(f"CPU time of this process: {time.process_time():.0f} s")


if __name__ == "__main__":
    main()
