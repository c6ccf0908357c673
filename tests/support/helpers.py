"""Policies, positions and a slow reference Othello that the tests share."""

import subprocess
import time
from pathlib import Path

import numpy as np
import pettingzoo

import sparring
from sparring.core.random_keys import numbered_keys
from sparring.games.arrays import OVER
from sparring.games.openings import play_randomly

ROOT = Path(__file__).resolve().parents[2]
BOARDS = ["reversegam", "reversegam-6x6", "reversegam-4x6", "reversegam-4x4"]
GAMES = ["race-to-21", *BOARDS, "connect4"]
BOOK = ["random", "worst", "corner-best", "corner-side-best"]


def first_legal(observation, mask):
    return int(np.flatnonzero(mask)[0])


def last_legal(observation, mask):
    return int(np.flatnonzero(mask)[-1])


def any_legal(observation, mask, rng):
    return rng.choice(np.flatnonzero(mask))


@sparring.batched
def first_legal_batched(observations, masks):
    return masks.argmax(axis=1)


def always_zero(observation, mask):
    return 0


def blank(observations, masks):
    """A network that knows nothing."""
    return np.zeros(masks.shape), np.zeros(len(masks))


def make_pettingzoo(kind, game, **keywords):
    """By its id, except with a PettingZoo that is too old to have a registry."""
    if not hasattr(pettingzoo, "make"):
        return getattr(sparring, f"make_{kind}")(game, **keywords)
    return pettingzoo.make(kind, f"sparring/{game.replace('-', '_')}-v0", **keywords)


def keys(count, seed=0):
    return numbered_keys(seed, np.arange(count))


def random_positions(game, count, plies, seed=0):
    positions = play_randomly(game.rules, keys(count, seed), plies)[0]
    return positions[positions[:, OVER] == 0]


def sample_actions(masks, rng):
    return (rng.random(masks.shape) + masks).argmax(axis=-1)


def midgame(game, plies=5, count=20):
    state, rng = game.init(count), np.random.default_rng(0)
    for _ in range(plies):
        state = game.step(state, sample_actions(state.legal_action_mask, rng))
    return state


def wait_until(is_true, seconds=120):
    end = time.monotonic() + seconds
    while not is_true():
        assert time.monotonic() < end, "waited in vain"
        time.sleep(0.01)
    return True


def alive(pid):
    """An orphan that has ended may stay a zombie, if nothing reaps it."""
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


def board(*rows, mover="X"):
    """An 8×8 OBF line from its first rows."""
    return "".join(row.ljust(8, "-") for row in rows).ljust(64, "-") + f" {mover}"


# Othello on sets of (row, column), sharing nothing with the bitboards.


def plain_discs(game, position):
    planes = game.rules.observe(position[None]).observations[0]
    return [frozenset(map(tuple, np.argwhere(planes[..., side]).tolist())) for side in (0, 1)]


def plain_moves(game, own, other):
    """The discs after each legal move, as the next player sees them."""
    moves = {}
    for action in range(game.rules.cells):
        square, turned = divmod(action, game.rules.columns), set()
        if square in own or square in other:
            continue
        for down, right in [(d, r) for d in (-1, 0, 1) for r in (-1, 0, 1) if d or r]:
            run, at = [], (square[0] + down, square[1] + right)
            while at in other:
                run.append(at)
                at = (at[0] + down, at[1] + right)
            if at in own:
                turned.update(run)
        if turned:
            moves[action] = (other - turned, own | turned | {square})
    return moves


def plain_minimax(game, own, other):
    if moves := plain_moves(game, own, other):
        return max(-plain_minimax(game, *after) for after in moves.values())
    if plain_moves(game, other, own):
        return -plain_minimax(game, other, own)
    lead = len(own) - len(other)
    return lead + np.sign(lead) * (game.rules.cells - len(own) - len(other))
