"""What users store: pickles in mid-use, saved agents, games, and each command's JSON.

To pin a release, install it and run `python tests/support/keepsakes.py FOLDER`.
"""

import gzip
import hashlib
import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo

import sparring
from helpers import always_zero, any_legal, blank, first_legal, first_legal_batched, last_legal
from models import first_listed, serving, sloppy
from noughts import Noughts
from sparring.agents.basic import Chooser

SMALL = "reversegam-4x4"
POSITIONS = "Three games\na2a1b1\n-----OX--XO----- X\nd3d2d1 forfeit\n"
COMMANDS = {
    "exploit": "exploit reversegam-4x4 corner-best --seconds 60",
    "bench": "bench --games 20 --opponent random --opponent random:epsilon=1",
    "ladder": f"bench {SMALL} --ladder --games 20 --opponent random --opponent optimal",
    "match": "match reversegam weighted helpers:any_legal --games 40 --opening-moves 2 --seed 3",
    "grade-race": "grade race-to-21:goal=9 helpers:always_zero",
    "grade-games": "grade reversegam corner-best:epsilon=0.1 --games 8 --empties 5",
    "grade-file": f"grade {SMALL} worst --positions positions.txt",
    "solve-race": "solve race-to-21 16",
    "solve-board": "solve reversegam-4x6 b2b1",
    "solve-file": f"solve {SMALL} --positions positions.txt",
    "compare": "compare reversegam-6x6 corner-best worst --elo 0 100",
    "tournament": f"tournament {SMALL} worst random corner-best --games 20",
    "rate": f"rate {SMALL} corner-best --games 40",
    "review": f"review {SMALL} positions.txt",
    "grade-exam": "grade reversegam-6x6 corner-best --exam --empties 7",
}
GAME_FILES = ("games.txt", "games.pgn", "games.ggf")
STOPPED = {
    "match": f"match {SMALL} keepsakes:stoppable ntuple.npz --games 200 --record match.txt",
    "bench": f"bench {SMALL} --agent keepsakes:stoppable --games 64 --opening-moves 2",
    "tournament": f"tournament {SMALL} worst keepsakes:stoppable random --games 64",
}
LEARNERS = {
    "tabular": ("race-to-21", "tabular"),
    "ntuple": (SMALL, "ntuple"),
    "alphazero": (SMALL, "alphazero:width=8,blocks=1,simulations=4"),
    "extra-conv": (SMALL, "alphazero:network=conv,width=8,blocks=1,simulations=4"),
    "nnue": ("reversegam-6x6", "nnue"),
}


class LastLegal(Chooser):
    """The pickles of earlier releases hold one, with a game that was its rules too."""

    name = "last-legal"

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
    own = [any_legal, first_legal_batched, "helpers:first_legal", last_legal]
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


def load(name, shift=0):
    """A loader whose policy shows the options that it was given."""
    assert (name, shift) == ("a b", "007")
    return first_legal


def newer_pickles():
    """What 0.2.0 added. Names that begin with `extra` need an optional library."""
    import jax
    import torch
    from sb3_contrib import MaskablePPO

    sparring.register_game("noughts", Noughts)
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(32, 17)).eval()
    program = torch.onnx.export(network, torch.zeros(2, 32), verbose=False).model_proto
    program.graph.ClearField("metadata_props")
    for node in program.graph.node:
        node.ClearField("metadata_props")
    Path("net.onnx").write_bytes(program.SerializeToString())
    model = MaskablePPO(
        "MlpPolicy", sparring.make_sb3_vec(SMALL), policy_kwargs={"net_arch": [4]}, seed=0
    )
    model.policy.lr_schedule = None
    search, game = sparring.TreeSearch(blank, 8), sparring.make_game(SMALL)
    pool = {
        "search": search,
        "padded": sparring.batched(argmax, pad_to=4),
        "loaded": 'keepsakes:load:name="a b",shift=007,epsilon=0.5',
        "alphazero": "alphazero.npz:simulations=3",
    }
    envs = {
        "pool": gymnasium.make_vec(
            "sparring/Reversegam4x4-v0",
            8,
            opponent=pool,
            weights=[1, 2, 1, 1],
            openings=["a2", "b1a1"],
            layout="flat",
            dtype="float32",
            max_episode_steps=5,
        ),
        "balanced": gymnasium.make(
            "sparring/Reversegam-v0", opponent="master:depth=2", openings="balanced"
        ),
        "own-game": gymnasium.make("sparring/Noughts-v0", opponent="optimal"),
    }
    for env in envs.values():
        env.reset(seed=7)
        go_on(env, steps=5)
    envs["pool"].set_opponent("worst", when="next_episode")
    parallel = sparring.make_parallel(SMALL, opening_moves=2)
    parallel.reset(seed=1)
    games, jax_env = recorded_games(), sparring.make_jax(SMALL)
    return envs | {
        "parallel": parallel,
        "state": game.parse(["a2", "b1a1"]),
        "own-state": sparring.make_game("noughts").parse(["4 0"]),
        "collection": games,
        "arrays": games[:1].arrays(),
        "search-result": search.run(game, game.init(2)),
        "evaluation": sparring.evaluate(game, game.init()),
        "comparison": sparring.compare(SMALL, "optimal", "random", games=20),
        "tournament": sparring.tournament(SMALL, ["worst", "random"], games=10),
        "review": sparring.review(SMALL, games),
        "error": sparring.PositionError("no such square"),
        "bot-gtp": sparring.make_policy(SMALL, "gtp:time_limit=5:engine --level=2"),
        "extra-onnx": sparring.make_policy(SMALL, "net.onnx:layout=flat"),
        "extra-model": sparring.make_policy(SMALL, model),
        "extra-jax": jax_env.init(jax.random.key(0)),
        "extra-jax-race": sparring.make_jax("race-to-21").init(jax.random.key(0)),
    }


