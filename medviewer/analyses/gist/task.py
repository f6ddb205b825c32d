"""Subepithelial lesions on endoscopic ultrasound: GIST or not, by the user's own model."""

from collections.abc import Mapping

from medviewer.analyses.task import ULTRASOUND, Expectation, Field, Task, later
from medviewer.base.text import tr_later
from medviewer.models.bundle import Bundle
from medviewer.models.population import Population


def _clinical_inputs(parts: Mapping[str, Bundle]) -> list[Field]:
    stored = parts["radiomics"].description.get("classical", {}) if "radiomics" in parts else {}
    covariates = stored.get("covariates", ())
    return [Field(each["column"], tuple(each["levels"]), each["unit"]) for each in covariates]


TASK = Task(
    name="gist",
    title=tr_later("GIST on endoscopic ultrasound"),
    disease=tr_later("GIST"),
    pipeline=later("medviewer.analyses.gist.analyzer:GistAnalyzer"),
    parts=("detector", "outliner", "radiomics", "input-check"),
    expects=Expectation(
        tr_later("B-mode ultrasound"),
        tr_later("B-mode ultrasound of {patients}"),
        ULTRASOUND,
        usual=Population(body_parts=("ABDOMEN",)),
    ),
    borrows_detector="lesion",
    implied_by="GIST",
    cues=r"stomach|gastric|esophag|duoden|\beus\b|endoscopic u|subepithel|胃|食[管道]|超声内镜",
    lesion_label="lesion",
    solitary=True,
    form=_clinical_inputs,
    assess=later("medviewer.analyses.gist.advice:assess"),
    describe=later("medviewer.analyses.gist.draft:describe"),
    answers=later("medviewer.analyses.gist.entry:answers"),
)
