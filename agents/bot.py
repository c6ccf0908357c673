"""Agents as policies, for users' own loops."""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np

from sparring.agents.agent import Agent
from sparring.core.errors import PolicyError, SparringError
from sparring.core.pickling import PicklesAsSnapshot, Snapshot
from sparring.core.public import public_type
from sparring.core.random_keys import Keys, numbered_keys
from sparring.core.upward_calls import Upward
from sparring.core.validation import as_array, whole_number
from sparring.games import layouts
from sparring.games.arrays import RESIGN, Actions, Positions, any_true
from sparring.games.histories import Histories, as_histories, rows_of
from sparring.games.layouts import LAYOUTS, Encoding
from sparring.games.rules import BINARY


@public_type
class Bot(PicklesAsSnapshot):
    """An agent as a function, for your own loop. `sparring.make_policy` makes one."""

    _INSIDES: ClassVar[tuple[str, ...]] = ("agent",)
    _proved_layout: str | None = None

    def __init__(self, agent: Agent, seed: int) -> None:
        self.agent = agent
        self.seed, self.moves_made = whole_number("seed", seed, 0), 0

    def __call__(self, observation: Any, action_mask: Any = None, history: Any = None) -> Any:
        """Choose an action.

        Args:
            observation: One observation or a batch of `n`, in any layout, alone or in a dict.
            action_mask: Its mask, or theirs. It is needed only to tell the two flat layouts apart,
                where the observation does not.
            history: The game's actions so far, or a list of `n` such, for an agent that needs them.

        Returns:
            An integer, or `(n,)` integers. A finished game gets 0.
        """
        boards, is_one = self._boards(observation, action_mask)
        if not self.agent.traits.needs_only_observations:
            self.agent.game.rules.check_invertible()
        seen, histories = self.agent.game.rules.recognise(boards), None
        if self.agent.traits.needs_history:
            histories = self._histories([history] if is_one else history, boards)
        count = len(boards)
        keys = numbered_keys(self.seed, np.arange(self.moves_made, self.moves_made + count))
        if count and not any_true(seen.over):
            actions = self._act(seen.positions, keys, histories)
        else:  # A vector environment shows finished games too, and ignores their actions.
            actions, going = np.zeros(count, np.int64), ~seen.over
            if any_true(going):
                playing = seen.positions[going], keys[going], rows_of(histories, going)
                actions[going] = self._act(*playing)
        self.moves_made += count
        return actions.item() if is_one else actions

    def _act(self, positions: Positions, keys: Keys, histories: Histories | None) -> Actions:
        chosen = np.array(self.agent.act(positions, keys, histories), np.int64)
        if RESIGN in chosen.tolist():
            self._check_can_forfeit(positions[chosen == RESIGN])
            return self.agent.game.rules.without_resignations(positions, chosen)
        return chosen

    def __copy__(self) -> Self:
        """Share the agent. Its recipe would load a model's file again, which may have changed."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def _snapshot(self) -> Snapshot:
        agent, built_in = self.agent, self.agent.spec and self.agent.spec.built_in_name
        recipe = ("given", built_in) if built_in else agent.recipe()
        return {"game": agent.game, "name": agent.name, "recipe": recipe}

    def _restore(self, snapshot: Snapshot) -> None:
        self.agent = Upward.RESTORE_AGENT.load()(snapshot["game"], *snapshot["recipe"])
        self.agent.name = snapshot["name"]

    def __repr__(self) -> str:
        return f"<policy {self.agent.name} for {self.agent.game.name}>"

    def _check_can_forfeit(self, positions: Positions) -> None:
        """A bot resigns by returning an illegal action, so raise where every action is legal."""
        game = self.agent.game
        for position in positions[game.rules.legal(positions).all(axis=1)]:
            raise PolicyError(
                f"{self.agent.name!r} named no move in {game.notation.format(position)!r}, where "
                "no illegal action can stand for that: give it retries, or on_bad_answer=random"
            )

    def _histories(self, given: Any, boards: np.ndarray) -> Histories:
        game = self.agent.game
        try:
            listed = [list(each) for each in given]
        except TypeError:
            listed = None
        if listed is None or len(listed) != len(boards):
            raise PolicyError(
                f"{self.agent.name!r} needs each game's history: pass history=ACTIONS"
            )
        if len(wrong := (game.parse(listed).observation != boards).nonzero()[0]):
            raise PolicyError(f"row {wrong[0]}: the history does not lead to the observation")
        return as_histories(tuple(map(int, each)) for each in listed)

    def _boards(self, observation: Any, mask: Any) -> tuple[np.ndarray, bool]:
        """Decode any layout into a batch of boards, and say whether only one was given."""
        game, native = self.agent.game, self.agent.game.observation_shape
        parts = observation.values() if isinstance(observation, Mapping) else [observation]
        arrays = [a for a in map(as_array, parts) if a is not None and a.dtype.kind in "biuf"]
        for encoding in _encodings(native):
            for seen in arrays:
                if encoding.shape in (seen.shape, seen.shape[1:]):
                    boards = (
                        seen.astype(np.bool_) if game.rules.observation_range == BINARY else seen
                    )
                    if encoding.layout == "flat":
                        others = [each for each in (*arrays, as_array(mask)) if each is not seen]
                        encoding = Encoding(native, self._flat_layout(boards, others))
                    return encoding.decode(boards), encoding.shape == seen.shape
        got = arrays[0].shape if arrays else type(observation).__name__
        raise SparringError(f"an observation of {game.name} has shape {native}, not {got}")

    def _flat_layout(self, seen: np.ndarray, others: list[Any]) -> str:
        """Return the flat layout that fits these observations, or else the last one that did."""
        game, native = self.agent.game, self.agent.game.observation_shape
        flat = layouts.with_distinct_orders(native, LAYOUTS[2:])
        last, first = (Encoding(native, each).decode(seen) for each in LAYOUTS[2:])
        if np.array_equal(last, first):
            return flat[0]
        shape = (*seen.shape[:-1], game.action_count)
        mask = next((it for it in others if it is not None and it.shape == shape), None)
        if len(found := layouts.matching(game.rules, seen, flat, mask)) == 1:
            self._proved_layout = found[0]
        elif not found:
            return flat[0]  # `recognise` will refuse them, and name the row.
        elif self._proved_layout is None:
            raise SparringError(
                f"this flat observation shows one position of {game.name} with its channels last, "
                f"and another with them first: give its mask too, or give it the shape {native}"
            )
        return self._proved_layout


@functools.cache
def _encodings(native: tuple[int, ...]) -> list[Encoding]:
    return [Encoding(native, layout) for layout in LAYOUTS]
