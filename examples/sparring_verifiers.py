"""Sparring for verifiers: one question with an exact reward, or a whole game.

verifiers needs an older `openai` than the extra `chat` does, so give it an environment of its own,
with `pip install verifiers uv .` in Sparring's folder. The manual has the command that runs it.
"""

import contextlib
from typing import Any

import verifiers.v1 as vf

import sparring

__all__ = ["SparringEnv", "SparringTaskset"]


class SparringConfig(vf.TasksetConfig):
    game: str = "reversegam-6x6"
    count: int = 100
    seed: int = 0
    whole_games: bool = False
    options: dict[str, Any] = {}  # noqa: RUF012
    """The keywords of `sparring.questions` or, for whole games, of `sparring.make_text`."""


class SparringData(vf.TaskData):
    values: list[float | None] | None = None  # A question's.
    seed: int | None = None  # A whole game's, so that all its rollouts begin alike.


class SparringTask(vf.Task[SparringData]):
    pass


class SparringTaskset(vf.Taskset[SparringTask, SparringConfig]):
    def load(self):
        it = self.config
        if it.whole_games:
            data = [SparringData(seed=it.seed * 2**32 + number) for number in range(it.count)]
        else:
            rows = sparring.questions(it.game, it.count, seed=it.seed, **it.options)
            data = [SparringData(prompt=row["prompt"], values=row["values"]) for row in rows]
        return [SparringTask(each, it.task) for each in data]


class SparringEnvConfig(vf.EnvConfig):
    # By default verifiers would give the model a shell, in a rented sandbox. It needs neither.
    player: vf.AgentConfig = vf.AgentConfig(harness={"id": "null"}, runtime={"type": "subprocess"})


class SparringEnv(vf.Env[SparringEnvConfig]):
    async def run(self, task, agents):
        async with agents.player.interaction(task) as talk:
            if task.data.values is None:
                earned = await self.play(talk, task.data.seed)
            else:
                game, values = [self.config.taskset.game], [task.data.values]
                (earned,) = sparring.move_reward([await ask(talk)], game=game, values=values)
        if not talk.trace.errors:  # A server's failure is no fault of the model's.
            talk.trace.record_reward("sparring", earned)

    async def play(self, talk, seed):
        it = self.config.taskset
        with contextlib.closing(sparring.make_text(it.game, **it.options)) as env:
            (prompt, _), earned, is_over = env.reset(seed=seed), 0.0, False
            while not is_over:
                prompt, reward, is_over, _, _ = env.step(await ask(talk, prompt))
                earned += reward
        return earned


async def ask(talk, prompt=None):
    """Return the model's reply. It is empty if it was cut off, or the model's turns are used up."""
    if talk.trace.stop_condition:
        return ""
    reply = (await talk.turn(prompt)).last_reply
    return "" if talk.trace.is_truncated else reply
