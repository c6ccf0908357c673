"""Users' games that are hard on a search: any graph of positions, and a very long pile."""

import numpy as np

import sparring


def graph_game(after, results, name="graph", **attributes):
    """`after[position, action]` is the next position, or -1. One with no action is finished."""
    after, results = np.array(after), np.array(results)

    class Graph(sparring.Rules):
        action_count, max_margin = after.shape[1], max(1, int(abs(results).max()))

        def start(self):
            return np.int16(0)

        def legal_actions(self, boards, players):
            return after[boards] >= 0

        def play(self, boards, players, actions):
            return after[boards, actions]

        def is_over(self, boards, players):
            return (after[boards] < 0).all(axis=1)

        def result(self, boards, players):
            return results[boards]

        def observe(self, boards, players):
            return boards[:, None] == np.arange(len(after))

    sparring.register_game(name, type("Graph", (Graph,), attributes))
    return sparring.make_game(name)


def pile(stones):
    """Take one stone or two. Whoever takes the last wins."""
    after = np.arange(stones + 1)[:, None] + [1, 2]
    return graph_game(np.where(after > stones, -1, after), [-1] * (stones + 1), max_plies=stones)
