"""The `alphazero` learner, and `dagger`, which trains the same networks from the teacher.

The folder `algorithm` stands alone, for users to copy. The rest fits it into `sparring.train`.
"""
