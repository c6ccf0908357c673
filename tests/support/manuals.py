"""Running the Python in a page of a manual, and checking its commands."""

import re
import shlex

import pytest
import typer

from sparring.cli import app

EXTRAS = ("sb3_contrib", "torch", "jax", "pandas", "transformers")


def python_blocks(text):
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def shell_commands(text):
    script = "".join(re.findall(r"^```sh\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    script = re.sub(r" +# .*", "", script.replace("\\\n", ""))
    return re.split(r"\n| && ", script.strip()) if script else []


def skip_without_extras(code):
    for extra in EXTRAS:
        if re.search(rf"(import|from) {extra}\b", code):
            pytest.importorskip(extra)
    if "log_dir=" in code:
        pytest.importorskip("tensorboardX")


def run_python(text):
    namespace = {"__name__": "example"}
    for code in python_blocks(text):
        skip_without_extras(code)
        exec(code, namespace)


def unknown_flags(text):
    """The commands in the text that use a flag which the command does not have."""
    commands, wrong = typer.main.get_command(app).commands, []
    for line in re.findall(r"(?:^|`)sparring ([a-z][^`\n]*)", text, re.MULTILINE):
        command, *words = shlex.split(line, comments=True)
        flags = {flag for parameter in commands[command].params for flag in parameter.opts}
        if (
            {word for word in words if re.fullmatch(r"--[a-z-]+", word)}
            - flags
            - {"--help", "--traceback"}
        ):
            wrong.append(line)
    return wrong
