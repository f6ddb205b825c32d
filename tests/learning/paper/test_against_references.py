"""Each statistic against another implementation, or a published example."""

import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from statsmodels.datasets import spector
from statsmodels.stats.contingency_tables import mcnemar as their_mcnemar
from statsmodels.stats.meta_analysis import combine_effects
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from medviewer.learning.metrics import class_metrics, macro_auc
from medviewer.learning.statistics import comparison, sample_size
from medviewer.learning.statistics.calibration import calibration, calibration_groups
from medviewer.learning.statistics.groups import table_one
from medviewer.learning.statistics.regression import Variable, fit_logistic, odds_ratios

RANDOM = np.random.default_rng(0)
SCORES = RANDOM.normal(size=300)
TRUTH = RANDOM.random(300) < expit(1.2 * SCORES - 0.5)


def two_by_two(*counts):
    """Exposed ill, exposed well, unexposed ill, unexposed well."""
    exposed = np.repeat(["yes", "yes", "no", "no"], counts)
    return Variable("x", exposed), np.repeat([True, False, True, False], counts)


def test_a_regression_gives_greenes_published_coefficients():
    """Spector and Mazzeo's grades, as in Greene's Econometric Analysis."""
    data = spector.load()
    fitted = fit_logistic(data.exog.to_numpy(), data.endog.to_numpy() == 1)
    values, _, highs = np.array(fitted.coefficients).T
    assert values == pytest.approx([-13.021, 2.826, 0.095, 2.379], abs=1e-3)
    assert (highs - values) / 1.96 == pytest.approx([4.931, 1.263, 0.142, 1.065], abs=1e-3)
    assert not fitted.penalised


def test_an_odds_ratio_is_the_cross_product_with_woolfs_interval():
    variable, truth = two_by_two(20, 10, 15, 35)
    (found,) = odds_ratios([variable], truth)
    ratio, error = 20 * 35 / (10 * 15), np.sqrt(1 / 20 + 1 / 10 + 1 / 15 + 1 / 35)
    assert found.level == "yes"
    assert found.ratio == pytest.approx(ratio * np.exp(np.array([0, -1.96, 1.96]) * error), 1e-4)
    assert found.p == pytest.approx(2 * stats.norm.sf(np.log(ratio) / error), 1e-4)


def test_separation_gives_firths_estimate_with_its_profile_interval():
    variable, truth = two_by_two(8, 0, 5, 12)
    (found,) = odds_ratios([variable], truth)
    assert found.penalised
    assert found.ratio.value == pytest.approx(8.5 * 12.5 / (0.5 * 5.5), 1e-3)

    def profile(slope):
        """In a two-by-two table, Jeffreys' prior adds a half to each cell."""

        def loss(base):
            shares = expit(np.array([base + slope, -base - slope, base, -base]))
            return -np.log(shares) @ [8.5, 0.5, 5.5, 12.5]

        return optimize.minimize_scalar(loss).fun

    best, *ends, null = map(profile, np.log([*found.ratio, 1]))
    assert 2 * (np.array(ends) - best) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=0.01)
    assert found.p == pytest.approx(stats.chi2.sf(2 * (null - best), 1), 1e-3)


def test_a_strong_predictor_that_overlaps_is_not_taken_for_separation():
    values = np.r_[np.linspace(-30, 1, 40), np.linspace(-1, 30, 40)]
    assert not fit_logistic(values[:, None], np.arange(80) >= 40).penalised
    assert fit_logistic(values[:, None], values > 0).penalised


def test_a_blank_leaves_its_patient_out_and_a_copied_column_gets_no_ratio():
    age = np.where(np.arange(300) < 40, np.nan, RANDOM.normal(60, 9, 300))
    variables = [Variable("score", SCORES), Variable("age", age), Variable("months", 12 * age)]
    score, years, months = odds_ratios(variables, TRUTH)
    theirs = LogisticRegression(C=1e12, solver="newton-cholesky", tol=1e-10)
    theirs.fit(np.c_[SCORES, age][40:], TRUTH[40:])
    assert [score.ratio.value, years.ratio.value] == pytest.approx(np.exp(theirs.coef_[0]), 1e-5)
    assert score.patients == 260
    assert np.isnan(months.ratio).all()


def test_calibration_agrees_with_scikit_learn():
    predicted = expit(2 * SCORES)
    found = calibration(TRUTH, predicted)
    theirs = LogisticRegression(C=1e12, tol=1e-10).fit(logit(predicted)[:, None], TRUTH)
    shift = optimize.brentq(lambda by: expit(2 * SCORES + by).sum() - TRUTH.sum(), -5, 5)
    assert found.slope.value == pytest.approx(theirs.coef_[0, 0], 1e-4)
    assert found.intercept.value == pytest.approx(shift, 1e-5)
    assert found.brier.value == pytest.approx(metrics.brier_score_loss(TRUTH, predicted))
    mean, observed = calibration_groups(TRUTH, predicted)[-1]
    top = np.argsort(predicted)[-30:]
    wilson = proportion_confint(TRUTH[top].sum(), 30, method="wilson")
    assert (mean, *observed) == pytest.approx((predicted[top].mean(), TRUTH[top].mean(), *wilson))


