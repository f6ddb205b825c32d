from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics

from medviewer.analyses.glcm_statistics import glcm_statistics
from medviewer.base.errors import MedviewerError
from medviewer.core.case import Case
from medviewer.learning.builder.tuning import fit_sigmoid
from medviewer.learning.evaluation.box_scores import outline_metrics
from medviewer.learning.metrics import binary_metrics, youden_threshold
from medviewer.learning.splits import assign_splits, grouped_folds
from medviewer.learning.statistics.calibration import net_benefit
from medviewer.learning.statistics.comparison import delong
from medviewer.learning.statistics.groups import table_one

RANDOM = np.random.default_rng(0)
TRUTH = RANDOM.random(120) < 0.4
SCORES = (0.3 * TRUTH + 0.7 * RANDOM.random(120)).round(1)


def test_figures_agree_with_scikit_learn_and_scipy():
    found, called = binary_metrics(TRUTH, SCORES, 0.5), SCORES >= 0.5
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(TRUTH, SCORES))
    assert found["f1"] == pytest.approx(metrics.f1_score(TRUTH, called))
    assert found["ppv"] == pytest.approx(metrics.precision_score(TRUTH, called))
    assert found["npv"] == pytest.approx(metrics.precision_score(~TRUTH, ~called))
    assert found["specificity"] == pytest.approx(metrics.recall_score(~TRUTH, ~called))
    wilson = stats.binomtest((called & TRUTH).sum(), TRUTH.sum()).proportion_ci(method="wilson")
    assert found["sensitivity_ci"] == pytest.approx(list(wilson))
    false, true, _ = metrics.roc_curve(TRUTH, SCORES)
    best = binary_metrics(TRUTH, SCORES, youden_threshold(TRUTH, SCORES))
    assert best["sensitivity"] + best["specificity"] - 1 == pytest.approx((true - false).max())


def test_repeating_a_patients_frames_does_not_narrow_an_interval():
    once = binary_metrics(TRUTH, SCORES, 0.5)
    often = binary_metrics(TRUTH.repeat(8), SCORES.repeat(8), 0.5, np.arange(120).repeat(8))
    for name in ("auc_ci", "sensitivity_ci", "accuracy_ci"):
        assert often[name] == pytest.approx(once[name])


def test_a_few_perfect_cases_do_not_prove_a_perfect_model():
    found = binary_metrics([0, 0, 0, 1, 1, 1], [0.1, 0.2, 0.3, 0.7, 0.8, 0.9], 0.5)
    assert found["auc_ci"] == pytest.approx([0.025 ** (1 / 3), 1])
    assert found["f1_ci"] == pytest.approx(found["auc_ci"])


@pytest.mark.parametrize("scores", [[0, 0, 0, 1, 1, 1], [1, 1, 1, 0, 0, 0], [0.5] * 6])
def test_no_interval_is_a_point(scores):
    truth, scores = np.arange(6) > 2, np.array(scores)
    found = binary_metrics(truth, scores, 0.5)
    intervals = [value for name, value in found.items() if name.endswith("_ci") and value]
    intervals.append(delong(truth, scores, scores)[1])
    perfect = [{"unit": str(n), "dice": 1.0, "dice_click": 0.0} for n in range(6)]
    intervals += [outline_metrics(perfect)[key] for key in ("dice_ci", "dice_click_ci")]
    assert min(high - low for low, high in intervals) > 0.2


def test_one_error_does_not_raise_the_lower_bound():
    truth, scores = np.arange(20) >= 10, np.linspace(0, 1, 20)
    perfect = binary_metrics(truth, scores, 0.5)["auc_ci"]
    scores[[9, 10]] = scores[[10, 9]]
    assert binary_metrics(truth, scores, 0.5)["auc_ci"][0] <= perfect[0]


def test_one_class_has_no_auc():
    found = binary_metrics([1, 1], [0.2, 0.9], 0.5)
    assert (found["auc"], found["specificity"], found["sensitivity"]) == (None, None, 0.5)


def test_delong_agrees_with_its_definition():
    other = 0.15 * TRUTH + np.random.default_rng(1).random(120)
    wins = [(1 + np.sign(s[TRUTH][:, None] - s[~TRUTH])) / 2 for s in (SCORES, other)]
    covariance = sum(
        np.cov([w.mean(axis) for w in wins]) / wins[0].shape[1 - axis] for axis in (0, 1)
    )
    gap = wins[0].mean() - wins[1].mean()
    z = gap / np.sqrt(np.array([1, -1]) @ covariance @ [1, -1])
    difference, _, p = delong(TRUTH, SCORES, other)
    assert (difference, p) == pytest.approx((gap, 2 * stats.norm.sf(abs(z))))
    assert delong(TRUTH, SCORES, SCORES)[2] == 1


