"""Playing matches, statistics, grading and reports."""

from sparring.core.old_paths import old_modules

__path__.append(old_modules(__name__))
