"""`TreeSearch`: Monte Carlo tree search for a batch of games, guided by a user's network."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from sparring.agents.agent import USUAL_MATCH_GAMES, Agent, Recipe, Traits
from sparring.agents.search import tree_kernels
from sparring.agents.search.tree_kernels import Forest, halving_schedule
from sparring.core.errors import PolicyError, SparringError
from sparring.core.public import public
from sparring.core.random_keys import Keys, Purpose, derive, numbered_keys, uniform
from sparring.core.validation import as_array, brief, flag, is_module, one_of, whole_number
from sparring.games.arrays import Actions, Flags, Float32s, Floats, Ints, Positions, Step
from sparring.games.game import Game, make_game
from sparring.games.histories import Histories
from sparring.games.state import State, unwrap

MAX_SIMULATIONS, MAX_BYTES = 1_000_000, 8 << 30
_DIRICHLET_ALPHA, _DIRICHLET_SHARE = 0.3, 0.25
_SIMULATIONS_IN_BATCH = 1 << 16


@public
@dataclass(frozen=True, eq=False)
class SearchResult:
    """What `TreeSearch.run` found in `n` positions. Values are for the side to move, from -1 to 1.

    Attributes:
        action: `(n,)`: the action to play.
        action_weights: `(n, action_count)`: the policy to train towards. Each row adds up to 1.
        value: `(n,)`: the position's value, as the mean over the simulations.
        action_values: `(n, action_count)`: each action's value, or NaN if it was not tried.
        visit_counts: `(n, action_count)`: how many simulations began with each action.

    Examples:
        >>> game = sparring.make_game("race-to-21")
        >>> search = sparring.TreeSearch(lambda _, masks: (0 * masks, np.zeros(len(masks))), 8)
        >>> found = search.run(game, game.parse([19]))
        >>> found.action_values.tolist(), found.visit_counts.tolist()
        ([[-0.75, 1.0]], [[4, 4]])
    """

    action: Actions
    action_weights: Float32s
    value: Float32s
    action_values: Float32s
    visit_counts: Ints


@public
class TreeSearch:
    """Monte Carlo tree search for a batch of positions, guided by your network.

    Call `run` to search positions. The search is also an agent, for any game that its network fits.

    Args:
        network: A function of `observations`, int8 of shape `(n, *observation_shape)`, and `masks`,
            bool of shape `(n, action_count)`. It returns logits, `(n, action_count)`, and values
            from -1 to 1 for the side to move, `(n,)`, as arrays or tensors. It is called once for
            the roots and once for each simulation, always with the whole batch. A `torch.nn.Module`
            gets tensors instead, on its own device and of its own type, and the masks only if it
            takes them. It runs in evaluation mode, without gradients, and is left as it was.
        simulations: How many to run for each position. With 0 the network's logits alone decide.
        method: "gumbel" for sequential halving (Danihelka et al., 2022), or "puct" for the search
            of AlphaZero.

    Examples:
        >>> def network(observations, masks):
        ...     return np.zeros(masks.shape), np.zeros(len(masks))
        >>> search = sparring.TreeSearch(network, simulations=32)
        >>> sparring.match("race-to-21", search, "random", games=20).score > 0.5
        True
    """

    def __init__(
        self, network: Callable[..., Any], simulations: int = 64, *, method: str = "gumbel"
    ) -> None:
        if not callable(network):
            raise SparringError(f"a network must be callable, not {brief(network)}")
        self.network = network
        self.simulations = whole_number("simulations", simulations, 0, MAX_SIMULATIONS)
        self.method = one_of("method", method, ("gumbel", "puct"))

    def run(
        self, game: Game | str, state: State, *, seed: int = 0, explore: bool = False
    ) -> SearchResult:
        """Search each position of a state.

        Args:
            game: The state's game, or any name for it that `make_game` takes.
            state: The `n` positions. A finished game gets its result as its value, action 0 and
                equal weights.
            seed: With a position's row, this fixes the noise of `explore`.
            explore: Whether to add the method's noise, as self-play needs. Without it, a position
                always gets the same result.

        Returns:
            The action to play in each position, with the policy and the values that were found.

        Raises:
            PolicyError: The network raised, or gave a wrong shape, a NaN or a value beyond ±3.
            SparringError: The state is of another game, or the trees could outgrow 8 GiB.

        Examples:
            >>> game = sparring.make_game("reversegam")
            >>> search = sparring.TreeSearch(lambda _, masks: (0 * masks, np.zeros(len(masks))))
            >>> search.run(game, game.init(3), explore=True).action_weights.shape
            (3, 65)
        """
        if isinstance(game, str) and isinstance(state, State) and state._game.name == game:
            game = cast(Game, state._game)  # It need not be registered in this process.
        elif isinstance(game, str):
            game = make_game(game)
        if not isinstance(game, Game):
            raise SparringError(f"game must be the state's game, from make_game, not {brief(game)}")
        roots = unwrap(game, state)
        keys = numbered_keys(seed, np.arange(len(roots)))
        return search(self, game, roots, keys if flag("explore", explore) else None)

    def __repr__(self) -> str:
        return f"<TreeSearch: {self.simulations} simulations of {self.method}>"


def search(settings: TreeSearch, game: Game, roots: Positions, keys: Keys | None) -> SearchResult:
    """Search the roots. With `keys`, add the method's exploration noise."""
    with _called_on_arrays(game, settings.network) as network:
        return _search(settings, network, game, roots, keys)


