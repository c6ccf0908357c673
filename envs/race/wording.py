"""Race in a prompt. Both sides have the same moves, so a prompt depends on the sum alone."""

from sparring.envs.arrays import Position
from sparring.envs.prompts import Wording
from sparring.envs.race.rules import SUM, Race


class RaceWording(Wording):
    rules: Race
    move_form = "the number that you add"

    def rules_text(self) -> str:
        goal, (*others, last) = self.rules.goal, self.rules.moves
        choice = f"{', '.join(map(str, others))} or {last}" if others else str(last)
        play = f"Two players take turns adding {choice} to a sum, without going over {goal}."
        if 1 in self.rules.moves:  # Only then must a game end on the goal.
            return f"{play} Whoever makes it {goal} wins."
        return f"{play} A player who cannot move loses."

    def grid(self, position: Position) -> str:
        return f"The sum is {position[SUM]}."

    lists = grid

    def turn(self, position: Position) -> str:
        return "It is your turn."
