import copy
import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from helpers import BOARDS, GAMES, board
from sparring import make_game, play_games, read_games
from sparring.games.records.collection import collect
from sparring.games.records.writing import Recorder

GAME = make_game("reversegam")
SUFFIXES = [".txt", ".pgn", ".GGF"]


def slips_late(observation, mask, rng):
    """It often forfeits where it should pass, or just after the other side has."""
    is_late = observation.sum() > 0.8 * observation[..., 0].size
    return 0 if is_late and rng.random() < 0.3 else rng.choice(mask.nonzero()[0])


def read_back(games, path):
    games.save(path)
    return read_games(games.game, path)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("name", BOARDS)
def test_what_we_write_we_read_back_whole(tmp_path, name, suffix):
    game = make_game(name)
    set_up = game.format(game.parse([play_games(game, "random", "random", games=2)[0].actions[:3]]))
    games = play_games(game, "random", slips_late, games=300)
    games += play_games(game, "random", "worst", games=4, openings=set_up)
    (tmp_path / "early").write_text(
        "\n".join(
            f"{game.notation.transcript(games[0].actions[:4])} {end}"
            for end in ("", "0-1", "B+6", "draw", "forfeit")
        )
    )
    games += read_games(game, tmp_path / "early")
    assert 0 < sum(each.forfeit for each in games) < 300
    assert list(read_back(games, tmp_path / f"games{suffix}")) == list(games)


