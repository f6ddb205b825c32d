"""Synthetic patients who were seen twice. Each function gives the files, newest exam first."""

from dataclasses import replace
from pathlib import Path

from medviewer.analyses.thyroid.entry import (
    Composition,
    Echogenicity,
    Entry,
    Focus,
    Level,
    Margin,
    Orientation,
    Side,
    with_entry,
)
from medviewer.base.text import iso_date
from medviewer.core.size import Plane
from medviewer.demo.chest import chest_phantom
from medviewer.demo.eus import eus_phantom
from medviewer.demo.scans import Visit, outline_of, write_outline, write_phantom
from medviewer.demo.thyroid import PARTLY_CYSTIC, SUSPICIOUS, thyroid_phantom

_RIGHT = Entry(
    Composition.SOLID,
    Echogenicity.HYPOECHOIC,
    Orientation.TALLER,
    Margin.IRREGULAR,
    (Focus.PUNCTATE,),
    side=Side.RIGHT,
    level=Level.MIDDLE,
)
_LEFT = Entry(
    Composition.MIXED,
    Echogenicity.HYPER_OR_ISOECHOIC,
    Orientation.WIDER,
    Margin.SMOOTH,
    (Focus.NONE,),
    side=Side.LEFT,
    level=Level.MIDDLE,
)


def write_thyroid_patient(folder: Path) -> list[Path]:
    """Two nodules in two planes. Last year's exam was read; the right nodule has grown since."""
    now = Visit("20240415", "Thyroid ultrasound", "19710602", "F")
    smaller = replace(SUSPICIOUS, width_mm=6.0, depth_mm=7.5, length_mm=8.0, calcifications=4)
    paths: list[Path] = []
    for visit, right in ((now, SUSPICIOUS), (replace(now, date="20230410"), smaller)):
        for number, plane in enumerate([Plane.TRANSVERSE, Plane.LONGITUDINAL] * 2, 1):
            side, nodule, entry = ("right", right, _RIGHT)
            if number > 2:
                side, nodule, entry = ("left", PARTLY_CYSTIC, _LEFT)
            phantom = thyroid_phantom(
                nodule,
                transverse=plane is Plane.TRANSVERSE,
                right=side == "right",
                seed=len(paths) + 1,
            )
            paths.append(folder / iso_date(visit.date) / f"{number}-{side}-{plane.value}.dcm")
            write_phantom(paths[-1], [phantom], patient="Thyroid", visit=visit, number=number)
            if visit is not now:
                roi = outline_of(phantom, "nodule", f"phantom-{side}-{plane.value}")
                roi = replace(roi, lesion_id=f"phantom-{side}-{Plane.TRANSVERSE.value}")
                write_outline(paths[-1], with_entry(roi, replace(entry, plane=plane)))
    return paths


def write_gist_patient(folder: Path) -> list[Path]:
    """A mass under surveillance, outlined on each frame, that has grown and become uneven."""
    now = Visit("20240402", "Endoscopic ultrasound", "19590914", "M")
    paths: list[Path] = []
    for visit, sizes_mm in ((now, (24, 22, 19)), (replace(now, date="20230328"), (17, 15))):
        for number, long_mm in enumerate(sizes_mm, 1):
            phantom = eus_phantom(long_mm=long_mm, uneven=visit is now, seed=len(paths) + 20)
            paths.append(folder / iso_date(visit.date) / f"{number}-mass.dcm")
            write_phantom(
                paths[-1],
                [phantom],
                patient="GIST",
                body_part="STOMACH",
                visit=visit,
                number=number,
            )
            roi = outline_of(phantom, "lesion", f"phantom-{visit.date}-{number}")
            write_outline(paths[-1], replace(roi, lesion_id=f"phantom-{visit.date}-1"))
    return paths


def write_chest_patient(folder: Path) -> list[Path]:
    """An opacity that the earlier film did not show."""
    now = Visit("20240325", "Chest X-ray", "19820130", "M", film=True)
    paths: list[Path] = []
    for visit in (now, replace(now, date="20231106")):
        paths.append(folder / iso_date(visit.date) / "chest.dcm")
        phantom = chest_phantom(opacity=visit is now)
        write_phantom(paths[-1], [phantom], patient="Chest", body_part="CHEST", visit=visit)
    return paths