def test_table_one_chooses_its_tests():
    first = np.arange(40) < 20
    variables = {
        "age": np.r_[np.arange(20.0), np.arange(8.0, 27), np.nan],
        "sex": np.array(["f"] * 14 + ["m"] * 6 + ["f"] * 7 + ["m"] * 13),
        "ulcer": np.array(["yes"] * 5 + ["no"] * 35),
    }
    rows = {row[0]: row[1:] for row in table_one(variables, {"a": first, "b": ~first})[1]}
    assert rows["age, median (IQR)"] == ["9.5 (4.75–14.25)", "17 (12.5–21.5)", "rank-sum", "<0.001"]
    assert rows["age: missing"][:2] == ["0", "1"]
    assert rows["sex, n (%)"][2:] == ["χ²", "0.027"]
    assert rows["sex: f"][:2] == ["14 (70.0%)", "7 (35.0%)"]
    assert rows["ulcer, n (%)"][2:] == ["Fisher", "0.047"]


def test_net_benefit():
    truth, called = np.array([1, 1, 0, 0], bool), np.array([[1, 1, 1, 0]], bool)
    assert net_benefit(truth, called, np.array([0.2])) == pytest.approx(0.5 - 0.25 * 0.25)


def test_calibration_recovers_the_true_curve_and_never_falls():
    scores = RANDOM.normal(size=5000)
    truth = RANDOM.random(5000) < 1 / (1 + np.exp(1 - 2 * scores))
    sigmoid = fit_sigmoid(truth, scores)
    assert (sigmoid.slope, sigmoid.intercept) == pytest.approx((2, -1), abs=0.15)
    assert fit_sigmoid(~truth, scores).slope > 0


def test_glcm_statistics_follow_their_definitions():
    grey = RANDOM.integers(256, size=(9, 9), dtype=np.uint8)
    i, j = np.indices((256, 256))
    expected = []
    for down, right in ((0, 2), (1, 1), (2, 0), (1, -1)):
        p = np.zeros((256, 256))
        for row, column in np.ndindex(9 - down, 9):
            if 0 <= column + right < 9:
                p[grey[row, column], grey[row + down, column + right]] += 1
        p = (p + p.T) / (2 * p.sum())
        mean = (p * i).sum()
        correlation = (p * (i - mean) * (j - mean)).sum() / (p * (i - mean) ** 2).sum()
        moments = [(p * (i - j) ** 2).sum(), (p * abs(i - j)).sum(), (p**2).sum()]
        expected.append([*moments, moments[2] ** 0.5, correlation, (p / (1 + (i - j) ** 2)).sum()])
    assert glcm_statistics(grey, np.ones((9, 9), bool)) == pytest.approx(np.mean(expected, axis=0))


def cases_of(rows):
    return [Case(Path("x"), label, f"u{unit}", split=split) for unit, label, split in rows]


@given(
    st.lists(st.tuples(st.integers(0, 15), st.sampled_from("ab")), min_size=1), st.integers(0, 9)
)
def test_no_unit_lies_on_two_sides(rows, seed):
    cases = assign_splits(cases_of((*row, "") for row in rows), seed)
    folds = grouped_folds([c.unit for c in cases], [c.label == "a" for c in cases], 3, seed)
    sides = {(case.unit, case.split, fold) for case, fold in zip(cases, folds, strict=True)}
    assert len(sides) == len({case.unit for case in cases})


def test_splits_are_stratified_and_given_ones_kept():
    cases = cases_of((unit, "ab"[unit % 5 == 0], "") for unit in range(100))
    tested = [
        c.label for c in assign_splits(cases, 0, {"train": 7, "test": 3}) if c.split == "test"
    ]
    assert (tested.count("a"), tested.count("b")) == (24, 6)
    given = assign_splits(cases_of([(0, "a", "test"), (0, "a", "")]) + cases[1:])
    assert [case.unit for case in given if case.split == "test"] == ["u0", "u0"]
    with pytest.raises(MedviewerError, match="u0 is in both train and test"):
        assign_splits(cases_of([(0, "a", "train"), (0, "a", "test")]))


def test_a_few_large_groups_can_show_that_a_model_beats_chance():
    truth = np.arange(400) % 2 == 0
    scores = 1 / (1 + np.exp(-np.random.default_rng(0).normal(2.0 * truth - 1)))
    low, high = binary_metrics(truth, scores, 0.5, np.arange(400) // 100)["auc_ci"]
    assert 0.85 < low < high < 1
