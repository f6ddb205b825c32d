"""Carrying shapes along a clip, each frame's contour being the prompt for the next."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from medviewer.base.progress import Cancel, Progress, stop_if
from medviewer.base.text import tr
from medviewer.core.geometry import bounds, box_iou, roi_box
from medviewer.core.image import Image
from medviewer.core.roi import ReviewState, Roi, Shape, new_id
from medviewer.core.types import Array
from medviewer.gui.canvas.tools.outlining import picture_for

if TYPE_CHECKING:
    from medviewer.models.outliner import Outliner

_MARGIN = 0.05
"""The outliner expects a box that is a little loose."""
_LEAST_OVERLAP = 0.4


def carry(
    image: Image,
    sources: Sequence[Roi],
    existing: Sequence[Roi],
    frames: range,
    outliner: "Outliner",
    progress: Progress,
    cancel: Cancel,
) -> list[Roi]:
    """Proposals on `frames`. A track ends where its lesion is lost or a person has taken over."""
    settled = {
        (roi.lesion_key, roi.frame) for roi in existing if roi.state is not ReviewState.PROPOSED
    }
    carried: list[Roi] = []
    for done, index in enumerate(frames):
        stop_if(cancel)
        progress(done, len(frames), tr("Carrying to frame {number}").format(number=index + 1))
        picture = picture_for(outliner, image.read_frame(index))
        followed = [
            _followed(roi, index, picture, outliner)
            for roi in sources
            if (roi.lesion_key, index) not in settled
        ]
        sources = [roi for roi in followed if roi is not None]
        if not sources:
            break
        carried += sources
    return carried


def _followed(roi: Roi, index: int, picture: Array, outliner: "Outliner") -> Roi | None:
    x0, y0, x1, y1 = box = roi_box(roi)
    dx, dy = (x1 - x0) * _MARGIN, (y1 - y0) * _MARGIN
    border = outliner.outline(picture, (x0 - dx, y0 - dy, x1 + dx, y1 + dy))
    if len(border) < 3 or box_iou(bounds(border), box) < _LEAST_OVERLAP:
        return None
    x0, y0, x1, y1 = bounds(border)
    is_box = roi.shape is Shape.RECTANGLE
    return replace(
        roi,
        shape=Shape.RECTANGLE if is_box else Shape.POLYGON,
        points=((x0, y0), (x1, y1)) if is_box else border,
        mask_png=None,
        frame=index,
        id=new_id(),
        revision=1,
        state=ReviewState.PROPOSED,
        author="",
        model=outliner.bundle.name,
        score=None,
        lesion_id=roi.lesion_key,
        attributes={},
        extra={},
    )
