import json
import math
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import rate_trials

import sparring
from helpers import GAMES, first_legal
from models import first_listed
from noughts import Noughts
from sparring.agents.agent import Traits
from sparring.agents.chat import text_policy
from sparring.agents.registry import baselines
from sparring.benchmarks.intervals import Interval
from sparring.benchmarks.league import playing as league
from sparring.benchmarks.league import ratings
from sparring.benchmarks.league.ratings import expected_score
from sparring.benchmarks.league.result import Rating
from sparring.benchmarks.rate import own_ladders
from sparring.benchmarks.rate.placement import Placement
from sparring.benchmarks.rate.strength import rung_shares, steady_elo

SMALL = "reversegam-4x4"


def illegal(observation, mask):
    return mask.argmin()


def span(game):
    elo = [rung.elo for rung in ratings.stored(game).values()]
    return min(elo), max(elo)


def placed(chances, games=2000):
    """Among rungs 100 apart, by an agent whose score against each is exactly its chance."""
    rungs = [Rating(str(n), 100.0 * n, Interval(100 * n, 100 * n), True) for n in range(8)]
    placement = Placement(Traits(), rungs, [Traits()] * 8, 50, games)
    for wanted, _ in placement.rounds():
        for n, (pairs, p) in enumerate(zip(wanted, chances, strict=True)):
            placement.count(n, [pairs * np.array([(1 - p) ** 2, 0, 2 * p * (1 - p), 0, p**2])], [0])
    return placement


def logistic(elo):
    return 1 / (1 + 10 ** ((100 * np.arange(8) - elo) / 400))


def test_intervals_cover_known_strengths_in_spite_of_the_stopping_rule():
    strengths, elo = np.linspace(*span("reversegam"), 250), rate_trials.rung_elo("reversegam")
    placements = rate_trials.simulate("reversegam", expected_score(strengths[:, None], elo))
    assert 0.93 <= rate_trials.coverage(placements, strengths) < 0.99
    assert np.mean([each.rungs_disagree() or each.upsets().any() for each in placements]) < 0.03
    assert np.median([2 * each.pairs.sum() for each in placements]) < 350
    for each, truth in zip(placements, strengths, strict=True):
        met = [rung.agent for rung, pairs in zip(each.rungs, each.pairs, strict=True) if pairs]
        assert truth > 1500 or not {"expert", "master:depth=13", "master"} & set(met)


@pytest.mark.parametrize(
    ("scores", "forfeits"),
    [
        (lambda elo: 0.72 * expected_score(1100, elo), True),
        (lambda elo: (expected_score(1100, elo) + expected_score(0, elo)) / 2, False),
        (lambda elo: np.where(elo.round() == 357, 0.99, expected_score(0, elo)), False),
    ],
    ids=["forfeits", "weak in one seat", "overfitted"],
)
def test_intervals_cover_the_rating_of_an_unsteady_agent(scores, forfeits):
    chances = scores(elo := rate_trials.rung_elo("reversegam"))
    placements = rate_trials.simulate("reversegam", [chances] * 100, forfeits=forfeits)
    assert rate_trials.coverage(placements, steady_elo(elo, chances @ rung_shares(elo))) >= 0.9


def test_intervals_hold_though_the_crowded_top_rungs_gain_nothing_on_a_weaker_agent():
    # On 6x6 the opening wins about one game in six, even against perfect play.
    chances = expected_score(820, elo := rate_trials.rung_elo("reversegam-6x6")).clip(0.19)
    placements = rate_trials.simulate("reversegam-6x6", [chances] * 100)
    truth = steady_elo(elo, chances @ rung_shares(elo))
    assert abs(truth - 820) < 10
    assert rate_trials.coverage(placements, truth) >= 0.9


def test_a_rung_stands_for_the_ratings_nearest_to_it():
    assert rung_shares(np.array([900, 0, 1000])) == pytest.approx([0.5, 0.45, 0.05], abs=0.002)
    assert rung_shares(np.zeros(2)).tolist() == [0.5, 0.5]


def test_a_cheap_rung_that_upsets_a_strong_agent_is_reported():
    rating = sparring.rate("reversegam", "master:depth=2", games=600)
    assert {"corner-best", "weighted"} & {match.opponent for match in rating.upsets}
    assert all(match in rating.matches and match.losses > 1 for match in rating.upsets)
    assert f"Upset: {rating.upsets[0].opponent} scored" in repr(rating)
    assert sparring.load_result(rating.to_dict()) == rating
    assert sparring.rate("reversegam", "search:depth=2").upsets == ()


