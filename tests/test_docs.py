"""The documentation's Python runs, its commands exist, and its links lead somewhere."""

import re

import pytest

import manuals
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def name(page):
    return page.name


@pytest.mark.parametrize(
    "page", [page for page in PAGES if manuals.python_blocks(page.read_text())], ids=name
)
def test_python_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    manuals.run_python(page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_commands_and_links_exist(page):
    assert manuals.unknown_flags(page.read_text()) == []
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
