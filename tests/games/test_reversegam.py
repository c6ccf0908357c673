import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from helpers import board, plain_discs, plain_moves
from sparring import make_game
from sparring.games.arrays import OVER, players

GAME = make_game("reversegam")
BOARDS = [make_game(f"reversegam{size}") for size in ("", "-6x6", "-4x6", "-4x4")]


def test_perft_to_depth_nine():
    positions, finished, counts = GAME.rules.start(), 0, []
    for _ in range(9):
        finished += int(positions[:, OVER].sum())
        positions = GAME.rules.successors(positions, GAME.rules.legal(positions))[2].positions
        counts.append(len(positions) + finished)
    assert counts == [4, 12, 56, 244, 1396, 8200, 55092, 390216, 3005288]


def test_four_by_four_has_the_known_number_of_positions():
    positions = make_game("reversegam-4x4").rules.reachable
    assert (len(positions), (positions[:, OVER] == 0).sum()) == (62_789, 56_621)


@pytest.mark.extras
def test_agrees_with_openspiel_move_for_move():
    pyspiel = pytest.importorskip("pyspiel")
    rng, env, passes = np.random.default_rng(0), sparring.make_aec("reversegam"), 0
    for _ in range(200):
        state = pyspiel.load_game("othello").new_initial_state()
        env.reset()
        while not state.is_terminal():
            seen, _, terminated, _, _ = env.last()
            planes = np.reshape(state.observation_tensor(), (3, 8, 8))
            assert not terminated
            assert env.agent_selection == f"player_{state.current_player()}"
            assert np.flatnonzero(seen["action_mask"]).tolist() == state.legal_actions()
            assert np.array_equal(seen["observation"], planes[1:].transpose(1, 2, 0))
            action = int(rng.choice(state.legal_actions()))
            passes += action == 64
            state.apply_action(action)
            env.step(action)
        assert all(env.terminations.values())
        assert list(env.rewards.values()) == state.returns()
    assert passes > 20


def test_every_wthor_game_replays_to_its_score(outside_data):
    lines = (outside_data / "wthor-2025.txt").read_text().splitlines()
    assert len(lines) == 2010
    for line in lines:
        final = GAME.notation.parse(line)[None]
        black, white = map(int, line.split()[1].split("-"))
        assert final[0, OVER]
        assert GAME.rules.margins(final)[0] * (1 - 2 * players(final)[0]) == black - white


@st.composite
def boards(draw):
    game = draw(st.sampled_from(BOARDS))
    cells = draw(st.text("XO-", min_size=game.rules.cells, max_size=game.rules.cells))
    return game, cells


@given(boards())
def test_any_board_plays_as_the_plain_rules_say(drawn):
    game, cells = drawn
    position = game.notation.parse(f"{cells} X")
    own, other = plain_discs(game, position)
    expected = plain_moves(game, own, other)
    if not expected and plain_moves(game, other, own):
        expected = {game.rules.pass_action: (other, own)}
    assert np.flatnonzero(game.rules.legal(position[None])).tolist() == list(expected)
    for action, discs in expected.items():
        assert plain_discs(game, game.notation.after(position, action)) == list(discs)


@given(boards())
def test_turning_the_board_turns_the_moves(drawn):
    game, cells = drawn
    legal = game.rules.legal(game.notation.parse(f"{cells} X")[None])[0]
    for symmetry in game.rules.symmetries():
        turned = game.notation.parse("".join(cells[cell] for cell in symmetry) + " X")
        assert np.array_equal(game.rules.legal(turned[None])[0, :-1], legal[symmetry])


@given(boards())
def test_swapping_the_colours_changes_nothing_for_the_mover(drawn):
    game, cells = drawn
    swapped = cells.translate(str.maketrans("XO", "OX"))
    seen = game.rules.observe(
        np.array([game.notation.parse(f"{cells} X"), game.notation.parse(f"{swapped} O")])
    )
    assert np.array_equal(*seen.observations)
    assert np.array_equal(*seen.masks)


@given(boards(), st.sampled_from("XO"))
def test_positions_survive_text_and_observations(drawn, mover):
    game, cells = drawn
    position = game.notation.parse(f"{cells} {mover}")
    assert game.notation.format(position) == f"{cells} {mover}"
    seen_again = game.rules.from_observations(game.rules.observe(position[None]).observations)[0]
    assert np.array_equal(seen_again[OVER:], position[OVER:])


