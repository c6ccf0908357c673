"""The PettingZoo adapter: both players take turns through the AEC interface."""

import math
import secrets
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from sparring.core.errors import ResetNeededError, SparringError
from sparring.core.keys import Keys, Purpose, derive, seed_keys
from sparring.core.validation import brief, flag, one_of
from sparring.envs.adapters.attributes import FixedKeyword
from sparring.envs.adapters.referee import (
    RENDER_FPS,
    RENDER_MODES,
    Frame,
    Referee,
    as_action,
    reset_options,
)
from sparring.envs.arrays import PLY, WAIT, Bytes, Step
from sparring.envs.encoding import Encoding
from sparring.envs.game import Game
from sparring.envs.openings import make_openings, plain_settings
from sparring.envs.spec import resolve

PLAYERS = ("player_0", "player_1")


class TwoPlayerEnv(AECEnv[str, Any, Any]):
    """A PettingZoo environment for both players. `sparring.make_aec` makes one.

    Args:
        game: The game.
        opening_moves: How many random moves are played before an episode begins.
        openings: Instead, where episodes begin: "balanced", a file, or a list of positions.
        on_illegal: With "forfeit" an illegal move loses the game. With "raise" it is an error.
        render_mode: "ansi" returns text, "human" prints each move, and "rgb_array" draws.
        layout: Of observations: "channels_last", "channels_first" or "flat".
        dtype: Of observations, such as "float32".
    """

    _INSIDES = (
        "_game",
        "_encoding",
        "_openings",
        "_key",
        "_referee",
        "_step",
        "_mover",
        "_last_action",
    )  # Pickled by `_snapshot`.
    opening_moves, openings, on_illegal, layout, dtype = (FixedKeyword() for _ in range(5))

    def __init__(
        self,
        game: Game,
        *,
        opening_moves: int = 0,
        openings: object = None,
        on_illegal: str = "forfeit",
        render_mode: str | None = None,
        layout: str = "channels_last",
        dtype: Any = "int8",
    ) -> None:
        self.metadata = {
            "name": f"{game.spec.name.replace('-', '_')}_v0",
            "render_modes": list(RENDER_MODES),
            "render_fps": RENDER_FPS,
            "is_parallelizable": False,
        }
        self.render_mode = render_mode
        self._encoding = Encoding(game.observation_shape, layout, dtype)
        self.possible_agents = list(PLAYERS)
        self.agents = []
        self.action_spaces = {player: spaces.Discrete(game.action_count) for player in PLAYERS}
        self.observation_spaces = {
            player: spaces.Dict(
                observation=self._encoding.space(),
                action_mask=Encoding((game.action_count,)).space(),
            )
            for player in PLAYERS
        }
        self.state_space = Encoding((math.prod(game.observation_shape) + 1,)).space()
        self._game = game
        self._referee = Referee(game, on_illegal, render_mode)
        self._openings = make_openings(game, opening_moves, openings)
        self._key: Keys | None = None
        self._step: Step | None = None
        self._mover: str | None = None
        self._last_action = WAIT

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Get a player's observation space.

        Args:
            agent: "player_0" or "player_1".
        """
        return self.observation_spaces[one_of("agent", agent, PLAYERS)]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Get a player's action space.

        Args:
            agent: "player_0" or "player_1".
        """
        return self.action_spaces[one_of("agent", agent, PLAYERS)]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin a game.

        Args:
            seed: It decides this opening and the later ones.
            options: `{"position": ...}` begins at a position, in any form that `Game.parse` reads.
        """
        written, notation = reset_options(options).get("position"), self._game.notation
        positions = self._game.rules.start()
        if written is not None:
            positions = notation.replay(notation.unfinished(written))[-1:]
        if self._openings.plies or self._openings.label:
            if seed is not None or self._key is None:
                self._key = seed_keys([secrets.randbits(63) if seed is None else seed])
            if written is None:
                positions = self._openings.draw(self._key).positions
                self._key = derive(self._key, Purpose.NEXT_GAME)
        self._step, self._last_action = self._game.rules.observe(positions), WAIT
        self.agent_selection = self._mover = PLAYERS[int(positions[0, PLY]) % 2]
        self.agents = list(PLAYERS)
        self.rewards = dict.fromkeys(PLAYERS, 0.0)
        self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0)
        self.terminations = dict.fromkeys(PLAYERS, False)
        self.truncations = dict.fromkeys(PLAYERS, False)
        self.infos = {player: {} for player in PLAYERS}
        if self.render_mode == "human":
            self.render()

    def step(self, action: int | None) -> None:
        """Play for `agent_selection`.

        Args:
            action: An integer; or None once the game is over, for each player in turn.
        """
        if not self.agents:
            raise ResetNeededError("no game is in progress: call reset() before step()")
        mover, selected = self._mover, self.agent_selection
        # A wrapper may have ended the game, as a time limit does.
        if mover is None or self.truncations[selected] or self.terminations[selected]:
            if action is not None:
                raise SparringError(
                    f"the game is over, so the action must be None, not {brief(action)}"
                )
            self._was_dead_step(action)
            return
        action = as_action(self._game, action)
        before = self._current.positions
        step = self._game.rules.step(before, np.array([action]))
        other = PLAYERS[mover == PLAYERS[0]]
        if step.over[0]:
            if step.forfeits[0]:
                self._referee.object_to(before[0], action, mover)
                self.infos[mover], action = {"forfeit": True}, WAIT
            reward = float(step.rewards[0])
            self.rewards[mover], self.rewards[other] = reward, 0.0 - reward
            self._accumulate_rewards()
            self.terminations = dict.fromkeys(PLAYERS, True)
            self._mover = None
        else:
            self._mover = other
        self._step, self._last_action, self.agent_selection = step, action, other
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> dict[str, Any]:
        """Get what a player sees.

        Args:
            agent: "player_0" or "player_1".

        Returns:
            The "observation", from that side, and the "action_mask", which is all zeros off turn.
        """
        step = self._current
        if isinstance(agent, str) and agent == self._mover:
            board, mask = step.observations[0].copy(), step.masks[0].copy()
        else:
            board, mask = self._board(agent).copy(), np.zeros_like(step.masks[0])
        return {"observation": self._encoding.encode(board), "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Get the selected player's observation, reward, termination, truncation and info.

        Args:
            observe: If false, the observation is None.
        """
        if not self.agents:
            raise ResetNeededError("no game is in progress: call reset() before last()")
        return super().last(observe is True or flag("observe", observe))

    def state(self) -> Bytes:
        """The board as `player_0` observes it, flattened, then the player to move."""
        player = np.int8(self._current.positions[0, PLY] % 2)
        return np.append(self._board(PLAYERS[0]), player)

    def render(self) -> Frame:
        """The board as text or as a `(height, width, 3)` picture, as `render_mode` says."""
        return self._referee.render(self.render_mode, self._current.positions[0], self._last_action)

    def close(self) -> None:
        """Nothing is held open."""

    def __reduce__(self) -> Any:
        return resolve("sparring.pickling:reduce")(self)

    def _board(self, agent: str) -> Bytes:
        step = self._current
        on_turn = one_of("agent", agent, PLAYERS) == PLAYERS[int(step.positions[0, PLY]) % 2]
        board: Bytes = (
            step.observations if on_turn else self._game.rules.observe_off_turn(step.positions)
        )[0]
        return board

    def _settings(self) -> dict[str, Any]:
        openings = plain_settings(self._game, self._openings)
        return self._referee.settings() | self._encoding.settings() | openings

    def _snapshot(self) -> dict[str, Any]:
        return {
            "kind": "aec",
            "game": self._game,
            "settings": self._settings(),
            "warned": self._referee.warned,
            "positions": None if self._step is None else self._step.positions,
            "last_action": self._last_action,
            "key": self._key,
        }

    def _resume(self, snapshot: dict[str, Any]) -> None:
        self._referee.warned, self._last_action = snapshot["warned"], snapshot["last_action"]
        self._key = snapshot["key"]
        if (positions := snapshot["positions"]) is not None:
            self._step = self._game.rules.observe(positions)
            self._mover = None if self._step.over[0] else PLAYERS[int(positions[0, PLY]) % 2]

    @property
    def _current(self) -> Step:
        if self._step is None:
            raise ResetNeededError("no game is in progress: call reset() first")
        return self._step
