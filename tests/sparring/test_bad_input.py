"""Whatever is thrown at a public call, it works or raises a `SparringError`."""

import contextlib
import decimal
import fractions
import functools
import inspect
import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import sparring
from helpers import blank, first_legal
from noughts import Noughts

pytestmark = pytest.mark.filterwarnings("ignore")
SMALL = "reversegam-4x4"
GAME = sparring.make_game(SMALL)
JUNK = [
    *(None, True, -1, 0, 1.5, float("nan"), float("inf"), 1j, -(10**5000), ..., object(), int),
    *(decimal.Decimal(1), fractions.Fraction(1, 2), np.int8(2), np.uint64(2), np.float32(2)),
    *("", " ", "junk", "a:b", "a:b=c", ":", "\0", "\ud800", "x" * 5000, b"junk", Path("no/file")),
    *([], [[]], [None], ["junk"], [1, [2]], [-1], [0.5, 0.5], (1, 2), {}, {"a": 1}, {1}, range(2)),
    *(np.array(1), np.array([]), np.array(["a", "b"]), np.array([None, 1]), np.ones(2, bool)),
    *(np.zeros((2, 2)), np.full((1, 4, 4, 2), 7), np.zeros((0, 4, 4, 2)), np.full(2, 2**63 - 1)),
    *(slice(None, None, 0), slice("a"), lambda: None, GAME.init(0), GAME.init(2)),
    sparring.make_game("race-to-21").init(1),
]
ENV = {
    "game": SMALL,
    "on_illegal": "forfeit",
    "render_mode": None,
    "layout": "flat",
    "empties": None,
    "teacher_depth": None,
    "reward": "result",
    "dtype": "int8",
}
LEARNER = ENV | {
    "opponent": "random",
    "weights": None,
    "seat": None,
    "opening_moves": 0,
    "openings": None,
    "dict_keys": None,
}


def started(env):
    env.reset(seed=0)
    return env


def reset_to(env, at):
    env.reset(options={"position": at})


def step(env, action):
    started(env).step(action)


def single(**keywords):
    return gymnasium.spec("sparring/Reversegam4x4-v0").make(**keywords)


def vector(**keywords):
    return gymnasium.make_vec("sparring/Reversegam4x4-v0", 2, **keywords)


def with_a_module(layout=None, temperature=0, copy=False):
    module = pytest.importorskip("torch").nn.Linear(32, 17)
    policy = sparring.torch_policy(module, layout=layout, temperature=temperature, copy=copy)
    return sparring.make_policy(SMALL, policy)


