"""Model files as agents: fitting one to a game, and checking it is sound."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.agent import Agent, Recipe, Wrapper
from sparring.agents.models.functions import fixed_batches
from sparring.agents.models.networks import NetworkAgent, sampler
from sparring.agents.models.outputs import scores_and_values
from sparring.agents.models.runtimes import Input, open_model
from sparring.agents.search.tree_search import TreeSearch, TreeSearchAgent
from sparring.core.errors import PolicyError, SparringError
from sparring.core.validation import brief, one_of
from sparring.games import layouts
from sparring.games.game import Game
from sparring.games.layouts import LAYOUTS, Encoding

_PROBE_BATCH = 32
_ROUNDING, _QUANTISED_ROUNDING = 0.01, 0.25  # Tolerances, relative to an output's size.


class FileNetwork:
    """A model file as a function of observations and masks, which returns scores and any values."""

    def __init__(
        self, game: Game, path: Path, layout: str | None = None, digest: str | None = None
    ) -> None:
        self.game, self.path, self.__name__ = game, path.resolve(), str(path)
        changed = SparringError(f"{path} has changed since it was first loaded")
        try:
            own_digest = _digest(path)
            if digest and not digest.startswith(own_digest):
                raise changed
            self._model = open_model(path)
            self.digest = "+".join([own_digest, *map(_digest, self._model.data_files)])
        except SparringError:
            raise
        except Exception as error:
            raise SparringError(f"cannot load {path}: {brief(error)}") from error
        if digest and not self.digest.startswith(digest):
            raise changed
        # Keywords come in any order, so an input that can be the masks goes last.
        self._inputs = sorted(self._model.inputs, key=self._likeness_to_masks)
        shapes = [each.shape for each in self._inputs]
        if len(shapes) not in (1, 2) or not all(_fits(s, (game.action_count,)) for s in shapes[1:]):
            raise SparringError(
                f"{path} must take the observations, and perhaps the masks, not {shapes}"
            )
        self.encoding = Encoding(
            game.observation_shape, self._layout(shapes[0], layout), self._inputs[0].dtype
        )
        self._batches = (shapes[0][0],) * 2 if shapes[0][0] else self._model.batches
        start = game.init()
        first, again = (self(start.observation, start.legal_action_mask) for _ in range(2))
        if not np.allclose(first[0], again[0], rtol=1e-3, atol=1e-5, equal_nan=True):
            raise SparringError(f"{path} answers differently each time: export it after .eval()")
        scores_vary, values_vary = self._vary_with_the_batch()
        if scores_vary:
            raise SparringError(
                f"{path} answers a position differently from one batch to another, as batch "
                "normalisation and dropout do in training mode: export it after .eval()"
            )
        self.has_value = len(first) > 1 and not values_vary

    def __call__(self, observations: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, ...]:
        given = [self.encoding.encode(observations)]
        given += [masks.astype(each.dtype) for each in self._inputs[1:]]
        parts = [
            self._run([each[rows] for each in given])
            for rows in fixed_batches(len(masks), *self._batches)
        ]
        return tuple(np.concatenate(each)[: len(masks)] for each in zip(*parts, strict=True))

    def __reduce__(self) -> Any:
        return FileNetwork, (self.game, self.path, self.encoding.layout, self.digest)

    def _run(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        named = {each.name: array for each, array in zip(self._inputs, inputs, strict=True)}
        count, actions = len(inputs[0]), self.game.action_count
        try:
            outputs = scores_and_values(self._model.run(named), actions, self._model.output_names)
            scores, *more = map(np.asarray, outputs)
        except Exception as error:
            raise PolicyError(f"{self.path.name} raised {brief(error)}") from error
        if scores.shape != (count, actions) or scores.dtype.kind not in "iuf":
            raise PolicyError(
                f"the first output of {self.path.name} must score the actions, in the shape "
                f"{count, actions}, and is {scores.dtype} of shape {scores.shape}"
            )
        return [scores, *(values.reshape(count) for values in more if values.size == count)]

    def _likeness_to_masks(self, given: Input) -> int:
        fits = _fits(given.shape, (self.game.action_count,))
        return fits + (fits and "mask" in given.name.lower())

    def _vary_with_the_batch(self) -> tuple[bool, bool]:
        """Say whether the scores, and whether the values, depend on the rest of the batch.

        The probed positions keep their rows and their batch size, so even 16-bit sums round alike.
        """
        size = int(np.clip(_PROBE_BATCH, *self._batches))
        kept, line = max(1, size // 4), layouts.random_positions(self.game)
        varied = np.random.default_rng(0).integers(len(line), size=size)
        batches = line[varied], line[np.where(np.arange(size) < kept, varied, 0)]
        try:
            outputs = [self(each.observation, each.legal_action_mask) for each in batches]
        except PolicyError:  # It may take only single positions. If not, play will show the cause.
            return False, False
        scores, other_scores, *values = (
            np.nan_to_num(output[:kept].astype(float), posinf=0, neginf=0)
            for pair in zip(*outputs, strict=True)
            for output in pair
        )
        legal = batches[0].legal_action_mask[:kept]
        limit = _QUANTISED_ROUNDING if self._model.quantises_batches else _ROUNDING
        return (
            abs(scores - other_scores)[legal].mean() > limit * abs(scores[legal]).mean(),
            bool(values) and abs(values[0] - values[1]).mean() > limit,
        )

    def _layout(self, shape: tuple[int | None, ...], wanted: str | None) -> str:
        native = self.game.observation_shape
        shapes = {layout: Encoding(native, layout).shape for layout in LAYOUTS}
        fitting = [layout for layout in LAYOUTS if _fits(shape, shapes[layout])]
        takes = f"{self.path.name} takes the shape {str(shape).replace('None', 'n')}"
        if not fitting:
            known = (str(("n", *each)).replace("'", "") for each in dict.fromkeys(shapes.values()))
            raise SparringError(f"{takes}, but {self.game.name} gives {' or '.join(known)}")
        if wanted is None:
            return layouts.require_one(self.path.name, native, fitting, ":layout={} to its name")
        if one_of("layout", wanted, LAYOUTS) not in fitting:
            raise SparringError(f"{takes}, which fits {' and '.join(fitting)}, not {wanted}")
        return wanted


class FileAgent(Wrapper, tag="file"):
    """With `simulations` or a `method`, the network guides a tree search."""

    def __init__(
        self,
        game: Game,
        path: Path,
        digest: str | None = None,
        *,
        layout: str | None = None,
        temperature: float = 0,
        simulations: int | None = None,
        method: str | None = None,
    ) -> None:
        self._network = FileNetwork(game, path, layout, digest)
        self._options = {"temperature": temperature, "simulations": simulations, "method": method}
        super().__init__(_player(self._network, temperature, simulations, method))

    def recipe(self) -> Recipe:
        network = self._network
        given = self._options | {"layout": network.encoding.layout}
        return "file", network.path, network.digest, given

    @classmethod
    def from_recipe(cls, game: Game, /, *arguments: Any) -> Agent:
        path, digest, given = arguments
        return cls(game, path, digest, **given)


def _player(
    network: FileNetwork, temperature: float, simulations: int | None, method: str | None
) -> Agent:
    game, path = network.game, network.__name__
    if simulations is None:
        simulations = 0 if method is None else 64
    search = TreeSearch(network, simulations, method="gumbel" if method is None else method)
    if (sampling := sampler(game, search, temperature)) or not search.simulations:
        return sampling or NetworkAgent(game, network)
    if not network.has_value:
        raise SparringError(
            f"{path} cannot search: its second output, or the one named value, must be a value for "
            "each board, the same in any batch (export it after .eval())"
        )
    return TreeSearchAgent(game, search)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _fits(shape: tuple[int | None, ...], one: tuple[int, ...]) -> bool:
    return len(shape) == 1 + len(one) and all(
        a in (None, b) for a, b in zip(shape[1:], one, strict=True)
    )
