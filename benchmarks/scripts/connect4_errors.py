"""How often some agents throw away a win or a draw, in Pascal Pons's six sets of Connect Four.

    sparring train connect4 --seconds 1800 --out agent.npz
    python benchmarks/scripts/connect4_errors.py FOLDER agent.npz:simulations=0 agent.npz

As in AlphaZero.jl's tutorial, the share is of all of a set's positions, lost ones included.
"""

import sys
from pathlib import Path

import numpy as np

import sparring

SETS = ("end-easy", "middle-easy", "middle-medium", "begin-easy", "begin-medium", "begin-hard")

if __name__ == "__main__":
    game, (folder, *agents) = sparring.make_game("connect4"), sys.argv[1:]
    policies = [sparring.make_policy(game, agent) for agent in agents]
    print("% of positions", *agents, sep=" | ")
    for name in SETS:
        state = game.parse(Path(folder, f"{name}.txt").read_text().splitlines())
        results = np.sign(sparring.evaluate(game, state).action_values)
        played = (results[np.arange(len(state)), policy(state.observation)] for policy in policies)
        errors = (100 * np.mean(each < np.nanmax(results, axis=1)) for each in played)
        print(name, *(f"{each:.1f}" for each in errors), sep=" | ", flush=True)
