"""Connect Four on bitboards, with the hooks that let the solver value any position quickly.

A column takes `rows + 1` bits, from the bottom up. The spare bit stays empty, so that no line runs
from one column into the next. The board is two words: the mover's discs, and all the discs.

The pruning and the order of moves follow Pascal Pons's articles, and the pairing of cells follows
the rules claimeven and baseinverse of Victor Allis's thesis (1988).
"""

import functools

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.validation import whole_number
from sparring.games.arrays import Positions
from sparring.games.connect4 import book
from sparring.games.custom.compiled import JittedRules
from sparring.games.custom.interface import Array, CompiledRules

_BITS, _LISTABLE_CELLS = 64, 16


def fours(discs: int, step: int) -> int:
    """Mark the first cell of each line of four, whose cells are `step` bits apart."""
    pairs = discs & discs >> step
    return pairs & pairs >> 2 * step


def threats(discs: int, height: int) -> int:
    """Mark each cell that would complete a line of four. It may be taken, or off the board."""
    found = discs << 1 & discs << 2 & discs << 3
    for step in (height - 1, height, height + 1):
        before, after = discs << step, discs >> step
        found |= before & discs << 2 * step & (discs << 3 * step | after)
        found |= after & discs >> 2 * step & (discs >> 3 * step | before)
    return found


