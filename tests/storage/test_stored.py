"""What users stored with a release opens whole, and its commands still write the same JSON."""

import gzip
import importlib
import itertools
import json
import os
import pickle
import pickletools
import re
import shutil
import subprocess
import sys
from pathlib import Path

import gymnasium
import pytest

import keepsakes
import sparring
from noughts import Noughts
from sparring.benchmarks.league import playing as league

FIXTURES = Path(__file__).parent / "fixtures"
LATEST = FIXTURES / "0.3.0"
PICKLES = sorted(FIXTURES.glob("*/*.pickle.gz"))
RESULTS = sorted(path for path in FIXTURES.glob("*/*.json") if path.stem != "pickles")


def short(path):
    return f"{path.parent.name}/{path.name}"


def library(path):
    """The extra that a pickle needs, if any."""
    needs = {"sb3": "sb3_contrib", "model": "sb3_contrib", "onnx": "onnxruntime", "jax": "pgx"}
    needs |= {"torch": "torch", "conv": "torch", "chat": "openai"}
    return next((needs[word] for word in re.findall(r"\w+", path.name) if word in needs), None)


def rounded(text):
    """JSON without the time and the nodes that a search took, which a quicker solver changes, and
    without the last digits, which depend on the machine.

    Boards have their columns labelled as moves are named; 0.1.0 numbered them.
    """
    timeless = re.sub(r'"(seconds|nodes)": [^,\s}]+', r'"\1": 0', text)
    # Many games hold an agent to its worst result, and any of them will do.
    timeless = re.sub(r'"refutation": "[^"]+"', '"refutation": "a game"', timeless)
    lettered = re.sub(
        r"(?<=  )1234(5678|56)?", lambda digits: "abcdefgh"[: len(digits[0])], timeless
    )
    return json.loads(lettered, parse_float=lambda number: round(float(number), 6))


def with_elo_tolerance(stored):
    """Releases found a rating, and the ends of its interval, only to within 0.02 Elo."""
    if isinstance(stored, list):
        return list(map(with_elo_tolerance, stored))
    if not isinstance(stored, dict):
        return stored
    fitted = ("elo", "interval", "elo_interval") if isinstance(stored.get("elo"), float) else ()
    return {
        key: pytest.approx(value, abs=0.02) if key in fitted else with_elo_tolerance(value)
        for key, value in stored.items()
    }


def without_new_keys(now, then):
    """Programs that read a release's JSON keep working, so long as keys are only added."""
    if isinstance(now, dict) and isinstance(then, dict) and not any(map(str.isdigit, now)):
        return {key: without_new_keys(now[key], then[key]) for key in now if key in then}
    if isinstance(now, dict) and isinstance(then, dict):  # Numbered entries are data.
        return {key: without_new_keys(now[key], then.get(key)) for key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_keys, now, then))
    return now


def as_dicts(path):
    loaded = sparring.load_result(path)
    return [each.to_dict() for each in (loaded if isinstance(loaded, list) else [loaded])]


def marked(paths):
    return [pytest.param(p, marks=[pytest.mark.extras] * bool(library(p))) for p in paths]


def expected(path):
    return json.loads(path.with_name("pickles.json").read_text())[
        path.name.removesuffix(".pickle.gz")
    ]


@pytest.mark.parametrize("path", marked(PICKLES), ids=short)
def test_a_pickle_goes_on_as_it_did_and_so_does_its_own_pickle(path, monkeypatch):
    if library(path):
        pytest.importorskip(library(path))
    monkeypatch.chdir(path.parent)
    kept = pickle.loads(gzip.decompress(path.read_bytes()))
    for each in (pickle.loads(pickle.dumps(kept)), kept):
        if path.name == "key.pickle.gz":  # Its games were noted under a name that showed its key.
            assert each["agent"].agent.name == "keepsakes:load_with_key:api_key=[hidden]"
            each["agent"].agent.name = "keepsakes:load_with_key:api_key=secret"
        now = json.loads(json.dumps(keepsakes.go_on(each)))
        then = expected(path)
        if isinstance(then, dict):
            now["text"], then["text"] = figures(now["text"]), figures(then["text"])
        assert without_new_keys(now, then) == then


def figures(report):
    """The numbers of a report. Its words are free to change, as is the side that a sign is for."""
    lines = (line for line in report.splitlines() if "Best: " not in line)
    return re.findall(r"\d+(?:\.\d+)?(?!\d*%:)", "\n".join(lines))


@pytest.mark.parametrize("path", marked(sorted(FIXTURES.glob("0.*/*.npz"))), ids=short)
def test_a_saved_agent_plays_as_it_did(path):
    if library(path):
        pytest.importorskip(library(path))
    assert keepsakes.moves_of(path) == expected(path)


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/games.*")), ids=short)
def test_saved_games_read_as_they_did(path):
    assert keepsakes.go_on(sparring.read_games(keepsakes.SMALL, path)) == expected(path)


