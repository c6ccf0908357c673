"""Imports point one way, with no circles: not in a function, nor behind TYPE_CHECKING."""

import ast
import graphlib
import os
import re
import subprocess
import sys

import pytest

from helpers import ROOT
from sparring.core.upward_calls import Upward

LAYERS = ("core", "games", "agents", "envs", "benchmarks")  # The rest of sparring/ is on top.
PROGRAMS = ("run.py", "peers", "scripts")


def modules():
    for folder in ("sparring", *LAYERS[1:]):
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT).parts
            if path == path.resolve() and not set(parts) & set(PROGRAMS):
                name = ".".join(parts if folder == "sparring" else ("sparring", *parts))
                yield name.removesuffix(".py").removesuffix(".__init__"), path


def imports_in(path):
    nodes = ast.walk(ast.parse(path.read_text()))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]


def import_graph():
    paths, graph = dict(modules()), {}
    exports = [node for node in imports_in(ROOT / "sparring/__init__.pyi") if node.module]
    homes = {f"sparring.{node.names[0].name}": f"sparring.{node.module}" for node in exports}
    homes |= {name: name for name in paths}
    for name, path in paths.items():
        graph[name] = set()
        for node in imports_in(path):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names} & paths.keys()
                continue
            source = node.module
            if node.level:  # Only where users are to copy the folder.
                assert (node.level, path.parent.name) == (1, "algorithm")
                source = f"sparring.agents.learning.alphazero.algorithm.{source}"
            if source.startswith("sparring"):
                graph[name] |= {homes.get(f"{source}.{it.name}", source) for it in node.names}
    return graph


def layer(module):
    room = f"{module}.".split(".")[1]
    return LAYERS.index(room) if room in LAYERS else len(LAYERS)


def test_imports_point_down_the_layers():
    graph = import_graph()
    assert "sparring.agents.search.move_values" in graph["sparring.envs.teacher"]
    assert [(a, b) for a in graph for b in graph[a] if layer(b) > layer(a)] == []


def test_there_are_no_circles():
    graph = import_graph()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_no_import_goes_by_an_old_name():
    graph = import_graph()
    assert set().union(*graph.values()) - graph.keys() == set()


def test_only_one_table_names_modules_in_strings():
    importing = {
        name
        for name, path in modules()
        if re.search(r"resolve_name|import_module|__import__", path.read_text())
    }
    users_code, pickles = "sparring.core.loading", "sparring.storage.old_names"
    assert importing == {"sparring.core.upward_calls", users_code, pickles, "sparring.types"}


@pytest.mark.extras
@pytest.mark.parametrize("entry", Upward)
def test_every_entry_of_that_table_loads(entry):
    pytest.importorskip("pgx")
    assert entry.load()


def test_the_packages_are_installed_and_the_programs_are_not():
    listed = re.findall(r'(?m)^    "(sparring[\w.]*)",$', (ROOT / "pyproject.toml").read_text())
    assert listed == sorted(name for name, path in modules() if path.name == "__init__.py")


def test_importing_loads_no_compiler_and_installs_no_reducer():
    script = """
import copyreg, sys, sparring
assert not {"numba", "PIL"} & sys.modules.keys()
import sparring.cli
assert not [kind for kind in copyreg.dispatch_table if kind.__module__.startswith("sparring")]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_lazy_loaders_switch_loads_every_export_and_no_extra():
    script = "import sys, sparring; assert 'numba' in sys.modules and 'jax' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"EAGER_IMPORT": "1"}, check=True
    )


def words_in_code(path):
    """Its names, imports and strings: all but its docstrings and comments."""
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return set(re.findall(r"[a-z]+", ast.unparse(tree).lower()))


def test_generic_code_names_no_game():
    may = r"\b(race|reversegam|connect4|storage|registry|upward_calls|records.formats)\b"
    may += r"|^sparring.cli(.play)?$"  # They have the `gtp` command.
    naming = {
        name: named
        for name, path in modules()
        if (named := words_in_code(path) & {"race", "reversegam", "othello", "squares", "connect4"})
    }
    assert "sparring.games.race.rules" in naming
    assert {name: named for name, named in naming.items() if not re.search(may, name)} == {}
