"""A small synthetic study, outlined and approved, on which to try the model builder."""

from pathlib import Path

import numpy as np

from medviewer.demo.eus import eus_phantom
from medviewer.demo.scans import Visit, outline_of, write_outline, write_phantom
from medviewer.library.store.folder import start_study

_PATIENTS = 40


def write_study(folder: Path) -> list[Path]:
    """The "GISTs" tend to be larger and uneven, with exceptions, so that no model is perfect."""
    rng, paths = np.random.default_rng(0), []
    for number in range(1, _PATIENTS + 1):
        gist = number % 2 == 1
        long_mm = float(np.clip(rng.normal(20 if gist else 16, 4), 9, 28))
        phantom = eus_phantom(long_mm=long_mm, uneven=gist != (number % 7 == 0), seed=100 + number)
        born, sex = f"{rng.integers(1945, 1985)}0701", str(rng.choice(["F", "M"]))
        visit, patient = Visit("20000101", "Synthetic study", born, sex), f"S{number:02}"
        paths.append(folder / ("GIST" if gist else "leiomyoma") / patient / f"{patient}.dcm")
        write_phantom(paths[-1], [phantom], patient=patient, body_part="STOMACH", visit=visit)
        write_outline(paths[-1], outline_of(phantom, "lesion", f"phantom-{patient}"), approved=True)
    start_study(folder)
    return paths
