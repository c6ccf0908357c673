"""`match`: playing two agents against each other, counting the games, and resuming after a stop."""
