"""Race's notation and prompts.

One number is a sum, and several are moves, as in `2 1 2`. Moves from a sum are `[17] 1 2`. Both
sides have the same moves, so a prompt depends on the sum alone.
"""

import re
from collections.abc import Sequence

import numpy as np

from sparring.core.errors import PositionError
from sparring.core.validation import brief
from sparring.games.arrays import RESIGN, Position
from sparring.games.notation import Notation
from sparring.games.race.rules import SUM, PackedRace
from sparring.games.records import text_lines
from sparring.games.records.record import Draft, GameRecord
from sparring.games.text.prompts import Wording

_SET_UP = re.compile(r"\[(\d+)\]")
_MOVE_NUMBER = re.compile(r"\d+[.):](?!\d)")


class RaceNotation(Notation):
    rules: PackedRace

    def action_name(self, action: int) -> str:
        return str(self.rules.own.moves[action])

    def read_action(self, text: str) -> int:
        names = list(map(str, self.rules.own.moves))
        if (name := text.strip().removeprefix("+")) not in names:
            raise PositionError(f"{brief(text)} is not a move: add {' or '.join(names)}")
        return names.index(name)

    def format(self, position: Position) -> str:
        return str(position[SUM])

    def transcript(self, actions: Sequence[int]) -> str:
        moves = " ".join(map(self.action_name, actions))
        return f"+{moves}" if len(actions) == 1 else moves  # A bare number would be a sum.

    def line(self, record: GameRecord) -> str:
        if record.start is None or not record.actions:
            return super().line(record)
        return f"[{record.start}] {self.transcript(record.played_actions)}".rstrip()

    def scan(self, text: str) -> Draft:
        text, start = text_lines.tidy(text), None
        if set_up := _SET_UP.match(text):
            text, start = f"+{text[set_up.end() :]}", self.format(self.set_up(set_up[1]))
        if is_signed := text.startswith("+"):  # Then a last `+2` is a move too, not a score.
            text = text.replace("+", " ")
        written, forfeit = text_lines.split_ending(text)
        words = text_lines.words(_MOVE_NUMBER.sub(" ", written))
        if len(words) == 1 and not (forfeit or is_signed):
            return Draft([], self.format(self.set_up(words[0])))
        return Draft(list(map(self.read_action, words)), start, RESIGN if forfeit else None)

    def set_up(self, formatted: str) -> Position:
        if not re.fullmatch("[0-9]{1,9}", formatted) or int(formatted) > self.rules.own.goal:
            raise PositionError(f"{brief(formatted)} is not a sum from 0 to {self.rules.own.goal}")
        position: Position = self.rules.with_sums(np.array([int(formatted)]))[0]
        return position

    def resembles_position(self, text: str) -> bool:
        words = re.findall(r"\w+", text_lines.split_ending(text_lines.tidy(text))[0])
        numbers = sum(word.isdecimal() for word in words)
        alone = len(words) == 1 and words[0][0].isdecimal()
        return alone or (numbers > 0 and 2 * numbers >= len(words) + (not words[0].isdecimal()))


class RaceWording(Wording):
    rules: PackedRace
    move_form = "the number that you add"

    def rules_text(self) -> str:
        goal, (*others, last) = self.rules.own.goal, self.rules.own.moves
        choice = f"{', '.join(map(str, others))} or {last}" if others else str(last)
        play = f"Two players take turns adding {choice} to a sum, without going over {goal}."
        if 1 in self.rules.own.moves:  # Only then must a game end on the goal.
            return f"{play} Whoever makes it {goal} wins."
        return f"{play} A player who cannot move loses."

    def grid(self, position: Position) -> str:
        return f"The sum is {position[SUM]}."

    lists = grid

    def turn(self, position: Position) -> str:
        return "It is your turn."
