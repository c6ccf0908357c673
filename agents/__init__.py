"""Everything that plays: baselines, solvers, searches, learners and models."""
