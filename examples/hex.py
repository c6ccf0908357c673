"""Hex as a game of your own, in plain loops that Sparring compiles.

Run this file to check the rules and to solve a small board, or name it to any command:

    sparring play examples/hex.py:hex --opponent mcts
    sparring solve examples/hex.py:hex:size=4
"""

import numpy as np

import sparring

NEIGHBOURS = ((-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0))
JOINED = 2  # This is added to a stone once it is joined to its player's first edge.


class Hex(sparring.CompiledRules):
    """Players take turns placing a stone. X must join top and bottom, and O left and right."""

    sides = ("X", "O")

    def __init__(self, size=5):
        self.size, self.observation_shape = size, (size, size, 2)
        self.action_count = self.max_plies = size * size

    def start(self):
        """A cell holds 0, or its player's number plus 1, and then perhaps plus `JOINED`."""
        return np.zeros((self.size, self.size), np.int8)

    def is_legal(self, board, player, action):
        return board[divmod(action, self.size)] == 0

    def play(self, board, player, action):
        row, column = divmod(action, self.size)
        board[row, column] = player + 1
        is_joined = (column if player else row) == 0
        for down, right in NEIGHBOURS:
            is_joined |= self.holds(board, row + down, column + right, player + 1 + JOINED)
        if is_joined:
            self.join(board, row, column, player + 1)
        return 1 - player

    def holds(self, board, row, column, stone):
        return 0 <= row < self.size and 0 <= column < self.size and board[row, column] == stone

    def join(self, board, row, column, stone):
        board[row, column] += JOINED
        for down, right in NEIGHBOURS:
            if self.holds(board, row + down, column + right, stone):
                self.join(board, row + down, column + right, stone)

    def is_over(self, board, player):
        last = self.size - 1
        for n in range(self.size):
            if board[last, n] == 1 + JOINED or board[n, last] == 2 + JOINED:
                return True
        return False

    def result(self, board, player):
        """Only the side that has just moved can have joined its edges."""
        return -1

    def observe(self, board, player, out):
        """The mover's stones and the other's. Their counts tell whose turn it is."""
        for row in range(self.size):
            for column in range(self.size):
                if board[row, column]:
                    out[row, column, (board[row, column] - 1 + player) % 2] = 1

    # The rest is optional, and is not compiled.

    def from_observations(self, observations):
        players = observations.sum(axis=(1, 2, 3)) % 2
        boards = np.zeros(observations.shape[:3], np.int8)
        for n, row, column, plane in np.argwhere(observations):
            self.play(boards[n], (players[n] + plane) % 2, row * self.size + column)
        return boards, players

    def empties(self, boards):
        return (boards == 0).sum(axis=(1, 2))

    def symmetries(self, observations, policies):
        yield observations[:, ::-1, ::-1], policies[:, ::-1]

    def action_name(self, action):
        return f"{chr(ord('a') + action % self.size)}{action // self.size + 1}"

    def text(self, board, player):
        letters = " ".join(chr(ord("a") + column) for column in range(self.size))
        rows = [" ".join(".XOXO"[cell] for cell in row) for row in board]
        return "\n".join([f"  {letters}", *(f"{n:{n + 1}} {row}" for n, row in enumerate(rows, 1))])


sparring.register_game("hex", Hex)

if __name__ == "__main__":
    sparring.check_game("hex")
    print(sparring.solve("hex:size=4"))
    print(sparring.rate("hex", "mcts:simulations=100"))
