"""An import path of 0.1.0."""

from sparring.benchmarks.reports.grades import Mistake
