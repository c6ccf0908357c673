"""Playing matches, statistics, grading and reports."""

from sparring.benchmarks.reports import views
from sparring.benchmarks.results import Result, present
from sparring.core.old_paths import old_modules

present.register(Result, views.present)

__path__.append(old_modules(__name__))
