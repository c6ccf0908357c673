"""Rating a Stable-Baselines3 model as it learns. Importing this module needs that library."""

import math
import pickle
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from sparring.agents.models import sb3
from sparring.core import files
from sparring.core.errors import SparringError
from sparring.core.public import public_type
from sparring.games.game import Game
from sparring.monitoring import TrainingClock, quick_score, rate_and_examine, rating_metrics


@public_type
class RatingCallback(BaseCallback):
    """See `sparring.make_sb3_callback`."""

    def __init__(self, game: Game, rate_every: float, best_path: Path | None) -> None:
        super().__init__()
        self.game, self._rate_every, self._best_path = game, rate_every, best_path
        self.ratings: list[dict[str, Any]] = []
        self.best: dict[str, Any] | None = None
        self.training_run: str | None = None
        self._games = 0
        self._kept_digest: str | None = None  # Of the file at `best_path`, when it was rated.
        self._kept_strength = -math.inf

    def _on_training_start(self) -> None:
        # This refuses another game's model before it trains.
        self.training_run = sb3.from_model(self.game, self.model).training_run
        self._rate_the_file()
        self._clock, self._rated_steps = TrainingClock(), self.num_timesteps
        self._earlier_seconds = self.ratings[-1]["seconds"] if self.ratings else 0.0
        self._due = self._rate_every if self.ratings else 0.0

    def _on_step(self) -> bool:
        self._games += int(np.sum(self.locals["dones"]))
        return True

    def _on_rollout_start(self) -> None:
        """Rate here, since the policy has just been updated."""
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
            self._save_if_better(_strength(row))

    def _rate_the_file(self) -> None:
        """Rate a model that another run left at `best_path`, since it stays until it is beaten."""
        path = self._best_path
        if path is None or (digest := files.digest(path)) == self._kept_digest:
            return
        self._kept_digest, self._kept_strength = digest, -math.inf
        if digest and path.stat().st_size:
            statistics = _statistics(path) if _statistics(path).exists() else None
            try:
                kept = sb3.load(self.game, path, normalize=statistics)
            except SparringError as error:
                self._kept_digest = None
                raise SparringError(f"cannot replace {path}: {error}") from None
            self._kept_strength = _strength(rate_and_examine(kept, self.num_timesteps))

    def _save_if_better(self, strength: float) -> None:
        self._rate_the_file()
        if self._best_path is None or strength < self._kept_strength:
            return
        with files.replacing(self._best_path) as file:
            self.model.save(file)  # type: ignore[arg-type]
            if (normalizer := self.model.get_vec_normalize_env()) is None:
                _statistics(self._best_path).unlink(missing_ok=True)  # They were the old model's.
            else:
                with files.replacing(_statistics(self._best_path)) as statistics:
                    pickle.dump(normalizer, statistics)
        self._kept_digest, self._kept_strength = files.digest(self._best_path), strength


def _statistics(model: Path) -> Path:
    return model.with_suffix(".vecnormalize.pkl")


def _strength(row: dict[str, Any]) -> float:
    """A figure to rank by. A model beyond an end of the ladder outranks, or trails, all others."""
    return float({"lower": math.inf, "upper": -math.inf}.get(row["bound"], row["elo"]))
