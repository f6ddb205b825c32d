import pytest

from medviewer.analyses.gist.analyzer import GistAnalyzer
from medviewer.base.text import DISCLAIMER
from medviewer.core.roi import ReviewState, Roi, Shape
from medviewer.demo.eus import eus_phantom
from medviewer.demo.scans import write_phantom
from tests.radiomics.lesions import annotate, folder_of, json_lines, lesion, read_csv, run

KEYS = {"file", "frame", "task", "model", "status", "probability", "threshold", "findings"}


def test_one_line_for_each_input_and_a_failure_stops_nothing(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    folder = folder_of(tmp_path / "图像", 4)
    (folder / "1.png").write_bytes(b"broken")
    (folder / "2.json").write_text("{ broken")
    (tmp_path / "empty").mkdir()
    assert run("analyze", "gist", "gone.png", "图像", "empty", "--json", "--out", "r.csv") == 1
    lines = json_lines(capsys)
    names = [
        "gone.png",
        *(str(folder.relative_to(tmp_path) / f"{n}.png") for n in range(4)),
        "empty",
    ]
    assert [line["file"] for line in lines] == names
    assert [set(line) == {"file", "error"} for line in lines] == [1, 0, 1, 1, 0, 1]
    assert "2.json" in lines[3]["error"] and "no images" in lines[5]["error"]
    assert set(lines[1]) >= KEYS | {"warnings"}
    assert lines[4]["findings"][0]["size_mm"] == pytest.approx([20, 16])
    rows = read_csv(tmp_path / "r.csv")
    assert [row["status"] for row in rows[:2]] == ["failed", "no model"]
    assert float(rows[4]["long_mm"]) == pytest.approx(20)
    assert rows[0]["disclaimer"] == DISCLAIMER


def test_without_json_the_output_is_for_reading(tmp_path, capsys):
    assert run("analyze", "gist", folder_of(tmp_path, 1)) == 0
    text = capsys.readouterr().out
    assert text.startswith(f"{tmp_path / '0.png'}: no model\n")
    assert "Size: 5.0 × 4.0 mm" in text and DISCLAIMER in text


def test_the_frames_of_a_clip(tmp_path, capsys):
    clip = tmp_path / "clip.dcm"
    write_phantom(clip, [eus_phantom()] * 5)

    def frames(*flags, status=0):
        assert run("analyze", "gist", clip, "--json", *flags) == status
        return json_lines(capsys)

    (first,) = frames()
    assert first["frame"] == 0 and "only the first" in first["warnings"][-1]
    ignored = [lesion(frame=2, state=ReviewState.PROPOSED), Roi("", Shape.POINT, ((9, 9),), 4)]
    annotate(clip, [lesion(frame=3), lesion(frame=1), *ignored])
    assert [(line["frame"], len(line["findings"])) for line in frames()] == [(1, 1), (3, 1)]
    assert [line["frame"] for line in frames("--every", 4)] == [0, 1, 3, 4]
    (unoutlined,) = frames("--frame", 2)
    assert unoutlined["frame"] == 2 and unoutlined["probability"] is None
    assert all(proposal["score"] for proposal in unoutlined["findings"])
    assert "error" in frames("--frame", 5, status=1)[0]


def test_resume_redoes_only_what_changed_and_survives_a_library_error(
    tmp_path, monkeypatch, capsys
):
    analysed, analyze = [], GistAnalyzer.__call__

    def counted(self, request):
        analysed.append(request.image.path.name)
        if analysed == ["0.png", "1.png"]:
            raise ZeroDivisionError("a bug")
        return analyze(self, request)

    monkeypatch.setattr(GistAnalyzer, "__call__", counted)
    command = ("analyze", "gist", folder_of(tmp_path, 4), "--json", "--resume", "--jobs", 1)
    assert run(*command) == 1
    first = json_lines(capsys)
    assert "ZeroDivisionError" in first[1]["error"]
    annotate(tmp_path / "3.png", [lesion()], 0.8)
    assert run(*command) == 0
    second = json_lines(capsys)
    assert analysed[4:] == ["1.png", "3.png"]
    assert second[2] == first[2]
    assert second[3]["findings"][0]["size_mm"][0] == pytest.approx(40)


def test_cornea_gives_one_line_an_exam_under_the_path_as_typed(data, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(data)
    (exam,) = (data / "pentacam").glob("CASE_2*ELE.CSV")
    typed = exam.relative_to(data)
    assert run("analyze", "cornea", typed, "gone.csv", "--json", "--out", tmp_path / "r.csv") == 1
    good, bad = json_lines(capsys)
    assert (good["file"], good["eye"], bad["file"]) == (str(typed), "OS", "gone.csv")
    assert float(read_csv(tmp_path / "r.csv")[0]["kmax_d"]) == good["indices"]["kmax_d"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (("liver",), 2),
        (("gist", "--prevalence", 10), 2),
        (("gist", "--diameter", 11), 2),
        (("cornea", "--frame", 0), 2),
        (("gist", "--clinical", "age"), 2),
        (("gist", "--model", "no-such-model"), 1),
    ],
)
def test_a_wrong_request_analyses_nothing(tmp_path, capsys, arguments, status):
    assert run("analyze", arguments[0], folder_of(tmp_path, 1), *arguments[1:], "--json") == status
    assert capsys.readouterr().out == ""
