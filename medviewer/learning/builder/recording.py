"""The record of a run that was just built."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from medviewer.base.progress import Cancel
from medviewer.base.text import tr
from medviewer.base.version import __version__
from medviewer.core.types import Array
from medviewer.learning.builder.built import Built
from medviewer.learning.builder.methods import methods_sections
from medviewer.learning.builder.pipelines import block_columns
from medviewer.learning.builder.rad_score import fit_rad_score
from medviewer.learning.builder.record import ROLES, Flow, Grouping, Run
from medviewer.learning.builder.selection import SELECTIONS, lasso_path
from medviewer.learning.builder.sets import Described, make_set
from medviewer.learning.builder.subgroups import with_cuts
from medviewer.learning.builder.validation import quiet
from medviewer.learning.outputs import jsonable
from medviewer.learning.recipes import Training
from medviewer.learning.uses import count_use

_MOST_FEATURES = 20


def make_record(
    built: Built,
    recipe: str,
    training: Training,
    flow: Flow,
    groupings: Sequence[Grouping],
    cancel: Cancel,
) -> Run:
    """With the development sets. `model_version` is still empty."""
    cohort, design = built.cohort, built.design
    formula, rad_scores = fit_rad_score(cohort, design, built.options.keep, cancel)
    values, effects = built.effects
    inputs = [cohort.names[column] for column in built.predictors[built.role].columns]
    means = np.abs(effects).mean(axis=0)
    order = np.argsort(-means, kind="stable")
    main = [inputs[at] for at in order[:_MOST_FEATURES] if not inputs[at].startswith("clinical_")]
    features = list(dict.fromkeys([*(formula.names if formula else ()), *main]))
    groupings = with_cuts(groupings, cohort)
    described = Described(built.covariates, groupings, features)
    titles = {role: tr(title) for role, title in ROLES.items() if role in built.outcome.chosen}
    pipelines = [one for one in built.outcome.tuning if one.role != "clinical"]
    entries: dict[str, Any] = {role: role for role in titles} | {p.key: p for p in pipelines}
    folds = {"training": design.train_folds, "nested": design.nested_folds}
    sets = []
    for kind in ("training", *(x for x in ("val", "test", "nested") if x in built.outcome.trials)):
        models = {key: built.scored(kind, entry) for key, entry in entries.items()}
        one = make_set(kind, models, built.role, described, rad_scores.get(kind), folds.get(kind))
        if kind in ("test", "nested"):
            members = np.flatnonzero(models[built.role].members("frame")).tolist()
            cases = [cohort.samples[at].case for at in members]
            one = replace(one, uses=count_use(cases, cross_validated=kind == "nested"))
        sets.append(one)
    return Run(
        name=training.name,
        created=datetime.now().astimezone().isoformat(timespec="seconds"),
        program=__version__,
        recipe=recipe,
        request=_request(training),
        options=jsonable(asdict(built.options)),
        extraction=built.extraction,
        model_version="",
        classes=built.classes.names,
        flow=flow,
        sets=tuple(sets),
        headline=built.outcome.headline,
        role=built.role,
        titles=titles | {one.key: one.title for one in pipelines},
        chosen={role: tuple(o.chosen[role].key for o in built.outcomes) for role in titles},
        candidates={block: len(block_columns(cohort, block)) for block in built.options.blocks},
        units={one.column: one.unit for one in built.covariates if not one.levels},
        rad_score=formula,
        importance={inputs[at]: float(means[at]) for at in order},
        contributions={
            inputs[at]: np.stack([values[:, at], effects[:, at]], axis=1)
            for at in order[:_MOST_FEATURES]
        },
        methods=methods_sections(built),
        warnings=tuple(built.warnings),
        groupings=groupings,
        lasso={} if formula else _lasso(built),
    )


def _lasso(built: Built) -> dict[str, Array]:
    outcome = built.outcome
    for pipeline in (outcome.chosen["image"], *outcome.tuning):
        if "deep" in pipeline.blocks and (name := pipeline.selection_of("deep")).endswith("lasso"):
            with quiet():
                inputs = outcome.fit.base("deep", SELECTIONS[name].on_components)[1]
                penalties, path = lasso_path(inputs, outcome.fit.truth, built.options.keep)
            return {"penalties": penalties, "path": path[path.any(axis=1)].astype(np.float32)}
    return {}


def _request(training: Training) -> Mapping[str, Any]:
    settings = {
        name: str(Path(value).absolute()) if value and Path(value).exists() else value
        for name, value in training.settings.items()
        if name.casefold().replace("-", "_") in ("table", "deep_model")
    }
    return jsonable(
        asdict(training)
        | {
            "sources": [source.absolute() for source in training.sources],
            "out": training.out.absolute(),
            "settings": {**training.settings, **settings},
        }
    )
