"""The public surface explains itself: every argument and field is named, and every example runs."""

import dataclasses
import doctest
import inspect
import re
import typing

import numpy as np
import pytest

import manuals
import sparring
from sparring.agents.bot import Bot
from sparring.envs.attributes import LearnerAttributes
from sparring.envs.gymnasium_env import LearnerEnv
from sparring.envs.pettingzoo_env import TwoPlayerEnv
from sparring.envs.vector_env import LearnerVectorEnv
from sparring.games.game import Diagram
from sparring.games.records.collection import GameArrays

EXPORTED = {name: getattr(sparring, name) for name in sparring.__all__}
RETURNED = [Bot, Diagram, GameArrays, LearnerAttributes, LearnerEnv, LearnerVectorEnv, TwoPlayerEnv]


def classes_in(hint):
    is_ours = inspect.isclass(hint) and hint.__module__.startswith("sparring")
    return [hint] * is_ours + [each for part in typing.get_args(hint) for each in classes_in(part)]


def fields_of(kind):
    if hasattr(kind, "_fields"):
        return dict.fromkeys(kind._fields)
    return inspect.get_annotations(kind) if dataclasses.is_dataclass(kind) else {}


def surface():
    """What is exported or returned, the classes of its fields, and the methods of all those."""
    found, waiting = {}, [*EXPORTED.values(), *RETURNED]
    while waiting:
        each = waiting.pop()
        found[each.__qualname__] = each
        waiting += [kind for hint in fields_of(each).values() for kind in classes_in(hint)]
        if inspect.isclass(each):
            waiting += [kind for base in each.__bases__ for kind in classes_in(base)]
            for name, member in vars(each).items():
                function = getattr(member, "fget", None) or getattr(member, "__func__", member)
                if inspect.isfunction(function) and (name[0] != "_" or name == "__call__"):
                    waiting.append(function)
    return {name: found[name] for name in sorted(found) if name[0] != "_"}


SURFACE = surface()


@pytest.mark.parametrize("name", SURFACE)
def test_every_argument_and_field_is_named(name):
    each = SURFACE[name]
    names = fields_of(each) if inspect.isclass(each) else inspect.signature(each).parameters
    described = re.findall(r"^ +\**(\w+): \S", inspect.cleandoc(each.__doc__), re.MULTILINE)
    assert not each.__doc__.startswith(f"{name}(")  # As a dataclass writes its own.
    assert [n for n in names if n not in (*described, "self") and n[0] != "_"] == []


def test_the_class_of_every_field_has_a_public_name():
    """A pickle of a result names the classes of its fields, so those must never move."""
    hints = [hint for each in SURFACE.values() for hint in fields_of(each).values()]
    homes = {kind.__module__ for hint in hints for kind in classes_in(hint)}
    assert homes == {"sparring", "sparring.types"}


def test_everything_exported_but_the_errors_has_an_example():
    lacking = [name for name, each in EXPORTED.items() if ">>>" not in each.__doc__]
    assert [name for name in lacking if not re.search("Error|Interrupted", name)] == []


@pytest.mark.parametrize("name", [n for n in SURFACE if ">>>" in (SURFACE[n].__doc__ or "")])
def test_the_example_runs(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    manuals.skip_without_extras(text := SURFACE[name].__doc__)
    test = doctest.DocTestParser().get_doctest(text, {"sparring": sparring, "np": np}, name, "", 0)
    assert doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(test).failed == 0
