"""WTHOR's `.wtb`, the binary format of the Fédération Française d'Othello's archive."""

import contextlib
import functools
import struct
from pathlib import Path

from sparring.core.errors import PositionError, SparringError
from sparring.games.records.record import Draft
from sparring.games.records.source import Entries, Source, read_bytes
from sparring.games.reversegam.formats.shared import as_reversegam

_HEADER = struct.Struct("<4xIH2xB3x")  # The counts of games and of names, and the board's side.
_GAME = struct.Struct("<2xHHBx60s")  # Black, White, Black's discs, and the moves.
_NAME_BYTES, _NO_SQUARE = 20, 255
_PADDING = bytes([0, 92])  # After a game's end. Edax writes the second.
_SQUARES = {10 * (action // 8 + 1) + action % 8 + 1: action for action in range(64)}
_TO_ACTIONS = bytes(_SQUARES.get(code, _NO_SQUARE) for code in range(256))


def recognises(source: Source) -> bool:
    """A WTHOR file begins with the century in which it was made, or its size fits its count."""
    if len(raw := source.raw) < _HEADER.size:
        return False
    games = _HEADER.unpack_from(raw)[0]
    fits = games > 0 and len(raw) == _HEADER.size + games * _GAME.size
    return fits or (raw[0] in (19, 20, 21) and b"\0" in raw[: _HEADER.size])


def read(source: Source) -> Entries:
    notation, raw = source.notation, source.raw
    if not recognises(source):
        raise PositionError("it does not begin as WTHOR's files do")
    games, names, side = _HEADER.unpack_from(raw)
    if names and not games:
        raise PositionError("this is WTHOR's list of names: its games are in the .wtb files")
    if (side := side or 8) != 8 or as_reversegam(notation, "WTHOR").rules.cells != 64:
        raise PositionError(f"these games are on {side}×{side}, not {notation.rules.name}")
    if len(raw) != (size := _HEADER.size + games * _GAME.size):
        raise PositionError(
            f"its header counts {games:,} games, which take {size:,} bytes, but it has "
            f"{len(raw):,}: is it cut short, or joined to another?"
        )
    players = _players(source.path.parent)
    for fields in _GAME.iter_unpack(memoryview(raw)[_HEADER.size :]):
        yield None, functools.partial(_draft, players, *fields)


def _draft(players: dict[int, str], black: int, white: int, discs: int, codes: bytes) -> Draft:
    moves = codes.rstrip(_PADDING).translate(_TO_ACTIONS)
    if (wrong := moves.find(_NO_SQUARE)) >= 0:
        raise PositionError(f"move {wrong + 1}: {codes[wrong]} is not a square from 11 to 88")
    names = players.get(black) or f"player {black}", players.get(white) or f"player {white}"
    return Draft(moves, players=names, result=(discs, 64 - discs) if discs <= 64 else None)


def _players(folder: Path) -> dict[int, str]:
    """Read the players' names, by number, from WTHOR.JOU if the folder has one."""
    for name in ("WTHOR.JOU", "wthor.jou"):
        with contextlib.suppress(SparringError):
            raw = read_bytes(folder / name)[_HEADER.size :][: _NAME_BYTES << 16]
            names = (raw[at : at + _NAME_BYTES] for at in range(0, len(raw), _NAME_BYTES))
            return dict(enumerate(n.partition(b"\0")[0].decode("latin-1").strip() for n in names))
    return {}
