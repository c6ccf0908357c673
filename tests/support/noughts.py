"""Noughts and crosses: the least that a user's game must provide."""

import numpy as np

import sparring

LINES = [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]]


class Noughts(sparring.Rules):
    """A square holds 0, or its player's number plus 1."""

    action_count = 9

    def start(self):
        return np.zeros(9, np.int8)

    def legal_actions(self, boards, players):
        return boards == 0

    def play(self, boards, players, actions):
        boards[np.arange(len(boards)), actions] = players + 1
        return boards

    def is_over(self, boards, players):
        return (self.result(boards, players) != 0) | boards.all(axis=1)

    def result(self, boards, players):
        theirs = boards == 2 - players[:, None]
        return -theirs[:, LINES].all(axis=2).any(axis=1).astype(int)

    def observe(self, boards, players):
        return np.stack([boards == players[:, None] + 1, boards == 2 - players[:, None]], axis=1)
