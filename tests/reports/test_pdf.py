import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import dcmread

from benchmarks import scan_edits
from medviewer import analyze, load_model
from medviewer.analyses.performance import figures_text, held_out_tests
from medviewer.analyses.thyroid.entry import (
    Composition,
    Echogenicity,
    Entry,
    Focus,
    Margin,
    Plane,
    with_entry,
)
from medviewer.cli.main import main
from medviewer.core.finding import Fact
from medviewer.core.geometry import bounds
from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.demo.eus import eus_phantom
from medviewer.demo.scans import write_phantom
from medviewer.demo.thyroid import SUSPICIOUS, thyroid_phantom
from medviewer.formats.annotations.labelme import write_annotation
from medviewer.formats.annotations.sidecar import annotation_path
from medviewer.formats.images.opening import open_image
from medviewer.models.catalog import find_model
from medviewer.reports import layout
from medviewer.reports.content import Report, Section
from medviewer.reports.pdf import pdf_bytes
from tests.formats.making import write_picture
from tests.reports.pdf_reading import page_texts, poppler

DISCLAIMER = "For research use; not a medical device"
PLAIN = Report("Report", "", (), (), (), (), ())


def annotate(path, *rois, conclusion=""):
    stored = {"version": 1, "conclusions": {"thyroid": conclusion}}  # as 0.1.0 and 0.2.0 did
    annotation = Annotation(rois, attributes={"report": stored})
    write_annotation(annotation_path(path), annotation, open_image(path))


def report(tmp_path, *arguments, status=0):
    assert main(["report", *map(str, arguments), "--out", str(tmp_path / "报告.pdf")]) == status
    pages = page_texts(tmp_path / "报告.pdf")
    assert all(DISCLAIMER in page for page in pages)
    return pages


