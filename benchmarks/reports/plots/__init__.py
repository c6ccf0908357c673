"""Pictures of results. Importing this imports Matplotlib."""

from sparring.benchmarks.reports.plots.courses import plot_comparison, plot_curve
from sparring.benchmarks.reports.plots.grades import plot_grade, plot_scores
from sparring.benchmarks.reports.plots.matches import plot_bench, plot_tournament
from sparring.benchmarks.reports.plots.reviews import plot_review

__all__ = [
    "plot_bench",
    "plot_comparison",
    "plot_curve",
    "plot_grade",
    "plot_review",
    "plot_scores",
    "plot_tournament",
]
