"""Archives and typed files, in every format."""

import contextlib
import csv
import json
import re
import struct
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring import make_game, read_games

GAME = make_game("reversegam")
TYPED = Path(__file__).parent / "typed"
MOVES = (TYPED / "one-resigned-game.txt").read_text().split()[0]
ACTIONS = GAME.notation.record_of(MOVES).actions
SQUARES = [action for action in ACTIONS if action != 64]
WTB = struct.pack("<4BIHH4B", 20, 26, 1, 1, 1, 0, 2026, 8, 0, 22, 0) + struct.pack(
    "<3H2B60B", 0, 1, 0, 30, 30, *(10 * (a // 8 + 1) + a % 8 + 1 for a in SQUARES)
)


@pytest.fixture
def read(tmp_path):
    def read(content, game=GAME, **options):
        (path := tmp_path / "saved").write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return read_games(game, path, **options)

    return read


def facts(games):
    return [(each.actions, each.discs, each.winner, each.finished) for each in games]


def test_the_wthor_archive_equals_its_transcripts(outside_data):
    games = read_games(GAME, outside_data / "records/WTH_2025.wtb")
    assert facts(games) == facts(read_games(GAME, outside_data / "wthor-2025.txt"))
    lines = (outside_data / "wthor-2025.txt").read_text().splitlines()
    assert len(games) == len(lines) == 2010
    for game, (moves, result) in zip(games, map(str.split, lines), strict=True):
        black, white = map(int, result.split("-"))
        assert GAME.notation.transcript(game.actions) == moves
        assert game.winner == (None if black == white else int(white > black))
    assert facts(games[::50]) == facts(map(GAME.notation.record_of, lines[::50]))


def test_the_pgn_of_1977_equals_its_wtb(outside_data):
    pgn, wtb = (read_games(GAME, outside_data / f"records/WTH_1977.{n}") for n in ("pgn", "wtb"))
    assert facts(pgn) == facts(wtb)
    assert (len(pgn), pgn[0].players, pgn[0].discs) == (12, ("Player 1", "Player 2"), (34, 30))


def test_the_servers_games_end_as_they_say(outside_data):
    games = read_games(GAME, path := outside_data / "records/ggs.ggf")
    margins = [int(each) for each in re.findall(r"RE\[([+-]\d+)", path.read_text())]
    assert [each.discs[0] - each.discs[1] for each in games] == margins
    assert games[0].players == ("Player 1", "Player 2")
    games = read_games(GAME, path := outside_data / "records/eothello.csv")
    rows = csv.DictReader(path.read_text().splitlines())
    assert [each.winner for each in games] == [
        {"1": 0, "0": None, "-1": 1}[r["winner"]] for r in rows
    ]


@pytest.mark.parametrize(
    ("name", "empties", "mover", "value"),
    [
        *((n, None, "X", -18) for n in ("star-to-move.obf", "ggs-board.txt", "position.pos")),
        ("board-then-moves.txt", None, "X", -24),
        *((n, 10, "O", 36) for n in ("game.pgn", "game.ggf", "games.csv", "pandas-index.csv")),
        ("square-numbers.txt", 10, "O", 36),
        ("one-resigned-game.txt", 10, "O", 36),
    ],
)
def test_each_typed_file_gives_its_value(name, empties, mover, value):
    solved = sparring.solve_file(GAME, TYPED / name, empties=empties, memory_mb=1)
    assert [(each.mover, each.value) for each in solved.solutions.values()] == [(mover, value)]
    assert sparring.grade(GAME, "random", positions=TYPED / name, empties=6).positions
    assert sparring.match(GAME, "random", "random", games=2, openings=TYPED / name).games == 2


@pytest.mark.parametrize("empties", [10, None])
def test_a_game_that_stops_early_is_noted_and_fails_nothing(empties):
    solved = sparring.solve_file(GAME, TYPED / "one-resigned-game.txt", empties=empties)
    assert list(solved.solutions) == [1]
    assert "line 2, for stopping" in solved.skipped[0]


def test_an_archive_gives_its_first_moves_as_openings():
    for asked, plies in ((0, 8), (11, 11)):
        options = {"games": 2, "openings": TYPED / "game.pgn", "opening_moves": asked}
        first, second = (g.actions for g in sparring.play_games(GAME, "random", "worst", **options))
        assert first[:plies] == second[:plies] == ACTIONS[:plies]
        assert first[: plies + 3] != ACTIONS[: plies + 3]


def spaced(numbers, gap=" "):
    return gap.join(map(str, numbers))


NAMES = re.findall("..", MOVES)
TURNS = [  # Each move with its colour. The pass is left out.
    ("BW"[ply % 2], GAME.notation.action_name(a)) for ply, a in enumerate(ACTIONS) if a != 64
]
PLAYABLE = [a for a in range(64) if a not in (27, 28, 35, 36)]


@pytest.mark.parametrize(
    "saved",
    [
        WTB,
        f"Moves, by round\n{spaced(NAMES[:30])}, {spaced(NAMES[30:])}",
        f"Openings, moves\n{MOVES}",
        "".join(chr(ord(mark) + 0xFEE0) for mark in MOVES.upper()),
        "".join(f"{'+-'[n % 2]}{name}" for n, name in enumerate(NAMES)),
        f'[White "B"] [Black "A"]\n{{a [remark]\n(here)}} 1. e6! $1 (1. f5 (1. d3)) 1... d6 ; a3\n'
        f"{spaced(NAMES[2:30])}\n{''.join(NAMES[30:])} 30-34\n",
        f'A title\n\n[Event "a \\"b\\""]\r\n{spaced(NAMES, chr(13))}'.encode("utf-16"),
        f"2 (;GM[Othello]\nPB[B[a1\\]]{spaced(f'{c}[{n.upper()}/1.5/0:01]' for c, n in TURNS)};)",
        f"Games of 2025;;\n\nid;Black;Moves\n7;Zoë;{MOVES}\n;;\n".encode("cp1252"),
        f"7\t-1\t{MOVES}\tA. Name\n",
        f'opening,moves\ne6d6,"{spaced(NAMES, ",")}"\n',
        f',moves\n0,"{NAMES}"\n',
        f',actions\n0,"{list(ACTIONS)}"\n',
        f"{list(ACTIONS)}",
        spaced([*SQUARES, -1, -1], ","),
        spaced(a + 1 for a in SQUARES) + " 30-34",
        spaced(10 * (a // 8) + a % 8 for a in SQUARES),
        spaced((10 * (a // 8) + a % 8 + 11 for a in SQUARES), ""),
        spaced(PLAYABLE.index(a) + 1 for a in SQUARES),
        spaced([-100, -100, *SQUARES]),
        spaced(map(float, SQUARES), ","),
        f"moves,transcript\n60,{MOVES}",
        f"[1]\n{MOVES}",
        json.dumps({"tags": [], "lines": [MOVES]}),
        json.dumps(NAMES),
        f"// Games\n```json\n{json.dumps(NAMES, indent=1)}\n```",
        f"{SQUARES},\n",
        json.dumps([MOVES]),
        json.dumps([SQUARES]),
        json.dumps(ACTIONS, indent=1),
        json.dumps({"id": 3, "line": NAMES}),
        json.dumps({"moves": 60, "transcript": MOVES}),
        json.dumps({"moves": 60, "tags": [{}], "games": [{"actions": ACTIONS}]}),
        json.dumps({"id": [3], "moves": [MOVES]}),
        json.dumps({"id": {"0": 3}, "moves": {"0": NAMES}}),
        "(;GM[2]C[a (remark\\];B[a1\\]]"
        + "".join(f";{side}[{name[0]}{chr(96 + int(name[1]))}]" for side, name in TURNS[:14])
        + ";B[]("
        + "".join(f";{side}[{name}]" for side, name in TURNS[14:])
        + ")(;W[a1](;B[a2])))",
        f"(;C[{'A long comment. ' * 9000}]GM[2]{''.join(f';{c}[{n}]' for c, n in TURNS)})",
        f"(;{'XX[1]' * 200}(;C[first]{''.join(f';{c}[{n}]' for c, n in TURNS)})(;B[d3]))",
        "".join(f"{'+-'[side == 'W']}{name}" for side, name in TURNS) + ": -04 10",
        repr(NAMES),
        repr([NAMES]),
        repr({"id": 3, "moves": NAMES}),
        json.dumps([{"ply": n, "move": name} for n, name in enumerate(NAMES, 11)]),
        json.dumps([{"ply": n, "square": name} for n, name in enumerate(NAMES, 11)]),
        json.dumps({"history": [{"action": action} for action in ACTIONS]}),
        json.dumps([{"id": "g1", "game": {"moves": [{"m": name} for name in NAMES]}}]),
    ],
    ids=lambda saved: repr(saved[:24]),
)
def test_each_format_gives_the_same_game(read, saved):
    assert facts(read(saved)) == [(ACTIONS, (30, 34), 1, True)]


def points(cells, side):
    return "".join(f"[{GAME.notation.action_name(n)}]" for n in range(64) if cells[n] == side)


def test_boards_as_people_type_them(read):
    cells = (TYPED / "position.pos").read_text().split()[0]
    rows = re.findall(".{8}", cells)
    fen = "/".join(reversed(rows)).replace("X", "p").replace("O", "P").replace("--", "2")
    for saved in (
        "\n".join([*map(spaced, rows), "Black to move"]),
        f"BO[8 {spaced(rows)} *]",
        f'[FEN "{fen.replace("-", "1")} b - - 0 1"]',
        f"(;GM[Othello]BO[8 {cells} *];)",
        f"name,board\nmine,{cells} X",
        f"{cells} -18",
        f"{cells} X; G1;",
        f"{cells} X;G1F4:-18;",
        f"(;GM[2]AB{points(cells, 'X')}AW{points(cells, 'O')}PL[B])",
        f"(;GaMe[2]AddWhite[aa:hh]AddEmpty{points(cells, '-')}AddBlack{points(cells, 'X')})",
    ):
        assert [each.start for each in read(saved)] == [f"{cells} X"]


def test_wthors_players_are_named_from_the_list_beside_it(read, tmp_path):
    assert read(WTB)[0].players == ("player 1", "player 0")
    names = bytes(16) + b"Z\xe9ro".ljust(20, b"\0") + b"One".ljust(20, b"\0")
    (tmp_path / "WTHOR.JOU").write_bytes(names)
    assert read(WTB)[0].players == ("One", "Zéro")


@pytest.mark.parametrize(
    ("saved", "winner", "awarded"),
    [
        ('[Result "0-1"]\n1. f5 d6', 1, -1),
        ('[A "1"]\n1. f5 d6 20 - 44', 1, -24),
        ('[Result "*"]\n1. f5 d6 *', None, None),
        ("(;GM[Othello]RE[+64.000:r]B[f5]W[d6];)", 0, 64),
        ("moves,winner\nf5d6,white", 1, -1),
        ("f5d6 32-32", None, 0),
        ("f5d6 W+6", 1, -6),
        ("f5d6 3-3", None, None),
        ("37 43 18 0-64", 1, -64),
        ("moves,result\nf5d6,3-3", None, None),
        ('moves,result\n"[37, 43]",white', 1, -1),
        ('{"moves": [37], "result": "draw"}', None, 0),
        ("moves,result\nf5d6,20-44", 1, -24),
        ("+f5-d6: -04", 1, -4),
        ("moves,black,white,winner\nf5d6,Bob,Zo\u00eb,Zoe\u0308", 1, -1),
        ('{"moves": "f5d6", "winner": "White"}', 1, -1),
        ("f5d6 W+0.5", 1, -1),
        ("+f5-d6: -04 10", 1, -4),
        ("(;GM[Othello]RE[+0.500:r]B[f5]W[d6];)", 0, 1),
        ("(;GM[2]RE[W+Resign];B[f5];W[d6])", 1, -1),
        ("(;GM[2]RE[B+12];B[f5];W[d6])", 0, 12),
        ("(;GM[2]RE[0];B[f5];W[d6])", None, 0),
        ("#,black,white,result,moves\n1,Oscar,Bob,Oscar wins,f5d6", 0, 1),
    ],
)
def test_an_unfinished_game_keeps_its_result(read, saved, winner, awarded):
    (game,) = read(saved)
    assert (game.finished, game.winner, game.awarded) == (False, winner, awarded)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (WTB[:-1], "cut short"),
        (WTB[:12] + b"\x0a" + WTB[13:], "10×10"),
        (WTB[:26] + b"\x63" + WTB[27:], "game 1: move 3: 99 is not a square"),
        (WTB[:26] + b"\x0b" + WTB[27:], "game 1: move 3: a1 .* is illegal"),
        ('[A "1"]\n1. f5\n[A "2"]\n1. f5 d6 2. a1', "game 2: move 3: a1 .* is illegal"),
        ('[A "1"]\n1. f5 {never closed\n[A "2"]\n1. f5', "game 1: move 2: cannot read '{"),
        ('[A "1"]\n1. e4 e5 2. Nf3', "game 1: move"),
        ("(;GM[Othello]B[f5];)(;GM[Othello]B[f5]W[d", "game 2: .*cut short"),
        ((TYPED / "one-colour.sgf").read_text(), "move 2: .*Black cannot move twice, where White"),
        ("(;GM[Othello]B[f5]W[d6]W[c3];)", "move 3: .*White cannot move twice"),
        ("(;GM[2]PL[B];W[f5])", "move 1: .*White cannot move twice"),
        ("+f5+d6: -04 10", "move 2: .*Black cannot move twice"),
        ("(;GM[2]CA[Klingon]PB[Zoë];B[f5])", "cannot be read as KLINGON: correct its CA"),
        ("(;GM[2]CA[UTF-8]PB[Zoë];B[f5])".encode("cp1252"), "cannot be read as UTF-8"),
        (f"board,score\n{GAME.notation.usual_start[:64]},4", "64 cells and the side to move"),
        (f"board,player\n{GAME.notation.usual_start[:64]},-1", "must be black or white, not '-1'"),
        ("(;GM[Othello]B[f5];)\nGM[Othello]B[f5];)", r"game 2: .*no \(;"),
        ("(;GM[Othello]TY[8a]B[f5];)", "another game"),
        ("(;GM[Othello]BO[10 --- *];)", "size is 10"),
        ("id,moves\n1,f5d6\n2,f5zz\n", "line 3: game 2: move 2: cannot read"),
        ("id,moves\n1,f5d6\nf5d6\n", "line 3: game 2: .*column 2"),
        ("id,moves\n1,f5,d6,c3\n", "quotes"),
        ('id,moves\n1,f5d6\n2,"f5', "line 3"),
        ("id,moves\n1,f5 d6,c3 d3\n", "quotes"),
        ('[A "1"]\n1. f5 {open\n\n[A "2"]\n1. f5 {shut} d6', "game 1: move 2: cannot read"),
        ("f5d6c3\n(;GM[Othello]B[f5];)", r"game 1: .*no \(;"),
        ("f5d6\n12 25 26", "line 2: game 2: no numbering"),
        ("f5d6,c3q", "cannot read"),
        ("f5d6\nf-5 d-6 c-3 d-3", "line 2: game 2"),
        ("f5d6\n5f 6d 3c 3d", "line 2: game 2"),
        ("1 2 3 4", "no numbering"),
        ("37 43 18\n37 43 99", "line 2: game 2: move 3: 99 is no square"),
        (b"\x1f\x8b\x08\x00", "unpack it"),
        ((TYPED / "anti.ggf").read_text(), "another game"),
        ("(;GM[Othello]TY[s8r20A]B[f5];)", "another game"),
        ("(;GM[Othello]DL[many]B[f5];)", "not a count"),
        ("(;FF[4]GM[1];B[fe])", "another game"),
        ("(;GM[2]SZ[10];B[f5])", "size is '10'"),
        ("(;GM[2];B[f5])(;GM[2];B[f5];W[d", "game 2: .*cut short"),
        ("(;GM[2];B[f5])GM[2];B[f5])", r"game 2: .*no \(;"),
        ("(;GM[2];B[f5];Wd6])", "game 1: cannot read 'Wd6"),
        ("(;GM[2];B[f5];AB[a1])", "before the first move"),
        ('[\n {"moves": "f5"},\n {"moves": ', "not valid JSON at line 3"),
        ('{"moves": "f5"}\n{"moves": f5}', "line 2: game 2: .*JSON at column 11"),
        ('{"moves": "f5"}\n{"moves": null}', "line 2: game 2: moves are text"),
        ('[{"moves": ["f5", [3, 5]]}]', "game 1: move 2"),
        ('{"opening": "f5", "line": "f5d6"}', "which of 'opening', 'line'.*moves_column="),
        ("opening,line\nf5d6,f5d6c3", "illegal.*moves_column="),
        ("[" * 100_000, "nested too deeply"),
        ("f5d6  c9", "move 3"),
        ("f5d6  zz c3", "move 3"),
    ],
    ids=lambda each: repr(each[-20:]),
)
def test_a_damaged_file_is_refused_with_the_cause(read, saved, cause):
    with pytest.raises(sparring.PositionError, match=f"saved.*{cause}"):
        read(saved)


def test_faulty_games_can_be_skipped_and_are_counted(read):
    games = read("f5d6\nf5a1\nf5zz\nf5f6\n" * 3, skip_illegal=True)
    assert ([each.number for each in games], games.illegal) == ([1, 4, 5, 8, 9, 12], 6)
    assert re.match("line 2: game 2: move 2: a1", games.skipped[0])
    assert games.skipped[-1] == "3 more games with faults"


@pytest.mark.parametrize("stray", ['2,"f5d6', '2,"f5"d6', '"2,f5d6'])
def test_a_stray_quote_costs_only_its_own_row(read, stray):
    saved = f'"Club" night\nid,moves\n1,f5\n{stray}\n3,f5f6\n4,"f5 f4"\n'
    games = read(saved, skip_illegal=True)
    assert ([each.number for each in games], games.illegal) == ([1, 3, 4], 1)
    with pytest.raises(sparring.PositionError, match="line 4: game 2: cannot read the row"):
        read(saved)


def test_a_position_with_an_evaluation_after_it_is_still_a_position(tmp_path):
    (path := tmp_path / "lines.txt").write_text(f"{MOVES[:100]} +2\n{MOVES[:102]} -2")
    assert list(sparring.grade(GAME, "random", positions=path, empties=4).by_empties) == [10, 9]


@pytest.mark.parametrize(
    "scrap", ['[a "', "{", "(;A[", "(;GM[", "(", "1 ", '"', "-\n", "a,", "a", "a "]
)
def test_long_runs_of_nonsense_are_refused(read, scrap):
    for head in ("", '[A "1"]\n', "(;GM[Othello];)\n", "id,moves\n", "(;GM[2])", '{"a":1}\n'):
        with contextlib.suppress(sparring.PositionError):
            assert not any(each.actions for each in read(head + scrap * 10_000))


def test_a_numbering_that_the_rules_cannot_settle_is_refused(read):
    with pytest.raises(sparring.PositionError, match="from 0 or from 0 without the centre"):
        read("1 2 7", "reversegam-4x4")


def test_an_archive_of_another_game_is_refused(read):
    for saved in (WTB, (TYPED / "game.pgn").read_text(), (TYPED / "game.ggf").read_text()):
        for other in ("race-to-21", "reversegam-6x6"):
            with pytest.raises(sparring.PositionError):
                read(saved, other)


SAMPLES = [WTB, *(path.read_bytes() for path in sorted(TYPED.iterdir()))]
SCRAPS = st.sampled_from([bytes([mark]) for mark in b'[](){};,"\\\n\t -*#09a\0']) | st.binary(
    max_size=4
)


@pytest.mark.parametrize("sample", SAMPLES, ids=range(len(SAMPLES)))
@given(st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), SCRAPS), min_size=1, max_size=4))
def test_a_damaged_file_gives_sound_games_or_our_error(tmp_path_factory, sample, edits):
    for share, cut, scrap in edits:
        at = int(share * len(sample))
        sample = sample[:at] + scrap + sample[at + cut :]
    (path := tmp_path_factory.getbasetemp() / "fuzzed").write_bytes(sample)
    with contextlib.suppress(sparring.PositionError):
        for game in (games := read_games(GAME, path)):
            assert GAME.notation.record_of(game) == game
        arrays = games.arrays()
        assert arrays.masks[np.arange(len(arrays.actions)), arrays.actions].all()


@pytest.mark.parametrize(
    ("codes", "meaning"),
    [
        ("1 -1 0", "margin"),
        ("1 2 0", "winner-number"),
        ("1.0 0.0 0.5", None),
        ("+8.0 -1.20E+01 0", "margin"),
    ],
)
def test_a_result_column_is_read_by_its_meaning(read, codes, meaning):
    rows = "".join(f"f5d6,{code}\n" for code in codes.split())
    games = read(f"moves,winner\n{rows},3\n", result=meaning)
    assert [np.sign(each.awarded) for each in games] == [1, -1, 0]


@pytest.mark.parametrize("name", ["python-list.txt", "move-objects.json", "nested-moves.json"])
def test_a_list_of_moves_is_one_game(name):
    games = read_games(GAME, TYPED / name, skip_illegal=True)
    assert [GAME.notation.line(each) for each in games] == ["f5d6c3d3c4f4"]


@pytest.mark.parametrize(
    "saved",
    [
        "game,ply,move\n1,1,f5\n1,2,d6\n2,1,d3",
        '{"move": "f5"}\n{"move": "d6"}',
        "f5\nd6\nc3\nd3",
    ],
)
def test_a_line_for_each_move_is_never_taken_for_games_of_one_move(read, saved):
    with pytest.raises(sparring.PositionError, match="a line for each move"):
        read(saved, skip_illegal=True)


@pytest.mark.parametrize("saved", ["f5\nd3", '[{"moves": "f5"}, {"moves": "d3"}]'])
def test_openings_may_have_one_move_each(read, saved):
    assert [each.actions for each in read(saved)] == [(37,), (19,)]


@pytest.mark.parametrize("heading", ["side_to_move", "To move", "player", "turn", "colour"])
def test_a_board_may_have_its_side_in_another_column(read, heading):
    cells = (TYPED / "position.pos").read_text().split()[0]
    table = f"board,{heading},score\n{cells},White,4\n"
    for saved in (table, json.dumps([{"board": cells, heading: "O"}])):
        assert [each.start for each in read(saved)] == [f"{cells} O"]


def test_an_accent_that_is_stored_apart_makes_no_second_player(read):
    games = read("black,white,moves\nZo\u00eb,Bob,f5\nZoe\u0308,Bob,d3")
    assert games[0].players == games[1].players


def test_sgfs_names_may_have_lower_case_letters():
    (game,) = read_games(GAME, TYPED / "long-names.sgf")
    assert (game.actions, game.players) == ((37, 43), ("Al", ""))


def test_sgfs_points_may_be_compressed(read):
    (game,) = read("(;GM[2]AB[dd:ee]AW[d4][ee:ee];B[fe])")
    assert (game.start, game.actions) == (None, (37,))


def test_each_sgf_game_is_read_in_its_own_charset(read):
    # The last byte of the first name is a backslash, and that of the second a bracket.
    names = [("小能", "Shift_JIS"), ("ゾ", "sjis"), ("Łukasz", "ISO-8859-2"), ("高梨", "UTF-8")]
    saved = [f"(;PB[{name}]CA[{ca}]GM[2];B[fe])\n".encode(ca) for name, ca in names]
    assert [each.players[0] for each in read(b"".join(saved))] == [name for name, _ in names]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_overrules_sgfs_charset(read, encoding):
    assert read("(;GM[2]CA[latin1]PB[Zoë];B[fe])".encode(encoding))[0].players[0] == "Zoë"


@pytest.mark.parametrize("game", ["(;GM[2];B[f5];W[d6])", "(;GM[Othello]B[f5]W[d6];)"])
@pytest.mark.parametrize("cut", [2, 5])
def test_a_truncated_game_does_not_spoil_its_neighbours(read, game, cut):
    games = read(f"{game}\n{game[:-cut]}\n{game}", skip_illegal=True)
    assert ([each.number for each in games], games.illegal) == ([1, 3], 1)


@pytest.mark.parametrize(
    ("name", "lengths"),
    [
        ("edax-two-dates.pgn", [6, 4]),
        ("edax-unfinished.ggf", [12]),
        ("edax-setup-then-moves.txt", [6]),
        ("edax.sgf", [8]),
        ("indented.json", [5, 5]),
        ("opening-names.txt", [4, 6, 5]),
    ],
)
def test_typed_games_that_stop_early_have_no_result(name, lengths):
    games = read_games(GAME, TYPED / name)
    assert [len(each.actions) for each in games] == lengths
    assert {(each.finished, each.winner, each.awarded) for each in games} == {(False, None, None)}


@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("games.jsonl", [(22, 42), (39, 25), (30, 34)]),
        ("logistello.gam", [(22, 42), (39, 25), (30, 34)]),
        ("padded-100.txt", [(22, 42), (29, 34)]),
    ],
)
def test_typed_games_end_as_they_should(name, scores):
    assert [each.discs for each in read_games(GAME, TYPED / name) if each.finished] == scores


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("egaroucid-train.txt", [-28, 24, -30]),
        ("edax-setup-then-moves.txt", [-24]),
        ("board-and-side.json", [-28]),
    ],
)
def test_engines_positions_have_their_values(name, values):
    solved = sparring.solve_file(GAME, TYPED / name, memory_mb=1).solutions.values()
    assert [(each.mover, each.value) for each in solved] == [("X", value) for value in values]


