"""Taking back the marks that were given to many frames at once."""

from collections.abc import Set
from dataclasses import dataclass, replace

from medviewer.core.roi import Annotation
from medviewer.library.states import marks, standing, with_marks


@dataclass(frozen=True)
class Marking:
    """What one marking did to one image."""

    name: str
    before: Annotation
    after: Annotation

    @property
    def frames(self) -> set[int]:
        was, now = marks(self.before), marks(self.after)
        return {int(frame) for frame in was.keys() | now.keys() if was.get(frame) != now.get(frame)}

    def untouched(self, annotation: Annotation) -> set[int]:
        """Its frames that nobody has marked or redrawn since."""
        left, now = marks(self.after), marks(annotation)
        return {
            frame
            for frame in self.frames
            if now.get(str(frame)) == left.get(str(frame))
            and standing(annotation, frame) == standing(self.after, frame)
        }

    def taken_back(self, annotation: Annotation, frames: Set[int]) -> Annotation:
        states = {roi.id: roi.state for roi in self.before.rois if roi.frame in frames}
        rois = [
            replace(roi, state=states[roi.id]) if roi.id in states and roi.is_lesion else roi
            for roi in annotation.rois
        ]
        # "No lesion" had dismissed these proposals.
        kept = {roi.id for roi in (*self.after.rois, *annotation.rois)}
        rois += [roi for roi in self.before.rois if roi.id not in kept and roi.frame in frames]
        marked = {key: own for key, own in marks(annotation).items() if int(key) not in frames}
        marked |= {key: own for key, own in marks(self.before).items() if int(key) in frames}
        return with_marks(replace(annotation, rois=tuple(rois)), marked)
