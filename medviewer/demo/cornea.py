"""Synthetic corneas: two toric, aspheric surfaces with a Gaussian cone, measured with noise.

The spreads follow published normal and keratoconic values. No real exam enters them.
"""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from medviewer.analyses.cornea.rule import Category
from medviewer.analyses.cornea.surfaces import FRONT_POWER, axial_radius_mm, thickness_mm
from medviewer.core.cornea import APEX, RADIUS_MM, X_MM, Y_MM, CorneaExam, Eye, Grid
from medviewer.core.geometry import as_points
from medviewer.core.types import Array, Point
from medviewer.formats.pentacam.writer import write_exam

_CORNEA_INDEX, _AQUEOUS_INDEX = 1.376, 1.336
_NORMAL_THICKENING = 0.0186
"""The share by which a normal cornea is thicker 1 mm from its thinnest point."""


@dataclass(frozen=True)
class Cornea:
    """A right eye; +x is nasal. A left eye is its mirror image."""

    radius_mm: float = 7.75
    astigmatism_d: float = 0.8
    flat_axis_deg: float = 0.0
    asphericity: float = -0.28
    back_asphericity: float = -0.3
    thickness_um: float = 545.0
    thickening: float = 0.95
    """How fast it thickens outwards, against a normal cornea."""
    thinnest_mm: Point = (-0.45, -0.3)
    diameter_mm: float = 11.8
    chamber_depth_mm: float = 3.1
    cone_d: float = 0.0
    """The curvature that the cone adds at its peak."""
    cone_mm: Point = (-0.4, -1.1)
    cone_width_mm: float = 1.35
    cone_thinning_um: float = 0.0
    irregularity: float = 1.0
    """Scales the gentle unevenness that every real cornea has."""
    shape_seed: int = 0


def random_cornea(random: np.random.Generator, category: Category) -> Cornea:
    normal, uniform = random.normal, random.uniform
    diameter_mm = float(np.clip(normal(11.7, 0.5), 10.2, 13.0))
    smallness = 11.7 - diameter_mm  # small corneas are steeper, and thicken faster
    asphericity = normal(-0.26, 0.13)
    cornea = Cornea(
        radius_mm=normal(7.63 - 0.2 * smallness, 0.21),
        astigmatism_d=min(random.gamma(2.0, 0.6), 6.0),
        flat_axis_deg=normal(0, 14) if random.random() < 0.8 else uniform(0, 180),
        asphericity=asphericity,
        back_asphericity=asphericity + normal(0.04, 0.12),
        thickness_um=normal(543, 30),
        thickening=max(0.5, normal(0.93 + 0.1 * smallness, 0.11)),
        thinnest_mm=(normal(-0.45, 0.22), normal(-0.3, 0.22)),
        diameter_mm=diameter_mm,
        chamber_depth_mm=normal(3.1 - 0.3 * smallness, 0.28),
        irregularity=uniform(0.5, 1.5),
        shape_seed=int(random.integers(2**31)),
    )
    if category is Category.NORMAL:
        return cornea
    angle, distance = np.radians(normal(250, 30)), min(abs(normal(1.25, 0.55)), 2.8)
    width_mm = uniform(1.0, 2.0)
    if category is Category.SUSPECT:
        cone_d, thinning, thinner = uniform(0.4, 2.8), uniform(4, 26), normal(22, 12)
    else:
        cone_d = float(np.exp(uniform(np.log(6 / width_mm**0.5), np.log(30 / width_mm))))
        height_um = cone_d / FRONT_POWER * width_mm**2 * 1000
        thinning, thinner = min(height_um * uniform(0.5, 1.3), 170), normal(15, 14)
        cornea = replace(cornea, astigmatism_d=cornea.astigmatism_d + uniform(0, 3))
        cornea = replace(cornea, flat_axis_deg=normal(15, 25))
    return replace(
        cornea,
        cone_d=cone_d,
        cone_mm=(distance * np.cos(angle), distance * np.sin(angle)),
        cone_width_mm=width_mm,
        cone_thinning_um=thinning,
        thickness_um=cornea.thickness_um - thinner,
    )


