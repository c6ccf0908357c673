import os
import signal
import sys
from pathlib import Path

import gymnasium
import pettingzoo
import pytest
from hypothesis import settings

from sparring.cli import STOPS, main
from sparring.games import registry as game_table

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail the run if any test is skipped.")


def pytest_configure():
    """The tests already run on every core, and PyTorch's threads would spin against each other."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True, scope="session")
def signals_are_not_ignored():
    """`nohup` and a shell's `&` ignore signals, and children would inherit that: but no handler."""
    for number in STOPS:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def the_users_cache_is_left_alone(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def only_the_built_in_games():
    """Forget the games that a test registers, and the files that it ran to do so."""
    registries = [game_table.SPECS, gymnasium.registry]
    registries += [getattr(pettingzoo, f"{kind}_registry", {}) for kind in ("aec", "parallel")]
    before = list(map(set, registries))
    yield
    for registry, names in zip(registries, before, strict=True):
        for name in registry.keys() - names:
            if registry is game_table.SPECS or name.startswith("sparring/"):
                del registry[name]
    for name in [name for name in sys.modules if name.startswith("_sparring_")]:
        del sys.modules[name]


@pytest.fixture
def outside_data():
    """The folder of FForum endgames and WTHOR games, which are not ours to ship."""
    if "SPARRING_TEST_DATA" not in os.environ:
        pytest.skip("SPARRING_TEST_DATA is not set")
    return Path(os.environ["SPARRING_TEST_DATA"])


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run a command in a scratch folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        out, err = capsys.readouterr()
        assert stopped.value.code == status, err
        if status != 2:
            return out
        (message,) = [line for line in err.splitlines() if not line.startswith("Compiling")]
        return message

    return run
