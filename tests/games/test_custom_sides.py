"""A user's game whose two sides have different goals: Hex."""

import numpy as np
import pytest

import sparring

SIDE = 5


def joins(stones):
    """Whether they join the top row to the bottom one."""
    reached = stones & (np.arange(SIDE) == 0)[:, None]
    while True:
        wide = np.pad(reached, [(0, 0), (1, 1), (1, 1)])
        steps = (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (2, 0), (2, 1)
        grown = stones & np.any([wide[:, r : r + SIDE, c : c + SIDE] for r, c in steps], axis=0)
        if (grown == reached).all():
            return reached[:, -1].any(axis=1)
        reached = grown


class Hex(sparring.Rules):
    """The first player joins top and bottom, and the second left and right."""

    action_count = SIDE * SIDE

    def start(self):
        return np.zeros((SIDE, SIDE), np.int8)

    def legal_actions(self, boards, players):
        return boards.reshape(len(boards), -1) == 0

    def play(self, boards, players, actions):
        boards[np.arange(len(boards)), *np.divmod(actions, SIDE)] = players + 1
        return boards

    def is_over(self, boards, players):
        return joins(boards == 1) | joins(boards.swapaxes(1, 2) == 2)

    def result(self, boards, players):
        return -np.ones(len(boards), int)

    def observe(self, boards, players):
        own = players[:, None, None] + 1
        return np.stack([boards == own, boards == 3 - own], axis=-1)

    def from_observations(self, observations):
        players = observations.sum(axis=(1, 2, 3)) % 2
        own = players[:, None, None] + 1
        return observations[..., 0] * own + observations[..., 1] * (3 - own), players


def registered(**methods):
    sparring.register_game("hex", type("Hex", (Hex,), methods))
    return sparring.make_game("hex")


def turning(*axes):
    def symmetries(self, observations, policies):
        squares = np.flip(policies.reshape(-1, SIDE, SIDE), axes)
        yield np.flip(observations, axes), squares.reshape(policies.shape)

    return symmetries


def test_a_policy_plays_for_the_side_that_is_to_move():
    """Only d3 joins left and right. For the first player's goal it would be useless."""
    game = registered()
    state = game.parse(["0 10 1 11 2 12 3 14 20"])
    policy = sparring.make_policy(game, "mcts:simulations=100")
    assert policy(state.observation[0], state.legal_action_mask[0]) == 13


def test_boards_without_their_players_are_refused_where_the_sides_differ():
    game = registered(from_observations=lambda self, seen: seen[..., 0] + 2 * seen[..., 1])
    policy = sparring.make_policy(game, "mcts")
    for use in (lambda: sparring.check_game(game), lambda: policy(game.init().observation)):
        with pytest.raises(sparring.SparringError, match=r"return \(boards, players\)"):
            use()


def test_a_half_turn_is_a_symmetry():
    assert sparring.check_game(registered(symmetries=turning(1, 2))) is None


@pytest.mark.parametrize("axis", [1, 2])
def test_a_mirror_is_refused_as_a_symmetry(axis):
    with pytest.raises(sparring.SparringError, match="no symmetry of the game"):
        sparring.check_game(registered(symmetries=turning(axis)))
