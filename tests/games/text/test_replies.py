"""Replies as models write them. None stands for a reply that is unread."""

import inspect
import json
import os
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import sparring
from noughts import Noughts
from sparring.games.text import replies, reply_patterns
from sparring.games.text.replies import ReplyReader

ON_A_BOARD = {
    "d3": [
        "<answer>d3</answer>",
        "<ANSWER> D3 </ANSWER>",
        "<answer>\nd3\n</answer>\n",
        "<answer>**d3**</answer>",
        "<answer><b>d3</b></answer>",
        "<answer>[d3]</answer>",
        "<answer>MOVE: d3</answer>",
        "<answer>I play d3.</answer>",
        "<answer>(D, 3)</answer>",
        "<answer>d3 (flips d4)</answer>",
        r"<answer>\boxed{d3}</answer>",
        "<move>d3</move>",
        "<final_answer>d3</final_answer>",
        "<answer>d3</answer><|im_end|>",
        "c4 flips d4, and f5 flips e5.\n\n<answer>d3</answer>",
        "<answer>d3</answer> If White answers c3, I play c4.",
        "<answer>d3</answer> But c4 was close.",
        "<answer>d3</answer> Wait, let me check. Yes, d3 flips a disc.",
        "<answer>c4</answer> Wait, that is worse. <answer>d3</answer>",
        "Answer: c4\nActually, that loses a corner. I play d3.",
        "<answer>d3</answer>\n\nExplanation of the answer: d4 is flipped.",
        "<answer>d3</answer>\n\nAlternatively, c4 is also playable.",
        "<answer>d3</answer>\n\nMy final answer is given above.",
        "<answer>d3</answer>\n\nSorry for the long explanation",
        "Final answer: d3. Alternatively, c4 is also playable.",
        '{"move": "d3", "reason": "It flips d4. Otherwise c4 gives up the edge."}',
        '{"previous_move":"c4","move":"d3"}',
        '{"move":"d3","opponent_move":"c3"}',
        "[Reasoning] d3 flips d4.\n[Answer] <answer>d3</answer>",
        "I play d3.\n\nWhat's your move?",
        "My move is d3.\n\nYour turn! \N{SLIGHTLY SMILING FACE}",
        "Move: d3\nReason: flips the disc at d4",
        "d3\n\nThis flips the disc at d4",
        "Final answer: d3 instead of c4.",
        "The strongest move is d3.",
        "Initial answer: c4. Checking: c4 gives up a corner. Therefore I play d3.",
        "<answer>c4</answer> On second thought... Final answer: d3",
        "I must end with <answer>MOVE</answer>. So: <answer>d3</answer>",
        "<answer>d3</answer> (in the form <answer>MOVE</answer>)",
        "<answer>d3</answer> I have put it in <answer> tags.",
        "I will use <answer></answer>. Final answer: d3",
        r"\boxed{d3}",
        r"Not \boxed{c4} but $\boxed{\text{D3}}$.",
        "The final answer is\n\\[\n\\boxed{\\textbf{d3}}\n\\]",
        r"\boxed{d_3}",
        '{"move": "d3"}',
        "{'move': 'D3'}",
        "{move: d3}",
        '{"move": ["d3"]}',
        '```json\n{\n  "reasoning": "c4 and f5 are weak",\n  "move": "d3"\n}\n```',
        '{"best_move": "d3", "why": "The best move is c4 for White."}',
        '{"action": "place", "move": "d3"}',
        'First {"move": "c4"} came to mind. Now: {"move": "d3"}',
        "Final answer: D3.",
        "**Final Answer:** d3",
        "**Final Answer**: `d3`",
        "### Final Answer\n\nd3",
        "Final answer:\n\n**D3**",
        "final answer - d3",
        "My final answer is d3, which flips d4.",
        "Final answer: d3 because c4 gives up c3",
        "Final answer: d3, not c4.",
        "Final answer: d3\nThis keeps c4 for later, and",
        "Answer:d3",
        "Answer: d3 (flipping d4)",
        "The answer is D3.",
        "Answer: let me see. c4 is weak. I play d3.",
        "Move: d3",
        "Legal moves: c4, d3, e6, f5\nMy move: d3",
        "c4 is tempting, but the best move is d3.",
        "c4 flips one disc. d3 is my move.",
        "I play d3",
        "c4 is weak.\rI play d3.\r",
        "I'll go with D3!",
        "I\u2019ll place my disc on d3, flipping d4.",
        "I could play c4, but I will play d3.",
        "After looking at c4 and f5, I choose d3.",
        "If I play c4, White takes c3. So I play d3.",
        "I play c4. Wait, no. I play d3.",
        "I play d3 so that White must pass.",
        "I cannot pass. I play d3.",
        "Let's play d3.",
        "Play d3.",
        "I recommend d3.",
        "I've decided to play d3.",
        "Sure! Here's the move: d3",
        "c4 looks good but d3 is better.",
        "<|channel|>analysis<|message|>I play c4<|end|><|channel|>final<|message|>d3",
        "**d3**",
        "1. **c4** flips one.\n2. **f5** flips one.\n\nI choose **d3**.",
        "Take **d3**, not **c4**.",
        "[d3]",
        "d3",
        " D3.\n",
        '"d3"',
        "(d3)",
        "- d3",
        "```\nd3\n```",
        "\uff24\uff13",
        "d3</s>",
        "d3 because c4 is weak",
        "d3\n\nThis flips d4.",
        "White could reply at c4.\n\nd3",
        "<think>c4? f5? <answer>e6</answer></think>d3",
        "<think>\nI play c4.\n</think>\n\n<answer>d3</answer>",
        "Final answer: c4, or is it?</think>\nd3",
        "<thinking>c4</thinking><think>f5</think>**d3**",
        "[THINK]Answer: c4[/THINK]d3",
        "<answer>d3</answer><reasoning>Answer: c4 is worse.</reasoning>",
        "<seed:think>Answer: c4</seed:think>d3",
        "<|START_THINKING|>Answer: c4<|END_THINKING|><|START_RESPONSE|>d3<|END_RESPONSE|>",
        "d3<|im_end|>\n<|im_start|>user\nFinal answer: c4",
        "<answer>d3</answer>\n\nUser: And now?\nAssistant: <answer>c4</answer>",
        "Let me try <answer>c4</answer>. It flips nothing.\n\n<answer>d3</answer>",
        "<answer>c4</answer> I mean <answer>d3</answer>",
        '{"move": "d3", "opponent": {"move": "c3"}}',
        '{"reasoning": "<answer>c4</answer> is bad", "move": "d3"}',
        '[TOOL_CALLS]make_move[ARGS]{"move": "d3"}',
        '<tool_call>{"name": "play", "arguments": {"square": "d3", "player": "X"}}</tool_call>',
        '<invoke name="make_move"><parameter name="move">d3</parameter></invoke>',
        '<function name="make_move"><param name="move">d3</param></function>',
    ],
    "a1": ["<answer>a1</answer>", "d3 is legal. Final answer: a1"],  # It is illegal.
    "pass": [
        "pass",
        "PASS.",
        "<answer>Pass</answer>",
        "I pass.",
        "I have no legal move, so I must pass.",
        "d3 is taken. I have to pass",
        '{"move": "pass"}',
    ],
    None: [
        "",
        " \n",
        "I resign.",
        "<answer></answer>",
        "<answer>MOVE</answer>",
        "<answer>z9</answer>",
        "<answer>d9</answer>",
        "<answer>d33</answer>",
        "<answer>not d3</answer>",
        "I play d3. <answer>no idea</answer>",
        # Several moves, of which only d3 is legal or even on the board.
        "<answer>a1 d3</answer>",
        "<answer>d3, a1</answer>",
        "<answer>d3/a1</answer>",
        "<answer>d3-a1</answer>",
        "<answer>d3 to a1</answer>",
        "<answer>d3 or z9</answer>",
        "<answer>d3 (or a1)</answer>",
        "<answer>d3 or pass</answer>",
        "<answer>d3 as well as a1</answer>",
        "<answer>d3 is good, a1 is good</answer>",
        "<answer>a1</answer> or <answer>d3</answer>",
        "<answer>a1</answer>, <answer>d3</answer>",
        "<answer>a1</answer><answer>d3</answer>",
        "<answer>a1</answer>\n<answer>d3</answer>",
        "1. \\boxed{a1}\n2. \\boxed{d3}",
        r"\boxed{d3, a1}",
        '{"move": ["a1", "d3"]}',
        '[{"move": "a1", "score": 1}, {"move": "d3", "score": 0}]',
        "Final answer: d3 or a1",
        "Final answer: d3. Or a1.",
        "Final answer: d3 if it is legal, otherwise a1",
        "Final answer:\nd3\na1",
        "d3 a1",
        "d3, c4, f5, e6",
        "d3\nc4\nf5\ne6",
        "- d3\n- c4",
        "1. d3\n2. c4",
        "**a1** or **d3**",
        "**a1**, **d3**",
        "1. **c4** flips one.\n2. **d3** flips one.",
        "I play c4. I play f5. I play d3.",
        # Cut off.
        "<answer>d",
        "<answer>d3",
        "<answer>d3</ans",
        "<answer>c4</answer> No, wait: <answer>d",
        r"\boxed{d3",
        '{"move": "d3',
        '{"move": "d3", "reasoning": "it fl',
        "<think>d3",
        "<think>I will say <answer>d3</answer>, unless",
        "<think>Final answer: d3</think>",
        "I play d3. Final answer:",
        "I play d3. My final answer is",
        "Final answer: d3. Wait, let me look again at the",
        "I play d3. Then White has",
        "Let me consider d3",
        "One possible answer is c4. Another is f5. Let me think about which",
        "The legal moves are:\n- d3",
        # Mentions.
        "If I play d3, White is in trouble.",
        "Should I play d3?",
        "d3?",
        "I could play d3.",
        "I will not play d3.",
        "Avoid **d3**.",
        "**d3** is illegal.",
        "The opponent played **d3**.",
        "I play d3. No, c4 looks better.",
        "d3 flips d4.",
        "The line passes through the centre.",
        "I cannot pass.",
        "After that, White must pass.",
        "Legal moves: pass",
        "The worst move is **c4**.",
        "The worst move is <answer>c4</answer>.",
        "Example: <answer>c4</answer>",
        "For White, the best move is c4.",
        "After d3, the best move is c3.",
        "White plays c4",
        "Last move: c4",
        # These have the very shape of the mentions, and only the sense tells them apart.
        "<answer>d3</answer>\n\nWhite's best answer is c3. The answer is c3.",
        "I play d3. White's best move is c3.",
        "The best move is d3. The second best move is c4.",
        "The best move for X is D3, since it takes the centre.",
        "X plays d3",
        "I can't play c4, so d3.",
        "The strongest square here is **D3**.",
        "**c4** gives up a corner. So **d3** it is.",
        "The options are **c4** and **d3**. The stronger is **d3**.",
        # Taken back.
        "<answer>d3</answer> Wait, that's illegal.",
        "<answer>d3</answer> Wait, d3 is occupied.",
        "<answer>d3</answer> Oh no, that is occupied. c4 it is.",
        "<answer>d3</answer>\nThat is wrong. c4 is right.",
        "<answer>d3</answer> Now White plays <answer>c3</answer>",
        "<plan><answer>c4</answer></plan>d3",
        # Data, and calls that play no single move.
        '{"candidates": [{"move": "c4"}]}',
        '{"worst": {"move": "c4"}}',
        '{"position": "c4", "legal": false}',
        '<tool_call>{"name": "evaluate", "arguments": {"move": "c4"}}</tool_call>',
        "<tool_call>evaluate<arg_key>move</arg_key><arg_value>c4</arg_value></tool_call>",
        "<function=play><parameter=a>c4</parameter><parameter=b>d3</parameter></function>",
        "<function=make_move><parameter=move>d3",
        '<function name="make_move"><param name="move">d3',
        '<function name="evaluate"><param name="move">d3</param></function>',
        "<|START_THINKING|>Answer: c4.",
        " to=self<|message|>Draft: <answer>c4</answer>.",
    ],
}