def stoppable(observation, mask, rng):
    """Raises once it has been called as often as the environment's CALLS_LEFT says."""
    if "CALLS_LEFT" in os.environ:
        os.environ["CALLS_LEFT"] = str(int(os.environ["CALLS_LEFT"]) - 1)
        assert os.environ["CALLS_LEFT"] != "0"
    return any_legal(observation, mask, rng)


def load_with_key(api_key):
    return first_legal


def cached_match(agent):
    return sparring.match(SMALL, agent, "random", games=4)


def cached_policy(ask):
    return sparring.text_policy(ask, name="sloppy", retries=1, cache="replies.sqlite")


def stoppable_match(**keywords):
    return sparring.match(SMALL, any_legal, "random", games=100, batch_size=8, **keywords)


def newest_pickles(chat):
    """What 0.3.0 added. A dict holds the arguments of `play_games`."""
    import torch
    from torch import nn

    torch.manual_seed(0)
    flattening = nn.Sequential(nn.Flatten(), nn.Linear(32, 17)).eval()
    program = torch.export.export(flattening, (torch.zeros(2, 32),))
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)
    torch.export.save(program, "net.pt2")
    flat = nn.Linear(32, 17)
    flattening.observation_layout, flat.observation_layout = "channels_last", "flat"
    convolving = nn.Sequential(nn.Conv2d(2, 2, 3, padding=1), nn.Flatten(), nn.Linear(32, 17))
    model = sparring.text_policy(sloppy, retries=1, on_bad_answer="random", board="lists")
    agents = {
        "text": model,
        "text-cached": cached_policy(sloppy),
        "key": "keepsakes:load_with_key:api_key=secret",
        "extra-chat": chat,
        "extra-torch-flatten": flattening,
        "extra-torch-flat": flat,
        "extra-torch-conv": convolving,
        "extra-torch-file": "net.pt2:layout=flat",
        "extra-torch-conv-file": "extra-conv.npz:simulations=2",
    }
    players = {name: sparring.make_policy(SMALL, agent) for name, agent in agents.items()}
    players["text-policy"] = model
    players["extra-torch-trained"] = sparring.train(
        SMALL, learner=LEARNERS["alphazero"][1], games=8
    )
    made = {name: {"game": SMALL, "agent": player} for name, player in players.items()}
    for name, agent in {"nnue": "nnue.npz:depth=2", "rated": "rated:elo=300"}.items():
        made[name] = {"game": (six := "reversegam-6x6"), "agent": sparring.make_policy(six, agent)}
    envs = {
        "teacher": gymnasium.make_vec(
            "sparring/Reversegam6x6-v0", 4, reward="regret", teacher_depth=2, empties=(4, 10)
        ),
        "text-env": sparring.make_text(SMALL, history=True, opponent="worst"),
        "extra-torch-pool": gymnasium.make("sparring/Reversegam4x4-v0", opponent=flattening),
    }
    for env in envs.values():
        env.reset(seed=7)
        go_on(env, steps=3)

    def stop(played):
        if played.number == 20:
            raise KeyboardInterrupt

    try:
        stoppable_match(on_game=stop)
    except sparring.Interrupted as stopped:
        made["partial"] = stopped.partial
    ratings = [sparring.rate(SMALL, "corner-best", games=40, seed=seed) for seed in range(2)]
    return (made | envs) | {
        "rating": ratings[0],
        "summary": sparring.summarize({"corner-best": ratings}),
        "match-replies": sparring.match(SMALL, model, "random", games=4),
        "grade-replies": sparring.grade("race-to-21", sparring.text_policy(first_listed)),
        "collection-replies": sparring.play_games(SMALL, model, "random", games=2),
        "review-estimated": sparring.review(
            "reversegam-6x6", sparring.play_games("reversegam-6x6", "random", "worst", games=2)
        ),
    }


