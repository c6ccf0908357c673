"""Making environments by name. These are the entry points that the registries call."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from gymnasium.vector import AutoresetMode

from sparring.core.errors import KeywordError, SparringError, require_extra
from sparring.core.public import public
from sparring.core.validation import hint, whole_number
from sparring.envs.episode_batch import Episodes
from sparring.envs.gymnasium_env import LearnerEnv
from sparring.envs.pettingzoo_env import TurnBasedEnv, TwoPlayerEnv
from sparring.envs.text_env import TextEnv
from sparring.envs.tool_env import ToolEnvironment
from sparring.envs.vector_env import LearnerVectorEnv
from sparring.games.game import Game, make_game
from sparring.games.text.prompts import PromptStyle

if TYPE_CHECKING:
    from sparring.envs.jax.env import Env
    from sparring.envs.sb3_env import LearnerVecEnv

_SHARED_KEYWORDS = tuple(TwoPlayerEnv.__init__.__kwdefaults__ or ())
_LEARNER_KEYWORDS = tuple(Episodes.__init__.__kwdefaults__ or ())
_FOR_ARRAYS = ("dict_keys", "layout", "dtype", "teacher_threads")
_TEXT_KEYWORDS = tuple(each for each in _LEARNER_KEYWORDS if each not in _FOR_ARRAYS)


@public
def make_aec(game: str | Game, **keywords: Any) -> TwoPlayerEnv:
    """Make a PettingZoo environment in which `player_0` and `player_1` take turns.

    Args:
        game: A game's name, or a `Game`.
        **keywords: The game's options, and the keywords of `TwoPlayerEnv`: `opening_moves`,
            `openings`, `empties`, `teacher_depth`, `reward`, `on_illegal`, `render_mode`, `layout`
            and `dtype`.

    Returns:
        A `pettingzoo.AECEnv`.

    Examples:
        >>> env = sparring.make_aec("race-to-21", goal=5)
        >>> env.reset()
        >>> env.step(1)
        >>> env.agent_selection, env.last()[0]["observation"]
        ('player_1', array([0, 0, 1, 0, 0, 0], dtype=int8))
    """
    found, rest = _game_and_rest(game, keywords, _SHARED_KEYWORDS)
    return TwoPlayerEnv(found, **rest)


@public
def make_parallel(game: str | Game, **keywords: Any) -> TurnBasedEnv:
    """Make a PettingZoo environment with the parallel interface, which SuperSuit needs.

    Both players send an action at each step, and only the mover's counts.

    Args:
        game: A game's name, or a `Game`.
        **keywords: As for `make_aec`.

    Returns:
        A `pettingzoo.ParallelEnv`. Every info names the mover, as `active_agent`.

    Examples:
        >>> env = sparring.make_parallel("race-to-21")
        >>> observations, infos = env.reset()
        >>> *_, infos = env.step({"player_0": 1, "player_1": 0})
        >>> infos["player_0"]["active_agent"]
        'player_1'
    """
    return TurnBasedEnv(make_aec(game, **keywords))


@public
def make_jax(game: str | Game, **options: Any) -> Env:
    """Make an environment in pure JAX, to `jit` and `vmap`. It needs the `jax` extra.

    Args:
        game: A built-in game's name, or its `Game`.
        **options: The game's options.

    Returns:
        A `pgx.Env`. Its `policy(name)` gives the quick baselines as JAX functions.

    Examples:
        >>> import jax
        >>> env = sparring.make_jax("race-to-21")
        >>> state = env.step(env.init(jax.random.key(0)), 1)
        >>> int(env.policy("optimal")(jax.random.key(1), state))
        0
    """
    found = make_game(game, **options)
    if found.spec.jax_env is None:
        raise SparringError(f"{found.name} has no rules in JAX, which cannot trace NumPy's")
    with require_extra("jax", "Pgx"):
        env: Env = found.spec.jax_env.load()(found)
    return env


@public
def make_text(
    game: str | Game,
    *,
    board: str = "grid",
    legal_moves: bool = True,
    history: bool = False,
    template: str | None = None,
    **keywords: Any,
) -> TextEnv:
    """Make a Gymnasium environment in which a language model reads prompts and writes replies.

    Args:
        game: A game's name, or a `Game`.
        board: "grid" or "lists", as in `Game.prompt`.
        legal_moves: Whether prompts list the legal moves.
        history: Whether prompts list the moves so far.
        template: Your own prompt, as in `Game.prompt`.
        **keywords: The game's options, and the keywords of `LearnerEnv`, such as `opponent`,
            `empties`, `teacher_depth` and `reward`, apart from those that shape arrays.

    Returns:
        A `gymnasium.Env` of strings. A seed gives the same episode as in `gymnasium.make`.

    Examples:
        >>> env = sparring.make_text("race-to-21", opponent="optimal", template="{board}")
        >>> env.reset(options={"position": 16})[0]
        'The sum is 16.'
        >>> prompt, reward, terminated, truncated, info = env.step("I add 1.")
        >>> prompt, reward, info["unread"]
        ('The sum is 18.', 0.0, False)
    """
    style = PromptStyle(board=board, legal_moves=legal_moves, history=history, template=template)
    found, rest = _game_and_rest(game, keywords, _TEXT_KEYWORDS)
    return TextEnv(Episodes(found, **rest), style)


@public
def tool_environment(
    game: str | Game,
    *,
    opponent: object = "random",
    board: str = "grid",
    legal_moves: bool = True,
    history: bool = False,
    template: str | None = None,
    **keywords: Any,
) -> Callable[[], ToolEnvironment]:
    """Make an `environment_factory` for TRL, in which a model plays a whole game by tool calls.

    Its one tool is `play(move)`. A game earns the sum of the rewards that `make_text` would pay,
    and each move that the model leaves unplayed counts as an unread reply.

    Args:
        game: A game's name, or a `Game`.
        opponent: Any agent, or a list or a dict of them.
        board: "grid" or "lists", as in `Game.prompt`.
        legal_moves: Whether the model is told the legal moves.
        history: Whether it is told the moves so far.
        template: Your own wording for every position, as in `Game.prompt`. By default the rules
            are told once, and each position briefly.
        **keywords: The rest of those of `make_text`, such as `empties`, `teacher_depth` and
            `reward`.

    Returns:
        A function of no arguments that makes a `ToolEnvironment`.

    Examples:
        >>> env = sparring.tool_environment("race-to-21", opponent="optimal")()
        >>> prompt = env.reset(position=19)
        >>> env.play("2"), env.get_reward()
        ('The game is over. You won.', 1.0)
    """
    style, introduction = PromptStyle(legal_moves=legal_moves, history=history), ""
    found, keywords = _game_and_rest(game, keywords, _TEXT_KEYWORDS)
    if template is None:
        template = style.position_template(knows_history=True, is_over=False)
        introduction = (
            f"{found.wording.rules_text()}\n\nPlay the whole game by calling the tool `play` once "
            f"for each of your moves, where the move is {found.wording.move_form}.\n\n"
        )
    keywords |= {"opponent": opponent, "board": board, "template": template}
    make = functools.partial(make_text, found, **keywords)
    with contextlib.closing(make()) as trial:
        if not trial._episodes.opponents.agents:
            raise SparringError(
                "one reward cannot pay both seats: for self-play, use play_games and its turns()"
            )
        if trial.on_illegal == "raise":
            raise SparringError('on_illegal must be "forfeit" or "random", so that every game ends')
        if trial.on_illegal == "forfeit" and keywords.get("reward") == "regret":
            raise SparringError(
                "a forfeit can cost less than a whole game's regret, so the model would learn to "
                'stop: use on_illegal="random"'
            )
    return functools.partial(_tool_environment, make, introduction)


def _tool_environment(make: Callable[[], TextEnv], introduction: str) -> ToolEnvironment:
    return ToolEnvironment(make(), introduction)


def make_single(game: str | Game, **keywords: Any) -> LearnerEnv:
    """The entry point of `gymnasium.make`. Saved `EnvSpec`s name it."""
    return LearnerEnv(_episodes(game, keywords))


make_single.metadata = LearnerEnv.metadata  # type: ignore[attr-defined]  # gymnasium.make reads it.


def make_vector(
    game: str | Game,
    num_envs: int = 1,
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    max_episode_steps: int | None = None,
    **keywords: Any,
) -> LearnerVectorEnv:
    """The entry point of `gymnasium.make_vec`. Saved `EnvSpec`s name it."""
    return LearnerVectorEnv(_episodes(game, keywords), num_envs, autoreset_mode, max_episode_steps)


@public
def make_sb3_vec(
    game: str | Game, *, num_envs: int = 64, seed: int | None = None, **keywords: Any
) -> LearnerVecEnv:
    """Make a Stable-Baselines3 vector environment with action masks. It needs the `sb3` extra.

    Args:
        game: A game's name, or a `Game`.
        num_envs: How many games are played side by side.
        seed: The seed of the first reset. Without it the games differ from run to run.
        **keywords: The game's options, and the keywords of `LearnerEnv`, such as `opponent`.

    Returns:
        A `VecEnv`, ready for `MaskablePPO`.

    Examples:
        >>> import sb3_contrib
        >>> envs = sparring.make_sb3_vec("reversegam", num_envs=4, opponent="random", seed=0)
        >>> model = sb3_contrib.MaskablePPO("MlpPolicy", envs)
        >>> envs.reset().shape
        (4, 8, 8, 2)
    """
    with require_extra("sb3", "Stable-Baselines3"):
        from sparring.envs.sb3_env import LearnerVecEnv
    envs = LearnerVecEnv(
        LearnerVectorEnv(_episodes(game, keywords), num_envs, AutoresetMode.SAME_STEP)
    )
    if seed is not None:
        envs.seed(whole_number("seed", seed, 0))
    return envs


def _episodes(game: str | Game, keywords: dict[str, Any]) -> Episodes:
    found, rest = _game_and_rest(game, keywords, _LEARNER_KEYWORDS)
    return Episodes(found, **rest)


def _game_and_rest(
    name: str | Game, keywords: dict[str, Any], known: tuple[str, ...]
) -> tuple[Game, dict[str, Any]]:
    game = make_game(name)
    for keyword in keywords:
        if keyword not in (every := known + game.spec.options):
            raise KeywordError(f"unexpected keyword argument {keyword!r}: {hint(keyword, every)}")
    rest = {key: value for key, value in keywords.items() if key in known}
    return make_game(game, **{key: keywords[key] for key in keywords.keys() - rest}), rest
