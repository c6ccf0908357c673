import os
import shutil
import subprocess
import sys

import pytest

from helpers import ROOT

START = """
import sparring
env = sparring.make_aec("reversegam")
env.reset()
print(env.last()[0]["action_mask"].sum())
"""


def python(script, folder=None, **environment):
    command = [sys.executable, "-c", script]
    return subprocess.check_output(
        command, text=True, cwd=folder, env=os.environ | environment
    ).strip()


@pytest.fixture
def copy_of_the_package(tmp_path):
    shutil.copytree(
        ROOT / "sparring", tmp_path / "sparring", ignore=shutil.ignore_patterns("__pycache__")
    )
    return tmp_path


def test_importing_does_not_load_numba():
    assert python("import sys, sparring; print('numba' in sys.modules)") == "False"


def test_help_compiles_nothing_and_the_first_run_says_so(tmp_path):
    def run(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-m", "sparring", *arguments]
        return subprocess.run(
            command, env=environment, capture_output=True, text=True, check=True
        ).stderr

    assert run("--help") == run("bench", "--help") == ""
    assert not list(tmp_path.rglob("*.nbc"))
    assert "Compiling" in run("bench", "race-to-21")
    assert run("bench", "race-to-21") == ""


def test_editing_a_callee_in_another_file_renews_the_cache(copy_of_the_package):
    assert python(START, copy_of_the_package) == "4"
    rules = copy_of_the_package / "sparring/envs/reversegam/bitboards.py"
    rules.write_text(rules.read_text().replace("(up << shift) | (down >> shift)", "up << shift"))
    assert python(START, copy_of_the_package) == "2"


def test_it_runs_with_nowhere_to_cache(copy_of_the_package):
    for module in list(copy_of_the_package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()  # A file in the way stops even root.
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), f"{os.devnull}/none")
    assert python(START, copy_of_the_package, **nowhere) == "4"


def test_a_processor_without_vector_extensions_gives_the_same_results(tmp_path):
    script = (
        "import sparring; "
        "print(sparring.match('reversegam', 'search:depth=2', 'weighted', games=20), "
        "sparring.solve('reversegam-4x6').value)"
    )
    plain = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    assert python(script, **plain) == python(script)
