"""The findings form: its draft, the risk grade, and its way into a model."""

from dataclasses import replace

import pytest

import medviewer
from medviewer.analyses.description import Earlier
from medviewer.analyses.detections import views_of
from medviewer.analyses.gist.entry import (
    Border,
    Echo,
    Entry,
    Layer,
    Sign,
    Site,
    read_entry,
    with_entry,
)
from medviewer.analyses.gist.risk import risk
from medviewer.analyses.gist.task import TASK
from medviewer.core.patient import Lesion
from medviewer.learning.manifest.cases import read_cases
from medviewer.library.folder import Library
from tests.analyses.thyroid.test_nodule import drawn
from tests.radiomics.lesions import json_lines, lesion, run, save, speckle, trained_model

PROVEN = Entry(Site.BODY, proven_gist=True)


def mass(long_mm, *entries, **options):
    request = drawn(10 * long_mm, 5 * long_mm, **options)
    rois = tuple(with_entry(request.rois[0], entry) for entry in entries or [Entry()])
    return Lesion(tuple(views_of(replace(request, rois=rois), None)))


@pytest.mark.parametrize(
    ("sizes_mm", "gastric", "other"),
    [
        ((1, 20), "very low, intermediate, high", "very low, high, high"),
        ((20.01, 50), "low, intermediate, high", "low, high, high"),
        ((50.01, 100), "intermediate, high, high", "high, high, high"),
        ((100.01, 300), "high, high, high", "high, high, high"),
    ],
)
def test_each_cell_of_the_modified_nih_table_at_its_edges(sizes_mm, gastric, other):
    for site, row in ((Site.CARDIA, gastric), (Site.OESOPHAGUS, other), (Site.RECTUM, other)):
        for counts, grade in zip(((0, 5), (6, 10), (11, 99)), row.split(", "), strict=True):
            entries = (replace(PROVEN, site=site, mitoses=count) for count in counts)
            found = {risk(entry, mm).grade for entry in entries for mm in sizes_mm}
            assert found == {f"{grade} risk"}


@pytest.mark.parametrize(
    ("changes", "size_mm", "grade", "said"),
    [
        ({}, 30, None, "needs the mitotic count"),
        ({"mitoses": 0}, None, None, "needs a size"),
        ({"mitoses": 6, "site": None}, 30, None, "needs the site"),
        ({"mitoses": 5, "site": None}, 30, "low risk", "30.0 mm on ultrasound"),
        ({"mitoses": 0, "specimen_mm": 51}, 30, "intermediate risk", "specimen 51.0 mm"),
        ({"rupture": True}, None, "high risk", "tumour rupture"),
        ({"mitoses": 6, "site": Site.DUODENUM}, 20, "high risk", "Some printings"),
        ({"mitoses": 11}, 50, "high risk", "Some printings"),
    ],
)
def test_a_grade_is_given_only_if_nothing_missing_could_change_it(changes, size_mm, grade, said):
    found = risk(replace(PROVEN, **changes), size_mm)
    assert found.grade == grade and said in found.text


def test_the_draft_joins_the_frames_and_leaves_out_what_they_dispute():
    first = Entry(Site.FUNDUS, Layer.MUSCULARIS_PROPRIA, Echo.HYPOECHOIC, border=Border.REGULAR)
    second = Entry(border=Border.IRREGULAR, cystic_spaces=Sign.ABSENT, mitoses=20)
    said = TASK.describe(mass(24, first, second), "20240402", [Earlier(mass(18), "20230328")])
    assert said.findings == (
        "Subepithelial lesion of the gastric fundus, arising from the muscularis propria (layer "
        "4). Hypoechoic, no cystic spaces. It measures 24.0 × 12.0 mm. Largest diameter 18.0 mm "
        "on 2023-03-28, now 24.0 mm (+6.0 mm)."
    )
    assert "+6.0 mm. ESGE 2022: Over 20 mm." in said.impression
    assert "risk" not in said.impression and said.answer == ""


