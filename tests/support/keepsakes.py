"""What users store: pickles in mid-use, and each command's JSON.

To pin a release, install it and run `python tests/support/keepsakes.py FOLDER`.
"""

import gzip
import hashlib
import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo

import sparring
from helpers import always_zero, any_legal, first_legal, first_legal_batched
from sparring.agents.basic import Chooser
from sparring.games import find_game

SMALL = "reversegam-4x4"
POSITIONS = "Three games\na2a1b1\n-----OX--XO----- X\nd3d2d1 forfeit\n"
COMMANDS = {
    "bench": "bench --games 20 --opponent random --opponent random:epsilon=1",
    "ladder": f"bench {SMALL} --ladder --games 20 --opponent random --opponent optimal",
    "match": "match reversegam weighted helpers:any_legal --games 40 --opening-moves 2 --seed 3",
    "grade-race": "grade race-to-21:goal=9 helpers:always_zero",
    "grade-games": "grade reversegam corner-best:epsilon=0.1 --games 8 --empties 5",
    "grade-file": f"grade {SMALL} worst --positions positions.txt",
    "solve-race": "solve race-to-21 16",
    "solve-board": "solve reversegam-4x6 b2b1",
    "solve-file": f"solve {SMALL} --positions positions.txt",
}


class LastLegal(Chooser):
    name = "last-legal"

    def __init__(self, game):
        self.game = game

    def candidates(self, positions):
        legal = self.game.legal(positions)
        return legal & (legal.cumsum(axis=1) == legal.sum(axis=1, keepdims=True))


def environments():
    table = sparring.train("race-to-21:goal=30,moves=1+2+3", games=250)
    aec = pettingzoo.make("aec", "sparring/reversegam-v0", render_mode="ansi")
    aec.reset(options={"position": "f5d6"})
    forfeited = sparring.make_aec("race-to-21", goal=30, moves=[2, 3])
    forfeited.reset(options={"position": 28})
    forfeited.step(1)
    pool = ["random", "weighted:epsilon=0.2", "mcts:simulations=5", "search:depth=2", "worst"]
    own = [any_legal, first_legal_batched, "helpers:first_legal", LastLegal(find_game(SMALL))]
    made = {
        "single": gymnasium.make("sparring/Reversegam-v0", opponent=pool, opening_moves=2),
        "single-race": gymnasium.make(
            "sparring/RaceTo21-v0", goal=30, moves=[1, 2, 3], opponent=[table, "optimal-stall"]
        ),
        "vector": gymnasium.make_vec(
            "sparring/Reversegam4x4-v0", 8, opponent=own, dict_keys=("obs", "mask"), seat="second"
        ),
        "vector-self": gymnasium.make_vec(
            "sparring/Reversegam6x6-v0", 3, opponent="self", autoreset_mode="SameStep"
        ),
        "sb3": sparring.make_sb3_vec(SMALL, num_envs=3, opponent="optimal", seed=4),
    }
    for name, env in made.items():
        env.reset() if name == "sb3" else env.reset(seed=7)
        go_on(env, steps=5)
    return made | {"aec": aec, "aec-forfeited": forfeited}


def bots():
    sparring.train(SMALL, games=250, learner="ntuple").save("agent.npz")
    made = {
        "bot": sparring.make_policy(SMALL, "corner-side-best", seed=3),
        "bot-file": sparring.make_policy(SMALL, "agent.npz:epsilon=0.3", seed=3),
        "trained": sparring.train("race-to-21", games=250, seed=2),
    }
    for bot in made.values():
        go_on(bot, steps=3)
    return made


def results():
    games = []
    return {
        "match": sparring.match(SMALL, always_zero, "random", games=4, on_game=games.append),
        "game": games[0],
        "bench": sparring.bench(SMALL, opponents=["random", "worst"], ladder=True, games=10),
        "grade": sparring.grade("race-to-21", first_legal),
        "grade-board": sparring.grade("reversegam-6x6", "random", games=4, empties=5),
        "solution": sparring.solve("race-to-21", 16),
        "solved-file": sparring.solve_file(SMALL, "positions.txt"),
    }


def go_on(kept, steps=60):
    """Use it further, and sum up all that it shows."""
    if hasattr(kept, "to_dict"):
        return {"fields": kept.to_dict(), "text": str(kept)}
    if hasattr(kept, "winner"):
        return [kept.number, kept.players, kept.actions, kept.winner, kept.forfeit, kept.discs]
    if callable(kept):
        use = _ask
    elif isinstance(kept, pettingzoo.AECEnv):
        use = _take_turn
    else:
        use = _step
    seen = [use(kept) for _ in range(steps)]
    text = json.dumps(seen, default=lambda array: np.asarray(array).tolist(), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _ask(bot):
    env = sparring.make_aec("race-to-21" if hasattr(bot, "save") else SMALL)
    env.reset()
    return bot(env.last()[0])


def _take_turn(env):
    if not env.agents:
        env.reset()
    seen, reward, terminated, _, info = env.last()
    player = env.agent_selection
    env.step(None if terminated else seen["action_mask"].argmax())
    return player, seen, reward, terminated, info


def _step(env):
    observation, reward, over, *_ = env.step(env.action_masks().argmax(axis=-1))
    return observation, reward, over, env.reset()[0] if over is True else None


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        Path("positions.txt").write_text(POSITIONS)
        for name, command in COMMANDS.items():
            arguments = [*command.split(), "--json", folder / f"{name}.json"]
            subprocess.run([sys.executable, "-m", "sparring", *arguments], check=True)
        import keepsakes  # So that its classes are not pickled as __main__'s.

        expected = {}
        for name, kept in (keepsakes.environments() | bots() | results()).items():
            (folder / f"{name}.pickle.gz").write_bytes(gzip.compress(pickle.dumps(kept), mtime=0))
            expected[name] = go_on(kept)
        lines = [f"{json.dumps(name)}: {json.dumps(shown)}" for name, shown in expected.items()]
        (folder / "pickles.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