IN_A_RACE = {
    "2": [
        "2",
        "+2",
        "2.",
        "**2**",
        "<answer>2</answer>",
        "<answer>+2</answer>",
        "<answer>two</answer>",
        "<answer>Add 2</answer>",
        "<answer>add 2 to make 18</answer>",
        "<answer>2 (16 + 2 = 18)</answer>",
        r"16 + 1 = 17 loses, and 16 + 2 = 18 wins. $\boxed{2}$",
        '{"sum": 16, "move": 2}',
        "The sum is 16. Adding 1 gives 17, and adding 2 gives 18. Final answer: 2",
        "Final answer: 2, making the sum 18.",
        "Answer: 2 -> 18",
        "I add 2.",
        "I add two.",
        "I add 2 and reach 21.",
        "<answer>2</answer>\n\nOtherwise the opponent adds 1 and wins.",
        "I'll add 2 to reach 18.",
        "I add 2 and the sum becomes 18.",
        "I will add **2**, bringing the total to **18**.",
        "Add 2 to the sum of 16.",
        "If I add 1, they add 1 and get 18. So I add 2.",
        "I may add 1 or 2. 18 is a multiple of 3, so the best move is 2.",
        "1. The sum is 16.\n2. I want 18.\n3. I add 2.",
        "21 - 16 = 5, and 5 mod 3 = 2.\n\n2",
        "<answer>2</answer>\n\n18 is a multiple of 3, and 1 would lose.",
        "<think>1, 1, 1</think>2",
        "The sum is 16, so add 2.",
        "To reach 18, add 2.",
        "I add 2, so 18 is reached.",
        "2 (to reach 18)",
    ],
    None: [
        "18",
        "12",
        "21",
        "-2",
        "1.5",
        "2.1",
        "1 2",
        "1, 2",
        "1 or 2",
        "pass",
        "<answer>18</answer>",
        "<answer>1 or 3</answer>",
        "<answer>1 to 2</answer>",
        "<answer>1-2</answer>",
        "<answer>1/2</answer>",
        "<answer>1, 2</answer>",
        "<answer>16 + 2 = 18</answer>",
        "<answer>1",
        "I add 2. <answer>18</answer>",
        "Final answer: 18",
        "Answer: Player 1 wins.",
        "The sum is 2.",
        "The sum is **2**.",
        "The sum is:\n2",
        "16 + 2 = 18",
        "I have 2 options.",
        "I need 2 more.",
        "Let's go 1 step at a time.",
        "I need to make 2 moves to win.",
        "I'll make 2 in a row with column 1.",
        "I choose the best one",
        "I add 1 or 2.",
        "Player 2",
        "Move 1: think about the sum.",
        "Step 1: the sum is 16.\nStep 2",
        "1. Look at the sum.",
        "1. Look at the sum.\n2.",
        "1. Look at the sum.\n2",
        "Option 1: I add 1.\nOption 2: I add 2.",
        "Legal moves: 1",
        "The sum is 19. So the answer is 2. Let me verify: 19 plus",
        # SmolLM2-135M-Instruct wrote these.
        "<answer><p>2</p>\n\nThe answer is MOVE 2.",  # An answer tag that never closes.
        "2\n\nSo the answer is MOVE = 2",
        "Output: 1, 2",
        "(1, 2)",
        "Here are the legal moves:\n\n1. Move 1.\n2. Move 2.\n\nYou have 1 point left.",
        'In this game, "Moves" is the number that is being moved (1, 2). So, the answer is: 1, 2.',
        "<answer>\n\nThe sum is 1.\n\n<answer>\n\nIt is your turn.",
        "We start with the sum 16. If we add 1 to it, we get 17. Then, we add 2 to 17, which gives "
        "us 20. Next, we add ",
    ],
}


