"""The learner that makes an evaluation network out of its own games."""
