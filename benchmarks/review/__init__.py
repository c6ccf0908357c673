"""`review`: judging the moves of recorded games."""