def rows(game, table):
    return [(game, reply, move) for move, listed in table.items() for reply in listed]


def move_read(game, reply):
    (action,) = game.read_replies(game.init(), [reply])
    return None if action == -1 else game.action_names[action]


@pytest.mark.parametrize(
    ("game", "reply", "move"), rows("reversegam", ON_A_BOARD) + rows("race-to-21", IN_A_RACE)
)
def test_a_reply_gives_its_final_answer(game, reply, move):
    assert move_read(sparring.make_game(game), reply) == move


def test_replies_in_the_forms_of_open_models(outside_data):
    game = sparring.make_game("reversegam")
    for row in map(json.loads, (outside_data / "typed/replies.jsonl").read_text().splitlines()):
        assert move_read(game, row["reply"]) in row["right"], row


def call(tool, arguments):
    function = {"name": tool, "arguments": arguments}
    return {"type": "function", "id": "abcdefghi", "function": function}


@pytest.mark.parametrize(
    ("content", "calls", "move"),
    [
        (None, [call("make_move", '{"move": "d3"}')], "d3"),
        ("c4 is weak.", [call("play", {"square": "d3"})], "d3"),
        ([{"type": "thinking", "thinking": "c4"}, {"type": "text", "text": "d3"}], None, "d3"),
        (None, [call("make_move", '{"move": "d3')], None),
        (None, [call("evaluate", {"move": "d3"})], None),
        (None, [call("play", {"move": "c4"}), call("play", {"move": "d3"})], None),
    ],
)
def test_a_message_answers_by_its_text_or_by_a_call(content, calls, move):
    message = {"role": "assistant", "content": content, "tool_calls": calls}
    assert move_read(sparring.make_game("reversegam"), message) == move


