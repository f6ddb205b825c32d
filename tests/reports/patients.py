"""A thyroid patient whose two nodules were read in two planes, and tied to last year's."""

import shutil
from dataclasses import replace

from medviewer.analyses.thyroid.entry import read_entry, with_entry
from medviewer.core.geometry import bounds
from medviewer.core.patient import View
from medviewer.core.roi import Annotation
from medviewer.demo.patients import write_thyroid_patient
from medviewer.formats.annotations.labelme import write_annotation
from medviewer.formats.annotations.sidecar import annotation_path
from medviewer.library.source import Source
from medviewer.library.ties import tied


def shapes(path):
    source = Source.of(path)
    return source.annotation(source.open()).rois


def store(path, *rois, **attributes):
    annotation = Annotation(rois, attributes=attributes)
    write_annotation(annotation_path(path), annotation, Source.of(path).open())


def change_form(path, **answers):
    store(path, *(with_entry(roi, replace(read_entry(roi), **answers)) for roi in shapes(path)))


def write_read_patient(folder):
    """Today's outlines are last year's, and the right nodule's are half as large again."""
    paths = write_thyroid_patient(folder)
    for at, (now, before) in enumerate(zip(paths[:4], paths[4:], strict=True)):
        source, (roi,) = Source.of(before), shapes(before)
        image = source.open()
        view = View(source.request(image, source.annotation(image), 0, {}), roi)
        x0, y0, x1, y1 = bounds(roi.points)
        x, y, zoom = (x0 + x1) / 2, (y0 + y1) / 2, 1.5 if at < 2 else 1
        points = tuple((x + zoom * (a - x), y + zoom * (b - y)) for a, b in roi.points)
        own = replace(roi, id=f"now-{at}", lesion_id=f"now-{at // 2 * 2}", points=points)
        store(now, tied(own, now, view))
    return paths


def copy_patient(paths, folder):
    """Today's four files within a copy."""
    root = paths[0].parents[1]
    shutil.copytree(root, folder)
    return [folder / path.relative_to(root) for path in paths[:4]]