def simulate_exam(
    cornea: Cornea,
    eye: Eye = Eye.RIGHT,
    *,
    seed: int = 0,
    noise: float = 1.0,
    patient: str = "Simulated Eye",
    taken: datetime = datetime(2024, 1, 15, 9, 30),
) -> CorneaExam:
    """One measurement, rounded as the device rounds it. `seed` varies the noise and the eyelid."""
    random = np.random.default_rng(seed)
    front, back = _surfaces_mm(cornea)
    front = front + _unevenness_mm(random, 0.7, 0.2 * noise)
    back = back + _unevenness_mm(random, 0.7, 0.7 * noise)
    lid_mm = random.uniform(4.1, 5.8)
    open_eye = lid_mm - 0.03 * X_MM**2 >= Y_MM
    reach_mm = cornea.diameter_mm / 2 - 0.1
    outer = open_eye & (reach_mm >= RADIUS_MM)
    inner = open_eye & (max(reach_mm - 0.6, 4.3) >= RADIUS_MM)
    lens = back[APEX, APEX] + cornea.chamber_depth_mm + np.minimum(RADIUS_MM, 2.5) ** 2 / 22
    measured = {
        Grid.FRONT_SAG: ((front - front[APEX, APEX]) * 1000, 0, outer),
        Grid.BACK_SAG: ((back - np.nanmin(back)) * 1000, 0, inner),
        Grid.FRONT_RADIUS: (axial_radius_mm(front), 2, outer),
        Grid.BACK_RADIUS: (axial_radius_mm(back), 2, inner),
        Grid.THICKNESS: (thickness_mm(front, back) * 1000, 0, inner),
        Grid.TOTAL_POWER: (_total_power_d(front, back), 1, inner),
        Grid.CHAMBER_DEPTH: (lens - back, 2, inner & (lens > back)),
    }
    side = 1 if eye is Eye.RIGHT else -1
    grids = {
        kind: np.ascontiguousarray(np.where(seen, values.round(decimals), np.nan)[:, ::side])
        for kind, (values, decimals, seen) in measured.items()
    }
    pupil = (-side * random.normal(0.1, 0.1), random.normal(0.1, 0.1))
    angles = np.linspace(0, 2 * np.pi, 256, endpoint=False)
    outline = pupil + random.uniform(1.3, 2.0) * np.column_stack([np.cos(angles), np.sin(angles)])
    return CorneaExam(
        Path(patient),
        grids,
        eye,
        patient_name=patient,
        taken=taken,
        quality="OK",
        quality_ok=True,
        diameter_mm=round(cornea.diameter_mm, 1),
        pupil_outline_mm=as_points(outline),
        pupil_centre_mm=pupil,
        simulated=True,
    )


def write_demo(folder: Path) -> list[Path]:
    """A healthy person, one with small corneas, and a cone that grows over three visits."""
    healthy = Cornea(shape_seed=1)
    small = Cornea(7.5, 1.6, 8, thickness_um=520, thickening=1.4, diameter_mm=10.9, shape_seed=2)
    weak = Cornea(astigmatism_d=2.2, flat_axis_deg=18, thickness_um=512, shape_seed=3)
    visits = [
        ("Simulated Healthy", Eye.RIGHT, 2024, healthy),
        ("Simulated Healthy", Eye.LEFT, 2024, replace(healthy, thickness_um=549, shape_seed=4)),
        ("Simulated Small", Eye.RIGHT, 2024, small),
        ("Simulated Cone", Eye.LEFT, 2024, replace(weak, cone_d=2.2, cone_thinning_um=22)),
    ]
    for year, cone_d in ((2022, 5.0), (2023, 7.0), (2024, 9.5)):
        cornea = replace(weak, cone_d=cone_d, cone_thinning_um=4.5 * cone_d)
        visits.append(("Simulated Cone", Eye.RIGHT, year, cornea))
    visits.append(("Simulated Cone", Eye.LEFT, 2023, replace(weak, cone_d=2, cone_thinning_um=20)))
    exams = (
        simulate_exam(cornea, eye, seed=seed, patient=name, taken=datetime(year, 3, 18, 9, seed))
        for seed, (name, eye, year, cornea) in enumerate(visits)
    )
    return [write_exam(folder, exam)[0] for exam in exams]


