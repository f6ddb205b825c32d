import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import medviewer
from medviewer.analyses.cornea.clinic_limits import limits_path, read_limits
from medviewer.analyses.cornea.limits import LIMITS, Level, fit_norms
from medviewer.analyses.cornea.screening import screen
from medviewer.cli.main import main
from medviewer.demo.cornea import Cornea, simulate_exam
from medviewer.formats.pentacam.writer import write_exam
from tests.learning.small_corneas import SMALL, write_clinic

SAMPLE = Path(__file__).parents[1] / "samples" / "cornea" / "limits.json"


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return write_clinic(tmp_path_factory.mktemp("clinic"))


def judged(folder, cornea):
    (record,) = medviewer.analyze("cornea", write_exam(folder, simulate_exam(cornea))[0])
    return record


def test_a_clinic_s_limits_settle_its_small_corneas(manifest, tmp_path, capsys):
    before = judged(tmp_path, SMALL)
    assert (before["category"], before["limits"]["source"]) == ("cannot assess", "published")
    assert main(["limits", "derive", str(manifest)]) == 0
    assert "from 30 simulated normal eyes" in capsys.readouterr().out
    after = judged(tmp_path, SMALL)
    assert (after["category"], after["limits"]["source"]) == ("normal", "clinic")
    assert judged(tmp_path, replace(SMALL, thickening=1.8))["category"] == "suspect"
    assert judged(tmp_path, replace(SMALL, diameter_mm=10.2))["category"] == "cannot assess"
    large = judged(tmp_path, replace(SMALL, diameter_mm=11.8))
    assert (large["category"], large["limits"]["source"]) == ("suspect", "published")
    patient = replace(simulate_exam(SMALL), simulated=False)
    assert screen(patient, clinic_limits=read_limits()).category == "cannot assess"
    assert main(["limits", "remove"]) == 0
    assert judged(tmp_path, SMALL) == before


def test_patients_are_counted_and_not_eyes_and_unfit_ones_are_named(manifest, tmp_path, capsys):
    header, *rows = manifest.read_text("utf-8").splitlines()
    rows[0] = rows[0].replace("P0", "P1")
    unfit = {
        "Blinked": replace(simulate_exam(SMALL), quality_ok=False),
        "Cone": simulate_exam(replace(SMALL, cone_d=12, cone_thinning_um=50)),
        "Sizeless": replace(simulate_exam(SMALL), diameter_mm=None),
    }
    for name, exam in unfit.items():
        rows.append(f"{write_exam(tmp_path, replace(exam, patient_name=name))[0]},normal,{name}")
    (tmp_path / "list.csv").write_text("\n".join([header, *rows]))
    assert main(["limits", "derive", str(tmp_path / "list.csv")]) == 1
    said = capsys.readouterr().err
    assert "from 30 patients. There are 29 so far" in said
    assert all(name in said for name in unfit)
    assert read_limits() is None


def test_the_limits_follow_the_diameter_and_flag_one_normal_eye_in_eighteen():
    random = np.random.default_rng(0)
    diameters = random.uniform(10.3, 11.1, 4000).round(1)
    back = 13 - 6 * (diameters - 11.1) + random.normal(0, 2, 4000)
    eyes = [
        (diameter, {"change_back_um": value, "progression_mean": 0.8})
        for diameter, value in zip(diameters, back, strict=True)
    ]
    norm, calm = fit_norms(eyes[:2000])
    assert (norm.limit(10.6).suspect, norm.limit(10.6).abnormal) == pytest.approx(
        (19.2, 21.2), abs=0.3
    )
    flagged = [norm.limit(d).level(v["change_back_um"]) > Level.NORMAL for d, v in eyes[2000:]]
    assert np.mean(flagged) == pytest.approx(0.055, abs=0.015)
    assert calm.limit(11).suspect == LIMITS["progression_mean"].suspect


def test_stored_limits_open_and_damaged_or_newer_ones_are_not_used(tmp_path):
    limits_path().parent.mkdir()
    shutil.copyfile(SAMPLE, limits_path())
    used = judged(tmp_path, SMALL)["limits"]
    assert (used["patients"], used["by_diameter"]["progression_mean"]) == (41, [1.4, 1.5])
    for text in ("{", json.dumps({"format_version": 2})):
        limits_path().write_text(text)
        record = judged(tmp_path, SMALL)
        assert record["category"] == "cannot assess"
        assert record["warnings"][0].startswith("limits.json was left out")


def test_evaluate_judges_as_analyze_does_and_counts_what_it_cannot(tmp_path, capsys):
    rows = ["file;label;Diameter_mm"]
    for name, cornea, cells in (
        ("A", replace(SMALL, diameter_mm=12), "normal;10,9"),
        ("B", Cornea(), "normal;"),
        ("C", Cornea(thickness_um=465), "suspect;"),
    ):
        rows.append(f"{write_exam(tmp_path, simulate_exam(cornea, patient=name))[0].name};{cells}")
    (tmp_path / "list.csv").write_text("\n".join(rows))
    main(["evaluate", "cornea", str(tmp_path / "list.csv"), "--out", str(tmp_path / "out")])
    assert "1 of 3 eyes could not be assessed" in capsys.readouterr().err
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text("utf-8"))
    assert metrics["confusion"] == {"tp": 1, "fp": 0, "fn": 0, "tn": 1}
