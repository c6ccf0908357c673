import codecs
import tracemalloc
from pathlib import Path

import pytest

import sparring
from helpers import always_zero, first_legal
from sparring import make_game
from sparring.games.records import source, transcripts

GAME = "reversegam-4x4"
CLEAN = "a2a1b1\n-----OX--XO----- X\nb1c1d1a1d3\n"


@pytest.fixture
def solve_text(tmp_path):
    def solve(content, game=GAME):
        (path := tmp_path / "saved.txt").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return sparring.solve_file(game, path, memory_mb=1)

    return solve


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.upper(),
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \t\n\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
        CLEAN.encode("utf-16-le"),
        ("Fédération, 2025\n==========\n" + CLEAN).encode("cp1252"),
        "My games\n----------\n# comment\n% comment\n"
        + CLEAN
        + "---------- Round 2 ----------\nThe end\n",
    ],
)
def test_files_as_people_save_them(solve_text, saved):
    assert list(solve_text(saved).solutions.values()) == list(solve_text(CLEAN).solutions.values())


def test_skipped_lines_are_reported(solve_text):
    solved = solve_text("My games\n\n# comment\n\n" + CLEAN)
    assert solved.skipped == ("line 1 as a title: 'My games'", "1 comment line", "2 blank lines")
    assert list(solved.solutions) == [5, 6, 7]


def test_a_last_pass_may_be_left_out(solve_text):
    game = make_game(GAME)
    played = []
    sparring.match(GAME, "random", "random", games=20, on_game=played.append)
    actions = next(each.actions for each in played if 16 in each.actions)
    moves = game.notation.transcript(actions[: actions.index(16)])
    assert solve_text(moves).solutions == solve_text(moves + " pass").solutions


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a2a2", "a2 .* is illegal"),
        ("a2a1q", "cannot read"),
        ("?2a1b1c1", "cannot read"),
        ("?2a1", "cannot read"),
        ("e5", "not a square"),
        ("-----OX--XO---- X", "expected 16 cells"),
        ("-----0X--XO----- X", "not a cell"),
        ("-----OX", "expected 16 cells"),
        ("x" * 4097, "longer than 4,096"),
        ("# sparring transcripts, format 3, game reversegam-4x4", "newer"),
        ("# sparring transcripts, format 1, game race-to-21", "games of race-to-21"),
    ],
)
def test_damage_names_the_file_the_line_and_the_cause(solve_text, line, cause):
    with pytest.raises(sparring.PositionError, match=rf"saved\.txt, line 4: .*{cause}"):
        solve_text(CLEAN + line)


@pytest.mark.parametrize("line", ["2 x 1", "2 3", "22", "1x", "x 1 2"])
def test_damaged_race_lines_are_not_taken_for_titles(solve_text, line):
    with pytest.raises(sparring.PositionError, match="line 3"):
        solve_text(f"Round 1\n17\n{line}", "race-to-21")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "no positions"), (b"PK\3\4\0\0", "not a text file"), (b"\xff\xfea", "UTF-16")],
)
def test_a_file_without_positions_is_refused(solve_text, content, cause):
    with pytest.raises(sparring.PositionError, match=cause):
        solve_text(content)


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.txt").open("wb") as file:
        file.truncate(source.MAX_BYTES + 1)
    with pytest.raises(sparring.PositionError, match="1 GiB"):
        sparring.solve_file(GAME, tmp_path / "huge.txt")


@pytest.mark.parametrize(
    "name", ["race-to-21:goal=9,moves=1+2+3", "race-to-21:goal=3,moves=1+2+3", "reversegam"]
)
@pytest.mark.parametrize("agent", ["random", always_zero, lambda observation, mask: 2])
def test_recorded_games_read_back_whole(tmp_path, name, agent):
    game, played = make_game(name), []
    sparring.match(name, agent, "random", games=30, on_game=played.append)
    lines = [transcripts.write(game.notation, each) for each in played]
    (tmp_path / "games.txt").write_text(transcripts.header(game.notation) + "".join(lines))
    solved = sparring.solve_file(name, tmp_path / "games.txt", memory_mb=1).solutions.values()
    for each, solution in zip(played, solved, strict=True):
        mover = game.notation.sides.index(solution.mover)
        assert solution.ending == ("forfeit" if each.forfeit else "finished")
        assert each.winner == (
            None if solution.value == 0 else mover if solution.value > 0 else 1 - mover
        )


def test_transcripts_of_format_1_open():
    solved = sparring.solve_file(GAME, Path(__file__).parent / "fixtures/format-1.txt")
    assert [(s.ending, s.mover, s.value) for s in solved.solutions.values()] == [
        ("forfeit", "X", -16),
        ("forfeit", "O", -16),
        ("forfeit", "X", -16),
        ("finished", "X", -2),
    ]


def test_finished_games_are_graded_along_their_last_positions(outside_data, tmp_path):
    lines = (outside_data / "wthor-2025.txt").read_text().splitlines()[:20]
    (tmp_path / "games.txt").write_text("\n".join(lines))
    grade = sparring.grade("reversegam", first_legal, positions=tmp_path / "games.txt", empties=8)
    assert list(grade.by_empties) == list(range(8, 0, -1))
    assert grade.by_empties[8].positions >= 20
    solved = sparring.solve_file("reversegam", tmp_path / "games.txt", empties=8, memory_mb=1)
    assert {solution.position.count("-") for solution in solved.solutions.values()} == {8}


def test_a_small_file_takes_little_memory_to_read(tmp_path):
    (path := tmp_path / "a.txt").write_text("f5d6")
    tracemalloc.start()
    raw, (_, peak) = source.read_bytes(path), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (raw, peak < source.MAX_BYTES / 100) == (b"f5d6", True)
