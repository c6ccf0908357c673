import os
import re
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


@pytest.mark.parametrize("collects", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(tmp_path, collects):
    script = f"import gc; {collects} or gc.disable(){START}print(gc.isenabled())"
    assert python(script, NUMBA_CACHE_DIR=str(tmp_path)).split() == ["4", str(collects)]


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
    rules = copy_of_the_package / "sparring/games/reversegam/bitboards.py"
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


def bench(cache, before="", **environment):
    script = f"{before}\nfrom sparring.cli import main; main(['bench', 'race-to-21', '--games=2'])"
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)} | environment
    return subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )


def test_a_damaged_cache_is_compiled_again_and_mended(tmp_path):
    expected = bench(tmp_path).stdout
    for number, index in enumerate(sorted(tmp_path.rglob("*.nbi"))):
        path = index if number % 2 else index.with_suffix(".1.nbc")
        path.write_bytes(path.read_bytes()[: 0 if number % 4 < 2 else 100])
    again, mended = bench(tmp_path), bench(tmp_path)
    assert (again.stdout, mended.stdout, mended.stderr) == (expected, expected, "")
    assert "vs random" in expected


FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
OTHER_NUMBA = """
from numba.core.caching import IndexDataCacheFile as Index
made = Index.__init__
Index.__init__ = lambda self, **given: (made(self, **given), vars(self).pop("_source_stamp"))[0]
"""


@pytest.mark.parametrize("trouble", [FULL_DISK, OTHER_NUMBA], ids=["full disk", "other numba"])
def test_it_runs_uncached_when_it_cannot_cache(tmp_path, trouble):
    run = bench(tmp_path, trouble, PYTHONDONTWRITEBYTECODE="1")
    assert run.returncode == 0, run.stderr
    assert not list(tmp_path.rglob("*.nb?"))


def test_a_disabled_jit_gets_one_line(tmp_path):
    run = bench(tmp_path, NUMBA_DISABLE_JIT="1")
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "unset NUMBA_DISABLE_JIT" in run.stderr


COMPILES_NOTHING = """
import tempfile
import gymnasium, numba.core.event, sparring

def refuse(*_, **__):
    raise PermissionError

tempfile.TemporaryFile = refuse  # How Numba finds that a folder is read-only, even to root.
with numba.core.event.install_recorder("numba:compile") as compiled:
    sparring.bench("reversegam", games=4, progress=False)
    sparring.grade("reversegam-4x4", "corner-best", progress=False)
    sparring.solve("reversegam-4x4")
    games = sparring.play_games("reversegam", "search:depth=2", "rated:elo=900", games=2)
    sparring.review("reversegam", games, depth=2, progress=False), games.arrays()
    sparring.train("race-to-21", games=100, progress=False)
    sparring.bench("race-to-21:goal=77,moves=2+3+5", games=4, progress=False)
    env = gymnasium.make("sparring/Reversegam-v0", empties=(4, 8), teacher_depth=2)
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
print([each.data["dispatcher"].__name__ for _, each in compiled.buffer])
"""


def test_compile_leaves_nothing_to_compile_even_in_a_read_only_folder(tmp_path):
    cache = {"NUMBA_CACHE_DIR": str(tmp_path)}
    said = python("from sparring.cli import main; main(['compile'])", **cache)
    assert said == "Everything is compiled."
    kernels = {
        f"{path.stem}.{name}"
        for folder in ("sparring/core", "games", "envs", "agents", "benchmarks")
        for path in (ROOT / folder).rglob("*.py")
        for name in re.findall(r"^@kernel\ndef (\w+)", path.read_text(), re.MULTILINE)
    }
    cached = {path.name.partition("-")[0] for path in tmp_path.rglob("*.nbi")}
    assert kernels == {name for name in cached if not name.startswith("entry.rules_")}
    assert python(COMPILES_NOTHING, **cache) == "[]"
