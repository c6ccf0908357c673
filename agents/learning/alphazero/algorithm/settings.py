"""All that can be set, as in `learner="alphazero:width=256,blocks=2"`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    width: int = 192
    """Units in each layer of the perceptron, or channels in each convolution."""
    blocks: int = 3
    """Residual blocks, of two layers each."""
    simulations: int = 32
    """Simulations for each move of self-play. Gumbel search improves a policy with very few."""
    games_in_round: int = 512
    games_in_job: int = 256
    """Games that one worker plays side by side."""
    threads: int = 1
    """Threads that share a job's games, so that the GPU works while trees are walked."""
    half_precision: bool = False
    """Whether the network computes in bfloat16. Its weights stay float32."""
    random_moves: int = 8
    """The most random moves that open a game, to show the network lines it would never play."""
    trace_decay: float = 0.9
    """A value's target blends the searches that follow it with the result, as in TD(λ)."""
    buffer_rounds: int = 24
    """The most rounds in the buffer. It starts shorter, since early games are soon out of date."""
    reuse: float = 4.0
    """How often a position is learned from, on average."""
    batch_size: int = 1024
    value_weight: float = 6.0
    learning_rate: float = 0.02
    """Muon's initial rate. The output layer and the biases learn by Adam, at a tenth of it."""
    weight_decay: float = 0.02
    averaging: float = 0.997
    """The decay of the moving average of the weights. The average plays, not the latest."""
