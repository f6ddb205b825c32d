"""What a planned ablation would leave of a cornea."""

import math
from dataclasses import dataclass

from medviewer.analyses.cornea.fellow import Scan
from medviewer.analyses.cornea.rule import Category
from medviewer.analyses.description import paragraph
from medviewer.base.text import tr
from medviewer.formats.pentacam.notes import Plan

HIGH_RISK_PERCENT = 40
"""Of tissue altered (Santhiago et al., AJO 2014;158:87)."""


@dataclass(frozen=True)
class Outcome:
    figures: str
    """In sentences: the plan and what it leaves, or why that cannot be told."""
    cautions: tuple[str, ...] = ()
    bed_um: float | None = None
    altered_percent: float | None = None


def outcome(plan: Plan, scan: Scan) -> Outcome | None:
    """None until the plan has both depths."""
    if plan.flap_um is None or plan.ablation_um is None:
        return None
    planned = tr("Planned: flap {flap:g} µm, ablation {ablation:g} µm.")
    planned = planned.format(flap=plan.flap_um, ablation=plan.ablation_um)
    thinnest_um, central_um = scan.indices["thinnest_um"], scan.indices["apex_thickness_um"]
    if scan.failed_quality:
        return Outcome(paragraph(planned, tr("No figures are given: the scan failed its check.")))
    if not (thinnest_um and central_um):
        return Outcome(paragraph(planned, tr("No figures are given without the pachymetry map.")))
    depth_um = plan.flap_um + plan.ablation_um
    bed_um, percent = round(thinnest_um - depth_um, 6), round(100 * depth_um / central_um, 6)
    if bed_um <= 0:
        return Outcome(planned, (tr("The plan is as deep as the cornea is thick, or deeper."),))
    # Rounded down, so that neither reads as its limit while it is under it.
    figures = tr("Residual stromal bed {bed} µm, tissue altered {percent:.1f}%.").format(
        bed=math.floor(bed_um), percent=math.floor(round(10 * percent, 4)) / 10
    )
    cautions = []
    if bed_um < plan.floor_um:
        text = tr("The residual stromal bed would be under the floor of {floor:g} µm.")
        cautions.append(text.format(floor=plan.floor_um))
    if percent >= HIGH_RISK_PERCENT:
        cautions.append(tr("Tissue altered would be 40% or more: high risk of ectasia."))
    if scan.category is not Category.NORMAL:
        cautions.append(tr("The screening is not normal, so these figures do not clear the eye."))
    return Outcome(paragraph(planned, figures), tuple(cautions), bed_um, percent)
