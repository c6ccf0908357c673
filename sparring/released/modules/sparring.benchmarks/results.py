"""An import path of 0.1.0 and 0.2.0."""

from sparring.benchmarks.reports.comparisons import Comparison
from sparring.benchmarks.reports.grades import Accuracy, Exploit, Grade, Mistake
from sparring.benchmarks.reports.leagues import BenchResult, Rating, TournamentResult
from sparring.benchmarks.reports.matches import MatchResult, Record
from sparring.benchmarks.reports.reviews import (
    GameReview,
    Losses,
    PlayerReview,
    Review,
    TurningPoint,
)
from sparring.benchmarks.reports.solutions import Evaluation, Solution, SolvedFile
from sparring.released.pickles import PlayedGame
