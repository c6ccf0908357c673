"""The games in pure JAX, as Pgx environments. Importing any of it imports JAX."""