def test_advice_and_growth_fit_the_site_and_the_pathology():
    assert "cover only gastric" in TASK.describe(mass(15, Entry(Site.DUODENUM))).impression
    elsewhere = [Earlier(mass(9, Entry(Site.DUODENUM)), "20230101")]
    assert "another organ" in TASK.describe(mass(15, PROVEN), "20240101", elsewhere).findings
    unscaled = [Earlier(mass(9, spacing=None), "20230101")]
    assert "no scale" in TASK.describe(mass(15), "20240101", unscaled).findings
    proven = mass(24, replace(PROVEN, mitoses=0))
    assessed = TASK.assess(proven)
    assert TASK.describe(proven).answer == "GIST · low risk" and assessed.diagnosed
    assert [fact.name for fact in assessed.card if fact.advice] == [
        "Once GIST is proven (ACG 2023)"
    ]


@pytest.mark.parametrize("stored", [3, {"site": [], "mitoses": True, "specimen_mm": -1}])
def test_a_damaged_form_counts_as_unanswered(stored):
    assert read_entry(lesion(attributes={"eus": stored})) == Entry()


def test_the_form_of_one_frame_is_a_models_input_from_training_to_use(tmp_path, capsys):
    root, entered = tmp_path / "study", {}
    for seed in range(28):
        layer = Layer.MUSCULARIS_PROPRIA if seed % 2 else Layer.SUBMUCOSA
        described = with_entry(lesion(), Entry(wall_layer=layer, proven_gist=True, mitoses=3))
        save(root / f"P{seed}/a.png", speckle(seed), [described if seed else lesion()], 0.3)
        save(root / f"P{seed}/b.png", speckle(seed + 50), [lesion()], 0.3)
        entered["lesion", f"P{seed}", "1"] = {"pathology": "GIST" if seed % 2 else "leiomyoma"}
    entered["lesion", "P0", "1"]["wall layer"] = "黏膜下层"
    Library(root).enter(entered, "test")
    cases = read_cases(root, approved_only=False)
    assert {(case.label, case.columns["wall layer"]) for case in cases} == {
        ("GIST", "muscularis propria"),
        ("leiomyoma", "submucosa"),
    }
    assert not any("mitoses" in case.columns for case in cases)

    quick = ("outlines=all", "selection=lasso", "folds=3", "nested=no", "figures=no")
    settings = (word for each in (*quick, "filters=original") for word in ("--set", each))
    model = tmp_path / "model"
    train = "train", "radiomics", root, "--out", model, "--jobs", 1
    assert run(*train, "--clinical", "wall_layer", *settings) == 0
    capsys.readouterr()
    analyze = "analyze", "gist", root / "P0", root / "P1", "--model", model, "--jobs", 1
    assert run(*analyze, "--json", "--by", "lesion") == 0
    from_study, from_form = json_lines(capsys)
    assert from_study["probability"] < from_study["threshold"] < from_form["probability"]


def test_analyze_reads_the_studys_data_and_notices_a_change(tmp_path, tmp_path_factory, capsys):
    model = trained_model(tmp_path_factory)
    path = save(tmp_path / "P1/a.png", speckle(grain=2), [lesion()], 0.3)
    save(tmp_path / "P2/a.png", speckle(5), [lesion()], 0.3)

    def judged(**entered):
        Library(tmp_path).enter({("lesion", "P1", "1"): entered}, "test")
        capsys.readouterr()
        run("analyze", "gist", path, "--model", model, "--json", "--resume")
        return json_lines(capsys)[0]

    def given(**clinical):
        loaded = medviewer.load_model(model)
        return medviewer.analyze("gist", path, model=loaded, clinical=clinical)[0]["probability"]

    young, old = given(age=41, site="body"), given(age=80, site="body")
    assert judged(age="41", site="胃体")["probability"] == young != old
    assert judged(age="80")["probability"] == old
    assert given(age=41) == young
    unknown = judged(site="rectum")
    assert unknown["status"] == "assessed" and any("never seen" in w for w in unknown["warnings"])
