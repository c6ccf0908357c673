import collections
import copy
import io
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from make_openings import canonical, find

import sparring
from helpers import sample_actions
from memory import remembering
from sparring.agents.reversegam.engine.searcher import Searcher
from sparring.games.openings import make_openings, read_openings

GAME = sparring.make_game("reversegam")
LINES = ["f5", "f5d6", "f5f6e6"]
SET_UP = GAME.format(GAME.parse("d3c3b3"))[0]


def games_of(openings, games=12, agents=("random", "worst"), **keywords):
    played = []
    sparring.match(GAME, *agents, games=games, openings=openings, on_game=played.append, **keywords)
    return played


def test_each_opening_comes_once_with_each_colour_before_any_comes_again():
    lines = ["f5", "d3c3", [44, 45, 37], SET_UP]
    played = games_of(lines, 16)
    assert played == games_of(lines, 16, batch_size=3, workers=2)
    firsts = [each.start or each.actions[0] for each in played]
    assert firsts[::2] == firsts[1::2]
    assert collections.Counter(firsts[:8]) == {37: 2, 19: 2, 44: 2, SET_UP: 2}
    for each in played:
        again = GAME.notation.record_of(GAME.notation.line(each))
        assert (again.actions, again.winner, again.discs) == (each.actions, each.winner, each.discs)


