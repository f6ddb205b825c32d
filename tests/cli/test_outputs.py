"""No command replaces what is not its own."""

import argparse
import os
import shutil
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import PIL.Image
import pytest

from medviewer.base.written import written_path
from medviewer.cli.main import COMMANDS, main
from medviewer.core.roi import Annotation, Roi, Shape
from medviewer.exchange.convert import FORMATS
from medviewer.library.store.folder import start_study
from medviewer.study.sampling import draw_sample
from medviewer.study.study import Study
from tests.formats.making import annotate, write_picture
from tests.links import CAN_LINK
from tests.study.studies import add_image, as_labelme, read_again, speckle, square

MODEL = Path(__file__).parents[1] / "samples" / "classical-model-v1"
QUICK = "--jobs 1 --set selection=lasso --set folds=3 --set nested=no --set figures=no"
TRAIN = f"train radiomics cohort/manifest.csv {QUICK} --set filters=original"
SCAN, ITS_SHAPES, MANIFEST = "cases/P0/a.png", "cases/P0/a.json", "cohort/manifest.csv"


@dataclass(frozen=True)
class Output:
    option: str
    words: str
    """The command line, up to the option."""
    value: str
    """In the folder "out", or that folder."""
    inputs: tuple[str, ...] = (SCAN, ITS_SHAPES)
    repeats: bool = True
    before: str = ""
    """A command that makes what it needs."""


OUTPUTS = [
    Output("demo --out", "demo", "out", ()),
    Output("frames --out", "frames clip.gif --count 2", "out", ("clip.gif",)),
    Output("render --out", f"render {SCAN}", "out/a.png"),
    *(
        Output(f"{command} --out", f"{words} --jobs 1", f"out/table.{suffix}")
        for command, words in (("analyze", "analyze gist cases"), ("features", "features cases"))
        for suffix in ("csv", "xlsx")
    ),
    *(Output("convert --out", f"convert cases --to {to}", "out") for to in FORMATS),
    Output("train --out", TRAIN, "out", (MANIFEST,)),
    Output(
        "evaluate --out", f"evaluate model {MANIFEST} --positive GIST --jobs 1", "out", (MANIFEST,)
    ),
    Output("report --out", "report gist cases", "out/report.pdf"),
    Output(
        "readers pack --out", "readers pack run --readers Li", "out", before=f"{TRAIN} --out run"
    ),
    Output("study status --chart", "study status cases", "out/flow.svg"),
    Output("study status --table", "study status cases", "out/frames.xlsx"),
    Output("study agreement --out", "study agreement cases", "out"),
    Output("study pack --out", "study pack cases", "out/work.mvpack"),
    Output("deidentify --out", "deidentify cases --no-mask", "out", repeats=False),
    Output(
        "deidentify --key", "deidentify cases --no-mask --out copy", "out/key.csv", repeats=False
    ),
]
# Every other argument that takes a path or free text. A study's own files are in test_review.py.
NOT_OUTPUTS = {
    *("file", "paths", "sources", "folder", "folders", "table", "package", "subject", "recipe"),
    *("--model", "--masks", "--params", "--from", "--scheduler", "--clinical", "--positive"),
    *("--negative", "--leave-out", "--classes", "--subgroups", "--hold-out", "--repeat", "runs"),
    "--readers",
    *("--name", "--by", "--layout", "--patients", "--patient", "--doctor", "--conclusion"),
}


def path_arguments(parser, command):
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from path_arguments(inner, f"{command} {name}")
        elif action.nargs != 0 and not action.choices and action.type in (None, str, Path):
            yield command, (*action.option_strings, action.dest)[0]