def test_the_text_is_labelled_as_moves_are_named():
    lines = GAME.renderer.text(GAME.notation.parse(board("XXOO--X"))).splitlines()
    assert lines[:4] == ["  abcdefgh", " +--------+", "1|XXOO  X |1", "2|        |2"]
    assert lines[-2:] == [" +--------+", "  abcdefgh"]


def test_the_picture_shows_discs_legal_moves_and_the_last_move():
    picture = GAME.renderer.picture(GAME.notation.parse("d3"), 19)

    def colour(square, offset=0):
        row, column = divmod(GAME.notation.read_action(square), 8)
        return picture.getpixel((56 + 48 * column + offset, 56 + 48 * row))

    black, white, felt = colour("d4"), colour("e5"), colour("a1")
    assert sum(black) < 100 < sum(felt) < 700 < sum(white)
    assert (colour("c3"), colour("c3", 12)) == (white, felt)
    assert colour("d3", 12) == black != colour("d3")


@pytest.mark.parametrize(
    "written",
    [
        "F5D6C3",
        "f5 d6 c3",
        "f5,d6, c3",
        "1. f5 2. d6 3. c3",
        "1.f5 d6 2.c3",
        "1 f5 2 d6 3 c3",
        "f5-d6-c3",
        "f5d6c3 33-31",
        "f5d6c3\t+2",
        "f5d6c3 (33:31)",
        "f5d6c3 B+4",
        "f5d6c3 1/2-1/2",
        "f5d6c3 Black wins",
        '"f5d6c3","33-31"',
        "f5d6c3,33,31",
        "f5d6c3 # a comment",
        "f5\u00a0d6 c3",
    ],
)
def test_transcripts_as_people_write_them(written):
    assert GAME.notation.record_of(written) == GAME.notation.record_of("f5d6c3")


@pytest.mark.parametrize("word", ["pass", " PASS ", "pa", "ps", "--", " -- "])
def test_passes_may_be_written_or_left_out(word):
    assert GAME.notation.record_of(f"d3c3b3b2f5a3a1c1{word}e3") == GAME.notation.record_of(
        "d3c3b3b2f5a3a1c1e3"
    )


@pytest.mark.parametrize(("black", "white", "empty"), ["xo-", "*O.", "bw-", "BW."])
@pytest.mark.parametrize("tail", ["", ";", "; C3:+2; B1:-4;", " C3:+2", " +12", ", 33-31"])
def test_diagrams_as_people_write_them(black, white, empty, tail):
    clean = GAME.notation.format(GAME.notation.parse("f5"))
    written = clean.translate(str.maketrans("XO-", black + white + empty)) + tail
    assert GAME.notation.format(GAME.notation.parse(written)) == clean


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("f5f5", "move 2: f5 .* is illegal"),
        ("f5 pass", "move 2: pass .* is illegal"),
        ("f5d6z9", "'z9' is not a square"),
        ("f5d6c", "move 3: cannot read 'c'"),
        ("f5d66", "move 3: cannot read '6'"),
        ("f5 ?? d6", "move 2: cannot read"),
        ("e6f4e3f6g5d6e7f5c5a1", "after the end of the game"),
        (board()[1:], "expected 64 cells"),
        ("-" + board(), "side to move"),
        ("X" * 65 + " X", "cannot read 'x'"),
        (board("--Q"), "'q' is not a cell"),
        (board()[:64], "expected 64 cells and the side to move"),
    ],
)
def test_damaged_text_is_refused_with_the_cause(written, cause):
    with pytest.raises(sparring.PositionError, match=cause):
        GAME.notation.record_of(written)


@pytest.mark.parametrize("tail", ["", ";", " *", " 33-31", " Black wins", "; G1:-18;"])
def test_a_star_is_black_to_move(tail):
    cells = "OOOOOO--OO**OO--OOO****OO*OO*-*-OO*OOO*-OOO*OO*-OOOO*O*OOOOO-***"
    solution = sparring.solve(GAME, f"{cells} *{tail}")
    assert (solution.mover, solution.value) == ("X", -18)