@pytest.mark.parametrize(
    "text",
    [
        "2\nF5d6C3    First line\nF5f6E6    Second line\n",
        "f5d6c3 X-square Opening (b2 line)\nf5f6e6 Black Box\n",
        "f5d6c3 Parallel\nf5 f6 e6\tPerpendicular, again\n",
        "f5d6c3 6-move line\nf5f6e6 Q.R.S.\n",
        "f5d6c3   Rose, Bill\nf5f6e6   2nd try, v1.2\n",
        "f5d6c3 Tiger 2, again\nf5f6e6\tA\n",
        '[{"name": "1.2", "moves": "f5d6c3"}, {"moves": ["f5", "f6", "e6"]}]',
        'moves,name\nf5d6c3,Tiger\n"f5f6e6","Rose"\n',
    ],
)
def test_a_file_of_openings_may_have_a_count_and_names(tmp_path, text):
    (tmp_path / "lines.txt").write_text(text)
    assert games_of(tmp_path / "lines.txt") == games_of(["f5d6c3", "f5f6e6"])


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"openings": ["f5", "f5f5"]}, r"openings\[1\]: move 2"),
        ({"openings": ["e6f4e3f6g5d6e7f5c5"]}, "already over"),
        ({"openings": []}, "list of 1 to"),
        ({"openings": "balanced", "opening_moves": 2}, "not both"),
        ({"openings": "damaged.txt"}, "line 1: game 1: move 3"),
        ({"openings": "balanced", "game": "reversegam-6x6"}, "no balanced"),
    ],
)
def test_bad_openings_are_refused(keywords, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("damaged.txt").write_text("f5 d6 zz c4")
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.bench(**{"game": GAME} | keywords)


def test_repeating_openings_does_not_narrow_the_interval():
    lines = [record.actions for record in make_openings(GAME, 0, "balanced").records[:100]]
    once, often = (
        sparring.match(
            GAME,
            "helpers:first_legal_batched",
            "helpers:first_legal_batched",
            games=n,
            openings=lines,
        )
        for n in (200, 2000)
    )
    assert often.repetitive
    assert np.ptp(often.score_interval) >= np.ptp(once.score_interval)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
@pytest.mark.parametrize("opponent", ["self", remembering(GAME)])
def test_every_autoreset_draws_an_opening(mode, opponent):
    keywords = {"openings": LINES, "opponent": opponent, "seat": "second", "autoreset_mode": mode}
    envs, rng = (
        gymnasium.make_vec("sparring/Reversegam-v0", 16, **keywords),
        np.random.default_rng(0),
    )
    envs.reset(seed=0)
    envs, discs = copy.deepcopy(envs), []
    for _ in range(64):
        discs += envs.step(sample_actions(envs.action_masks(), rng))[0].sum(axis=(1, 2, 3)).tolist()
    assert min(discs) == 5
    starts = envs.reset()[0].sum(axis=(1, 2, 3))
    assert set(starts) == ({5, 6, 7} if opponent == "self" else {5, 7})


def test_the_balanced_set_is_sound_distinct_and_even():
    opened = make_openings(GAME, 0, "balanced").all
    assert (
        GAME.parse(opened.moves[::40]).observation.tobytes()
        == GAME.rules.observe(opened.positions[::40].copy()).observations.tobytes()
    )
    assert not opened.positions[:, 1].any()  # An illegal move would have ended the game.
    assert len(set(canonical(opened.positions))) == len(opened.moves) == 4096
    assert abs(Searcher(GAME.rules, 1).estimate(opened.positions[::200].copy(), 12)).max() <= 2


def test_the_openings_script_finds_even_openings():
    positions = np.array([GAME.notation.parse(moves) for moves in find(5)])
    values = Searcher(GAME.rules, 1).estimate(positions, 12)
    assert (len(values), abs(values).max() <= 2) == (5, True)


@pytest.mark.parametrize(
    ("game", "position", "move"),
    [
        ("reversegam-4x4", "-X---XX--XO----- O", "a1"),
        ("reversegam-4x4", "b1", "a1"),
        ("race-to-21", "16", "2"),
    ],
)
def test_watch_and_play_begin_at_a_position_and_record_it(cli, monkeypatch, game, position, move):
    watched = cli("watch", game, "optimal", "optimal", "--position", position, "--record", "w.txt")
    solution = sparring.solve(game, position)
    assert watched.startswith(solution.board)
    (end,) = sparring.solve_file(game, "w.txt").solutions.values()
    assert end.value == solution.value * (1 if end.mover == solution.mover else -1)

    monkeypatch.setattr(sys, "stdin", io.StringIO(f"undo\n{move}\n"))
    shown = cli("play", game, "--position", position, "--record", "p.txt")
    assert "nothing to undo" in shown
    assert f"you ({solution.mover}): {move}" in shown
    assert len(sparring.solve_file(game, "p.txt").solutions) == 1


def test_the_two_player_environment_draws_openings_by_its_seed():
    env = sparring.make_aec(GAME, openings=GAME.parse(LINES))
    env.reset(seed=3)

    def discs(env, seed=None):
        env.reset(seed=seed)
        return [(env.state()[:-1].sum(), env.reset())[0] for _ in range(20)]

    assert discs(copy.deepcopy(env)) == discs(env)
    assert discs(env, 1) == discs(env, 1) != discs(env, 2)
    assert set(discs(env, 1)) == {5, 6, 7}


def test_a_collection_gives_the_first_moves_of_its_games():
    games, played = sparring.play_games(GAME, "random", "random", games=4), []
    sparring.match(
        GAME, "worst", "worst", games=8, openings=games, opening_moves=9, on_game=played.append
    )
    assert {each.actions[:9] for each in played} == {each.actions[:9] for each in games}
    with pytest.raises(sparring.PositionError, match="a game of reversegam, not reversegam-6x6"):
        sparring.match("reversegam-6x6", "worst", "worst", openings=games)


def test_a_copy_keeps_an_opening_that_ends_in_a_pass(tmp_path):
    (path := tmp_path / "openings.txt").write_text("d3c3b3b2f5a3a1c1")
    env = gymnasium.make("sparring/Reversegam-v0", openings=path, opponent="self")
    assert [each.reset()[1]["player"] for each in (env, copy.deepcopy(env))] == [1, 1]


def test_a_seed_given_with_a_position_fixes_the_later_openings():
    def next_opening():
        env = sparring.make_aec(GAME, opening_moves=10)
        env.reset(seed=0, options={"position": "f5"})
        env.reset()
        return env.state().tolist()

    assert next_opening() == next_opening()


def test_opening_moves_cuts_a_list_a_collection_and_a_file_alike(tmp_path):
    games = sparring.play_games(GAME, "random", "random", games=6)
    games.save(path := tmp_path / "games.txt")
    wanted = list(dict.fromkeys(each.actions[:2] for each in games))
    assert len(wanted) < 6
    for given in (games, path, list(games), [each.actions[:9] for each in games]):
        assert [each.actions for each in make_openings(GAME, 2, given).records] == wanted


@pytest.mark.parametrize("plies", [0, 3])
@pytest.mark.parametrize("header", ["", "moves,result\n"], ids=["positions", "archive"])
def test_a_files_positions_stay_whole_but_a_collection_holds_games(tmp_path, header, plies):
    long = "e6d6c7f7d3c6g8c8b6a5b8a8" + "," * bool(header)
    (path := tmp_path / "lines").write_text(f"{header}{long}\n{long}\n")
    wanted = make_openings(GAME, plies, path).records
    assert [len(each.actions) for each in wanted] == ([plies or 8] if plies or header else [12, 12])
    (cut,) = make_openings(GAME, plies, sparring.read_games(GAME, path)).records
    assert len(cut.actions) == (plies or 8)


def test_a_file_that_was_read_with_keywords_keeps_its_name(tmp_path):
    (path := tmp_path / "lines.txt").write_text("f5d6c3 Tiger\nf5a1 Damaged\n")
    file = read_openings(GAME, path, skip_illegal=True)
    assert (file.illegal, games_of(file)) == (1, games_of(["f5d6c3"]))
    assert sparring.match(GAME, "random", "random", games=2, openings=file).openings == str(path)
