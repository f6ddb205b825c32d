"""Only a task's own folders and the registries know its name."""

import ast
import re
from pathlib import Path

import medviewer
from medviewer.analyses.registry import TASKS

PACKAGE = Path(medviewer.__file__).parent
ASKS_FOR_LESION = re.compile(r'(task(\.name)? (==|!=|in) \(?|TASKS\[|_task\(|_analyzer\()"lesion"')
# The same word for something else, or a list that is keyed by it.
OTHER_USES = {
    "models/input_check.py": "the classes of picture that the input check tells apart",
    "library/vocabulary.py": "the diagnosis GIST",
    "learning/credits.py": "the list of data sets",
    "learning/evaluation/run.py": "the list of evaluators, by a model's kind",
    "gui/canvas/labels/choices.py": "the list of label sets",
    "deep/classifier/recipe.py": "the recipes that train the thyroid and the chest network",
    "deep/detector/recipe.py": "the recipes that start from, or train, the thyroid detector",
}


def uses(source):
    """The task names that stand as values, those that are compared, and the imported ones."""
    nodes = list(ast.walk(ast.parse(source)))
    folders = {node.right for node in nodes if isinstance(node, ast.BinOp)}
    tests = [node for node in nodes if isinstance(node, ast.Compare | ast.MatchValue)]

    def names(among):
        values = {n.value for n in among if isinstance(n, ast.Constant) and n not in folders}
        return values & set(TASKS)

    modules = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)]
    imported = {part for module in modules if ".analyses." in module for part in module.split(".")}
    return names(nodes), names(n for test in tests for n in ast.walk(test)), imported & set(TASKS)


def test_the_search_finds_each_way_of_asking():
    source = 'from medviewer.analyses.gist import x\nA = "chest"\nif task in ("thyroid",): pass'
    assert uses(source) == ({"chest", "thyroid"}, {"thyroid"}, {"gist"})


def test_no_other_file_asks_for_a_task_by_name():
    shared = ("analyses", "batch", "reports", "gui", "cli/analyze", "cli/report", "api")
    found = {}
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        source = path.read_text(encoding="utf-8")
        named, compared, imported = uses(source)
        # "lesion" is also a label, a key and a level of the library, so only a test of it counts.
        if not ASKS_FOR_LESION.search(source):
            named, compared = named - {"lesion"}, compared - {"lesion"}
        asked = (compared if name in OTHER_USES else named) | (
            imported if name.startswith(shared) else set()
        )
        if foreign := asked - set(name.removesuffix(".py").split("/")):
            found[name] = foreign
    assert not found
