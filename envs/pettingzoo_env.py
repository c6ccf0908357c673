"""The PettingZoo environments, in which both players take turns: AEC, and its parallel form."""

import math
import secrets
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.conversions import turn_based_aec_to_parallel_wrapper

from sparring.core.errors import ResetNeededError, SparringError
from sparring.core.pickling import PicklesAsSnapshot, Snapshot
from sparring.core.public import public_type
from sparring.core.random_keys import Keys, Purpose, derive, seed_keys
from sparring.core.validation import brief, flag, one_of
from sparring.envs.attributes import FixedKeyword, Forwarded, StartKeyword
from sparring.envs.refereeing import RENDER_FPS, RENDER_MODES, Frame, Referee, reset_options
from sparring.envs.starts import Starts, given_positions
from sparring.envs.teacher import Lesson, Teacher
from sparring.games.arrays import PLY, WAIT, Bytes, Step
from sparring.games.game import Game, as_action
from sparring.games.histories import History, as_histories
from sparring.games.layouts import Encoding
from sparring.games.rules import BINARY
from sparring.games.state import State, rewards_off_turn, wrap

PLAYERS = ("player_0", "player_1")


_INFO_WITHOUT_A_MOVE = {"regret": 0.0, "illegal": False}


@public_type
class TwoPlayerEnv(PicklesAsSnapshot, AECEnv[str, Any, Any]):
    """A PettingZoo environment for both players. `sparring.make_aec` makes one.

    Args:
        game: The game.
        opening_moves: How many random moves are played before an episode begins.
        openings: Instead, where episodes begin: "balanced", a file, a `State` or a list of
            positions. It can be assigned to between episodes.
        empties: Instead, episodes begin at realistic positions with so many moves left: a number,
            or a pair `(fewest, most)`. It can be assigned to as well.
        teacher_depth: Adds "action_values" and "exact" to the infos, as `evaluate` gives them at
            this depth, and "regret": the best move's value minus that of the move just made.
        reward: "result" pays 1, 0 or -1 at the end. "margin" pays the final margin, from -1 to 1.
            "regret" pays minus each move's regret, from -1 to 0, and needs a `teacher_depth`.
        on_illegal: With "forfeit" an illegal move loses the game. With "random" a random legal move
            is played for it, and the info says "illegal". With "raise" it is an error. The default
            is "forfeit", but "random" with the reward "regret", where giving up could pay.
        render_mode: "ansi" returns text, "human" prints each move, and "rgb_array" draws.
        layout: Of observations: "channels_last", "channels_first", "flat" or "flat_channels_first".
        dtype: Of observations, such as "float32".
    """

    _INSIDES = (
        "_game",
        "_encoding",
        "_starts",
        "_teacher",
        "_lesson",
        "_history",
        "_key",
        "_referee",
        "_step",
        "_mover",
        "_last_action",
    )
    opening_moves, on_illegal, layout, dtype, teacher_depth, reward = (
        FixedKeyword() for _ in range(6)
    )
    empties, openings = StartKeyword(), StartKeyword()

    def __init__(
        self,
        game: Game,
        *,
        opening_moves: int = 0,
        openings: object = None,
        empties: object = None,
        teacher_depth: int | None = None,
        reward: str = "result",
        on_illegal: str | None = None,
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
        limits = game.rules.observation_range
        self.observation_spaces = {
            player: spaces.Dict(
                observation=self._encoding.space(limits),
                action_mask=Encoding((game.action_count,)).space(BINARY),
            )
            for player in PLAYERS
        }
        self.state_space = Encoding((math.prod(game.observation_shape) + 1,)).space(limits)
        self._game = game
        self._referee = Referee(game, on_illegal, render_mode, reward)
        self._teacher = Teacher(game, teacher_depth, reward)
        self._starts = Starts(game, opening_moves, openings, empties)
        self._teacher.check(self._starts.openings, 1)
        self._lesson: Lesson | None = None
        self._history: History = None
        self._key: Keys | None = None
        self._step: Step | None = None
        self._mover: str | None = None
        self._last_action = WAIT

    @property
    def game_state(self) -> State:
        """The position now shown, as a `State` of one game."""
        step = self._current
        histories = as_histories([None if step.over[0] else self._history])
        return wrap(self._game, step.positions.copy(), step.rewards, histories=histories)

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
            options: `{"position": ...}` begins at a position: a `State` of one, or any form that
                `Game.parse` reads.
        """
        opened, key = given_positions(self._game, reset_options(options)), self._key
        if seed is not None:
            try:
                key = seed_keys([seed])  # Openings may yet be assigned, so the key is kept.
            except SparringError:
                if self._starts.has_openings:
                    raise
        if opened is None and self._starts.has_openings:
            key = seed_keys([secrets.randbits(63)]) if key is None else key
            opened, key = self._starts.openings.draw(key), derive(key, Purpose.NEXT_GAME)
        positions = self._game.rules.start() if opened is None else opened.positions
        self._lesson, self._key = self._teacher.begin(positions), key
        self._history = () if opened is None else opened.histories()[0]
        self._step, self._last_action = self._game.rules.observe(positions), WAIT
        self.agent_selection = self._mover = PLAYERS[int(positions[0, PLY]) % 2]
        self.agents = list(PLAYERS)
        self.rewards = dict.fromkeys(PLAYERS, 0.0)
        self._cumulative_rewards = dict.fromkeys(PLAYERS, 0.0)
        self.terminations = dict.fromkeys(PLAYERS, False)
        self.truncations = dict.fromkeys(PLAYERS, False)
        self.infos = {player: {} for player in PLAYERS}
        if self._referee.on_illegal == "random":
            self.infos = {player: {"illegal": False} for player in PLAYERS}
        if self._lesson is not None:
            self._add_teacher_infos(self._lesson, dict.fromkeys(PLAYERS, 0.0))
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
        before, replaced = self._current.positions, None
        if self._referee.on_illegal == "random":
            key = seed_keys([secrets.randbits(63)]) if self._key is None else self._key
            played, replaced = self._referee.replace_illegal(before, np.array([action]), key, mover)
            action = int(played[0])
            if replaced[0]:
                self._key = derive(key, Purpose.NEXT_GAME)
        step = self._game.rules.step(before, np.array([action]))
        other = PLAYERS[mover == PLAYERS[0]]
        over, lesson = step.over[0], self._lesson
        if lesson is not None:
            lesson = self._teacher.follow(
                lesson, np.array([action]), np.ones(1, bool), step.positions, replaced
            )
        if replaced is not None:
            self.infos[mover] = self.infos[mover] | {"illegal": replaced.item()}
        if over and step.forfeits[0]:
            self._referee.report_illegal(before[0], action, mover)
            self.infos[mover], action = {"forfeit": True}, WAIT
        if over or lesson is not None:
            reward = float(self._teacher.rewards(step, lesson)[0])
            self.rewards[mover], self._cumulative_rewards[mover] = reward, 0.0
            self.rewards[other] = 0.0 if self._teacher.reward == "regret" else 0.0 - reward
            self._accumulate_rewards()
        if over:
            self.terminations = dict.fromkeys(PLAYERS, True)
            step = step._replace(rewards=rewards_off_turn(before, step))  # As `game_state` needs.
        self._mover = None if over else PLAYERS[step.positions.item(PLY) & 1]
        if lesson is not None:
            self._add_teacher_infos(lesson, {mover: lesson.regret.item()})
        if self._history is not None:
            self._history += (action,)
        self._step, self._last_action, self.agent_selection = step, action, self._mover or other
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

    def _add_teacher_infos(self, lesson: Lesson, regrets: dict[str, float]) -> None:
        """Only the side to move gets values, and each keeps the regret of its own last move."""
        self._lesson, (values,), exact = lesson, lesson.action_values, lesson.exact.item()
        for player in PLAYERS:
            shown = values.copy() if player == self._mover else np.full_like(values, np.nan)
            self.infos[player] = self.infos[player] | {"action_values": shown, "exact": exact}
            if player in regrets:
                self.infos[player]["regret"] = regrets[player]

    def _set_starts(self, name: str, value: object) -> None:
        starts = self._starts.changed(name, value)
        self._teacher.check(starts.openings, 1)
        self._starts = starts

    def _board(self, agent: str) -> Bytes:
        step = self._current
        on_turn = one_of("agent", agent, PLAYERS) == PLAYERS[int(step.positions[0, PLY]) % 2]
        board: Bytes = (
            step.observations if on_turn else self._game.rules.observe_off_turn(step.positions)
        )[0]
        return board

    def _settings(self) -> dict[str, Any]:
        parts = self._referee, self._encoding, self._starts, self._teacher
        return {name: value for part in parts for name, value in part.settings().items()}

    def _snapshot(self) -> Snapshot:
        return {
            "game": self._game,
            "settings": self._settings(),
            "warned": self._referee.warned,
            "positions": None if self._step is None else self._step.positions,
            "last_action": self._last_action,
            "key": self._key,
            "starts": self._starts.snapshot(),
            "history": self._history,
        }

    def _restore(self, snapshot: Snapshot) -> None:
        TwoPlayerEnv.__init__(self, snapshot["game"], **snapshot["settings"])
        self._referee.warned, self._last_action = snapshot["warned"], snapshot["last_action"]
        self._key, self._history = snapshot["key"], snapshot["history"]
        self._starts = self._starts.resumed(snapshot["starts"])
        if (positions := snapshot["positions"]) is not None:
            self._step = self._game.rules.observe(positions)
            self._lesson = self._teacher.begin(positions)
            self._mover = None if self._step.over[0] else PLAYERS[int(positions[0, PLY]) % 2]

    @property
    def _current(self) -> Step:
        if self._step is None:
            raise ResetNeededError("no game is in progress: call reset() first")
        return self._step


@public_type
class TurnBasedEnv(turn_based_aec_to_parallel_wrapper):  # type: ignore[type-arg]
    """PettingZoo's parallel wrapper, in which every info names the mover and is of this step."""

    empties, openings, game_state = (Forwarded("aec_env") for _ in range(3))

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        observations, infos = super().reset(seed, options)  # type: ignore[no-untyped-call]
        return observations, self._with_mover(infos)

    def step(self, actions: Any) -> Any:
        if not self.aec_env.agents:
            raise ResetNeededError("no game is in progress: call reset() before step()")
        if not isinstance(actions, dict) or self.aec_env.agent_selection not in actions:
            mover = self.aec_env.agent_selection
            raise SparringError(
                f"actions must be a dict with one for {mover}, not {brief(actions)}"
            )
        mover = self.aec_env.agent_selection
        *results, infos = super().step(actions)  # type: ignore[no-untyped-call]
        infos = self._with_mover(infos)
        for player, info in infos.items():
            if player != mover:  # Its info still describes its own last move.
                info |= {name: none for name, none in _INFO_WITHOUT_A_MOVE.items() if name in info}
        return *results, infos

    def _with_mover(self, infos: dict[str, Any]) -> dict[str, Any]:
        mover = {"active_agent": self.aec_env.agent_selection}
        return {player: info | mover for player, info in infos.items()}