def test_edax_pads_its_wtb_and_gives_an_unfinished_game_no_score(read):
    (game,) = read(WTB[:22] + b"\xe1\xe1" + WTB[24:30] + bytes([92] * 54))
    assert (game.actions, game.winner, game.awarded) == (ACTIONS[:6], None, None)


@pytest.mark.parametrize("padding", [-100, -1, 0])
@pytest.mark.parametrize("first", [0, 1])
def test_padding_is_no_move(read, padding, first):
    played = sparring.play_games(GAME, "random", "random", games=200)
    wanted = [each.actions for each in played] + [ACTIONS[:5]]
    assert any(actions[-1] == 0 for actions in wanted)
    rows = ([a + first for a in actions if a != 64] + [padding] * 64 for actions in wanted)
    assert [each.actions for each in read("\n".join(spaced(row[:64]) for row in rows))] == wanted


def test_a_zero_that_may_be_a_move_or_padding_is_refused(read):
    before = SQUARES[: SQUARES.index(0)]
    assert read(spaced([*before, 0]))[0].actions[-1] == 0
    with pytest.raises(sparring.PositionError, match=f"move {len(before) + 1}: 0 may be padding"):
        read(spaced([*before, 0, 0]))


@pytest.mark.parametrize(
    ("tags", "winner", "awarded"),
    [
        ("TY[8k]KM[-4.50]RE[+0.500]", 0, 1),
        ("TY[s8k]KM[-4.00]RE[+0.000]", None, 0),
        ("TY[8k]KM[2.00]RE[-6.000]", 1, None),
        ("TY[8]RE[+2.000:t]", 0, 2),
        ("TY[8]RE[+4.000]", 1, None),  # Edax's score is that of whoever moved first.
    ],
)
def test_komi_or_the_clock_gives_the_files_winner(read, tmp_path, tags, winner, awarded):
    games = read(f"(;GM[Othello]{tags}{''.join(f'{c}[{n}]' for c, n in TURNS)};)")
    assert (games[0].finished, games[0].winner, games[0].awarded) == (True, winner, awarded)
    assert GAME.notation.record_of(games[0]) == games[0]
    assert games.arrays().outcomes[0] == {0: 1, None: 0, 1: -1}[winner]
    for suffix in ("txt", "pgn", "ggf"):
        games.save(path := tmp_path / f"again.{suffix}")
        assert read_games(GAME, path) == games


