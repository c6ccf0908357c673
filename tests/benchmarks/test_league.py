import itertools
import json

import numpy as np
import pytest
import rating_coverage

import sparring
from helpers import GAMES, ROOT, first_legal
from sparring import make_game
from sparring.agents.registry import find_agents, ladder
from sparring.benchmarks.league import playing as league
from sparring.benchmarks.league import ratings


def expected_score(gap):
    return 1 / (1 + 10 ** (-gap / 400))


def test_known_strengths_are_recovered_and_covered():
    rng, truth, covered = np.random.default_rng(0), [0, 150, 500], []
    for _ in range(150):
        outcomes = [
            ratings.Outcome(a, b, rng.binomial(200, expected_score(truth[a] - truth[b])) / 200, 200)
            for a, b in itertools.combinations(range(3), 2)
        ]
        for player, (_, (low, high)) in ratings.fit(3, outcomes, {0: 0}).items():
            covered.append(low < truth[player] < high < low + 200)
    assert 0.9 < np.mean(covered) < 0.99


@pytest.mark.parametrize("seed", range(20))
def test_the_fit_and_its_limits_are_exact(seed):
    """With sweeps, far anchors, and matches of 2 to 20 million games."""
    rng, count = np.random.default_rng(seed), 5
    outcomes = [
        ratings.Outcome(a, b, rng.choice([0, 1, rng.random()]), 2 * 10 ** rng.integers(8))
        for a, b in itertools.combinations(range(count), 2)
    ]

    def best(anchors):
        """Minus the log posterior of the fit, whose slopes must vanish."""
        fitted = ratings.fit(count, outcomes, anchors)
        elo = np.array([anchors[n] if n in anchors else fitted[n][0] for n in range(count)])
        cost, slopes, games = (elo**2).sum() / 2 / 2000**2, elo / 2000**2, np.zeros(count)
        for a, b, score, played in outcomes:
            chances = expected_score(np.array([1, -1]) * (elo[a] - elo[b]))
            cost -= played * np.log(chances) @ [score, 1 - score]
            slopes[[a, b]] += played * (chances - [score, 1 - score]) / ratings.ELO_PER_LOGIT
            games[[a, b]] += played
        assert abs(slopes / games)[list(fitted)].max() < 1e-8
        return cost, fitted

    least, fitted = best(anchors := {0: 0, 1: 2500})
    for end in fitted[2][1]:
        assert best(anchors | {2: end})[0] - least == pytest.approx(1.96**2 / 2, abs=1e-3)


def test_a_perfect_score_has_a_finite_lopsided_rating():
    elo, (low, high) = ratings.fit(2, [ratings.Outcome(1, 0, 1.0, 100)], {0: 0})[1]
    assert 600 < low < elo < elo + (elo - low) < high < 5000


def test_each_stored_rung_beats_those_below():
    results = json.loads((ROOT / "benchmarks/league/ladder.json").read_text())["results"]
    matches = [m for each in results if each["game"] == "reversegam" for m in each["matches"]]
    stored, names = ratings.stored("reversegam"), ladder(make_game("reversegam"))
    assert stored["random"].elo == 0
    overlapping = [
        (a, b)
        for a, b in itertools.pairwise(names)
        if stored[a].interval.high >= stored[b].interval.low
    ]
    # These intervals take in the errors of the rungs below, which are wider than the gaps.
    assert overlapping == [("expert", "grandmaster:depth=8"), ("master", "grandmaster")]
    assert names == sorted(names, key=lambda name: stored[name].elo)
    for match in matches:
        low, high = match["score_interval"]
        is_higher = names.index(match["agent"]) > names.index(match["opponent"])
        assert low > 0.5 if is_higher else high < 0.5
    assert min(match["games"] for match in matches) >= 300
    assert len({match["seed"] for match in matches}) == len(matches)


def test_an_agent_is_placed_against_the_stored_ladder():
    opponents = ["random", "corner-side-best", "weighted"]
    result = sparring.bench(
        "reversegam", "corner-best:epsilon=0", opponents=opponents, ladder=True, seed=1
    )
    (placed,) = [rating for rating in result.ratings if not rating.stored]
    assert len(result.matches) == 3
    assert placed.elo == pytest.approx(ratings.stored("reversegam")["corner-best"].elo, abs=40)


def test_without_a_stored_ladder_everyone_is_rated_together():
    result = sparring.bench("race-to-21:goal=12", first_legal, ladder=True, games=100)
    assert result.ratings[0].agent.startswith("optimal")
    assert {rating.agent: rating.elo for rating in result.ratings}["random"] == 0
    assert len(result.matches) == 6
    assert result.settings["opening_moves"] == 2


@pytest.mark.parametrize("name", GAMES[1:])
def test_every_board_has_a_stored_ladder_with_no_wide_gap(name):
    stored = ratings.stored(name)
    assert stored.keys() == set(ladder(make_game(name)))
    assert name == "reversegam" or max(stored, key=lambda rung: stored[rung].elo) == "optimal"
    assert np.diff(sorted(rating.elo for rating in stored.values())).max() < 400  # A score of 91%.


