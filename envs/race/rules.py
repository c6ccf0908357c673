"""Race to 21: players add to a sum in turn, and whoever makes the last possible move wins."""

import itertools
import re
from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw

from sparring.core.errors import PositionError, SparringError, brief, whole_number
from sparring.core.intrinsics import signed
from sparring.core.jit import kernel
from sparring.envs import drawing
from sparring.envs import notation as transcripts
from sparring.envs.rules import (
    OVER,
    PLY,
    WAIT,
    Actions,
    Bytes,
    Flags,
    Floats,
    Game,
    Ints,
    Position,
    Positions,
    Step,
)

SUM = 2
MAX_GOAL = 10_000
_SUMS_DRAWN = 22
_MOVE_NUMBER = re.compile(r"\d+[.):](?!\d)")


@kernel
def _advance(
    moves: Ints,
    goal: int,
    before: Positions,
    actions: Actions,
    after: Positions,
    rewards: Floats,
    over: Flags,
    forfeits: Flags,
    observations: Bytes,
    masks: Bytes,
) -> None:
    for i in range(len(before)):
        total, action = signed(before[i, SUM]), actions[i]
        over[i], rewards[i], forfeits[i] = bool(before[i, OVER]), 0, False
        if action != WAIT and not over[i]:
            if 0 <= action < len(moves) and total + moves[action] <= goal:
                total += moves[action]
                rewards[i] = over[i] = total + moves[0] > goal
            else:
                over[i], rewards[i], forfeits[i] = True, -1, True
        after[i, PLY] = before[i, PLY] + np.uint64(action != WAIT)
        after[i, OVER], after[i, SUM] = over[i], total
        if len(observations):
            for other_total in range(goal + 1):
                observations[i, other_total] = other_total == total
            for move in range(len(moves)):
                masks[i, move] = over[i] or total + moves[move] <= goal


