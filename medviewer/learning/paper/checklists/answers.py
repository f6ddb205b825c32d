"""What a run says to each item. It never guesses what only the author knows."""

from collections.abc import Collection
from enum import StrEnum
from pathlib import PurePath

from medviewer.base.text import tr, tr_later
from medviewer.learning.paper.checklists.items import METRICS, TRIPOD
from medviewer.learning.paper.content import Place, Section, Table, cited, prose
from medviewer.learning.paper.findings import Findings
from medviewer.learning.paper.performance import uses_sentence
from medviewer.learning.paper.wording import confidence, listed, measure_text, running


class Status(StrEnum):
    REPORTED = tr_later("Reported")
    PARTLY = tr_later("In part")
    OPEN = tr_later("For the author")
    NOT_DONE = tr_later("Not done")
    NOT_APPLICABLE = tr_later("Does not apply")


Answers = dict[str, tuple[Status, str]]


def checklists(found: Findings, made: Collection[str]) -> list[Section]:
    answers = _of_data(found, made) | _of_model(found) | _of_tests(found, made)
    header = [tr("Item"), tr("Topic"), tr("Status"), tr("In this study")]
    note = tr(
        "Shaded items are for the author to finish. The topics are paraphrased: copy the answers "
        "into the published form, whose wording counts."
    )
    sections = []
    for name, title, items in (("metrics", "METRICS", METRICS), ("tripod", "TRIPOD+AI", TRIPOD)):
        said = [answers[key] if key else (Status.OPEN, "") for _, key in items.values()]
        rows = [
            [number, tr(topic), tr(status), text]
            for (number, (topic, _)), (status, text) in zip(items.items(), said, strict=True)
        ]
        left = [at for at, (status, _) in enumerate(said) if status in (Status.OPEN, Status.PARTLY)]
        table = Table(
            f"checklist_{name}", title, header, rows, note, Place.CHECKLIST, open_rows=left
        )
        sections.append(Section("", [table]))
    return sections


def _see(*sections: str) -> str:
    return tr("See the methods: {sections}.").format(sections=listed(sections))


def _of_data(found: Findings, made: Collection[str]) -> Answers:
    run, features = found.run, _see(tr("Images and features"))
    external = [one.title for one in run.elsewhere if one.kind == "external"]
    centres = tr("Held out: {sets}. Name the centres.").format(sets=listed(external))
    classes = tr("The classes were: {names}. State how they were established.")
    outlines = tr("State who or what drew the outlines, and how they were checked.")
    candidates = tr("Candidate image features: {count}.").format(count=sum(run.candidates.values()))
    missing = tr(
        "The model took the training mean for a missing value; the regressions left such "
        "patients out. Give the reasons for the blanks."
    )
    answers: Answers = {
        "guideline": (Status.PARTLY, tr("Both checklists are drafted here; finish them.")),
        "centres": (Status.PARTLY, centres) if external else (Status.OPEN, ""),
        "outcome": (Status.PARTLY, classes.format(names=listed(run.classes))),
        "outlines": (Status.PARTLY, prose(_see(tr("Patients")), outlines)),
        "features": (Status.REPORTED, features),
        "preparation": (Status.PARTLY, prose(features, tr("Add what was done before the import."))),
        "candidates": (Status.REPORTED, prose(candidates, features)),
        "software": (Status.PARTLY, tr("Computed by medviewer; cite the checks in its manual.")),
        "size": (Status.REPORTED, _see(tr("Sample size"))),
        "missing": (Status.PARTLY, cited(missing, "table1")),
        "flow": (Status.REPORTED, cited(tr("See the results."), "flow_chart", "table1")),
        "compared": (Status.REPORTED, cited(tr("See the results."), "table1")),
        "counts": (Status.REPORTED, cited(tr("See the results."), "performance_sets")),
        "characteristics": (Status.PARTLY, cited(tr("Add dates and demographics."), "table1")),
        "differences": (Status.PARTLY, cited(tr("Add differences in the setting."), "table1")),
    }
    if run.extraction.get("whole_image"):
        answers["outlines"] = Status.NOT_APPLICABLE, tr("Whole images were used.")
    explored = tr("Say which of these variables could confound the result.")
    adjusted = "subgroups" in made or run.development.patients.clinical
    answers["confounders"] = (
        (Status.PARTLY, cited(explored, "odds_ratios", "subgroups"))
        if adjusted
        else (Status.OPEN, "")
    )
    return answers