@pytest.mark.extras
def test_a_turn_is_read_as_each_of_trls_chat_templates_writes_it():
    folder = Path(pytest.importorskip("trl").__file__).parent / "chat_templates"
    from jinja2 import TemplateError
    from transformers.utils.chat_template_utils import _compile_jinja_template

    game, checked = sparring.make_game("reversegam"), 0
    draft, asked = "Draft: <answer>c4</answer>. Check it.", [{"role": "user", "content": "Go"}]
    thought = dict.fromkeys(["reasoning_content", "reasoning", "thinking"], draft)
    settings = {"bos_token": "", "eos_token": "</s>", "enable_thinking": True}
    for path in folder.glob("*.jinja"):
        render = _compile_jinja_template(path.read_text()).render
        for said, move in [
            ({"content": "d3"}, "d3"),
            ({"content": "", "tool_calls": [call("make_move", {"move": "d3"})]}, "d3"),
            ({"content": "", "tool_calls": [call("evaluate", {"move": "d3"})]}, None),
        ]:
            try:
                prompt = render(messages=asked, add_generation_prompt=True, **settings)
                whole = render(
                    messages=[*asked, {"role": "assistant"} | thought | said], **settings
                )
            except (TemplateError, TypeError):  # It has no tools, or wants them in another form.
                continue
            turn = whole[len(os.path.commonprefix([prompt, whole])) :]  # noqa: RUF071
            if whole.startswith(prompt.rstrip()) and "d3" in turn:
                checked += 1
                assert move_read(game, turn) == move, path.name
                cut = "<think>" * replies.opens_thinking(prompt) + "".join(
                    turn.partition(draft)[:2]
                )
                assert draft not in turn or move_read(game, cut) is None, path.name
    assert checked > 200


