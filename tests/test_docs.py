"""The documentation's Python runs, its commands exist, and its links lead somewhere."""

import re
import shlex

import pytest
import typer

from helpers import ROOT
from sparring.cli import app

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def name(page):
    return page.name


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=name)
def test_python_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "example"}
    for code in blocks(page, "python"):
        if "sb3_contrib" in code:
            pytest.importorskip("sb3_contrib")
        exec(compile(code, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_commands_and_links_exist(page):
    commands, text = typer.main.get_command(app).commands, page.read_text()
    for line in re.findall(r"(?:^|`)sparring ([a-z][^`\n]*)", text, re.MULTILINE):
        command, *words = shlex.split(line, comments=True)
        flags = {flag for parameter in commands[command].params for flag in parameter.opts}
        assert {word for word in words if re.fullmatch(r"--[a-z-]+", word)} <= flags | {"--help"}, (
            line
        )
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
