"""Pneumonia on a frontal chest X-ray."""

from medviewer.analyses.columns import IMAGE_COLUMNS
from medviewer.analyses.task import X_RAY, Expectation, Task, later
from medviewer.base.text import tr_later
from medviewer.models.population import Population

TASK = Task(
    name="chest",
    title=tr_later("Chest X-ray"),
    disease=tr_later("pneumonia"),
    pipeline=later("medviewer.analyses.chest.analyzer:ChestAnalyzer"),
    parts=("classifier", "radiomics", "detector", "input-check"),
    expects=Expectation(
        tr_later("a frontal chest X-ray"),
        tr_later("Frontal chest X-rays of {patients}"),
        X_RAY,
        kind="chest",
        kin=("chest",),
        usual=Population(views=("AP", "PA"), body_parts=("CHEST",)),
        misfit=later("medviewer.analyses.input:colour_cause"),
    ),
    columns=IMAGE_COLUMNS,
    mark_label="opacity",
    lesion_title=tr_later("Opacity {number}"),
    describe=later("medviewer.analyses.chest.draft:describe"),
)