class Named(Noughts):
    names = ("a", "left", "e2-e4", "e2", "take:1", "1.5", "Ärger", "x", "move")

    def action_name(self, action):
        return self.names[action]


@pytest.fixture
def games():
    sparring.register_game("named", Named)
    sparring.register_game("noughts", Noughts)
    names = ("race-to-21:goal=500,moves=1+12+120", "reversegam-4x6", "reversegam", "noughts")
    return list(map(sparring.make_game, (*names, "named")))


@pytest.mark.parametrize(
    "form",
    [
        "{}",
        "<answer>{}</answer>",
        r"\boxed{{{}}}",
        '{{"move": "{}"}}',
        "Final answer: {}.",
        "**{}**",
    ],
)
def test_every_action_of_every_game_is_read_in_every_form(games, form):
    for game in games:
        written = [form.format(name) for name in game.action_names]
        actions = game.read_replies(game.init(len(written)), written)
        assert actions.dtype == np.int64
        assert actions.tolist() == list(range(game.action_count)), game


@pytest.mark.parametrize("form", ["{}", "<answer>{}</answer>", "Final answer: {}", "I play {}."])
@pytest.mark.parametrize("separator", [" ", ", ", " or ", " and ", "/", "\n"])
def test_listing_the_moves_is_no_answer(games, form, separator):
    for game in games[:-1]:
        if separator != "\n" or form in ("{}", "<answer>{}</answer>"):
            assert move_read(game, form.format(separator.join(game.action_names))) is None, game


