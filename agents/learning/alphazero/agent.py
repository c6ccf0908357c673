"""AlphaZero and DAgger as learners of `sparring.train`. The network is kept as plain arrays.

The algorithm is in the folder `algorithm`, which stands alone. PyTorch is imported only to train,
or to play another network than the perceptron.
"""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

from numpy.typing import NDArray

from sparring.agents.agent import SELF_PLAY, Recipe
from sparring.agents.learning.alphazero.perceptron import Perceptron
from sparring.agents.learning.learner import Arrays, Learner, PlayRound, TrainingRun
from sparring.agents.models.networks import sampler
from sparring.agents.search.move_values import has_slow_teacher
from sparring.agents.search.tree_search import TreeSearch, TreeSearchAgent
from sparring.core.errors import SparringError, require_extra
from sparring.core.interrupts import uninterrupted
from sparring.core.random_keys import Keys
from sparring.games.arrays import Actions, Floats, Positions
from sparring.games.game import Game
from sparring.games.histories import Histories

if TYPE_CHECKING:
    from sparring.agents.learning.alphazero.training import Method

USUAL_SIMULATIONS = 64
_KIND_BY_FIRST_LAYER = {"stem": "perceptron", "entry": "conv", "module": "yours"}


class AlphaZeroAgent(TreeSearchAgent, Learner):
    """Searches with its network. A user's own module is kept as `template`, to load arrays into."""

    kind = "alphazero"
    train_arguments: ClassVar[tuple[str, ...]] = ("device", "network", "workers")
    play_options = ("simulations", "temperature", "network", "device")

    def __init__(
        self,
        game: Game,
        arrays: Mapping[str, NDArray[Any]] | None = None,
        simulations: int = USUAL_SIMULATIONS,
        template: Any = None,
        device: str = "cpu",
        temperature: float = 0,
    ) -> None:
        assert arrays is not None  # `start_training` has PyTorch draw the first weights.
        self.template, self.device, self.temperature = template, device, temperature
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

    @staticmethod
    def method() -> "Method":
        from sparring.agents.learning.alphazero.searching import METHOD

        return METHOD

    @classmethod
    def start_training(cls, run: TrainingRun, resumed: Self | None) -> tuple[Self, PlayRound]:
        with require_extra("torch", "PyTorch"):
            from sparring.agents.learning.alphazero import training, weights
        saved = None
        if resumed:
            saved = training.Resumed(resumed.network_kind, resumed.arrays(), resumed.template)
        game, log, trainer = run.game, run.log, training.make_trainer(cls.method(), run, saved)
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
        temperature = given.get("temperature", self.temperature)
        simulations = given.get("simulations", 0 if temperature else self.tree_search.simulations)
        agent = type(self)(self.game, self._arrays, simulations, template, device, temperature)
        agent.name = self.name
        return agent

    def act(self, positions: Positions, keys: Keys, histories: Histories | None = None) -> Actions:
        return (self._sampler.act if self._sampler else super().act)(positions, keys)

    def action_probabilities(self, positions: Positions) -> Floats | None:
        if self._sampler:
            return self._sampler.action_probabilities(positions)
        return super().action_probabilities(positions)

    def without_search(self) -> "AlphaZeroAgent":
        return self.with_options(simulations=0)

    def arrays(self) -> Arrays:
        return self._arrays

    def copy(self) -> Self:
        return type(self)(self.game, self._arrays, template=self.template)

    def recipe(self) -> Recipe:
        origin = None if self.template is None else self.template.origin
        return self.kind, self._arrays, self.tree_search.simulations, origin, self.temperature

    @classmethod
    def from_recipe(cls, game: Game, /, *arguments: Any) -> "AlphaZeroAgent":
        arrays, simulations, origin, temperature = arguments
        agent = cls(game, arrays, simulations, temperature=temperature)
        return agent if origin is None else agent.with_options(network=origin)

    def __reduce__(self) -> Any:
        """Each process makes the network again, on the device if it has one."""
        made_from = self.game, self._arrays, self.tree_search.simulations, self.template
        state = {"name": self.name, "spec": self.spec}
        return type(self), (*made_from, self.device, self.temperature), state

    def _set_weights(self, arrays: Arrays) -> None:
        network: Callable[..., Any] = _missing_network
        if self.network_kind == "perceptron":
            network = Perceptron(self.game, arrays)
        elif self.network_kind == "conv" or self.template is not None:
            with require_extra("torch", "PyTorch"):
                from sparring.agents.learning.alphazero import weights
            network = weights.for_play(self.game, arrays, self.template, self.device)
        self._arrays, self.network, self.tree_search.network = arrays, network, network
        self._sampler = sampler(self.game, self.tree_search, self.temperature)


class DaggerAgent(AlphaZeroAgent):
    """The same agent, taught by the teacher. So AlphaZero can go on from it."""

    kind = "dagger"
    train_arguments = ("opponent", *AlphaZeroAgent.train_arguments)

    @classmethod
    def default_opponents(cls, game: Game, baselines: list[str]) -> list[str]:
        """Others show it dangers that it never sets itself, such as the loss of all its discs."""
        return [SELF_PLAY, *baselines]

    @property
    def default_games(self) -> int:  # type: ignore[override]
        return 5_000 if has_slow_teacher(self.game) else super().default_games // 2

    @staticmethod
    def method() -> "Method":
        from sparring.agents.learning.alphazero.dagger import METHOD

        return METHOD


def _missing_network(*_: object) -> None:
    raise SparringError(
        "this agent has a network of your own, and its file holds only the weights: name the "
        "function that makes the network, as in agent.npz:network=my.py:make"
    )
