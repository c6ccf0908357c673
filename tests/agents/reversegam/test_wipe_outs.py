"""The teacher sees that a move loses every disc, however shallow its search."""

import numpy as np
import pytest

import sparring
from sparring.agents.reversegam.engine.wipe_outs import forces_wipe_out
from sparring.games.state import unwrap

GAME = sparring.make_game("reversegam")


def can_force(state, moves):
    """By plain search, whether the side to move can take every disc within so many moves."""
    for action in state.legal_action_mask[0].nonzero()[0]:
        after = GAME.step(state, [action])
        if not after.observation[0, ..., 0].any():
            return True
        if moves > 1 and not after.terminated[0]:
            replies = after.legal_action_mask[0].nonzero()[0]
            if all(can_force(GAME.step(after, [each]), moves - 1) for each in replies):
                return True
    return False


def test_every_wipe_out_that_is_found_can_be_forced():
    played = sparring.play_games(GAME, "worst", "corner-best", games=400, opening_moves=4)
    state = GAME.parse([each.actions[:n] for each in played for n in range(8, 24)])
    state = state[~state.terminated]
    found = state[forces_wipe_out(unwrap(GAME, state), GAME.rules.board)]
    assert len(found) > 10
    assert all(can_force(each, 2) for each in found[:30])


@pytest.mark.parametrize(("depth", "most"), [(1, 0.03), (2, 0.002), (3, 0.002), (4, 0.002)])
def test_the_teachers_best_moves_seldom_lose_to_a_greedy_player(depth, most):
    @sparring.batched
    def teacher(observations, _):
        found = sparring.evaluate(GAME, GAME.from_observations(observations), depth=depth)
        return np.nanargmax(found.action_values, axis=1)

    assert sparring.match(GAME, teacher, "corner-best", games=500).losses <= most * 500
