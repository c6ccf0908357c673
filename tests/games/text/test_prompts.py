"""The default wording, which never changes, and a prompt's options."""

import numpy as np
import pytest

import sparring
from noughts import Noughts
from sparring.games.text.prompts import PROMPT_VERSION, PromptStyle

BOARD = sparring.make_game("reversegam-4x6")


def prompt(game, position, **options):
    game = sparring.make_game(game)
    (text,) = game.prompt(game.parse([position]), **options)
    return text


def registered(rules):
    sparring.register_game("noughts", rules)
    return "noughts"


# Published scores depend on these texts. Never edit one: a new wording needs a new version.


def test_the_race_prompt_is_unchanged():
    assert PROMPT_VERSION == 1
    assert prompt("race-to-21", 17) == (
        "Two players take turns adding 1 or 2 to a sum, without going over 21. "
        "Whoever makes it 21 wins.\n\n"
        "The sum is 17.\nIt is your turn.\nLegal moves: 1, 2\n\n"
        "End your reply with <answer>MOVE</answer>, where MOVE is the number that you add."
    )
    assert prompt("race-to-21:goal=30,moves=2+3+5", 26).startswith(
        "Two players take turns adding 2, 3 or 5 to a sum, without going over 30. "
        "A player who cannot move loses.\n\nThe sum is 26.\nIt is your turn.\nLegal moves: 2, 3\n"
    )


def test_the_reversegam_prompt_is_unchanged():
    rules = (
        "This is Othello, with columns a-f and rows 1-4. X and O take turns placing a disc on an "
        "empty square. The disc must trap an unbroken line of the opponent's discs (horizontal, "
        "vertical or diagonal) against another of your discs, and every line that it traps flips "
        "to your side. Pass only if you have no such move. When neither side can move, the one "
        "with more discs wins, and also scores any empty squares. Play for the best final margin."
    )
    request = (
        "End your reply with <answer>MOVE</answer>, where MOVE is a square (column letter, then "
        "row number) or pass."
    )
    assert prompt(BOARD, "c1") == (
        f"{rules}\n\n  a b c d e f\n1 . . X . . .\n2 . . X X . .\n3 . . X O . .\n4 . . . . . .\n"
        f"You are O, and it is your turn.\nLegal moves: b1, d1, b3\n\n{request}"
    )
    assert prompt(BOARD, "c1", board="lists", legal_moves=False, history=["c1"]) == (
        f"{rules}\n\nMoves so far: c1\nX discs: c1, c2, c3, d2\nO discs: d3\n"
        f"You are O, and it is your turn.\n\n{request}"
    )


def test_the_prompt_of_a_users_game_is_unchanged():
    assert prompt(registered(Noughts), [4, 0, 8]) == (
        "This is noughts, a game in which two players take turns. A square holds 0, or its "
        "player's number plus 1. The moves are named 0, 1, 2, 3, 4, 5, 6, 7, 8.\n\n"
        "Board:\n[2, 0, 0, 0, 1, 0, 0, 0, 1]\n"
        "You are player 1 (the second player), and it is your turn.\n"
        "Legal moves: 1, 2, 3, 5, 6, 7\n\n"
        "End your reply with <answer>MOVE</answer>, where MOVE is the name of one move."
    )
    assert prompt("noughts", [4, 0, 8], board="lists", template="{board}") == (
        "The board's cells are counted from 0. Those not listed hold 0.\n"
        "Cells that hold 1: 4, 8\nCells that hold 2: 0"
    )


def test_a_users_game_has_its_own_words():
    class Worded(Noughts):
        sides = ("X", "O")

        def rules_text(self):
            return """Three in a {line} win.
                Squares are numbered."""

        def text(self, board, player):
            return "".join(".XO"[cell] for cell in board)

    assert prompt(registered(Worded), [4]).startswith(
        "Three in a {line} win.\nSquares are numbered.\n\n....X....\nYou are O, and it is"
    )


def test_check_game_refuses_a_rules_text_that_is_not_text():
    class Wordless(Noughts):
        def rules_text(self):
            return ["Three in a line win."]

    with pytest.raises(sparring.SparringError, match="rules_text must be text"):
        sparring.check_game(registered(Wordless))


def test_a_large_board_is_shown_whole_and_many_moves_are_not():
    class Large(Noughts):
        action_count = 1200

        def start(self):
            return np.zeros(1200, np.int8)

    text = prompt(registered(Large), [600], legal_moves=False)
    assert "16, 17, ..., 1199." in text
    assert str([0] * 600 + [1] + [0] * 599) in text


def test_action_names_are_those_of_the_notation():
    assert sparring.make_game("race-to-21", moves=[5, 2]).action_names == ("2", "5")
    assert BOARD.action_names[:7] == ("a1", "b1", "c1", "d1", "e1", "f1", "a2")
    assert BOARD.action_names[24:] == ("pass",)


def test_a_race_has_one_prompt_for_a_sum():
    assert prompt("race-to-21", [1]) == prompt("race-to-21", [0, 0]) == prompt("race-to-21", 2)


def test_a_finished_game_asks_for_nothing():
    assert prompt("race-to-21", 21).endswith("The sum is 21.\nThe game is over.")


def test_a_side_that_cannot_move_is_offered_a_pass():
    assert "Legal moves: pass\n" in prompt(BOARD, "OX" + "-" * 22 + " X")


def test_a_template_fills_its_fields_and_keeps_other_braces():
    template = r'{side} at {position} after {history}: {"move": "..."} \boxed{side} {legal_moves}'
    assert prompt("race-to-21", "2 1", template=template, history=["2 1"]) == (
        r'first player at 3 after 2, 1: {"move": "..."} \boxed{side} 1, 2'
    )


def test_a_state_gives_the_histories_that_it_keeps():
    state = sparring.sample_positions(BOARD, 5)
    shown = BOARD.prompt(state, history=True)
    assert shown == BOARD.prompt(state, history=state.histories)
    for text, actions in zip(shown, state.histories, strict=True):
        assert f"so far: {', '.join(BOARD.action_names[a] for a in actions) or 'none'}\n" in text


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"board": "list"}, "did you mean 'lists'"),
        ({"template": "{bord}"}, "unknown field 'bord' in template: did you mean 'board'"),
        ({"template": "{rules} Move!"}, "template must hold"),
        ({"template": r"\boxed{board}"}, "template must hold"),
        ({"template": 1}, "template must be text"),
        ({"template": "{history}"}, "this state keeps no history"),
        ({"history": True}, "this state keeps no history"),
        ({"history": ["c1", "c1"]}, "history must be a list of 1"),
        ({"history": ["b2"]}, "history, row 0: it does not lead to"),
        ({"history": ["a1"]}, "history, row 0: .*illegal"),
    ],
)
def test_bad_options_are_refused(options, complaint):
    with pytest.raises(sparring.SparringError, match=complaint):
        prompt(BOARD, "c1", **options)


def test_the_version_tells_styles_apart():
    assert PromptStyle().version == "1"
    assert PromptStyle(board="lists").version == "1:board=lists"
    styles = [PromptStyle(legal_moves=False), PromptStyle(history=True)]
    styles += [PromptStyle(template=text) for text in ("{board}", "{board} ")]
    assert len({"1", *(style.version for style in styles)}) == 5
