"""Records of made-up runs, far quicker to come by than real ones."""

import numpy as np
from scipy.special import softmax

from medviewer.learning.builder.record import (
    CaseSet,
    Flow,
    Loss,
    Patients,
    RadScore,
    Run,
    Scores,
    View,
)
from medviewer.learning.metrics import binary_metrics, class_metrics

PIPELINES = ("radiomics/lasso/svm", "radiomics/pca/svm")


def made_up_set(kind, count, classes, clinical, random, name="", present=None):
    truth = np.arange(count) % (present or len(classes))
    signal = (truth[:, None] == np.arange(len(classes))) + random.normal(size=(count, len(classes)))
    age = np.where(random.random(count) < 0.05, np.nan, random.normal(55 + 6 * (truth == 0), 11))
    site = random.choice(["fundus", "body", "antrum", ""], count, p=[0.5, 0.3, 0.15, 0.05])
    patients = Patients(
        ids=tuple(f"Secret{kind}{at}" for at in range(count)),
        units=np.arange(count),
        truth=truth,
        labels=tuple(classes[at] for at in truth),
        lesions=np.ones(count, int),
        views=tuple((View("secret.png", 0, "", ()),) * (1 + at % 3) for at in range(count)),
        clinical={"age": age, "site": site} if clinical else {},
        groups={"Size": random.choice(["< 20 mm", "≥ 20 mm"], count), "site": site},
        features={"original_shape2D_Sphericity": signal[:, 0]},
        rad_score=signal[:, 0] - signal[:, 1],
        folds=np.full(count, -1),
    )
    keys = [*(("combined", "clinical") if clinical else ()), "image", *(() if name else PIPELINES)]
    scores = {
        key: Scores(softmax(signal + random.normal(size=signal.shape) / 2, 1), np.full(count, 0.45))
        for key in keys
    }
    main = scores[keys[0]].probability
    if len(classes) > 2:
        metrics = class_metrics(truth, main, classes)
    else:
        metrics = binary_metrics(truth == 0, main[:, 0], 0.45)
    uses = 0 if kind == "training" else 3 if name else 1
    key = f"{kind}-{name}" if name else kind
    return CaseSet(key, kind, patients, scores, {"patient": metrics}, name, uses)


def made_up_run(
    count=120, classes=("GIST", "leiomyoma"), clinical=True, nested=True, figures=False, seed=0
):
    random = np.random.default_rng(seed)
    sizes = {"training": count * 7 // 10, "test": count * 3 // 10}
    sizes |= {"nested": sum(sizes.values())} if nested else {}
    sets = [made_up_set(kind, size, classes, clinical, random) for kind, size in sizes.items()]
    sets.append(made_up_set("external", count // 2, classes, clinical, random, "hospital = B"))
    names = ("original_shape2D_Sphericity", "wavelet-LL_glcm_Idn")
    penalties = np.geomspace(0.5, 0.02, 8)
    score = RadScore(
        names=names,
        weights=random.normal(size=2),
        intercept=random.normal(),
        knots=np.sort(random.normal(size=(15, 2)), axis=0),
        mean=random.uniform(0.45, 0.55, 2),
        scale=random.uniform(0.25, 0.35, 2),
        penalties=penalties,
        path=np.outer([1, -0.5], 0.5 - penalties),
        errors=random.uniform(0.15, 0.25, (3, 8)),
        penalty=0.1,
    )
    roles = ("combined", "image", "clinical") if clinical else ("image",)
    return Run(
        name="Made-up study",
        created="2026-03-04T10:00:00+08:00",
        program="9.9",
        recipe="radiomics",
        request={"seed": seed},
        options={"figures": figures, "keep": 10, "components": 150, "min_icc": 0.0},
        extraction={},
        model_version="",
        classes=classes,
        flow=Flow(count + 4, 2 * count + 9, (Loss("No label", 4, 9),)),
        sets=tuple(sets),
        headline="nested" if nested else "test",
        role=roles[0],
        titles={key: key for key in (*roles, *PIPELINES)},
        chosen=dict.fromkeys(roles, PIPELINES[:1]),
        candidates={"radiomics": 1032},
        units={"age": "y"} if clinical else {},
        rad_score=score,
        importance=dict(zip(names, (0.4, 0.2), strict=True)),
        contributions={name: random.normal(size=(30, 2)) for name in names},
        methods=dict.fromkeys(("data", "features", "pipelines", "validation"), "As it was run."),
        remarks=("secret.png: has calipers",),
    )
