"""The environment of prompts and replies."""

import contextlib
import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence

import sparring
from noughts import Noughts

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SMALL = sparring.make_game("reversegam-4x4")


@pytest.mark.parametrize(
    ("game", "keywords"),
    [
        ("race-to-21", {"goal": 9}),
        ("reversegam", {"history": True, "board": "lists", "render_mode": "ansi"}),
        ("reversegam-4x6", {"opponent": "self", "empties": 6, "template": "Züge: {history}"}),
        ("noughts", {}),
    ],
)
def test_it_passes_the_checker(game, keywords):
    sparring.register_game("noughts", Noughts)
    check_env(sparring.make_text(game, **keywords), skip_render_check=True)


@pytest.mark.parametrize(
    "keywords",
    [
        {"opponent": ["random", "corner-best"], "opening_moves": 2},
        {"opponent": "self", "reward": "margin"},
        {"opponent": "random", "empties": (4, 9), "teacher_depth": 4, "reward": "regret"},
    ],
)
def test_a_seed_gives_the_episode_of_the_environment_of_arrays(keywords):
    text = sparring.make_text(SMALL, history=True, **keywords)
    arrays, rng = gymnasium.make("sparring/Reversegam4x4-v0", **keywords), np.random.default_rng(0)
    for seed in (0, 1, None):
        (prompt, _), (_, info) = text.reset(seed=seed), arrays.reset(seed=seed)
        is_over = False
        while not is_over:
            assert [prompt] == SMALL.prompt(arrays.unwrapped.game_state, history=True)
            action = rng.choice(np.flatnonzero(info["action_mask"]))
            move = SMALL.action_names[action]
            prompt, *outcome, told = text.step(f"Not a1. <answer>{move}</answer>")
            _, reward, is_over, is_cut, info = arrays.step(action)
            assert outcome == [reward, is_over, is_cut]
            np.testing.assert_equal(told, info | {"move": move, "unread": False, "illegal": False})
        assert prompt.endswith("The game is over.")


@pytest.mark.parametrize("opponent", ["random", "self"])
@pytest.mark.parametrize("reward", ["result", "margin", "regret"])
@pytest.mark.parametrize(
    ("position", "reply", "told"),
    [
        (20, "2", ("2", False, True)),
        (19, "1 or 2", ("", True, False)),
        (19, None, ("", True, False)),
    ],
)
def test_a_bad_reply_forfeits_and_its_kind_is_told(opponent, reward, position, reply, told):
    keywords = {"on_illegal": "forfeit"} if reward == "regret" else {}
    env = sparring.make_text(
        "race-to-21", opponent=opponent, teacher_depth=1, reward=reward, **keywords
    )
    env.reset(options={"position": position})
    _, earned, is_over, _, info = env.step(reply)
    assert (earned, is_over, info["forfeit"], info["regret"]) == (-2, True, True, 2)
    assert (info["move"], info["unread"], info["illegal"]) == told
    with pytest.raises(sparring.SparringError, match="the game is over"):
        env.step("1")


def test_giving_up_a_lost_game_is_not_free():
    env = sparring.make_text("race-to-21", teacher_depth=1, reward="regret")
    env.reset(options={"position": 18})
    assert copy.deepcopy(env).step("1")[1] == 0
    _, reward, _, _, info = env.step("I resign.")
    assert (reward, info["unread"], info["illegal"], info["forfeit"]) == (-2, True, False, False)
    env.reset(options={"position": 3})
    assert env.step("I resign.")[1:3] == (-2, False)


@pytest.mark.parametrize("on_illegal", ["forfeit", "random"])
@pytest.mark.parametrize("reward", ["result", "margin", "regret"])
def test_a_bad_reply_costs_more_than_a_legal_loss(reward, on_illegal):
    keywords = {"opponent": "optimal", "teacher_depth": 1, "on_illegal": on_illegal}
    env = sparring.make_text("race-to-21", reward=reward, **keywords)
    env.reset(options={"position": 19})
    assert [copy.deepcopy(env).step(reply)[1] for reply in ("1", "Hmm.")] == [-1, -2]


def test_a_call_of_a_move_tool_is_a_reply():
    env = sparring.make_text("race-to-21")
    env.reset(options={"position": 19})
    call = {"function": {"name": "make_move", "arguments": '{"move": 2}'}}
    assert env.step({"role": "assistant", "content": None, "tool_calls": [call]})[1] == 1


def test_a_language_model_is_not_asked_for_trial_moves():
    asked = []
    model = sparring.text_policy(lambda prompt: asked.append(prompt) or "1")
    env = sparring.make_text("race-to-21", opponent=model, openings=[10, 18, 19])
    env.openings = [17, 19]
    assert asked == []


@pytest.mark.parametrize(
    ("reply", "complaint"),
    [("a1", "is illegal"), ("Hmm", "no single move"), (1, "text of a reply")],
)
def test_an_error_leaves_the_game_to_be_tried_again(reply, complaint):
    env = sparring.make_text(SMALL, seat="first", on_illegal="raise")
    env.reset(seed=0)
    with pytest.raises(sparring.SparringError, match=complaint):
        env.step(reply)
    assert env.game_state == SMALL.init()
    assert not env.step("a2")[2]


def test_a_pickle_goes_on_with_the_same_prompts():
    env = sparring.make_text(SMALL, opponent="random", seat="first", board="lists", history=True)
    env.reset(seed=3)
    twin = pickle.loads(pickle.dumps(env))
    assert twin.prompt_version == "1:board=lists,history=True"
    assert data_equivalence(twin.step("a2"), env.step("a2"))


def test_gymnasium_runs_several_side_by_side():
    envs = gymnasium.vector.SyncVectorEnv([lambda: sparring.make_text("race-to-21")] * 2)
    envs.reset(seed=0)
    prompts, _, are_over, _, infos = envs.step(("1", "no idea"))
    assert "It is your turn." in prompts[0]
    assert are_over.tolist() == infos["unread"].tolist() == [False, True]


@pytest.mark.parametrize(
    "keywords", [{}, {"copy": False}, {"shared_memory": False}, {"context": "spawn"}]
)
def test_prompts_come_whole_from_other_processes(keywords):
    makers = [lambda: sparring.make_text("race-to-21", template="Züge 和 {board}" * 500)] * 2
    here = gymnasium.vector.SyncVectorEnv(makers)
    with contextlib.closing(gymnasium.vector.AsyncVectorEnv(makers, **keywords)) as apart:
        assert tuple(apart.reset(seed=0)[0]) == here.reset(seed=0)[0]
        for replies in ("1", "no idea"), ("2", "1"), ("1", "2"):
            assert tuple(apart.step(replies)[0]) == here.step(replies)[0]


def test_keywords_for_arrays_are_refused():
    with pytest.raises(sparring.SparringError, match="unexpected keyword argument 'layout'"):
        sparring.make_text(SMALL, layout="flat")
