"""The `alphazero` learner.

The folder `algorithm` stands alone, for users to copy. The rest fits it into `sparring.train`.
"""
