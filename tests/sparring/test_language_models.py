"""Questions for language models, and their reward."""

import json
import subprocess
import sys

import numpy as np
import pytest

import sparring
from helpers import ROOT
from noughts import Noughts
from sparring.envs.reversegam.exam import shipped_exam

FOUR = f"{ROOT}/examples/connect_four.py:connect-four"


def rewards(row, completions, **keywords):
    columns = {name: [value] * len(completions) for name, value in row.items()}
    return sparring.move_reward(completions=completions, **columns, **keywords)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("race-to-21:goal=30,moves=2+3+5", {}),
        ("reversegam-4x4", {}),
        ("reversegam-4x6", {"empties": (3, 8)}),
        ("reversegam-6x6", {"empties": 6, "decisive": False}),
        ("reversegam", {}),
        ("noughts", {}),
        (FOUR, {"empties": (6, 12)}),
    ],
)
def test_questions_agree_with_the_solver_and_the_reward(name, options):
    sparring.register_game("noughts", Noughts)
    game = sparring.make_game(name)
    rows = sparring.questions(name, 4, **options)
    assert len(rows) == 4
    assert json.loads(json.dumps(rows, allow_nan=False)) == rows
    for row in rows:
        assert list(row) == ["prompt", "game", "position", "best", "values"]
        state = game.parse([row["position"]])
        assert [row["prompt"]] == game.prompt(state)
        solution = sparring.solve(game, state, memory_mb=8)
        assert set(row["best"]) == set(solution.best_moves)
        earned = np.array(rewards(row, [f"<answer>{move}</answer>" for move in game.action_names]))
        assert set(np.flatnonzero(earned == 1)) == set(solution.best_actions)
        legal = state.legal_action_mask[0]
        assert ((earned > -1) == legal).all()
        values = np.array(row["values"], float)[legal]
        assert values.max() == solution.value
        assert (
            np.sign(values[:, None] - values) == np.sign(earned[legal, None] - earned[legal])
        ).all()


def test_a_small_game_is_asked_about_from_its_start():
    rows = sparring.questions("race-to-21:goal=40", 40)
    assert {int(row["position"]) for row in rows} == {n for n in range(39) if (40 - n) % 3}


def test_a_seed_fixes_the_questions():
    one, same, other = (sparring.questions("reversegam", 5, empties=5, seed=s) for s in (1, 1, 2))
    assert one == same != other


def test_no_question_is_in_the_exam():
    game = sparring.make_game("reversegam-6x6")
    exam = set(map(game.notation.format, shipped_exam(game).positions))
    rows = sparring.questions(game, 500, empties=(1, 8))
    assert exam.isdisjoint(row["position"] for row in rows)


def test_early_positions_are_estimated_only_when_that_is_asked_for():
    with pytest.raises(sparring.SparringError, match="or a depth at which to estimate"):
        sparring.questions("reversegam", 2, empties=(30, 40))
    game = sparring.make_game("reversegam")
    (row,) = sparring.questions(game, 1, empties=40, depth=2)
    estimates = sparring.evaluate(game, game.parse([row["position"]]), depth=2).action_values[0]
    np.testing.assert_array_equal(np.array(row["values"], float), estimates)


def test_prompts_take_the_options_of_the_game():
    options = {"board": "lists", "legal_moves": False, "history": True}
    game = sparring.make_game("reversegam-4x4")
    rows = sparring.questions(game, 3, conversational=True, **options)
    texts = game.prompt(sparring.sample_positions(game, 3, decisive=True), **options)
    assert [row["prompt"] for row in rows] == [[{"role": "user", "content": t}] for t in texts]


def test_the_reward_falls_with_the_discs_lost():
    row = {"game": "reversegam-4x4", "values": [16, 14, 4, -8, -16] + [None] * 12}
    replies = ["a1", "b1", "c1", "d1", "a2", "b2", "a1 or b1", ""]
    assert rewards(row, replies) == pytest.approx([1, 11 / 14, 0.25, 0, -1 / 11, -1, -1, -1])


def test_a_conversation_is_judged_by_its_last_message():
    (row,) = sparring.questions("race-to-21", 1, empties=2)
    said = [
        [{"role": "assistant", "content": "2"}],
        [{"role": "assistant", "content": "2"}, {"role": "assistant", "content": "1"}],
        [{"role": "assistant", "content": [{"type": "text", "text": "2"}]}],
        [{"role": "assistant", "reasoning_content": "2", "content": None}],
        [{"role": "assistant", "tool_calls": []}],
    ]
    assert rewards(row, said, prompts=None, trainer_state=object()) == [1, 0, 1, -1, -1]


def test_illegal_and_unread_replies_are_logged_apart():
    row, logged = {"game": "race-to-21", "values": [1, None]}, {}
    rewards(row, ["1", "2", "?", "?"], log_metric=logged.__setitem__)
    assert logged == {"moves/best": 0.25, "moves/illegal": 0.25, "moves/unread": 0.5}


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"values": None}, "the column values must be a list of 1"),
        ({"game": "race-to-21"}, "the column game must be a list of 1"),
        ({"game": [FOUR]}, "a game's name alone"),
        ({"values": [[1, 1, 1]]}, "for each of the 2 actions"),
        ({"values": [[None, None]]}, "for each of the 2 actions"),
        ({"completions": "1"}, "completions must be a list"),
        ({"completions": [1]}, "a completion is text or a list of messages"),
    ],
)
def test_bad_columns_are_refused(change, complaint):
    good = {"completions": ["1"], "game": ["race-to-21"], "values": [[1, -1]]}
    with pytest.raises(sparring.SparringError, match=complaint):
        sparring.move_reward(**good | change)


@pytest.mark.extras
@pytest.mark.parametrize("conversational", [False, True])
def test_trl_trains_on_them_with_no_glue(conversational, tmp_path):
    trl = pytest.importorskip("trl")
    import datasets
    import transformers

    short = {"conversational": conversational, "template": "{position}"}
    rows = [
        *sparring.questions("race-to-21", 2, **short),
        *sparring.questions("othello-4x4", 2, **short),
    ]
    dataset = datasets.Dataset.from_list(rows)
    assert dataset.to_list() == rows

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    tiny = {"num_hidden_layers": 1, "hidden_size": 18, "head_dim": 2, "intermediate_size": 8}
    config = transformers.AutoConfig.from_pretrained(name, **tiny)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    says_1 = {"sequence_bias": [[tokenizer.encode("1"), 100.0]]}
    settings = {"per_device_train_batch_size": 8, "num_generations": 2, "max_completion_length": 1}
    trainer = trl.GRPOTrainer(
        transformers.AutoModelForCausalLM.from_config(config, dtype="float32"),
        reward_funcs=sparring.move_reward,
        train_dataset=dataset,
        processing_class=tokenizer,
        args=trl.GRPOConfig(
            tmp_path,
            max_steps=1,
            use_cpu=True,
            bf16=False,
            save_strategy="no",
            generation_kwargs=says_1,
            **settings,
        ),
    )
    trainer.train()
    logged = trainer.state.log_history[-1]
    assert logged["reward"] == pytest.approx(np.mean([rewards(row, ["1"]) for row in rows]))
    assert logged["moves/unread"] == 0.5  # "1" is no square.


@pytest.mark.extras
def test_the_example_trains_for_two_steps():
    pytest.importorskip("trl")
    command = "train_grpo.py --steps 2 --goal 4 --unseen-goals 5"
    run = subprocess.run(
        [sys.executable, *command.split()], cwd=ROOT / "examples", capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert "'moves/best'" in run.stdout
    assert "Goal 5, after: optimal rate" in run.stdout
