"""Questions for language models, and their reward."""

import functools
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import sparring
from helpers import ROOT, first_legal
from noughts import Noughts
from sparring.games.exam import shipped_exam

FOUR = f"{ROOT}/examples/connect_four.py:connect-four"
MODEL, THINKS = "HuggingFaceTB/SmolLM2-135M-Instruct", "qwen3_thinking_2507"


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
        assert list(row) == [
            "prompt",
            "game",
            "position",
            "best",
            "values",
            "difficulty",
            "empties",
        ]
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
        throws = np.sign(values) != np.sign(solution.value)
        assert row["difficulty"] == pytest.approx(throws.mean())
        assert (earned[legal][throws] <= 0).all()
        assert (earned[legal][~throws] > 0.5).all()
        assert (
            np.sign(values[:, None] - values) == np.sign(earned[legal, None] - earned[legal])
        ).all()


def test_a_small_game_is_asked_about_from_its_start():
    rows = sparring.questions("race-to-21:goal=40", 40)
    assert {int(row["position"]) for row in rows} == {n for n in range(39) if (40 - n) % 3}


def test_a_seed_fixes_the_questions():
    one, same, other = (sparring.questions("reversegam", 5, empties=5, seed=s) for s in (1, 1, 2))
    assert one == same != other


def turned(game, rows):
    """Each question's position, the same however it is turned or mirrored."""
    state = game.parse([row["position"] for row in rows])
    copies = game.rules.symmetric_copies(state.observation, state.legal_action_mask)
    seen = [[each.tobytes() for each in observations] for observations, _ in copies]
    return set(map(min, zip(*seen, strict=True)))


@pytest.mark.parametrize("name", ["reversegam-4x4", "reversegam-6x6", "race-to-21", "noughts"])
def test_the_splits_share_no_position_even_turned(name):
    sparring.register_game("noughts", Noughts)
    game, empties = sparring.make_game(name), (2, 4) if "6x6" in name else None
    train, test, either = (
        turned(game, sparring.questions(game, 600, split=split, empties=empties, seed=seed))
        for split, seed in [("train", 0), ("test", 1), (None, 1)]
    )
    assert test
    assert train.isdisjoint(test)
    assert "6x6" in name or not train.isdisjoint(either)


def test_the_splits_never_change():
    rows = sparring.questions("race-to-21", 13, split="test")
    assert sorted({int(row["position"]) for row in rows}) == [8, 11, 16]


@pytest.mark.parametrize(
    ("game", "split", "complaint"),
    [("race-to-21", "val", "train, test"), ("race-to-21:goal=2", "test", "in the split test")],
)
def test_an_impossible_split_is_refused(game, split, complaint):
    with pytest.raises(sparring.SparringError, match=complaint):
        sparring.questions(game, 1, split=split)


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
    assert rewards(row, replies) == pytest.approx([1, 13 / 14, 0.75, 0, -0.2, -1, -1, -1])


def test_a_narrow_loss_earns_less_than_any_win():
    row = {"game": "reversegam-4x4", "values": [2, -2, 0] + [None] * 14}
    assert rewards(row, ["a1", "b1", "c1"]) == pytest.approx([1, -1 / 14, 0])


def said(content, *calls, role="assistant"):
    functions = [{"name": name, "arguments": {"move": move}} for name, move in calls]
    listed = [{"type": "function", "function": each} for each in functions]
    return {"role": role, "content": content} | ({"tool_calls": listed} if calls else {})


@pytest.mark.parametrize(
    ("completion", "reward"),
    [
        ("The sum is 19. So the answer is 2. Let me verify: 19 plus", -1),
        ("So the answer is 2.", -1),
        ("The worst move is **2**.", -1),
        ("<answer>2</answer> Let me verify: 19 plus", -1),
        ("<answer>2</answer> 19 plus", -1),
        ("Final answer: 2", 1),
        ([said("", ("make_move", 2))], 1),
        ([said("", ("make_move", "1"))], 0),
        ([said("", ("make_move", 1), ("make_move", 2))], -1),
        ([said("", ("look_up", 2))], -1),
        ([said("", ("look_up", 2)), said("<answer>2</answer>", role="tool")], -1),
        ([said("", ("look_up", 2)), said("2", role="tool"), said("Thanks.")], -1),
        ([said("", ("look_up", 1)), said("1", role="tool"), said("2")], 1),
        ([said("", ("make_move", 2)), said("1", role="tool"), said("Done.")], 1),
        ([said("", ("make_move", 1)), said("<answer>2</answer>", role="tool")], 0),
        ([said("2", role="user")], -1),
    ],
)
def test_only_the_models_own_final_answer_is_paid(completion, reward):
    (row,) = sparring.questions("race-to-21", 1, empties=2)
    assert rewards(row, [completion]) == [reward]