def _of_model(found: Findings) -> Answers:
    run, development = found.run, _see(tr("Model development"))
    chosen = run.chosen[run.role]
    icc = tr("Features with an ICC below {icc:g} were dropped.").format(icc=run.options["min_icc"])
    reduced = all(key.split("/")[1] != "none" for key in chosen)
    stored = tr("The files model.json and arrays.npz hold it. State how others can get them.")
    code = tr("medviewer {version}, with the seed {seed}. State where others can get it.")
    imbalance = tr(
        "No case was over- or undersampled, and the folds were stratified. An SVM, a logistic "
        "regression or a single tree gives the classes equal weight. Platt's calibration followed."
    )
    output = tr("A probability for each class; the likeliest is called.")
    if found.binary:
        output = prose(tr("A probability, with a threshold."), _see(tr("Validation design")))
    return {
        "robust": (Status.REPORTED, icc) if run.options["min_icc"] else (Status.NOT_DONE, ""),
        "redundant": (Status.REPORTED, development) if reduced else (Status.NOT_DONE, ""),
        "network": (Status.NOT_APPLICABLE, tr("No network was trained.")),
        "development": (Status.REPORTED, _see(tr("Model development"), tr("Validation design"))),
        "imbalance": (Status.REPORTED, imbalance),
        "output": (Status.REPORTED, output),
        "updating": (Status.NOT_APPLICABLE, tr("Within this run, no test changed the model.")),
        "model": (Status.PARTLY, stored),
        "code": (Status.PARTLY, code.format(version=run.program, seed=run.request["seed"])),
    }


def _of_tests(found: Findings, made: Collection[str]) -> Answers:
    run, results = found.run, tr("See the results.")

    def areas(*kinds: str) -> str:
        text = tr("In the {set}, the {measure} was: {areas}.")
        return prose(
            *(
                text.format(set=running(one.title), measure=running(found.auc_title), areas=area)
                for one in run.sets
                if one.kind in kinds and (area := measure_text(found.metrics(one), "auc"))
            )
        )

    def reported(done: object, *names: str) -> tuple[Status, str]:
        return (Status.REPORTED, cited(results, *names)) if done else (Status.NOT_DONE, "")

    external = areas("external")
    confirm = tr("Confirm that these patients come from another institution.")
    clusters = cited(
        tr("Say whether these sets or groups are centres."), "performance_sets", "subgroups"
    )
    logistic = any(key.endswith("/logistic") for key in run.titles) or "clinical" in found.roles
    intervals = tr("Each measure has its {interval}.").format(interval=confidence())
    fairness = cited(tr("Say whether these groups bear on fairness."), "subgroups")
    split = prose(_see(tr("Validation design")), uses_sentence(found))
    patients = run.development.patients
    named_by_file = zip(patients.ids, patients.views, strict=True)
    unsure = any(name == PurePath(views[0].file).name for name, views in named_by_file)
    one_each = tr("Some cases had no patient id: confirm that no patient has several.")
    return {
        "split": (Status.PARTLY, prose(split, one_each)) if unsure else (Status.REPORTED, split),
        "predictions": (Status.REPORTED, _see(tr("Validation design"))),
        "measures": (Status.REPORTED, cited(_see(tr("Statistical analysis")), "performance_sets")),
        "intervals": (Status.REPORTED, cited(intervals, "performance_sets")),
        "calibration": reported(True, "calibration"),
        "performance": reported(True, "performance_sets", "subgroups"),
        "clinical": reported({"models", "readers"} & set(made), "models", "readers"),
        "simple": reported(
            logistic or "performance_nomogram" in made, "delong", "performance_nomogram"
        ),
        "internal": (Status.REPORTED, areas("nested", "test")),
        "external": (Status.PARTLY, prose(external, confirm))
        if external
        else (Status.NOT_DONE, areas("temporal")),
        "clusters": (Status.PARTLY, clusters)
        if external or "subgroups" in made
        else (Status.OPEN, ""),
        "fairness": (Status.PARTLY, fairness) if "subgroups" in made else (Status.OPEN, ""),
    }
