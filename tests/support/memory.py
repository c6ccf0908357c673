"""Policies that check their histories, and whose moves depend on them."""

import numpy as np

import sparring

GAME = sparring.make_game("reversegam-4x4")


def remembering(game=GAME, calls=None):
    @sparring.batched
    def policy(observations, masks, history):
        assert np.array_equal(game.parse(history).observation, observations)
        if calls is not None:
            calls.extend(history)
        return [
            mask.nonzero()[0][sum(past) % mask.sum()]
            for mask, past in zip(masks, history, strict=True)
        ]

    return policy


def one_at_a_time(observation, mask, history):
    return remembering()(observation[None], mask[None], [history])[0]
