"""A language model's replies as training rows."""

import dataclasses
import json

import pytest

import sparring
from dots import Compiled, dots
from models import first_listed, legal_moves, sloppy
from sparring.games.records.collection import collect


def careful(prompt, rng):
    return f"<answer>{rng.choice(legal_moves(prompt))}</answer>"


@pytest.mark.parametrize("name", ["race-to-21", "reversegam-4x4", "dots"])
def test_rows_agree_with_the_arrays_wherever_there_was_a_choice(name):
    game = dots(Compiled) if name == "dots" else sparring.make_game(name)
    model = sparring.text_policy(careful)
    games = sparring.play_games(game, model, model, games=6, opening_moves=2)
    rows, arrays = games.turns(), games.arrays(teacher_depth=8)
    chosen = (arrays.masks.sum(axis=1) > 1) & ~arrays.dealt
    for key, column in [
        ("player", arrays.players),
        ("outcome", arrays.outcomes),
        ("regret", arrays.regret),
        ("exact", arrays.exact),
        ("game_number", arrays.game_numbers),
    ]:
        assert [row[key] for row in rows] == column[chosen].tolist()
    assert {row["player"] for row in rows} == {0, 1}
    assert any(row["regret"] for row in rows)
    assert len({each.actions for each in games}) > 3, "the games of a pair are separate samples"
    assert json.loads(json.dumps(rows)) == rows


def test_rows_hold_exactly_what_was_said_and_survive_a_file(tmp_path):
    said = []

    def ask(prompt, rng):
        answer = sloppy(prompt, rng)
        said.append((prompt, answer["text"]))
        return answer

    template = "{history} # {board}\nLegal moves: {legal_moves}\n"
    model = sparring.text_policy(ask, template=template, retries=1, on_bad_answer="random")
    games = sparring.play_games("reversegam-4x4", model, model, games=10)
    rows = games.turns()
    assert sorted((row["prompt"], row["reply"]) for row in rows) == sorted(said)
    games.save(tmp_path / "games.txt")
    assert sparring.read_games("reversegam-4x4", tmp_path / "games.txt").turns() == rows


@pytest.mark.parametrize("on_bad_answer", ["forfeit", "random"])
@pytest.mark.parametrize(("reply", "verdict"), [("Hmm.", "unread"), ("b2", "illegal")])
def test_a_bad_reply_has_the_greatest_regret(on_bad_answer, reply, verdict):
    model = sparring.text_policy(lambda _: reply, on_bad_answer=on_bad_answer)
    rows = sparring.play_games("reversegam-4x4", model, model, games=2).turns()
    assert {(row["verdict"], row["regret"]) for row in rows} == {(verdict, 32)}
    if on_bad_answer == "forfeit":
        assert [row["outcome"] for row in rows] == [-1, -1]


def test_other_agents_moves_give_no_rows():
    model = sparring.text_policy(first_listed)
    rows = sparring.play_games("race-to-21", model, "random", games=2).turns(teacher_depth=None)
    assert {(row["name"], row["regret"]) for row in rows} == {("first_listed", None)}
    assert {(row["game_number"], row["player"]) for row in rows} == {(1, 0), (2, 1)}


def test_games_without_a_model_are_refused():
    games = sparring.play_games("race-to-21", "random", "random", games=2)
    assert games[:0].turns() == []
    with pytest.raises(sparring.SparringError, match=r"no replies .* arrays\(\)"):
        games.turns()


@pytest.mark.parametrize(
    ("change", "complaint"),
    [({"prompt": ""}, "without its prompts"), ({"ply": 99}, "none of its moves")],
)
def test_replies_that_cannot_make_a_row_are_refused(change, complaint):
    games = sparring.play_games("race-to-21", sparring.text_policy(first_listed), "random", games=2)
    replies = (dataclasses.replace(games[0].replies[0], **change),)
    with pytest.raises(sparring.SparringError, match=complaint):
        collect(games.game, [dataclasses.replace(games[0], replies=replies)]).turns()
