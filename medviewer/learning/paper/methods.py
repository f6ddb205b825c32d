"""The methods. The builder words what it ran; what the paper worked out is worded here."""

from collections.abc import Collection, Iterator

from medviewer.base.text import tr
from medviewer.learning.metrics import RESAMPLES
from medviewer.learning.paper.content import Section, for_author, prose
from medviewer.learning.paper.findings import Findings
from medviewer.learning.paper.patients import sample_size_note
from medviewer.learning.paper.wording import confidence
from medviewer.learning.statistics.groups import FEWEST_EXPECTED


def methods(found: Findings, made: Collection[str]) -> list[Section]:
    """`made` names the tables of the results, so that nothing is described that was not done."""
    said = found.run.methods
    setting = tr(
        "the centres and dates, who was eligible, the reference standard and its interval from "
        "the imaging, ethics approval and consent."
    )
    imaging = tr("the scanners and their settings, who drew the outlines, and what they knew.")
    validation = prose(said["validation"], *_elsewhere(found))
    return [
        Section(tr("Patients"), [said["data"], for_author(setting)]),
        Section(tr("Images and features"), [for_author(imaging), said["features"]]),
        Section(tr("Model development"), [said["pipelines"]]),
        Section(tr("Validation design"), [validation]),
        Section(tr("Sample size"), [sample_size_note(found)]),
        Section(tr("Statistical analysis"), [prose(*_statistics(found, made))]),
    ]


def _elsewhere(found: Findings) -> Iterator[str]:
    for one in found.run.elsewhere:
        text = tr(
            "{set}: {count} patients were scored by the final model, whose features, weights, "
            "calibration and threshold were not changed."
        )
        yield text.format(set=one.title, count=len(one.patients))
    if not found.run.elsewhere:
        yield tr("No external or temporal test was made.")


def _statistics(found: Findings, made: Collection[str]) -> Iterator[str]:
    yield tr(
        "The unit of analysis was the patient, and brackets give the {interval}: Wilson's for "
        "proportions, widened for clustering, and percentiles of {count:,} bootstrap samples of "
        "patients (or of their groups) for AUC and F1, whose lower bounds were kept at or below "
        "the exact one of a perfect result."
    ).format(interval=confidence(), count=RESAMPLES)
    if not found.binary:
        yield tr("Macro figures are means over the classes, each against the rest, by bootstrap.")
    yield tr(
        "Categories were compared by the χ² test, or Fisher's where an expected count was below "
        "{count}, and numbers by the Wilcoxon rank-sum or Kruskal–Wallis test. AUCs were compared "
        "by DeLong's test, with Holm's adjustment. All tests were two-sided. Calibration was "
        "judged by its slope, its intercept and the Brier score, and usefulness by decision curves."
    ).format(count=FEWEST_EXPECTED)
    if any(len(set(one.patients.units)) < len(one.patients) for one in found.run.sets):
        yield tr(
            "Some patients belonged to one group, so DeLong's tests and Wald intervals used "
            "cluster-robust errors; the other tests treated patients as independent."
        )
    if "rad_score" in made:
        yield tr(
            "The rad-score was a ridge-penalised logistic regression on the features that LASSO "
            "kept. Each patient's rad-score came from a fit that had not seen them."
        )
    if "odds_ratios" in made:
        yield tr(
            "Odds ratios came from logistic regression on complete cases, with Wald intervals, or "
            "by Firth's method where the classes were separated. No variable was selected by its "
            "p value."
        )
    if "subgroups" in made:
        yield tr("Subgroups were judged with the same model, without fitting it again.")
    yield tr("The analysis used medviewer {version}.").format(version=found.run.program)
