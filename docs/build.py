"""Build the manual's site in build/site, or with --serve show it in a browser.

The pages in docs/ are written to be read as they are, in the repository. This copies them to
build/manual, adds the pages that are made from the code, and runs Zensical on that.
"""

import argparse
import dataclasses
import inspect
import os
import re
import shutil
import subprocess
import sys
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import sparring
from sparring.agents.bot import Bot
from sparring.cli import app
from sparring.envs.gymnasium_env import LearnerEnv
from sparring.envs.pettingzoo_env import TwoPlayerEnv
from sparring.envs.vector_env import LearnerVectorEnv
from sparring.games.records.collection import GameArrays

ROOT = Path(__file__).resolve().parents[1]
DOCS, MANUAL = ROOT / "docs", ROOT / "build/manual"
LINK = re.compile(r"(?<=\]\()(?!https?:|#)[^)#]+")
RETURNED: dict[str, list[Any]] = {  # Users get these, but never import them.
    "Environments": [LearnerEnv, LearnerVectorEnv, TwoPlayerEnv],
    "Agents and training": [Bot],
    "Records": [GameArrays],
}


def copy_page(page: Path) -> None:
    """With its links led to where their targets are on the site."""

    def moved(link: re.Match[str]) -> str:
        target = (page.parent / link[0]).resolve(strict=True)
        if target.suffix == ".png":
            shutil.copy(target, place_of(target))
        elif target.suffix != ".md":
            write(place_of(target), source_page(target))
        return Path(os.path.relpath(place_of(target), place_of(page).parent)).as_posix()

    text = LINK.sub(moved, page.read_text("utf-8"))
    if page.parent.name == "tutorials":
        text = text.replace("```text\n", '```text title="Output"\n')
    write(place_of(page), text)


def place_of(path: Path) -> Path:
    if path == ROOT / "README.md":
        return MANUAL / "index.md"
    if path.suffix in (".md", ".png"):
        return MANUAL / path.relative_to(DOCS)
    return MANUAL / "source" / f"{path.relative_to(ROOT)}.md"


def source_page(path: Path) -> str:
    parts = [f"---\nsearch:\n  exclude: true\n---\n# `{path.relative_to(ROOT)}`"]
    for file in sorted(path.rglob("*.py")) if path.is_dir() else [path]:
        parts += [f"## `{file.relative_to(path)}`"] * path.is_dir()
        language = {".ipynb": "json", "": "text"}.get(file.suffix, file.suffix[1:])
        parts.append(f"````{language}\n{file.read_text('utf-8')}````")
    return "\n\n".join(parts)


def write_python_reference() -> None:
    """A page for each section of api.md, which then links each name to its entry."""
    intro, *sections = (MANUAL / "api.md").read_text("utf-8").split("\n## ")
    described: list[Any] = [getattr(sparring, name) for name in vars(sparring)["__all__"]]
    for number, section in enumerate(sections):
        title = section.partition("\n")[0]
        page = f"reference/{title.lower().replace(' ', '-')}.md"
        names = re.findall(r"`(\w+)`", " ".join(re.findall(r"(?m)^\| `[^|]*", section)))
        entries = [getattr(sparring, name) for name in names] + RETURNED.get(title, [])
        for entry in entries:  # It grows, by the classes of the fields.
            entries += (new := [it for it in field_classes(entry) if it not in described])
            described += new
        paths = {it: f"{it.__module__}.{it.__qualname__}" for it in entries}
        write(MANUAL / page, "\n\n".join([f"# {title}", *(f"::: {it}" for it in paths.values())]))
        for name, path in zip(names, paths.values(), strict=False):
            section = section.replace(f"`{name}`", f"[`{name}`]({page}#{path})", 1)
        sections[number] = section
    write(MANUAL / "api.md", "\n## ".join([intro, *sections]))


def field_classes(kind: Any) -> Iterator[type]:
    has_fields = dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")
    hints = list(inspect.get_annotations(kind).values()) if has_fields else []
    for hint in hints:
        hints += typing.get_args(hint)
        if inspect.isclass(hint) and hint.__module__.startswith("sparring"):
            yield hint


def commands_page() -> str:
    top: Any = typer.main.get_command(app)
    context = top.context_class(top, info_name="sparring", terminal_width=88, max_content_width=88)
    parts = [f"# Commands\n\nThis is what `--help` prints.\n\n```text\n{context.get_help()}\n```"]
    for name, command in top.commands.items():
        help_text = command.context_class(command, context, name).get_help()
        parts.append(f"## `sparring {name}`\n\n```text\n{help_text}\n```")
    return "\n\n".join(parts)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--serve", action="store_true")
    action = ["serve", "--open"] if parser.parse_args().serve else ["build", "--clean", "--strict"]
    shutil.rmtree(MANUAL, ignore_errors=True)
    MANUAL.mkdir(parents=True)
    for each in [ROOT / "README.md", *DOCS.rglob("*.md")]:
        copy_page(each)
    shutil.copy(DOCS / "iframe-worker.js", MANUAL)
    write_python_reference()
    write(MANUAL / "reference/commands.md", commands_page())
    sys.exit(subprocess.call([sys.executable, "-m", "zensical", *action], cwd=ROOT))
