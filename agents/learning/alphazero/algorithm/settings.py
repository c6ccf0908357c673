"""All that can be set, as in `learner="alphazero:width=256,blocks=2"`."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrainerSettings:
    """The network, and how it learns, whatever plays its games."""

    width: int = 192
    """Units in each layer of the perceptron, or channels in each convolution."""
    blocks: int = 3
    """Residual blocks, of two layers each."""
    games_in_round: int = 512
    games_in_job: int = 256
    """Games that one worker plays side by side."""
    half_precision: bool = False
    """Whether the network computes in bfloat16. Its weights stay float32."""
    cuda_graphs: bool = True
    """Whether a GPU replays the network as a CUDA graph while it plays, which saves launches."""
    random_moves: int = 8
    """The most random moves that open a game, to show the network lines it would never play."""
    buffer_share: float = 0.2
    """The share of the rounds so far that the buffer keeps, since early games go out of date."""
    buffer_rounds: int = 24
    """The most rounds in the buffer."""
    reuse: float = 4.0
    """How often a position is learned from, on average."""
    batch_size: int = 1024
    value_weight: float = 6.0
    reverse_share: float = 0.0
    """The share of the policy's loss that is the reverse KL divergence, not the cross-entropy. That
    charges each move for how bad it is, whereas the cross-entropy minds all bad moves alike."""
    learning_rate: float = 0.02
    """Muon's initial rate. The output layer and the biases learn by Adam, at a tenth of it."""
    weight_decay: float = 0.02
    averaging: float = 0.997
    """The decay of the moving average of the weights. The average plays, not the latest."""


@dataclass(frozen=True)
class Settings(TrainerSettings):
    """The trainer's settings, and those of self-play by tree search."""

    simulations: int = 32
    """Simulations for each move of self-play. Gumbel search improves a policy with very few."""
    threads: int = 1
    """Threads that share a job's games, so that the GPU works while trees are walked."""
    trace_decay: float = 0.9
    """A value's target blends the searches that follow it with the result, as in TD(λ)."""