def test_the_format_and_the_column_can_be_named(read):
    table = "opening,line\nf5d6,f5d6c3"
    for saved, options in (
        (table, {"format": "csv", "moves_column": "line"}),
        (table, {"moves_column": "Line"}),
        (table, {"moves_column": "2"}),
        ("f5d6\tf5d6c3", {"moves_column": 2}),
        ("line\nf5d6c3", {"format": "tsv"}),
        ("moves,line\nf5,f5d6c3", {"moves_column": "line"}),
        ('{"moves": "f5", "line": "f5d6c3"}', {"moves_column": "line"}),
        ("1. f5 {good} d6 2. c3 *", {"format": "pgn"}),
    ):
        assert [each.actions for each in read(saved, **options)] == [(37, 43, 18)], saved


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"format": "cvs"}, "did you mean 'csv'"),
        ({"format": "csv"}, "which of 'opening', 'line' holds the moves"),
        ({"format": "wthor"}, "does not begin as WTHOR"),
        ({"format": "json"}, "not valid JSON"),
        ({"moves_column": "game"}, "no column 'game' among 'opening', 'line'"),
        ({"moves_column": 3}, "no column 3"),
        ({"moves_column": 0}, "moves_column"),
        ({"moves_column": "line", "result": "score"}, "needs a column headed result"),
        ({"result": "margins"}, "did you mean 'margin'"),
        ({"format": "pgn", "result": "margin"}, "for CSV and JSON"),
    ],
)
def test_a_keyword_that_does_not_fit_is_refused(read, options, cause):
    with pytest.raises(sparring.SparringError, match=cause):
        read("opening,line\nf5d6,f5d6c3", **options)


@pytest.mark.parametrize(
    "saved", ["id,moves\n1,2 1 2\n2,+2", '{"moves": [2, 1, 2]}\n{"moves": [2]}', "[[2, 1, 2], [2]]"]
)
def test_races_in_tables_and_json(read, saved):
    assert [each.actions for each in read(saved + "\n", "race-to-21")] == [(1, 0, 1), (1,)]


def test_a_tables_index_is_not_taken_for_a_races_first_move(read):
    games = read("id,line\n1,2 1 2\n2,1 1", "race-to-21")
    assert [each.actions for each in games] == [(1, 0, 1), (0, 0)]


def test_a_damaged_transcript_is_not_taken_for_a_table(read):
    games = read('f5zz # "a" vs "b", dealt 1\nf5d6 # "a" vs "b", dealt 1', skip_illegal=True)
    assert [(each.players, each.dealt) for each in games] == [(("a", "b"), 1)]
