"""Logistic regression and odds ratios, also where a variable separates the classes."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import optimize, stats
from scipy.special import expit

from medviewer.core.types import Array
from medviewer.learning.statistics.comparison import Z
from medviewer.study.reliability import Estimate

_SUSPECT_LOG_ODDS = 8.0
"""A fit that separation drives to infinity has passed this for some case when it stops."""
_MOST_STEPS = 200


@dataclass(frozen=True)
class Logistic:
    coefficients: list[Estimate]
    """The intercept, then one for each input. NaN for one that the others already determine."""
    p: list[float]
    penalised: bool
    """Whether the classes were separated, so that Firth's method gave these."""


@dataclass(frozen=True, eq=False)
class Variable:
    name: str
    values: Array
    """Numbers with NaN where missing, or text that is empty where missing."""

    @property
    def numeric(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def present(self) -> Array:
        return np.isfinite(self.values) if self.numeric else self.values != ""

    @property
    def levels(self) -> list[str]:
        """The commonest first, as the reference."""
        levels, counts = np.unique(self.values[self.present], return_counts=True)
        return [] if self.numeric else levels[np.argsort(-counts, kind="stable")].tolist()


@dataclass(frozen=True)
class OddsRatio:
    variable: str
    level: str
    """Empty for a number, whose ratio is for one unit."""
    ratio: Estimate
    p: float
    patients: int
    penalised: bool


def odds_ratios(
    variables: Sequence[Variable], truth: Array, units: Array | None = None
) -> list[OddsRatio]:
    """Of one model with all these variables, on the patients who have them all."""
    whole = np.logical_and.reduce([one.present for one in variables])
    terms, fitted = fit_variables(variables, truth, units)
    found = []
    for (one, level), slope, p in zip(terms, fitted.coefficients[1:], fitted.p[1:], strict=True):
        if level and one.levels[0] not in one.values[whole]:
            slope, p = Estimate(np.nan, np.nan, np.nan), np.nan
        with np.errstate(over="ignore"):
            ratio = Estimate(*np.exp(slope).tolist())
        found.append(OddsRatio(one.name, level, ratio, p, int(whole.sum()), fitted.penalised))
    return found


def fit_variables(
    variables: Sequence[Variable], truth: Array, units: Array | None = None
) -> tuple[list[tuple[Variable, str]], Logistic]:
    """The terms, each a number or a category against its reference, and their fit."""
    whole = np.logical_and.reduce([one.present for one in variables])
    terms = [
        (one, level) for one in variables for level in ([""] if one.numeric else one.levels[1:])
    ]
    inputs = np.array([one.values == level if level else one.values for one, level in terms], float)
    inputs = inputs.reshape(len(terms), len(truth)).T[whole]
    return terms, fit_logistic(inputs, truth[whole], None if units is None else units[whole])


def fit_logistic(
    inputs: Array, truth: Array, units: Array | None = None, offset: Array | None = None
) -> Logistic:
    """Maximum likelihood with Wald intervals or, under separation, Firth's with profile ones.

    Where rows share units, a Wald interval takes the cluster-robust error if that is larger.
    """
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    found = np.full((inputs.shape[1] + 1, 4), np.nan)
    separated = False
    if truth.any() and not truth.all() and len(truth) > len(found):
        scale = np.r_[1, np.where(inputs.std(axis=0) > 0, inputs.std(axis=0), 1)]
        design = np.c_[np.ones(len(truth)), inputs] / scale
        kept = _independent(design)
        design = design[:, kept]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They are about separation, which is tested for.
            model = GLM(truth.astype(float), design, Binomial(), offset=offset)
            fit = model.fit()
            values, errors = fit.params, fit.bse
            if units is not None and 1 < len(np.unique(units)) < len(truth):
                groups = {"groups": np.unique(units, return_inverse=True)[1]}
                errors = np.fmax(errors, model.fit(cov_type="cluster", cov_kwds=groups).bse)
            p = 2 * stats.norm.sf(np.abs(values / errors))
            rows = np.c_[values, values - Z * errors, values + Z * errors, p]
        suspect = not fit.converged or np.abs(design @ fit.params).max() > _SUSPECT_LOG_ODDS
        separated = bool(suspect and _separated(design, truth))
        found[kept] = _firth(design, truth) if separated else rows
        found[:, :3] /= scale[:, None]
    return Logistic([Estimate(*row[:3]) for row in found.tolist()], found[:, 3].tolist(), separated)


def _independent(design: Array) -> list[int]:
    kept: list[int] = []
    for column in range(design.shape[1]):
        if np.linalg.matrix_rank(design[:, [*kept, column]], rtol=1e-6) > len(kept):
            kept.append(column)
    return kept


def _separated(design: Array, truth: Array) -> bool:
    """Konis' test: some direction puts no case on the wrong side and some on the right one."""
    signed = design * np.where(truth, 1, -1)[:, None]
    best = optimize.linprog(-signed.sum(axis=0), -signed, np.zeros(len(truth)), bounds=(-1, 1))
    return bool(best.success and -best.fun > 1e-6)


def _firth(design: Array, truth: Array) -> Array:
    """Each coefficient with its profile interval, and the p of the penalised likelihood ratio."""
    best, peak = _penalised_fit(design, truth, np.zeros(design.shape[1]))

    def excess(value: float, column: int) -> float:
        start = np.where(np.arange(len(best)) == column, value, best)
        return 2 * (peak - _penalised_fit(design, truth, start, column)[1]) - Z**2

    def bound(column: int, side: int) -> float:
        near = best[column]
        for reach in 2.0 ** np.arange(-1, 12):
            far = best[column] + side * reach
            if excess(far, column) > 0:
                return optimize.brentq(excess, near, far, args=(column,), xtol=1e-4)
            near = far
        return side * np.inf

    return np.array(
        [
            [value, bound(at, -1), bound(at, 1), stats.chi2.sf(excess(0, at) + Z**2, 1)]
            for at, value in enumerate(best)
        ]
    )


def _penalised_fit(
    design: Array, truth: Array, start: Array, fixed: int = -1
) -> tuple[Array, float]:
    """Fisher scoring on the likelihood times Jeffreys' prior, with one coefficient held or none."""

    def state(weights: Array) -> tuple[float, Array, Array]:
        log_odds = design @ weights
        fitted = expit(log_odds)
        spread = fitted * expit(-log_odds)
        information = (design.T * spread) @ design
        leverage = spread * ((design @ np.linalg.pinv(information)) * design).sum(axis=1)
        likelihood = (truth * log_odds - np.logaddexp(0, log_odds)).sum()
        score = design.T @ (truth - fitted + leverage * (0.5 - fitted))
        return likelihood + np.linalg.slogdet(information)[1] / 2, score, information

    weights, free = start, np.arange(len(start)) != fixed
    height, score, information = state(weights)
    for _ in range(_MOST_STEPS):
        step = np.zeros(len(start))
        step[free] = np.linalg.pinv(information[np.ix_(free, free)]) @ score[free]
        step /= max(1, np.abs(step).max() / 5)
        while not (reached := state(weights + step))[0] >= height and np.abs(step).max() > 1e-8:
            step /= 2
        gain, weights = reached[0] - height, weights + step
        height, score, information = reached
        if not gain > 1e-9:
            break
    return weights, float(height)
