"""Saved games keep a language model's replies, whatever those hold."""

import dataclasses
import itertools

import pytest

import sparring
from models import first_listed

TEXTS = [
    "",
    'He said "d3",\r\n\ttwice \\ é 棋 😀 \ud800 \0 \x1a \x1b[2J \x85 \u2028 \ufeff',
    '\n[Black "me"]\n[Result "64-0"]\n1. F5 D6 {a comment} 33-31 % ; *',
    "\n(;GM[Othello]B[f5]W[d6];)\n(;FF[4]GM[2]SZ[8];B[fe])",
    "game, moves, result\n1; moves; f5d6c3 | moves | x",
    '# sparring transcripts, format 9, game chess # replies [{"ply": 0}] // dealt 7 forfeit',
    "long " * 20_000,
]


def games_that_say(game, texts):
    said = itertools.cycle(texts)

    def ask(prompt):
        return f"{next(said)} {first_listed(prompt)}"

    talker = sparring.text_policy(ask, name='a # replies [{"ply"', on_bad_answer="random")
    mute = sparring.text_policy(lambda prompt: next(said)[:0])
    return (
        sparring.play_games(game, talker, "random", games=2, opening_moves=2)
        + sparring.play_games(game, "random", "random", games=2)
        + sparring.play_games(game, mute, talker, games=2)
    )


@pytest.mark.parametrize("texts", [TEXTS, *([each] for each in TEXTS[2:6])], ids=len)
@pytest.mark.parametrize(
    ("game", "name"),
    [("race-to-21", "a.txt"), *(("reversegam-4x4", f"a.{it}") for it in ("txt", "pgn", "ggf"))],
)
def test_replies_read_back(game, name, texts, tmp_path):
    games, path = games_that_say(game, texts), tmp_path / name
    for _ in range(2):  # Such a file is known for one of games, and may be replaced.
        games.save(path)
    assert all(line.isprintable() for line in path.read_text().split("\n"))
    assert path.read_text().count("unread reply") == 2
    read = sparring.read_games(game, path.rename(tmp_path / "unnamed"))
    assert list(map(dataclasses.asdict, read)) == list(map(dataclasses.asdict, games))
    assert [bool(each.replies) for each in read] == [True, True, False, False, True, True]
    assert read.skipped == ()


@pytest.mark.parametrize("name", ["a.txt", "a.pgn", "a.ggf"])
@pytest.mark.parametrize("damage", [('"seat": 0', '"seat": "0"'), ("}]", ""), ('"legal"', '"ok"')])
def test_damaged_replies_are_a_fault_of_their_game(name, damage, tmp_path):
    games_that_say("reversegam-4x4", [""]).save(path := tmp_path / name)
    path.write_text(path.read_text().replace(*damage, 1))
    with pytest.raises(sparring.PositionError, match="game 1: its comment of replies is damaged"):
        sparring.read_games("reversegam-4x4", path)
    assert len(sparring.read_games("reversegam-4x4", path, skip_illegal=True)) == 5


@pytest.mark.parametrize("name", ["a.txt", "a.pgn", "a.ggf"])
def test_an_editors_spaces_and_line_endings_lose_no_reply(name, tmp_path):
    (games := games_that_say("reversegam-4x4", ["é"])).save(path := tmp_path / name)
    text = path.read_text("utf-8").replace(' replies [{"ply": ', '\xa0replies  [{"ply": ')
    path.write_text(text.replace("\n", " \r\n"), "utf-16")
    read = sparring.read_games("reversegam-4x4", path)
    assert [each.replies for each in read] == [each.replies for each in games]
