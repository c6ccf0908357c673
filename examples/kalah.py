"""Kalah, a game in which a player may move twice, with hooks that speed up the solver.

Run this file to check the rules and to solve a small board, or name it to any command:

    sparring play examples/kalah.py:kalah --opponent mcts
    sparring grade examples/kalah.py:kalah mcts:simulations=100
"""

import numpy as np

import sparring


class Kalah(sparring.CompiledRules):
    """A move sows the seeds of one of your pits, one to a pit, towards your store and on round the
    board, but not into the other store. If the last lands in your store, you move again. If it
    lands in an empty pit of yours opposite some seeds, it goes to your store with them. When either
    side's pits are empty, each player keeps the seeds on its side, and the one with more wins.
    """

    sides, empties_name = ("South", "North"), "seeds in play"

    def __init__(self, pits=6, seeds=4):
        self.pits, self.seeds = pits, seeds
        self.action_count, self.max_margin = pits, 2 * pits * seeds
        self.observation_shape, self.observation_range = (2, pits + 1), (0, self.max_margin)

    def start(self):
        """A row for each player: its pits in the order of sowing, and then its store."""
        return np.array(2 * [[self.seeds] * self.pits + [0]], np.int8)

    def is_legal(self, board, player, action):
        return board[player, action] > 0

    def play(self, board, player, action):
        side, pit, seeds, store = player, action, board[player, action], self.pits
        board[side, pit] = 0
        for _ in range(seeds):
            pit += 1
            if pit > (store if side == player else store - 1):
                side, pit = 1 - side, 0
            board[side, pit] += 1
        if pit == store:
            return player
        opposite = store - 1 - pit
        if side == player and board[side, pit] == 1 and board[1 - side, opposite]:
            board[side, store] += 1 + board[1 - side, opposite]
            board[side, pit] = board[1 - side, opposite] = 0
        return 1 - player

    def in_pits(self, board, player):
        seeds = 0
        for pit in range(self.pits):
            seeds += board[player, pit]
        return seeds

    def is_over(self, board, player):
        return self.in_pits(board, 0) == 0 or self.in_pits(board, 1) == 0

    def result(self, board, player):
        return 2 * (self.in_pits(board, player) + board[player, self.pits]) - self.max_margin

    def observe(self, board, player, out):
        """The counts of seeds, with the mover's row first."""
        for pit in range(self.pits + 1):
            out[0, pit], out[1, pit] = board[player, pit], board[1 - player, pit]

    # The solver's hooks are optional.

    def bounds(self, board, player):
        """No seed ever leaves a store."""
        own, other = board[player, self.pits], board[1 - player, self.pits]
        return 2 * own - self.max_margin, self.max_margin - 2 * other

    def priorities(self, board, player, out):
        """First try the moves that earn another, beginning next to the store."""
        for pit in range(self.pits):
            if pit + board[player, pit] == self.pits:
                out[pit] = 1 + pit

    # So is the rest, which is not compiled.

    def from_observations(self, observations):
        return observations

    def empties(self, boards):
        return boards[:, :, :-1].sum(axis=(1, 2))

    def action_name(self, action):
        return str(action + 1)

    def text(self, board, player):
        def row(cells):
            return "".join(f"{cell:3}" for cell in cells)

        numbers = range(1, self.pits + 1)
        lines = [
            f"pit       {row(reversed(numbers))}",
            f"North {f'({board[1, -1]})':>4}{row(board[1, -2::-1])}",
            f"South     {row(board[0, :-1])} ({board[0, -1]})",
            f"pit       {row(numbers)}",
        ]
        return "\n".join(lines)


sparring.register_game("kalah", Kalah)

if __name__ == "__main__":
    sparring.check_game("kalah")
    print(sparring.solve("kalah:pits=4,seeds=3"))
    print(sparring.rate("kalah", "mcts:simulations=100"))
