"""AlphaZero as a learner of `sparring.train`. Its network is kept as plain arrays.

The algorithm is in the folder `algorithm`, which stands alone. PyTorch is imported only to train,
or to play another network than the perceptron.
"""

from collections.abc import Callable, Mapping
from typing import Any, Self

from numpy.typing import NDArray

from sparring.agents.agent import Recipe
from sparring.agents.learning.alphazero.perceptron import Perceptron
from sparring.agents.learning.learner import Arrays, Learner, PlayRound, TrainingRun
from sparring.agents.search.tree_search import TreeSearch, TreeSearchAgent
from sparring.core.errors import SparringError, require_extra
from sparring.core.interrupts import uninterrupted
from sparring.games.game import Game

USUAL_SIMULATIONS = 64
_KIND_BY_FIRST_LAYER = {"stem": "perceptron", "entry": "conv", "module": "yours"}


class AlphaZeroAgent(TreeSearchAgent, Learner):
    """Searches with its network. A user's own module is kept as `template`, to load arrays into."""

    kind = "alphazero"
    train_arguments = ("device", "network", "workers")
    play_options = ("simulations", "network", "device")

    def __init__(
        self,
        game: Game,
        arrays: Mapping[str, NDArray[Any]] | None = None,
        simulations: int = USUAL_SIMULATIONS,
        template: Any = None,
        device: str = "cpu",
    ) -> None:
        assert arrays is not None  # `start_training` has PyTorch draw the first weights.
        self.template, self.device = template, device
        kinds = [_KIND_BY_FIRST_LAYER.get(name.partition(".")[0]) for name in arrays]
        self.network_kind = next(filter(None, kinds), "perceptron")
        super().__init__(game, TreeSearch(_missing_network, simulations))
        self.name = self.kind
        self._set_weights(dict(arrays))

    @property
    def default_games(self) -> int:  # type: ignore[override]
        every = self.rules.reachable
        if every is None:
            return 100_000
        return 10_000 if len(every) < 10_000 else 50_000

    @classmethod
    def start_training(cls, run: TrainingRun, resumed: Self | None) -> tuple[Self, PlayRound]:
        with require_extra("torch", "PyTorch"):
            from sparring.agents.learning.alphazero import training, weights
        saved = None
        if resumed:
            saved = training.Resumed(resumed.network_kind, resumed.arrays(), resumed.template)
        game, log, trainer = run.game, run.log, training.make_trainer(run, saved)
        arrays, template = weights.weights(trainer.average), weights.template(trainer.network)
        agent = cls(game, arrays, template=template, device=trainer.device)
        run_jobs = run.start_workers(lambda: training.warm_up(trainer))

        def play_round(most_games: int) -> dict[str, float]:
            count = min(most_games, trainer.settings.games_in_round)
            losses = trainer.learn(list(run_jobs(trainer.self_play_jobs(count))))
            with uninterrupted():
                try:
                    agent._set_weights(weights.weights(trainer.average))
                except ValueError:
                    raise SparringError("the weights have diverged: lower learning_rate") from None
                run.optimiser_state.update(training.optimiser_state(trainer))
                log.games += count
            return losses

        return agent, play_round

    def with_options(self, **given: Any) -> "AlphaZeroAgent":
        template, device = self.template, self.device
        if given.keys() & {"network", "device"}:
            with require_extra("torch", "PyTorch"):
                from sparring.agents.learning.alphazero import weights
            device = weights.checked_device(given.get("device")) or device
            if "network" in given:
                _, make = weights.chosen(self.game, given["network"], self.network_kind)
                template = weights.placeholder(make) if make else None
        if self.network_kind == "yours" and template is None:
            _missing_network()
        simulations = given.get("simulations", self.tree_search.simulations)
        agent = AlphaZeroAgent(self.game, self._arrays, simulations, template, device)
        agent.name = self.name
        return agent

    def without_search(self) -> "AlphaZeroAgent":
        return self.with_options(simulations=0)

    def arrays(self) -> Arrays:
        return self._arrays

    def copy(self) -> Self:
        return type(self)(self.game, self._arrays, template=self.template)

    def recipe(self) -> Recipe:
        origin = None if self.template is None else self.template.origin
        return self.kind, self._arrays, self.tree_search.simulations, origin

    @classmethod
    def from_recipe(cls, game: Game, /, *arguments: Any) -> "AlphaZeroAgent":
        arrays, simulations, origin = arguments
        agent = cls(game, arrays, simulations)
        return agent if origin is None else agent.with_options(network=origin)

    def __reduce__(self) -> Any:
        """Each process makes the network again, on the device if it has one."""
        made_from = self.game, self._arrays, self.tree_search.simulations, self.template
        return AlphaZeroAgent, (*made_from, self.device), {"name": self.name, "spec": self.spec}

    def _set_weights(self, arrays: Arrays) -> None:
        network: Callable[..., Any] = _missing_network
        if self.network_kind == "perceptron":
            network = Perceptron(self.game, arrays)
        elif self.network_kind == "conv" or self.template is not None:
            with require_extra("torch", "PyTorch"):
                from sparring.agents.learning.alphazero import weights
            network = weights.for_play(self.game, arrays, self.template, self.device)
        self._arrays, self.network, self.tree_search.network = arrays, network, network


def _missing_network(*_: object) -> None:
    raise SparringError(
        "this agent has a network of your own, and its file holds only the weights: name the "
        "function that makes the network, as in agent.npz:network=my.py:make"
    )