def test_the_walk_covers_every_argument_that_could_be_an_output():
    found = set()
    # What comes from a PACS is added under names of its own: see tests/exchange/pacs.
    for command in COMMANDS.keys() - {"pacs"}:
        import_module(f"medviewer.cli.{command}").configure(parser := argparse.ArgumentParser())
        arguments = path_arguments(parser, command)
        found |= {f"{words} {name}" for words, name in arguments if name not in NOT_OUTPUTS}
    assert found == {output.option for output in OUTPUTS}


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """A small study with a second reading, a cohort to train on, and a model."""
    monkeypatch.chdir(tmp_path)
    root = tmp_path / "cases"
    for number in range(2):
        as_labelme(add_image(root, f"P{number}/a.png"))
    start_study(root)
    draw_sample(Study(root), "Li", 2, 0)
    for number in range(2):
        again = Annotation((Roi("lesion", Shape.POLYGON, square(22 + number), author="Zhao"),))
        read_again(root, f"P{number}/a.png", "Zhao", again)
    Study(root).catch_up()
    rows = ["file,label,patient"]
    for number in range(16):
        as_labelme(add_image(tmp_path / "cohort", f"{number}.png", speckle(number, number % 2)))
        rows.append(f"{number}.png,{'GIST' if number % 2 else 'leiomyoma'},p{number}")
    Path(MANIFEST).write_text("\n".join(rows))
    shutil.copytree(MODEL, "model")
    pages = [PIL.Image.fromarray(speckle(seed, 1)).resize((128, 128)) for seed in range(3)]
    pages[0].save("clip.gif", save_all=True, append_images=pages[1:], duration=70)
    return tmp_path


def visible_files(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    shown = (path for path in files if not any(part.startswith(".") for part in path.parts))
    return {path: (folder / path).read_bytes() for path in sorted(shown)}


@pytest.mark.parametrize("output", OUTPUTS, ids=lambda one: f"{one.words[:30]} {one.value}")
def test_an_output_replaces_its_own_files_and_no_others(output, desk, capfd):
    def run(value=output.value):
        capfd.readouterr()
        return main([*output.words.split(), output.option.split()[-1], value])

    def assert_refused(name, value=output.value):
        before = visible_files(desk)
        assert run(value) in (1, 2)
        assert name in capfd.readouterr().err
        assert visible_files(desk) == before

    def alone_in_out(name):
        shutil.rmtree("out")
        Path(name).parent.mkdir(parents=True)
        return Path(name)

    assert not output.before or main(output.before.split()) == 0
    assert run() == 0
    shutil.rmtree("copy", ignore_errors=True)
    own = {Path("out", name): content for name, content in visible_files(desk / "out").items()}
    if output.option == "demo --out":  # It leaves annotation files alone, and says nothing.
        own = {path: own[path] for path in own if path.suffix != ".json"}
    assert own
    if output.repeats:
        assert run() == 0
        written_path().unlink()  # As on another computer.
        assert run() == 0

    # One of each sort is enough where there are many.
    for path in {(path.suffix, len(path.parts)): path for path in own}.values():
        named = path.name if output.option != "deidentify --out" else "out"
        alone_in_out(path).write_text("patient,age\nZhang,61\n")
        assert_refused(named)
    for source in output.inputs:
        if Path(source).read_bytes() != own[path]:  # An exact copy needs no writing.
            for link in (os.link, os.symlink) if CAN_LINK else (os.link,):
                link(desk / source, alone_in_out(path))
                assert_refused(named)
        if output.value != "out":
            assert_refused("medviewer", source)
    if output.value == "out":
        for folder in {Path(source).parts[0] for source in output.inputs}:
            before = visible_files(desk)
            run(folder)
            assert before.items() <= visible_files(desk).items()


@pytest.mark.parametrize("to", ["coco", "voc", "nrrd", "dicom-seg"])
def test_an_export_beside_its_inputs_can_be_repeated(tmp_path, to):
    scan = write_picture(tmp_path / "cases" / "a.png", speckle(0))
    annotate(scan, Annotation((Roi("cyst", Shape.RECTANGLE, ((5, 5), (20, 20))),)))
    command = ["convert", str(scan.parent), "--to", to, "--out", str(scan.parent)]
    assert main(command) == 0
    names = visible_files(scan.parent).keys()
    assert main(command) == 0
    assert visible_files(scan.parent).keys() == names