def test_forfeited_games_keep_their_dealt_moves(tmp_path):
    games = sparring.read_games(keepsakes.SMALL, LATEST / "dealt.txt")
    games.save(tmp_path / "again.txt")
    assert (tmp_path / "again.txt").read_text() == (FIXTURES / "transcripts-2.txt").read_text()
    for each in games, sparring.read_games(keepsakes.SMALL, FIXTURES / "transcripts-2.txt"):
        assert [(record.dealt, record.actions[-1]) for record in each] == [(2, 0)] * 4


def test_a_models_games_keep_their_prompts():
    (row,) = sparring.read_games("race-to-21", FIXTURES / "transcripts-2-prompts.txt").turns()
    assert (row["prompt"], row["reply"]) == ("Sum: 19.\nAdd?", "Two, for 21 — <answer>2</answer>")


@pytest.mark.parametrize("action", [-1, 17])
def test_a_stored_subclass_of_agent_still_has_its_actions_checked(action, monkeypatch):
    envs = pickle.loads(gzip.decompress((LATEST / "vector.pickle.gz").read_bytes()))
    monkeypatch.setattr(keepsakes.LastLegal, "act", lambda _, at, keys: [action] * len(keys))
    with pytest.raises(sparring.SparringError, match="from 0 to 16"):
        keepsakes.go_on(envs)


def test_a_summary_keeps_its_curves():
    summary = pickle.loads((LATEST / "curves.pickle").read_bytes())
    assert [row["method"] for row in summary.tables["curves"]] == ["q"]
    assert named_in(pickle.dumps(summary)) == {"sparring", "sparring.types"}


def test_a_diagram_still_draws_its_picture():
    sparring.register_game("noughts", Noughts)
    stored = pickle.loads((LATEST / "diagrams.pickle").read_bytes())
    for name, old in zip([keepsakes.SMALL, "race-to-21", "noughts"], stored, strict=True):
        start = (game := sparring.make_game(name)).init()
        new = game.show(start, heat=start.legal_action_mask[0] * 0.1)
        for each in old, pickle.loads(pickle.dumps(old)):
            assert (repr(each), each.picture().tobytes()) == (repr(new), new.picture().tobytes())


