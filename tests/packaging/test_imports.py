import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))[
    "project"
]
EXTRA_OF = {"medviewer.deep": "train", "medviewer.batch.dask": "dask"}
# PyRadiomics cannot be an extra: it builds only without pip's isolation. It brings SimpleITK.
BY_HAND = {"radiomics", "SimpleITK"}
# pydicom finds this codec itself.
PLUGINS = {"pyjpegls"}


@pytest.fixture(scope="module")
def graph():
    """Every import, also inside functions and for type checking."""
    return grimp.build_graph("medviewer", include_external_packages=True, cache_dir=None)


def declared(extra=None):
    lines = PROJECT["optional-dependencies"][extra] if extra else PROJECT["dependencies"]
    wanted = [one for one in map(Requirement, lines) if not one.marker or one.marker.evaluate()]
    assert all(any(each.operator == ">=" for each in one.specifier) for one in wanted)
    return {canonicalize_name(one.name) for one in wanted}


def test_what_is_imported_is_declared_and_what_is_declared_is_imported(graph):
    makers, used, undeclared = packages_distributions(), set(), []
    tops = {name for name in graph.modules if "." not in name}
    for name in tops - {"medviewer", *sys.stdlib_module_names, *BY_HAND}:
        packages = set(map(canonicalize_name, makers.get(name, [name])))
        used |= packages
        for importer in graph.find_modules_that_directly_import(name):
            extra = next((x for start, x in EXTRA_OF.items() if importer.startswith(start)), None)
            if not packages & (declared() | declared(extra)):
                undeclared.append(f"{importer} imports {name}")
    assert undeclared == []
    assert declared().union(*map(declared, EXTRA_OF.values())) - used == PLUGINS


def test_no_modules_import_each_other_in_a_circle(graph):
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    # A circle raises CycleError, which lists its modules.
    assert set(TopologicalSorter(imports).static_order()) == graph.modules
