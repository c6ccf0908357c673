"""Pickles of format 1 did not say how a user's PyTorch module was fed. It plays as it did."""

from typing import Any

from sparring.agents.tree.search import TreeSearch
from sparring.core.errors import PolicyError
from sparring.core.validation import is_module
from sparring.envs.game import Game


def from_format_1(data: dict[str, Any]) -> dict[str, Any]:
    game = data["game"]
    if "agent" in data:
        return data | {"agent": _described(game, data["agent"])}
    if "opponents" in data:
        return data | {"opponents": [_described(game, each) for each in data["opponents"]]}
    return data


def _described(game: Game, described: tuple[Any, ...]) -> tuple[Any, ...]:
    match described:
        case name, "epsilon", inner, epsilon:
            return name, "epsilon", _described(game, inner), epsilon
        case _, "given", TreeSearch() as search if is_module(search.network):
            search.network = _fed_as_before(game, search.network)
        case name, "given", module if is_module(module):
            return name, "given", _fed_as_before(game, module)
    return described


def _fed_as_before(game: Game, module: Any) -> Any:
    """In the first layout that fits or, failing all, with NumPy's arrays as a function is."""
    from sparring.agents.external.modules import fitting_feeds

    try:
        module.observation_layout = fitting_feeds(game, module)[0].layout
    except PolicyError:
        return module.forward
    return module
