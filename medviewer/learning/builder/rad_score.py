"""The rad-score that journals print: a weighted sum of a few named features."""

import numpy as np

from medviewer.base.progress import Cancel, stop_if
from medviewer.core.types import Array
from medviewer.learning.builder.cohort import Cohort
from medviewer.learning.builder.design import Design
from medviewer.learning.builder.pipelines import Rows, block_columns
from medviewer.learning.builder.record import RadScore
from medviewer.learning.builder.selection import fit_normaliser, lasso_path, select
from medviewer.learning.builder.validation import quiet
from medviewer.models.predictor import Reducer

_PENALTIES = 40
_PATH_BEYOND = 3
"""The path goes on until this many times `keep` features are in, to show what more would do."""


class _Lasso:
    def __init__(self, values: Array, truth: Array, columns: Array, keep: int) -> None:
        from sklearn.linear_model import LogisticRegression

        self.normaliser, self.truth = fit_normaliser(values, columns, ranked=True), truth
        inputs = self.normaliser(values)
        self.penalties, self.path = lasso_path(inputs, truth, _PATH_BEYOND * keep)
        full = np.flatnonzero(np.count_nonzero(self.path, axis=0) >= keep)
        self.used = full[0] if len(full) else -1
        kept = select(np.abs(self.path[:, self.used]), keep)
        self.reducer = self.normaliser.keeping(kept)
        self.model = LogisticRegression(C=0.1).fit(inputs[:, kept].astype(float), truth)

    def scores(self, values: Array) -> Array:
        return self.model.decision_function(self.reducer(values))

    def along(self, penalties: Array) -> tuple[Array, Array]:
        """The inputs that ever enter, and their coefficients at these penalties."""
        entered = np.flatnonzero(self.path.any(axis=1))
        rows = [np.interp(-penalties, -self.penalties, row) for row in self.path[entered]]
        return entered, np.array(rows).reshape(len(entered), len(penalties))

    def errors(self, values: Array, truth: Array, penalties: Array) -> Array:
        entered, path = self.along(penalties)
        fitted = self.normaliser(values)[:, entered] @ path * self.truth.std() + self.truth.mean()
        return ((fitted - truth[:, None]) ** 2).mean(axis=0)


def fit_rad_score(
    cohort: Cohort, design: Design, keep: int, cancel: Cancel
) -> tuple[RadScore | None, dict[str, Array]]:
    """The final formula, and by set each sample's score from a fit that never saw it."""
    if not len(block_columns(cohort, "radiomics")):
        return None, {}
    columns = np.concatenate([block_columns(cohort, block) for block in ("radiomics", "rim")])
    rows = Rows.of(cohort)
    truth = cohort.truth[rows.firsts]

    def fitted(members: Array) -> _Lasso:
        stop_if(cancel)
        inside = members[rows.firsts]
        return _Lasso(rows.values[inside], truth[inside], columns, keep)

    scores = {}
    plans = {"training": design.train_folds, "nested": design.nested_folds}
    with quiet():
        for key, folds in ((key, folds) for key, folds in plans.items() if folds is not None):
            final, errors = fitted(folds >= 0), []
            ends = np.maximum(final.penalties[[0, -1]], 1e-3)
            penalties = np.geomspace(ends[0], ends[1], _PENALTIES)
            scores[key] = np.full(len(folds), np.nan)
            for fold in range(folds.max() + 1):
                lasso, unseen = fitted((folds >= 0) & (folds != fold)), folds[rows.firsts] == fold
                scores[key][folds == fold] = lasso.scores(cohort.values[folds == fold])
                errors.append(lasso.errors(rows.values[unseen], truth[unseen], penalties))
            if key == "training":
                scores["test"] = scores["val"] = final.scores(cohort.values)
    reducer = final.reducer
    formula = RadScore(
        names=tuple(cohort.names[column] for column in reducer.columns),
        weights=final.model.coef_[0],
        intercept=float(final.model.intercept_[0]),
        knots=reducer.knots,
        mean=reducer.mean,
        scale=reducer.scale,
        penalties=penalties,
        path=final.along(penalties)[1],
        errors=np.array(errors),
        penalty=float(final.penalties[final.used]),
    )
    return formula, scores


def apply_rad_score(formula: RadScore, cohort: Cohort) -> Array:
    columns = np.array([cohort.names.index(name) for name in formula.names])
    no_components = np.empty((len(columns), 0))
    reducer = Reducer(columns, formula.knots, formula.mean, formula.scale, no_components)
    return reducer(cohort.values) @ formula.weights + formula.intercept
