from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

from medviewer.base.errors import CancelledError
from medviewer.learning.builder import classifiers
from medviewer.learning.builder.classifiers import CLASSIFIERS
from medviewer.learning.builder.design import make_design
from medviewer.learning.builder.intake import thinned
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.pipelines import Fit, Pipeline, Rows
from medviewer.learning.builder.selection import SELECTIONS
from medviewer.learning.builder.validation import validate
from medviewer.learning.metrics import auc
from medviewer.models.predictor import Predictor, Sigmoid
from tests.learning.studies import noise_cohort

QUICK = Options(selection=("lasso", "pca"), folds=3)


def run(cohort, options=QUICK, jobs=1, **keywords):
    return validate(cohort, make_design(cohort, options, 0), options, 0, jobs, **keywords)


def held_out(outcome, protocol):
    return outcome.trials[protocol].estimates["image"].at("patient")


def test_noise_repeated_across_frames_scores_as_chance():
    cohorts = (noise_cohort(seed, patients=150, frames=4, features=100) for seed in range(6))
    options = replace(QUICK, selection=("lasso",))
    areas = [auc(*held_out(run(cohort, options), "nested")[:2]) for cohort in cohorts]
    assert 0.45 <= np.mean(areas) <= 0.55


def test_a_signal_is_found_and_the_seed_alone_decides_the_numbers():
    cohort = noise_cohort(0, frames=2, signal=1.5)
    options = replace(QUICK, selection=("lasso", "pca-lasso"))
    one, two = (held_out(run(cohort, options, jobs), "nested") for jobs in (1, 2))
    assert auc(*one[:2]) > 0.85
    assert len(one[0]) == 60
    assert np.array_equal(one[1], two[1])


@pytest.mark.parametrize("protocol", ["nested", "test"])
def test_held_out_patients_shape_nothing_that_scores_them(protocol):
    """Their labels are inverted and one of them is altered; the others' results must not move."""
    cohort = noise_cohort(1, signal=0.7)
    design = make_design(cohort, QUICK, 0)
    hidden = design.test if protocol == "test" else design.nested_folds == 1
    altered, *others = np.flatnonzero(hidden)
    values = cohort.values.copy()
    values[altered] += 100
    changed = replace(cohort, truth=cohort.truth ^ hidden, values=values)
    before, after = (
        validate(one, design, QUICK, 0, 1).trials[protocol].estimates["image"]
        for one in (cohort, changed)
    )
    assert before.probability["patient"][altered] != after.probability["patient"][altered]
    assert np.array_equal(
        before.probability["patient"][others], after.probability["patient"][others]
    )
    assert np.array_equal(before.threshold["patient"][others], after.threshold["patient"][others])


def test_a_given_split_is_never_trained_on():
    cohort = noise_cohort(0, patients=120, signal=1, splits=("train", "", "val", "test"))
    outcome = run(cohort)
    assert set(outcome.trials) == {"val", "test"}
    assert np.array_equal(outcome.trained_on, np.arange(120) % 4 < 2)
    final = outcome.predictor("image")
    stored = final.calibration["patient"](final.scores(cohort.values[3::4]))
    assert stored == pytest.approx(held_out(outcome, "test")[1], abs=1e-5)


def test_a_quick_run_thins_only_the_train_split():
    cases = [sample.case for sample in noise_cohort(0, splits=("train", "test")).samples]
    splits = [case.split for case in thinned(cases, 12, 0)]
    assert (splits.count("train"), splits.count("test")) == (12, 30)
    assert thinned(cases, 0, 0) == cases


def test_a_lesion_averages_its_frames_and_a_patient_takes_the_worst():
    cohort = replace(noise_cohort(0, patients=2, frames=3), lesion=np.array([0, 0, 1, 2, 2, 2]))
    scores = np.array([1.0, 3, 5, 0, 0, 3])
    assert cohort.combine("lesion", scores).tolist() == [2, 5, 1]
    assert cohort.combine("patient", scores).tolist() == [5, 1]


def test_validation_can_be_cancelled():
    with pytest.raises(CancelledError):
        run(noise_cohort(0), cancel=lambda: True)


def fitted_and_unseen(selection, classifier):
    cohort = noise_cohort(2, patients=160, features=20, signal=2)
    cohort.values[::7, 1], cohort.values[:, 5] = np.nan, 1
    train = np.arange(160) < 100
    fit = Fit(cohort, Rows.of(cohort), train, Options(keep=4), 0)
    pipeline, settings = (
        Pipeline(("radiomics",), selection, classifier),
        CLASSIFIERS[classifier].settings,
    )
    scores = fit.scores(pipeline, settings[:1], cohort.values[~train])[0]
    return fit.steps(pipeline)[0][1].shape[1], auc(cohort.truth[~train], scores)


@pytest.mark.parametrize("selection", SELECTIONS)
def test_each_selection_keeps_the_signal(selection):
    width, area = fitted_and_unseen(selection, "svm")
    assert area > 0.9
    assert width <= 4 if SELECTIONS[selection].rank else width == 19


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_each_classifier_learns(classifier):
    assert fitted_and_unseen("lasso", classifier)[1] > 0.85


def test_a_linear_models_effects_are_those_of_leaving_each_value_out():
    cohort = noise_cohort(0, features=8, signal=1)
    names = ["original_shape2D_Elongation", "a", "rim_b", "rim_c", *(f"deep_{n}" for n in "wxyz")]
    cohort = replace(cohort, names=names)
    fit = Fit(cohort, Rows.of(cohort), np.ones(60, bool), Options(components=3), 0)
    pipeline = Pipeline(("radiomics", "rim", "deep"), "lasso", "logistic", apart=True)
    reducers = tuple(reducer for reducer, _ in fit.steps(pipeline))
    predictor = Predictor(reducers, fit.scorer(pipeline, {"C": 1}), {"frame": Sigmoid(2, 0, 0.5)})
    case = cohort.values[0]
    without = predictor.scores(np.where(np.eye(8, dtype=bool), np.nan, case))
    assert sorted(predictor.columns) == list(range(8))
    expected = 2 * (predictor.scores(case[None]) - without)[predictor.columns]
    assert predictor.effects(case) == pytest.approx(expected, abs=1e-5)


def test_stored_arrays_score_as_their_libraries_do():
    import xgboost

    cohort = noise_cohort(3, patients=200, features=5, signal=1)
    inputs, truth = cohort.values.round(1), cohort.truth

    def ours(name, **setting):
        return CLASSIFIERS[name].fit(inputs, truth, setting, 0)(inputs)

    svm = SVC(C=2, gamma=0.5 / inputs.var(axis=0).sum(), class_weight="balanced").fit(inputs, truth)
    assert ours("svm", C=2, gamma=0.5) == pytest.approx(svm.decision_function(inputs), abs=1e-4)
    booster = classifiers.fit_xgboost(inputs, truth, 3, 0)
    margins = booster.predict(xgboost.DMatrix(inputs), output_margin=True)
    assert ours("xgboost", depth=3) == pytest.approx(margins, abs=1e-4)
    margins = classifiers.fit_lightgbm(inputs, truth, 8, 0).predict(inputs, raw_score=True)
    assert ours("lightgbm", leaves=8) == pytest.approx(margins, abs=1e-4)
    forest = RandomForestClassifier(50, min_samples_leaf=2, random_state=0).fit(inputs, truth)
    assert np.corrcoef(ours("forest"), forest.predict_proba(inputs)[:, 1])[0, 1] > 0.97