@contextlib.contextmanager
def _called_on_arrays(game: Game, network: Any) -> Iterator[Callable[..., Any]]:
    if not is_module(network):
        yield network
        return
    from sparring.agents.models import torch_modules

    with torch_modules.evaluating(network):
        yield torch_modules.ModuleNetwork(game, network).answer


def _search(
    settings: TreeSearch,
    network: Callable[..., Any],
    game: Game,
    roots: Positions,
    keys: Keys | None,
) -> SearchResult:
    rules, simulations, is_gumbel = game.rules, settings.simulations, settings.method == "gumbel"
    shape = len(roots), game.action_count
    size = tree_kernels.most_bytes(len(roots), roots.shape[1], simulations, game.action_count)
    if size > MAX_BYTES:
        raise SparringError(
            f"{len(roots):,} trees of {simulations:,} simulations may need "
            f"{size / 2**30:,.1f} GiB, and the limit is {MAX_BYTES >> 30}: search fewer at once"
        )
    forest = tree_kernels.new_forest(roots, simulations, game.action_count)
    step = rules.observe(roots)
    step.rewards[step.over] = -np.sign(rules.margins(roots[step.over]))
    finished, legal = step.over, step.masks.astype(np.bool_)
    if len(roots):
        _grow(network, game, forest, 0, step)

    noise, scratch = np.zeros(shape, np.float32), np.empty(game.action_count, np.float32)
    if keys is not None and is_gumbel:
        noise[legal] = -np.log(-np.log(_uniforms(keys, legal)))
    elif keys is not None:
        tree_kernels.mix_into_priors(forest, _dirichlet(keys, legal), _DIRICHLET_SHARE)
    positions, actions = roots.copy(), np.empty(len(roots), np.int64)
    for simulation, due_visits in enumerate(_schedule(simulations if len(roots) else 0), 1):
        tree_kernels.descend(forest, is_gumbel, noise, due_visits, scratch, positions, actions)
        _grow(network, game, forest, simulation, rules.step(positions, actions))

    visits, chosen = np.zeros(shape, np.int64), np.zeros(len(roots), np.int64)
    q, weights = np.full(shape, np.nan, np.float32), np.zeros(shape, np.float32)
    tree_kernels.read_roots(forest, noise, scratch, visits, q, weights, chosen)
    if not is_gumbel and simulations:
        weights, chosen = (visits / simulations).astype(np.float32), visits.argmax(axis=1)
        if keys is not None:
            drawn = uniform(keys, Purpose.EXPLORATION)[:, None] * simulations
            chosen = (visits.cumsum(axis=1) > drawn).argmax(axis=1)
    tree_kernels.apply_proofs(forest, chosen)
    weights[finished] = 1 / game.action_count
    return SearchResult(chosen, weights, forest.nodes["value"][: len(roots)].copy(), q, visits)