def argmax(observations, masks):
    return masks.argmax(axis=1)


def recorded_games():
    """Some finished, some forfeited, and some from a set-up position."""
    usual = sparring.play_games(SMALL, "random", "worst", games=4)
    forfeited = sparring.play_games(SMALL, always_zero, "random", games=2)
    set_up = sparring.play_games(
        SMALL, "random", "random", games=2, openings=[POSITIONS.split("\n")[2]]
    )
    return usual + forfeited + set_up


def go_on(kept, steps=60):
    """Use it further, and sum up all that it shows."""
    if hasattr(kept, "to_dict"):
        return {"fields": kept.to_dict(), "text": str(kept)}
    if isinstance(kept, dict):
        return go_on(sparring.play_games(**kept, opponent="random", games=6))
    if hasattr(kept, "winner"):
        return [kept.number, kept.players, kept.actions, kept.winner, kept.forfeit, kept.discs]
    if isinstance(kept, Exception) or "gtp:" in repr(kept):
        return repr(kept)
    if isinstance(kept, sparring.GameCollection):
        seen = [[*go_on(record), record.start] for record in kept]
    elif isinstance(kept, sparring.State):
        seen = kept.observation, kept.legal_action_mask, kept.current_player
    elif isinstance(kept, sparring.SearchResult | sparring.Evaluation):
        seen = np.round(kept.action_values, 3)
    elif isinstance(kept, tuple):
        seen = kept
    elif hasattr(kept, "env_id"):
        seen = kept._env.step(kept, kept.legal_action_mask.argmax()).observation
    elif isinstance(kept, pettingzoo.ParallelEnv):
        seen = kept.aec_env.last(), kept.reset()
    else:
        use = _ask if callable(kept) else _take_turn if hasattr(kept, "agent_iter") else _step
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
    action = env.action_masks().argmax(axis=-1)
    if hasattr(env, "prompt_version"):
        action = sparring.make_game(SMALL).action_names[action]
    observation, reward, over, *_ = env.step(action)
    return observation, reward, over, env.reset()[0] if over is True else None


def moves_of(saved):
    """The games that a saved agent plays."""
    return go_on(sparring.play_games(LEARNERS[saved.stem][0], saved, "random", games=20).arrays())


class _Relative(pickle.Pickler):
    """Model files are named from the fixtures' folder, wherever that is."""

    def reducer_override(self, kept):
        return (Path, (kept.name,)) if isinstance(kept, Path) else NotImplemented


def pin(folder):
    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)
    Path("positions.txt").write_text(POSITIONS)
    for name, command in COMMANDS.items():
        arguments = [*command.split(), "--json", folder / f"{name}.json"]
        subprocess.run([sys.executable, "-m", "sparring", *arguments], check=True)
    expected = {}
    for name, (game, learner) in LEARNERS.items():
        sparring.train(game, learner=learner, games=250).save(saved := Path(f"{name}.npz"))
        expected[saved.name] = moves_of(saved)
    for name in GAME_FILES:
        recorded_games().save(name)
        expected[name] = go_on(sparring.read_games(SMALL, name))
    with serving() as server:
        # A reply cache knows a model by its address, so that is kept too.
        chat = f"chat:model=m,url={server.url},server_retries=0,cache=replies.sqlite"
        expected["chat"] = chat
        for name, agent in {"chat": chat, "text": cached_policy(sloppy)}.items():
            expected[f"cached-{name}"] = go_on(cached_match(agent))
        made = environments() | bots() | results() | newer_pickles() | newest_pickles(chat)
        for name, kept in made.items():
            _Relative(file := io.BytesIO()).dump(kept)
            (folder / f"{name}.pickle.gz").write_bytes(gzip.compress(file.getvalue(), mtime=0))
            expected[name] = go_on(kept)
    made["collection-replies"].save("games.replies.txt")
    expected["games.replies.txt"] = go_on(sparring.read_games(SMALL, "games.replies.txt"))
    for name, command in STOPPED.items():
        arguments = [sys.executable, "-m", "sparring", *command.split(), "--resume", f"{name}.json"]
        assert subprocess.run(arguments, env=os.environ | {"CALLS_LEFT": "450"}).returncode == 2
    (folder / "stopped").mkdir()
    for name in ("match.txt", *(f"{name}.json" for name in STOPPED)):
        shutil.copy(name, folder / "stopped")
    saved = [f"{name}.npz" for name in LEARNERS]
    for name in ("net.onnx", "net.pt2", "replies.sqlite", "games.replies.txt", *GAME_FILES, *saved):
        shutil.copy(name, folder)
    lines = [f"{json.dumps(name)}: {json.dumps(shown)}" for name, shown in expected.items()]
    (folder / "pickles.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    import keepsakes  # So that its classes are not pickled as __main__'s.

    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        keepsakes.pin(target)
