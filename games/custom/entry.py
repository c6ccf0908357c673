"""The one function that is compiled for each game, with the checks of what the rules answer."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import carray, types

from sparring.core.intrinsics import pointer
from sparring.core.random_keys import below, mix
from sparring.games.arrays import AGAIN, OVER, PLY, moves_made_in
from sparring.games.custom.compiler.intrinsics import read_only
from sparring.games.custom.rules import BOARD

IS_LEGAL, LEGAL, PLAY, IS_OVER, RESULT, OBSERVE, BOUNDS, PRIORITIES = range(8)
PLAY_OUT, ROLL_OUT = 8, 9


class BrokenPromise(Exception):
    """Compiled rules gave an answer that no game may give."""


class TooManyPlies(Exception):
    """A game outlasted `max_plies`."""


def operate(self: Any, operation: int, position: int, number: int, out: int) -> Any:
    """Do one thing with the position at an address. `number` is an action or a key."""
    header = carray(pointer(position, np.int64), BOARD)
    cells = carray(pointer(position + 8 * BOARD, self._sparring_dtype), self._sparring_shape)
    board, player, listed = read_only(cells), header[PLY] & 1, pointer(out, np.int16)
    if operation == PLAY:
        return _move(self, header, cells, number)
    if operation == LEGAL:
        return _list_actions(self, board, player, listed)
    if operation in (PLAY_OUT, ROLL_OUT):
        key, length, is_rollout = np.uint64(number), 0, operation == ROLL_OUT
        while not (header[OVER] or (is_rollout and moves_made_in(header) >= self.max_plies)):
            key = mix(key, 1) if is_rollout else mix(np.uint64(number), header[PLY])
            action = listed[below(key, _list_actions(self, board, header[PLY] & 1, listed))]
            listed[self.action_count + length], length = action, length + 1
            _move(self, header, cells, np.int64(action))
        return length
    if operation == IS_LEGAL:
        return 0 <= number < self.action_count and self.is_legal(board, player, number) != 0
    if operation == IS_OVER:
        return self.is_over(board, player) != 0
    if operation == RESULT:
        margin = np.int64(self.result(board, player))
        if abs(margin) > self.max_margin:
            raise BrokenPromise("result is over max_margin")
        return margin
    if operation == BOUNDS:
        least, most = self.bounds(board, player)
        low, high = max(np.int64(least), -self.max_margin), min(np.int64(most), self.max_margin)
        if low > high:
            raise BrokenPromise("bounds leaves no result possible")
        return (low << 32) + high - low
    if operation == OBSERVE:
        self.observe(board, player, carray(pointer(out, np.int8), self.observation_shape))
    else:
        self.priorities(board, player, carray(pointer(out, np.int32), self.action_count))
    return 0


def _move(self: Any, header: Any, cells: Any, action: Any) -> int:
    player = header[PLY] & 1
    following = self.play(cells, player, action)
    if following != 0 and following != 1:
        raise BrokenPromise("play must return who moves next, 0 or 1")
    header[PLY] += AGAIN if following == player else 1
    header[OVER] = self.is_over(read_only(cells), header[PLY] & 1) != 0
    if moves_made_in(header) > self.max_plies + header[OVER]:
        raise TooManyPlies
    return 1 if following == player else -1


def _list_actions(self: Any, board: Any, player: int, listed: Any) -> int:
    count = 0
    for action in range(self.action_count):  # Without a branch: an illegal one is overwritten.
        listed[count] = action
        count += self.is_legal(board, player, action) != 0
    if not count:
        raise BrokenPromise("there is no legal action, yet is_over is false")
    return count


def _returns(what: str, is_right: Callable[[Any], bool]) -> Callable[[Any], str | None]:
    def check(kind: Any) -> str | None:
        if is_right(kind):
            return None
        found = "None on some paths" if isinstance(kind, types.Optional) else types.unliteral(kind)
        return f"it must return {what}, not {found}"

    return check


def _is_whole(kind: Any) -> bool:
    return isinstance(kind, types.Integer | types.Boolean)


def _is_pair(kind: Any) -> bool:
    return isinstance(kind, types.BaseTuple) and len(kind) == 2 and all(map(_is_whole, kind))


RETURNS = {
    "is_legal": _returns("True or False", _is_whole),
    "play": _returns("who moves next, 0 or 1", _is_whole),
    "is_over": _returns("True or False", _is_whole),
    "result": _returns("an integer", lambda kind: isinstance(kind, types.Integer)),
    "observe": _returns("nothing, and fill `out`", lambda kind: kind == types.none),
    "bounds": _returns("two integers", _is_pair),
    "priorities": _returns("nothing, and fill `out`", lambda kind: kind == types.none),
}