class ConnectFour(CompiledRules):
    """Action `i` drops a disc into column `i`. A sooner win is worth more."""

    observation_range = (0, 1)

    def __init__(self, *, rows: int = 6, columns: int = 7) -> None:
        self.rows = whole_number("rows", rows, 4, 15)
        self.columns = self.action_count = whole_number("columns", columns, 4, 9)
        self.height, self.max_plies = self.rows + 1, self.rows * self.columns
        if self.height * self.columns > _BITS:
            raise SparringError(
                f"with {columns} columns, the most rows are {_BITS // self.columns - 1}, not {rows}"
            )
        self.observation_shape, self.max_margin = (self.rows, self.columns, 2), self.win_after(7)
        self.column = (1 << self.rows) - 1
        self.bottom = sum(1 << self.height * column for column in range(self.columns))
        self.full = self.bottom * self.column
        # The top row and every second one below it: all that a player gets by answering each move.
        self.answers = self.bottom * sum(1 << row for row in range(self.rows - 1, -1, -2))
        self.low_rows = self.bottom * (self.column >> 3)
        self.bits = np.arange(self.rows)[::-1, None] + self.height * np.arange(self.columns)
        """Each cell's bit, with the top row first."""
        has_book = (self.rows, self.columns) == (book.ROWS, book.COLUMNS)
        self.book = book.load() if has_book else book.EMPTY

    def start(self) -> Array:
        return np.zeros(2, np.int64)

    def is_legal(self, board: Array, player: int, action: int) -> bool:
        return not board[1] >> (self.height * action + self.rows - 1) & 1

    def play(self, board: Array, player: int, action: int) -> int:
        board[0] ^= board[1]
        board[1] |= board[1] + (1 << self.height * action)
        return 1 - player

    def is_over(self, board: Array, player: int) -> bool:
        return bool(self.has_four(board[0] ^ board[1]) | (board[1] == self.full))

    def result(self, board: Array, player: int) -> int:
        return -self.win_after(board[1].bit_count()) if self.has_four(board[0] ^ board[1]) else 0

    def observe(self, board: Array, player: int, out: Array) -> None:
        own = board[0] if board[1].bit_count() & 1 == player else board[0] ^ board[1]
        for row in range(self.rows):
            for column in range(self.columns):
                out[row, column, 0] = own >> self.bits[row, column] & 1
                out[row, column, 1] = (own ^ board[1]) >> self.bits[row, column] & 1

    def has_four(self, discs: int) -> bool:
        across = fours(discs, self.height - 1) | fours(discs, self.height)
        return across | fours(discs, self.height + 1) | fours(discs, 1) != 0

    def win_after(self, plies: int) -> int:
        """The score of a win by move number `plies`: 1 with a player's last disc, and so on up."""
        return (self.max_plies + 2 - plies) >> 1

    def playable(self, taken: int) -> int:
        return (taken + self.bottom) & self.full

    def safe_moves(self, taken: int, dangers: int) -> int:
        """Mark the playable cells after which the opponent cannot complete one of its threats."""
        moves = self.playable(taken)
        forced = moves & dangers
        if forced:
            moves = 0 if forced & (forced - 1) else forced
        return moves & ~(dangers >> 1)

    # The solver's hooks

    def bounds(self, board: Array, player: int) -> tuple[int, int]:
        """Follow the game for as long as the side to move has only one safe move."""
        own, taken, is_ours = board[0], board[1], True
        low, high = -self.max_margin, self.max_margin
        while True:
            dangers = threats(own ^ taken, self.height) & (self.full ^ taken)
            safe = self.safe_moves(taken, dangers)
            least, most = self.at_a_glance(own, taken, dangers, safe)
            low, high = (
                max(low, least if is_ours else -most),
                min(high, most if is_ours else -least),
            )
            if low == high or safe & (safe - 1):
                return low, high
            own, taken, is_ours = own ^ taken, taken | safe, not is_ours

    def at_a_glance(self, own: int, taken: int, dangers: int, safe: int) -> tuple[int, int]:
        """Bound the mover's score without playing a move."""
        plies = taken.bit_count()
        if threats(own, self.height) & self.playable(taken):
            return self.win_after(plies + 1), self.win_after(plies + 1)
        if not safe:
            return -self.win_after(plies + 2), -self.win_after(plies + 2)
        # A side cannot win if it would have no line even with every empty cell.
        low = -max(self.win_after(plies + 4), 0) if self.has_four(self.full ^ own) else 0
        high = max(self.win_after(plies + 3), 0) if self.has_four(self.full ^ own ^ taken) else 0
        if len(self.book) and plies == book.PLIES:
            value = self.book_value(own, taken)
            if value != book.MISSING:
                return value, value
        elif len(self.book) and plies == book.PLIES + 1:
            low = max(low, self.least_by_book(own ^ taken, taken))
        return low, max(low, min(high, self.most_if_answered(own, taken, dangers)))

    def book_value(self, first: int, taken: int) -> int:
        moves = book.moves_to_end(self.book, first, taken)
        if moves in (0, book.MISSING):
            return moves
        return self.win_after(book.PLIES + abs(moves)) * (1 if moves > 0 else -1)

    def least_by_book(self, first: int, taken: int) -> int:
        """Take back each move that may have led here. None was better than its position's best."""
        least, tops = -self.max_margin, first & (taken + self.bottom) >> 1
        while tops:
            top = tops & -tops
            least, tops = max(least, -self.book_value(first ^ top, taken ^ top)), tops ^ top
        return least

    def most_if_answered(self, own: int, taken: int, dangers: int) -> int:
        """Bound the mover's score, if the opponent answers each move in the cell above it.

        The cells left over are playable, and are paired with each other, so count them all as the
        mover's. If it still has no line of four, it cannot win.
        """
        empty, playable, answers = self.full ^ taken, self.playable(taken), self.answers
        if empty.bit_count() & 1:
            # One column must pair up the other way, and end in a threat before it runs out.
            waiting = dangers & ~answers & ~playable
            if not waiting:
                return self.max_margin
            column = ((waiting & -waiting) - 1).bit_count() // self.height
            answers ^= self.column << self.height * column
        answers &= empty & ~playable
        # The game ends with an answer that completes a threat, so no cell above one is played.
        ends = dangers & answers | self.bottom << self.rows
        unplayed = self.full & ~(ends ^ (ends - self.bottom))
        mine, theirs = own | empty & ~answers & ~unplayed, own ^ taken | answers
        if fours(mine, 1):
            return self.max_margin
        lost = dangers & answers
        for step in (self.height - 1, self.height, self.height + 1):
            lines = fours(theirs, step)  # Each is completed before a line 1 or 3 rows above it.
            if fours(mine, step) & ~(lines << 1 | (lines & self.low_rows) << 3):
                return self.max_margin
            lost |= lines
        return -1 - (unplayed.bit_count() >> 1) if lost else 0

    def priorities(self, board: Array, player: int, out: Array) -> None:
        """Prune what loses at once. Prefer moves that make threats, and then central ones."""
        own, taken = board[0], board[1]
        empty, waiting = self.full ^ taken, threats(own, self.height)
        dangers = threats(own ^ taken, self.height) & empty
        safe = self.safe_moves(taken, dangers)
        own_rows = self.answers if empty.bit_count() & 1 else ~self.answers
        for action in range(self.columns):
            move, out[action] = safe & self.column << self.height * action, -1
            if move:
                made = threats(own | move, self.height) & empty & ~move
                # A threat counts for little just above the opponent's, and for more in the rows
                # that the mover gets as the board fills up.
                promise = 4 * (made & ~(dangers << 1)).bit_count() + (made & own_rows).bit_count()
                promise += (made & self.playable(taken | move)).bit_count()
                promise += 6 * (waiting & move << 1 == 0)  # Playing just under a threat wastes it.
                out[action] = 4 * promise + self.columns - abs(2 * action - self.columns + 1)

    # The rest is not compiled.

    def from_observations(self, observations: Array) -> tuple[Array, Array]:
        """A board that no game can have is given as the empty one."""
        planes = np.moveaxis(observations, -1, 0).astype(np.int64)
        (own, other), (ours, theirs) = (planes << self.bits).sum((2, 3)), planes.sum((2, 3))
        taken, players = own | other, theirs - ours
        is_possible = (
            (taken + self.bottom) & taken | own & other | players & ~1 == 0
        ) & ~self.has_four(own)
        return np.column_stack([own, taken]) * is_possible[:, None], players * is_possible

    def empties(self, boards: Array) -> Array:
        return np.asarray(self.max_plies - np.bitwise_count(boards[:, 1]).astype(np.int64))

    def symmetries(self, observations: Array, policies: Array) -> list[tuple[Array, Array]]:
        return [(observations[:, :, ::-1], policies[:, ::-1])]


class PackedConnectFour(JittedRules):
    """This only spares Sparring from finding out two facts for itself."""

    own: ConnectFour
    alternates = True

    @functools.cached_property
    def reachable(self) -> Positions | None:
        return super().reachable if self.max_plies <= _LISTABLE_CELLS else None
