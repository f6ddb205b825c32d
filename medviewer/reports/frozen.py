"""A signed report as JSON, so that it is shown and printed as it was laid out on that day."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from medviewer.base.text import tr
from medviewer.core.finding import Fact
from medviewer.formats.annotations.labelme_shapes import roi_from_json, roi_to_json
from medviewer.formats.images.marks import calibration_from_json, calibration_to_json
from medviewer.reports.content import Report, ReportedFrame, Section, known
from medviewer.reports.layout import Page, Picture, Rule, Text, lay_out
from medviewer.reports.letterhead import picture_from, picture_text
from medviewer.reports.text import fact_text


def frozen(report: Report) -> dict[str, Any]:
    return {
        "title": report.title,
        "patient_name": report.patient_name,
        "patient": [[fact.name, fact.text] for fact in report.patient],
        "signature": " · ".join(map(fact_text, report.signature())),
        "summary": "\n".join(filter(None, (report.conclusion.strip(), report.impression.strip()))),
        "pages": [list(map(_stored, page)) for page in lay_out(report)],
        "frames": list(map(_stored_frame, report.frames)),
    }


def frozen_pages(content: Mapping[str, Any]) -> list[Page]:
    return [list(map(_mark, page)) for page in content["pages"]]


def frozen_frames(content: Mapping[str, Any]) -> list[ReportedFrame]:
    """The shapes and scales as they were signed. An addendum has none."""
    return [
        ReportedFrame(
            stored["image"],
            stored["frame"],
            tuple(filter(None, (roi_from_json(Path(), shape) for shape in stored["shapes"]))),
            stored["numbers"],
            calibration_from_json(stored["calibration"]),
            stored["key_image"],
        )
        for stored in content.get("frames", ())
    ]


def addendum_report(earlier: Sequence[Mapping[str, Any]]) -> Report:
    """To the report and the addenda so far, whose conclusions it quotes. It has no text yet.

    The content of one that was tampered with is empty.
    """
    quoted = tuple(
        Section(
            tr("Addendum {number}").format(number=at) if at else tr("The report that it adds to"),
            known(Fact("", each["summary"]), Fact("", each["signature"], detail=True)),
        )
        for at, each in enumerate(earlier)
        if each
    )
    first, own = earlier[0], tr("Addendum {number}").format(number=len(earlier))
    title = " · ".join(filter(None, (first.get("title"), own)))
    patient = tuple(Fact(name, text) for name, text in first.get("patient", ()))
    report = Report(title, first.get("patient_name", ""), patient, (), quoted, (), ())
    return replace(report, conclusion_title=own)


def _stored_frame(frame: ReportedFrame) -> dict[str, Any]:
    return {
        "image": frame.image_id,
        "frame": frame.frame,
        "shapes": list(map(roi_to_json, frame.rois)),
        "numbers": dict(frame.numbers),
        "calibration": frame.calibration and calibration_to_json(frame.calibration),
        "key_image": frame.is_key_image,
    }


def _stored(mark: Text | Rule | Picture) -> dict[str, Any]:
    if isinstance(mark, Picture):
        return {**vars(mark), "pixels": picture_text(mark.pixels, "JPEG")}
    return vars(mark)


def _mark(stored: dict[str, Any]) -> Text | Rule | Picture:
    if "pixels" in stored:
        return replace(Picture(**stored), pixels=picture_from(stored["pixels"]))
    return Text(**stored) if "text" in stored else Rule(**stored)
