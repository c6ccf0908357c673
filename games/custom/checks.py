"""`check_game`: random games that hold a game's rules to what the rest of Sparring assumes."""

from typing import cast

import numpy as np

from sparring.core.errors import NotInvertibleError, PositionError, SparringError
from sparring.core.public import public
from sparring.core.random_keys import derive, numbered_keys
from sparring.games.arrays import OVER, Flags, Ints, Positions, Step, for_movers, identities
from sparring.games.custom.compiled import JittedRules
from sparring.games.custom.rules import CustomRules, play_alike, same_rows
from sparring.games.game import Game, make_game
from sparring.games.rules import repeat_error
from sparring.games.text.prompts import PromptStyle

_GAMES, _SAMPLE = 200, 50
_MOST_SEARCHED = 1 << 22  # The words of the positions that one check of the hooks may search.


def _check_play(game: Game) -> Positions:
    """Play random games, checking each move, and return every position met."""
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
    return np.concatenate(seen)


def _check_observations(game: Game, positions: Positions) -> None:
    rules, seen = game.rules, game.rules.observe(positions)
    masks, _ = dict[bytes, bytes](), rules.observation_range  # Reading the range checks it.

    def agrees(observations: np.ndarray, action_masks: np.ndarray) -> Flags:
        pairs = zip(observations, action_masks, strict=True)
        return np.array(
            [masks.setdefault(o.tobytes(), m.tobytes()) == m.tobytes() for o, m in pairs]
        )

    complaint = "observe hides something: it gives the same for boards with other legal actions"
    _require(game, positions, agrees(seen.observations, seen.masks), complaint)
    for observations, turned in rules.symmetric_copies(seen.observations, seen.masks):
        fits = agrees(observations.astype(np.int8), turned.astype(np.int8))
        _require(game, positions, fits, "symmetries moves the board and the actions differently")
    if (
        isinstance(rules, CustomRules)
        and rules.call("from_observations", seen.observations[:1].copy()) is None
    ):
        return  # The method is optional.
    again = rules.observe(rules.from_observations(seen.observations))
    same = same_rows(again.observations, seen.observations) & same_rows(again.masks, seen.masks)
    complaint = "from_observations does not undo observe (it may return (boards, players))"
    _require(game, positions, same, complaint)
    rules.check_invertible()


def _check_symmetries(game: Game) -> None:
    """Check that a game played under each symmetry has the same moves and the same result."""
    rules, starts = game.rules, game.rules.start(_GAMES)
    seen = rules.observe(starts)
    copies = rules.symmetric_copies(seen.observations, seen.masks)
    for number, (observations, _) in enumerate(copies):
        try:
            is_fixed = np.array_equal(observations, seen.observations)
            twins = starts if is_fixed else rules.recognise(observations).positions
        except (NotInvertibleError, PositionError):
            continue  # The symmetry turns the start into a board that cannot be set up.
        if not play_alike(rules, starts, twins, number).all():
            raise SparringError(
                f"{game.name}: pair {number} that symmetries gives is no symmetry of the game: a "
                "game that is turned so has other moves, or another result"
            )


def _check_hooks(game: Game, positions: Positions, room: int) -> tuple[Ints, Ints]:
    """Hold the solver's hooks to a search of every move, as deep as `room` allows.

    Return the least and the most that each position can be worth.
    """
    rules, rows = cast(JittedRules, game.rules), np.flatnonzero(positions[:, OVER] == 0)
    least, going = rules.final_margins(positions), positions[rows]
    most, legal = least.copy(), rules.legal(going)
    least[rows], most[rows], kept = rules.hooks(going)
    if not 0 < (size := legal.sum() * positions.shape[1]) <= room:
        return least, most
    parents, actions, step = rules.successors(going, legal)
    later = _check_hooks(game, step.positions, room - max(size, _MOST_SEARCHED // 64))
    ends = [for_movers(going[parents], step.positions, each) for each in later]
    lows, highs = np.full((2, *legal.shape), -rules.max_margin - 1)
    lows[parents, actions], highs[parents, actions] = np.minimum(*ends), np.maximum(*ends)
    low, high = lows.max(axis=1), highs.max(axis=1)
    fits = (least[rows] <= high) & (low <= most[rows])
    _require(game, going, fits, "bounds leaves out the result of perfect play")
    best_kept = highs.max(axis=1, where=kept, initial=-rules.max_margin - 1)
    _require(game, going, best_kept >= low, "priorities prunes every one of the best moves")
    least[rows], most[rows] = np.maximum(least[rows], low), np.minimum(most[rows], high)
    return least, most


def _require_same(game: Game, before: Positions, one: Step, other: Step, when: str) -> None:
    for method, field in (
        ("legal_actions", "forfeits"),
        ("is_over", "over"),
        ("play", "positions"),
        ("result", "rewards"),
        ("observe", "observations"),
        ("legal_actions", "masks"),
    ):
        same = same_rows(getattr(one, field), getattr(other, field))
        _require(game, before, same, f"{method} gives another answer {when}")


def _require(game: Game, positions: Positions, holds: Flags, complaint: str) -> None:
    if not holds.all():
        where = game.notation.format(positions[holds.argmin()])
        raise SparringError(f"{game.name}: {complaint}, at or after the position {where!r}")


@public
def check_game(game: str | Game) -> None:
    """Play 200 random games, to check that a game's rules keep their contract.

    In `CompiledRules` it also holds the solver's hooks to a search of every move.

    Args:
        game: A game or its name.

    Raises:
        SparringError: If they do not. It names the method at fault, or says that a position can
            repeat, and gives a position that shows it.

    Examples:
        >>> sparring.check_game("race-to-21")
    """
    game = make_game(game)
    positions = _check_play(game)
    _check_observations(game, positions)
    _check_symmetries(game)
    if isinstance(game.rules, JittedRules):
        for count in (len(positions), 1000, 100):  # The later the positions, the deeper the search.
            _check_hooks(game, positions[-count:], _MOST_SEARCHED)
    for position in positions[:: -(-len(positions) // _SAMPLE)]:
        game.renderer.text(position)
    game.renderer.picture(positions[-1])
    PromptStyle().write(game.wording, positions[:1])