def calls():
    """Each public call, with arguments that work."""
    aec, state, envs = started(sparring.make_aec(SMALL)), GAME.init(2), started(vector())
    env, run = started(single()), {"game": SMALL, "agent": "random"}
    seen = {"observations": state.observation}
    trained = sparring.train(SMALL, games=1, learner="ntuple")
    games = sparring.play_games(SMALL, "random", "worst", games=2)
    played = sparring.match(SMALL, "random", "worst", games=2)
    return {
        "batched": (sparring.batched, {"policy": first_legal}),
        "bench": (sparring.bench, {"game": SMALL, "opponents": ["random", "worst"], "games": 2}),
        "compare": (sparring.compare, {"game": SMALL, "new": "random", "old": "worst", "games": 2}),
        "tournament": (
            sparring.tournament,
            {"game": SMALL, "agents": ["random", "worst"], "games": 2},
        ),
        "check_game": (sparring.check_game, {"game": "race-to-21"}),
        "exploit": (sparring.exploit, {"game": "race-to-21", "agent": "optimal-stall"}),
        "grade": (sparring.grade, run | {"game": "reversegam", "games": 1, "empties": 2}),
        "is_winning_sum": (sparring.is_winning_sum, {"total": 1}),
        "load_result": (sparring.load_result, {"source": sparring.solve("race-to-21").to_dict()}),
        "make_aec": (sparring.make_aec, ENV | {"game": "race-to-21", "goal": 9, "moves": [1]}),
        "make_game": (
            lambda game, goal: sparring.make_game(game, goal=goal),
            {"game": "race-to-21", "goal": 9},
        ),
        "evaluate": (sparring.evaluate, {"game": SMALL, "state": state}),
        "make_parallel": (sparring.make_parallel, ENV),
        "make_jax": (sparring.make_jax, {"game": SMALL}),
        "play_games": (sparring.play_games, run | {"opponent": "worst", "games": 2}),
        "rate": (sparring.rate, run | {"games": 12}),
        "read_games": (sparring.read_games, {"game": SMALL, "path": "lines.txt"}),
        "review": (sparring.review, {"game": SMALL, "games": games}),
        "games.save": (games.save, {"path": "games.pgn"}),
        "games.rows": (games.__getitem__, {"rows": 0}),
        "games.join": (games.__add__, {"other": games}),
        "make_policy": (sparring.make_policy, run),
        "make_sb3_callback": (sparring.make_sb3_callback, {"game": SMALL}),
        "summarize": (sparring.summarize, {"results": {"a": [played]}}),
        "summarize.seeds": (lambda seeds: sparring.summarize({"a": seeds}), {"seeds": played}),
        "summary.to_csv": (sparring.summarize({"a": played}).to_csv, {"path": "table.csv"}),
        "make_sb3_vec": (sparring.make_sb3_vec, LEARNER | {"num_envs": 2}),
        "make_text": (sparring.make_text, {"game": SMALL, "opponent": "random"}),
        "text.step": (functools.partial(step, sparring.make_text(SMALL)), {"action": "a2"}),
        "tool_environment": (sparring.tool_environment, {"game": SMALL}),
        "match": (sparring.match, run | {"opponent": "worst", "games": 2}),
        "register_game": (sparring.register_game, {"name": "noughts", "rules": Noughts}),
        "sample_positions": (sparring.sample_positions, {"game": SMALL, "count": 2}),
        "solve": (sparring.solve, {"game": SMALL, "memory_mb": 1}),
        "solve_file": (sparring.solve_file, {"game": SMALL, "path": "lines.txt", "memory_mb": 1}),
        "text_policy": (sparring.text_policy, {"ask": str, "name": "echo"}),
        "torch_policy": (with_a_module, {"layout": "flat"}),
        "train": (sparring.train, {"game": "race-to-21", "games": 1}),
        "TreeSearch": (sparring.TreeSearch, {"network": blank}),
        "run": (sparring.TreeSearch(blank, 2).run, {"game": GAME, "state": state}),
        "network": (
            lambda logits, values: sparring.TreeSearch(lambda *_: (logits, values), 2).run(
                GAME, state
            ),
            {"logits": np.zeros((2, 17)), "values": np.zeros(2)},
        ),
        "Game": (sparring.Game, {"spec": None}),
        "State": (sparring.State, {"positions": None}),
        "init": (GAME.init, {}),
        "step": (GAME.step, {"state": state, "actions": [1, 4]}),
        "parse": (GAME.parse, {"positions": [""]}),
        "format": (GAME.format, {"state": state}),
        "from_observations": (GAME.from_observations, seen),
        "augment": (GAME.augment, seen | {"policies": state.legal_action_mask}),
        "prompt": (GAME.prompt, {"state": state}),
        "read_replies": (GAME.read_replies, {"state": state, "replies": ["a2", ""]}),
        "questions": (sparring.questions, {"game": "race-to-21", "count": 2}),
        "move_reward": (
            sparring.move_reward,
            {"completions": ["1"], "game": ["race-to-21"], "values": [[1, -1]]},
        ),
        "show": (
            lambda state, heat: GAME.show(state, heat=heat)._repr_png_(),
            {"state": state[0], "heat": None},
        ),
        "rows": (state.__getitem__, {"rows": 0}),
        "concatenate": (sparring.State.concatenate, {"states": [state]}),
        "bot": (trained, {"observation": state.observation}),
        "save": (trained.save, {"path": "agent.npz"}),
        "gymnasium.make": (single, {key: LEARNER[key] for key in LEARNER.keys() - {"render_mode"}}),
        "gymnasium.make_vec": (
            vector,
            LEARNER | {"autoreset_mode": "NextStep", "max_episode_steps": 9},
        ),
        "aec.observe": (aec.observe, {"agent": "player_0"}),
        "aec.last": (aec.last, {}),
        "aec.action_space": (aec.action_space, {"agent": "player_0"}),
        "aec.observation_space": (aec.observation_space, {"agent": "player_0"}),
        **{
            f"{name}.{method}": call
            for name, each in {"aec": aec, "env": env, "envs": envs}.items()
            for method, call in {
                "reset": (each.reset, {}),
                "position": (
                    functools.partial(reset_to, each),
                    {"at": ""},
                ),
                "step": (functools.partial(step, each), {"action": [1, 1] if each is envs else 1}),
            }.items()
        },
        "envs.positions": (lambda at: envs.reset(options={"positions": at}), {"at": state}),
        "envs.empties": (functools.partial(vector().set_attr, "empties"), {"values": 4}),
        "envs.openings": (functools.partial(vector().set_attr, "openings"), {"values": state}),
        "envs.reset_mask": (
            lambda mask: envs.reset(options={"reset_mask": mask}),
            {"mask": np.ones(2, bool)},
        ),
        "env.set_opponent": (started(single()).set_opponent, {"opponent": "random"}),
    }


CALLS = calls()
NEVER_CALLED = ("Game", "State")  # By users, whom they send to `make_game`.


def test_every_public_function_is_tried():
    functions = {name for name in sparring.__all__ if name.islower()}
    methods = {name for name in vars(sparring.Game) if not name.startswith("_")}
    assert functions | methods <= CALLS.keys()


@pytest.mark.parametrize("name", CALLS)
def test_only_sparring_errors_come_out(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lines.txt").write_text("a2\n")
    call, good = CALLS[name]
    if name.startswith("make_sb3"):
        pytest.importorskip("stable_baselines3")
    if name == "make_jax":
        pytest.importorskip("pgx")
    with (
        pytest.raises(sparring.SparringError) if name in NEVER_CALLED else contextlib.nullcontext()
    ):
        call(**good)  # Or else a function that refused everything would pass.
    parameters = inspect.signature(call).parameters.values()
    names = sorted(
        {p.name for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
        | good.keys()
    )
    rng = random.Random(name)
    changes = [{each: junk} for each in names for junk in JUNK]
    changes += [{each: rng.choice(JUNK) for each in rng.choices(names, k=2)} for _ in range(30)]
    raw = []
    for change in changes:
        if isinstance(change.get("workers"), np.integer):
            continue  # That is no junk, and starts processes.
        if callable(change.get("on_game")):
            continue  # What a user's own function raises is passed on as it is.
        try:
            with contextlib.suppress(sparring.SparringError):
                call(**good | change)
        except Exception as error:
            raw.append((list(change), [type(junk).__name__ for junk in change.values()], error))
    assert raw == []
