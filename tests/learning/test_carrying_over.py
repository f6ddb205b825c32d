"""What the default does against a change of scanner, and what a run says if that fails."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit

from medviewer.learning.builder.carrying_over import carry_over_note
from medviewer.learning.builder.options import Options
from medviewer.learning.builder.pipelines import Fit, Pipeline, Rows
from medviewer.learning.builder.record import Scores
from medviewer.learning.builder.tuning import tune
from medviewer.learning.builder.validation import choose
from medviewer.learning.metrics import binary_metrics
from medviewer.learning.paper.content import Aside, blocks_of
from medviewer.learning.paper.outline import outline
from tests.learning.paper.runs import made_up_run
from tests.learning.studies import noise_cohort

AVERAGE = Pipeline(("radiomics", "rim"), "lasso", "logistic", apart=True)
SPHERICITY = "original_shape2D_Sphericity"


def elsewhere(run, log_odds, feature):
    """The development patients again, with their scores and one feature moved."""
    own, threshold = run.internal.patients, run.internal.scores["image"].threshold
    moved = expit(logit(run.internal.scores["image"].probability[:, 0]) + log_odds)
    return replace(
        run.set("external-hospital = B"),
        patients=replace(own, features={SPHERICITY: own.features[SPHERICITY] + feature}),
        scores={"image": Scores(np.c_[moved, 1 - moved], threshold)},
        levels={"patient": binary_metrics(own.positive, moved, threshold)},
    )


def test_a_threshold_that_fails_at_the_same_auc_is_named_with_its_cause():
    run = made_up_run(clinical=False)
    assert carry_over_note(run, elsewhere(run, 0, 0)) == []
    assert carry_over_note(run, elsewhere(run, -0.2, 2)) == []
    (note,) = carry_over_note(run, elsewhere(run, 9, 0))
    assert "Specificity fell" in note
    assert SPHERICITY not in note

    other = elsewhere(run, -9, 2)
    assert other.levels["patient"]["auc"] == run.internal.levels["patient"]["auc"]
    (note,) = carry_over_note(run, other)
    own = run.internal.levels["patient"]["sensitivity"]
    assert note.startswith("The threshold does not carry over")
    assert f"Sensitivity fell from {own:.0%} in the internal test to 0%." in note
    assert SPHERICITY in note
    run = replace(run, sets=(*run.sets[:-1], replace(other, notes=(note,))))
    assert Aside("warning", f"{other.title}: {note}") in blocks_of(outline(run)[:1])


@pytest.mark.parametrize(("lead", "stays"), [(0.02, True), (1.5, False)])
def test_the_average_with_the_rim_stays_unless_it_is_clearly_beaten(lead, stays):
    cohort, rival = noise_cohort(0, patients=100), Pipeline(("radiomics",), "lasso", "svm")
    scores = cohort.values[None, :, 0] + cohort.truth
    # The same scores, dealt anew within each class: as good, but wrong about other patients.
    others = scores.copy()
    for side in (cohort.truth, ~cohort.truth):
        others[:, side] = scores[:, side][:, ::-1]
    ours, theirs = tune(cohort, scores), tune(cohort, others + lead * cohort.truth)
    assert theirs.auc > ours.auc
    assert choose({rival: theirs, AVERAGE: ours}) == {"image": AVERAGE if stays else rival}


@pytest.mark.parametrize(("size_mm", "expected"), [(12.0, [0, 1, 3]), (None, [0, 3])])
def test_the_rim_is_joined_by_the_shape_but_never_by_sizes_in_pixels(size_mm, expected):
    cohort = noise_cohort(0, features=4, signal=1)
    names = [SPHERICITY, "original_shape2D_Perimeter", "original_glcm_Id", "rim_Halo"]
    samples = [replace(sample, size_mm=size_mm) for sample in cohort.samples]
    cohort = replace(cohort, names=names, samples=samples)
    fit = Fit(cohort, Rows.of(cohort), np.ones(60, bool), Options(), 0)
    assert fit.steps(AVERAGE)[1][0].columns.tolist() == expected
