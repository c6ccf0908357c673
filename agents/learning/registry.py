"""The table of learners. To add one, write its `Learner`, and list it here."""

from sparring.agents.learning.alphazero.agent import AlphaZeroAgent, DaggerAgent
from sparring.agents.learning.learner import Learner
from sparring.agents.learning.tabular import QTable
from sparring.agents.reversegam.nnue.learner import NNUE
from sparring.agents.reversegam.ntuple import NTuple
from sparring.games.game import Game

LEARNERS: dict[str, type[Learner]] = {
    learner.kind: learner for learner in (QTable, NTuple, NNUE, AlphaZeroAgent, DaggerAgent)
}


def default_learner(game: Game) -> str:
    return QTable.kind if game.rules.reachable is not None else game.spec.learner