def test_races_are_saved_as_transcripts_only(tmp_path):
    games = play_games("race-to-21", "random", lambda observation, mask: 1, games=50)
    assert read_back(games, tmp_path / "races") == games != games[1:]
    for name, cause in (("races.pgn", "not of race-to-21"), ("races.csv", "not as .csv")):
        with pytest.raises(sparring.SparringError, match=cause):
            games.save(tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == ["races"]


NAME = st.text(
    st.sampled_from('"“”\\[](){};#%,\n\r\t u0f5d6') | st.characters(codec="utf-8"), max_size=12
)


@pytest.mark.parametrize("suffix", SUFFIXES)
@given(st.tuples(NAME, NAME) | st.just(('x"] [Black "y', "\n(;GM[Othello]B[f5];)")))
def test_names_stay_text(tmp_path_factory, suffix, players):
    games = collect(
        GAME, [dataclasses.replace(GAME.notation.record_of("f5d6"), players=players)] * 2
    )
    assert read_back(games, tmp_path_factory.getbasetemp() / f"named{suffix}") == games


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_long_names_that_differ_only_at_their_ends_stay_apart(tmp_path, suffix):
    players = tuple(f"{'[a] “b” ' * 3000}seed={seed}" for seed in (1, 2))
    games = collect(GAME, [dataclasses.replace(GAME.notation.record_of("f5d6"), players=players)])
    assert read_back(games, tmp_path / f"named{suffix}")[0].players == players


@pytest.mark.parametrize("name", GAMES)
def test_arrays_are_what_stepping_each_game_shows(name):
    game = make_game(name)
    games = play_games(game, "random", "random", games=1100, opening_moves=2)
    arrays = games.arrays()
    assert len(arrays.actions) == sum(len(each.actions) for each in games)
    for record in games[[0, 7, 1023, 1024, -1]]:
        rows = np.flatnonzero(arrays.game_numbers == record.number)
        state = game.parse([record.actions[:ply] for ply in range(len(record.actions))])
        assert tuple(arrays.actions[rows]) == record.actions
        assert np.array_equal(arrays.observations[rows], state.observation)
        assert np.array_equal(arrays.masks[rows], state.legal_action_mask)
        assert np.array_equal(arrays.players[rows], state.current_player)
        rewards = game.step(state[-1], record.actions[-1:]).rewards[0]
        assert np.array_equal(arrays.outcomes[rows], rewards[state.current_player])


def test_outcomes_of_games_that_stop_early(tmp_path):
    (tmp_path / "games").write_text(f"f5d6\nf5d6 0-1\nf5 forfeit\n{board('OX', mover='O')} c1")
    arrays = read_games(GAME, tmp_path / "games").arrays()
    assert np.array_equal(arrays.outcomes, [np.nan, np.nan, -1, 1, 1, 1], equal_nan=True)
    assert arrays.players.tolist() == [0, 1, 0, 1, 0, 1]


def test_they_are_the_games_of_the_match_and_act_like_a_list():
    played, games = [], play_games(GAME, "corner-best", "random", games=6, seed=3)
    sparring.match(GAME, "corner-best", "random", games=6, seed=3, on_game=played.append)
    assert list(games) == played == list(pickle.loads(pickle.dumps(games)))
    assert games[np.int64(1)] == games[-5] == played[1]
    assert list(games[np.arange(6) % 2 == 0]) == played[::2] == list(games[::2])
    assert len(games[:0].arrays().masks) == 0
    with pytest.raises(IndexError, match="no row 6"):
        games[6]
    with pytest.raises(sparring.SparringError, match="cannot join"):
        games + play_games("race-to-21", "random", "random", games=2)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_match_records_what_save_writes(cli, tmp_path, suffix):
    cli("match", "reversegam", "random", "worst", "--games", 4, "--record", f"a{suffix}")
    play_games(GAME, "random", "worst", games=4).save(f"b{suffix}")
    assert (tmp_path / f"a{suffix}").read_text() == (tmp_path / f"b{suffix}").read_text()


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_record_knows_its_opening_through_saving_and_reading(tmp_path, suffix):
    games = play_games(GAME, "random", slips_late, games=20, opening_moves=8)
    games += play_games(GAME, "random", "random", games=4, openings=["f5", "d3c3b3b2f5a3a1c1pass"])
    games += play_games(GAME, "random", "random", games=2)
    dealt = [each.dealt for each in games]
    assert (dealt[:20], sorted(dealt[20:])) == ([8] * 20, [0, 0, 1, 1, 9, 9])
    assert 0 < sum(each.forfeit for each in games) < 20
    again = read_back(games, tmp_path / f"games{suffix}")
    assert again == games
    assert [GAME.notation.record_of(each).dealt for each in again[:]] == dealt
    marks = [ply < each.dealt for each in games for ply in range(len(each.played_actions))]
    assert again.arrays().dealt.tolist() == marks


def test_the_opening_changes_neither_equality_nor_the_six_arrays():
    games = play_games(GAME, "random", "random", games=2, opening_moves=4)
    unmarked = [dataclasses.replace(each, dealt=0) for each in games]
    assert (list(games), games, set(games)) == (unmarked, collect(GAME, unmarked), set(unmarked))
    arrays = games.arrays()
    assert len(arrays) == 6
    for each in (pickle.loads(pickle.dumps(arrays)), copy.copy(arrays), arrays._replace(masks=0)):
        assert each.dealt.sum() == 8
    assert type(arrays)(*arrays).dealt.tolist() == [False] * len(arrays.actions)


def test_our_pgn_leaves_passes_out_and_old_pgn_still_reads(tmp_path):
    games = collect(GAME, [GAME.notation.record_of("d3c3b3b2f5a3a1c1e3")])
    games.save(path := tmp_path / "games.pgn")
    assert path.read_text().endswith("\n1. D3 C3 2. B3 B2 3. F5 A3 4. A1 C1 5. E3 *\n\n")
    path.write_text(path.read_text().replace("E3", "PASS E3"))
    assert read_games(GAME, path) == games


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_last_pass_is_kept_where_the_rules_cannot_tell_it(tmp_path, suffix):
    stuck = GAME.format(GAME.parse("d3c3b3b2f5a3a1c1"))[0]
    written = ["d3c3b3b2f5a3a1c1 pass forfeit", "d3c3b3b2f5a3a1c1 forfeit", f"{stuck} pass", stuck]
    games = collect(GAME, list(map(GAME.notation.record_of, written)))
    assert read_back(games, tmp_path / f"games{suffix}") == games


@pytest.mark.parametrize("name", ["lost.gif", "r.csv", "keep.npz", "a.json", "x.PNG", "g.sgf"])
def test_games_are_not_saved_under_another_formats_suffix(tmp_path, name):
    with pytest.raises(sparring.SparringError, match=f"not as {name[name.index('.') :].lower()}"):
        Recorder(GAME, tmp_path / name)
    assert not list(tmp_path.iterdir())


OTHER_KINDS = [
    b"PK\3\4\0",
    b"Dear diary\n",
    b'{"a": 1}',
    b"id,moves\n1,f5\n",
    b"19 18 17\n",
    b"# x\n",
]


@pytest.mark.parametrize("name", ["kept", "kept.txt", "kept.pgn", "kept.ggf"])
def test_saving_replaces_only_games_of_the_same_format(tmp_path, name):
    games, path = play_games(GAME, "random", "random", games=2), tmp_path / name
    others = list(OTHER_KINDS)
    for suffix in {".txt", ".pgn", ".ggf"} - {path.suffix or ".txt"}:
        games.save(tmp_path / f"other{suffix}")
        others.append((tmp_path / f"other{suffix}").read_bytes())
    for content in others:
        path.write_bytes(content)
        with pytest.raises(sparring.SparringError, match="holds something other than games"):
            Recorder(GAME, path)
        assert path.read_bytes() == content
    path.write_bytes(b"")
    assert read_back(games[:1], path) == games[:1]
    assert read_back(games, path) == games


def test_a_file_that_appears_during_the_run_is_kept_too(tmp_path):
    with Recorder(GAME, path := tmp_path / "games") as recorder:
        path.write_text("Dear diary")
        with pytest.raises(sparring.SparringError, match="something other"):
            recorder.save(path)
    assert path.read_text() == "Dear diary"


def test_our_own_comments_are_not_counted_as_skipped(tmp_path):
    games = play_games(GAME, "random", "random", games=2)
    path = tmp_path / "games.txt"
    assert read_back(games, path).skipped == ()
    with Recorder(GAME, path) as recorder:
        recorder.add(games[0])
        recorder.save(path, "PARTIAL: 1 of 2 games")
    assert read_games(GAME, path).skipped == ("the note 'PARTIAL: 1 of 2 games'",)