def test_a_language_model_gets_both_ratings_from_one_set_of_calls(capsys):
    def ask(prompt, rng):
        said.append(capsys.readouterr().err)
        return "Hmm." if rng.random() < 0.1 else first_listed(prompt)

    said = []
    rating = sparring.rate(SMALL, sparring.text_policy(ask), games=200)
    forgiven = rating.without_forfeits
    assert len(said) == forgiven.replies.total > rating.replies.total
    announced = int(re.match(r"This will make about (\d+) calls", said[0])[1])
    assert announced == pytest.approx(len(said), rel=0.2)
    assert rating.elo < forgiven.elo
    assert f"for each bad reply: {forgiven.elo:,.0f} Elo" in repr(rating)
    assert sparring.load_result(rating.to_dict()) == rating
    assert rating.rows[0]["without_forfeits_elo"] == forgiven.elo
    for result, way in ((rating, "forfeit"), (forgiven, "random")):
        model = sparring.text_policy(ask, on_bad_answer=way)
        for m in result.matches:
            settings = {"games": m.games, "seed": m.seed, "opening_moves": m.opening_moves}
            assert sparring.match(SMALL, model, m.opponent, **settings) == m


def test_a_language_model_is_kept_busy(monkeypatch):
    def counting(function, items, threads):
        asked.append(len(items))
        return list(map(function, items))

    asked = []
    monkeypatch.setattr(text_policy, "map_on_threads", counting)
    sparring.rate("reversegam", sparring.text_policy(first_listed, concurrency=64))
    assert sum(asked) / np.ceil(np.array(asked) / 64).sum() >= 40


def test_a_network_gets_large_batches():
    sizes = []
    policy = sparring.batched(lambda seen, masks: sizes.append(len(masks)) or masks.argmax(axis=1))
    sparring.rate("reversegam", policy)
    assert np.average(sizes, weights=sizes) >= 100
    sizes.clear()
    sparring.rate(SMALL, policy, batch_size=5)
    assert max(sizes) == 5


@pytest.mark.parametrize(
    ("game", "agent"),
    [("reversegam", "search:depth=1,epsilon=0.25"), ("reversegam-6x6", "corner-best:epsilon=0.3")],
)
def test_an_agent_between_rungs_lands_where_the_whole_ladder_puts_it(game, agent):
    quick = [name for name, rung in ratings.stored(game).items() if rung.elo < 1100]
    whole = sparring.bench(game, agent, opponents=quick, ladder=True, games=1000)
    (truth,) = (rating.elo for rating in whole.ratings if not rating.stored)
    found = [sparring.rate(game, agent, seed=seed) for seed in range(1, 9)]
    assert sum(each.interval.low <= truth <= each.interval.high for each in found) >= 7


@pytest.mark.parametrize("game", GAMES)
def test_rate_plays_every_baseline_and_goes_on_until_it_is_precise(game):
    rating = sparring.rate(game, "random", precision=60)
    assert 50 < max(abs(end - rating.elo) for end in rating.interval) <= 60
    assert abs(rating.elo) < 100
    assert rating.games == sum(match.games for match in rating.matches)
    assert [rung.agent for rung in rating.rungs] == [match.opponent for match in rating.matches]
    assert {rung.agent for rung in rating.rungs} >= set(baselines(sparring.make_game(game)))
    assert rating.ladder_version == ratings.ladder_version()
    assert f"ladder {rating.ladder_version}" in repr(rating)


def test_a_seed_gives_one_result_however_it_is_run():
    rating = sparring.rate(SMALL, first_legal, seed=3)
    with ThreadPoolExecutor(2) as pool:
        assert sparring.rate(SMALL, first_legal, seed=3, executor=pool, batch_size=3) == rating
    assert sparring.rate(SMALL, first_legal, seed=3, workers=2) == rating
    assert sparring.rate(SMALL, first_legal, **rating.settings) == rating
    assert sparring.rate(SMALL, first_legal, seed=4).elo != rating.elo
    for m in rating.matches:
        settings = {"games": m.games, "seed": m.seed, "opening_moves": m.opening_moves}
        assert sparring.match(SMALL, first_legal, m.opponent, **settings) == m


@pytest.mark.parametrize("games", [12, 14, 30, 100])
def test_the_games_may_run_out(games):
    rating = sparring.rate("reversegam", "weighted", games=games)
    assert 0.7 * games <= rating.games <= games
    assert len(rating.matches) >= 3
    assert "The games ran out" in repr(rating)