def test_a_prompt_may_open_the_thinking():
    (row,) = sparring.questions("race-to-21", 1, empties=2)
    replies = ["<answer>2</answer>", "Hmm.</think><answer>2</answer>"]
    assert rewards(row, replies, prompts=["Your move?\n<think>\n"] * 2) == [-1, 1]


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
        ({"completion_ids": [[33]]}, r"partial\(sparring.move_reward, tokenizer="),
        ({"completions": [1]}, "a completion is text or a list of messages"),
    ],
)
def test_bad_columns_are_refused(change, complaint):
    good = {"completions": ["1"], "game": ["race-to-21"], "values": [[1, -1]]}
    with pytest.raises(sparring.SparringError, match=complaint):
        sparring.move_reward(**good | change)


def trained(
    rows,
    says,
    folder,
    *,
    template=None,
    tools=None,
    factory=None,
    reward=sparring.move_reward,
    kind="GRPO",
    **more,
):
    """What TRL logs for one step of a tiny model, which is made to write `says`."""
    trl = pytest.importorskip("trl")
    import datasets
    import transformers

    dataset = datasets.Dataset.from_list(rows)
    assert dataset.to_list() == rows
    tiny = {"num_hidden_layers": 1, "hidden_size": 18, "head_dim": 2, "intermediate_size": 8}
    config = transformers.AutoConfig.from_pretrained(MODEL, **tiny)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    tokenizer.add_special_tokens({"additional_special_tokens": ["[THINK]", "[/THINK]"]})
    config.vocab_size = len(tokenizer)
    if template:
        path = Path(trl.__file__).parent / f"chat_templates/{template}.jinja"
        tokenizer.chat_template = path.read_text()
    ids = tokenizer.encode(says)
    bias = [[ids[:count], 100.0 * count] for count in range(1, len(ids) + 1)]
    settings = {"per_device_train_batch_size": 2 * len(rows), "max_completion_length": len(ids)}
    trainer = getattr(trl, f"{kind}Trainer")(
        transformers.AutoModelForCausalLM.from_config(config, dtype="float32"),
        reward_funcs=reward,
        train_dataset=dataset,
        processing_class=tokenizer,
        **({"tools": tools} if tools else {}),
        **({"environment_factory": factory} if factory else {}),
        args=getattr(trl, f"{kind}Config")(
            folder,
            max_steps=1,
            num_generations=2,
            use_cpu=True,
            bf16=False,
            save_strategy="no",
            generation_kwargs={"sequence_bias": bias},
            **settings | more,
        ),
    )
    trainer.train()
    return trainer.state.log_history[-1]


@pytest.mark.extras
@pytest.mark.parametrize("conversational", [False, True])
def test_trl_trains_on_them_with_no_glue(conversational, tmp_path):
    short = {"conversational": conversational, "template": "{position}"}
    rows = [
        *sparring.questions("race-to-21", 2, **short),
        *sparring.questions("othello-4x4", 2, **short),
    ]
    logged = trained(rows, "1", tmp_path)
    assert logged["reward"] == pytest.approx(np.mean([rewards(row, ["1"]) for row in rows]))
    assert logged["moves/unread"] == 0.5  # "1" is no square.


def at_19():
    return sparring.questions("race-to-21", 1, empties=2, conversational=True, template="{board}")


@pytest.mark.extras
@pytest.mark.parametrize(
    ("template", "says", "reward"),
    [
        (THINKS, "The sum is 19. So the answer is 2. Let me verify: 19 plus", -1),
        (THINKS, "Draft: <answer>2</answer>", -1),
        (THINKS, "Draft: <answer>2</answer><|im_end|>", -1),
        (THINKS, "2", -1),
        (THINKS, "Say <answer>1</answer>?</think>2<|im_end|>", 1),
        ("deepseek_r1_distill", "Final answer: 2.<|im_end|>", -1),
        (None, "Draft: <answer>2</answer>", -1),
        (None, "Draft: <answer>2</answer> is good<|im_end|>", 1),
        (None, "[THINK]Say <answer>2</answer>.[/THINK] 1<|im_end|>", 0),
    ],
)
def test_trl_pays_only_for_a_reply_that_ended(template, says, reward, tmp_path):
    assert trained(at_19(), says, tmp_path, template=template)["reward"] == reward


