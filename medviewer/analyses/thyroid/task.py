"""Thyroid nodules on B-mode ultrasound."""

from medviewer.analyses.task import ULTRASOUND, Expectation, Task, later
from medviewer.base.text import tr_later
from medviewer.models.population import Population

TASK = Task(
    name="thyroid",
    title=tr_later("Thyroid nodule"),
    disease=tr_later("malignancy"),
    pipeline=later("medviewer.analyses.thyroid.analyzer:ThyroidAnalyzer"),
    parts=("detector", "outliner", "classifier", "radiomics", "input-check"),
    expects=Expectation(
        tr_later("thyroid B-mode ultrasound"),
        tr_later("Thyroid B-mode ultrasound of {patients}"),
        ULTRASOUND,
        kind="thyroid",
        kin=("thyroid", "ultrasound"),
        usual=Population(body_parts=("NECK",)),
        doubt=later("medviewer.analyses.input:sector_cause"),
    ),
    cues="thyr|甲状腺",
    lesion_label="nodule",
    lesion_title=tr_later("Nodule {number}"),
    needs_other_views=later("medviewer.analyses.thyroid.entry:is_scored"),
    combine=later("medviewer.analyses.thyroid.wording:combine"),
    assess=later("medviewer.analyses.thyroid.wording:assess"),
    describe=later("medviewer.analyses.thyroid.draft:describe"),
    rank=later("medviewer.analyses.thyroid.patient:rank"),
)
