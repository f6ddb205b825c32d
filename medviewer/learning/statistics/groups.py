"""Describing and comparing groups of patients, as a paper's first table does."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from medviewer.base.text import tr
from medviewer.core.types import Array

FEWEST_EXPECTED = 5


def table_one(
    variables: Mapping[str, Array], groups: Mapping[str, Array]
) -> tuple[list[str], list[list[str]]]:
    """Compare groups, given as masks. Numbers are NaN where missing, and text is empty."""
    header = [tr("Variable"), *(f"{name} (n = {mask.sum()})" for name, mask in groups.items())]
    rows = []
    for name, values in variables.items():
        numeric = values.dtype.kind == "f"
        present = np.isfinite(values) if numeric else values != ""
        samples = [values[mask & present] for mask in groups.values()]
        rows += _numbers(name, samples) if numeric else _categories(name, samples)
        if not present.all():
            missing = [str((mask & ~present).sum()) for mask in groups.values()]
            rows.append([tr("{name}: missing").format(name=name), *missing, "", ""])
    return [*header, tr("Test used"), "p"], rows


def format_p(p: float) -> str:
    return "" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"


def median_text(sample: Array) -> str:
    if not len(sample):
        return ""
    median, low, high = np.percentile(sample, [50, 25, 75])
    text = tr("{:.4g} ({:.4g} to {:.4g})") if low < 0 else "{:.4g} ({:.4g}–{:.4g})"
    return text.format(median, low, high)


def _numbers(name: str, samples: Sequence[Array]) -> list[list[str]]:
    cells = map(median_text, samples)
    test, p, known = "", np.nan, [sample for sample in samples if len(sample)]
    if len(known) == 2:
        test, p = tr("rank-sum"), stats.mannwhitneyu(*known).pvalue
    elif len(known) > 2 and np.ptp(np.concatenate(known)):
        test, p = tr("Kruskal–Wallis"), stats.kruskal(*known).pvalue
    return [[tr("{name}, median (IQR)").format(name=name), *cells, test, format_p(p)]]


def _categories(name: str, samples: Sequence[Array]) -> list[list[str]]:
    levels = np.unique(np.concatenate(samples))
    counts = np.array([[np.sum(sample == level) for sample in samples] for level in levels])
    known = counts[:, counts.any(axis=0)] if len(levels) else counts
    test, p = _independence(known) if min(known.shape) > 1 else ("", np.nan)
    rows = [[tr("{name}, n (%)").format(name=name), *[""] * len(samples), test, format_p(p)]]
    for level, row in zip(levels, counts, strict=True):
        totals = zip(row, counts.sum(axis=0), strict=True)
        cells = (f"{n} ({n / total:.1%})" if total else "" for n, total in totals)
        rows.append([f"{name}: {level}", *cells, "", ""])
    return rows


def _independence(counts: Array) -> tuple[str, float]:
    """Pearson's χ², or Fisher's exact test where an expected count is small."""
    pearson = stats.chi2_contingency(counts, correction=False)
    if pearson.expected_freq.min() >= FEWEST_EXPECTED:
        return "χ²", float(pearson.pvalue)
    if counts.shape == (2, 2):
        return tr("Fisher"), float(stats.fisher_exact(counts).pvalue)
    method = stats.MonteCarloMethod(n_resamples=9999, rng=np.random.default_rng(0))
    return tr("Fisher (Monte Carlo)"), float(stats.fisher_exact(counts, method=method).pvalue)