def _surfaces_mm(cornea: Cornea) -> tuple[Array, Array]:
    random = np.random.default_rng(cornea.shape_seed)
    thickness = cornea.thickness_um / 1000
    cylinder = cornea.astigmatism_d / FRONT_POWER
    front = _biconic_mm(1 / cornea.radius_mm, cylinder, cornea.flat_axis_deg, cornea.asphericity)
    # Concentric surfaces keep one thickness; what the back curves beyond that makes it thicken.
    extra = 2 * _NORMAL_THICKENING * cornea.thickening * thickness
    curvature = 1 / (cornea.radius_mm - thickness) + extra
    back = _biconic_mm(curvature, cylinder * 1.2, cornea.flat_axis_deg, cornea.back_asphericity)
    back += thickness + 0.0015 * (Y_MM**2 - X_MM**2) / 2
    back -= extra * (X_MM * cornea.thinnest_mm[0] + Y_MM * cornea.thinnest_mm[1])
    shared = _unevenness_mm(random, 2.0, 4.0 * cornea.irregularity)
    front += shared
    back += shared + _unevenness_mm(random, 2.0, 2.5 * cornea.irregularity)
    squared = (X_MM - cornea.cone_mm[0]) ** 2 + (Y_MM - cornea.cone_mm[1]) ** 2
    cone = np.exp(-squared / (2 * cornea.cone_width_mm**2))
    height = cornea.cone_d / FRONT_POWER * cornea.cone_width_mm**2
    return front - height * cone, back - (height + cornea.cone_thinning_um / 1000) * cone


def _biconic_mm(curvature: float, cylinder: float, flat_deg: float, asphericity: float) -> Array:
    cosine, sine = np.cos(np.radians(flat_deg)), np.sin(np.radians(flat_deg))
    along, across = (X_MM * cosine + Y_MM * sine) ** 2, (Y_MM * cosine - X_MM * sine) ** 2
    flat, steep = curvature - cylinder / 2, curvature + cylinder / 2
    root = 1 - (1 + asphericity) * (flat**2 * along + steep**2 * across)
    return (flat * along + steep * across) / (1 + np.sqrt(np.where(root > 0.1, root, np.nan)))


def _unevenness_mm(random: np.random.Generator, width_mm: float, deviation_um: float) -> Array:
    """Smooth noise whose bumps are about `width_mm` in radius."""
    knots = np.arange(-10, 10, width_mm * 0.7)
    bumps = np.exp(-(((X_MM[0][:, None] - knots) / width_mm) ** 2))
    bumps /= np.linalg.norm(bumps, axis=1, keepdims=True)
    return bumps @ random.normal(0, deviation_um / 1000, (len(knots),) * 2) @ bumps.T


def _total_power_d(front: Array, back: Array) -> Array:
    """The power that bends a ray parallel to the axis as both surfaces do, by Snell's law."""

    def tilt(sag: Array) -> Array:
        return np.arcsin(np.clip(RADIUS_MM / axial_radius_mm(sag), -1, 1))

    front_tilt, back_tilt = tilt(front), tilt(back)
    inside = front_tilt - np.arcsin(np.sin(front_tilt) / _CORNEA_INDEX)
    refracted = np.clip(np.sin(back_tilt - inside) * _CORNEA_INDEX / _AQUEOUS_INDEX, -1, 1)
    with np.errstate(invalid="ignore", divide="ignore"):
        power = 1000 * _AQUEOUS_INDEX * np.tan(back_tilt - np.arcsin(refracted)) / RADIUS_MM
    power[APEX, APEX] = power[APEX, APEX + 1]
    return power
