"""The built-in games and their quick baselines in pure JAX, as Pgx environments."""
