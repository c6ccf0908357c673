"""Any game of OpenSpiel that fits, as a game of Sparring. It needs `pip install open-spiel`.

    sparring match examples/wrap_open_spiel.py:open-spiel:name=clobber mcts:simulations=9 random

OpenSpiel cannot be compiled, so these are `Rules`, and slow. The board is the list of moves so far.
"""

import functools

import numpy as np
import pyspiel

import sparring


def misfits(game):
    """List what Sparring needs of a game, and this one lacks."""
    kind, facts = pyspiel.GameType, game.get_type()
    needs = {
        "two players": game.num_players() == 2,
        "turns": facts.dynamics == kind.Dynamics.SEQUENTIAL,
        "no chance": facts.chance_mode == kind.ChanceMode.DETERMINISTIC,
        "nothing hidden": facts.information == kind.Information.PERFECT_INFORMATION,
        "a zero sum": facts.utility == kind.Utility.ZERO_SUM,
        "rewards only at the end": facts.reward_model == kind.RewardModel.TERMINAL,
        "an observation tensor": facts.provides_observation_tensor,
    }
    return [need for need, is_met in needs.items() if not is_met]


class OpenSpiel(sparring.Rules):
    def __init__(self, name="tic_tac_toe"):
        self.game = game = pyspiel.load_game(name)
        if lacking := misfits(game):
            raise ValueError(f"{name} does not fit: Sparring needs {', '.join(lacking)}")
        self.action_count, self.max_plies = game.num_distinct_actions(), game.max_game_length()
        self.max_margin = int(np.ceil(game.max_utility()))
        self.opener = game.new_initial_state().current_player()  # Sparring calls it player 0.
        self.state_after = functools.lru_cache(100_000)(self.state_after)

    def state_after(self, moves):
        if not moves:
            return self.game.new_initial_state()
        return self.state_after(moves[:-1]).child(moves[-1])

    def states(self, boards):
        return [self.state_after(tuple(board[board >= 0].tolist())) for board in boards]

    def start(self):
        return np.full(self.max_plies, -1, np.int16)

    def legal_actions(self, boards, players):
        return [state.legal_actions_mask() for state in self.states(boards)]

    def play(self, boards, players, actions):
        boards[np.arange(len(boards)), boards.argmin(axis=1)] = actions
        following = np.array([state.current_player() for state in self.states(boards)])
        return boards, np.where(following < 0, 1 - players, following ^ self.opener)

    def is_over(self, boards, players):
        return [state.is_terminal() for state in self.states(boards)]

    def result(self, boards, players):
        returns = np.array([state.returns() for state in self.states(boards)])
        if (returns % 1).any():
            raise ValueError("the game does not fit: Sparring needs whole numbers as results")
        return returns[np.arange(len(boards)), players ^ self.opener].astype(int)

    def observe(self, boards, players):
        """OpenSpiel's tensor, flat, and then the player, which the tensor does not always show."""
        pairs = zip(self.states(boards), players.tolist(), strict=True)
        return [
            [*state.observation_tensor(player ^ self.opener), player] for state, player in pairs
        ]

    def text(self, board, player):
        return str(self.states([board])[0])


sparring.register_game("open-spiel", OpenSpiel)
