"""Making games by name, and adding users' own."""

import functools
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
from sparring.envs.game import Game
from sparring.envs.spec import GameSpec
from sparring.registry.game_table import ALIASES, BUILT_IN, SPECS, register


def make_game(game: str | Game, /, **keywords: Any) -> Game:
    """Make a game from its name and options.

    Args:
        game: A name, such as "reversegam", with any options after a colon, as in
            "race-to-21:goal=30". "file.py:name" and "package.module:name" first import the code
            that registers `name`. A `Game` is returned as it is, or remade with `keywords`.
        **keywords: The game's options. They replace those written in the name.

    Returns:
        The game, which every function takes in place of a name.

    Raises:
        SparringError: If the game or an option is unknown, or an option's value is not allowed.

    Examples:
        >>> game = sparring.make_game("race-to-21", goal=30)
        >>> game.name, game.action_count
        ('race-to-21:goal=30', 2)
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
    """Add a game of your own, for every function and command, with environment ids.

    Registering a name again replaces the game, so a notebook's cell can be run twice.

    Args:
        name: Words in lower case, joined by hyphens. "connect-four" gets the Gymnasium id
            "sparring/ConnectFour-v0" and the PettingZoo id "sparring/connect_four-v0".
        rules: A subclass of `Rules`: the class itself, not an instance.

    Raises:
        SparringError: If the name is malformed or taken by another game, or if the rules lack a
            method or fail on the first board.

    Examples:
        >>> class Pile(sparring.Rules):  # Take 1 or 2 of 4 stones. The last to take wins.
        ...     action_count = 2
        ...     def start(self): return [4]
        ...     def legal_actions(self, boards, players): return boards > [0, 1]
        ...     def play(self, boards, players, actions): return boards - 1 - actions[:, None]
        ...     def is_over(self, boards, players): return boards[:, 0] == 0
        ...     def result(self, boards, players): return np.full(len(boards), -1)
        ...     def observe(self, boards, players): return boards == np.arange(5)
        >>> sparring.register_game("pile", Pile)
        >>> sparring.make_game("pile").observation_shape
        (5,)
    """
    spec = _spec_for(name, rules)
    register(spec, Game(spec))


def check_game(game: str | Game) -> None:
    """Play 200 random games, to check that a game's rules keep the contract of `Rules`.

    Args:
        game: A game or its name.

    Raises:
        SparringError: If they do not. It names the method at fault, or says that a position can
            repeat, and gives a position that shows it.

    Examples:
        >>> sparring.check_game("race-to-21")
    """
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
    return _custom_spec(name, camel_case, rules)


@functools.lru_cache(64)
def _custom_spec(name: str, gymnasium_name: str, rules: type[Rules]) -> GameSpec:
    parameters = inspect.signature(rules).parameters.values()
    known = tuple(each.name for each in parameters if each.default is not each.empty)
    unit = None if rules.max_margin == 1 else "points"
    return GameSpec(name, gymnasium_name, rules, options=known, unit=unit)


def restore_game(name: str, given: dict[str, Any], rules: type[Rules] | None = None) -> Game:
    """Pickles call this. A user's game brings its rules, so that workers need not register it."""
    if rules is None or SPECS.get(name) in BUILT_IN:
        return make_game(name, **given)
    return Game(_spec_for(name, rules), given)
