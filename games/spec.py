"""A game's entry in the registry: all that differs from one game to another."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from sparring.core.upward_calls import Upward

if TYPE_CHECKING:
    from sparring.games.rendering import Renderer
    from sparring.games.text.prompts import Wording


@dataclass(frozen=True, eq=False)
class GameSpec:
    """A spec imports its rules lazily, so that importing Sparring does not import Numba."""

    name: str
    gymnasium_name: str
    rules: type | None = None
    """A subclass of `CompiledRules` or `Rules`, from which all the rest is derived."""
    parts: "Callable[..., tuple[Renderer, Wording]] | None" = None
    """A game with its own `PackedRules` gives this in place of `rules`. It takes the game's options
    and returns a renderer and a wording. Those hold the notation, which holds the rules."""
    for_options: "Callable[[Any], GameSpec] | None" = None
    """If the rest depends on the options, this takes the rules and returns the spec for them."""
    solver: Upward = Upward.MINIMAX
    short_name: str = ""  # For a narrow column.
    gives_way: bool = False  # Whether a user's game may take its name, which is a common one.
    aliases: tuple[str, ...] = ()
    jax_env: Upward | None = None  # The function that makes the game's Pgx environment.
    fixed: dict[str, Any] = field(default_factory=dict)  # The options that are always given.
    options: tuple[str, ...] = ()  # The options that a user may give.

    is_in_default_bench: bool = True  # Whether `sparring bench` plays it, when no game is named.
    default_opponent: str = "random"
    default_seat: str = "random"
    baselines: tuple[str, ...] = ("random", "optimal")  # The quick agents, weakest first.
    # The ladder is the baselines and then these agents.
    stronger: tuple[str, ...] = tuple(f"mcts:simulations={n}" for n in (10, 50, 200, 1000))
    ladder_opening: int = 2  # How many random moves open the games that are played for ratings.

    varied_opening: int = 4  # How many random moves give deterministic players 100 distinct games.
    balanced: str | None = None  # The file of even openings, as `package:name`.
    learner: str = "alphazero"  # The default, unless the game is small enough for a table.

    max_moves_left: int = 10_000  # The solver refuses a position with more moves left.
    graded_moves_left: int = 12  # By default a grade solves positions with at most this many left.
    reviewed_moves_left: int = 12  # By default a review solves positions with at most this many.
    clear_lead: float = 1  # An estimated margin that wins nearly nine games in ten.
    exam: str | None = None  # The package that holds its exam.
    tabulates_choices: bool = False  # Whether a grade lists the agent's choice in each position.

    # The game's words for reports and messages. A count of moves left takes the place of `{}`.
    unit: str | None = None  # What a margin counts; None if a game is only won, drawn or lost.
    moves_left_name: str = "moves left"
    moves_left_column: str = "moves left"
    in_endgame: str = "with at most {} moves left"
    before_endgame: str = "with over {} moves left"
    solved_note: str = "Positions with at most {} moves left are solved."
    judged_note: str = "Only positions with at most {} moves left were judged."
    unsolvable_advice: str = "give a later position"

    def counting(self, name: str) -> "GameSpec":
        """Return a copy whose words say `name` where the usual ones say "moves left"."""
        name = name.replace("{", "(").replace("}", ")")  # Braces mark the place of a count.
        words: dict[str, Any] = {
            each.name: each.default.replace(GameSpec.moves_left_name, name)
            for each in fields(self)
            if isinstance(each.default, str) and GameSpec.moves_left_name in each.default
        }
        return replace(self, **words)

    @property
    def gymnasium_id(self) -> str:
        return f"sparring/{self.gymnasium_name}-v0"

    @property
    def pettingzoo_id(self) -> str:
        return f"sparring/{self.name.replace('-', '_')}-v0"
