"""Dots and Boxes, in both kinds of rules. Whoever completes a box moves again.

The lines are numbered as OpenSpiel numbers them: all the horizontal ones, and then the vertical.
A board holds the lines, and then each player's count of boxes.
"""

import numpy as np

import sparring


class Layout:
    def __init__(self, rows=2, columns=2):
        across, down = (rows + 1) * columns, rows * (columns + 1)
        self.lines = self.action_count = self.max_plies = across + down
        self.max_margin, self.observation_shape = rows * columns, (self.lines + 1,)
        self.boxes = np.array(
            [
                [top, top + columns, across + top + row, across + top + row + 1]
                for row in range(rows)
                for top in range(row * columns, (row + 1) * columns)
            ]
        )

    def start(self):
        return np.zeros(self.lines + 2, np.int8)

    def empties(self, boards):
        return (boards[:, :-2] == 0).sum(axis=1)


class Compiled(Layout, sparring.CompiledRules):
    def is_legal(self, board, player, action):
        return board[action] == 0

    def play(self, board, player, action):
        board[action], following = 1, 1 - player
        for box in self.boxes:
            if action in box and board[box].all():
                board[self.lines + player] += 1
                following = player
        return following

    def is_over(self, board, player):
        return board[-1] + board[-2] == len(self.boxes)

    def result(self, board, player):
        return board[self.lines + player] - board[self.lines + 1 - player]

    def observe(self, board, player, out):
        out[:-1], out[-1] = board[:-2], self.result(board, player)


class Batched(Layout, sparring.Rules):
    def legal_actions(self, boards, players):
        return boards[:, :-2] == 0

    def play(self, boards, players, actions):
        games = np.arange(len(boards))
        boards[games, actions] = 1
        made = boards[:, self.boxes].all(axis=2).sum(axis=1) - boards[:, -2:].sum(axis=1)
        boards[games, self.lines + players] += made.astype(np.int8)
        return boards, np.where(made > 0, players, 1 - players)

    def is_over(self, boards, players):
        return boards[:, :-2].all(axis=1)

    def result(self, boards, players):
        return (boards[:, -2] - boards[:, -1]) * (1 - 2 * players)

    def observe(self, boards, players):
        return np.column_stack([boards[:, :-2], self.result(boards, players)])


def dots(kind, **options):
    sparring.register_game("dots", kind)
    return sparring.make_game("dots", **options)