@pytest.mark.parametrize("name", GAMES)
def test_every_rung_finds_its_stored_rating(name):
    rungs = find_agents(game := make_game(name), ladder(game))
    assert league.stored_ratings(rungs) == ratings.stored(name) != {}
    assert league.with_unique_names([rungs], ratings.stored(name)) == [rungs]


def test_stored_ratings_change_only_with_the_version():
    rungs = {
        "reversegam": ["worst", "weighted", "search:depth=4", "expert"],
        "reversegam-6x6": ["corner-best", "search:depth=4", "optimal"],
    }
    pinned = [round(ratings.stored(game)[name].elo) for game in rungs for name in rungs[game]]
    assert (ratings.ladder_version(), pinned) == (2, [-74, 357, 1535, 2140, 294, 1042, 1200])


@pytest.mark.parametrize(
    ("game", "agents", "opponents", "cause"),
    [
        ("reversegam-4x4", (), ["worst", "optimal"], "no agent is given"),
        ("reversegam-4x4", "random", ["worst", first_legal], "no stored ratings for first_legal,"),
        ("race-to-21:goal=9", "random", ["optimal"], "race-to-21:goal=9 has no stored ratings"),
    ],
)
def test_ratings_need_an_anchor(game, agents, opponents, cause):
    with pytest.raises(sparring.SparringError, match=f"{cause}.*add random"):
        sparring.bench(game, agents, opponents=opponents, ladder=True)


def test_a_function_named_after_a_rung_does_not_get_its_rating():
    def expert(observation, mask):
        return mask.argmax()

    with pytest.raises(sparring.SparringError, match="no stored ratings"):
        sparring.bench("reversegam", ["random"], opponents=[expert], ladder=True)
    result = sparring.bench("reversegam", expert, opponents="random", ladder=True, games=200)
    elo = {rating.agent: rating.elo for rating in result.ratings}
    assert elo["expert #2"] < 200 < 2000 < elo["expert"]


@pytest.mark.parametrize(
    ("game", "agents", "fitted"),
    [
        ("reversegam", ["corner-best", "search"], 0),
        ("reversegam", [first_legal, first_legal], 1),
        ("reversegam-4x4", ["worst", "mcts:simulations=5", "MCTS: simulations = 5"], 1),
    ],
)
def test_an_agent_given_twice_gets_one_rating(game, agents, fitted):
    result = sparring.bench(game, agents, opponents=["random", "worst"], ladder=True, games=20)
    assert sum(not rating.stored for rating in result.ratings) == fitted


@pytest.mark.parametrize(
    ("case", "trials"),
    [
        ("6 copies, with no opening moves", 60),
        ("2 deterministic and 2 similar agents, 5 listed openings", 15),
        ("bench --ladder, stored rungs that are unsure", 20),
        ("bench --ladder, no stored rungs", 50),
    ],
)
def test_pooled_intervals_cover_the_truth_in_real_games(case, trials, monkeypatch):
    """With so few trials, a true 95% may show as 90%. The script has the precise figures."""
    monkeypatch.setattr(rating_coverage, "LONG_RUN", 50)
    assert rating_coverage.coverage(rating_coverage.CASES[case], trials) >= 0.9


def test_rated_matches_share_no_seed_and_each_can_be_played_alone():
    agents, seeds = ["random", "worst", "corner-best"], []
    for seed in range(4):
        rated = sparring.tournament("reversegam-4x4", agents, games=10, seed=seed).matches
        assert rated[0].seed == seed
        seeds += [match.seed for match in rated]
    assert len(set(seeds)) == 12
    placed = sparring.bench("reversegam-4x4", first_legal, opponents=agents, ladder=True, games=10)
    assert len({match.seed for match in placed.matches}) == 3
    for m in placed.matches:
        settings = {"games": 10, "seed": m.seed, "opening_moves": m.opening_moves}
        assert sparring.match(m.game, first_legal, m.opponent, **settings) == m
    assert {match.seed for match in sparring.bench("race-to-21", games=2, seed=5).matches} == {5}


def test_a_rating_is_no_surer_than_the_rung_that_it_stands_on():
    _, (low, high) = ratings.fit(2, [ratings.Outcome(1, 0, 0.5, 1e8)], {0: 1000}, {0: 35})[1]
    assert (low, high) == pytest.approx((965, 1035), abs=0.01)


def test_an_agents_match_with_itself_moves_no_rating():
    alone, twice = (
        sparring.tournament("race-to-21", ["random", *["optimal:epsilon=0.5"] * n], games=20)
        for n in (1, 2)
    )
    assert twice.matches[-1].score != 0.5
    assert twice.ratings[0].elo == alone.ratings[0].elo
