"""Playing matches, counting them, and rating the players."""
