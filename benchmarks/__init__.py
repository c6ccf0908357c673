"""Playing matches, statistics, grading and reports."""