def test_an_agent_below_the_ladder_gets_a_bound():
    rating = sparring.rate("reversegam", illegal)
    bottom, _ = span("reversegam")
    assert (rating.bound, rating.elo, rating.interval) == ("upper", bottom, (-math.inf, bottom))
    assert rating.games < 100
    assert f"at most {bottom:.0f} Elo" in repr(rating)
    assert "forfeited" in repr(rating)
    assert sparring.load_result(json.loads(json.dumps(rating.to_dict(), allow_nan=False))) == rating
    assert rating.plot().axes


@pytest.mark.parametrize("elo", [850, 1100, 5000])
def test_an_agent_above_the_ladder_gets_a_bound(elo):
    assert placed(logistic(elo)).rating() == (700, (700, math.inf), "lower")


def test_a_sweep_of_few_games_gets_a_cautious_bound():
    elo, interval, bound = placed(np.ones(8), games=12).rating()
    assert (bound, interval) == ("lower", (elo, math.inf))
    assert elo <= 700


def test_the_report_says_when_the_rungs_disagree():
    assert not placed(logistic(350)).rungs_disagree()
    assert placed(np.full(8, 0.5)).rungs_disagree()
    rating = sparring.rate("race-to-21", "optimal:epsilon=0.3")
    assert rating.rungs_disagree
    assert "worse against random" in repr(rating)


def test_a_game_with_no_stored_ladder_has_one_scale_for_every_seed():
    sparring.register_game("noughts", Noughts)
    for game in ("race-to-21:goal=9", "noughts"):
        weak, strong = (sparring.rate(game, a, seed=s) for a, s in [("random", 1), ("optimal", 2)])
        assert weak.interval.high < strong.interval.low
        assert (weak.ladder_version, abs(weak.elo) < 100) == (None, True)
        assert set(weak.rungs) & set(strong.rungs)


def test_a_games_own_ladder_is_kept_until_its_rules_change(monkeypatch):
    class Kept(Noughts):
        def result(self, boards, players):
            return sign * super().result(boards, players)

    def is_measured():
        before = len(measured)
        sparring.register_game("kept", Kept)
        sparring.rate("kept", "random", games=12)
        return len(measured) > before

    sign, measured, run_bench = 1, [], league.run_bench
    monkeypatch.setattr(own_ladders, "_GAMES", 4)
    monkeypatch.setattr(
        league, "run_bench", lambda *a, **k: measured.append(1) or run_bench(*a, **k)
    )
    assert (is_measured(), is_measured()) == (True, False)
    sign = -1
    assert (is_measured(), is_measured()) == (True, False)
    for path in Path(os.environ["XDG_CACHE_HOME"]).glob("sparring/ladders/*"):
        path.write_text("{")
    assert is_measured()


def test_a_function_named_after_a_rung_is_told_apart():
    def worst(observation, mask):
        return mask.argmax()

    assert sparring.rate(SMALL, worst, games=12).agent == "worst #2"


@pytest.mark.parametrize("stop", [KeyboardInterrupt, ZeroDivisionError])
def test_a_stopped_run_keeps_its_games(stop):
    calls = iter(range(300, -1, -1))

    def tiring(observation, mask):
        if not next(calls):
            raise stop
        return mask.argmax()

    with pytest.raises((sparring.Interrupted, sparring.PolicyError)) as caught:
        sparring.rate(SMALL, tiring)
    assert caught.value.partial.games > 20
    assert "PARTIAL" in repr(caught.value.partial)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"precision": 0}, "precision must be a number from 1 to 1,000"),
        ({"precision": math.nan}, "precision"),
        ({"games": 10}, "games must be a whole number of 12 or more"),
        ({"games": 51}, "try 52"),
    ],
)
def test_bad_settings_are_refused(keywords, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.rate(SMALL, "random", **keywords)


def test_results_name_the_ladder_only_if_they_use_its_ratings():
    placed = sparring.bench(SMALL, first_legal, ladder=True, games=2)
    together = sparring.tournament(SMALL, [first_legal, "worst"], ladder=True, games=2)
    for result in (placed, together):
        assert result.to_dict()["ladder_version"] == ratings.ladder_version()
        assert f"on ladder {ratings.ladder_version()}" in repr(result)
        released = {
            k: v for k, v in result.to_dict().items() if k not in ("kind", "ladder_version")
        }
        assert sparring.load_result(released).ladder_version == 1
    assert sparring.bench(SMALL, ladder=True, games=2).ladder_version is None
