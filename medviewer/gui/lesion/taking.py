"""Picked frames become images beside their clip, with the detector's outline as a proposal."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from medviewer.analyses.clips.picking import Pick
from medviewer.analyses.detections import shape_of
from medviewer.base.errors import writing
from medviewer.base.progress import Cancel, Progress
from medviewer.batch.stills import file_with_clip, name_starts, write_stills
from medviewer.core.roi import Annotation
from medviewer.formats.images.kinds import image_stem
from medviewer.formats.images.opening import file_kind, open_image
from medviewer.gui.saving.places import Places
from medviewer.gui.saving.sheet import SaveGuard, Sheet, write_sheet
from medviewer.library.source import Source


@dataclass(frozen=True)
class Taking:
    """It imports no Qt, and runs off the GUI thread."""

    clip: Path
    places: Places
    label: str
    author: str
    guards: tuple[SaveGuard, ...] = ()

    def __call__(
        self, picks: Sequence[Pick], elsewhere: Path | None, progress: Progress, cancel: Cancel
    ) -> list[Path]:
        """A DICOM clip gives DICOM images, whose tags name the patient wherever they go."""
        source, folder = Source.of(self.clip, self.places.source), self.places.folder
        start = self.clip.with_name(image_stem(self.clip))
        if elsewhere:
            start = elsewhere / name_starts([self.clip], [folder or self.clip])[self.clip]
        places = Places(elsewhere) if elsewhere else self.places
        frames, as_dicom = [pick.frame for pick in picks], file_kind(self.clip) == "DICOM"
        with writing(start.parent):
            stills = write_stills(source, source.open(), frames, start, as_dicom=as_dicom)
            if not elsewhere:
                root = folder or self.clip.parent
                file_with_clip(stills, self.clip, root, self.author, progress, cancel)
            keys: dict[int, str] = {}
            for pick, still in zip(picks, stills, strict=True):
                if pick.finding and not places.source(still).exists():
                    roi = shape_of(pick.finding)
                    roi = replace(
                        roi,
                        label=self.label,
                        model=pick.model,
                        score=pick.finding.score,
                        lesion_id=keys.setdefault(pick.lesion, roi.id),
                    )
                    sheet = Sheet(places.target(still), Annotation())
                    guards = () if elsewhere else self.guards
                    write_sheet(sheet, Annotation((roi,)), open_image(still), guards=guards)
        return stills
