"""Making games by name, and adding users' own."""

import inspect
import re
from typing import Any

from sparring.core import options
from sparring.core.errors import SparringError
from sparring.core.loading import file_of, load_module
from sparring.core.validation import brief, one_of
from sparring.envs.custom import checks
from sparring.envs.custom.interface import Rules
from sparring.envs.custom.rules import CustomRules
from sparring.envs.custom.spec import custom_spec
from sparring.envs.game import Game
from sparring.envs.spec import GameSpec
from sparring.registry.specs import ALIASES, BUILT_IN, SPECS, register


def make_game(game: str | Game, /, **keywords: Any) -> Game:
    """A game by its name, such as "reversegam" or "race-to-21:goal=30". Keywords are options too.

    "file.py:name" and "package.module:name" first import the code that registers `name`.
    """
    if isinstance(game, Game) and not keywords:
        return game
    if isinstance(game, Game):
        spec, written, module = game.spec, game.options, None
    elif isinstance(game, str):
        name, written = options.split(game)
        source, _, name = name.rpartition(":")
        if source.lower() in SPECS or source.lower() in ALIASES:
            raise SparringError(f"options are written name=value, as in goal=30, not {brief(game)}")
        module = load_module(source) if source else None
        spec = SPECS[one_of("game", ALIASES.get(name.lower(), name.lower()), SPECS)]
        written = {k if k in spec.options else k.lower(): value for k, value in written.items()}
    else:
        raise SparringError(f"a game is a name, or what make_game returns, not {brief(game)}")
    options.check(spec.name, written | keywords, spec.options)
    made = Game(spec, written | keywords)
    origin = file_of(type(made.rules.own)) if isinstance(made.rules, CustomRules) else None
    if module and origin and origin != module.__file__:
        raise SparringError(f"{spec.name} is now the game of {origin}: give each its own name")
    return made


def register_game(name: str, rules: type[Rules]) -> None:
    """Make a subclass of `Rules` a game, for every function and command, with environment ids.

    Registering a name again replaces it, as running a notebook's cell again should.
    """
    spec = _spec_for(name, rules)
    register(spec, Game(spec))


def check_game(game: str | Game) -> None:
    """Play random games, and raise a `SparringError` that says what the rules do wrong, if any."""
    checks.check(make_game(game))


def _spec_for(name: object, rules: object) -> GameSpec:
    if not isinstance(name, str) or not re.fullmatch(r"[a-z][a-z0-9]*(-[a-z0-9]+)*", name):
        raise SparringError(
            f"a game's name is in lower case, as connect-four is, not {brief(name)}"
        )
    camel_case = "".join(word.capitalize() for word in name.split("-"))
    rivals = [spec for spec in SPECS.values() if spec in BUILT_IN or spec.name != name]
    if name in ALIASES or any(s.name == name or s.gymnasium_name == camel_case for s in rivals):
        raise SparringError(f"the name {name} is taken")
    if not (isinstance(rules, type) and issubclass(rules, Rules)):
        raise SparringError(f"rules must be a subclass of sparring.Rules, not {brief(rules)}")
    if inspect.isabstract(rules):
        raise SparringError(
            f"{name} lacks the methods {', '.join(sorted(rules.__abstractmethods__))}"
        )
    return custom_spec(name, camel_case, rules)


def restore_game(name: str, given: dict[str, Any], rules: type[Rules] | None = None) -> Game:
    """Pickles call this. A user's game brings its rules, so that workers need not register it."""
    return make_game(name) if rules is None else Game(_spec_for(name, rules), given)