def _grow(
    network: Callable[..., Any], game: Game, forest: Forest, simulation: int, step: Step
) -> None:
    try:
        answer = network(step.observations, step.masks.view(np.bool_).copy())
    except SparringError:
        raise
    except Exception as error:
        raise PolicyError(f"the network raised {brief(error)}") from error
    logits, values = _checked(answer, *step.masks.shape)
    row = tree_kernels.grow(
        forest, simulation, step.positions, step.rewards, step.over, step.masks, logits, values
    )
    if row >= 0:
        where = game.notation.format(step.positions[row])
        what = "NaN or infinity"
        if tree_kernels.MOST_VALUE <= abs(values[row]) < np.inf:
            what = f"the value {values[row]:g}, far outside -1 to 1,"
        raise PolicyError(f"the network returned {what} in position {where!r}")


def _checked(answer: Any, count: int, action_count: int) -> tuple[Float32s, Float32s]:
    is_pair = isinstance(answer, (tuple, list)) and len(answer) == 2
    logits, values = (as_array(answer[0]), as_array(answer[1])) if is_pair else (None, None)
    if (
        logits is None
        or values is None
        or not (logits.dtype.kind in "iuf" and values.dtype.kind in "iuf")
    ):
        got = brief(answer)
    elif logits.shape != (count, action_count) or values.shape not in ((count,), (count, 1)):
        got = f"the shapes {logits.shape} and {values.shape}"
    else:
        return _as_float32(logits), _as_float32(values.reshape(count))
    raise PolicyError(
        f"the network must return logits of shape {count, action_count} and values of shape "
        f"({count},), not {got}"
    )


def _as_float32(numbers: NDArray[Any]) -> Float32s:
    """Convert to contiguous float32, so that the kernels compile only once."""
    if numbers.dtype == np.float32 and numbers.flags.carray:
        return numbers
    with np.errstate(over="ignore"):  # A mask may be float64's lowest number.
        return numbers.astype(np.float32, order="C")


@functools.lru_cache(maxsize=4)
def _schedule(simulations: int) -> Ints:
    return np.ascontiguousarray(halving_schedule(simulations).T)


def _uniforms(keys: Keys, legal: Flags) -> Floats:
    """A number above 0 and below 1 for each legal action."""
    rows, actions = np.divmod(np.flatnonzero(legal), legal.shape[1])
    return np.maximum(uniform(derive(keys[rows], actions), Purpose.EXPLORATION), 2.0**-54)


def _dirichlet(keys: Keys, legal: Flags) -> Float32s:
    from scipy.special import gammaincinv

    gammas = np.zeros(legal.shape)
    gammas[legal] = gammaincinv(_DIRICHLET_ALPHA, _uniforms(keys, legal))
    return _as_float32(gammas / gammas.sum(axis=1, keepdims=True))


class TreeSearchAgent(Agent):
    """Plays by a search without noise, so it always plays the same move in a position."""

    def __init__(self, game: Game, tree_search: TreeSearch) -> None:
        Agent.__init__(self, game)
        self.tree_search = tree_search
        network, simulations = tree_search.network, tree_search.simulations
        name = getattr(network, "__name__", type(network).__name__)
        self.name = f"{name}:simulations={simulations}"
        self.traits = Traits(
            batch_size=max(1, min(512, _SIMULATIONS_IN_BATCH // (simulations + 1))),
            needs_only_observations=not simulations,
            match_games=200 if simulations else USUAL_MATCH_GAMES,
        )

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        parts = np.array_split(positions, -(-len(positions) // self.traits.batch_size))
        return np.concatenate([search(self.tree_search, self.game, p, None).action for p in parts])

    def recipe(self) -> Recipe:
        return "given", self.tree_search

    def action_probabilities(self, positions: Positions) -> Floats | None:
        actions = self.act(positions, np.zeros(len(positions), np.uint64))
        return np.equal.outer(actions, np.arange(self.game.action_count)).astype(float)
