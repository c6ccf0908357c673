import functools
import signal
import tracemalloc

import numpy as np
import pytest

import sparring
from helpers import always_zero, first_legal, last_legal
from sparring import make_game
from sparring.benchmarks.intervals import clustered_interval


def test_batch_size_changes_nothing_and_the_seed_does():
    play = functools.partial(
        sparring.match, "reversegam", "weighted:epsilon=0.2", "random", games=300, opening_moves=3
    )
    assert play() == play(batch_size=1) == play(batch_size=37)
    assert play().discs != play(seed=1).discs


def test_the_totals_are_those_of_the_games():
    games, game = [], make_game("reversegam-4x4")
    result = sparring.match(
        "reversegam-4x4",
        "worst",
        "random",
        games=400,
        opening_moves=2,
        batch_size=64,
        on_game=games.append,
    )
    assert [played.number for played in games] == list(range(1, 401))
    for first, second in zip(games[::2], games[1::2], strict=True):
        assert first.players == second.players[::-1] == ("worst", "random")
        assert first.actions[:2] == second.actions[:2]
    for played in games:
        black, white = game.rules.piece_counts(
            game.notation.parse(game.notation.transcript(played.actions))[None]
        )[0]
        assert played.discs == (black, white)
        assert played.winner == (None if black == white else int(white > black))
    assert result.first.wins == sum(played.winner == 0 for played in games[::2])
    assert result.second.losses == sum(played.winner == 0 for played in games[1::2])
    assert result.draws == sum(played.winner is None for played in games) > 0
    assert result.score == (result.wins + result.draws / 2) / 400
    assert result.discs[0] == np.mean(
        [played.discs[played.players.index("worst")] for played in games]
    )
    assert result.distinct == len({played.actions for played in games})


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"games": 7}, "pairs"),
        ({"games": 0}, "games"),
        ({"seed": -1}, "seed"),
        ({"opening_moves": 70}, "opening"),
        ({"workers": 0}, "workers"),
    ],
)
def test_bad_settings_are_refused(keywords, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        sparring.match("reversegam", "random", "random", **keywords)


def test_a_clean_sweep_has_an_interval():
    result = sparring.match("race-to-21:goal=300", "optimal", "random", games=200)
    assert result.score == result.score_interval.high == 1
    assert 0.94 < result.score_interval.low < 0.97  # As for 100 samples, not 200.


def test_deterministic_players_claim_no_narrow_interval():
    play = functools.partial(sparring.match, "reversegam-6x6", first_legal, last_legal, games=200)
    repeated, varied = play(), play(opening_moves=6)
    assert repeated.distinct == 2
    assert repeated.score_interval.high - repeated.score_interval.low > 0.7
    assert "--opening-moves" in str(repeated)
    assert varied.score_interval.high - varied.score_interval.low < 0.2
    assert "--opening-moves" not in str(varied)


def test_distinct_games_are_counted_up_to_a_thousand():
    assert sparring.match("reversegam", "random", "random", games=10_000).distinct == 1000


def race_score(epsilon):
    """The exact score of `optimal` with this epsilon against `random`."""

    @functools.cache
    def chance(total, own_turn):
        if total == 21:
            return float(not own_turn)
        replies = [chance(total + move, not own_turn) for move in (1, 2) if total + move <= 21]
        if not own_turn or total % 3 == 0:
            return np.mean(replies)
        return (1 - epsilon) * chance(total + 3 - total % 3, False) + epsilon * np.mean(replies)

    return (chance(0, True) + chance(0, False)) / 2


@pytest.mark.parametrize(("epsilon", "games"), [(1, 100), (0.5, 400), (0.1, 1000)])
def test_intervals_cover_the_true_score_95_times_in_100(epsilon, games):
    truth, trials = race_score(epsilon), 1000
    intervals = [
        sparring.match(
            "race-to-21", f"optimal:epsilon={epsilon}", "random", games=games, seed=seed
        ).score_interval
        for seed in range(trials)
    ]
    coverage = sum(low <= truth <= high for low, high in intervals) / trials
    print(f"coverage {coverage:.1%}")
    assert 0.93 < coverage < 0.975


def test_clustered_intervals_cover_when_positions_are_related():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(1000):
        trials = rng.integers(1, 15, 100)
        low, high = clustered_interval(rng.binomial(trials, rng.beta(1.4, 0.6, 100)), trials)
        covered += low <= 0.7 <= high
    assert 930 < covered < 975


def test_a_match_keeps_nothing_for_each_game():
    def peak(games):
        tracemalloc.start()
        sparring.match("race-to-21", "random", "random", games=games)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(2)
    assert peak(1_000_000) < 1.1 * peak(100_000)


def test_ctrl_c_gives_the_finished_part():
    def impatient(played):
        if played.number == 30:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(sparring.Interrupted) as caught:
        sparring.match("reversegam", "random", "worst", batch_size=10, on_game=impatient)
    partial = caught.value.partial
    assert (partial.partial, partial.games) == (True, 40)
    assert partial.first == sparring.match("reversegam", "random", "worst", games=40).first


def test_bench_pairs_baselines_or_plays_agents_against_them():
    assert len(sparring.bench("reversegam", games=2).matches) == 10
    matches = sparring.bench("race-to-21", [always_zero, always_zero], games=2).matches
    assert [(m.agent, m.opponent) for m in matches] == [
        (agent, opponent)
        for agent in ("always_zero", "always_zero #2")
        for opponent in ("random", "optimal-stall", "optimal")
    ]


def test_a_bench_with_no_finished_game_has_no_plot():
    with pytest.raises(sparring.PolicyError) as stopped:
        sparring.bench("race-to-21", lambda observation, mask: 1 / 0)
    with pytest.raises(sparring.SparringError, match="nothing to plot"):
        stopped.value.partial.plot()
