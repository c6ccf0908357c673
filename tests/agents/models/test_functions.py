import copy
import functools

import gymnasium
import numpy as np
import pytest

import sparring
from helpers import always_zero, any_legal, first_legal, first_legal_batched


def record(agent, **keywords):
    result = sparring.match("reversegam-6x6", agent, "random", games=40, **keywords)
    return result.first, result.second, result.discs


class Holder:
    @sparring.batched
    def policy(self, observations, masks):
        return masks.argmax(axis=1).tolist()


def test_every_form_of_one_policy_plays_alike(tmp_path):
    (tmp_path / "neighbour_of_policy.py").write_text("from helpers import first_legal")
    (tmp_path / "my policy.py").write_text("from neighbour_of_policy import first_legal as play")
    forms = [
        first_legal_batched,
        Holder().policy,
        functools.partial(first_legal),
        "helpers:first_legal",
        "helpers:first_legal_batched",
        f"{tmp_path}/my policy.py:play",
        f"{tmp_path}/my policy.py:play:epsilon=0",
        sparring.make_policy("reversegam-6x6", first_legal),
    ]
    assert {record(form) for form in forms} == {record(first_legal)}


def test_a_bot_is_unwrapped_to_its_agent():
    assert record(sparring.make_policy("reversegam-6x6", "corner-best", seed=9)) == record(
        "corner-best"
    )


def test_generators_follow_the_keys_whatever_the_batch():
    @sparring.batched
    def batch(observations, masks, rng):
        return list(map(any_legal, observations, masks, rng))

    assert record(any_legal, batch_size=1) == record(any_legal) == record(batch, batch_size=7)
    assert record(any_legal) != record(any_legal, seed=1)


@pytest.mark.parametrize("answer", [None, 1.0, "z9", -1, 37, [1], True])
@pytest.mark.parametrize("in_batches", [False, True])
def test_nonsense_names_the_policy_and_the_position(answer, in_batches):
    def confused(observation, mask):
        return [answer] * len(mask) if in_batches else answer

    with pytest.raises(sparring.PolicyError, match=r"'confused' returned.*--OX----XO--"):
        record(sparring.batched(confused) if in_batches else confused)


def test_an_exception_names_the_policy_and_keeps_its_cause():
    with pytest.raises(
        sparring.PolicyError, match=r"'<lambda>' raised ZeroDiv.*--OX----XO--"
    ) as caught:
        record(lambda observation, mask: 1 / 0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


def test_illegal_moves_are_counted_and_shown():
    result = sparring.match("reversegam", "random", always_zero, games=10)
    assert (result.wins, result.forfeits) == (10, (0, 10))
    assert "always_zero forfeited 10 games" in str(result)


def test_a_bot_is_seeded_and_varies_from_call_to_call():
    env = sparring.make_aec("reversegam")
    env.reset()
    seen = env.last()[0]
    one, two = (sparring.make_policy("reversegam", "random", seed=1) for _ in range(2))
    moves = [one(seen["observation"], seen["action_mask"]) for _ in range(40)]
    assert moves == [two(seen) for _ in range(40)]
    assert set(moves) == {19, 26, 37, 44}


def test_a_bot_drives_a_vector_environment():
    envs = gymnasium.make_vec("sparring/RaceTo21-v0", 16, on_illegal="raise")
    bot, (seen, infos), total = sparring.make_policy("race-to-21", "optimal"), envs.reset(seed=0), 0
    for _ in range(16):
        seen, rewards, _, _, infos = envs.step(bot(seen, infos["action_mask"]))
        total += rewards.sum()
    assert total == 32


@pytest.mark.parametrize("observation", [np.zeros((6, 6, 2)), np.ones((8, 8, 2))])
def test_a_bot_refuses_what_is_no_observation(observation):
    with pytest.raises(sparring.SparringError, match="observation"):
        sparring.make_policy("reversegam", "random")(observation, None)


def test_a_batched_policy_can_be_renamed():
    policy = sparring.batched(lambda observations, masks: masks.argmax(axis=1))
    policy.__name__ = "epoch 3"
    assert sparring.match("race-to-21", copy.deepcopy(policy), "random", games=2).agent == "epoch 3"


@pytest.mark.extras
def test_a_boolean_tensor_is_no_action():
    torch = pytest.importorskip("torch")
    with pytest.raises(sparring.PolicyError, match="nonsense"):
        sparring.match("race-to-21", lambda observation, mask: torch.tensor(True), "random")
    assert sparring.match("race-to-21", lambda observation, mask: torch.tensor(0), "random").games


LOADER = """
import os, pathlib
def load(path, width=1, greedy=True, label=""):
    with open(pathlib.Path(path).with_name("calls"), "a") as calls:
        print(os.getpid(), repr(width), repr(greedy), repr(label), file=calls)
    choice = int(pathlib.Path(path).read_text())
    return lambda observation, mask: mask.nonzero()[0][choice]
"""


def test_a_loader_is_called_with_its_options_once_in_each_process(tmp_path):
    (tmp_path / "my.py").write_text(LOADER)
    (weights := tmp_path / "a.pt").write_text("0")
    name = f"{tmp_path}/my.py:load:path={weights},width=64,greedy=False,label=007"
    sparring.bench("race-to-21", name, games=200, workers=2)
    assert record(name) == record(first_legal)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert len(set(calls)) == len(calls) == 3
    assert all(call.endswith(" 64 False '007'") for call in calls)
    weights.write_text("-1")
    assert record(name) == record("helpers:last_legal")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("a.pt", "my.py:load:path=a.pt"),
        ("my.py:load:a.pt", "as in my.py:load:path=a.pt$"),
        ("textwrap:dedent", "If it is a loader, give its options"),
        ("numpy:load:file=gone.bin", "FileNotFoundError.*gone.bin"),
        ("helpers:keys:size=1", "keys raised TypeError"),
        ("helpers:board:mover=X", "an agent is"),
    ],
)
def test_what_cannot_be_loaded_says_why(name, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        record(name)


def test_batched_holds_under_a_partial_and_on_a_call_method():
    @sparring.batched
    def first(observations, masks, rng, axis):
        assert len(rng) == len(masks)
        return masks.argmax(axis=axis)

    class First:
        @sparring.batched
        def __call__(self, observations, masks, rng):
            return first(observations, masks, rng, 1)

    policies = functools.partial(first, axis=1), First(), lambda _, mask: mask.argmax()
    assert len({sparring.match("reversegam", p, "random", games=20).discs for p in policies}) == 1


def test_batched_may_be_called_with_no_arguments():
    @sparring.batched()
    def first(observations, masks):
        return masks.argmax(axis=1)

    result = sparring.match("reversegam-4x4", first, "random", games=20)
    assert result == sparring.match(
        "reversegam-4x4", sparring.batched(first.policy), "random", games=20
    )