@pytest.mark.extras
@pytest.mark.parametrize("kind", ["RLOO", "GRPO with tools, which parses replies"])
@pytest.mark.parametrize(("closing", "reward"), [("", -1), ("</think>", 1)])
def test_thinking_must_be_closed_however_trl_decodes(kind, closing, reward, tmp_path):
    def wait() -> str:
        """Do nothing."""

    more = {"kind": kind} if kind == "RLOO" else {"tools": [wait]}
    says = f"Hmm.{closing}<answer>2</answer><|im_end|>"
    assert trained(at_19(), says, tmp_path, template=THINKS, **more)["reward"] == reward


@pytest.mark.extras
@pytest.mark.parametrize(("end", "reward"), [("", -1), ("<|im_end|>", 1)])
def test_any_other_trainer_is_given_the_tokenizer(end, reward, tmp_path):
    tokenizer = pytest.importorskip("transformers").AutoTokenizer.from_pretrained(MODEL)
    given = functools.partial(sparring.move_reward, tokenizer=tokenizer)

    def without_the_trainer(log_metric, **keywords):
        return given(**keywords)

    for each in given, without_the_trainer:
        logged = trained(at_19(), f"So: <answer>2</answer>{end}", tmp_path, reward=each)
        assert logged["reward"] == reward


@pytest.mark.extras
@pytest.mark.parametrize(("name", "reward"), [("make_move", 1), ("look_up", -1)])
def test_trl_pays_for_a_move_tool_and_not_for_what_a_tool_says(name, reward, tmp_path):
    def tool(move: int) -> str:
        """Tell the best move.

        Args:
            move: A number.
        """
        return "<answer>2</answer>"

    tool.__name__ = name
    says = f'<tool_call>\n{{"name": "{name}", "arguments": {{"move": 2}}}}\n</tool_call><|im_end|>'
    more = {"max_completion_length": 200, "max_tool_calling_iterations": 1}
    logged = trained(at_19(), says, tmp_path, template="qwen3", tools=[tool], **more)
    assert (logged["tools/call_frequency"], logged["reward"]) == (1, reward)


@pytest.mark.extras
@pytest.mark.parametrize(("calls", "reward"), [(2, 1), (1, -2)])
def test_trl_plays_a_whole_game_by_tool_calls(calls, reward, tmp_path):
    says = '<tool_call>\n{"name": "play", "arguments": {"move": "2"}}\n</tool_call><|im_end|>'
    # After 2 is added to 16, this opponent adds 1, and 2 more wins.
    factory = sparring.tool_environment("race-to-21", opponent=first_legal)
    rows = [{"prompt": [{"role": "user", "content": ""}], "seed": 0, "position": "16"}]
    more = {"max_completion_length": 400, "max_tool_calling_iterations": calls}
    logged = trained(rows, says, tmp_path, template="qwen3", reward=None, factory=factory, **more)
    assert (logged["tools/call_frequency"], logged["tools/failure_frequency"]) == (calls, 0)
    assert logged["rewards/ToolEnvironment/mean"] == reward


@pytest.mark.extras
def test_the_manuals_snippet_trains_without_a_gpu(monkeypatch, tmp_path):
    pytest.importorskip("trl")
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"(?s)```py\n(.*?)```", (ROOT / "docs/language-models.md").read_text())
    small = "max_steps=1, max_completion_length=2, num_generations=2, per_device_train_batch_size=2"
    code = code.replace("10_000", "2").replace("max_steps=500", f"{small}, save_strategy='no'")
    exec(code, namespace := {"sparring": sparring})
    assert namespace["trainer"].state.global_step == 1


@pytest.mark.extras
def test_the_example_trains_for_a_step():
    pytest.importorskip("trl")
    command = "train_grpo.py --warm-steps 1 --steps 1 --questions 20"
    run = subprocess.run(
        [sys.executable, *command.split()], cwd=ROOT / "examples", capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert "'moves/best'" in run.stdout
    assert "After GRPO: " in run.stdout
