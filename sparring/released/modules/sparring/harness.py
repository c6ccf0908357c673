"""An import path of 0.2.0."""

from sparring.matches import bench, compare, make_policy, match, tournament
from sparring.perfect_play import evaluate, grade, solve, solve_file
