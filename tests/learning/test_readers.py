import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

import docx
import numpy as np
import PIL.Image
import PIL.ImageDraw
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from medviewer.base.errors import InputError, MedviewerError, UsageError
from medviewer.base.guard import RefusedError
from medviewer.cli.main import main
from medviewer.core.calibration import Calibration
from medviewer.core.roi import Annotation
from medviewer.learning.builder.record import View
from medviewer.learning.builder.stored import load_run
from medviewer.learning.readers.drawing import case_picture
from medviewer.learning.readers.figures import figures_of
from medviewer.learning.readers.stored import reader_studies
from medviewer.learning.readers.travel import merge_answers, pack_readings
from medviewer.learning.statistics.readers import reader_mean
from medviewer.reports.overlay import font
from medviewer.study.reading import Answer, Sitting, open_reading, read_answers, write_answers
from tests.formats.making import annotate, write_picture
from tests.learning.paper.runs import made_up_run
from tests.learning.readers import cases_by_code, read_by_script, run_with_pictures

# Patients 0 to 19; the even ones have the disease. Each scripted reader errs on these.
WRONG_UNAIDED = {"Scripted A": {0, 2, 4, 6, 8, 10, 1}, "Scripted B": {0, 1, 3}, "Scripted C": {18}}
WRONG_AIDED = {"Scripted A": {1}, "Scripted B": {0, 1, 3}}
"""Scripted C then follows the model."""


def erring(wrong):
    """Sure when right, and unsure when wrong."""
    return lambda at, truth, _: Answer(1 - truth, 1) if at in wrong else Answer(truth, 3)


def follower(at, truth, advice):
    return Answer(advice.called, 2)


@pytest.fixture
def no_writing(monkeypatch):
    monkeypatch.setattr("medviewer.study.blind.find_writing", lambda *_: [])


@pytest.fixture
def no_paper(monkeypatch):
    monkeypatch.setattr("medviewer.learning.readers.travel.renew", lambda *_: [])


def anova_of_pseudovalues(values, without):
    """Dorfman, Berbaum and Metz's test, with Hillis's correction. values is (rounds, readers)."""
    cases, _, readers = without.shape
    y = cases * values - (cases - 1) * without
    y += values - y.mean(axis=0)

    def mean(*axes):
        return y.mean(axis=axes, keepdims=True)

    def square(effect, freedom):
        return (np.broadcast_to(effect, y.shape) ** 2).sum() / freedom

    grand, t, r, c = mean(0, 1, 2), mean(0, 2), mean(0, 1), mean(1, 2)
    tr = square(mean(0) - t - r + grand, readers - 1)
    tc = square(mean(2) - t - c + grand, cases - 1)
    rest = y - mean(0) - mean(1) - mean(2) + t + r + c - grand
    error = tr + max(tc - square(rest, (readers - 1) * (cases - 1)), 0)
    return stats.f.sf(square(t - grand, 1) / error, 1, error**2 / (tr**2 / (readers - 1)))


