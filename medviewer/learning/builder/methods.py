"""The paragraphs of the methods, made from what was run."""

from collections.abc import Iterator

import numpy as np

from medviewer.base.text import tr, tr_later
from medviewer.learning.builder.built import Built
from medviewer.learning.builder.classifiers import CLASSIFIERS
from medviewer.learning.builder.pipelines import block_columns
from medviewer.learning.builder.selection import SELECTIONS
from medviewer.radiomics.settings import Settings

_SELECTIONS = {
    "lasso": tr_later(
        "LASSO on rank-normalised features, with the penalty at which up to {keep} remain"
    ),
    "pca": tr_later("PCA alone"),
    "pca-lasso": tr_later("PCA, then up to {keep} components by LASSO"),
    "pca-xgboost": tr_later("PCA, then up to {keep} components by XGBoost gain"),
    "pca-forest": tr_later(
        "PCA, then up to {keep} components by a random forest's out-of-bag permutation importance"
    ),
    "pca-rfe": tr_later(
        "PCA, then up to {keep} components by recursive elimination with a linear SVM"
    ),
    "none": tr_later("all features, rank-normalised"),
}


def methods_sections(built: Built) -> dict[str, str]:
    parts = {
        "data": _data,
        "features": _features,
        "pipelines": _pipelines,
        "validation": _validation,
    }
    return {name: " ".join(part(built)) for name, part in parts.items()}


def _data(built: Built) -> Iterator[str]:
    cohort = built.cohort
    counts = np.bincount(cohort.class_at("patient"), minlength=len(built.classes.names))
    classes = zip(built.classes.names, counts, strict=True)
    yield tr(
        "The development cases comprised {patients} patients ({classes}) with {lesions} lesions "
        "and {frames} regions of interest."
    ).format(
        patients=counts.sum(),
        classes="; ".join(f"{name}: {count}" for name, count in classes),
        lesions=len(cohort.firsts("lesion")),
        frames=len(cohort.samples),
    )
    if not any(sample.case.patient for sample in cohort.samples):
        yield tr("Patient ids were not available, so each case was counted as a patient.")
    if built.options.train_cases and built.design.given:
        sentence = tr("At most {count} rows of the training split were drawn, at random.")
        yield sentence.format(count=built.options.train_cases)
    yield from built.notes


def _features(built: Built) -> Iterator[str]:
    counts = {block: len(block_columns(built.cohort, block)) for block in built.options.blocks}
    if "radiomics" in counts:
        yield from _radiomics(built, counts["radiomics"])
    if "rim" in counts:
        yield tr(
            "{count} rim features described the border, the edge's contrast and sharpness, and "
            "the tissue around and below the lesion, after it had been brought to one size."
        ).format(count=counts["rim"])
    if "glcm" in counts:
        yield tr(
            "Six GLCM statistics (contrast, dissimilarity, ASM, energy, correlation, homogeneity) "
            "were computed on 256 grey levels at distance 2, averaged over four angles."
        )
    if "deep" in counts:
        yield tr(
            "{count} deep features were the pooled last layer of the frozen network {name}."
        ).format(count=counts["deep"], name=built.extraction["deep"]["name"])
    if built.covariates:
        yield tr(
            "The clinical covariates {columns} were standardised, with missing values set to the "
            "training mean, and added after selection. A logistic regression on them alone served "
            "for comparison."
        ).format(columns=", ".join(covariate.column for covariate in built.covariates))
    if len(built.cohort.samples) > len(built.cohort.firsts("lesion")):
        yield tr(
            "For fitting, each lesion's frames were averaged (rows for a lesion: up to {count}). "
            "Every frame was scored; a lesion took the mean score of its frames."
        ).format(count=built.outcome.rows_per_lesion)
    if len(built.cohort.firsts("lesion")) > len(built.cohort.firsts("patient")):
        yield tr("A patient took the score of their highest-scoring lesion.")


def _radiomics(built: Built, count: int) -> Iterator[str]:
    settings = Settings.from_json(built.extraction["radiomics"])
    names = (built.cohort.names[column] for column in block_columns(built.cohort, "radiomics"))
    yield tr(
        "{count} two-dimensional radiomics features, named as in PyRadiomics, were computed with a "
        "bin width of {width:g} on these images: {images}."
    ).format(
        count=count,
        width=settings.bin_width,
        images=", ".join(dict.fromkeys(name.partition("_")[0] for name in names)),
    )
    yield _scale(built) if built.options.sizes else tr("No feature that depends on size was used.")
    if settings.resample_mm and built.extraction["scaled"]:
        yield tr("Images were resampled to {size:g} mm.").format(size=settings.resample_mm)
    elif settings.mends_faults:
        yield tr("Images were not resampled, except to make pixels square.")
    if settings.mends_faults:
        yield tr(
            "Grey values were not normalised. Calipers, writing and small patches of colour in a "
            "region were filled in from the pixels around them."
        )
    if settings.compatible:
        yield tr("The values were those that PyRadiomics 3.0.1 gives.")


