import ast
import io
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import docx
import numpy as np
import PIL.Image
import pytest
from matplotlib.figure import Figure as Canvas
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score

from medviewer.base.errors import CancelledError
from medviewer.formats.tables.table import read_table
from medviewer.learning import paper
from medviewer.learning.paper.content import Figure, blocks_of
from medviewer.learning.paper.outline import outline
from medviewer.learning.paper.writing import write_paper
from medviewer.models.predictor import Reducer
from tests.learning.paper.runs import made_up_run, made_up_set

THREE = ("GIST", "leiomyoma", "schwannoma")


@pytest.fixture(scope="module")
def run():
    return made_up_run()


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("论文")
    write_paper(run, folder)
    return folder


def prose_of(folder):
    paragraphs = docx.Document(folder / "paper.docx").paragraphs
    return "\n".join(one.text for one in paragraphs).replace("−", "-")


def rows_of(folder, name):
    table = read_table(folder / "tables" / f"{name}.csv")
    return [[cell.lstrip("'") for cell in row.values()] for row in table.rows]


def figures_of(run):
    blocks = blocks_of(outline(replace(run, options={**run.options, "figures": True})))
    return {block.name: block for block in blocks if isinstance(block, Figure)}


def test_no_sentence_has_a_number_typed_into_it():
    typed = []
    for path in Path(paper.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("tr", "tr_later"):
                text = getattr(node.args[0], "value", "")
                words = re.sub(r"\{[^}]*\}|\bF1\b|1 − specificity", "", str(text))
                typed += [text] if isinstance(text, str) and re.search("[0-9]", words) else []
    assert typed == []


def test_each_figure_in_the_results_changes_with_the_data(folder, tmp_path):
    write_paper(made_up_run(count=170, seed=5), tmp_path)

    def sentences(where):
        results = prose_of(where).split("\nResults\n")[1].split("\nSupplementary tables\n")[0]
        found = re.split(r"(?<=\.) |\n", results)
        return {one for one in found if re.search(r"\d\.\d\d", one) and "λ" not in one}

    assert len(sentences(folder)) > 15
    assert sentences(folder) & sentences(tmp_path) == set()


def test_the_text_quotes_what_the_scores_give(run, folder):
    text, cases = prose_of(folder), run.elsewhere[0]
    sick, scores = cases.patients.positive, cases.scores["combined"].probability[:, 0]
    assert f"60 patients, the combined model reached AUC {roc_auc_score(sick, scores):.3f}" in text
    assert f"the Brier score {brier_score_loss(sick, scores):.3f}" in text
    assert f"(hospital = B), {(sick & (scores < 0.45)).sum()} of 30 positive patients" in text
    assert "external set (hospital = B) 3" in text
    assert "may have guided choices" in text


def test_the_document_the_page_and_the_files_hold_the_same_tables(folder):
    tables = docx.Document(folder / "paper.docx").tables
    cells = [[[cell.text for cell in row.cells] for row in one.rows] for one in tables[:2]]
    rows = rows_of(folder, "performance_sets")
    assert cells[1][1:] == rows
    assert rows[0][1:] == ["No test: chose the model", *["Internal test"] * 2, "External test"]
    page = (folder / "report.html").read_text("utf-8")
    assert all(f"<td>{cell}</td>" in page for row in rows for cell in row)
    rules = {rule.tag.rpartition("}")[2] for rule in tables[0]._tbl.xpath(".//w:tblBorders/*")}
    assert rules == {"top", "bottom"}


def test_every_numbered_table_is_cited_and_no_absent_figure_is(folder):
    text = prose_of(folder)
    captions = re.findall(r"^(Table S?\d+)\. ", text, re.MULTILINE)
    assert len(captions) > 12
    assert [one for one in captions if not re.search(rf"{one}[,)]", text)] == []
    assert "Figure " not in text


def test_the_document_names_no_patient_and_no_file(folder):
    with zipfile.ZipFile(folder / "paper.docx") as package:
        assert not any(b"secret" in package.read(name).lower() for name in package.namelist())
    assert "secret.png" in (folder / "report.html").read_text("utf-8")


def test_the_checklists_have_every_item_and_claim_only_what_was_done(run, folder, tmp_path):
    metrics = {row[0]: row[2] for row in rows_of(folder, "checklist_metrics")}
    tripod = {row[0]: row[2] for row in rows_of(folder, "checklist_tripod")}
    assert list(metrics) == [str(number) for number in range(1, 31)]
    assert {int(item.rstrip("abcdefg")) for item in tripod} == set(range(1, 28))
    assert len(tripod) == 52
    assert [tripod["17"], metrics["14"], metrics["24"]] == [
        "For the author",
        "Not done",
        "Reported",
    ]
    bare = made_up_run(clinical=False)
    write_paper(replace(bare, sets=bare.sets[:-1]), tmp_path)
    metrics = {row[0]: row[2] for row in rows_of(tmp_path, "checklist_metrics")}
    assert [metrics["24"], metrics["27"]] == ["Not done"] * 2
    assert "No external or temporal test was made" in prose_of(tmp_path)


def test_the_printed_formula_gives_the_rad_score(run, folder):
    score, values = run.rad_score, np.random.default_rng(0).normal(size=(50, 2))
    reducer = Reducer(np.arange(2), score.knots, score.mean, score.scale, np.empty((2, 0)))
    text = prose_of(folder)
    total = float(re.search(r"Rad-score = (\S+)", text)[1])
    terms = zip(
        rows_of(folder, "rad_score")[1:], rows_of(folder, "rad_score_quantiles"), strict=True
    )
    for column, ((name, _, mean, scale), (_, *knots)) in enumerate(terms):
        weight = re.search(rf"([-+] \S+) × z\({name}\)", text)[1].replace(" ", "")
        rank = np.interp(values[:, column], np.array(knots, float), np.linspace(0, 1, len(knots)))
        total += float(weight) * (rank - float(mean)) / float(scale)
    assert total == pytest.approx(reducer(values) @ score.weights + score.intercept, abs=0.002)


def scales_as_drawn(figure):
    """By title: the place of each printed mark. A mark belongs to the nearest title."""
    figure.draw(canvas := Canvas())
    texts = canvas.axes[0].texts
    titles = {one.get_text(): one.get_position()[1] for one in texts if one.get_gid()}
    scales = {title: {} for title in titles}
    for one in (one for one in texts if not one.get_gid()):
        x, y = one.get_position()
        scales[min(titles, key=lambda title: abs(titles[title] - y))][one.get_text()] = x
    return scales


def along(values, marks, places):
    """As with a ruler on an even scale."""
    return np.polyval(np.polyfit(np.array([*marks], float), np.array([*places], float), 1), values)


def test_the_nomogram_as_drawn_gives_back_the_regressions_probability(run):
    scales, patients = scales_as_drawn(figures_of(run)["nomogram"]), run.development.patients
    age, site = patients.clinical["age"], patients.clinical["site"]
    whole = np.isfinite(age) & (site != "")
    score, age, site = patients.rad_score[whole], age[whole], site[whole]
    inputs = np.c_[score, age, site == "body", site == "antrum"]
    model = LogisticRegression(C=1e12, solver="newton-cholesky").fit(
        inputs, patients.positive[whole]
    )

    places = [np.array([scales["site"][level] for level in site])]
    for title, values in (("Rad-score", score), ("age (y)", age)):
        places.append(along(values, scales[title], scales[title].values()))
    total = sum(
        along(place, scales["Variable points"].values(), scales["Variable points"])
        for place in places
    )
    place = along(total, scales["Total points"], scales["Total points"].values())
    marks = scales["Probability of GIST"]
    assert len(marks) >= 5
    read = expit(along(place, marks.values(), logit(np.array([*marks], float))))
    assert read == pytest.approx(model.predict_proba(inputs)[:, 1], abs=0.001)


def test_the_nomogram_is_never_tested_on_patients_that_it_was_fitted_on(run, folder):
    def area(fitted_on, tested_on):
        def inputs(cases):
            age, site = cases.patients.clinical.values()
            whole = np.isfinite(age) & (site != "")
            columns = np.c_[cases.patients.rad_score, age, site == "body", site == "antrum"]
            return columns[whole], cases.patients.positive[whole]

        model = LogisticRegression(C=1e12, solver="newton-cholesky").fit(*inputs(fitted_on))
        values, truth = inputs(tested_on)
        return f"{roc_auc_score(truth, model.decision_function(values)):.3f}"

    own, test, external = rows_of(folder, "performance_nomogram")
    assert own[1].startswith("No test")
    assert test[3].startswith(area(run.set("training"), run.set("test")))
    assert external[3].startswith(area(run.set("nested"), run.elsewhere[0]))


def test_a_subgroups_auc_is_that_of_its_patients(run, folder):
    patients, scores = run.internal.patients, run.internal.scores["combined"].probability[:, 0]
    small = patients.groups["Size"] == "< 20 mm"
    _, _, group, count, area, *_ = rows_of(folder, "subgroups")[0]
    assert (group, int(count)) == ("< 20 mm", small.sum())
    assert area.startswith(f"{roc_auc_score(patients.positive[small], scores[small]):.3f}")


@pytest.mark.parametrize("classes", [THREE[:2], THREE])
def test_tiny_cohorts_and_odd_external_sets_get_a_paper(classes, tmp_path):
    run, random = made_up_run(5 * len(classes), classes, nested=False), np.random.default_rng(0)
    one_class = made_up_set("external", 4, classes, False, random, "C", present=1)
    one_patient = made_up_set("temporal", 1, classes, True, random, "2024")
    run = replace(run, sets=(*run.sets, one_class, one_patient), rad_score=None)
    write_paper(run, tmp_path)
    assert not re.search(r"\b(nan|inf|None)\b", (tmp_path / "report.html").read_text("utf-8"))
    assert "overfitting is likely" in prose_of(tmp_path)
    assert rows_of(tmp_path, "performance_sets")[1][-2] == "Image model"
    for figure in figures_of(replace(run, sets=(*run.sets[:2], one_class))).values():
        figure.draw(Canvas())


def test_figures_are_in_the_document_and_beside_it_and_text_stays_text(tmp_path):
    classes = ("$x^$ <b>间质瘤</b>", "=1+1\x07", "_c & d")
    run = made_up_run(40, classes, clinical=False, nested=False, figures=True)
    written = write_paper(replace(run, sets=run.sets[:-1], name="a\x00 & <b>"), tmp_path)
    assert {"roc_classes", "confusion_matrix", "flow_chart"} <= set(written["figures"])
    assert len(docx.Document(tmp_path / "paper.docx").inline_shapes) == len(written["figures"])
    for name in written["figures"]:
        png = PIL.Image.open(io.BytesIO((tmp_path / "figures" / f"{name}.png").read_bytes()))
        assert round(png.info["dpi"][0]) == 300
        assert ElementTree.parse(tmp_path / "figures" / f"{name}.svg").getroot().tag.endswith("svg")
    assert classes[0] in prose_of(tmp_path)
    assert "<b>" not in (tmp_path / "report.html").read_text("utf-8")


def test_cancelling_writes_nothing(run, tmp_path):
    with pytest.raises(CancelledError):
        write_paper(run, tmp_path, cancel=lambda: True)
    assert list(tmp_path.iterdir()) == []
