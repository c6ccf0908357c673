"""A column of results is read only as the file proves, or as the user says."""

from pathlib import Path

import pytest

import sparring

GAME = sparring.make_game("reversegam")
TYPED = Path(__file__).parent / "typed"
PLAYED = sparring.play_games(GAME, "random", "random", games=100)
BY_WINNER = [next(each for each in PLAYED if each.winner == won) for won in (0, 1, None)]
CODES = {  # How each writes a win for Black, a win for White and a draw.
    "margin": ("12", "-6", "0"),
    "second-margin": ("-12", "6", "0"),
    "count": ("38", "29", "32"),
    "score": ("1", "0", "0.5"),
    "winner-seat": ("0", "1", "-1"),
    "winner-number": ("1", "2", "0"),
    "winner-name": ("B", "W", "0"),
    "winner-side": ("B", "W", "0"),
}


@pytest.fixture
def read(tmp_path):
    def read(finished, unfinished, players="Ann,Bob", **options):
        """`finished` pairs each result with its game."""
        rows = [(cell, GAME.notation.transcript(game.actions)) for cell, game in finished]
        rows += [(cell, "f5d6") for cell in unfinished]
        lines = (f"{players},{cell},{moves}\n" for cell, moves in rows)
        (tmp_path / "games.csv").write_text("black,white,result,moves\n" + "".join(lines))
        return sparring.read_games(GAME, tmp_path / "games.csv", **options)[len(finished) :]

    return read


@pytest.mark.parametrize("meaning", CODES)
@pytest.mark.parametrize("count", [2, 3], ids=["no draws", "draws"])
def test_finished_games_or_the_keyword_settle_each_meaning(read, meaning, count):
    cells, players = CODES[meaning][:count], "B,W" if meaning == "winner-name" else "W,B"
    told = read([], cells, players, result=meaning)
    assert [each.winner for each in told] == [0, 1, None][:count]
    assert read(list(zip(cells, BY_WINNER, strict=False)), cells, players) == told
    assert told[0].awarded == (12 if meaning in ("margin", "second-margin", "count") else 1)


@pytest.mark.parametrize(
    "cells",
    [
        ["1", "0"],
        ["1.0"],
        ["2", "2"],
        ["38", "29"],
        ["1", "-1", "0"],
        ["1", "2", "0"],
        ["+8", "-2"],
        ["+0.5"],
        ["33-31", "1"],
    ],
)
def test_results_that_no_finished_game_explains_are_ambiguous(read, cells):
    with pytest.raises(sparring.PositionError, match=r"ambiguous.*result= \(--result\) one of"):
        read([], cells)
    assert {each.awarded for each in read([], cells, result="ignore")} == {None}


def test_two_means_a_white_win_if_a_finished_game_says_so(read):
    assert [each.winner for each in read([("2", BY_WINNER[1])], ["2"])] == [1]


def test_meanings_that_agree_only_on_the_winner_give_no_margin(read):
    assert [each.awarded for each in read([("40", BY_WINNER[0])], ["40"])] == [1]


def test_wins_by_one_side_do_not_prove_a_meaning(read):
    with pytest.raises(sparring.PositionError, match="'6' is ambiguous"):
        read([("12", BY_WINNER[0])], ["6"])


def test_finished_games_may_contradict_every_meaning(read):
    finished = [("1", BY_WINNER[0]), ("1", BY_WINNER[1])]
    with pytest.raises(sparring.PositionError, match=r"game 3: .* no meaning that fits"):
        read(finished, ["1"])
    assert read(finished, []).skipped == ()
    assert read(finished, ["1"], result="score").skipped == ("1 result that the moves contradict",)
    with pytest.raises(sparring.PositionError, match="no meaning that fits"):
        read(finished[:1] * 60 + finished, ["1"])


def test_a_result_that_does_not_fit_the_named_meaning_is_refused(read):
    with pytest.raises(sparring.PositionError, match="'7' cannot be a score"):
        read([], ["7"], result="score")


def test_a_result_that_cannot_be_read_is_noted(read):
    games = read([], ["Carol", "*", ""])
    assert games.skipped == ("1 result that cannot be read",)


def test_ambiguous_results_are_ignored_in_openings(read, tmp_path):
    read([], ["1", "0"], result="ignore")
    assert sparring.match(GAME, "random", "random", games=2, openings=tmp_path / "games.csv").games


def test_winners_are_read_from_typed_tables():
    games = sparring.read_games(GAME, TYPED / "decimal-comma.csv")
    assert [(each.winner, each.awarded) for each in games] == [(1, -1), (None, 0), (0, 1)]
    games = sparring.read_games(GAME, TYPED / "winner-by-name.csv")
    assert [(g.winner, g.players) for g in games] == [(1, ("A", "B")), (1, ("1042", "77"))]
    with pytest.raises(sparring.PositionError, match=r"ambiguous.*result=.*winner-seat"):
        sparring.read_games(GAME, TYPED / "winner-by-seat.csv")
    games = sparring.read_games(GAME, TYPED / "winner-by-seat.csv", result="winner-seat")
    assert [each.winner for each in games] == [0, 1, None, 0]


@pytest.mark.parametrize(("players", "kept"), [("3,3", False), ("40,24", False), ("3,7", True)])
def test_player_columns_are_dropped_if_they_hold_scores(read, players, kept):
    assert any(read([], [""], players)[0].players) == kept


def test_a_signed_number_after_a_transcript_is_read_as_a_result_column(tmp_path):
    (path := tmp_path / "games.txt").write_text("f5d6c3 +6\n")
    with pytest.raises(sparring.PositionError, match="ambiguous"):
        sparring.read_games(GAME, path)
    assert sparring.read_games(GAME, path, result="second-margin")[0].awarded == -6
    black, white = (GAME.notation.transcript(each.actions) for each in BY_WINNER[:2])
    path.write_text(f"f5d6c3 +6\n{black} +2\n{white} -2\n")
    assert sparring.read_games(GAME, path)[0].awarded == 6


def test_pairs_of_scores_are_turned_round_if_the_finished_games_are(read):
    assert read([("0-1", BY_WINNER[0]), ("1-0", BY_WINNER[1])], ["1-0"])[0].winner == 1


def test_w_beside_l_is_not_taken_for_white(read):
    with pytest.raises(sparring.PositionError, match="may mean a win, but not whose"):
        read([], ["W", "D", "L"])


def test_a_game_that_was_lost_on_time_does_not_spoil_the_column(read):
    games = read([("black", BY_WINNER[1])], ["white"])
    assert (games[0].winner, games.skipped) == (1, ("1 result that the moves contradict",))
    right = [("+2", BY_WINNER[0]), ("-2", BY_WINNER[1])] * 10
    games = read([*right, ("+64", BY_WINNER[1])], ["-6"], result="margin")
    assert (games[0].awarded, games.skipped) == (-6, ("1 result that the moves contradict",))
