"""Networks and policies may answer in 16 bits, though NumPy has no bfloat16."""

import numpy as np
import pytest

import sparring
from helpers import midgame

pytestmark = pytest.mark.extras
GAME = sparring.make_game("reversegam-4x4")


@pytest.fixture(params=["torch", "jax", "numpy"])
def library(request):
    return request.param


@pytest.fixture(params=["bfloat16", "float16"])
def halved(request, library):
    if library == "torch":
        torch = pytest.importorskip("torch")
        return lambda array: torch.tensor(array, dtype=getattr(torch, request.param))
    jnp = pytest.importorskip("jax.numpy")
    make = jnp.asarray if library == "jax" else np.asarray
    return lambda array: make(array, getattr(jnp, request.param))


def test_a_search_takes_half_precision_as_it_takes_float32(halved):
    def network(observations, masks):  # Eighths are exact in every type.
        return masks * np.arange(17) / 8, observations[:, 0, :, 0].sum(axis=1) / 8

    state = midgame(GAME, plies=4, count=20)
    exact = sparring.TreeSearch(network, 4).run(GAME, state)
    found = sparring.TreeSearch(lambda *seen: tuple(map(halved, network(*seen))), 4).run(
        GAME, state
    )
    assert np.array_equal(found.action_weights, exact.action_weights)


def test_a_policy_takes_half_precision_observations(halved):
    seen = midgame(GAME, plies=4, count=20).observation
    one, other = (sparring.make_policy(GAME, "corner-best") for _ in range(2))
    assert np.array_equal(one(halved(seen)), other(seen))
