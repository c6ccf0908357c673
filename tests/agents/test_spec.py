"""One parser and one table describe every agent."""

import copy
import dataclasses
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring.agents import registry
from sparring.agents.agent import Agent, Traits
from sparring.agents.spec import AgentSpec, Loader, parse

GAME = sparring.make_game("race-to-21")


class Echo(Agent):
    traits = Traits(needs_history=True, batch_size=1, match_games=6)

    def __init__(self, game, *, model="", url=""):
        super().__init__(game)
        self.model = model

    def act(self, positions, keys, histories=None):
        self.known_histories(positions, histories)
        return np.zeros(len(positions), np.int64)


LOADERS = (Loader("oracle", Echo, "the first move"), *registry.LOADERS)


@pytest.mark.parametrize(
    ("text", "kind", "target", "options"),
    [
        (" Search:depth=4 , epsilon=.1", "search", "", {"depth": 4, "epsilon": 0.1}),
        ("mcts:simulations=1_000", "mcts", "", {"simulations": 1000}),
        ("oracle:model=llama3:8b", "oracle", "", {"model": "llama3:8b"}),
        ("oracle:url=http://a:80/v1?b=c,x=1", "oracle", "", {"url": "http://a:80/v1?b=c", "x": 1}),
        ('oracle:model="a,b=c", url=\'"d"\'', "oracle", "", {"model": "a,b=c", "url": '"d"'}),
        ('oracle:model="8",url=" "', "oracle", "", {"model": "8", "url": " "}),
        ("oracle:model=it's so", "oracle", "", {"model": "it's so"}),
        (r"C:\my runs\a.NPZ:epsilon=0", ".npz", r"C:\my runs\a.NPZ", {"epsilon": 0}),
        (r"a.zip:normalize=C:\new\a.pkl", ".zip", "a.zip", {"normalize": r"C:\new\a.pkl"}),
        (r'a.py:f:dir="C:\a,b\",n=007', "code", "a.py:f", {"dir": "C:\\a,b\\", "n": "007"}),
        ("a.py:f:path=b.npz,sizes=8+8", "code", "a.py:f", {"path": "b.npz", "sizes": (8, 8)}),
        ("a.py:f:net.width=8,a-b='x", "code", "a.py:f", {"net.width": 8, "a-b": "'x"}),
        ("a.b:f::epsilon=1", "code", "a.b:f:", {"epsilon": 1}),
        ("gtp:edax -l=3 a:b=c", "gtp", "edax -l=3 a:b=c", {}),
        ('gtp:time_limit=5,x="C:\\a b":./e -g', "gtp", "./e -g", {"time_limit": 5, "x": "C:\\a b"}),
    ],
)
def test_text_is_parsed(text, kind, target, options):
    assert parse(text, LOADERS) == AgentSpec(kind, target, options, is_built_in=not target)


@given(st.text().filter(lambda text: '"' not in text))
def test_any_text_can_be_a_quoted_value(text):
    assert parse(f'oracle:model="{text}",url=1', LOADERS).options == {"model": text, "url": 1}


@pytest.mark.parametrize(
    "text", ["oracle:model=a,b", 'oracle:model="a,b', "oracle:a=1,a=2", "oracle:a=1,"]
)
def test_options_that_cannot_be_read_are_refused(text):
    with pytest.raises(sparring.SparringError, match="quotes round a value that holds a comma"):
        parse(text, LOADERS)


@pytest.mark.parametrize("name", ["ppo:lr=3/a.npz", "search:depth=4/a.npz", "ppo:lr=0.5.npz"])
def test_a_path_may_look_like_options(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).touch()
    assert parse(name, LOADERS) == AgentSpec(".npz", name)
    assert parse(f"{name}:epsilon=1", LOADERS) == AgentSpec(".npz", name, {"epsilon": 1})
    assert parse("search:depth=4", LOADERS).is_built_in


def test_a_new_kind_is_one_class_and_one_row(monkeypatch):
    monkeypatch.setattr(registry, "LOADERS", LOADERS)
    name = 'oracle:model="a,b:8",epsilon=0.1'
    assert sparring.match(GAME, name, "random").games == 6
    assert registry.find_agent(GAME, name).traits == Echo.traits
    twin = pickle.loads(pickle.dumps(sparring.make_policy(GAME, name)))
    assert (twin.agent.name, twin.agent.agent.model) == (name, "a,b:8")
    with pytest.raises(sparring.SparringError, match="did you mean 'model'"):
        registry.find_agent(GAME, "oracle:modle=a")


def test_a_loader_gets_its_text_as_written_after_pickling_too(tmp_path):
    (path := tmp_path / "my.py").write_text(
        "def load(prompt, quoted):\n"
        "    assert (prompt, quoted) == ('a,b: c', '\"d\"')\n"
        "    return lambda observation, mask: 0"
    )
    bot = sparring.make_policy(GAME, f"""{path}:load:prompt="a,b: c",quoted='"d"'""")
    assert copy.deepcopy(bot)(GAME.init().observation[0]) == 0


def test_the_same_agent_has_the_same_spec_however_it_is_spelled():
    spelled = ("search", "SEARCH:depth=4", "search:depth=3")
    specs = [registry.find_agent(sparring.make_game("reversegam"), each).spec for each in spelled]
    assert specs[0] == specs[1] != specs[2]
    assert specs[0].built_in_name == "search:depth=4"


@pytest.mark.parametrize("batch_size", [1, 4096])
def test_a_matchs_length_does_not_depend_on_the_batch_size(monkeypatch, batch_size):
    monkeypatch.setattr(registry, "LOADERS", LOADERS)
    monkeypatch.setattr(Echo, "traits", dataclasses.replace(Echo.traits, batch_size=batch_size))
    assert sparring.match(GAME, "oracle", "random").games == 6
