"""Imports point one way, with no circles: not in a function, nor behind TYPE_CHECKING."""

import ast
import graphlib
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import sparring
from helpers import ROOT

LAYERS = ("sparring.core", "sparring.envs", "sparring.agents", "sparring.benchmarks", "sparring")
SCRIPTS = tuple(f"sparring.benchmarks.{name}" for name in ("run", "peers", "scripts"))


def modules():
    for folder in ("sparring", "envs", "agents", "benchmarks"):
        for path in (ROOT / folder).rglob("*.py"):
            if path == path.resolve() and "modules" not in path.parts:
                parts = path.relative_to(ROOT).with_suffix("").parts
                name = ".".join(parts if folder == "sparring" else ("sparring", *parts))
                yield name.removesuffix(".__init__"), path


def import_graph():
    paths, graph = dict(modules()), {}
    for name, path in paths.items():
        graph[name] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                graph[name] |= {alias.name for alias in node.names} & paths.keys()
            elif isinstance(node, ast.ImportFrom):
                source = node.module
                if node.level:  # Only where users are to copy the folder.
                    assert (node.level, path.parent.name) == (1, "alphazero")
                    source = f"sparring.agents.learning.alphazero.{source}"
                for alias in node.names:
                    inner = f"{source}.{alias.name}"
                    graph[name] |= {inner if inner in paths else source} & paths.keys()
    return graph


def layer(module):
    return next(number for number, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}."))


def test_imports_point_down_the_layers():
    graph = import_graph()
    assert "sparring.core.errors" in graph["sparring.envs.game"]
    upward = [(a, b) for a in graph for b in graph[a] if layer(b) > layer(a)]
    assert [pair for pair in upward if not pair[0].startswith(SCRIPTS)] == []


def test_there_are_no_circles():
    graph = import_graph()
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(graph)


def test_every_package_is_installed():
    listed = (ROOT / "pyproject.toml").read_text()
    packages = [name for name, path in modules() if path.name == "__init__.py"]
    assert [name for name in packages if f'"{name}",' not in listed] == []


def test_importing_installs_no_hook_and_no_reducer():
    script = """
import copyreg, sys, gymnasium, pettingzoo
finders = list(sys.meta_path)
import sparring
assert sys.meta_path == finders and "numba" not in sys.modules
import sparring.cli, sparring.pickling
assert not [kind for kind in copyreg.dispatch_table if kind.__module__.startswith("sparring")]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_old_import_paths_give_the_real_classes():
    from sparring.benchmarks.grading import Grade
    from sparring.envs import arrays
    from sparring.envs.game import Step

    assert (Step, Grade) == (arrays.Step, sparring.Grade)


def test_every_old_module_imports():
    pytest.importorskip("pgx")
    folder = ROOT / "sparring/released/modules"
    names = [".".join(p.relative_to(folder).parts)[:-3] for p in folder.rglob("*.py")]
    assert "sparring.envs.errors" in names
    for name in names:
        assert folder in Path(importlib.import_module(name).__file__).parents


def words_in_code(path):
    """Its names, imports and strings: all but its docstrings and comments."""
    tree = ast.parse(path.read_text())
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = ""
    return set(re.findall(r"[a-z]+", ast.unparse(tree).lower()))


def test_generic_code_names_no_game():
    may = r"\b(race|reversegam|released|scripts|peers|registry.(game_table|learners))\b"
    may += r"|^sparring(.cli|.cli.play|.pickling)?$"  # They import what only one game has.
    may += r"|records.(othello_shared|square_numbers|pgn|ggf|sgf|wthor)$"
    naming = {
        name: named
        for name, path in modules()
        if (named := words_in_code(path) & {"race", "reversegam", "othello", "squares"})
    }
    assert "sparring.envs.race.rules" in naming
    assert {name: named for name, named in naming.items() if not re.search(may, name)} == {}
