import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import sparring
from helpers import first_legal
from sparring.benchmarks.league import ratings


def test_everyone_meets_and_a_dict_names_them():
    agents = {"it1": "worst", "it2": "corner-best", "it3": "search:depth=1"}
    result = sparring.tournament("reversegam", agents, games=400)
    assert {(m.agent, m.opponent) for m in result.matches} == {
        ("it2", "it1"),
        ("it3", "it1"),
        ("it3", "it2"),
    }
    assert [rating.agent for rating in result.ratings] == ["it3", "it2", "it1"]
    assert (result.ratings[-1].elo, result.cycles) == (0, ())
    low, high = result.ratings[1].interval
    stored = ratings.stored("reversegam")
    assert low - 20 < stored["corner-best"].elo - stored["worst"].elo < high + 20
    assert sparring.bench("reversegam", {"mine": first_legal}, games=2).matches[0].agent == "mine"


@pytest.mark.parametrize("game", ["race-to-21", "reversegam-4x4"])
def test_a_tournament_can_be_rated_on_the_ladder(game):
    result = sparring.tournament(game, {"a": first_legal, "best": "optimal"}, ladder=True, games=40)
    elo = {name: r.elo for r in result.ratings for name in (r.agent, *r.aliases)}
    assert elo["random"] == 0
    assert sum(r.elo == elo["best"] for r in result.ratings) == 1
    assert elo["best"] > elo["a"]
    if stored := ratings.stored(game):
        assert elo["best"] == stored["optimal"].elo


def test_a_cycle_is_pointed_out():
    def player(sign):
        """Shows its sign in its first move, then plays perfectly only against the sign it beats."""

        def policy(observation, mask, history, rng):
            if len(history) < 2:
                return sign
            total, theirs = observation.argmax(), history[1 - len(history) % 2]
            move = (goal - total) % 4 if (sign - theirs) % 3 == 1 else 0
            return move - 1 if move else rng.choice(mask.nonzero()[0])

        return policy

    goal, names = 41, ["rock", "paper", "scissors"]
    agents = {name: player(sign) for sign, name in enumerate(names)}
    result = sparring.tournament(
        f"race-to-21:goal={goal},moves=1+2+3", agents, games=60, opening_moves=0
    )
    assert result.cycles == (("rock", "scissors", "paper"),)
    assert "rock beats scissors beats paper beats rock." in str(result)


def test_checkpoints_come_in_natural_order(cli):
    Path("ckpt").mkdir()
    for games in (1, 20, 100):
        sparring.train("race-to-21", games=games).save(f"ckpt/it{games}.npz")
    in_order = [f"ckpt/it{games}.npz" for games in (1, 20, 100)]
    for given in (sorted(in_order), ["ckpt/*.npz"]):
        cli(
            "tournament",
            "race-to-21",
            *given,
            "--json",
            "r.json",
            "--csv",
            "r.csv",
            "--plot",
            "p.svg",
        )
        assert json.loads(Path("r.json").read_text())["results"][0]["agents"] == in_order
    labels = [
        text for text in ElementTree.parse("p.svg").getroot().itertext() if text.startswith("it")
    ]
    assert labels[:3] == ["it1", "it20", "it100"]
    assert "two agents" in cli("tournament", "race-to-21", "random", status=2)
    assert "overwritten" in cli(
        "tournament", "race-to-21", "ckpt/*.npz", "--json", in_order[0], status=2
    )


def test_an_agent_under_two_names_has_one_rating_that_shows_both():
    result = sparring.bench(
        "race-to-21", {"mine": "random", "yours": "random"}, ladder=True, games=2
    )
    assert (result.ratings[-1].agent, result.ratings[-1].aliases) == ("random", ("mine", "yours"))
    assert "a = b " in str(
        sparring.tournament("race-to-21", {"a": "random", "b": "random"}, games=2)
    )