@pytest.mark.parametrize("board", ["grid", "lists"])
def test_an_echo_of_the_prompt_is_no_answer(games, board):
    for game in (*games[:-1], sparring.make_game("race-to-21", goal=2)):
        state = sparring.sample_positions(game, 8)
        echoes = game.prompt(state, board=board, history=True)
        assert (game.read_replies(state, echoes) == -1).all()
        answers = [f"{echo}\n<answer>{game.action_names[1]}</answer>" for echo in echoes]
        assert (game.read_replies(state, answers) == 1).all()


@pytest.mark.parametrize(
    ("texts", "complaint"),
    [
        ("d3", "replies must be a list of 2, one for each position"),
        (["d3"], "replies must be a list of 2"),
        (["d3", 19], "row 1: a reply must be text, not 19"),
    ],
)
def test_bad_replies_are_refused(texts, complaint):
    game = sparring.make_game("reversegam")
    with pytest.raises(sparring.SparringError, match=complaint):
        game.read_replies(game.init(2), texts)


def test_a_reply_of_none_is_unread():
    game = sparring.make_game("reversegam")
    assert game.read_replies(game.init(2), (None, np.str_("d3"))).tolist() == [-1, 19]


@given(st.lists(st.sampled_from(" ".join(ON_A_BOARD["d3"]).split(" ")) | st.text(max_size=3)))
@settings(max_examples=200, deadline=None, derandomize=True)
def test_any_text_gives_an_action_or_is_unread(words):
    assert -1 <= ReplyReader(["d3", "c4", "2"]).read(" ".join(words)) <= 2


def test_every_pattern_has_a_bounded_match():
    """With a longest match, an attempt takes constant time, and so a search takes linear time."""
    patterns = [each for each in vars(reply_patterns).values() if isinstance(each, re.Pattern)]
    assert len(patterns) > 10
    for pattern in patterns:
        assert re._parser.parse(pattern.pattern, pattern.flags).getwidth()[1] < 1000, pattern
    assert not re.search(r"\bre\.(?!Pattern|Match)", inspect.getsource(replies))


def work_to_read(reply):
    """How many calls it takes, and how many characters the reader's functions are handed."""
    reader, work = ReplyReader(["d3", "c4", "1", "2"]), 0

    def count(frame, event, _):
        nonlocal work
        work += 1
        if event == "call" and frame.f_code.co_name in ("_plain", "_mentions"):
            work += len(frame.f_locals["text"])

    sys.setprofile(count)
    try:
        reader.read(reply)
    finally:
        sys.setprofile(None)
    return work


@pytest.mark.parametrize(
    "unit",
    [
        *("<answer>", "<answer>d3</answer> wait, ", "\\boxed{", '{"move": "', "</think>", "**"),
        *(
            "final answer: ",
            "I play d3 ",
            "I play c4. Or ",
            "**d3** ",
            '{"a": 1} ',
            "<function=play>",
            "d3\n",
            "1. ",
            "1",
            " ",
            "[",
        ),
    ],
)
def test_work_is_linear_in_a_repetitive_reply(unit):
    short, long = (work_to_read(f"Well {unit * (size // len(unit))}d3.") for size in (2000, 6000))
    assert long < 3.6 * short
