"""General utilities. They import nothing from the rest of Sparring."""
