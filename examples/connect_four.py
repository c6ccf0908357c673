"""Connect Four as a game of your own, in plain NumPy.

Run this file to check the rules and to learn a small board, or name it to any command:

    sparring play examples/connect_four.py:connect-four
    sparring grade examples/connect_four.py:connect-four:rows=4,columns=4 random
"""

import numpy as np

import sparring


class ConnectFour(sparring.Rules):
    """A cell holds 0, or its player's number plus 1. Row 0 is the bottom; an action is a column."""

    sides = ("X", "O")

    def __init__(self, rows=6, columns=7):
        self.shape, self.action_count, self.max_plies = (rows, columns), columns, rows * columns
        self.lines = np.array(
            [
                [(row + n * up) * columns + column + n * right for n in range(4)]
                for row, column in np.ndindex(self.shape)
                for up, right in ((0, 1), (1, 0), (1, 1), (1, -1))
                if row + 3 * up < rows and 0 <= column + 3 * right < columns
            ]
        )

    def start(self):
        return np.zeros(self.shape, np.int8)

    def legal_actions(self, boards, players):
        return boards[:, -1] == 0

    def play(self, boards, players, actions):
        games = np.arange(len(boards))
        heights = np.count_nonzero(boards[games, :, actions], axis=1)
        boards[games, heights, actions] = players + 1
        return boards

    def is_over(self, boards, players):
        return (self.result(boards, players) != 0) | boards[:, -1].all(axis=1)

    def result(self, boards, players):
        """Only the side that has just moved can have four in a line."""
        theirs = boards.reshape(len(boards), -1) == 2 - players[:, None]
        return np.where(theirs[:, self.lines].all(axis=2).any(axis=1), -1, 0)

    def observe(self, boards, players):
        own = players[:, None, None] + 1
        return np.stack([boards == own, boards == 3 - own], axis=-1)

    # The rest is optional.

    def from_observations(self, observations):
        return observations[..., 0] + 2 * observations[..., 1]

    def empties(self, boards):
        return (boards == 0).sum(axis=(1, 2))

    def symmetries(self, observations, policies):
        yield observations[:, :, ::-1], policies[:, ::-1]

    def action_name(self, action):
        return str(action + 1)

    def rules_text(self):
        return (
            "This is Connect Four. X and O take turns dropping a disc into a numbered column that "
            "is not full. Four in a horizontal, vertical or diagonal line win."
        )

    def text(self, board, player):
        rows = [" ".join(".XO"[cell] for cell in row) for row in board[::-1]]
        return "\n".join([*rows, " ".join(map(self.action_name, range(self.action_count)))])


sparring.register_game("connect-four", ConnectFour)

if __name__ == "__main__":
    sparring.check_game("connect-four")
    print(sparring.match("connect-four", "random", "random"))

    small = sparring.make_game("connect-four", rows=4, columns=4)
    print(sparring.solve(small))
    print(sparring.bench(small, sparring.train(small, games=50_000)))
