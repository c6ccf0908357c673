"""Rate an agent that was written for Kaggle's ConnectX, as `agent(observation, configuration)`.

    sparring rate connect4 examples/connectx.py:load:path=submission.py

As on Kaggle, the agent is the last function in its file. Unlike there, nothing limits its time, and
it plays many games at once, so it must keep nothing from one move to the next.
"""

import inspect
import runpy


class Struct(dict):
    """Kaggle's agents write both `observation.board` and `observation["board"]`."""

    def __init__(self, **fields):
        super().__init__(fields)
        vars(self).update(fields)


def from_kaggle(agent):
    """Make a policy for Sparring from an agent for Kaggle."""
    arguments = len(inspect.signature(agent).parameters)  # It may leave out the configuration.

    def policy(observation, mask):
        rows, columns, _ = observation.shape
        step = int(observation.sum())
        mark = 1 + step % 2
        board = (observation @ [mark, 3 - mark]).ravel().tolist()
        seen = Struct(board=board, mark=mark, step=step, remainingOverageTime=60)
        configuration = Struct(rows=rows, columns=columns, inarow=4, actTimeout=2, timeout=2)
        return agent(*[seen, configuration][:arguments])

    return policy


def load(path):
    return from_kaggle([each for each in runpy.run_path(path).values() if callable(each)][-1])
