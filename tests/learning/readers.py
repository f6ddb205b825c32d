"""A made-up run with pictures, and scripted readers for it."""

from dataclasses import replace

import numpy as np
import PIL.Image

from medviewer.learning.builder.record import View
from medviewer.learning.builder.stored import load_run, save_run
from medviewer.learning.outputs import training_into, write_metrics
from medviewer.learning.readers.stored import reader_studies
from medviewer.models.bundle import write_bundle
from medviewer.study.reading import Sitting
from tests.learning.paper.runs import made_up_run


def run_with_pictures(root, classes=("GIST", "leiomyoma"), count=20):
    """Patient number n is in class n % len(classes), and their file names say so."""
    run, folder = made_up_run(count, classes, clinical=False), root / "model"

    def pictured(cases):
        views = []
        for at, (name, label) in enumerate(
            zip(cases.patients.ids, cases.patients.labels, strict=True)
        ):
            path = root / label / f"Zhang {name}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            pixels = np.random.default_rng(at).integers(80, 120, (48, 48), np.uint8)
            PIL.Image.fromarray(pixels).save(path)
            views.append((View(str(path), 0, "", (12, 12, 36, 36)),))
        return replace(cases, patients=replace(cases.patients, views=tuple(views)))

    request = {"seed": 0, "clinical": []}
    with training_into(folder, "", ()):
        write_bundle(folder, {"name": "made-up", "kind": "radiomics", "task": "gist"}, {})
        save_run(replace(run, sets=tuple(map(pictured, run.sets)), request=request), folder)
        write_metrics(folder, {"report": {"tables": {}, "figures": []}})
    return folder


def cases_by_code(folder):
    studies = reader_studies(load_run(folder), folder)
    return {case.code: case for study in studies for case in study.cases}


def read_by_script(package, folder, script):
    """`script(number, truth, advice)` gives an Answer. Returns the file that was handed in."""
    sitting, cases = Sitting(package), cases_by_code(folder)
    for shown in sitting.reading.cases:
        case = cases[shown.code]
        sitting.answer(shown.code, script(case.unit, case.truth, shown.advice))
    sitting.hand_in(sitting.beside_package)
    return sitting.beside_package
