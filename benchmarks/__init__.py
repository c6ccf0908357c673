"""Playing matches, statistics, grading and reports."""

from sparring.benchmarks.reports import views
from sparring.benchmarks.results import Result, present

present.register(Result, views.present)
