"""Model-labelled boxes for frames that are known to show a lesion, but have none drawn."""

from collections.abc import Sequence
from dataclasses import replace

from medviewer.base.progress import stop_if
from medviewer.base.text import tr
from medviewer.deep.job import Job
from medviewer.learning.evaluation.box_scores import LOWEST_SCORE
from medviewer.learning.scans import Lesion, Scan
from medviewer.models.detector import Detector

_LEAST_SCORE = 0.3
_SURE_SCORE = 0.9


def model_boxed(scans: Sequence[Scan], job: Job, *, several: bool = False) -> list[Scan]:
    """The frames with the best box of the detector in the setting `boxes`, or all its sure ones.

    A training frame with no likely box is left out. A held-out one never is, which would flatter.
    """
    boxed = []
    for detector in map(Detector, job.models("boxes")[:1]):
        for done, scan in enumerate(scans):
            stop_if(job.run.cancel)
            job.run.progress(done, len(scans), tr("Finding boxes"))
            least = _LEAST_SCORE if scan.case.split == "train" else LOWEST_SCORE
            found = detector.detect(scan.picture, least)
            found[1:] = [each for each in found[1:] if several and each.score >= _SURE_SCORE]
            boxes = [each.box for each in found] or [scan.area] * (scan.case.split != "train")
            if boxes:
                boxed.append(
                    replace(scan, lesions=tuple(Lesion(scan.case, b, None) for b in boxes))
                )
    return boxed
