"""The agents that only Reversegam has, weakest first, as rows of the table of loaders."""

from sparring.agents.reversegam import heuristics, rated, search_agents
from sparring.agents.reversegam.gtp import Engine
from sparring.agents.reversegam.uct import UCT
from sparring.agents.spec import Loader

_FULL, _MEDIUM, _SMALL = ("reversegam",), ("reversegam-6x6",), ("reversegam-4x6", "reversegam-4x4")
_BOARDS = (*_FULL, *_MEDIUM, *_SMALL)

LOADERS = (
    Loader("worst", heuristics.worst, "the fewest flips", _BOARDS),
    Loader(
        "corner-side-best",
        heuristics.corner_side_best,
        "any corner; else any edge square; else the most flips",
        _BOARDS,
    ),
    Loader("corner-best", heuristics.corner_best, "any corner; else the most flips", _BOARDS),
    Loader("weighted", heuristics.weighted, "the best sum of square weights", _FULL),
    Loader("mcts", UCT, "tree search with random rollouts, compiled", _BOARDS),
    Loader("search", search_agents.Search, "alpha-beta over a learned evaluation", _FULL + _MEDIUM),
    Loader("rated", rated.rated, "at that Elo, with mostly small mistakes", _FULL + _MEDIUM),
    Loader("expert", search_agents.expert, "deep alpha-beta, and a perfect endgame", _FULL),
    Loader("master", search_agents.Master, "a selective search over a network", _FULL),
    Loader("grandmaster", search_agents.Grandmaster, "the same, over a better network", _FULL),
    Loader(
        "optimal",
        search_agents.BookAndSolver,
        "perfectly, from a book and then the solver",
        _MEDIUM,
    ),
    Loader("optimal", search_agents.optimal, "perfectly, for the greatest margin", _SMALL),
    Loader("gtp", Engine, "an outside Othello engine, by its command line", form="command"),
)
