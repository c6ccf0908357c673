"""The manual's Python and its commands run, at small sizes, and its links lead somewhere."""

import io
import re
import shlex
import shutil
import string
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import pytest

import manuals
import sparring
from helpers import ROOT
from models import serving
from sparring.cli import app, main

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
SMALL_FLAGS = {  # By a pattern of the command. A flag that is given again overrules the first.
    r"sparring (match|bench|tournament|compare)": "--games 4",
    r"sparring bench .*--ladder": "--opponent random",
    r"sparring match .* expert": "--games 2",
    r"sparring rate": "--games 12",
    r"sparring exploit": "--seconds 4",
    r"sparring train": "--games 16",
    r"sparring train .*--checkpoint-dir": "--games 1000 --checkpoint-every 100",
    r"sparring grade .*--exam": "--questions 4",
    r"sparring grade reversegam (?!.*--(exam|positions))": "--games 2 --empties 8",
    r"sparring (solve .*--positions|review)": "--empties 8",
    r"sparring review": "--depth 2",
    r"python examples/ppo.py": "--steps 4096",
}
# Other tests run the other examples, `sparring serve` and these programs. The scripts that rebuild
# shipped files have no small size.
RUN_ELSEWHERE = ("apt-get", "export", "inspect", "pytest", "tensorboard", "transformers", "vf-eval")


def name(page):
    return page.name


def pages_with(blocks):
    return [page for page in PAGES if blocks(page.read_text())]


@pytest.mark.parametrize("page", pages_with(manuals.python_blocks), ids=name)
def test_python_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    manuals.run_python(re.sub(r"(?m)^(STEPS|GAMES) = \S+$", r"\1 = 2", page.read_text()))


@pytest.fixture
def users_folder(monkeypatch, tmp_path):
    """With the files that the manual takes its reader to have."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    Path("ckpt").mkdir()
    agent = sparring.train("reversegam", games=16)
    for file in ("agent", "new", "old", "ckpt/1", "ckpt/2"):
        agent.save(f"{file}.npz")
    sparring.play_games("reversegam", "random", "random", games=2).save("games.txt")
    Path("my.py").write_text("def policy(observation, mask):\n    return mask.argmax()\n")
    tutorial = (ROOT / "docs/tutorials/your-own-game.md").read_text()
    Path("crosses.py").write_text(manuals.python_blocks(tutorial)[0])


@pytest.mark.usefixtures("users_folder")
@pytest.mark.parametrize("page", pages_with(manuals.shell_commands), ids=name)
def test_commands_run(page, monkeypatch, capsys):
    variables = {}
    with serving() as server:
        for line in manuals.shell_commands(page.read_text()):
            line = string.Template(re.sub(r"http://localhost\S+?/v1", server.url, line))
            line = line.substitute(variables)
            skip_without_what_it_needs(line)
            line += "".join(f" {more}" for it, more in SMALL_FLAGS.items() if re.match(it, line))
            words = shlex.split(line)
            while words and (assigned := re.fullmatch(r"([A-Z_]+)=(.*)", words[0])):
                variables[assigned[1]], words = assigned[2], words[1:]
            monkeypatch.setattr(sys, "stdin", io.StringIO("quit\n"))
            if words and words[:2] != ["sparring", "serve"]:
                run(*words)
            assert "error" not in capsys.readouterr().err


def skip_without_what_it_needs(line):
    needs = {"chat:": "openai", "alphazero|dagger|ppo.py": "torch", "--log-dir": "tensorboardX"}
    for sign, library in needs.items():
        if re.search(sign, line):
            pytest.importorskip(library)
    if "gtp-rhino" in line and not Path("/usr/games/gtp-rhino").exists():
        pytest.skip("GRhino is not installed")


def run(program, *words):
    if program == "sparring":
        expanded = [sorted(map(str, Path().glob(it))) if "*" in it else [it] for it in words]
        with pytest.MonkeyPatch.context() as patch:
            for report in ("bench", "grade") if words[0] == "train" else ():  # No flag sizes these.
                patch.setattr(sparring, report, partial(getattr(sparring, report), games=2))
            with pytest.raises(SystemExit) as stopped:
                main([word for each in expanded for word in each])
        assert stopped.value.code in ((0, 1, 3) if words[0] == "compare" else (0,)), words
    elif program == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        assert set(re.findall(r"\[(\w+)\]", words[-1])) <= project["optional-dependencies"].keys()
    elif program == "cp" or "regret.pt2" in words:  # Later commands need that file.
        subprocess.run([sys.executable if program == "python" else program, *words], check=True)
    elif program == "python":
        source = (ROOT / words[0]).read_text()
        flags = [word[2:] for word in words if word.startswith("--")]  # Some are a class's fields.
        assert [it for it in flags if not re.search(rf'"--{it}"|^    {it}: ', source, re.M)] == []
    else:
        assert program in RUN_ELSEWHERE


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_commands_and_links_exist(page):
    assert manuals.unknown_flags(page.read_text()) == []
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_api_page_lists_every_export():
    first_cells = re.findall(r"(?m)^\| `[^|]*", (ROOT / "docs/api.md").read_text())
    assert sorted(re.findall(r"`(\w+)`", "".join(first_cells))) == sorted(sparring.__all__)


def test_the_help_has_each_commands_whole_summary(cli):
    shown = " ".join(cli("--help").split())
    for command in app.registered_commands:
        assert " ".join(command.callback.__doc__.split("\n\n")[0].split()) in shown


def test_the_sites_search_works_from_a_disk():
    pytest.importorskip("zensical")
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    subprocess.run([sys.executable, ROOT / "docs/build.py"], check=True, capture_output=True)
    with playwright.sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium).new_page(offline=True)
        tab.goto((ROOT / "build/site/rating.html").as_uri())
        tab.locator(".md-search__button").click()
        tab.get_by_role("combobox").fill("rate a PyTorch module")
        found = tab.locator("ol a[href*='agents.html']").first
        playwright.expect(found).to_contain_text("Rate a PyTorch module", timeout=30_000)