class Race(Game):
    """Positions are `(PLY, OVER, SUM)`. Action `i` adds `moves[i]`."""

    default_opponent = "optimal"
    default_seat = "second"

    def __init__(self, *, goal: int = 21, moves: Iterable[int] | int = (1, 2)) -> None:
        self.goal = whole_number("goal", goal, 1, MAX_GOAL)
        listed = itertools.islice(moves, MAX_GOAL + 1) if isinstance(moves, Iterable) else [moves]
        self.moves = tuple(sorted(whole_number("a move", move, 1, MAX_GOAL) for move in listed))
        if len(set(self.moves)) < len(self.moves):
            raise SparringError(f"moves must all differ, not {brief(self.moves)}")
        if not self.moves or self.moves[0] > self.goal:
            raise SparringError(f"moves must include one of {self.goal} (the goal) or less")
        self._moves = np.array(self.moves, np.int64)
        self.action_count = len(self.moves)
        self.observation_shape = (self.goal + 1,)
        options = [] if self.goal == 21 else [f"goal={self.goal}"]
        if self.moves != (1, 2):
            options.append("moves=" + "+".join(map(str, self.moves)))
        self.name = f"race-to-21:{','.join(options)}".rstrip(":")

    def at(self, sums: Ints) -> Positions:
        """The positions with these sums, and `player_0` to move."""
        positions = np.zeros((len(sums), 3), np.uint64)
        positions[:, SUM] = sums
        positions[:, OVER] = sums + self.moves[0] > self.goal
        return positions

    def start(self, count: int = 1) -> Positions:
        return np.zeros((count, 3), np.uint64)

    def _advance(self, positions: Positions, actions: Actions, out: Step) -> None:
        _advance(self._moves, self.goal, positions, actions, *out)

    def from_observations(self, observations: Bytes) -> Positions:
        if (observations.sum(axis=1) != 1).any():
            raise PositionError("an observation of Race must hold exactly one 1")
        return self.at(observations.argmax(axis=1))

    def legal(self, positions: Positions) -> Flags:
        """Skips the observations, which in a long race dwarf the masks."""
        room = self.goal - positions[:, SUM].astype(np.int64)
        legal: Flags = (self._moves <= room[:, None]) & (positions[:, OVER, None] == 0)
        return legal

    def reachable(self) -> Positions:
        """One position for each sum: who is to move makes no difference."""
        reached = np.zeros(self.goal + self.moves[-1] + 1, np.bool_)
        reached[0] = True
        for total in range(self.goal):
            reached[total + self._moves] |= reached[total]
        return self.at(np.flatnonzero(reached[: self.goal + 1]))

    def read(self, text: str) -> Positions:
        """One number is a sum. Several are moves, as in `2 1 2`, and so is a signed one."""
        text = transcripts.tidy(text)
        if is_signed := text.startswith("+"):  # Then a last `+2` is a move too, not a score.
            text = text.replace("+", " ")
        written, forfeited = transcripts.split_ending(text)
        words = re.findall(rf"[^{transcripts.SEPARATORS}]+", _MOVE_NUMBER.sub(" ", written))
        if len(words) == 1 and not (forfeited or is_signed):
            if not re.fullmatch("[0-9]{1,9}", words[0]) or int(words[0]) > self.goal:
                raise PositionError(f"{brief(words[0])} is not a sum from 0 to {self.goal}")
            return self.at(np.array([int(words[0])]))
        line = list(self.start())
        for number, word in enumerate(words, 1):
            transcripts.play_written(self, line, self.read_action(word), number)
        return transcripts.finish(line, forfeited)

    def resembles_position(self, text: str) -> bool:
        words = re.findall(r"\w+", transcripts.split_ending(transcripts.tidy(text))[0])
        numbers = sum(word.isdecimal() for word in words)
        alone = len(words) == 1 and words[0][0].isdecimal()
        return alone or (numbers > 0 and 2 * numbers >= len(words) + (not words[0].isdecimal()))

    def format(self, position: Position) -> str:
        return str(position[SUM])

    def transcript(self, actions: list[int]) -> str:
        moves = " ".join(map(self.action_name, actions))
        return f"+{moves}" if len(actions) == 1 else moves  # A bare number would be a sum.

    def action_name(self, action: int) -> str:
        return str(self.moves[action])

    def read_action(self, text: str) -> int:
        names = list(map(str, self.moves))
        if (name := text.strip().removeprefix("+")) not in names:
            raise PositionError(f"{brief(text)} is not a move: add {' or '.join(names)}")
        return names.index(name)

    def text(self, position: Position, *, hints: bool = False) -> str:
        total, reach = int(position[SUM]), self._within_reach(position) if hints else []
        line = " ".join(
            f"[{n}]" if n == total else f"({n})" if n in reach else str(n)
            for n in self._sums_drawn(total)
        )
        return f"{line}\nSum {total} of {self.goal}"

    def picture(self, position: Position, last_action: int = WAIT) -> Image.Image:
        """A number line: the sum is filled, the last move is an arc, and legal moves are rings."""
        total = int(position[SUM])
        sums, reach = self._sums_drawn(total), self._within_reach(position)
        image = drawing.canvas(832, 144)
        draw = ImageDraw.Draw(image)
        unit = drawing.OVERSAMPLING

        def x(n: int) -> float:
            return (32 + 768 * (n - sums[0]) / (len(sums) - 1)) * unit

        y = 96 * unit
        draw.line([x(sums[0]), y, x(sums[-1]), y], drawing.FAINT, 2 * unit)
        if last_action != WAIT:
            arc = [x(total - self.moves[last_action]), y - 40 * unit, x(total), y + 8 * unit]
            draw.arc(arc, 180, 360, drawing.ACCENT, 3 * unit)
        for n in sums:
            fill = drawing.BLACK if n == total else drawing.WHITE
            ring = drawing.FELT if n in reach else drawing.FAINT
            drawing.disc(draw, x(n), y, 16 * unit, fill, ring, (3 if n in reach else 1) * unit)
            ink = drawing.WHITE if n == total else drawing.BLACK
            drawing.label(draw, x(n), y, str(n), 14 if n < 1000 else 9, ink)
        turn = "game over" if position[OVER] else f"{self.sides[int(position[PLY]) % 2]} to move"
        drawing.label(draw, image.width / 2, 26 * unit, f"Sum {total} of {self.goal}: {turn}", 18)
        return drawing.finish(image)

    def _sums_drawn(self, total: int) -> range:
        first = max(0, min(total - _SUMS_DRAWN // 2, self.goal + 1 - _SUMS_DRAWN))
        return range(first, min(first + _SUMS_DRAWN, self.goal + 1))

    def _within_reach(self, position: Position) -> list[int]:
        return [int(position[SUM]) + move for move in self._moves[self.legal(position[None])[0]]]
