"""An import path of 0.2.0."""

from sparring.game_records import play_games, read_games, review