@pytest.fixture(scope="module")
def two_views(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    findings = Entry(
        Composition.SOLID, Echogenicity.HYPOECHOIC, None, Margin.IRREGULAR, (Focus.PUNCTATE,)
    )
    for plane, entry in ((Plane.TRANSVERSE, findings), (Plane.LONGITUDINAL, Entry())):
        phantom = thyroid_phantom(SUSPICIOUS, transverse=plane is Plane.TRANSVERSE)
        path = folder / f"{plane}.dcm"
        write_phantom(path, [phantom])
        dataset = dcmread(path)
        dataset.SpecificCharacterSet, dataset.PatientName = "ISO_IR 192", "王^小东"
        dataset.save_as(path)
        roi = Roi("nodule", Shape.POLYGON, phantom.outline, lesion_id="one")
        annotate(path, with_entry(roi, replace(entry, plane=plane)), conclusion="建议穿刺")
    return folder


def test_a_thyroid_report_holds_the_whole_assessment(two_views, tmp_path):
    pages = report(tmp_path, "thyroid", two_views, "--doctor", "李医生")
    text = " ".join(pages)
    assert len(pages) <= 2 and "Nodule 2" not in text and text.count("建议穿刺") == 1
    assert text.count("Advice (") == 1 and "88%, AUC" not in text and "AUC 0.97" not in text
    assert "Patient score" not in text
    for wanted in (
        "小东",
        "李医生",
        "TR5, highly suspicious (12 points)",
        "FNA (10 mm or more)",
        "4C, risk 50–90%",
        "mL",
        "rate of 10%",
        "Test set, TN3K",
        "synthetic phantom",
        find_model("thyroid-classifier").version,
    ):
        assert wanted in text
    for test in held_out_tests(find_model("thyroid-classifier")):
        assert text.count(figures_text(test, intervals=True)) == 1
        assert figures_text(test) not in text
    assert text.index("建议穿刺") < text.index("Impression") < text.index("Findings")
    assert poppler("pdfimages", "-list", tmp_path / "报告.pdf").count(b" rgb ") == 2
    fonts = poppler("pdffonts", tmp_path / "报告.pdf").decode().splitlines()[2:]
    assert all("WenQuanYi" in font and " yes " in font for font in fonts)


def test_many_nodules_still_fit_two_pages(tmp_path):
    write_phantom(path := tmp_path / "many.dcm", [thyroid_phantom(SUSPICIOUS)])
    entry = Entry(
        Composition.SOLID,
        Echogenicity.HYPOECHOIC,
        None,
        Margin.SMOOTH,
        (Focus.RIM,),
        Plane.TRANSVERSE,
    )
    boxes = [((x, 150), (x + 60, 200)) for x in range(100, 460, 60)]
    annotate(path, *(with_entry(Roi("nodule", Shape.RECTANGLE, box), entry) for box in boxes))
    pages = report(tmp_path, "thyroid", path)
    assert len(pages) == 2 and "2 more, none with advice, are not listed" in pages[0]


def test_patients_are_kept_apart_and_a_bad_file_stops_nothing(two_views, tmp_path, capsys):
    folder = shutil.copytree(two_views, tmp_path / "all")
    write_phantom(
        folder / "other.dcm", [thyroid_phantom(None, transverse=False, seed=4)], patient="B"
    )
    (folder / "broken.png").write_bytes(b"")
    pages = report(tmp_path, "thyroid", folder, status=1)
    (other,) = (page for page in pages if "PHANTOM-B" in page)
    assert "no finding" in other and "not a benign result" in other and "小东" not in other
    assert "broken.png" in capsys.readouterr().err


def test_unreviewed_findings_stand_apart_without_advice(two_views, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    unseen = shutil.copy(two_views / "transverse.dcm", folder / "unseen.dcm")
    result, findings = " ".join(report(tmp_path, "thyroid", unseen)).split("Unreviewed findings")
    assert "None was drawn or accepted" in result and "%" not in result and " mm" not in result
    assert "Finding A unseen.dcm" in findings
    assert not any(word in result + findings for word in ("Nodule 1", "FNA", "Follow up", "DL"))

    shutil.copytree(two_views, folder, dirs_exist_ok=True)
    result, findings = " ".join(report(tmp_path, "thyroid", folder)).split("Unreviewed findings")
    alone = " ".join(report(tmp_path, "thyroid", two_views))
    assert alone.startswith(result.split("Nodule 1")[0]) and "Nodule 2" not in result
    assert "Finding A unseen.dcm" in findings and "unseen.dcm" not in result


def test_a_detected_gist_gets_no_advice(tmp_path):
    write_phantom(path := tmp_path / "eus.dcm", [thyroid_phantom(SUSPICIOUS)], body_part="STOMACH")
    (result,) = analyze("gist", path, model=load_model("thyroid-detector"))
    assert [(bool(each["size_mm"]), each["advice"]) for each in result["findings"]] == [
        (True, None)
    ]
    (page,) = report(tmp_path, "gist", path, "--model", "thyroid-detector")
    assert "Finding A" in page and "ESGE" not in page


def test_every_gist_is_listed_with_its_advice(tmp_path):
    write_phantom(path := tmp_path / "eus.dcm", [eus_phantom()], body_part="STOMACH")
    boxes = [((x, 150), (x + 40, 200)) for x in range(100, 400, 50)]
    annotate(path, *(Roi("lesion", Shape.RECTANGLE, box) for box in boxes))
    assert " ".join(report(tmp_path, "gist", path)).count("ESGE") == 6


def test_nameless_pictures_get_one_report_a_folder(tmp_path):
    for name in ("P1/a", "P1/b", "P2/a", "P2/b", "P3/a", "P3/b"):
        write_picture(tmp_path / f"cases/{name}.png")
    for paths in ([tmp_path / "cases"], sorted(tmp_path.glob("cases/*"))):
        pages = report(tmp_path, "gist", *paths)
        assert [f"Patient ID P{n}" in page for n, page in enumerate(pages, 1)] == [True] * 3


def test_loose_pictures_are_one_patients_only_on_the_doctors_word(tmp_path, capsys):
    for name in ("a", "b"):
        write_picture(tmp_path / f"scans/{name}.png")
    assert len(report(tmp_path, "gist", tmp_path / "scans")) == 2
    assert "add --patient" in capsys.readouterr().err
    assert len(report(tmp_path, "gist", tmp_path / "scans", "--patient", "Li Na")) == 1


def test_another_tasks_option_is_ignored(tmp_path):
    write_picture(path := tmp_path / "a.png")
    assert len(report(tmp_path, "gist", path, "--diameter", "11")) == 1


def test_a_gist_report_measures_without_a_model(tmp_path):
    phantom = eus_phantom()
    write_phantom(path := tmp_path / "eus.dcm", [phantom], body_part="STOMACH")
    x0, y0, x1, y1 = bounds(phantom.outline)
    annotate(path, Roi("lesion", Shape.RECTANGLE, ((x0, y0), (x1, y1))))
    (page,) = report(tmp_path, "gist", path)
    assert "no model" in page and " mm" in page and "probability of" not in page


def test_each_chest_film_gets_a_page_with_its_limits(data, tmp_path):
    films = [row["file"] for row in scan_edits.held_out_rows("chest", 2)]
    pages = report(tmp_path, "chest", *films, "--patient", "=1+1", "--conclusion", "<b>x</b> &amp;")
    assert len(pages) == 2
    for wanted in ("probability of pneumonia", "The model knows", "=1+1", "<b>x</b> &amp;"):
        assert all(wanted in page for page in pages)


def test_a_cornea_report_has_its_category_and_indices(data, tmp_path):
    exam = next((data / "pentacam").rglob("CASE_0*ELE.CSV"))
    pages = report(tmp_path, "cornea", exam)
    assert len(pages) <= 2 and "Category" in pages[0] and "Kmax" in " ".join(pages)


def test_nothing_is_written_over_an_image_or_from_nothing(tmp_path):
    (image := tmp_path / "a.png").write_bytes(b"not a picture")
    assert main(["report", "chest", str(image), "--out", str(image)]) == 2
    assert main(["report", "chest", str(image), "--out", str(tmp_path / "a.pdf")]) == 1
    assert list(tmp_path.iterdir()) == [image]


def test_a_long_conclusion_is_never_cut(tmp_path):
    lines = [f"line {number} 结论" for number in range(120)]
    (tmp_path / "long.pdf").write_bytes(pdf_bytes([replace(PLAIN, conclusion="\n".join(lines))]))
    text = " ".join(page_texts(tmp_path / "long.pdf"))
    assert all(line in text for line in lines)


@given(st.text(st.sampled_from("aW 甲，。\n\t<\0é"), max_size=400))
def test_any_text_stays_within_the_margins_and_loses_nothing(text):
    def visible(characters):
        return [each for each in characters if each.isprintable() and not each.isspace()]

    assert visible("".join(layout.wrap(text, 9, 80))) == visible(text)
    filled = replace(PLAIN, patient_name=text, sections=(Section(text, (Fact(text, text),)),))
    for mark in (mark for page in layout.lay_out(filled) for mark in page):
        if isinstance(mark, layout.Text):
            assert mark.x + layout._width(mark.text, mark.size) <= layout.PAGE_WIDTH - 45
            assert mark.baseline < layout.PAGE_HEIGHT - 30
