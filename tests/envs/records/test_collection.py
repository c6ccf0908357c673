import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from helpers import GAMES, board
from sparring import make_game, play_games, read_games
from sparring.envs.records.collection import collect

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
@pytest.mark.parametrize("name", GAMES[1:])
def test_what_we_write_we_read_back_whole(tmp_path, name, suffix):
    game = make_game(name)
    set_up = game.format(game.parse([play_games(game, "random", "random", games=2)[0].actions[:3]]))
    games = play_games(game, "random", slips_late, games=300)
    games += play_games(game, "random", "worst", games=4, openings=set_up)
    (tmp_path / "early").write_text(
        "\n".join(
            f"{game.notation.transcript(games[0].actions[:4])} {end}"
            for end in ("", "0-1", "+6", "draw", "forfeit")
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
    games = collect(GAME, [dataclasses.replace(GAME.notation.read("f5d6"), players=players)] * 2)
    assert read_back(games, tmp_path_factory.getbasetemp() / f"named{suffix}") == games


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