@pytest.mark.parametrize("model", ["text", pytest.param("chat", marks=pytest.mark.extras)])
def test_a_reply_cache_gives_its_replies_with_no_call(model, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shutil.copy(LATEST / "replies.sqlite", tmp_path)
    agent = keepsakes.cached_policy(lambda prompt: 1 / 0)
    if model == "chat":
        pytest.importorskip("openai")
        agent = expected(LATEST / "chat")  # Its server is long gone.
    now = json.loads(json.dumps(keepsakes.cached_match(agent).to_dict()))
    then = expected(LATEST / f"cached-{model}")["fields"]
    assert without_new_keys(now, then) == then


@pytest.mark.parametrize("name", keepsakes.STOPPED)
def test_a_stopped_command_goes_on_to_the_result_of_an_unbroken_one(cli, name):
    shutil.copy(LATEST / "ntuple.npz", ".")
    command = keepsakes.STOPPED[name].split()
    whole = cli(*command)
    shutil.copytree(LATEST / "stopped", ".", dirs_exist_ok=True)
    assert json.loads(Path(f"{name}.json").read_text())["results"][0]["partial"]
    assert cli(*command, "--resume", f"{name}.json") == whole


def test_a_stopped_run_goes_on_with_the_ladder_that_it_began_on(tmp_path):
    def played(moves):
        def policy(observation, mask):
            if next(calls) > moves:
                raise KeyboardInterrupt
            return mask.argmax()

        calls, agents = itertools.count(), {"a": policy, "b": "worst"}
        with pytest.raises(sparring.Interrupted) as stop:
            sparring.tournament("reversegam", agents, ladder=True, games=2, resume=path)
        return stop.value.partial.matches

    stored = sparring.load_result(path := shutil.copy(LATEST / "stopped/ladder.json", tmp_path))
    first, second = played(150), played(300)
    assert stored.matches == first[: len(stored.matches)] != first == second[: len(first)] != second


def test_a_pickled_partial_result_goes_on():
    partial = pickle.loads(gzip.decompress((LATEST / "partial.pickle.gz").read_bytes()))
    assert keepsakes.stoppable_match(resume=partial) == keepsakes.stoppable_match()


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
@pytest.mark.parametrize("name", ["single", "bot", "grade"])
def test_a_pickle_opens_in_a_process_that_has_imported_nothing(name, release):
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    stored = gzip.decompress((FIXTURES / f"{release}/{name}.pickle.gz").read_bytes())
    command = [sys.executable, "-X", "utf8", "-c", script]
    shown = subprocess.check_output(command, input=stored).decode()
    assert shown == f"{pickle.loads(stored)}\n".replace("\n", os.linesep)


def test_a_rating_has_the_same_keys_and_agrees_though_its_games_are_others(cli):
    cli(*keepsakes.COMMANDS["rate"].split(), "--json", "now.json")
    (now,), (then,) = (
        json.loads(path.read_text())["results"] for path in (Path("now.json"), LATEST / "rate.json")
    )
    assert now.keys() >= then.keys()
    assert now["matches"][0].keys() >= then["matches"][0].keys()
    assert then["interval"][0] < now["elo"] < then["interval"][1]


@pytest.mark.parametrize("path", [it for it in RESULTS if it != LATEST / "rate.json"], ids=short)
def test_a_command_writes_the_same_keys_and_values(cli, path, monkeypatch):
    if short(path) == "0.2.0/tournament.json":  # It gave all its matches one seed, wrongly.
        monkeypatch.setattr(league, "match_seeds", lambda seed, count: [seed] * count)
    Path("positions.txt").write_text(keepsakes.POSITIONS)
    cli(*keepsakes.COMMANDS[path.stem].split(), "--json", "now.json")
    now, then = rounded(Path("now.json").read_text()), rounded(path.read_text())
    assert now.pop("versions").keys() == then.pop("versions").keys()
    assert without_new_keys(now, then) == with_elo_tolerance(then)
    assert rounded(json.dumps(as_dicts("now.json"))) == now["results"]


@pytest.mark.parametrize("path", RESULTS, ids=short)
def test_a_released_result_loads_whole_and_prints_and_plots(path):
    then, loaded = json.loads(path.read_text())["results"], sparring.load_result(path)
    assert without_new_keys(as_dicts(path), then) == then
    assert all(result["game"] in str(loaded) for result in then)
    assert loaded.rows
    assert loaded._repr_html_()
    if path.stem != "solve-file":
        assert loaded.plot().axes


@pytest.mark.parametrize(
    "path", [p for p in RESULTS if re.match("solve|review|grade-(race|file)", p.stem)], ids=short
)
def test_what_a_release_left_out_of_its_json_is_worked_out_again(cli, path):
    Path("positions.txt").write_text(keepsakes.POSITIONS)
    cli(*keepsakes.COMMANDS[path.stem].split(), "--json", "now.json")
    assert rounded(json.dumps(as_dicts(path))) == rounded(Path("now.json").read_text())["results"]


def test_a_tournament_differs_only_by_the_seeds_of_its_later_matches(cli):
    cli(*keepsakes.COMMANDS["tournament"].split(), "--json", "now.json")
    (now,), (then,) = (
        rounded(path.read_text())["results"]
        for path in (Path("now.json"), FIXTURES / "0.2.0/tournament.json")
    )
    now = without_new_keys(now, then)
    played = {"matches": None, "ratings": None}
    assert now | played == then | played
    assert now["matches"][0] == then["matches"][0]
    assert [list(rating) for rating in now["ratings"]] == [list(each) for each in then["ratings"]]
    for match in now["matches"] + then["matches"]:
        settings = ("game", "agent", "opponent", "games", "seed", "opening_moves")
        again = sparring.match(**{name: match[name] for name in settings})
        assert without_new_keys(rounded(json.dumps(again.to_dict())), match) == match


def named_in(stored):
    """The modules of Sparring that a pickle needs."""
    texts = (text for _, text, _ in pickletools.genops(stored) if isinstance(text, str))
    return {text for text in texts if re.fullmatch(r"sparring(\.\w+)*", text)}


@pytest.mark.parametrize("path", marked(sorted(LATEST.glob("*.pickle.gz"))), ids=short)
def test_a_new_pickle_names_only_public_things(path, monkeypatch):
    if library(path):
        pytest.importorskip(library(path))
    monkeypatch.chdir(path.parent)
    named = named_in(pickle.dumps(pickle.loads(gzip.decompress(path.read_bytes()))))
    if path.name == "vector.pickle.gz":  # It holds a user's subclass of a private class.
        named.remove("sparring.storage.pickles_format_1")
    assert {"sparring", "sparring.types"} >= named != set()


@pytest.mark.extras
@pytest.mark.parametrize("module", [sparring, sparring.types], ids=["sparring", "types"])
def test_every_public_name_pickles_by_that_name(module):
    for library in "pgx", "sb3_contrib":
        pytest.importorskip(library)
    for name in module.__all__:
        assert named_in(pickle.dumps(getattr(module, name))) == {module.__name__}, name


def test_the_finder_answers_only_for_the_modules_that_pickles_name():
    from sparring.envs.game import Game
    from sparring.envs.state import State

    assert (Game, State) == (sparring.Game, sparring.State)
    for name in "sparring.harness", "sparring.envs.adapters.vector", "sparring.envs.stat":
        with pytest.raises(ModuleNotFoundError):
            importlib.import_module(name)


def test_a_saved_env_spec_makes_both_environments():
    spec = gymnasium.envs.registration.EnvSpec(
        "sparring/RaceTo21-v0",
        entry_point="sparring.environments:make_single",
        vector_entry_point="sparring.environments:make_vector",
        kwargs={"game": "race-to-21", "goal": 9, "opponent": "random"},
    )
    assert gymnasium.make(spec).reset()[0].shape == (10,)
    assert gymnasium.make_vec(spec, 3).reset()[0].shape == (3, 10)