def _scale(built: Built) -> str:
    lacking, total = built.without_scale, len(built.cohort.samples)
    if lacking == total:
        return tr("No image had a scale, so sizes were in pixels.")
    if not lacking:
        return tr("Sizes were in millimetres.")
    if built.extraction["scaled"]:
        sentence = tr(
            "Sizes were in millimetres. They were treated as missing for the {count} of {total} "
            "regions that had no scale."
        )
    else:
        sentence = tr(
            "{count} of the {total} regions had no scale, so no feature that depends on it, such "
            "as size, was used."
        )
    return sentence.format(count=lacking, total=total)


def _pipelines(built: Built) -> Iterator[str]:
    options, pipelines = built.options, [p for p in built.outcome.tuning if p.role == "image"]
    averaged = [pipeline.title for pipeline in pipelines if pipeline.apart]
    selections = dict.fromkeys(pipeline.selection for pipeline in pipelines if not pipeline.apart)
    described = (tr(_SELECTIONS[name]).format(keep=options.keep) for name in selections)
    yield tr("Features were reduced by: {selections}.").format(selections="; ".join(described))
    if any(SELECTIONS[name].on_components for name in selections):
        yield tr(
            "Randomised PCA of the standardised features kept {count} components, or fewer where "
            "a training set had fewer rows or features."
        ).format(count=options.components)
    classifiers = (
        tr(CLASSIFIERS[name].title)
        + "".join(
            f", {key} {'/'.join(map(str, values))}"
            for key, values in CLASSIFIERS[name].grid.items()
        )
        for name in dict.fromkeys(pipeline.classifier for pipeline in pipelines)
    )
    yield tr("The classifiers and the settings tried were: {classifiers}.").format(
        classifiers="; ".join(classifiers)
    )
    if "svm" in options.classifiers:
        yield tr(
            "The SVM had an RBF kernel and balanced class weights, with gamma divided by the total "
            "variance of its inputs."
        )
    if averaged:
        yield tr(
            "An averaged pipeline ({models}) took the mean log-odds of one ridge logistic "
            "regression for each kind of feature, with radiomics reduced by LASSO and any deep "
            "features by PCA."
        ).format(models="; ".join(averaged))
    if any(pipeline.preferred for pipeline in pipelines):
        yield tr(
            "The rim's regression also took the shape features, except sizes in pixels. As it "
            "depends little on the scanner's speckle, its average with radiomics was chosen unless "
            "another pipeline's AUC was higher by over one standard error of the difference."
        )
    if len(built.outcomes) > 1:
        yield tr(
            "One model was chosen and fitted for each class against the rest, on the same folds. "
            "The class {first} kept its own probability, the others shared the remainder in "
            "proportion to theirs, and the likeliest class was called. A patient with lesions of "
            "several classes counted as the first of them."
        ).format(first=built.classes.names[0])


def _validation(built: Built) -> Iterator[str]:
    design, firsts = built.design, built.cohort.firsts("patient")
    counts = {"train": design.train[firsts].sum(), "test": design.test[firsts].sum()}
    if design.given:
        yield tr("A predefined split gave {train} training and {test} test patients.").format(
            **counts
        )
    else:
        yield tr(
            "Patients were split at random, stratified by class (seed {seed}), into {train} for "
            "training and {test} for testing."
        ).format(seed=built.seed, **counts)
    if (groups := len(set(built.cohort.units))) < len(firsts):
        yield tr(
            "Patients with a group or a picture in common stayed together in every split and fold, "
            "which left {count} independent groups."
        ).format(count=groups)
    yield tr(
        "In {folds}-fold cross-validation of the training set, grouped by patient, normalisation, "
        "reduction and the classifier were fitted anew in each fold. The out-of-fold scores chose "
        "the settings and the pipeline (highest AUC by patient), and gave Platt's calibration."
    ).format(folds=design.folds)
    binary = len(built.outcomes) == 1
    if binary and design.val.any():
        yield tr(
            "The threshold maximised Youden's index in a separate validation set of {count} "
            "patients."
        ).format(count=design.val[firsts].sum())
    elif binary:
        yield tr("The threshold maximised Youden's index on the same out-of-fold scores.")
    final = built.outcome.chosen[built.role].title
    if not binary:
        heads = zip(built.classes.names, built.outcomes, strict=True)
        final = "; ".join(f"{name}: {outcome.chosen[built.role].title}" for name, outcome in heads)
    if design.outer_folds:
        yield tr(
            "The whole procedure was also repeated within each of {outer} outer folds of all "
            "patients, with {inner} inner folds; this nested cross-validation gives the main "
            "estimate. The final model ({model}) was then chosen and fitted on all patients."
        ).format(outer=design.outer_folds, inner=design.outer_folds - 1, model=final)
    else:
        yield tr("The final model ({model}) was fitted on the training set.").format(model=final)
    if binary:
        threshold = built.predictors[built.role].calibration["patient"].threshold
        sentence = tr("It calls a patient positive from a probability of {threshold:.3f}.")
        yield sentence.format(threshold=threshold)
