"""`check_game`: random games that hold a game's rules to what the rest of Sparring assumes."""

import numpy as np

from sparring.core.errors import SparringError
from sparring.core.keys import derive, numbered_keys
from sparring.envs.arrays import OVER, Flags, Positions, Step, identities
from sparring.envs.custom.rules import NotInvertibleError
from sparring.envs.game import Game
from sparring.envs.prompts import PromptStyle
from sparring.envs.rules import repeat_error

_GAMES, _SAMPLE = 200, 50


def check(game: Game) -> None:
    rules, keys = game.rules, numbered_keys(0, np.arange(_GAMES))
    seen, games = [rules.start(_GAMES)], np.arange(_GAMES)
    met = set[tuple[int, bytes]]()  # Each game's number, with each of its positions.
    while len(rows := np.flatnonzero(seen[-1][:, OVER] == 0)):
        going, games = seen[-1][rows], games[rows]
        for row, visit in enumerate(zip(games.tolist(), identities(going), strict=True)):
            if visit in met:
                raise repeat_error(game.name, game.notation.format(going[row]))
            met.add(visit)
        actions = rules.random_actions(going, derive(keys[: len(going)], len(seen)))
        step = rules.step(going, actions)
        _require_same(game, going, step, rules.step(going, actions), "when it is asked again")
        row = len(seen) % len(going)
        alone = rules.step(going[[row]], actions[[row]])
        in_batch = Step._make(part[[row]] for part in step)
        _require_same(game, going[[row]], in_batch, alone, "in a batch than alone")
        before, after = rules.moves_left(going), rules.moves_left(step.positions)
        if before is not None and after is not None:
            _require(game, going, after <= before, "empties rises after a move")
            _require(game, going, before > 0, "empties is 0 or less in an unfinished game")
        seen.append(step.positions)
    if (repeating := rules.repeating_position()) is not None:  # Random play may have missed it.
        raise repeat_error(game.name, game.notation.format(repeating))
    positions = np.concatenate(seen)
    _check_observations(game, positions)
    for position in positions[:: -(-len(positions) // _SAMPLE)]:
        game.renderer.text(position)
    game.renderer.picture(positions[-1])
    PromptStyle().write(game.wording, positions[:1])


def _check_observations(game: Game, positions: Positions) -> None:
    rules, seen = game.rules, game.rules.observe(positions)
    masks = dict[bytes, bytes]()

    def agrees(observations: np.ndarray, action_masks: np.ndarray) -> Flags:
        pairs = zip(observations, action_masks, strict=True)
        return np.array(
            [masks.setdefault(o.tobytes(), m.tobytes()) == m.tobytes() for o, m in pairs]
        )

    complaint = "observe hides something: it gives the same for boards with other legal actions"
    _require(game, positions, agrees(seen.observations, seen.masks), complaint)
    try:
        again = rules.observe(rules.from_observations(seen.observations))
    except NotInvertibleError:
        pass  # The method is optional.
    else:
        same = _same(again.observations, seen.observations) & _same(again.masks, seen.masks)
        _require(game, positions, same, "from_observations does not undo observe")
    for observations, turned in rules.symmetric_copies(seen.observations, seen.masks):
        fits = agrees(observations.astype(np.int8), turned.astype(np.int8))
        _require(game, positions, fits, "symmetries moves the board and the actions differently")


def _require_same(game: Game, before: Positions, one: Step, other: Step, when: str) -> None:
    for method, field in (
        ("legal_actions", "forfeits"),
        ("is_over", "over"),
        ("play", "positions"),
        ("result", "rewards"),
        ("observe", "observations"),
        ("legal_actions", "masks"),
    ):
        same = _same(getattr(one, field), getattr(other, field))
        _require(game, before, same, f"{method} gives another answer {when}")


def _same(one: np.ndarray, other: np.ndarray) -> Flags:
    same: Flags = (one == other).reshape(len(one), -1).all(axis=1)
    return same


def _require(game: Game, positions: Positions, holds: Flags, complaint: str) -> None:
    if not holds.all():
        where = game.notation.format(positions[holds.argmin()])
        raise SparringError(f"{game.name}: {complaint}, at or after the position {where!r}")
