"""The `Diagram`s of 0.2.0 and 0.3.0, whose pickles held the game's renderer and its parts."""

from typing import Any

from sparring.games.game import make_game
from sparring.storage.pickles_format_1 import restore_game


class _Part:
    """Stands in for rules, a notation or a renderer, and holds its attributes."""

    name: str
    rules: "_Part | CustomRules"

    def picture(self, *arguments: Any) -> Any:
        rules = self.rules
        game = rules.game if isinstance(rules, CustomRules) else make_game(rules.name)
        return game.renderer.picture(*arguments)


class CustomRules:
    def __init__(self, name: str, kind: type, /, **options: Any) -> None:
        self.game = restore_game(name, options, kind)


Race = RaceNotation = RaceRenderer = CustomNotation = CustomRenderer = _Part
Reversegam = ReversegamNotation = ReversegamRenderer = _Part
