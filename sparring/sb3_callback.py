"""Rating a Stable-Baselines3 model as it learns. Importing this module needs that library."""

import math
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from sparring.agents.external import sb3
from sparring.core import files
from sparring.envs.game import Game
from sparring.monitoring import TrainingClock, quick_score, rate_and_examine, rating_metrics


class RatingCallback(BaseCallback):
    """See `sparring.make_sb3_callback`."""

    def __init__(self, game: Game, rate_every: float, best_path: Path | None) -> None:
        super().__init__()
        self.game, self._rate_every, self._best_path = game, rate_every, best_path
        self.ratings: list[dict[str, Any]] = []
        self.best: dict[str, Any] | None = None
        self._games = 0

    def _on_training_start(self) -> None:
        sb3.from_model(self.game, self.model)  # Refuses another game's model before it trains.
        path = self._best_path
        if path and path.exists() and self.num_timesteps and self.best is None:
            # Training goes on, so the best of its earlier part is replaced only by a better one.
            is_normalized = self.model.get_vec_normalize_env() is not None
            kept = sb3.load(self.game, path, normalize=_statistics(path) if is_normalized else None)
            self.best = rate_and_examine(kept, self.num_timesteps)
        self._clock, self._rated_steps = TrainingClock(), self.num_timesteps
        self._earlier_seconds = self.ratings[-1]["seconds"] if self.ratings else 0.0
        self._due = self._rate_every if self.ratings else 0.0

    def _on_step(self) -> bool:
        self._games += int(np.sum(self.locals["dones"]))
        return True

    def _on_rollout_start(self) -> None:
        """The policy has just been updated."""
        if self._clock.seconds() >= self._due:
            self._rate()

    def _on_training_end(self) -> None:
        self._rate()

    def _rate(self) -> None:
        steps, seconds = self.model.num_timesteps, self._clock.seconds()
        if steps == self._rated_steps:
            return
        self._rated_steps, self._due = steps, seconds + self._rate_every
        with self._clock.paused():
            agent, seed = sb3.from_model(self.game, self.model), (self.model.seed or 0) + steps
            row = {"games": self._games, "steps": steps, "seconds": self._earlier_seconds + seconds}
            self.ratings.append(row := row | rate_and_examine(agent, seed))
            metrics = rating_metrics(row)
            metrics["eval/score"] = quick_score(agent, seed)
            metrics["time/games_per_second"] = row["games"] / row["seconds"]
            for tag, value in metrics.items():
                self.logger.record(tag, value)
            self.logger.record("time/total_timesteps", steps, exclude="tensorboard")
            self.logger.dump(steps)
            if self.best is None or _strength(row) >= _strength(self.best):
                self.best = row
                self._save()

    def _save(self) -> None:
        if self._best_path is None:
            return
        with files.replacing(self._best_path) as file:
            self.model.save(file)  # type: ignore[arg-type]
            if (normalizer := self.model.get_vec_normalize_env()) is not None:
                with files.replacing(_statistics(self._best_path)) as statistics:
                    pickle.dump(normalizer, statistics)


def _statistics(model: Path) -> Path:
    return model.with_suffix(".vecnormalize.pkl")


def _strength(row: dict[str, Any]) -> float:
    """A model beyond an end of the ladder is beyond any that has a rating."""
    return float({"lower": math.inf, "upper": -math.inf}.get(row["bound"], row["elo"]))
