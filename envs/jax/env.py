"""What the games share as Pgx environments."""

import dataclasses
import html
from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import pgx

from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.public import public_type
from sparring.core.upward_calls import Upward
from sparring.core.validation import one_of
from sparring.games.game import Game

Array: TypeAlias = Any
Board: TypeAlias = Any  # Any tree of arrays.
Policy: TypeAlias = Callable[[Array, "JaxState"], Array]

_MOST_DRAWN = 16


class Move(NamedTuple):
    board: Board
    over: Array
    reward: Array  # For the side that moved.


@public_type
@dataclasses.dataclass(frozen=True)
class JaxState(pgx.State):  # type: ignore[misc]
    _board: Board
    _env: "Env"

    @property
    def env_id(self) -> str:
        return str(self._env.id)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_board": jax.tree.leaves(self._board)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        shape, leaves = jax.tree.structure(state["_env"].start()), jax.tree.leaves(state["_board"])
        JaxState.__init__(self, **state | {"_board": jax.tree.unflatten(shape, leaves)})

    def replace(self, **changes: Any) -> "JaxState":
        return dataclasses.replace(self, **changes)

    @property
    def _x(self) -> Any:
        """Pgx's drawing functions read this attribute."""
        return self._env.as_pgx_sees(self)

    def to_svg(self, **style: Any) -> str:
        """Pgx's picture, of a game that it has. Any other is drawn as text."""
        if self._env.is_drawn_by_pgx:
            return str(super().to_svg(**style))
        game, second = self._env.game, np.ravel(self._step_count % 2)
        seen = np.asarray(self.observation).reshape(-1, *game.observation_shape)[:_MOST_DRAWN]
        positions = game.rules.from_observations(seen.astype(np.int8))
        positions[:, 0] = second[:_MOST_DRAWN]
        lines = "\n\n".join(map(game.renderer.text, positions)).splitlines()
        rows = (f'<text y="{18 * n}">{html.escape(line)}</text>' for n, line in enumerate(lines, 1))
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{9 * max(map(len, lines))}" '
            f'height="{18 * len(lines) + 6}" xml:space="preserve" '
            f'style="font:14px monospace;background:white">{"".join(rows)}</svg>'
        )

    def save_svg(self, filename: str | Path, **style: Any) -> None:
        with files.replacing(Path(filename), text=True) as file:
            file.write(self.to_svg(**style))


jax.tree_util.register_dataclass(
    JaxState, [each.name for each in dataclasses.fields(JaxState) if each.name != "_env"], ["_env"]
)


class Env(pgx.Env):  # type: ignore[misc]
    """As in Pgx, `init` draws which player moves first, and an illegal action loses."""

    version, num_players = "v0", 2
    is_drawn_by_pgx = False

    def __init__(self, game: Game, policies: dict[str, Callable[[Any], Policy]]) -> None:
        self.game, self._policies = game, policies

    def policy(self, name: str) -> Policy:
        """Get a baseline as a JAX function.

        Args:
            name: "random", or one of the game's other quick baselines, such as "search:depth=1".

        Returns:
            `policy(key, state)`, which gives the action for one game. `vmap` it for a batch.
        """
        return self._policies[one_of("JAX policy", name, self._policies)](self)

    @abstractmethod
    def start(self) -> Board: ...

    @abstractmethod
    def is_legal(self, board: Board, action: Array) -> Array: ...

    @abstractmethod
    def play(self, board: Board, action: Array) -> Move: ...

    @abstractmethod
    def legal(self, board: Board, over: Array) -> Array:
        """The mask of legal actions, which is all true once the game is over."""

    @abstractmethod
    def view(self, board: Board, on_turn: Array) -> Array: ...

    def as_pgx_sees(self, state: JaxState) -> Any:
        raise AttributeError(f"Pgx cannot draw {self.game.name}: use state.save_svg")

    def step(self, state: JaxState, action: Array, key: Array = None) -> JaxState:
        """Play one action. Pgx's own `step` is slower, since each branch unpacks the boards."""
        action = jnp.asarray(action)
        if action.shape or action.dtype.kind not in "iu" or state._env != self:
            raise SparringError(
                f"step takes one State of {self.game.name} and one integer: vmap it for a batch"
            )
        action, going = action.astype(jnp.int32), ~(state.terminated | state.truncated)
        move, is_legal = self.play(state._board, action), self.is_legal(state._board, action)
        board = jax.tree.map(
            lambda a, b: jnp.where(going & is_legal, a, b), move.board, state._board
        )
        reward = going * jnp.where(is_legal, move.reward, -1)
        over = state.terminated | (going & (move.over | ~is_legal))
        return state.replace(
            current_player=state.current_player ^ (going & is_legal),
            observation=self.view(board, True),
            rewards=jnp.where(jnp.arange(2) == state.current_player, reward, -reward).astype("f4"),
            terminated=over,
            legal_action_mask=self.legal(board, over),
            _step_count=state._step_count + going,
            _board=board,
        )

    _step = step

    def _init(self, key: Array) -> JaxState:
        board, false = self.start(), jnp.bool_(False)
        return JaxState(
            jnp.int32(jax.random.bernoulli(key)),
            self.view(board, True),
            jnp.zeros(2, jnp.float32),
            false,
            false,
            self.legal(board, false),
            jnp.int32(0),
            board,
            self,
        )

    def _observe(self, state: JaxState, player_id: Array) -> Array:
        return self.view(state._board, player_id == state.current_player)

    def __reduce__(self) -> Any:
        return Upward.MAKE_JAX.load(), (self.game,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Env) and other.game == self.game

    def __hash__(self) -> int:
        return hash(self.game)

    def __repr__(self) -> str:
        return f"<Pgx environment of {self.game.name}>"


def computed_once(integers: Any) -> Any:
    """Return the same values, after passing them through a loop that inverts them twice.

    XLA fuses nothing across a loop. Otherwise it would compute them anew at each use, and two steps
    in one `jit` would be up to a hundred times as slow.
    """
    return jax.lax.fori_loop(0, 2, lambda _, each: jax.tree.map(jnp.invert, each), integers)


def pick(key: Array, candidates: Array) -> Array:
    """Choose one of the true entries uniformly, with a single random number."""
    counts = jnp.cumsum(candidates)
    return jnp.int32(jnp.argmax(counts > jax.random.uniform(key) * counts[-1]))


def random_policy(env: Env) -> Policy:
    return lambda key, state: pick(key, state.legal_action_mask)