def test_scripted_readers_give_the_figures_that_their_scripts_imply(tmp_path, capsys, no_writing):
    folder = run_with_pictures(tmp_path)
    pack = ["readers", "pack", str(folder), "--out", str(tmp_path / "out")]
    for number, wrong in enumerate((WRONG_UNAIDED, WRONG_AIDED), 1):
        assert (
            main([*pack, *(["--from", "nested", "--readers", *wrong] if number == 1 else [])]) == 0
        )
        files = []
        for package in (tmp_path / "out").glob(f"*round-{number}*.mvread"):
            reader = open_reading(package).reader
            script = erring(wrong[reader]) if reader in wrong else follower
            files.append(str(read_by_script(package, folder, script)))
        assert main(["readers", "merge", str(folder), *files]) == 0
    capsys.readouterr()
    assert main(["readers", "results", str(folder), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)

    def figures(metrics):
        return [metrics[name] for name in ("sensitivity", "specificity", "auc")]

    a, b, c = (found["readers"][name] for name in WRONG_UNAIDED)
    # Only a missed disease against a false alarm is ranked wrongly: 6 × 1, and 1 × 2 of 100 pairs.
    assert figures(a["unaided"]) == pytest.approx([0.4, 0.9, 0.94])
    assert figures(a["aided"]) == pytest.approx([1, 0.9, 1])
    assert figures(b["unaided"]) == figures(b["aided"]) == pytest.approx([0.9, 0.8, 0.98])
    wilson = stats.binomtest(4, 10).proportion_ci(method="wilson")
    assert a["unaided"]["sensitivity_ci"] == pytest.approx(list(wilson))
    held_out = load_run(folder).set("nested")
    assert figures(found["model"]) == pytest.approx(figures(held_out.levels["patient"]))
    assert figures(c["aided"])[:2] == figures(found["model"])[:2]
    assert found["mean"]["unaided"]["sensitivity"] == pytest.approx((0.4 + 0.9 + 0.9) / 3)
    tests = {(x["reader"], x["measure"]): x for x in found["tests"] if x["contrast"][0] == "a"}
    gain = tests["Scripted A", "sensitivity"]
    assert (gain["difference"], gain["p"], gain["adjusted"]) == pytest.approx((0.6, 2 / 64, 6 / 64))
    assert (tests["Scripted B", "auc"]["difference"], tests["Scripted B", "auc"]["p"]) == (0, 1)
    # Nine cases split two to one, and 25 of the 60 calls are of the disease.
    chance = (25 / 60) ** 2 + (35 / 60) ** 2
    kappa = ((11 + 9 / 3) / 20 - chance) / (1 - chance)
    assert found["kappa"]["unaided"]["value"] == pytest.approx(kappa)

    sick, everyone = np.arange(20) % 2 == 0, np.arange(20)
    unaided, aided = (
        [
            np.where(sick, 3, -3) * np.where(np.isin(everyone, list(x)), -1 / 3, 1)
            for x in wrong.values()
        ]
        for wrong in (WRONG_UNAIDED, WRONG_AIDED)
    )
    scores = np.array([unaided, [*aided, -held_out.scores["image"].called]])

    def areas(kept):
        return np.array([[roc_auc_score(sick[kept], x[kept]) for x in own] for own in scores])

    p = anova_of_pseudovalues(areas(everyone), np.array([areas(everyone != x) for x in everyone]))
    assert tests[None, "auc"]["p"] == pytest.approx(p)

    paper = docx.Document(folder / "paper.docx")
    cells = [[cell.text for cell in row.cells] for table in paper.tables for row in table.rows]
    row = next(row for row in cells if row[:2] == ["Scripted A", "Without the model"])
    assert [cell[:5] for cell in row[2:5]] == ["0.940", "0.400", "0.900"]
    assert f"kappa was {kappa:.3f}" in " ".join(one.text for one in paper.paragraphs)
    assert main(["readers", "results", str(folder)]) == 0
    assert row[3] in capsys.readouterr().out


def test_the_mean_of_readers_agrees_with_an_anova_where_they_share_their_errors():
    random = np.random.default_rng(0)
    right = random.normal(size=(50, 2, 1)) + random.normal(size=(50, 2, 4)) / 2 > [[0], [-0.6]]
    without = (right.sum(axis=0) - right) / 49
    values = right.mean(axis=0)
    mean, p = reader_mean(values[1] - values[0], without[:, 1] - without[:, 0])
    assert p == pytest.approx(anova_of_pseudovalues(values, without))
    readers_alone = stats.ttest_rel(values[1], values[0]).confidence_interval()
    assert mean.low < readers_alone.low < readers_alone.high < mean.high


def test_a_package_tells_nothing_but_the_choices(tmp_path):
    folder = run_with_pictures(tmp_path)
    scan = PIL.Image.new("L", (320, 240), 70)
    PIL.ImageDraw.Draw(scan).text((60, 100), "ZHANG SAN GIST", 255, font(22))
    scan.save(load_run(folder).set("test").patients.views[0][0].file)
    first, second = pack_readings(folder, tmp_path / "out", ["Li", "王/芳", " li "])
    content = first.read_bytes()
    for word in (b"Zhang", b"Secret", b"probabilit", b"truth", str(tmp_path).encode()):
        assert word not in content
    assert content.count(b"leiomyoma") == content.count(b"GIST") == 1
    with zipfile.ZipFile(first) as package:
        assert len({member.date_time for member in package.infolist()}) == 1
        pictures = [PIL.Image.open(io.BytesIO(package.read(x))) for x in package.namelist()[1:]]
    assert len(pictures) == 6 and not any(picture.info for picture in pictures)
    (written_on,) = (picture for picture in pictures if picture.width != picture.height)
    assert np.array(written_on)[..., 2].max() < 100
    readings = [open_reading(package) for package in (first, second)]
    assert [reading.reader for reading in readings] == ["Li", "王/芳"]
    assert set(readings[0].cases) == set(readings[1].cases)
    assert not any(case.advice for case in readings[0].cases)


def test_the_model_is_shown_only_after_the_first_answers_which_then_stand(
    tmp_path, no_writing, no_paper
):
    folder, out = run_with_pictures(tmp_path), tmp_path / "out"
    with pytest.raises(UsageError, match="held out"):
        pack_readings(folder, out, ["Li"], "training")
    package, other = pack_readings(folder, out, ["Li", "Wang"], "nested", 12)
    assert sum(case.truth for case in cases_by_code(folder).values()) == 6
    assert open_reading(package).cases != open_reading(other).cases
    with pytest.raises(UsageError, match="the same"):
        pack_readings(folder, out, count=14)

    code = open_reading(package).cases[0].code
    Sitting(package).answer(code, Answer(1, 2))
    after_a_kill = Sitting(package)
    assert (after_a_kill.next_open, after_a_kill.answers.given) == (1, {code: (1, 2)})
    with pytest.raises(MedviewerError, match="every case"):
        after_a_kill.hand_in(out / "early.mvanswers")

    handed = read_by_script(package, folder, erring({0}))
    answers = read_answers(handed)
    with pytest.raises(MedviewerError, match="cannot be changed"):
        after_a_kill.answer(code, Answer(0, 1))
    with pytest.raises(RefusedError):
        after_a_kill.hand_in(read_by_script(other, folder, erring({1})))
    assert pack_readings(folder, out) == [package, other]

    def refusal(**changes):
        write_answers(out / "changed.mvanswers", replace(answers, **changes))
        (problem,) = merge_answers(folder, [out / "changed.mvanswers"]).problems
        return problem.cause

    assert "cannot come before" in refusal(round="aided")
    assert "another reader study" in refusal(study="other")
    assert "not finished" in refusal(given={code: Answer(0, 1)})
    assert "not a file" in refusal(given=dict.fromkeys(answers.given, Answer(2, 1)))
    (out / "cut.mvanswers").write_bytes(handed.read_bytes()[:40])
    merged = merge_answers(folder, [package, out / "cut.mvanswers", handed, handed])
    assert (len(merged.problems), len(merged.lines)) == (2, 2)
    assert "stands" in refusal(given=dict.fromkeys(answers.given, Answer(0, 3)))

    with pytest.raises(UsageError, match="may have seen"):
        pack_readings(folder, out, ["Li"], "test")
    aided, unaided = map(open_reading, pack_readings(folder, out))
    assert (aided.round, unaided.round) == ("aided", "unaided")
    held_out = load_run(folder).set("nested").scores["image"].probability
    for case in aided.cases:
        assert case.advice.probabilities == tuple(held_out[cases_by_code(folder)[case.code].unit])


def test_with_three_classes_only_accuracy_minds_which_other_was_named(
    tmp_path, no_writing, no_paper
):
    folder = run_with_pictures(tmp_path, ("GIST", "leiomyoma", "schwannoma"), 30)
    (package,) = pack_readings(folder, tmp_path / "out", ["Scripted"])
    merge_answers(folder, [read_by_script(package, folder, lambda _, x, __: Answer(min(x, 1), 2))])
    found = figures_of(*reader_studies(load_run(folder), folder))
    own = found.readers["Scripted"]["unaided"]
    assert (own["sensitivity"], own["specificity"], own["accuracy"]) == (1, 1, pytest.approx(2 / 3))
    assert not found.means and not found.kappas


def test_a_lost_image_is_named_and_starts_no_study(tmp_path, no_writing):
    folder = run_with_pictures(tmp_path)
    (tmp_path / "leiomyoma" / "Zhang Secrettest3.png").unlink()
    with pytest.raises(InputError, match="Secrettest3"):
        pack_readings(folder, tmp_path / "out", ["Li"])
    assert not list(folder.glob("readers/*/"))


def test_a_picture_has_a_bare_box_and_a_bar_of_ten_millimetres(tmp_path):
    path = write_picture(tmp_path / "a.png", np.full((600, 600), 60, np.uint8))
    annotate(path, Annotation(calibration=Calibration.uniform((0.08, 0.08), "marked")))
    picture = case_picture([View(str(path), 0, "", (200, 200, 300, 300))], blind=False)
    rows, columns = np.nonzero(picture[:500, :, 0] > 100)
    assert [rows.min(), rows.max(), columns.min()] == pytest.approx([188, 312, 188], abs=1.5)
    assert (picture[582, :, 2] > 100).sum() == pytest.approx(125, abs=3)


def test_the_bar_follows_the_width_of_a_pixel(tmp_path):
    path = write_picture(tmp_path / "a.png", np.full((600, 600), 60, np.uint8))
    annotate(path, Annotation(calibration=Calibration.uniform((0.16, 0.08), "marked")))
    picture = case_picture([View(str(path), 0, "", ())], blind=False)
    assert (picture[..., 2] > 100).sum(axis=1).max() == pytest.approx(125, abs=3)


def test_the_stored_formats_of_version_1_open(tmp_path):
    sample = Path(__file__).parents[1] / "samples" / "reader-study-v1"
    (study,) = reader_studies(made_up_run(20), sample)
    assert figures_of(study).readers["Scripted"]["unaided"]["sensitivity"] == 0.5
    sitting = Sitting(sample / "round-1.mvread")
    assert sitting.answers == study.answers("Scripted", "unaided") and sitting.is_handed_in
