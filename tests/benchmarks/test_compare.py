import functools
import json
import signal
from pathlib import Path

import numpy as np
import pytest
import sprt_simulation
from scipy import optimize

import sparring
from helpers import first_legal, last_legal
from sparring.benchmarks.compare import SCORES, SPRT

SMALL = "reversegam-6x6"


@pytest.mark.parametrize(
    "counts", [[12, 3, 70, 5, 30], [400, 31, 900, 20, 350], [0, 0, 9, 1, 4], [0, 0, 0, 0, 7]]
)
def test_the_log_likelihood_ratio_agrees_with_a_direct_fit(counts):
    def best_fit(elo):
        wanted = [1, 1 / (1 + 10 ** (-elo / 400))]
        found = optimize.minimize(
            lambda chances: -np.log(chances) @ counts / sum(counts),
            np.full(5, 0.2),
            method="SLSQP",
            bounds=[(1e-12, 1)] * 5,
            constraints=optimize.LinearConstraint([np.ones(5), SCORES], wanted, wanted),
            tol=1e-14,
        )
        return -found.fun * sum(counts)

    ratio = SPRT((-5, 20), 0.05, 0.05).llr(np.array([counts]))[0]
    assert ratio == pytest.approx(best_fit(20) - best_fit(-5), abs=1e-4)


def test_the_sprt_keeps_its_error_rates_in_fewer_games_than_a_fixed_length():
    sprt, trials = SPRT((0, 60), alpha=0.05, beta=0.1), 600
    (false_yes, games), (yes, more) = (
        sprt_simulation.simulate(sprt, elo, trials) for elo in sprt.elo
    )
    for rate, allowed in ((false_yes, sprt.alpha), (1 - yes, sprt.beta)):
        assert allowed / 3 < rate < allowed + 2 * np.sqrt(allowed * (1 - allowed) / trials)
    assert max(games, more) < 0.75 * sprt_simulation.fixed_length(sprt)


def test_the_verdict_and_the_count_depend_on_the_seed_alone():
    run = functools.partial(sparring.compare, SMALL, "corner-best", "corner-side-best")
    result = run()
    assert result == run(batch_size=1) == run(batch_size=23, workers=2)
    assert result.games != run(seed=1).games
    played = sparring.match(
        SMALL, "corner-best", "corner-side-best", games=result.games, opening_moves=6
    )
    assert (played.first, played.second) == (result.match.first, result.match.second)
    assert np.dot(result.pentanomial, SCORES) * 2 == played.score * played.games
    assert run(games=result.games - 2).verdict == "undecided" != result.verdict


@pytest.mark.parametrize(
    ("new", "old", "verdict"),
    [
        (first_legal, first_legal, "not stronger"),
        ("random", lambda seen, mask: 0, "stronger"),
        (lambda seen, mask: 0, "random", "not stronger"),
    ],
)
def test_equal_and_one_sided_players_are_settled_soon(new, old, verdict):
    result = sparring.compare(SMALL, new, old)
    assert (result.verdict, result.games < 120) == (verdict, True)
    assert np.isfinite([result.elo, *result.elo_interval]).all()


@pytest.mark.parametrize(
    "keywords", [{"opening_moves": 0}, {"openings": ["b3", "c2b2"], "batch_size": 5}]
)
def test_replays_of_the_same_games_decide_nothing(keywords):
    result = sparring.compare(SMALL, first_legal, last_legal, **keywords)
    assert (result.verdict, result.out_of_openings) == ("undecided", True)
    assert "more openings" in str(result)


def test_the_exit_status_gates_a_script(cli):
    command = "compare reversegam search:depth=2 search:depth=1 --json r.json --plot p.png"
    assert "search:depth=2 is stronger than search:depth=1: +" in cli(*command.split())
    (saved,) = json.loads(Path("r.json").read_text())["results"]
    assert (
        sparring.compare(saved["game"], saved["new"], saved["old"], **saved["settings"]).to_dict()
        == saved
    )
    assert "not stronger" in cli(
        "compare", SMALL, "worst", "corner-best", "--elo", -10, 10, status=1
    )
    assert "undecided" in cli("compare", SMALL, "random", "random", "--games", 10, status=3)
    assert "elo must be" in cli("compare", SMALL, "random", "random", "--elo", 5, 5, status=2)


def test_ctrl_c_gives_the_finished_part():
    calls = []

    def impatient(observation, mask):
        calls.append(None)
        if len(calls) == 1000:
            signal.raise_signal(signal.SIGINT)
        return mask.argmax()

    with pytest.raises(sparring.Interrupted) as caught:
        sparring.compare(SMALL, impatient, first_legal)
    assert (caught.value.partial.verdict, caught.value.partial.partial) == ("undecided", True)


def test_a_handful_of_random_openings_decides_nothing():
    result = sparring.compare("race-to-21", last_legal, first_legal, opening_moves=2)
    assert (result.verdict, result.out_of_openings, result.match.distinct) == ("undecided", True, 8)
    assert sparring.compare("race-to-21", "optimal-stall", first_legal).verdict == "stronger"
    forfeits = sparring.compare(
        "reversegam-4x4", first_legal, lambda seen, mask: 5, opening_moves=2
    )
    assert (forfeits.verdict, forfeits.match.repetitive) == ("stronger", True)


@pytest.mark.parametrize(
    ("new", "old", "sentence"),
    [
        ("corner-best", "worst", "is not weaker than worst, or by less than 10 Elo"),
        ("worst", "corner-best", "worst is weaker than corner-best:"),
    ],
)
def test_the_verdict_of_a_regression_test_is_worded_for_its_bounds(new, old, sentence):
    assert sentence in str(sparring.compare(SMALL, new, old, elo=(-10, 0)))


def test_an_agent_that_is_far_behind_is_called_weaker():
    assert str(sparring.compare(SMALL, "worst", "corner-best")).endswith("It seems to be weaker.")
    assert "weaker" not in str(sparring.compare(SMALL, "random", "random", elo=(0, 100)))