def test_holm_steps_down_and_skips_tests_that_were_not_made():
    adjusted = comparison.holm([0.01, np.nan, 0.04, 0.03, 0.005])
    assert adjusted == pytest.approx([0.03, np.nan, 0.06, 0.06, 0.02], nan_ok=True)
    many = np.random.default_rng(1).random(20) ** 4
    assert comparison.holm(many) == pytest.approx(multipletests(many, method="holm")[1])


def test_mcnemar_agrees_with_statsmodels():
    counts = [30, 4, 13, 7]
    first, second = (np.repeat(np.array(x, bool), counts) for x in ([1, 1, 0, 0], [1, 0, 1, 0]))
    theirs = their_mcnemar(np.reshape(counts, (2, 2))).pvalue
    assert comparison.mcnemar(first, second) == pytest.approx(theirs)


def test_fleiss_kappa_gives_the_worked_example():
    """Wikipedia's: fourteen raters, ten subjects and five categories."""
    table = [
        *([0, 0, 0, 0, 14], [0, 2, 6, 4, 2], [0, 0, 3, 5, 6], [0, 3, 9, 2, 0], [2, 2, 8, 1, 1]),
        *([7, 7, 0, 0, 0], [3, 2, 6, 3, 0], [2, 5, 3, 2, 2], [6, 5, 2, 1, 0], [0, 2, 2, 3, 7]),
    ]
    ratings = np.array([np.repeat(range(5), row) for row in table])
    assert comparison.fleiss_kappa(ratings).value == pytest.approx(0.210, abs=5e-4)
    assert comparison.fleiss_kappa(np.ones((5, 3))) is None


def test_delong_counts_a_unit_once():
    other = SCORES + RANDOM.normal(size=300)
    once = comparison.delong(TRUTH, SCORES, other)
    thrice = comparison.delong(*(x.repeat(3) for x in (TRUTH, SCORES, other, np.arange(300))))
    assert thrice[1] == pytest.approx(once[1])


def test_copies_of_a_patient_do_not_narrow_a_regressions_intervals():
    once = calibration(TRUTH, expit(SCORES))
    often = calibration(*(x.repeat(4) for x in (TRUTH, expit(SCORES), np.arange(300))))
    for name in ("slope", "intercept", "brier"):
        assert np.ptp(getattr(often, name)) == pytest.approx(np.ptp(getattr(once, name)), rel=0.15)


def test_heterogeneity_is_a_meta_analysis_of_the_groups():
    groups = [(TRUTH[at::3], SCORES[at::3] + at * RANDOM.normal(size=100)) for at in range(3)]
    effects, variances = [], []
    for truth, scores in groups:
        wins = scores[truth][:, None] > scores[~truth]
        variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
        effects.append(logit(wins.mean()))
        variances.append(variance / (wins.mean() * (1 - wins.mean())) ** 2)
    theirs = combine_effects(np.array(effects), np.array(variances)).test_homogeneity()
    assert comparison.heterogeneity([(*one, None) for one in groups]) == pytest.approx(
        theirs.pvalue
    )


def test_figures_for_three_classes_agree_with_scikit_learn():
    truth = np.arange(90) % 3
    probability = RANDOM.dirichlet([1, 1, 1], 90) * 0.7 + 0.3 * np.eye(3)[truth]
    found, called = class_metrics(truth, probability, "abc"), probability.argmax(axis=1)
    theirs = metrics.roc_auc_score(truth, probability, multi_class="ovr")
    assert (found["auc"], macro_auc(truth, probability)) == pytest.approx((theirs, theirs))
    assert found["sensitivity"] == pytest.approx(metrics.balanced_accuracy_score(truth, called))
    assert found["confusion_matrix"] == metrics.confusion_matrix(truth, called).tolist()
    precisions = [one["ppv"] for one in found["per_class"].values()]
    assert precisions == pytest.approx(metrics.precision_score(truth, called, average=None))


def test_three_groups_are_compared_as_pingouin_does():
    group = np.arange(300) % 3
    values = SCORES + 0.15 * group
    theirs = pingouin.kruskal(pd.DataFrame({"v": values, "g": group}), "v", "g").iloc[0, -1]
    _, rows = table_one({"v": values}, {str(at): group == at for at in range(3)})
    assert rows[0][-2:] == ["Kruskal–Wallis", f"{theirs:.3f}"]


def test_sample_sizes_are_those_of_pmsampsizes_examples():
    assert sample_size.patients_needed(24, 0.174, 0.288) == 662
    assert sample_size.patients_needed(1, 0.174, 0.288) == 221
    assert sample_size.parameters_supported(662, 0.174, 0.288) == 24
    assert sample_size.parameters_supported(661, 0.174, 0.288) == 23
    # It gets this by simulation.
    assert sample_size.cox_snell(0.89, 0.174) == pytest.approx(0.2902, abs=0.002)
